"""How a release differs from the one before, from the open ledger alone."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct

from ledger.contents.changes import VERSION_ONLY, compare_members
from ledger.core.artifacts import Artifact
from ledger.core.model import Members, Release
from ledger.core.names.pairing import pair_up
from ledger.judge.verdict import Verdict
from ledger.operations.diff.highlights import highlights
from ledger.operations.report.charts import SizeBar, size_bars

_RAREST_FIRST = ("added", "removed", "renamed", "changed")


class MemberRow(Struct, frozen=True):
    """One change of one member, with all the archives that share it."""

    change: str
    path: str
    archives: Sequence[str]


class Changes(Struct, frozen=True):
    """`uncompared` counts the changed artifacts whose members are not among `members`."""

    sizes: Sequence[SizeBar]
    previous: Release | None = None
    highlights: Sequence[str] = ()
    added: Sequence[str] = ()
    removed: Sequence[str] = ()
    members: Sequence[MemberRow] = ()
    uncompared: int = 0


class _Paired(Struct, frozen=True):
    name: str
    variant: dict[str, str]
    version: str
    artifact: Artifact


def changes_of(verdict: Verdict, most_members: int) -> Changes:
    artifacts, release = verdict.building.artifacts, verdict.release
    version, lines = highlights(verdict) if artifacts else (None, ())
    if version is None:
        return Changes(size_bars(artifacts, {}))
    previous = Release(release.project, version)
    earlier = verdict.judge.inventory(previous).deliverables(verdict.terms.plan.ignore)
    matched, removed, added = pair_up(
        [_Paired(each.name, each.variant, version, each) for each in earlier],
        [_Paired(each.name, each.variant, release.version, each) for each in artifacts],
    )
    pairs = [(old.artifact, new.artifact) for old, new in matched]
    members, uncompared = _member_rows(pairs, verdict.inventory.history.members, most_members)
    return Changes(
        sizes=size_bars(artifacts, {new.name: old.size for old, new in pairs}),
        previous=previous,
        highlights=lines,
        added=[each.name for each in added],
        removed=[each.name for each in removed],
        members=members,
        uncompared=uncompared,
    )


def _member_rows(
    pairs: Sequence[tuple[Artifact, Artifact]], members: Members, room: int
) -> tuple[list[MemberRow], int]:
    archives, uncompared = defaultdict(list), 0
    for old, new in pairs:
        if old.sha256 and old.sha256 == new.sha256:
            continue
        had = members(old.sha256 or "") if room > 0 else None
        has = None if had is None else members(new.sha256 or "")
        if had is None or has is None:
            uncompared += 1
            continue
        room -= len(had) + len(has)
        for each in compare_members(had, has):
            if each.note != VERSION_ONLY:
                archives[each.change, each.path].append(new.name)
    rows = [MemberRow(*key, names) for key, names in archives.items()]
    rows.sort(key=lambda each: (_RAREST_FIRST.index(each.change), len(each.archives), each.path))
    return rows, uncompared
