"""Adding records to a ledger or a receipt, and saying what that did to their releases."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import structs

from ledger.core.artifacts import Artifact
from ledger.core.clock import now
from ledger.core.entries import BuildEntry, Entry, Naming, Record, identify
from ledger.core.errors import LedgerError
from ledger.core.findings import Finding, Result
from ledger.core.history import History, Stored
from ledger.core.model import Build, Release, some_of, storable
from ledger.core.names.variants import canonical_value
from ledger.core.names.versions import recorded_spelling
from ledger.core.order import Order
from ledger.core.text import StrPath
from ledger.judge.inventory import Inventory
from ledger.judge.remedies import Commands
from ledger.judge.step import standing, waived
from ledger.judge.verdict import Judge, NoPast, Verdict
from ledger.operations.record.members import archive_entries, member_lists
from ledger.operations.record.news import not_yet_decided, not_yet_recorded, with_first_commit
from ledger.operations.shared.planning import Planner
from ledger.store.batches import seal
from ledger.store.database import writing
from ledger.store.reader import Reader
from ledger.store.receipts import write_receipt

if TYPE_CHECKING:
    from ledger.contents.read import Contents


@dataclass(frozen=True, kw_only=True)
class RecordResult(Result):
    """`artifacts` are those with the names that were given; `added` of them are new."""

    releases: tuple[Release, ...] = ()
    artifacts: Sequence[Artifact] = ()
    added: int = 0
    receipt: Path | None = None


@dataclass
class Intake:
    """What one command has gathered. `signed` holds the other entries of an imported export."""

    records: defaultdict[Release, list[Record]] = field(default_factory=lambda: defaultdict(list))
    builds: dict[str, Build] = field(default_factory=dict)
    archives: "dict[str, Contents]" = field(default_factory=dict)
    signed: dict[Release, list[Entry]] = field(default_factory=dict)
    spellings: dict[Release, str] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def name_build(self, build: Build | None) -> str | None:
        if build is None:
            return None
        build_id = identify(build)
        self.builds[build_id] = build
        return build_id


def parse_labels(labels: Mapping[str, str] | None, flag: str = "--label") -> dict[str, str]:
    for key, value in (labels or {}).items():
        if not re.fullmatch(r"[A-Za-z_][\w.-]*", key, re.ASCII) or not value:
            raise LedgerError(f"{flag} {key}={value} is not KEY=VALUE, as in {flag} cuda=13")
    return {
        key: canonical_value(key, storable(value, "the label"))
        for key, value in (labels or {}).items()
    }


def save(
    command: str, intake: Intake, ledger: Path, planner: Planner, receipt: StrPath | None = None
) -> RecordResult:
    """One write, to the ledger or else to a receipt, which needs no ledger."""
    if receipt:
        _respell(intake, None)
        additions = [
            _Addition(intake, History(each, Order(tuple)), planner) for each in intake.records
        ]
        archives = archive_entries(intake.archives, None)
        batch = seal(command, chain(*(each.entries() for each in additions), archives))
        path = write_receipt(Path(receipt), batch, member_lists(intake.archives, archives))
        return _result(intake, [(each, each.unsaved_verdict()) for each in additions], path)
    with writing(ledger, create=True) as store:
        _respell(intake, store)
        additions = [
            _Addition(intake, store.history(release, [each.name for each in records]), planner)
            for release, records in sorted(intake.records.items())
        ]
        archives = archive_entries(intake.archives, store)
        entries = chain(*(each.entries() for each in additions), archives)
        store.append(command, entries, member_lists(intake.archives, archives))
        return _result(intake, [(each, store.verdict(each.release)) for each in additions], None)


def _respell(intake: Intake, store: Reader | None) -> None:
    """Another spelling of a recorded version means the recorded one. A signature fixes its own."""
    known: dict[str, list[str]] = {}
    for release in list(intake.records):
        versions = known.setdefault(
            release.project, list(store.versions(release.project)) if store else []
        )
        version = recorded_spelling(release.version, versions)
        if version == release.version or release in intake.signed:
            versions.append(release.version)
        else:
            records = (
                structs.replace(each, version=version) for each in intake.records.pop(release)
            )
            intake.records[Release(release.project, version)] += records


class _Addition:
    """What one write adds to one release. `history` is limited to the names in question."""

    def __init__(self, intake: Intake, history: History, planner: Planner) -> None:
        self.release, self.before = history.release, Inventory(history)
        self._intake = intake
        self.records = not_yet_recorded(with_first_commit(intake, self.before), self.before)
        self._written = intake.spellings.get(self.release, self.release.project)
        self._is_named = self._written != self.release.project and not history.written_as
        history = replace(
            history,
            records=[*map(Stored, reversed(self.records)), *history.records],
            builds={**intake.builds, **history.builds},
            written_as=self._written if self._is_named else history.written_as,
        )
        self._after, self._plans = history, planner.entries(history)

    def entries(self) -> Iterator[Entry]:
        project, version, history = self.release.project, self.release.version, self.before.history
        new_builds = {
            record.build for record in self.records if record.build
        } - history.builds.keys()
        for each in sorted(new_builds):
            build = self._intake.builds[each]
            yield BuildEntry(project=project, version=version, sha256=each, build=build)
        yield from self.records
        yield from self._plans
        if self._is_named:
            yield Naming(project=project, version=version, written=self._written)
        yield from not_yet_decided(self._intake.signed.get(self.release, ()), history)

    def unsaved_verdict(self) -> Verdict:
        plan = self._plans[0].plan if self._plans else None
        return Judge(NoPast(), now()).verdict(self._after, plan)


def _result(
    intake: Intake, outcomes: Sequence[tuple[_Addition, Verdict]], receipt: Path | None
) -> RecordResult:
    findings, notes = list(intake.findings), list(intake.notes)
    artifacts: list[Artifact] = []
    added = 0
    # A claim that its own download contradicts is one fault, already reported as a mismatch.
    contradicted = {finding.name for finding in findings if finding.code == "mismatch"}
    for addition, verdict in outcomes:
        after, release = verdict.inventory, verdict.release
        names = {each.name for each in intake.records[release]}
        findings += [
            each
            for each in verdict.building.faults
            if each.name in names and not (each.code == "conflict" and each.name in contradicted)
        ]
        named = [each for each in after.artifacts if each.name in names]
        artifacts += named
        new = _count_new(addition.before.artifacts, named)
        added += new
        notes += after.supersession_notes(names)
        notes += _withdrawal_notes(after, intake.records[release])
        if new and after.change_since_signing(verdict.building.artifacts):
            notes.append(f"{release} was signed before this change: export --supersede")
    return RecordResult(
        releases=tuple(sorted(intake.records)),
        artifacts=tuple(artifacts),
        added=added,
        receipt=receipt,
        findings=standing(findings),
        waived=waived(findings),
        notes=tuple(dict.fromkeys(notes)),
    )


def _withdrawal_notes(inventory: Inventory, given: Sequence[Record]) -> list[str]:
    if not inventory.decisions.withdrawals:
        return []
    names = {each.name for each in given if inventory.decisions.withdrawals_of(Stored(each))}
    revoke = Commands(inventory.release).withdraw(min(names, default=""), "--revoke")
    return (
        [f"withdrawn, and so left out: {some_of(names)}. To undo that: {revoke}"] if names else []
    )


def _count_new(before: Sequence[Artifact], after: Sequence[Artifact]) -> int:
    if not before:
        return len(after)
    known = {(each.name, digest) for each in before for digest in each.digests.values()}
    names = {each.name for each in before}
    return sum(
        known.isdisjoint((each.name, digest) for digest in each.digests.values())
        if each.digests
        else each.name not in names
        for each in after
    )
