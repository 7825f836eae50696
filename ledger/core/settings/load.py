"""`ledger.toml`, read strictly: a mistake that went unnoticed could pass an incomplete release."""

import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from packaging.utils import canonicalize_name

from ledger.core.errors import LedgerError, did_you_mean
from ledger.core.matrix.cells import Block, is_specifier
from ledger.core.names.variants import canonical_value
from ledger.core.settings.spelling import MISPLACED, intended_key, intended_value
from ledger.core.text import StrPath, read_unicode

DEFAULT_PATH = Path("ledger.toml")
MAX_SIZE = 16 * 2**20


@dataclass(frozen=True)
class ProjectSettings:
    """What is expected of one project's releases."""

    ignore: tuple[str, ...] = ()
    expect: tuple[Block, ...] = ()
    patterns: tuple[re.Pattern[str], ...] = ()

    def labels_for(self, name: str) -> dict[str, str]:
        """The named groups of every pattern found in `name`. A later pattern wins."""
        return {
            key: canonical_value(key, value)
            for pattern in self.patterns
            if (found := pattern.search(name))
            for key, value in found.groupdict().items()
            if value
        }

    def labels_with(self, stated: dict[str, str], name: str) -> dict[str, str]:
        """The patterns' labels for `name`, under those that the user stated."""
        return self.labels_for(name) | stated if self.patterns else stated


@dataclass(frozen=True)
class LocationSettings:
    """Where releases are supposed to be served. No `projects` means all of them."""

    name: str
    source: str
    include: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    index: str | None = None
    projects: tuple[str, ...] = ()


@dataclass(frozen=True)
class Settings:
    """The whole file. `path` is None where there is none."""

    path: Path | None = None
    by_project: Mapping[str, ProjectSettings] = field(default_factory=dict)
    locations: tuple[LocationSettings, ...] = ()

    @property
    def projects(self) -> tuple[str, ...]:
        return tuple(self.by_project)

    def project(self, name: str) -> ProjectSettings:
        return self.by_project.get(canonicalize_name(name)) or ProjectSettings()

    def locations_for(self, project: str) -> tuple[LocationSettings, ...]:
        name = canonicalize_name(project)
        return tuple(each for each in self.locations if not each.projects or name in each.projects)


@dataclass(frozen=True)
class _Setting:
    """A value of the file, with the key under which a message can point to it."""

    path: Path
    key: str
    value: object

    def error(self, problem: str) -> LedgerError:
        return LedgerError(f"{self.path}: {self.key} {problem}")

    def table(self, allowed: Collection[str] | None = None) -> dict[str, "_Setting"]:
        if not isinstance(self.value, dict):
            raise self.error(f"must be a table, not {_kind(self.value)}. See docs/settings.md")
        entries = {
            key: _Setting(self.path, f"{self.key}.{key}".removeprefix("."), value)
            for key, value in self.value.items()
        }
        for key, entry in entries.items():
            if allowed is not None and key not in allowed:
                raise entry.error(
                    f"is not a setting.{did_you_mean(key.lower(), allowed)} "
                    f"The keys here are: {', '.join(allowed)}"
                )
        return entries

    def text(self) -> str:
        if isinstance(self.value, float):
            raise self.error(
                f"is the number {self.value}, and TOML reads 3.10 as 3.1. "
                'Put it in quotes, as in "3.10"'
            )
        if not isinstance(self.value, str):
            raise self.error(f"must be text in quotes, not {_kind(self.value)}")
        if not self.value.strip():
            raise self.error("is empty. Give it a value, or remove it")
        return self.value

    def texts(self) -> tuple[str, ...]:
        values = self.value if isinstance(self.value, list) else [self.value]
        if not values:
            raise self.error("is an empty list. Give it a value, or remove it")
        return tuple(_Setting(self.path, self.key, value).text() for value in values)


def _kind(value: object) -> str:
    kinds = {dict: "a table", list: "a list", str: "text", bool: "true or false"}
    return kinds.get(type(value), f"the bare value {value}")


