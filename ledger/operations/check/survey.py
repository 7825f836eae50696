"""One visit to one location: what it serves, held against what was recorded."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from os.path import exists

from ledger.core.artifacts import Artifact
from ledger.core.entries import now
from ledger.core.errors import LedgerError, NotThereError
from ledger.core.history import History
from ledger.core.model import Claim
from ledger.operations.check.observations import (
    Leftovers,
    Observation,
    absent,
    failed,
    judge,
    moved_tag,
)
from ledger.operations.check.renames import measure_candidates, pair_renamed
from ledger.operations.check.wrappers import WrapperSearch
from ledger.operations.shared.context import Fetcher
from ledger.operations.shared.examine import examine
from ledger.operations.shared.locations import Location
from ledger.sources.protocol import Listing, Offer


@dataclass
class LocationSurvey:
    """`is_due` picks this run's share of the artifacts; `reports_extras` is for one share only."""

    location: Location
    history: History
    fetcher: Fetcher
    is_due: Callable[[Artifact], bool]
    reports_extras: bool
    listed_at: str | None = None
    notes: list[str] = field(default_factory=list)

    def observations(self) -> Iterator[Observation]:
        """As they are reached. A later observation on an artifact replaces an earlier one."""
        started, expected = now(), self.location.expected
        try:
            listing = self.location.source.list() if self.location.source else None
        except LedgerError as error:
            yield from (failed(each.name, error, each) for each in filter(self.is_due, expected))
            return
        if listing is None:
            yield from self._download(expected, pin=None)
            return
        self.notes += listing.notes
        artifacts = [*expected, *self._served_though_not_expected(listing)]
        extras = self._unrecorded(listing)
        if listing.wraps:
            search = WrapperSearch(self.location, self.history, listing, self.fetcher)
            yield from search.observations(artifacts, self.is_due, extras)
            leftovers = search.leftovers(artifacts, extras)
            self.notes += search.notes
        else:
            yield from self._download(artifacts, listing.pin)
            gone = [a for a in artifacts if a.name not in listing.offers and self._is_gone(a)]
            if listing.pin:  # A moved tag stays a mismatch: a rename could be waived.
                gone = [each for each in gone if not moved_tag(each, listing.pin)]
            names = [offer.claim.name for offer in extras]
            leftovers = Leftovers(gone, names, measure_candidates(gone, extras, self.fetcher))
        yield from self._account_for(leftovers)
        self.listed_at = started if self.reports_extras else None

    def _served_though_not_expected(self, listing: Listing) -> list[Artifact]:
        """A recorded file that belongs elsewhere must still have the right bytes here."""
        belonging = set(map(id, self.location.expected))
        return [
            each
            for each in self.history.artifacts
            if id(each) not in belonging
            and each.name in listing.offers
            and self.location.minds(each.name)
            and (listing.wraps or not each.is_wrapper)
        ]

    def _unrecorded(self, listing: Listing) -> list[Offer]:
        """The stub of a failed upload is listed, but not served."""
        names = listing.offers.keys() - {artifact.name for artifact in self.history.artifacts}
        offers = (listing.offers[name] for name in sorted(names) if self.location.minds(name))
        return [offer for offer in offers if not isinstance(offer.address, NotThereError)]

    def _download(self, artifacts: Sequence[Artifact], pin: str | None) -> Iterator[Observation]:
        def verify(job: tuple[Offer | None, Artifact]) -> Observation:
            offer, artifact = job
            if offer is None:
                return absent(artifact, pin)
            try:
                examined = examine(
                    offer,
                    self.fetcher.http,
                    artifact.digests,
                    artifact if artifact.size is not None else _sized(artifact, offer),
                    read_members=not artifact.measured,
                )
            except LedgerError as error:
                return failed(artifact.name, error, artifact)
            return judge(artifact, offer, examined, pin)

        jobs = [(self.location.locate(each), each) for each in filter(self.is_due, artifacts)]
        task = self.location.alias or self.location.label
        with self.fetcher.each(task, verify, [(job[0], job) for job in jobs]) as observations:
            yield from observations

    def _is_gone(self, artifact: Artifact) -> bool:
        """A folder does not list its hidden files, though it serves them."""
        offer = self.location.locate(artifact)
        return offer is None or (isinstance(offer.address, str) and not exists(offer.address))

    def _account_for(self, leftovers: Leftovers) -> Iterator[Observation]:
        renames = pair_renamed(leftovers.gone, leftovers.measured)
        for name, artifact in renames.items():
            if self.is_due(artifact):
                message = f"its bytes are served under the name {_as_text(name)}"
                yield Observation(artifact.name, "renamed", now(), message, artifact)
        if not self.reports_extras:
            return
        for name, error in leftovers.unreadable.items():
            yield failed(name, error)
        for name in leftovers.extras:
            if name not in renames:
                yield Observation(_as_text(name), "unexpected", now(), self._why_unexpected(name))

    def _why_unexpected(self, name: str) -> str:
        if withdrawn := [each for each in self.history.withdrawals if each.name == name]:
            return f"still served, though it was withdrawn: {withdrawn[-1].reason}"
        return "served, but not recorded"


def _sized(artifact: Artifact, offer: Offer) -> Claim:
    """Where no size was recorded, the host's own bounds the download."""
    return Claim(artifact.name, offer.claim.size, artifact.digests)


def _as_text(name: str) -> str:
    """A file's name need not be valid UTF-8, as all that is recorded must be."""
    return name.encode(errors="backslashreplace").decode()
