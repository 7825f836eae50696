"""All that a ledger holds about one release, as it was written. The judge says what it means."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from msgspec import Struct, field

from ledger.core.entries import (
    ManifestEntry,
    PlanEntry,
    Provenance,
    Record,
    Retirement,
    Revocation,
    Waiver,
    Withdrawal,
)
from ledger.core.items import Sighting, Visit
from ledger.core.model import Build, Members, Release
from ledger.core.order import Order
from ledger.core.signers import Signer

Decision = Withdrawal | Waiver | Retirement


class Stored[Kind](Struct, frozen=True, gc=False):
    """An entry, with the batch that holds it and that batch's time."""

    entry: Kind
    batch: str = ""
    at: str = ""
    line: int = 0

    @property
    def id(self) -> str:
        return f"{self.batch}:{self.line}"


class Occasions(Struct, frozen=True, dict=True):
    """The runs of `check` in which something was seen: their times by batch, sorted by rank."""

    times: Mapping[str, str]
    order: Order

    @cached_property
    def batches(self) -> list[str]:
        return list(self.times)

    @cached_property
    def latest(self) -> list[str]:
        return self.order.latest(self.batches)


class RepeatedVisit(Struct, frozen=True):
    """What one location served of one release, and every check that found exactly that."""

    visit: Visit
    sightings: Sequence[Sighting]
    occasions: Occasions


def _no_members(sha256: str) -> None:
    return None


class History(Struct, frozen=True, dict=True):
    """`records` are newest first; the other entries are oldest first. Revoked ones are included."""

    release: Release
    order: Order
    records: Sequence[Stored[Record]] = ()
    builds: Mapping[str, Build] = field(default_factory=dict)
    decisions: Sequence[Stored[Decision]] = ()
    revocations: Sequence[Stored[Revocation]] = ()
    manifests: Sequence[Stored[ManifestEntry]] = ()
    plans: Sequence[Stored[PlanEntry]] = ()
    visits: Sequence[RepeatedVisit] = ()
    written_as: str | None = None
    """The project's name as it was written when the release was first recorded."""
    provenances: Sequence[Stored[Provenance]] = ()
    members: Members = field(default_factory=lambda: _no_members)
    """By an archive's SHA-256. They are read when asked for, so the ledger must still be open."""

    @cached_property
    def provenance_by_file(self) -> dict[tuple[str, str], list[Stored[Provenance]]]:
        """By name and SHA-256."""
        found: dict[tuple[str, str], list[Stored[Provenance]]] = {}
        for each in self.provenances:
            found.setdefault((each.entry.name, each.entry.sha256), []).append(each)
        return found

    def provenance(self, record: Record) -> str:
        """Where a record came from, for a message."""
        build = self.builds.get(record.build or "")
        if build and (text := describe_build(build)):
            return text
        if record.origin:
            return str(record.origin.source or record.origin.url)
        return "a local file" if record.measured else "a listing"


class Precedent(Struct, frozen=True):
    """What later releases take from one, as judged by its own recorded plan."""

    is_baseline: bool
    signers: Sequence[Signer]


def describe_build(build: Build) -> str:
    parts = (
        build.repository,
        build.commit and f"commit {build.commit[:12]}{' (dirty)' if build.dirty else ''}",
        build.run and f"run {build.run}",
        build.attempt and f"attempt {build.attempt}",
        build.job and f"job {build.job}",
    )
    return " ".join(str(part) for part in parts if part)