def load_settings(path: StrPath | None) -> Settings:
    """The settings at `path`, which must exist; for None, those of `./ledger.toml`, if any."""
    # A broken link is an error to report, and not the absence of settings.
    if path is None and not os.path.lexists(DEFAULT_PATH):
        return Settings()
    import tomllib

    path = Path(path or DEFAULT_PATH)
    try:
        document = tomllib.loads(read_unicode(path, MAX_SIZE))
    except (ValueError, RecursionError) as error:
        raise LedgerError(f"{path} is not valid TOML: {error}") from error
    top = _Setting(path, "", document).table(("project", "location"))
    projects: dict[str, ProjectSettings] = {}
    for name, entry in _section(top, "project").items():
        if canonicalize_name(name) in projects:
            raise entry.error(f"names {canonicalize_name(name)} a second time. Join the two tables")
        projects[canonicalize_name(name)] = _project(entry)
    locations = (_location(*each, projects) for each in _section(top, "location").items())
    return Settings(path, projects, tuple(locations))


def _section(top: dict[str, _Setting], key: str) -> dict[str, _Setting]:
    entries = top[key].table() if key in top else {}
    for entry in entries.values():
        if not isinstance(entry.value, dict):
            raise entry.error(f"belongs to no {key}. Put it under a heading [{key}.NAME]")
    return entries


def _texts(table: dict[str, _Setting], key: str) -> tuple[str, ...]:
    return table[key].texts() if key in table else ()


def _project(entry: _Setting) -> ProjectSettings:
    table = entry.table(("expect", "ignore", "patterns"))
    patterns = tuple(_pattern(table["patterns"], text) for text in _texts(table, "patterns"))
    labels = {label for pattern in patterns for label in pattern.groupindex}
    blocks: list[Block] = []
    if expect := table.get("expect"):
        if not isinstance(expect.value, list) or not expect.value:
            raise expect.error(f"must be one or more blocks, each headed [[{expect.key}]]")
        for number, value in enumerate(expect.value, start=1):
            blocks.append(_block(_Setting(entry.path, f"{expect.key}[{number}]", value), labels))
    return ProjectSettings(_texts(table, "ignore"), tuple(blocks), patterns)


def _pattern(entry: _Setting, text: str) -> re.Pattern[str]:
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


def _block(entry: _Setting, labels: Collection[str]) -> Block:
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
    return Block(axes, conditions, f"{entry.path}: {entry.key}")


def _axis_value(entry: _Setting, axis: str, value: str) -> str:
    if axis == "name":
        _check_placeholders(entry, value, ("version",))
    elif is_specifier(value):
        raise entry.error(f"is {value!r}, but values match exactly. List them, or use when")
    elif intended := intended_value(axis, value):
        raise entry.error(f'is "{value}", which no name is read as. Did you mean "{intended}"?')
    return value


def _conditions(entry: _Setting, key: str, own_values: tuple[str, ...] | None) -> tuple[str, ...]:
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


def _check_specifier(entry: _Setting, condition: str) -> None:
    from packaging.specifiers import InvalidSpecifier, SpecifierSet

    try:
        bounds = [specifier.version for specifier in SpecifierSet(condition)]
    except InvalidSpecifier:
        bounds = []
    if not bounds or not all(re.fullmatch(r"v?(\d+!)?[\d.]{1,99}\*?", each) for each in bounds):
        raise entry.error(
            f'is "{condition}", which is no specifier of release numbers. '
            'Write one such as ">=13.4" or ">=3.11,<3.14"'
        )


def _check_placeholders(entry: _Setting, text: str, known: tuple[str, ...]) -> None:
    for placeholder in re.findall(r"\{(\w*)\}", text):
        if placeholder not in known:
            raise entry.error(
                f"holds {{{placeholder}}}, which stands for nothing."
                f"{did_you_mean(placeholder.lower(), known)} "
                f"It may hold: {', '.join(f'{{{each}}}' for each in known)}"
            )


def _location(name: str, entry: _Setting, known_projects: Collection[str]) -> LocationSettings:
    table = entry.table(("source", "include", "ignore", "index", "projects"))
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
    return LocationSettings(
        name, source, _texts(table, "include"), _texts(table, "ignore"), index, projects
    )
