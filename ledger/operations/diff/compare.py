"""What changed between two archives, releases or sources."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import IO

from msgspec import Struct

from ledger.contents.changes import MODE_ONLY, MemberChange, compare_members, is_sharp
from ledger.contents.patches import with_patches
from ledger.contents.read import read_contents
from ledger.core.digests import Comparison, compare
from ledger.core.errors import LedgerError, file_errors
from ledger.core.findings import Finding, Result
from ledger.core.model import Member, Release
from ledger.core.names.kinds import kind_of
from ledger.core.names.variants import is_sidecar
from ledger.core.text import StrPath
from ledger.operations.diff.files import Item, Side, release_named, source_side
from ledger.operations.shared.context import Fetcher, Network, Progress, fetching, several
from ledger.transfer.parallel import CORES, in_parallel
lazy from ledger.core.names.pairing import pair_up
lazy from ledger.operations.diff.releases import release_side

_PAIRS_AT_ONCE = max(CORES, 4)


@dataclass(frozen=True)
class Pair:
    """Where the bytes could not be compared, a pair is neither `identical` nor `different`.

    `repackaged` means other bytes with the same members. `sharp` marks a leap in size.
    """

    old: str
    new: str
    old_size: int | None
    new_size: int | None
    identical: bool
    different: bool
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

    @property
    def summary(self) -> str:
        same = sum(pair.identical for pair in self.pairs)
        changed = sum(pair.different for pair in self.pairs)
        unknown = len(self.pairs) - same - changed
        return (
            f"{changed:,} changed, {len(self.added):,} added, {len(self.removed):,} removed, "
            f"{same:,} identical" + (f", {unknown:,} not compared" if unknown else "")
        )


def diff(
    old: StrPath | Release,
    new: StrPath | Release,
    *,
    at: StrPath | Iterable[StrPath] = (),
    fetch: bool = True,
    contents: bool = True,
    db: StrPath | None = None,
    config: StrPath | None = None,
    network: Network | None = None,
    progress: Progress | None = None,
) -> DiffResult:
    """Compare two archives, releases or sources.

    Without `fetch`, releases need only the ledger. Without `contents`, no archive is looked into.
    """
    places, releases = several(at), [release_named(old), release_named(new)]
    if places and not (fetch and any(releases)):
        raise LedgerError("--at is only for comparing a release, and not with --no-fetch")
    with fetching(network, progress) as fetcher:

        def side(given: StrPath | Release, release: Release | None) -> Side:
            if release is None:
                assert not isinstance(given, Release)
                return source_side(os.fspath(given), fetcher, db)
            # A source has no labels, so against one every labelled variant would seem lost.
            return release_side(
                release,
                fetcher,
                db,
                config,
                at=places if fetch else None,
                with_labels=all(releases),
            )

        before, after = map(side, (old, new), releases, strict=True)
        matched, removed, added = _match(before, after)
        fetcher.progress.start("Comparing", len(matched))
        compared = []
        work = partial(_compare, fetcher=fetcher, contents=contents)
        with in_parallel(work, matched, _PAIRS_AT_ONCE) as outcomes:
            for outcome in outcomes:
                compared.append(outcome)
                fetcher.progress.advance(1)
    compared.sort(key=lambda outcome: outcome.pair.new)
    pairs = tuple(outcome.pair for outcome in compared)
    parts: list[Side | _Compared] = [before, after, *compared]
    return DiffResult(
        old=before.label,
        new=after.label,
        different=bool(added or removed) or any(pair.different for pair in pairs),
        added=tuple(item.name for item in added),
        removed=tuple(item.name for item in removed),
        variants_gained=_variants_only_in(after, before),
        variants_lost=_variants_only_in(before, after),
        pairs=pairs,
        findings=tuple({f.message: f for part in parts for f in part.findings}.values()),
        notes=tuple(dict.fromkeys(note for part in parts for note in part.notes)),
    )


def _match(before: Side, after: Side) -> tuple[list[tuple[Item, Item]], list[Item], list[Item]]:
    """Two files that were named are a pair, whatever they are called."""
    if before.is_one_file and after.is_one_file:
        return [(before.items[0], after.items[0])], [], []
    return pair_up(before.items, after.items)


def _variants_only_in(one: Side, other: Side) -> tuple[dict[str, str], ...]:
    ours, theirs = (
        {tuple(sorted(item.variant.items())) for item in side.items if not is_sidecar(item.name)}
        for side in (one, other)
    )
    return tuple(dict(variant) for variant in sorted(ours - theirs) if variant)


class _Compared(Struct, frozen=True):
    pair: Pair
    findings: Sequence[Finding]
    notes: Sequence[str]


class _File:
    """What is known of one file. Its bytes are sought only for what the ledger cannot say."""

    def __init__(self, item: Item, files: ExitStack, fetcher: Fetcher) -> None:
        self.item, self.content = item, item.content
        self.members: Sequence[Member] | None = None
        self.stream: IO[bytes] | None = None
        self.findings: list[Finding] = []
        self.notes: list[str] = []
        self._files, self._fetcher, self._was_sought = files, fetcher, False

    def open(self) -> None:
        if not self._was_sought:
            self._was_sought = True
            if opened := self.item.open(self._files, self._fetcher, self.notes):
                self.content, self.stream = opened

    def list_members(self) -> None:
        name = self.item.name
        self.members = self.item.members()
        if self.members is not None:
            return
        self.open()
        if self.stream is None:
            self.lacks("no recorded members")
            return
        with file_errors("read", name):
            contents = read_contents(self.stream, name)
        problems = [f"{name}: {problem}" for problem in contents.problems]
        # A wheel that only disagrees with its RECORD is the very thing that one wants to compare.
        if contents.complete:
            self.members = contents.members
            self.notes += problems
        else:
            self.findings += [Finding("bad-archive", problem, name) for problem in problems]

    def lacks(self, what: str) -> None:
        message = f"{self.item.name} has {what}, and its bytes are not at hand. Add --at LOCATION"
        self.findings.append(Finding("unmeasured", message, self.item.name))


def _compare(items: tuple[Item, Item], fetcher: Fetcher, contents: bool) -> _Compared:
    with ExitStack() as old_files, ExitStack() as new_files:
        old, new = _File(items[0], old_files, fetcher), _File(items[1], new_files, fetcher)
        # What a source lists is only claimed, so it is measured even if the claims agree.
        _for_each(_File.open, [each for each in (old, new) if not each.item.is_recorded])
        if compare(old.content, new.content) is Comparison.INCOMPARABLE:
            _for_each(_File.open, [old, new])
        pair = _pair(old, new)
        if not (pair.identical or pair.different):
            for each in (old, new):
                if "sha256" not in each.content.digests:
                    each.lacks("no digest in common with the other side")
        elif pair.different and contents:
            pair = _look_inside(pair, old, new)
    return _Compared(pair, old.findings + new.findings, old.notes + new.notes)


def _for_each(step: Callable[[_File], None], files: Sequence[_File]) -> None:
    """Side by side where bytes are sure to be read. For the ledger's answers, threads only cost."""
    if len(files) == 2 and not all(each.item.is_recorded for each in files):
        with in_parallel(step, files, 2) as finished:
            list(finished)
    else:
        for each in files:
            step(each)


