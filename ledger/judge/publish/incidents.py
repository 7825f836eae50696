"""Each unbroken run of failures of a name at a place: last good, first bad, and how it ended."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby, pairwise
from operator import itemgetter
from typing import NamedTuple

from msgspec import Struct, field

from ledger.core.artifacts import Artifact, unify
from ledger.core.entries import Provenance
from ledger.core.items import ABSENT
from ledger.judge.inventory import Inventory
from ledger.judge.publish.attestations import Doubt, comparable_builds, origin, presence, soundness
from ledger.judge.publish.evidence import Evidence, Seen
from ledger.judge.publish.files import FileState
from ledger.judge.publish.step import PlaceVerdict


class Incident(Struct):
    """`ended_by` is `match`, `removal`, `decision` or `not owed`, and None while it is open."""

    names: Sequence[str]
    last_good_at: str | None
    first_bad_at: str
    excusable_from: str
    """Its start, or when a mismatch, which no waiver covers, last gave way to another fault."""
    outcomes: dict[str, None] = field(default_factory=dict)
    mended_at: str | None = None
    ended_by: str | None = None


class _Stretch(Struct, frozen=True):
    """Consecutive checks that all found the same."""

    visit: int
    first_at: str
    last_at: str


class _Ending(NamedTuple):
    """What the verdict says of a name today."""

    has_finding: bool
    decided_at: str | None


_Spell = tuple[str, str, str]
"""An outcome, with the first and the last time of the checks in a row that had it."""


def incidents_at(verdict: PlaceVerdict) -> Iterator[Incident]:
    """An incident is open exactly while the publish step has a finding about it."""
    yield from _about_bytes(verdict)
    yield from _about_attestations(verdict)


def _about_bytes(verdict: PlaceVerdict) -> Iterator[Incident]:
    evidence = verdict.place.evidence
    failed = [name for name, seen in evidence.by_name.items() if any(map(_is_failure, seen))]
    # Of a name with two contents, the one that is not excused decides.
    by_weight = sorted(verdict.counting, key=lambda each: not each.excused_at)
    counting = {each.name: each for each in by_weight if each.finding}
    names = sorted({*failed, *counting})
    if not (names and (verdict.place.is_host or evidence.has_found_anything)):
        return
    inventory, due = verdict.files.inventory, {each.name for each in verdict.place.due}
    recorded = {each.name for each in inventory.artifacts}
    # Most files of a release share their whole past, which is then gone through once.
    alike = defaultdict(list)
    for name in names:
        seen, state = evidence.by_name[name], counting.get(name)
        if name not in due:
            seen = evidence.with_absences(name, is_recorded=name in recorded)
        if name in inventory.withdrawn_names:
            seen = [_after_withdrawal(each, evidence, inventory) for each in seen]
        alike[_outcomes(seen, state), _ending(name, state, inventory)].append(name)
    stretches = _stretches(evidence)
    for (outcomes, ending), sharers in alike.items():
        by_visit = dict(outcomes)
        visited = (each for each in stretches if each.visit in by_visit)
        spells = ((by_visit[each.visit], each.first_at, each.last_at) for each in visited)
        if runs := _runs(sharers, spells):
            _settle(runs[-1], ending, stretches[-1].last_at)
            yield from runs


def _after_withdrawal(seen: Seen, evidence: Evidence, inventory: Inventory) -> Seen:
    """From then on, a yank is as good as a removal."""
    is_yanked = seen.outcome == "unexpected" and seen.sighting.yanked
    if is_yanked and inventory.had_withdrawn(seen.sighting.name, evidence.last_checks(seen)):
        return Seen(seen.sighting, ABSENT, seen.visit)
    return seen


def _is_failure(seen: Seen) -> bool:
    return _is_bad(seen.outcome)


def _is_bad(outcome: str | None) -> bool:
    return outcome not in ("ok", ABSENT, None)


def _outcomes(seen: Sequence[Seen], state: FileState | None) -> tuple[tuple[int, str], ...]:
    """With the visit of each. Failures come last, since they win within one visit."""
    is_yanked = state is not None and state.state == "yanked"
    return tuple(
        (each.visit, "yanked" if is_yanked and each.sighting.yanked else each.outcome)
        for each in sorted(seen, key=_is_failure)
    )


def _stretches(evidence: Evidence) -> list[_Stretch]:
    occasions = sorted(
        (evidence.order.rank(batch), position, at)
        for position, each in enumerate(evidence.visits)
        for batch, at in each.occasions.times.items()
    )
    groups = ((visit, list(group)) for visit, group in groupby(occasions, itemgetter(1)))
    return [_Stretch(visit, group[0][2], group[-1][2]) for visit, group in groups]


def _about_attestations(verdict: PlaceVerdict) -> Iterator[Incident]:
    inventory = verdict.files.inventory
    if not (inventory.history.provenances or verdict.place.attested):
        return
    doubts = defaultdict(list)
    for each in verdict.attestations.doubts:
        doubts[each.finding.name, each.finding.sha256].append(each)
    for artifact in inventory.artifacts:
        yield from _of_file(verdict, artifact, doubts[artifact.name, artifact.sha256])
    current = {(each.name, each.sha256) for each in inventory.artifacts}
    former = (*inventory.withdrawn_records, *inventory.superseded_records)
    for artifact in unify(each.entry for each in former):
        if (artifact.name, artifact.sha256) not in current:
            yield from _of_file(verdict, artifact, None)


def _of_file(
    verdict: PlaceVerdict, artifact: Artifact, doubts: Sequence[Doubt] | None
) -> Iterator[Incident]:
    """Each of the three questions has its own runs. A former artifact has no `doubts`."""
    inventory, retirement = verdict.files.inventory, verdict.attestations.retirement
    questions: dict[tuple[str, ...], Callable[[Provenance], str | None]] = {
        ("bad-signature",): soundness,
        ("other-commit",): partial(origin, builds=comparable_builds(inventory, artifact)),
    }
    if artifact.name in verdict.place.attested:
        questions["unsigned", "unreachable"] = presence
    for codes, question in questions.items():
        spells = list(_answers(verdict, artifact, question))
        runs = _runs([artifact.name], spells)
        doubt = next((each for each in doubts or () if each.finding.code in codes), None)
        if doubt and not runs:  # No check has yet been made under the demand.
            since = doubt.finding.since or ""
            runs = [Incident([artifact.name], None, since, since, {doubt.finding.code: None})]
        if not runs:
            continue
        if doubt or doubts is None:
            ending = _ending(artifact.name, doubt, inventory)
            _settle(runs[-1], ending, spells[-1][2] if spells else "")
        elif retirement:
            _settle(runs[-1], _Ending(False, retirement.at), "")
        yield from runs


def _answers(
    verdict: PlaceVerdict, artifact: Artifact, question: Callable[[Provenance], str | None]
) -> Iterator[_Spell]:
    """A look is recorded only when it differs from the last, so it lasts until the next."""
    evidence, is_demand = verdict.place.evidence, question is presence
    rank = evidence.order.rank
    looks = sorted(verdict.attestations.looks_at(artifact), key=lambda each: rank(each.batch))
    # Before the first look, the file had no attestation.
    answers = ["unsigned" if is_demand else ABSENT, *(question(each.entry) for each in looks)]
    if not any(map(_is_bad, answers)):
        return
    checks = _matching_checks(evidence, artifact)
    checks_before = partial(bisect_left, checks, key=lambda each: rank(each[0]))
    first = checks_before(_demanded_from(verdict)) if is_demand else 0
    bounds = [0, *(checks_before(rank(each.batch)) for each in looks), len(checks)]
    for look, answer, (start, end) in zip([None, *looks], answers, pairwise(bounds), strict=True):
        if answer and (start := max(start, first)) < end:
            yield answer, checks[start][1], checks[end - 1][1]
        elif answer and look and not is_demand:  # Only `collect` has seen this.
            yield answer, look.at, look.at


def _matching_checks(evidence: Evidence, artifact: Artifact) -> list[tuple[str, str]]:
    """The batch and the time of each check that downloaded these bytes here, oldest first."""
    seen = evidence.by_name.get(artifact.name, ())
    matches = [e for e in seen if e.outcome == "ok" and e.sighting.sha256 == artifact.sha256]
    return evidence.unmended([e for e in matches if not evidence.is_listing_only(e)], mends=())


def _demanded_from(verdict: PlaceVerdict) -> int:
    """The rank of the first write that demanded attestations here. What came before is no fault."""
    history, address = verdict.files.inventory.history, verdict.place.address
    ranks = (
        history.order.rank(each.batch)
        for each in history.plans
        if any(e.attested and e.address == address for e in each.entry.plan.locations)
    )
    return min(ranks, default=len(history.order.links))


def _runs(names: Sequence[str], spells: Iterable[_Spell]) -> list[Incident]:
    runs: list[Incident] = []
    last_good_at = previous = None
    for outcome, first_at, last_at in spells:
        current = runs[-1] if runs and runs[-1].ended_by is None else None
        if _is_bad(outcome):
            if not current:
                runs.append(Incident(names, last_good_at, first_at, first_at))
            elif previous == "mismatch" != outcome:
                current.excusable_from = first_at
            runs[-1].outcomes[outcome] = None
        else:
            last_good_at = last_at
            if current:
                current.mended_at = first_at
                current.ended_by = "match" if outcome == "ok" else "removal"
        previous = outcome
    return runs


def _ending(name: str, state: FileState | Doubt | None, inventory: Inventory) -> _Ending:
    if state:
        return _Ending(not state.excused_at, state.excused_at)
    withdrawals = inventory.decisions.withdrawals_by_name.get(name)
    return _Ending(False, withdrawals[-1].entry.at if withdrawals else None)


def _settle(last: Incident, ending: _Ending, last_checked_at: str) -> None:
    if ending.has_finding:
        # A match that did not see the failure has not mended it.
        last.mended_at = last.ended_by = None
    elif last.ended_by is None:
        # A decision may have come first, and excused the fault from its start.
        last.mended_at = max(ending.decided_at or last_checked_at, last.excusable_from)
        last.ended_by = "decision" if ending.decided_at else "not owed"
