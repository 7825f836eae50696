"""Each unbroken run of failures of a name at a place: last good, first bad, and how it ended."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter

from ledger.core.items import ABSENT
from ledger.judge.publish.evidence import Evidence, Seen
from ledger.judge.publish.files import FileState
from ledger.judge.publish.step import PlaceVerdict


@dataclass
class Incident:
    """`ended_by` is `match`, `removal`, `decision` or `not owed`, and None while it is open."""

    name: str
    last_good_at: str | None
    first_bad_at: str
    outcomes: dict[str, None] = field(default_factory=dict)
    mended_at: str | None = None
    ended_by: str | None = None


@dataclass(frozen=True)
class _Stretch:
    """Consecutive checks that all found the same."""

    visit: int
    first_at: str
    last_at: str


def incidents_at(verdict: PlaceVerdict) -> Iterator[Incident]:
    """An incident is open exactly while the publish step has a finding about it."""
    evidence = verdict.place.evidence
    failed = [name for name, seen in evidence.by_name.items() if any(map(_is_failure, seen))]
    # Of a name with two contents, the one that is not excused decides.
    by_weight = sorted(verdict.counting, key=lambda each: not each.excused_at)
    counting = {each.name: each for each in by_weight if each.finding}
    names = sorted({*failed, *counting})
    if not (names and (verdict.place.is_host or evidence.has_found_anything)):
        return
    stretches, due = _stretches(evidence), {each.name for each in verdict.place.due}
    recorded = {each.name for each in verdict.files.inventory.artifacts}
    for name in names:
        seen = evidence.by_name[name]
        if name not in due:
            is_recorded = name in recorded
            seen = evidence.with_absences(name, is_recorded=is_recorded)
        if runs := _runs(name, seen, stretches, is_yanked=_is_yanked(counting.get(name))):
            _settle(runs, counting.get(name), verdict, stretches[-1].last_at)
            yield from runs


def _is_failure(seen: Seen) -> bool:
    return seen.outcome not in ("ok", ABSENT)


def _is_yanked(state: FileState | None) -> bool:
    return state is not None and state.state == "yanked"


def _stretches(evidence: Evidence) -> list[_Stretch]:
    occasions = sorted(
        (evidence.order.rank(batch), position, at)
        for position, each in enumerate(evidence.visits)
        for batch, at in each.occasions.times.items()
    )
    groups = ((visit, list(group)) for visit, group in groupby(occasions, itemgetter(1)))
    return [_Stretch(visit, group[0][2], group[-1][2]) for visit, group in groups]


def _runs(
    name: str, seen: Sequence[Seen], stretches: Sequence[_Stretch], *, is_yanked: bool
) -> list[Incident]:
    by_visit = {each.visit: each for each in sorted(seen, key=_is_failure)}
    runs: list[Incident] = []
    last_good_at = None
    for stretch in stretches:
        if (each := by_visit.get(stretch.visit)) is None:
            continue
        outcome = "yanked" if is_yanked and each.sighting.yanked else each.outcome
        current = runs[-1] if runs and runs[-1].ended_by is None else None
        if outcome in ("ok", ABSENT):
            last_good_at = stretch.last_at
            if current:
                current.mended_at = stretch.first_at
                current.ended_by = "match" if outcome == "ok" else "removal"
        else:
            if not current:
                runs.append(Incident(name, last_good_at, stretch.first_at))
            runs[-1].outcomes[outcome] = None
    return runs


def _settle(runs: list[Incident], state: FileState | None, verdict: PlaceVerdict, at: str) -> None:
    last = runs[-1]
    if state and not state.excused_at:
        # A match that did not see the failure has not mended it.
        last.mended_at = last.ended_by = None
    elif last.ended_by is None:
        withdrawals = verdict.files.inventory.decisions.withdrawals_by_name.get(last.name)
        decided_at = state.excused_at if state else withdrawals and withdrawals[-1].entry.at
        last.mended_at, last.ended_by = decided_at or at, "decision" if decided_at else "not owed"
