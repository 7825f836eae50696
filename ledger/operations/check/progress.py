"""The observations of one check at one location, and the ledger entries that they become."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from msgspec import structs

from ledger.core.artifacts import Artifact
from ledger.core.entries import Check, Entry, Record, Survey
from ledger.core.model import Release
from ledger.core.names.variants import variant_of
from ledger.operations.check.observations import Observation
from ledger.operations.shared.examine import Examined
from ledger.operations.shared.locations import Location

if TYPE_CHECKING:
    from ledger.contents.read import Contents

_WORTH_WAITING_FOR = ("missing", "unreachable")


@dataclass
class LocationProgress:
    """The newest observations at one location. They outlive an interrupt."""

    release: Release
    location: Location
    listed_at: str | None = None
    notes: Sequence[str] = ()
    _observations: dict[int | str, Observation] = field(default_factory=dict)

    @property
    def observations(self) -> list[Observation]:
        """By name. Of two with one name, the later comes last."""
        return sorted(
            self._observations.values(), key=lambda observation: (observation.name, observation.at)
        )

    def having(self, outcome: str) -> list[Observation]:
        return [each for each in self._observations.values() if each.outcome == outcome]

    def note(self, observation: Observation) -> None:
        self._observations[
            id(observation.artifact) if observation.artifact else observation.name
        ] = observation

    def forget_listing(self) -> None:
        """A new listing says afresh which other files lie there."""
        self._observations = {
            key: each
            for key, each in self._observations.items()
            if each.artifact or each.outcome == "ok"
        }
        self.listed_at = None

    def is_settled(self, artifact: Artifact) -> bool:
        observation = self._observations.get(id(artifact))
        return observation is not None and observation.outcome not in _WORTH_WAITING_FOR

    @property
    def is_waiting(self) -> bool:
        return any(each.outcome in _WORTH_WAITING_FOR for each in self._observations.values())

    def entries(self) -> Iterator[Entry]:
        if self.listed_at:
            yield Survey(
                project=self.release.project,
                version=self.release.version,
                location=self.location.label,
                at=self.listed_at,
            )
        yield from self.checks()

    def checks(self) -> Iterator[Check]:
        for each in self.observations:
            served = each.examined.measurement if each.examined else None
            served_sha256 = served.digests.get("sha256") if served else None
            recorded = each.artifact.sha256 if each.artifact else None
            yield Check(
                project=self.release.project,
                version=self.release.version,
                name=each.name,
                location=self.location.label,
                outcome=each.outcome,
                at=each.at,
                sha256=served_sha256 if each.outcome == "ok" else recorded,
                served_size=served.size if served and served_sha256 else None,
                served_sha256=served_sha256,
                message=each.message,
                partial=self.location.partial,
            )


def first_measurements(
    tallies: Sequence[LocationProgress],
) -> "tuple[list[Record], dict[str, Contents]]":
    """The claims that held, as measurements, and the members of the archives among them."""
    confirmed = {
        id(each.artifact): (each.artifact, each.examined)
        for tally in tallies
        for each in tally.having("ok")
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
    return structs.replace(
        claim,
        name=seen.name,
        size=seen.measurement.size,
        digests=seen.measurement.digests,
        measured=True,
        variant=variant_of(seen.name) | claim.labels if is_inner else claim.variant,
        wrapper=seen.is_wrapper,
        inside=claim.name if is_inner else None,
        problems=seen.problems,
        details={} if is_inner else claim.details,
    )
