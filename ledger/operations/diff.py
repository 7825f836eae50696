"""What changed between two archives, releases or sources."""

import os
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import IO

from ledger.archives.changes import MemberChange, compare_members
from ledger.archives.contents import read_contents
from ledger.archives.kinds import kind_of
from ledger.archives.patches import with_patches
from ledger.core.digests import Comparison, Content, compare
from ledger.core.errors import LedgerError, file_errors
from ledger.core.findings import Finding, Result
from ledger.core.model import Member, Release
from ledger.core.pairing import pair_up
from ledger.core.text import StrPath
from ledger.operations.context import Network, Progress, Workshop, several, workshop
from ledger.operations.sides import Item, ReleaseSides, Side, is_release, source_side
from ledger.store.database import ledger_path
from ledger.transfer.parallel import CORES, in_parallel

SHARP_RATIO = 1.25
SHARP_BYTES = 1024
_PAIRS_AT_ONCE = max(CORES, 4)


@dataclass(frozen=True)
class Pair:
    """`repackaged` means other bytes with the same members. `sharp` marks a leap in size."""

    old: str
    new: str
    old_size: int | None
    new_size: int | None
    identical: bool
    sharp: bool = False
    repackaged: bool = False
    members: tuple[MemberChange, ...] = ()
    note: str | None = None


@dataclass(frozen=True, kw_only=True)
class DiffResult(Result):
    """A difference is no finding. A finding means that something could not be compared."""

    old: str
    new: str
    different: bool
    added: tuple[str, ...]
    removed: tuple[str, ...]
    variants_gained: tuple[dict[str, str], ...]
    variants_lost: tuple[dict[str, str], ...]
    pairs: tuple[Pair, ...]


@dataclass(frozen=True)
class _Opened:
    """As much of one file as could be had."""

    content: Content
    members: Sequence[Member] | None
    file: IO[bytes] | None = None
    problems: tuple[str, ...] = ()


def diff(
    old: StrPath | Release,
    new: StrPath | Release,
    *,
    at: StrPath | Iterable[StrPath] = (),
    fetch: bool = True,
    db: StrPath | None = None,
    config: StrPath | None = None,
    network: Network | None = None,
    progress: Progress | None = None,
) -> DiffResult:
    """Compare two archives, releases or sources. Without `fetch`, releases need only the ledger."""
    with workshop(network, progress) as shop:
        releases = ReleaseSides(shop, ledger_path(db), config, several(at), fetch)

        def side(given: StrPath | Release) -> Side:
            if isinstance(given, Release) or (isinstance(given, str) and is_release(given)):
                return releases.open(Release.parse(given))
            return source_side(os.fspath(given), shop, ledger_path(db))

        before, after = side(old), side(new)
        matched, removed, added = (
            ([(before.items[0], after.items[0])], [], [])
            if before.is_one_file and after.is_one_file
            else pair_up(before.items, after.items)
        )
        shop.progress.start("Comparing", len(matched))
        compared = []
        with in_parallel(lambda pair: _compare(*pair, shop), matched, _PAIRS_AT_ONCE) as outcomes:
            for outcome in outcomes:
                compared.append(outcome)
                shop.progress.advance(1)
    compared.sort(key=lambda outcome: outcome[0].new)
    pairs = tuple(pair for pair, _ in compared)
    return DiffResult(
        old=before.label,
        new=after.label,
        different=bool(added or removed) or not all(pair.identical for pair in pairs),
        added=tuple(item.name for item in added),
        removed=tuple(item.name for item in removed),
        variants_gained=_variants_only_in(after, before),
        variants_lost=_variants_only_in(before, after),
        pairs=pairs,
        findings=(*before.findings, *after.findings, *(f for _, found in compared for f in found)),
    )


def _variants_only_in(one: Side, other: Side) -> tuple[dict[str, str], ...]:
    ours, theirs = ({tuple(sorted(i.variant.items())) for i in s.items} for s in (one, other))
    return tuple(dict(variant) for variant in sorted(ours - theirs) if variant)


def _compare(old: Item, new: Item, shop: Workshop) -> tuple[Pair, list[Finding]]:
    if (
        compare(old.content, new.content) is Comparison.AGREE
        and old.is_recorded
        and new.is_recorded
    ):
        return _pair(old, new, old.content, new.content), []
    with ExitStack() as old_files, ExitStack() as new_files:
        jobs = [(0, old, old_files), (1, new, new_files)]
        with in_parallel(lambda job: (job[0], _open(job[1], job[2], shop)), jobs, 2) as outcomes:
            opened = dict(outcomes)
        before, after = opened[0], opened[1]
        pair = _pair(old, new, before.content, after.content)
        findings = [
            Finding("bad-archive", f"{item.name}: {problem}", item.name)
            for item, side in ((old, before), (new, after))
            for problem in side.problems
        ]
        if pair.identical or findings:
            return pair, findings
        if not (kind_of(old.name) and kind_of(new.name)):
            if compare(before.content, after.content) is Comparison.DIFFER:
                return replace(pair, note="not archives, so only their bytes are compared"), []
        elif before.members is not None and after.members is not None:
            return _with_members(pair, before, after), []
    lacking = old.name if before.members is None else new.name
    message = f"{lacking} has no recorded members, and its bytes were not found. Add --at LOCATION"
    return pair, [Finding("unmeasured", message, lacking)]


def _open(item: Item, files: ExitStack, shop: Workshop) -> _Opened:
    members, is_archive = item.members(), kind_of(item.name) is not None
    is_known = item.is_recorded and not is_archive and "sha256" in item.content.digests
    opened = None if is_known else item.open(files, shop)
    if opened is None:
        return _Opened(item.content, members)
    measurement, file = opened
    if members is not None or not is_archive:
        return _Opened(measurement, members, file)
    with file_errors("read", item.name):
        contents = read_contents(file, item.name)
    # A wheel that only disagrees with its RECORD is the very thing that one wants to compare.
    return _Opened(
        measurement, contents.members, file, () if contents.complete else contents.problems
    )


def _pair(old: Item, new: Item, before: Content, after: Content) -> Pair:
    sharp = False
    if before.size is not None and after.size is not None:
        smaller, larger = sorted((before.size, after.size))
        sharp = larger >= SHARP_RATIO * smaller and larger - smaller >= SHARP_BYTES
    identical = compare(before, after) is Comparison.AGREE
    return Pair(old.name, new.name, before.size, after.size, identical, sharp)


def _with_members(pair: Pair, before: _Opened, after: _Opened) -> Pair:
    changes = compare_members(before.members or (), after.members or ())
    if not changes:
        return replace(pair, repackaged=True)
    if not (before.file and after.file):
        return replace(pair, members=changes, note="the bytes are not at hand: no text diffs")
    try:
        changes = with_patches(changes, (before.file, pair.old), (after.file, pair.new))
    except LedgerError as error:
        return replace(pair, members=changes, note=f"no text diffs: {error}")
    return replace(pair, members=changes)
