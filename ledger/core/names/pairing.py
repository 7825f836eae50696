"""Which artifact of a new release succeeds which of an old one."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import Protocol

from ledger.core.names.versions import release_of, without_version


class Named(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def variant(self) -> dict[str, str]: ...
    @property
    def version(self) -> str | None: ...


def pair_up[File: Named](
    old: Sequence[File], new: Sequence[File]
) -> tuple[list[tuple[File, File]], list[File], list[File]]:
    """The pairs, the removed and the added. A key pairs only where it is unique on both sides."""
    pairs: list[tuple[File, File]] = []
    keys = (_same_name, _name_less_version, _name_less_numbers, _kind_and_variant)
    for key in (*keys, _package_and_variant, _package):
        before, after = _unique(old, key), _unique(new, key)
        shared = before.keys() & after.keys()
        pairs += [(file, after[each]) for each, file in before.items() if each in shared]
        old, new = ([file for file in side if key(file) not in shared] for side in (old, new))
    return sorted(pairs, key=lambda pair: pair[1].name), list(old), list(new)


def _unique[File: Named](
    files: Sequence[File], key: Callable[[Named], Hashable]
) -> dict[Hashable, File]:
    groups = defaultdict(list)
    for file in files:
        groups[key(file)].append(file)
    return {shared: each[0] for shared, each in groups.items() if len(each) == 1 and shared}


def _variant(file: Named) -> Hashable:
    return frozenset(file.variant.items())


def _same_name(file: Named) -> Hashable:
    return file.name


def _name_less_version(file: Named) -> Hashable:
    own = release_of(file.name)
    version = own.version if own else file.version
    return version and (without_version(file.name, version), _variant(file))


def _name_less_numbers(file: Named) -> Hashable:
    """For a version that is not known, and for commit hashes in the names of CI artifacts."""
    return re.sub(r"\b[0-9a-f]{7,64}\b|\d+(?:\.\d+)+", "*", file.name), _variant(file)


def _kind_and_variant(file: Named) -> Hashable:
    """For a wheel whose platform tag moved on, as from manylinux2014 to manylinux_2_28."""
    own = release_of(file.name)
    return own and (own.project, file.name.rpartition(".")[2], _variant(file))


def _package_and_variant(file: Named) -> Hashable:
    return (package := _package(file)) and (package, _variant(file))


def _package(file: Named) -> Hashable:
    """A conda build's hash changes, a channel adds a subdir, and npm's registry drops the scope."""
    name = file.name.rpartition("/")[2]
    if conda := re.fullmatch(r"(.+)-[^-]+-([^-]*_)?\d+(\.conda|\.tar\.bz2)", name):
        return conda[1], re.sub(r"h[0-9a-f]{7}", "", conda[2] or ""), conda[3]
    npm = re.fullmatch(r"(?:.*-)?([^-]+)-\d+\.\d+\.\d+\.tgz", name)
    return npm and npm[1]
