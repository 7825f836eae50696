"""Adding records to a ledger or a receipt, and saying what that did to their releases."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct, field, structs

from ledger.core.artifacts import Artifact
from ledger.core.clock import now
from ledger.core.entries import BuildEntry, Entry, Naming, Record, identify
from ledger.core.errors import LedgerError
from ledger.core.findings import Finding, Result
from ledger.core.history import History, Stored
from ledger.core.model import Build, Member, Members, Release, some_of, storable
from ledger.core.names.variants import canonical_value
from ledger.core.names.versions import recorded_spelling
from ledger.core.order import Order
from ledger.core.packed import ROOM, PackedList
from ledger.core.text import StrPath
from ledger.judge.inventory import Inventory
from ledger.judge.remedies import Commands
from ledger.judge.step import standing, waived
from ledger.judge.verdict import Judge, NoPast, Verdict
from ledger.operations.decide.decision import Grounds
from ledger.operations.record.adopting import Novelty, ended_alarms, refuse_unadopted
from ledger.operations.record.members import archive_entries, member_lists, members_in
from ledger.operations.record.news import not_yet_decided, not_yet_recorded, with_first_commit
from ledger.operations.record.replacing import Replacement, replace_recorded
from ledger.operations.shared.attesting import attestation_findings, with_provenance
from ledger.operations.shared.planning import Planner
from ledger.store.batches import seal
from ledger.store.database import reading, writing
from ledger.store.reader import Reader
from ledger.store.receipts import write_receipt

if TYPE_CHECKING:
    from ledger.contents.read import Contents


@dataclass(frozen=True, kw_only=True)
class RecordResult(Result):
    """`artifacts` are those with the names that were given; `added` of them are new.

    `claimed` of them are not measured. `adopted` are the releases with nothing built here.
    """

    releases: tuple[Release, ...] = ()
    artifacts: Sequence[Artifact] = ()
    added: int = 0
    receipt: Path | None = None
    claimed: int = 0
    replaced: tuple[Replacement, ...] = ()
    adopted: tuple[Release, ...] = ()


class Intake(Struct):
    """What one command has gathered. `signed` holds the other entries of an imported export.

    With `replacing`, its records take the place of their namesakes, by the `decided` entries.
    """

    records: defaultdict[Release, list[Record]] = field(default_factory=lambda: defaultdict(list))
    builds: dict[str, Build] = field(default_factory=dict)
    archives: dict[str, Contents] = field(default_factory=dict)
    signed: dict[Release, list[Entry]] = field(default_factory=dict)
    provenance: dict[Release, list[Entry]] = field(default_factory=dict)
    served: dict[Release, dict[str, set[str]]] = field(default_factory=dict)
    spellings: dict[Release, str] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    replacing: Grounds | None = None
    decided: dict[Release, list[Entry]] = field(default_factory=dict)
    replaced: list[Replacement] = field(default_factory=list)
    novelty: Novelty = field(default_factory=Novelty)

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
    """One write, to the ledger or else to a receipt, which needs a ledger only for replacing."""
    if receipt:
        if intake.replacing:
            with reading(ledger) as store:
                _respell(intake, store)
                replace_recorded(intake, store, intake.replacing)
        _respell(intake, None)
        additions = [
            _Addition(intake, History(each, Order(tuple)), planner) for each in intake.records
        ]
        archives = archive_entries(intake.archives, None)
        batch = seal(command, chain(*(each.entries() for each in additions), archives))
        path = write_receipt(Path(receipt), batch, member_lists(intake.archives, archives))
        outcome = _Outcome()
        outcome.add(intake, [(each, each.own_verdict()) for each in additions])
        return outcome.result(path)
    return save_in_parts(command, [intake], 0, ledger, planner)


def save_in_parts(
    command: str, intakes: Iterable[Intake], count: int, ledger: Path, planner: Planner
) -> RecordResult:
    """One write of about `count` records, with only one part in memory. No two share a name."""
    outcome = _Outcome(count)
    with writing(ledger, create=True) as store:
        store.expect(count)
        for intake in intakes:
            _respell(intake, store)
            for release, records in intake.records.items():
                refuse_unadopted(store, release, records)
            if intake.replacing:
                replace_recorded(intake, store, intake.replacing)
            names = {r: [each.name for each in records] for r, records in intake.records.items()}
            additions = [
                _Addition(intake, store.history(r, names[r]), planner) for r in sorted(names)
            ]
            # These need each release whole, and a huge one does not fit in memory.
            small = additions if count <= ROOM else []
            for each in small:
                intake.notes += intake.novelty.warnings(store, each.before, each.records)
            archives = archive_entries(intake.archives, store)
            entries = chain(*(each.entries() for each in additions), archives)
            store.append(command, entries, member_lists(intake.archives, archives))
            whole = {each.release: store.verdict(each.release) for each in small}
            judged = [(e, whole.get(e.release) or e.own_verdict()) for e in additions]
            for each in small:
                if verdict := whole[each.release]:
                    intake.notes += ended_alarms(verdict, each.before, each.records)
                    outcome.adopted |= {verdict.release} if verdict.is_adopted else set()
            outcome.add(intake, judged)
    return outcome.result(None)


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
            respelt = Release(release.project, version)
            intake.records[respelt] += records
            intake.provenance.setdefault(respelt, []).extend(
                structs.replace(each, version=version)
                for each in intake.provenance.pop(release, ())
            )
            intake.served.setdefault(respelt, {}).update(intake.served.pop(release, {}))


class _Addition:
    """What one write adds to one release. `history` is limited to the names in question."""

    def __init__(self, intake: Intake, history: History, planner: Planner) -> None:
        self.release, self.before = history.release, Inventory(history)
        self._intake = intake
        self.records = not_yet_recorded(with_first_commit(intake, self.before), self.before)
        self._written = intake.spellings.get(self.release, self.release.project)
        self._is_named = self._written != self.release.project and not history.written_as
        unsaved = [Stored(each, "", "", line) for line, each in enumerate(self.records)]
        history = structs.replace(
            history,
            records=[*reversed(unsaved), *history.records],
            builds={**intake.builds, **history.builds},
            members=partial(_members, members_in(intake.archives), history.members),
            written_as=self._written if self._is_named else history.written_as,
        )
        history = with_provenance(history, intake.provenance.get(self.release, ()))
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
        yield from self._intake.provenance.get(self.release, ())
        yield from self._intake.decided.get(self.release, ())
        yield from self._plans
        if self._is_named:
            yield Naming(project=project, version=version, written=self._written)
        yield from not_yet_decided(self._intake.signed.get(self.release, ()), history)

    def own_verdict(self) -> Verdict:
        """On the names in question alone."""
        plan = self._plans[0].plan if self._plans else None
        return Judge(NoPast(), now()).verdict(self._after, plan)


class _Outcome:
    """What the parts of one write did to their releases."""

    def __init__(self, count: int = 0) -> None:
        self.adopted: set[Release] = set()
        self._releases: set[Release] = set()
        self._artifacts = PackedList(Artifact, room=ROOM if count <= ROOM else 0)
        self._findings: list[Finding] = []
        self._notes: list[str] = []
        self._replaced: list[Replacement] = []
        self._added = self._claimed = 0

    def add(self, intake: Intake, judged: Sequence[tuple[_Addition, Verdict]]) -> None:
        self._findings += intake.findings
        self._notes += intake.notes
        self._replaced += intake.replaced
        # A claim that its own download contradicts is one fault, already reported as a mismatch.
        contradicted = {each.name for each in intake.findings if each.code == "mismatch"}
        for addition, verdict in judged:
            after, release = verdict.inventory, verdict.release
            names = {each.name for each in intake.records[release]}
            self._findings += [
                e
                for e in verdict.building.faults_of(names)
                if not (e.code == "conflict" and e.name in contradicted)
            ]
            for location, served in intake.served.get(release, {}).items():
                self._findings += attestation_findings(verdict, location, served)
            named = [each for each in after.artifacts if each.name in names]
            new = _count_new(addition.before.artifacts, named)
            self._releases.add(release)
            self._artifacts.extend(named)
            self._added += new
            self._claimed += sum(not each.measured for each in named)
            self._notes += after.supersession_notes(names)
            self._notes += verdict.building.contents.notes(named)
            self._notes += _withdrawal_notes(after, intake.records[release])
            if new and after.change_since_signing(verdict.building.artifacts):
                self._notes.append(f"{release} was signed before this change: export --supersede")

    def result(self, receipt: Path | None) -> RecordResult:
        artifacts = self._artifacts
        return RecordResult(
            releases=tuple(sorted(self._releases)),
            artifacts=artifacts if len(artifacts) > ROOM else tuple(artifacts),
            added=self._added,
            claimed=self._claimed,
            receipt=receipt,
            replaced=tuple(self._replaced),
            adopted=tuple(sorted(self.adopted)),
            findings=standing(self._findings),
            waived=waived(self._findings),
            notes=tuple(dict.fromkeys(self._notes)),
        )


def _members(new: Members, recorded: Members, sha256: str) -> Sequence[Member] | None:
    return recorded(sha256) if (members := new(sha256)) is None else members


def _withdrawal_notes(inventory: Inventory, given: Sequence[Record]) -> list[str]:
    if not inventory.decisions.withdrawals:
        return []
    decisions = inventory.decisions
    found = {e.name: why for e in given if (why := decisions.withdrawals_of(Stored(e)))}
    if not found:
        return []
    name = min(found)
    sha256, is_alone = found[name][0].entry.sha256, len(decisions.withdrawals_by_name[name]) == 1
    which = () if is_alone or not sha256 else ("--sha256", sha256)
    revoke = Commands(inventory.release).withdraw(name, *which, "--revoke")
    return [f"withdrawn, and so left out: {some_of(set(found))}. To undo that: {revoke}"]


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
