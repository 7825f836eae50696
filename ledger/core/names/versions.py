"""Releases and versions, as file names spell them."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from itertools import chain, filterfalse

from packaging.version import Version

from ledger.core.model import Release
from ledger.core.names.globs import escape_glob, label_spellings
from ledger.core.names.variants import is_source_archive, variant_of
from ledger.core.names.wheels import wheel_fields
from ledger.core.text import natural

VersionKey = tuple[Version, str]

UNVERSIONED = "unversioned"
"""The version under which an index lists the files whose names state none."""

# Each place where a version may stand costs one reading of the whole name.
_MAX_CANDIDATES = 8
_PROJECT = r"[A-Za-z0-9](?:[A-Za-z0-9._-]*[A-Za-z0-9])?"
_SEMVER_PRERELEASE = r"[vV]?\d+\.\d+\.\d+-([0-9A-Za-z.-]+)(?:\+[0-9A-Za-z.-]+)?"
_CRATE = r"([A-Za-z0-9_-]+?)-(\d+\.\d+\.\d+(?:[-+][A-Za-z0-9.+-]+)?)\.crate"


@lru_cache(maxsize=4096)
def parse_version(text: str) -> Version | None:
    """`text` as a PEP 440 version, if it is one."""
    try:
        return Version(text)
    except ValueError:
        return None


def looks_like_commit(version: str) -> bool:
    """Some hashes, such as `1234a56`, are PEP 440 versions too. A date is no hash."""
    is_date = re.fullmatch(r"(19|20)\d\d[01]\d[0-3]\d\d{0,6}", version)
    return not is_date and bool(re.fullmatch(r"[0-9a-f]{7,64}", version))


@lru_cache(maxsize=4096)
def release_of(name: str) -> Release | None:
    """The release that a wheel, an sdist or a crate names; None for any other file."""
    file_name = name.rpartition("/")[2]
    if wheel := wheel_fields(file_name):
        return _python_release(wheel.project, wheel.version)
    if file_name.endswith(".crate"):
        crate = re.fullmatch(_CRATE, file_name)
        return Release(crate[1], crate[2]) if crate else None
    if not file_name.endswith(".tar.gz") or not is_source_archive(file_name):
        return None
    stem = file_name.removesuffix(".tar.gz")
    # Old sdists have hyphens in both parts. The version is the longest ending that is one.
    for hyphen in re.finditer(r"-(?=\d)", stem):
        version = stem[hyphen.end() :]
        release = _python_release(stem[: hyphen.start()], version)
        if release and not looks_like_commit(version):
            return release
    return None


@lru_cache(maxsize=4096)
def _python_release(project: str, version: str) -> Release | None:
    parsed = parse_version(version)
    return Release(project, str(parsed)) if parsed and re.fullmatch(_PROJECT, project) else None


def without_v(tag: str) -> str:
    """`1.0` for `v1.0`."""
    return re.sub(r"^v(?=\d)", "", tag)


def same_version(a: str, b: str) -> bool:
    """Whether two texts name one version, as `1.0` and `1.0.0` do."""
    if a == b:
        return True
    parsed = parse_version(a)
    return parsed is not None and parsed == parse_version(b)


def is_same_release(one: Release, other: Release) -> bool:
    return (
        one.project == other.project
        and recorded_spelling(one.version, [other.version]) == other.version
    )


def recorded_spelling(version: str, known: Collection[str]) -> str:
    """`version` as `known` spell it, if they have it: `1.0` for `v1.0` or `1.0.0`."""
    key = version not in known and version_key(version)
    alike = (each for each in known if key and version_key(each) == key)
    return min((each for each in alike if not _differ_in_semver(each, version)), default=version)


def _differ_in_semver(a: str, b: str) -> bool:
    """`1.1.0-beta.1` and `1.1.0-b.1` are one version to pip, and two to npm and Cargo."""
    one, other = (re.fullmatch(_SEMVER_PRERELEASE, each) for each in (a, b))
    return bool(one and other and one[1] != other[1])


@lru_cache(maxsize=8192)
def version_key(text: str) -> VersionKey | None:
    """A version's place among the others. None for a label that is no version, such as a commit."""
    if looks_like_commit(text):
        return None
    if parsed := parse_version(text):
        return parsed, ""
    found = re.fullmatch(r"[vV]?(\d{1,9}(?:\.\d{1,9})+)([-~+].+)", text)
    if not found:
        return None
    # As in semantic versioning, `1.2.0-nightly.5` comes before 1.2.0.
    return Version(found[1] + ("" if found[2][0] == "+" else ".dev0")), natural(found[2])[0]


def order_key(text: str) -> VersionKey | None:
    """As `version_key`. A plain date has a place too, though files need not name it."""
    is_date = re.fullmatch(r"\d{4}-\d\d-\d\d", text)
    return version_key(text.replace("-", ".") if is_date else text)


def version_order(text: str) -> tuple[object, ...]:
    """A sort key for any label. Those that are no versions come first."""
    key = order_key(text)
    return (True, *key, text) if key else (False, natural(text))


def in_version_order(releases: Iterable[Release]) -> list[Release]:
    return sorted(releases, key=lambda each: (each.project, version_order(each.version)))


@lru_cache(maxsize=16)
def _ordered(known: tuple[str, ...]) -> tuple[list[VersionKey], list[str], bool]:
    """The keys and texts in order, and whether any has a local part. Every release asks for it."""
    pairs = sorted((key, text) for text in known if (key := order_key(text)))
    return [key for key, _ in pairs], [text for _, text in pairs], "+" in "".join(known)


