"""The judge's answer about the places that one run of `check` visited."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msgspec import Struct, field, structs

from ledger.core.clock import now
from ledger.core.entries import Record
from ledger.core.findings import Finding
from ledger.core.history import Occasions, RepeatedVisit, Stored
from ledger.core.matrix.grid import Grid
from ledger.core.model import Members, Release, plural
from ledger.judge.inventory import Inventory
from ledger.judge.publish.files import Files, FileState
from ledger.judge.publish.step import grid_of, judge_places
from ledger.judge.step import standing
from ledger.operations.check.progress import LocationProgress
from ledger.operations.check.targets import Target, unchecked
from ledger.operations.shared.attesting import attestation_findings, with_provenance

THIS_RUN = "this run"
"""Stands for the batch that is not written yet, and may never be."""


@dataclass(frozen=True)
class LocationReport:
    """The verdict on one release at one location. `name` is the one in the settings."""

    release: Release
    location: str
    name: str | None
    ok: bool
    checked: int
    matched: int
    grid: Grid | None


class CheckReport(Struct):
    """Grows by one release at a time. `findings` includes those that a decision excuses."""

    began_at: str
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    locations: list[LocationReport] = field(default_factory=list)
    rests_on_decision: bool = False

    def add(
        self,
        target: Target,
        progress: Sequence[LocationProgress],
        measured: Sequence[Record],
        members: Members,
    ) -> None:
        before, history = target.verdict, target.verdict.inventory.history
        occasions = Occasions({THIS_RUN: self.began_at}, history.order)
        visits = {
            e.location.label: RepeatedVisit(e.visit(), e.sightings(), occasions) for e in progress
        }
        records = [Stored(each, THIS_RUN, self.began_at, n) for n, each in enumerate(measured)]
        history = structs.replace(
            history,
            records=[*records, *history.records],
            visits=[*history.visits, *visits.values()],
            members=members,
        )
        found = (entry for each in progress for entry in each.provenance())
        history = with_provenance(history, found, THIS_RUN, self.began_at)
        after = structs.replace(before, inventory=Inventory(history))
        new = {each.name for each in measured}
        self.findings += [e for e in after.building.conflicts if e.name not in new]
        self.findings += after.building.faults_of(new) if new else ()
        self.findings += _unread_uploads(target)
        if target.unbuilt and not after.inventory.decisions.release_retirement:
            count = plural(len(target.unbuilt), "expected variant")
            self.notes.append(f"{history.release} lacks {count}: run ledger checklist")
        places = judge_places(after.inventory, after.terms, before.exports, now())
        files = {each.place.address: each.files for each in places}
        for each in progress:
            label = each.location.label
            attested = attestation_findings(after, label, {e.name for e in each.having("ok")})
            self._add_location(target, each, files[label], visits[label], attested)

    def sort(self, releases: Sequence[Release]) -> None:
        places = {release: place for place, release in enumerate(releases)}
        self.findings.sort(key=lambda each: places[each.release] if each.release else 0)
        self.locations.sort(key=lambda each: places[each.release])

    def _add_location(
        self,
        target: Target,
        progress: LocationProgress,
        files: Files,
        visit: RepeatedVisit,
        attested: Sequence[Finding],
    ) -> None:
        location, release = progress.location, progress.release
        states = _states_of(files, visit, progress)
        findings = [each.finding for each in states if each.finding]
        findings += attested
        findings += filter(None, map(files.news_about, states))
        findings += [
            unchecked(release, f"{each.name} at {location.label}: {each.why}", location.label)
            for each in states
            if each.why and (each.seen or each.name in {one.name for one in location.expected})
        ]
        is_retired = bool(files.place.retirements or files.inventory.decisions.release_retirement)
        self.rests_on_decision |= is_retired
        is_owed = files.inventory.artifacts and not is_retired
        if is_owed and not location.expected and (location.alias or not visit.sightings):
            message = f"no artifact of {release} belongs at {location.label}, so nothing is proved"
            findings.append(unchecked(release, message, location.label))
        self.findings += findings
        self.notes += progress.notes
        artifacts = [each for each in states if each.artifact and (each.finding or each.seen)]
        self.locations.append(
            LocationReport(
                release=release,
                location=location.label,
                name=location.alias,
                ok=not standing(findings),
                checked=len(artifacts),
                matched=sum(each.state == "ok" for each in artifacts),
                grid=grid_of(artifacts, target.unbuilt),
            )
        )


def _states_of(files: Files, visit: RepeatedVisit, progress: LocationProgress) -> list[FileState]:
    """Of the names that this run asked for. What it expected is due, be the place a host or not."""
    asked = {(each.name, each.sha256) for each in visit.sightings}
    expected = {each.name for each in progress.location.expected}
    due = [
        each
        for each in files.inventory.artifacts
        if each.name in expected
        and not asked.isdisjoint({(each.name, each.sha256), (each.name, None)})
    ]
    names = {name for name, _ in asked}
    states = structs.replace(files, place=structs.replace(files.place, due=due)).states
    return [each for each in states if each.name in names]


def _unread_uploads(target: Target) -> Iterator[Finding]:
    """A wrapper is expected only at its run, but until it is read it may hold anything."""
    verdict = target.verdict
    minded = verdict.inventory.minded(verdict.terms.plan.ignore)
    unread = [each for each in minded if each.is_wrapper and not each.measured]
    sought = {e.key for each in target.locations for e in each.expected} if unread else set()
    for each in (each for each in unread if each.key not in sought):
        message = (
            f"the upload {each.name} was never read, so the files in it were not sought. "
            "Collect its run again, or withdraw it"
        )
        yield Finding("unmeasured", message, each.name, release=verdict.release)
