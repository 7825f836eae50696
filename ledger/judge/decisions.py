"""Waivers, withdrawals and retirements: which of them stand, and what each one covers."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from ledger.core.artifacts import by_name, content_of
from ledger.core.digests import Comparison, compare
from ledger.core.entries import Record, Retirement, Subject, Waiver, Withdrawal, canonical
from ledger.core.findings import WAIVABLE, Finding
from ledger.core.history import Decision, History, Stored
from ledger.core.names.globs import matches
from ledger.judge.remedies import without_advice


class Decisions:
    """Those about one release that were not revoked, oldest first."""

    def __init__(self, history: History) -> None:
        self._history = history
        self.withdrawals = self._standing(Withdrawal)
        self.waivers = self._standing(Waiver)
        self.retirements = self._standing(Retirement)

    def _standing[Kind: Decision](self, kind: type[Kind]) -> list[Stored[Kind]]:
        revoked = {each.entry.revokes for each in self._history.revocations}
        return [
            Stored(each.entry, each.batch, each.at, each.line)
            for each in self._history.decisions
            if isinstance(each.entry, kind) and each.id not in revoked
        ]

    @cached_property
    def withdrawals_by_name(self) -> dict[str, list[Stored[Withdrawal]]]:
        named: dict[str, list[Stored[Withdrawal]]] = {}
        for each in self.withdrawals:
            named.setdefault(each.entry.name, []).append(each)
        return named

    def withdrawals_of(self, record: Stored[Record]) -> list[Stored[Withdrawal]]:
        if not (candidates := self.withdrawals_by_name.get(record.entry.name)):
            return []
        # A host may list only a digest that the withdrawal lacks. A measurement has both.
        measured = self._withdrawn_namesakes.get(record.entry.name, ())
        same = [
            record.entry,
            *(e for e in measured if compare(e, record.entry) is Comparison.AGREE),
        ]
        return [
            each
            for each in candidates
            if record.id in each.entry.removes or any(_covers(each.entry, one) for one in same)
        ]

    @cached_property
    def _withdrawn_namesakes(self) -> Mapping[str, Sequence[Record]]:
        records = (each.entry for each in self._history.records if each.entry.measured)
        named = (each for each in records if each.name in self.withdrawals_by_name)
        return by_name({(each.name, content_of(each)): each for each in named}.values())

    @cached_property
    def release_retirement(self) -> Stored[Retirement] | None:
        return next((each for each in self.retirements if each.entry.location is None), None)

    def retirements_at(self, address: str, source: str | None) -> list[Stored[Retirement]]:
        """Those of this location, or of the release at this location."""
        return [
            each
            for each in self.retirements
            if address in each.entry.addresses or (source and source == each.entry.source)
        ]

    def waiver_of(
        self, finding: Finding, lasts: Callable[[Stored[Waiver]], bool]
    ) -> Stored[Waiver] | None:
        """`lasts` says whether the fault has gone unmended since a waiver was given."""
        if not self.waivers or finding.code not in WAIVABLE:
            return None
        return next(filter(lasts, self._candidates(finding)), None)

    def _candidates(self, finding: Finding) -> Iterator[Stored[Waiver]]:
        yield from self._by_subject.get((finding.code, canonical(subject_of(finding))), ())
        for each in self.waivers:
            waiver = each.entry
            is_format_1 = not waiver.covers and waiver.code == finding.code
            globs = [waiver.glob] if waiver.glob else []
            if is_format_1 and picks(subject_of(finding), finding.variant, globs, waiver.variant):
                yield each

    @cached_property
    def _by_subject(self) -> dict[tuple[str, bytes], list[Stored[Waiver]]]:
        found: dict[tuple[str, bytes], list[Stored[Waiver]]] = {}
        for each in self.waivers:
            for subject in each.entry.covers:
                found.setdefault((each.entry.code, canonical(subject)), []).append(each)
        return found


def subject_of(finding: Finding) -> Subject:
    return Subject(
        step=finding.step or "",
        location=finding.location,
        name=finding.name,
        sha256=finding.sha256,
        cell={} if finding.name else finding.variant or {},
        rule=finding.rule,
    )


def picks(
    subject: Subject, variant: dict[str, str] | None, globs: Iterable[str], values: dict[str, str]
) -> bool:
    """Whether `--name` and `--variant` select a finding."""
    # A file that was never built has no name but the one that its cell asks for.
    name = subject.name or subject.cell.get("name")
    if (globs := list(globs)) and not (name and matches(name, globs)):
        return False
    return values.items() <= (variant or subject.cell).items()


def excused(finding: Finding, decision: Waiver | Retirement) -> Finding:
    retired = "retired: " if isinstance(decision, Retirement) else ""
    message, reason = without_advice(finding.message), retired + decision.reason
    return replace(finding, message=message, reason=reason, by=decision.by, remedy=None)


def _covers(withdrawal: Withdrawal, record: Record) -> bool:
    return any(
        compare(each, record) is Comparison.AGREE
        or (each.digests, each.size) == (record.digests, record.size)
        for each in withdrawal.contents
    )