def _pair(old: _File, new: _File) -> Pair:
    before, after = old.content.size, new.content.size
    comparison = compare(old.content, new.content)
    identical, different = comparison is Comparison.AGREE, comparison is Comparison.DIFFER
    return Pair(
        old.item.name, new.item.name, before, after, identical, different, is_sharp(before, after)
    )


def _look_inside(pair: Pair, old: _File, new: _File) -> Pair:
    if not (kind_of(pair.old) and kind_of(pair.new)):
        return replace(pair, note="not archives, so only their bytes are compared")
    _for_each(_File.list_members, [old, new])
    if old.members is None or new.members is None:
        return replace(pair, note="the members could not be compared")
    pair = replace(pair, members=compare_members(old.members, new.members))
    if all(member.change == "renamed" or member.note == MODE_ONLY for member in pair.members):
        return replace(pair, repackaged=not pair.members)
    old.open()
    if old.stream:  # One side's bytes are of no use without the other's.
        new.open()
    if not (old.stream and new.stream):
        return replace(pair, note="the bytes are not at hand: no text diffs")
    try:
        members = with_patches(pair.members, (old.stream, pair.old), (new.stream, pair.new))
    except LedgerError as error:
        return replace(pair, note=f"no text diffs: {error}")
    return replace(pair, members=members)
