"""What one download showed about one name, and the sighting that is stored of it."""

from collections.abc import Mapping, Sequence

from msgspec import Struct, field

from ledger.core.addresses import conceal
from ledger.core.artifacts import Artifact
from ledger.core.digests import Comparison, compare, describe
from ledger.core.entries import Entry
from ledger.core.errors import LedgerError
from ledger.core.items import Sighting
from ledger.operations.shared.examine import Examined, describe_served
from ledger.sources.protocol import Offer


class Observation(Struct, frozen=True):
    """`artifact` is None for a name that the release does not have."""

    name: str
    outcome: str
    message: str | None = None
    artifact: Artifact | None = None
    offer: Offer | None = None
    examined: Examined | None = None
    is_document: bool = False
    provenance: Sequence[Entry] = ()

    @property
    def served_sha256(self) -> str | None:
        return self.examined.measurement.digests.get("sha256") if self.examined else None

    def sighting(self) -> Sighting:
        served = self.served_sha256
        size = self.examined.measurement.size if self.examined and served else None
        yanked = self.offer.claim.details.get("yanked") if self.offer else None
        # A file's name need not be valid UTF-8, as all that is recorded must be.
        name = self.name.encode(errors="backslashreplace").decode()
        if self.outcome == "ok" and not self.is_document:
            return Sighting(name=name, sha256=served, size=size, yanked=yanked)
        return Sighting(
            name=name,
            sha256=self.artifact.sha256 if self.artifact else None,
            size=self.artifact.size if self.artifact else None,
            outcome=self.outcome,
            served_sha256=served,
            served_size=size,
            message=self.message
            and conceal(self.message).encode(errors="backslashreplace").decode(),
            yanked=yanked,
            document=self.is_document,
        )


class Leftovers(Struct, frozen=True):
    """What pairing by name leaves over: artifacts that are `gone`, and unrecorded `extras`.

    `measured` are the extras that were read. An `unreadable` upload may be an extra, or hold
    files of the release.
    """

    gone: Sequence[Artifact]
    extras: Sequence[str]
    measured: Sequence[Examined]
    unreadable: Mapping[str, LedgerError] = field(default_factory=dict)


def compared(
    artifact: Artifact, offer: Offer | None, examined: Examined, pin: str | None = None
) -> Observation:
    """On bytes that were served. `pin` is what the location's tag stands for now."""
    served = examined.measurement
    comparison = compare(served, artifact)
    outcome, message = "mismatch", None
    if pin and (moved := moved_tag(artifact, pin)):
        message = moved
    elif comparison is Comparison.DIFFER or not served.digests:
        message = f"recorded as {describe(artifact)}, but served as {describe_served(served)}"
    elif offer and compare(served, offer.claim) is Comparison.DIFFER:
        message = f"the bytes are right, but the host lists them as {describe(offer.claim)}"
    elif comparison is Comparison.INCOMPARABLE:
        known = f"only {', '.join(artifact.digests)}" if artifact.digests else "no digest"
        outcome = "weak-digest"
        message = f"{known} is there to compare. Import a stronger digest, or collect the file"
    else:
        outcome = "ok"
    return Observation(artifact.name, outcome, message, artifact, offer, examined)


def absent(artifact: Artifact, pin: str | None = None) -> Observation:
    moved = pin and moved_tag(artifact, pin)
    outcome = "mismatch" if moved else "missing"
    return Observation(artifact.name, outcome, moved or "not served", artifact)


def failed(name: str, error: LedgerError, artifact: Artifact | None = None) -> Observation:
    return Observation(name, error.outcome, str(error), artifact)


def moved_tag(artifact: Artifact, pin: str) -> str | None:
    pins = {record.pin for record in artifact.records if record.pin}
    return f"the tag has moved from {min(pins)} to {pin}" if pins and pin not in pins else None
