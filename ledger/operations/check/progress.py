"""The observations of one check at one location, and what is recorded of them."""

from collections.abc import Sequence

from msgspec import Struct, field, structs

from ledger.core.artifacts import Artifact, Key
from ledger.core.entries import Entry, Record
from ledger.core.items import Sighting, Visit
from ledger.core.model import Release
from ledger.core.names.variants import variant_of
from ledger.operations.check.observations import Observation
from ledger.operations.shared.examine import Examined
from ledger.operations.shared.locations import Location
lazy from ledger.contents.read import Contents

_WORTH_WAITING_FOR = ("missing", "unreachable")


class LocationProgress(Struct):
    """The newest observations at one location. They outlive an interrupt."""

    release: Release
    location: Location
    is_listed: bool = False
    is_draft: bool = False
    notes: Sequence[str] = ()
    _observations: dict[Key | str, Observation] = field(default_factory=dict)

    def _all(self) -> list[Observation]:
        """A copy, since after an interrupt another thread may still be adding to them."""
        return list(self._observations.values())

    def having(self, outcome: str) -> list[Observation]:
        return [each for each in self._all() if each.outcome == outcome]

    def provenance(self) -> list[Entry]:
        matches = sorted(self.having("ok"), key=lambda each: each.name)
        return [entry for each in matches for entry in each.provenance]

    def note(self, observation: Observation) -> None:
        artifact = observation.artifact
        self._observations[artifact.key if artifact else observation.name] = observation

    def forget_listing(self) -> None:
        """A new listing says afresh which other files lie there."""
        self._observations = {
            key: each
            for key, each in self._observations.items()
            if each.artifact or each.outcome in ("ok", "mismatch")
        }
        self.is_listed = False

    def is_settled(self, artifact: Artifact) -> bool:
        observation = self._observations.get(artifact.key)
        return observation is not None and observation.outcome not in _WORTH_WAITING_FOR

    def visit(self) -> Visit:
        return Visit(
            project=self.release.project,
            version=self.release.version,
            location=self.location.label,
            list="",
            listed=self.is_listed,
            partial=self.location.partial,
            draft=self.is_draft,
            configured=self.location.alias is not None,
        )

    def sightings(self) -> list[Sighting]:
        """By name, whichever download ended first: equal nights must give equal lists."""
        sightings = (each.sighting() for each in self._all())
        return sorted(sightings, key=lambda each: (each.name, each.sha256 or "", each.size or 0))

    def waits_for(self) -> set[str]:
        waiting = (
            each for each in self._observations.values() if each.outcome in _WORTH_WAITING_FOR
        )
        return {each.name for each in waiting if each.artifact or self.is_listed}


def first_measurements(
    progress: Sequence[LocationProgress],
) -> tuple[list[Record], dict[str, Contents]]:
    """The claims that held, as measurements, and the members of the archives among them."""
    confirmed = {
        each.artifact.key: (each.artifact, each.examined)
        for location in progress
        for each in location.having("ok")
        if each.artifact and each.examined and not each.artifact.measured
    }
    records, archives = [], {}
    for artifact, examined in confirmed.values():
        for seen in (examined, *examined.inside):
            records.append(_measurement(artifact.records[0], seen, is_inner=seen is not examined))
            if seen.contents:
                archives[seen.measurement.digests["sha256"]] = seen.contents
    return records, archives


def _measurement(claim: Record, seen: Examined, *, is_inner: bool) -> Record:
    """It keeps the claim's own build and origin."""
    # Only what the name alone gave is revised: a host or a signer may have known more.
    is_from_name = is_inner or claim.variant == variant_of(claim.name) | claim.labels
    return structs.replace(
        claim,
        name=seen.name,
        size=seen.measurement.size,
        digests=seen.measurement.digests,
        measured=True,
        variant=seen.variant | claim.labels if is_from_name else claim.variant,
        wrapper=seen.is_wrapper,
        inside=claim.name if is_inner else None,
        problems=seen.problems,
        traits=seen.traits,
        details={} if is_inner else claim.details,
    )