def earlier_versions(version: str, known: Iterable[str]) -> list[str]:
    """Those of `known` that come before `version`, the nearest first."""
    if (current := order_key(version)) is None:
        return []
    keys, texts, has_locals = _ordered(tuple(known))
    count, local = bisect_left(keys, current), current[0].local

    def closeness(place: int) -> tuple[Version, str, bool, int]:
        parsed, suffix = keys[place]
        # `2.1+cpu` is better compared with `2.0+cpu` than with `2.0+cu124`.
        return _without_local(parsed), suffix, parsed.local == local, place

    if has_locals:
        return [texts[place] for place in sorted(range(count), key=closeness, reverse=True)]
    return texts[:count][::-1]


def later_versions(version: str, known: Iterable[str]) -> list[str]:
    """Those of `known` that come after `version`, the nearest first."""
    keys, texts, _ = _ordered(tuple(known))
    return texts[bisect_right(keys, current) :] if (current := order_key(version)) else []


def predecessors(version: str, known: Iterable[str]) -> Iterator[str]:
    """The earlier versions, the best to compare with first: a final release follows a final one.

    `2.1+cpu` is a sibling of `2.1+cu124`, with other files, and so is left out.
    """
    public = order_key(version.partition("+")[0]) if "+" in version else None
    earlier = earlier_versions(version, known)
    if public:
        earlier = [each for each in earlier if order_key(each.partition("+")[0]) != public]
    if is_prerelease(version):
        return iter(earlier)
    return chain(filterfalse(is_prerelease, earlier), filter(is_prerelease, earlier))


def is_prerelease(version: str) -> bool:
    key = version_key(version)
    return key is not None and key[0].is_prerelease


@lru_cache(maxsize=8192)
def _without_local(version: Version) -> Version:
    return Version(version.public) if version.local else version


def without_version(name: str, version: str) -> str:
    """`name` as a glob with `*` for the version. It is the same for the next version's file."""
    return "*".join(map(escape_glob, split_at_version(name, version)))


def split_at_version(name: str, version: str) -> list[str]:
    """The pieces of `name` around the version, which each folder and the file may state once."""
    pieces, piece_start, offset = [], 0, 0
    for part in name.split("/"):
        if span := _version_span(part, version):
            pieces.append(name[piece_start : offset + span[0]])
            piece_start = offset + span[1]
        offset += len(part) + 1
    return [*pieces, name[piece_start:]]


def _version_span(part: str, version: str) -> tuple[int, int] | None:
    if not version:
        return None
    if ".whl" in part and (wheel := wheel_fields(part[: part.rindex(".whl") + len(".whl")])):
        start = len(wheel.project) + 1
        for spelt in (wheel.version, wheel.version.partition("+")[0]):
            if same_version(spelt, version):
                return start, start + len(spelt)
        return None
    spans = [found.span() for found in _spellings(version).finditer(part)][:_MAX_CANDIDATES]
    # A short version may also be a tag's number: the 3.12 of `python-3.12`, the 64 of `linux-64`.
    if spans and (len(spans) > 1 or version.count(".") < 2):
        variant = variant_of(part)
        spans = [
            (start, end)
            for start, end in spans
            if variant_of(f"{part[:start]}0.0.0{part[end:]}") == variant
        ] or (spans if version.count(".") >= 2 else [])
    return spans[0] if spans else None


@lru_cache(maxsize=64)
def _spellings(version: str) -> re.Pattern[str]:
    bare = without_v(version)
    spellings = {bare, bare.replace("-", "_"), bare.replace("-", "~")}
    spellings |= {bare.replace("+", other) for other in ("_", ".", "-", "%2B")}
    if looks_like_commit(version):
        spellings |= {version[:length] for length in range(7, 13)}
    elif parsed := parse_version(version):
        spellings.add(str(parsed))
        if re.fullmatch(r"\d+(\.\d+)+", bare):
            spellings |= {f"{bare}.0", re.sub(r"(?<=\.)(\d+)\.0$", r"\1", bare)}
    if bare.count(".") >= 2:
        spellings.add(bare.replace(".", "_"))
    choices = "|".join(map(re.escape, sorted(spellings, key=lambda text: (-len(text), text))))
    if labelled := label_spellings(bare):
        choices += f"|{labelled}"
    if "." not in bare:
        before, after = r"(?<!\d[._])(?<![A-Za-uw-z])(?<![A-Za-z]v)", r"(?![._]\d)"
    else:
        # A long version is unmistakable even where it is joined to a word: `go1.22.0`.
        before = r"(?<!\d\.)" + ("" if bare.count(".") >= 2 else "(?<![A-Za-uw-z])")
        after = r"(?!\.\d+(?![A-Za-z\d]))"
    return re.compile(rf"(?<!\d){before}(?:{choices})(?![A-Za-z\d]){after}")


def companions_among(names: Iterable[str], project: str) -> set[str]:
    """Other projects' wheels and sdists, where the project has some of its own beside them."""
    projects = {name: own.project for name in names if (own := release_of(name))}
    if project not in projects.values():
        return set()
    return {name for name, other in projects.items() if other != project}


def as_normalised(text: str) -> str:
    """A package's name, or a glob for one, with the project as today's Python tools spell it."""
    found = re.fullmatch(r"(.*/)?([\w.-]+?)(-[\d*\[].*\.(?:whl|tar\.gz)(?:\.[a-z].*)?)", text)
    return f"{found[1] or ''}{re.sub('[-_.]+', '_', found[2]).lower()}{found[3]}" if found else text


def under_project(name: str, project: str) -> str:
    """What a wheel, an sdist or a crate would be called if it were that of `project`."""
    folder, slash, file_name = name.rpartition("/")
    version = file_name.find("-") if name.endswith(".whl") else file_name.rfind("-")
    return folder + slash + project.replace("-", "_") + file_name[version:]
