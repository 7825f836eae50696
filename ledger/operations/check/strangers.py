"""Saying what a file is that we never recorded. It is read, and never unpacked to disk or run."""

from collections.abc import Sequence
from threading import Lock

from msgspec import Struct, field, structs

from ledger.contents.changes import changes_in_words
from ledger.core.artifacts import Artifact
from ledger.core.digests import describe
from ledger.core.errors import LedgerError
from ledger.core.model import Claim, Release, plural
from ledger.core.names.kinds import kind_of
from ledger.core.names.variants import variant_of
from ledger.core.names.versions import release_of
from ledger.operations.check.lookup import Lookup
from ledger.operations.check.observations import Observation
from ledger.operations.shared.attesting import Attestor
from ledger.operations.shared.context import Fetcher
from ledger.operations.shared.examine import Examined, examine
from ledger.sources.protocol import Offer

MAX_STRANGER_SIZE = 256 * 2**20
"""A larger file that is none of ours is reported without being read."""
MAX_STRANGERS_READ = 64
"""By one command. A project's whole unrecorded past must not be downloaded."""
_CHANGES_SHOWN = 10


class Strangers(Struct):
    """One for each command."""

    fetcher: Fetcher
    lookup: Lookup
    attestor: Attestor
    _left: int = MAX_STRANGERS_READ
    _lock: Lock = field(default_factory=Lock)

    def explained(
        self, found: Sequence[tuple[Release, Observation]], fetcher: Fetcher | None = None
    ) -> list[Observation]:
        """In the same order, with the evidence in their messages. The first ones are read."""
        with self._lock:
            count = min(self._left, len(found))
            self._left -= count
        jobs = [(each.offer, (n, release, each)) for n, (release, each) in enumerate(found[:count])]
        with (fetcher or self.fetcher).each("Strangers", self._read, jobs) as done:
            read = dict(done)
        return [read.get(n) or _told(each, ["not read"]) for n, (_, each) in enumerate(found)]

    def _read(self, job: tuple[int, Release, Observation]) -> tuple[int, Observation]:
        position, release, observation = job
        offer = observation.offer
        if not offer or (offer.claim.size or 0) > MAX_STRANGER_SIZE:
            return position, _told(observation, ["too large to read"] if offer else [])
        try:
            examined = observation.examined
            if not examined or kind_of(observation.name):
                bound, bare = Claim("", MAX_STRANGER_SIZE), structs.replace(offer, parts=())
                examined = examine(bare, self.fetcher.http, (), bound, read_members=True)
        except LedgerError:
            return position, _told(observation, ["could not be read"])
        if not examined.measurement.digests:
            return position, _told(observation, ["too large to read"])
        facts = [*_unsaid(examined, observation.message or ""), *self._attestation(offer, examined)]
        told = _told(structs.replace(observation, examined=examined), facts)
        changes = self._changes(release, examined)
        return position, structs.replace(
            told, message=f"{told.message}. {changes}"
        ) if changes else told

    def _attestation(self, offer: Offer, examined: Examined) -> list[str]:
        """Only a Python index can attest."""
        is_distribution = release_of(examined.name) and not examined.name.endswith(".crate")
        if not (offer.provenance or (is_distribution and not isinstance(offer.address, str))):
            return []
        return [self.attestor.describe(offer, examined.measurement.digests["sha256"])]

    def _changes(self, release: Release, examined: Examined) -> str | None:
        if not examined.contents:
            return None
        if not examined.contents.complete:
            return f"It is a damaged archive: {examined.contents.problems[0]}"
        nearest = sorted(self.lookup.nearest(release), key=lambda e: _distance(e, examined.name))
        for artifact in nearest[:3]:
            if members := kind_of(artifact.name) and self.lookup.members(artifact.sha256 or ""):
                changes = changes_in_words(members, examined.contents.members, _CHANGES_SHOWN)
                return f"Against {artifact.name}, {changes}"
        return None


def _unsaid(examined: Examined, message: str) -> list[str]:
    """The digest and size of what was read, less what the message has from the listing."""
    measured = examined.measurement
    if describe(measured) in message:
        return []
    is_listed = f"listed as sha256:{measured.digests['sha256']}" in message
    return [plural(measured.size, "byte") if is_listed else describe(measured)]


def _told(observation: Observation, facts: Sequence[str]) -> Observation:
    uploaded_at = observation.offer and observation.offer.uploaded_at
    stated = "; ".join([*([f"uploaded {uploaded_at}"] if uploaded_at else []), *facts])
    return (
        structs.replace(observation, message=f"{observation.message} ({stated})")
        if stated
        else observation
    )


def _distance(artifact: Artifact, name: str) -> tuple[bool, bool, int]:
    unlike = artifact.variant.items() ^ variant_of(name).items()
    return artifact.name != name, kind_of(artifact.name) != kind_of(name), len(unlike)
