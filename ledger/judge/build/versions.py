"""Files that belong to another version than the release that they were recorded in."""

import re
from collections.abc import Callable, Collection, Sequence
from functools import cache, lru_cache
from itertools import islice, takewhile

from msgspec import Struct

from ledger.core.matrix.cells import Cell
from ledger.core.model import Release
from ledger.core.names.globs import fits
from ledger.core.names.versions import (
    VersionKey,
    is_prerelease,
    parse_version,
    release_of,
    split_at_version,
    version_key,
)
from ledger.core.names.vocabulary import DISTRIBUTIONS

_NUMBERS = re.compile(r"(?<![\d.])\d+(?:\.\d+)+")
_OF_DISTRIBUTION = re.compile(rf"(?i)(?:{'|'.join(DISTRIBUTIONS.keys() - {'linux'})})[-_]?[\d.]+")
_MOST_FORERUNNERS = 32
_VERSION = r"v?(\d+(?:\.\d+)+(?:[-_.~]?(?:alpha|beta|rc|pre|dev|post|a|b)[.]?\d+)*)(?![.]?\d)"


class Misnamed(Struct, frozen=True):
    """By name, the version that each file states.

    The `strays` lie beside files of the right version, and must not stand in for one of those.
    """

    strays: dict[str, str]
    others: dict[str, str]


def misnamed(
    names: Sequence[str],
    release: Release,
    cells: Sequence[Cell],
    earlier: Collection[str],
    was_in: Callable[[str, str], bool],
) -> Misnamed:
    """`earlier` begins with the nearest. `was_in` tells whether one had a file of that name."""
    version = release.version
    if version_key(version) is None:
        return Misnamed({}, {})
    own, foreign = dict[str, str](), dict[str, str]()
    earlier_keys = cache(lambda: {version_key(each): each for each in earlier})
    forerunners = _forerunners(version, earlier)
    has_ours = False
    for name in names:
        stated, is_own = _stated(name, release.project)
        if forerunner := next((e for e in forerunners if _names_instead(name, e, version)), None):
            own[name] = forerunner
        elif stated and _is_ours(stated, version):
            has_ours = True
        elif stated and is_own and not _also_names(name, stated, version):
            own[name] = stated
        elif stated and not is_own:
            foreign[name] = stated
        elif earlier and (old := _left_over(name, earlier_keys(), was_in)):
            own |= {} if _names(name, version) else {name: old}
    if not (own or foreign):
        return Misnamed({}, {})
    globs = {cell["name"] for cell in cells if "name" in cell}

    def is_asked_for(name: str, stated: str, *, loosely: bool) -> bool:
        return any(
            fits(name, glob) and (stated in glob or (loosely and not glob.startswith("*")))
            for glob in globs
        )

    if has_ours or any(_names(name, version) for name in names if name not in own):
        strays = {
            name: stated
            for name, stated in own.items()
            if release_of(name) or _is_surely_another(stated, version)
            if not is_asked_for(name, stated, loosely=False)
        }
        return Misnamed(strays, {})
    others = {
        name: stated
        for name, stated in (own | foreign).items()
        if not is_asked_for(name, stated, loosely=version_key(stated) not in earlier_keys())
    }
    return Misnamed({}, dict(sorted(others.items())))


def _stated(name: str, project: str) -> tuple[str | None, bool]:
    """The version that a name gives its project, and whether that is this project."""
    if distribution := release_of(name):
        return distribution.version, distribution.project == project
    found = _after_project(project).match(name.rpartition("/")[2])
    return (found[1].replace("~", "") if found else None), True


@lru_cache(maxsize=64)
def _after_project(project: str) -> re.Pattern[str]:
    words = map(re.escape, project.rpartition("/")[2].split("-"))
    return re.compile(rf"{'[-_. ]'.join(words)}[-_ .]?{_VERSION}", re.IGNORECASE)


@lru_cache(maxsize=4096)
def _is_ours(stated: str, version: str) -> bool:
    """A candidate's files may name the final version, and a wheel cannot spell every label."""
    theirs, ours = (version_key(each.partition("+")[0]) for each in (stated, version))
    if not (theirs and ours) or theirs == ours:
        return stated == version or theirs == ours
    is_same_base = parse_version(theirs[0].base_version) == parse_version(ours[0].base_version)
    is_final = not (theirs[0].is_prerelease or theirs[0].is_postrelease)
    is_respelt = bool(ours[1]) or (is_final and ours[0].is_postrelease and "post" not in version)
    return is_same_base and (is_respelt or (is_final and is_prerelease(version)))


def _also_names(name: str, stated: str, version: str) -> bool:
    """As a patch from one version to another does. `1.0-rc1` does not name 1.0."""
    return not release_of(name) and _names(name.replace(stated, "", 1), version)


def _names(name: str, version: str) -> bool:
    return len(split_at_version(name, version)) > 1


def _is_surely_another(stated: str, version: str) -> bool:
    """A higher number with other parts than ours may be no version, as in `demo-3.12-linux`."""
    theirs, ours = version_key(stated), version_key(version)
    if not (theirs and ours):
        return False
    return theirs < ours or len(theirs[0].release) == len(ours[0].release) > 2


def _forerunners(version: str, earlier: Collection[str]) -> list[str]:
    """The earlier versions that differ from this one by a label alone, as `1.0-beta` from 1.0."""
    numbers = _NUMBERS.findall(version)[:1]
    same_base = takewhile(lambda each: _NUMBERS.findall(each)[:1] == numbers, earlier)
    return [e for e in islice(same_base, _MOST_FORERUNNERS) if not re.fullmatch(r"v?[\d.]+", e)]


def _names_instead(name: str, forerunner: str, version: str) -> bool:
    theirs, ours = ("".join(split_at_version(name, each)) for each in (forerunner, version))
    return len(theirs) < len(ours) and not _also_names(name, forerunner, version)


def _left_over(
    name: str, earlier: dict[VersionKey | None, str], was_in: Callable[[str, str], bool]
) -> str | None:
    """The earlier version that `name` states, if that release had a file of this very name.

    A number alone proves nothing, since it may be the version of another program.
    """
    numbers = _NUMBERS.findall(_OF_DISTRIBUTION.sub("", name))
    versions = filter(None, (earlier.get(version_key(each)) for each in numbers))
    return next((each for each in versions if _names(name, each) and was_in(each, name)), None)
