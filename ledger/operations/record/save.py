"""Adding records to a ledger or a receipt, and saying what that did to their releases."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ledger.core.artifacts import Artifact, by_name, split_namesakes
from ledger.core.digests import Comparison, compare, describe
from ledger.core.entries import (
    ArchiveEntry,
    BuildEntry,
    Entry,
    MemberEntry,
    Record,
    Waiver,
    canonical,
    identify,
)
from ledger.core.errors import LedgerError
from ledger.core.findings import Finding, Result
from ledger.core.history import History, Recorded, archive_findings
from ledger.core.model import Build, Release, some_of, storable
from ledger.core.names.variants import canonical_value
from ledger.core.text import StrPath
from ledger.operations.record.stated_build import with_stated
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
    artifacts: tuple[Artifact, ...] = ()
    added: int = 0
    receipt: Path | None = None


@dataclass
class Intake:
    """What one command has gathered."""

    records: defaultdict[Release, list[Record]] = field(default_factory=lambda: defaultdict(list))
    builds: dict[str, Build] = field(default_factory=dict)
    archives: "dict[str, Contents]" = field(default_factory=dict)
    waivers: list[Waiver] = field(default_factory=list)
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
    command: str, intake: Intake, ledger: Path, receipt: StrPath | None = None
) -> RecordResult:
    """One batch, in the ledger or else in a receipt, which needs no ledger."""
    before = {release: History(release) for release in intake.records}
    if receipt:
        entries, added = _new_entries(intake, before, None)
        path = write_receipt(Path(receipt), seal(command, entries))
        return _result(intake, before, [_unsaved(each, added, intake) for each in added], path)
    with writing(ledger, create=True) as store:

        def history_of(release: Release) -> History:
            return store.history(release, (record.name for record in intake.records[release]))

        before = {release: history_of(release) for release in intake.records}
        entries, added = _new_entries(intake, before, store)
        store.append(command, entries)
        after = [
            history_of(release)
            if history.recorded or history.waivers or history.manifests or intake.waivers
            else _unsaved(release, added, intake)
            for release, history in before.items()
        ]
    return _result(intake, before, after, None)


def archive_entries(archives: "Mapping[str, Contents]", store: Reader | None) -> list[Entry]:
    """Members are stored once for each archive digest."""
    entries: list[Entry] = []
    for digest, contents in sorted(archives.items()):
        known = store.archive(digest) if store else None
        if known is None or contents.complete > known.complete:
            entries.append(ArchiveEntry(sha256=digest, complete=contents.complete))
            entries += [
                MemberEntry(
                    archive=digest,
                    name=each.path,
                    size=each.size,
                    type=each.type,
                    sha256=each.sha256,
                )
                for each in contents.members
            ]
    return entries


def record_findings(
    history: History, reported: Container[str | None] = ()
) -> tuple[tuple[Finding, ...], tuple[Finding, ...]]:
    """Conflicts and bad archives, standing and waived, less the conflicts `reported` by name."""
    found = [f for f in history.conflict_findings(history.records) if f.name not in reported]
    return history.apply_waivers([*found, *archive_findings(history.artifacts)])


def supersession_notes(history: History) -> list[str]:
    superseded = [each.record for each in history.recorded if each.state == "superseded"]
    today = {(each.name, each.sha256) for each in history.artifacts} if superseded else set()
    return [
        f"{record.name}: {describe(record)} from {history.provenance(record)} "
        "is superseded by a later attempt"
        for record in superseded
        if (record.name, record.digests.get("sha256")) not in today
    ]


def _new_entries(
    intake: Intake, before: Mapping[Release, History], store: Reader | None
) -> tuple[list[Entry], dict[Release, list[Record]]]:
    entries: list[Entry] = []
    added = {}
    for release, history in sorted(before.items()):
        records = _not_yet_recorded(_with_first_commit(intake, history), history)
        new_builds = {record.build for record in records if record.build} - history.builds.keys()
        entries += [
            BuildEntry(
                project=release.project,
                version=release.version,
                sha256=each,
                build=intake.builds[each],
            )
            for each in sorted(new_builds)
        ]
        entries += records
        entries += _new_waivers(intake, history)
        added[release] = records
    return entries + archive_entries(intake.archives, store), added


def _new_waivers(intake: Intake, history: History) -> list[Waiver]:
    distinct = {canonical(each): each for each in intake.waivers}.values()
    return [
        each
        for each in distinct
        if Release(each.project, each.version) == history.release and each not in history.waivers
    ]


def _with_first_commit(intake: Intake, history: History) -> list[Record]:
    """A stale file in `dist/` does not become today's commit's by being collected again.

    Git only says what is checked out now. A CI system says what a run made, and is believed.
    """
    records = intake.records[history.release]
    if not history.recorded:
        return records
    earlier = by_name(history.records)
    stale: set[str] = set()

    @cache
    def restated(old_id: str, new_id: str) -> str | None:
        """The earlier build, with whatever is stated now: a failed log must not get lost."""
        old, new = history.builds[old_id], intake.builds[new_id]
        return intake.name_build(
            old if with_stated(Build(), new) == Build() else with_stated(old, new)
        )

    def attributed(record: Record) -> Record:
        if not record.build or intake.builds[record.build].system != "git":
            return record
        by_commit = {
            build.commit: old.build
            for old in earlier[record.name]
            if old.build and (build := history.builds.get(old.build)) and build.commit
            if compare(old, record) is Comparison.AGREE
        }
        if not by_commit or intake.builds[record.build].commit in by_commit:
            return record
        stale.add(record.name)
        return replace(record, build=restated(next(iter(by_commit.values())), record.build))

    records = list(map(attributed, records))
    if stale:
        intake.notes.append(
            f"unchanged, so still of an earlier commit: {some_of(stale)}. "
            "If rebuilt to the same bytes, withdraw and collect again"
        )
    return records


def _not_yet_recorded(records: Iterable[Record], history: History) -> list[Record]:
    known = by_name(each.record for each in history.recorded if each.state != "withdrawn")
    alone, repeated = split_namesakes(records)
    fresh = [record for record in alone if record.name not in known]
    repeated |= {record.name: [record] for record in alone if record.name in known}
    for name, namesakes in repeated.items():
        distinct = {canonical(record): record for record in namesakes}
        new = distinct.keys() - set(map(canonical, _not_relabelled(known[name])))
        fresh += [distinct[key] for key in sorted(new)]
    return sorted(fresh, key=attrgetter("name"))


def _not_relabelled(namesakes: Iterable[Record]) -> Iterator[Record]:
    """The newest labels count, so going back to earlier ones takes a new record."""
    newest: dict[tuple[bool, str | None], dict[str, str]] = {}
    for record in namesakes:
        content = (record.measured, record.digests.get("sha256"))
        if not record.labels or newest.setdefault(content, record.labels) == record.labels:
            yield record


def _unsaved(
    release: Release, added: Mapping[Release, Sequence[Record]], intake: Intake
) -> History:
    """A release that has nothing but these records need not be read back."""
    recorded = [Recorded(record, "current") for record in reversed(added[release])]
    return History(release, recorded, intake.builds)


def _result(
    intake: Intake,
    before: Mapping[Release, History],
    after: Sequence[History],
    receipt: Path | None,
) -> RecordResult:
    findings, notes = list(intake.findings), list(intake.notes)
    waived: list[Finding] = []
    artifacts: list[Artifact] = []
    added = 0
    # A claim that its own download contradicts is one fault, already reported as a mismatch.
    contradicted = {finding.name for finding in findings if finding.code == "mismatch"}
    for history in after:
        standing, excused = record_findings(history, contradicted)
        findings += standing
        waived += excused
        artifacts += history.artifacts
        new = _count_new(before[history.release], history)
        added += new
        notes += supersession_notes(history)
        if new and history.manifests:
            notes.append(f"{history.release} was signed before this change: export --supersede")
    return RecordResult(
        releases=tuple(sorted(before)),
        artifacts=tuple(artifacts),
        added=added,
        receipt=receipt,
        findings=tuple(findings),
        waived=tuple(waived),
        notes=tuple(dict.fromkeys(notes)),
    )


def _count_new(before: History, after: History) -> int:
    if not before.recorded:
        return len(after.artifacts)
    known = {(each.name, digest) for each in before.artifacts for digest in each.digests.values()}
    names = {each.name for each in before.artifacts}
    return sum(
        known.isdisjoint((each.name, digest) for digest in each.digests.values())
        if each.digests
        else each.name not in names
        for each in after.artifacts
    )
