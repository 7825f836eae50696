"""`ledger.toml`, read strictly: a mistake that went unnoticed could pass an incomplete release."""

import re
import unicodedata
from collections.abc import Collection
from pathlib import Path
lazy import tomllib

from packaging.utils import canonicalize_name
lazy from packaging.specifiers import InvalidSpecifier, SpecifierSet

from ledger.core.clock import parse_duration
from ledger.core.errors import LedgerError, did_you_mean
from ledger.core.matrix.conditions import is_specifier
from ledger.core.plan import ALLOWABLE, DEFAULT_MAX_AGE, Block
from ledger.core.settings.model import LocationSettings, ProjectSettings, Settings
from ledger.core.settings.search import find_settings
from ledger.core.settings.spelling import MISPLACED, PROJECT_KEYS, intended_key, intended_value
from ledger.core.settings.values import Setting
from ledger.core.signers import Signer
from ledger.core.text import StrPath, read_unicode

MAX_SIZE = 16 * 2**20
_OTHER_DIALECTS = {
    r"^\s|\s$": "Remove the space around it",
    r"\{[^{}]*,[^{}]*\}|[,; ]\s*\*\.": 'List the globs one by one, as in ["*.pem", "*.key"]',
    r"\\": "Write / between folders",
    r"^!": "There are no exceptions with !: use a narrower glob, or waive the finding",
}


def load_settings(path: StrPath | None) -> Settings:
    """The settings at `path`, which must exist; for None, those that are found, if any."""
    found = Path(path) if path else find_settings()
    if found is None:
        return Settings()
    path, root = found, Path() if path else found.parent
    text = read_unicode(path, MAX_SIZE)
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        hint = _odd_character(text, error)
        raise LedgerError(f"{path} is not valid TOML: {error}{hint}") from error
    top = Setting(path, "", document).table(("home", "project", "location"))
    projects: dict[str, ProjectSettings] = {}
    for name, entry in _section(top, "project").items():
        if canonicalize_name(name) in projects:
            raise entry.error(f"names {canonicalize_name(name)} a second time. Join the two tables")
        projects[canonicalize_name(name)] = _project(name, entry)
    locations = (_location(*each, projects) for each in _section(top, "location").items())
    home = top["home"].text() if "home" in top else None
    return Settings(path, projects, tuple(locations), home, root)


def _odd_character(text: str, error: Exception) -> str:
    """Names what the parser stopped at, if an editor hides it or shows it like another."""
    if not (place := re.search(r"at line (\d+), column (\d+)", str(error))):
        return ""
    line = text.replace("\r\n", "\n").split("\n")[int(place[1]) - 1]
    found = line[int(place[2]) - 1 :][:1]
    if found == "\r":
        return ". A line ends in a bare carriage return. Save it with LF or CRLF"
    return "" if found.isascii() else f". It has a {unicodedata.name(found, ascii(found))} there"


def _section(top: dict[str, Setting], key: str) -> dict[str, Setting]:
    entries = top[key].table() if key in top else {}
    for entry in entries.values():
        if not isinstance(entry.value, dict):
            raise entry.error(f"belongs to no {key}. Put it under a heading [{key}.NAME]")
    return entries


def _texts(table: dict[str, Setting], key: str) -> tuple[str, ...]:
    return table[key].texts() if key in table else ()


def _globs(table: dict[str, Setting], key: str) -> tuple[str, ...]:
    for glob in _texts(table, key):
        _check_placeholders(table[key], glob, ("version",))
    return _texts(table, key)


def _project(name: str, entry: Setting) -> ProjectSettings:
    table = entry.table(("expect", *PROJECT_KEYS))
    patterns = tuple(_pattern(table["patterns"], text) for text in _texts(table, "patterns"))
    labels = {label for pattern in patterns for label in pattern.groupindex}
    blocks: list[Block] = []
    if expect := table.get("expect"):
        if not isinstance(expect.value, list) or not expect.value:
            raise expect.error(f"must be one or more blocks, each headed [[{expect.key}]]")
        for number, value in enumerate(expect.value, start=1):
            blocks.append(_block(Setting(entry.path, f"{expect.key}[{number}]", value), labels))
    return ProjectSettings(
        written=name,
        signers=_signers(table["signer"]) if "signer" in table else (),
        unpublished=_globs(table, "unpublished"),
        ignore=_globs(table, "ignore"),
        expect=tuple(blocks),
        patterns=patterns,
        forbid=_forbidden(table),
        floor=_floor(table["floor"]) if "floor" in table else {},
        allow=_allowed(table["allow"]) if "allow" in table else (),
    )


