"""What a run of `check` is to visit, all worked out from one reading of the ledger."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from msgspec import Struct, field

from ledger.core.addresses import is_remote
from ledger.core.entries import PlanEntry
from ledger.core.errors import LedgerError
from ledger.core.findings import Finding
from ledger.core.matrix.cells import Cell
from ledger.core.model import Release, some_of
from ledger.core.names.versions import looks_like_commit
from ledger.judge.publish.places import Place, publishable
from ledger.judge.remedies import Commands
from ledger.judge.step import standing
from ledger.judge.verdict import Judge, Verdict
from ledger.operations.shared.locations import Location, Locator
from ledger.operations.shared.planning import Planner, plan_entries


class Target(Struct, frozen=True):
    """`verdict` is that from before the check. `doubted` and `excused` are names, by address."""

    verdict: Verdict
    locations: Sequence[Location]
    plans: Sequence[PlanEntry]
    unbuilt: Sequence[Cell]
    doubted: Mapping[str, set[str]]
    excused: Mapping[str, set[str]]


class Targets(Struct):
    """`findings` and `notes` are about what will not be visited."""

    judge: Judge
    planner: Planner
    specs: Sequence[str]
    variables: Mapping[str, str] | None
    must_exist: bool
    chosen: list[Target] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    rests_on_decision: bool = False

    def add_one(self, release: Release, typed: str) -> None:
        locator = self._locator(release, typed)
        locations, closed = self._locations(locator)
        if not locations and locator.verdict.inventory.artifacts and not self._is_retired(locator):
            why = "is not to be served at that location" if self.specs else _NO_LOCATION
            raise LedgerError(_closed(closed[0]) if closed else f"{release} {why}")
        self._choose(locator, locations, closed)

    def add_all(self, releases: Sequence[Release]) -> None:
        errors = {}
        for release in releases:
            try:
                self._add_one_of_all(self._locator(release, None))
            except LedgerError as error:  # One release must not keep the others from their check.
                errors[release] = error
        if errors and not self.chosen:
            raise next(iter(errors.values()))
        self.findings += [unchecked(each, f"{each}: {why}") for each, why in errors.items()]

    def _add_one_of_all(self, locator: Locator) -> None:
        inventory = locator.verdict.inventory
        if _is_only_a_build(locator.verdict):
            self.notes.append(
                f"{inventory.release} was not checked: it is a build of a commit, not yet promoted"
            )
            return
        locations, closed = self._locations(locator)
        if locations or closed:
            self._choose(locator, locations, closed)
        elif not inventory.artifacts:
            self.notes.append(f"{inventory.release} was not checked: all of it is withdrawn")
        elif not (self.specs or self._is_retired(locator)):
            is_owed = inventory.standing_manifests and publishable(inventory, locator.verdict.terms)
            if is_owed:
                retire = Commands(inventory.release).retire()
                message = f"{inventory.release} is signed, and {_NO_LOCATION}; "
                message += f"or, if it is not to be served: {retire}"
                self.findings.append(unchecked(inventory.release, message))
            else:
                self.notes.append(f"{inventory.release} was not checked: it has no known location")

    def _locator(self, release: Release, typed: str | None) -> Locator:
        history = self.judge.past.history(release, visits=True)
        verdict = self.judge.verdict(history, self.planner.plan(history), self.variables)
        return Locator(verdict, self.planner, typed)

    def _locations(self, locator: Locator) -> tuple[list[Location], list[Place]]:
        if self.specs:
            return locator.named(self.specs, must_exist=self.must_exist), []
        return locator.default()

    def _is_retired(self, locator: Locator) -> bool:
        if retirement := locator.verdict.inventory.decisions.release_retirement:
            self.rests_on_decision = True
            self.notes.append(f"{locator.verdict.release} is retired: {retirement.entry.reason}")
        return retirement is not None

    def _choose(self, locator: Locator, locations: list[Location], closed: list[Place]) -> None:
        verdict = locator.verdict
        release = verdict.release
        if not self._is_retired(locator):
            self.findings += [unchecked(release, _closed(each), each.address) for each in closed]
            if not (self.specs or closed):
                self._mind_the_rest(verdict, locations)
        unbuilt: list[Cell] = []
        with suppress(LedgerError):  # A matrix that needs variables keeps no file from its check.
            gaps = standing(verdict.building.gaps) if verdict.building.matrix else ()
            unbuilt = [each.variant for each in gaps if each.code == "missing" and each.variant]
        checked = (each for each in verdict.places if each.place.evidence.visits)
        states = {each.place.address: each.files.states for each in checked}
        self.chosen.append(
            Target(
                verdict,
                locations,
                plan_entries(verdict.inventory.history, verdict.terms),
                unbuilt,
                {
                    at: {e.name for e in each if e.state == "mismatch"}
                    for at, each in states.items()
                },
                {at: {e.name for e in each if e.excused_at} for at, each in states.items()},
            )
        )

    def _mind_the_rest(self, verdict: Verdict, locations: Sequence[Location]) -> None:
        """With no configured location, `check` chose the places, and answers for them all."""
        if any(e.place.retirements for e in verdict.places) and not verdict.publish.hosts:
            self.notes.append(
                f"{verdict.release} is retired at all its hosts: run ledger checklist"
            )
        covered = {artifact.name for each in locations for artifact in each.expected}
        names = [
            e.name for e in publishable(verdict.inventory, verdict.terms) if e.name not in covered
        ]
        if not names:
            return
        if any(each.alias for each in locations):
            self.notes.append(f"not sought, since no location includes them: {some_of(names)}")
        else:
            message = f"{verdict.release} has no known location for {some_of(names)}. {_CURE}"
            self.findings.append(unchecked(verdict.release, message))


_CURE = "Name one with --at, or in ledger.toml"
_NO_LOCATION = f"has no known location. {_CURE}"


def _is_only_a_build(verdict: Verdict) -> bool:
    """Recorded under its commit, and neither signed nor ever found at a host."""
    inventory, version = verdict.inventory, verdict.release.version
    commits = [build.commit or "" for build in inventory.history.builds.values()]
    is_commit = not version.isdecimal() or any(each.startswith(version) for each in commits)
    if not (looks_like_commit(version) and is_commit) or inventory.manifests:
        return False
    origins = {
        record.origin.source
        for each in inventory.artifacts
        for record in each.records
        if record.origin
    }
    return not any(
        is_remote(each.visit.location) and each.visit.location not in origins
        for each in inventory.history.visits
        if any(sighting.outcome in (None, "mismatch") for sighting in each.sightings)
    )


def _closed(place: Place) -> str:
    return (
        f"{place.address} was not visited: a ledger keeps no secret, and its plans direct no "
        "download. Give the address with --at, or in ledger.toml"
    )


def unchecked(release: Release, message: str, location: str | None = None) -> Finding:
    return Finding("unchecked", message, location=location, release=release, step="publish")