def _forbidden(table: dict[str, Setting]) -> tuple[str, ...]:
    """A glob in another tool's dialect would fit no member, and so let everything pass."""
    globs = _globs(table, "forbid")
    for glob in globs:
        for pattern, fix in _OTHER_DIALECTS.items():
            if re.search(pattern, glob):
                raise table["forbid"].error(f"holds {glob!r}, which would forbid nothing. {fix}")
    return globs


def _floor(entry: Setting) -> dict[str, str]:
    floor = entry.table(("glibc", "musl", "macos"))
    for each in floor.values():
        if not re.fullmatch(r"\d{1,4}(\.\d{1,4}){0,2}", each.text(), re.ASCII):
            raise each.error(f'is "{each.text()}". Give one version, as in "2.17"')
    return {system: each.text() for system, each in floor.items()}


def _allowed(entry: Setting) -> tuple[str, ...]:
    for rule in entry.texts():
        if rule not in ALLOWABLE:
            raise entry.error(
                f'holds "{rule}", which is no rule.{did_you_mean(rule.lower(), ALLOWABLE)} '
                f"The rules are: {', '.join(ALLOWABLE)}"
            )
    return entry.texts()


def _signers(entry: Setting) -> tuple[Signer, ...]:
    signers = []
    for value in entry.value if isinstance(entry.value, list) else [entry.value]:
        table = Setting(entry.path, entry.key, value).table(("key", "identity", "issuer"))
        if set(table) not in ({"key"}, {"identity", "issuer"}):
            raise entry.error("needs either a key, or both an identity and an issuer")
        signers.append({key: each.text() for key, each in table.items()})
        _check_placeholders(entry, signers[-1].get("identity", ""), ("version",))
    if not signers:
        raise entry.error("is an empty list. Name a signer, or remove it")
    return tuple(signers)


def _pattern(entry: Setting, text: str) -> re.Pattern[str]:
    try:
        pattern = re.compile(text)
    except (re.error, OverflowError, RecursionError) as error:
        raise entry.error(f"holds {text!r}, which is no regular expression: {error}") from error
    if not pattern.groupindex:
        raise entry.error(f"holds {text!r}, which names no label. Add a group: (?P<flavor>...)")
    for label in pattern.groupindex:
        if label in ("name", "when"):
            raise entry.error(f"has a group named {label}, which no label can be. Rename it")
        if intended := intended_key(label):
            raise entry.error(f"has a group named {label}. Did you mean {intended}?")
    return pattern


def _block(entry: Setting, labels: Collection[str]) -> Block:
    table = entry.table()
    when = table.pop("when").table() if "when" in table else {}
    axes = {}
    for key, axis in table.items():
        if key in MISPLACED and key not in labels:
            raise axis.error(f"is no axis. {MISPLACED[key]}")
        if intended := intended_key(key):
            raise axis.error(f"is no axis. Did you mean {intended}? If it is a label, rename it")
        axes[key] = tuple(_axis_value(axis, key, value) for value in axis.texts())
    if not axes:
        raise entry.error('has no axis, so any file would fill it. Add one, such as os = "linux"')
    conditions = {key: _conditions(each, key, axes.get(key)) for key, each in when.items()}
    return Block(axes, conditions, f"{entry.path.name}: {entry.key}")


def _axis_value(entry: Setting, axis: str, value: str) -> str:
    if axis == "name":
        _check_placeholders(entry, value, ("version",))
    elif is_specifier(value):
        raise entry.error(f"is {value!r}, but values match exactly. List them, or use when")
    elif intended := intended_value(axis, value):
        raise entry.error(f'is "{value}", which no name is read as. Did you mean "{intended}"?')
    return value


def _conditions(entry: Setting, key: str, own_values: tuple[str, ...] | None) -> tuple[str, ...]:
    conditions = entry.texts()
    for condition in conditions:
        if is_specifier(condition):
            _check_specifier(entry, condition)
        elif own_values is not None and condition not in own_values:
            raise entry.error(
                f'is "{condition}", which this block does not list, so it could never hold.'
                f"{did_you_mean(condition, own_values)} The block has: {', '.join(own_values)}"
            )
        elif re.search(r"[*,<>^|]", condition) or (
            key == "version" and "x" in condition.split(".")
        ):
            raise entry.error(
                f'is "{condition}", which would be compared as plain text. '
                'Write a specifier such as "==1.2.*" or ">=1.2,<2", or a list of values'
            )
        elif own_values is None and (intended := intended_value(key, condition)):
            raise entry.error(f'is "{condition}". Did you mean "{intended}"?')
    return conditions


def _check_specifier(entry: Setting, condition: str) -> None:
    try:
        bounds = [specifier.version for specifier in SpecifierSet(condition)]
    except InvalidSpecifier:
        bounds = []
    if not bounds or not all(re.fullmatch(r"v?(\d+!)?[\d.]{1,99}\*?", each) for each in bounds):
        raise entry.error(
            f'is "{condition}", which is no specifier of release numbers. '
            'Write one such as ">=13.4" or ">=3.11,<3.14"'
        )


def _check_placeholders(entry: Setting, text: str, known: tuple[str, ...]) -> None:
    for placeholder in re.findall(r"\{(\w*)\}", text):
        if placeholder not in known:
            raise entry.error(
                f"holds {{{placeholder}}}, which stands for nothing."
                f"{did_you_mean(placeholder.lower(), known)} "
                f"It may hold: {', '.join(f'{{{each}}}' for each in known)}"
            )


def _location(name: str, entry: Setting, known_projects: Collection[str]) -> LocationSettings:
    table = entry.table(
        (
            "source",
            "include",
            "ignore",
            "index",
            "projects",
            "when",
            "max-age",
            "max-size",
            "attested",
        )
    )
    if "source" not in table:
        raise entry.error('has no source. Add one, such as source = "pypi:{project}=={version}"')
    source = table["source"].text()
    _check_placeholders(table["source"], source, ("project", "version", "name"))
    projects = tuple(canonicalize_name(project) for project in _texts(table, "projects"))
    for project in projects:
        # A misspelt name here would silently leave the location unchecked.
        if project not in known_projects and (hint := did_you_mean(project, known_projects)):
            raise table["projects"].error(
                f"names {project}, which has no table.{hint} If not, add [project.{project}]"
            )
    index = table["index"].text() if "index" in table else None
    when = table["when"].table() if "when" in table else {}
    return LocationSettings(
        name=name,
        source=source,
        include=_globs(table, "include"),
        ignore=_globs(table, "ignore"),
        index=index,
        projects=projects,
        when={key: _conditions(each, key, None) for key, each in when.items()},
        max_age=_max_age(table["max-age"]) if "max-age" in table else DEFAULT_MAX_AGE,
        attested="attested" in table and _attested(table["attested"], source),
        max_size=_max_size(table["max-size"]) if "max-size" in table else None,
    )


def _max_size(entry: Setting) -> int:
    found = re.fullmatch(r"(\d{1,15}(?:\.\d{1,9})?) ?(?:([KMGT])(I?))?B", entry.text().upper())
    if not found or not float(found[1]):
        raise entry.error(f'is "{entry.text()}". Give a size with its unit: "100MB" or "100MiB"')
    power = " KMGT".index(found[2] or " ")
    return min(round(float(found[1]) * (1024 if found[3] else 1000) ** power), 2**62)


def _attested(entry: Setting, source: str) -> bool:
    if entry.flag() and not source.startswith(("pypi:", "{env:")):
        raise entry.error("can never be met: only a pypi: source serves attestations. Remove it")
    return entry.flag()


def _max_age(entry: Setting) -> int:
    text = entry.text()
    seconds = int(parse_duration(text, f"{entry.path}: {entry.key} ="))
    if text[-1].isdigit() or not seconds:
        raise entry.error(f'is "{text}". Give a time above zero with its unit, as in "30d"')
    return seconds
