"""One pass over one location: what it serves, held against what was recorded."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property, partial
from os.path import exists
from pathlib import PureWindowsPath

from msgspec import Struct, field, structs

from ledger.core.addresses import is_run
from ledger.core.artifacts import Artifact
from ledger.core.errors import ExpiredError, LedgerError, NotThereError
from ledger.core.items import ABSENT
from ledger.core.manifest import EXPORT_FILES
from ledger.core.model import Claim
from ledger.core.names.globs import matches, selected
from ledger.core.names.look_alikes import UPLOAD_ATTESTATION
from ledger.judge.publish.files import OUTAGES
from ledger.operations.check.observations import (
    Leftovers,
    Observation,
    absent,
    compared,
    failed,
    moved_tag,
)
from ledger.operations.check.others import OtherFiles
from ledger.operations.check.renames import pair_renamed
from ledger.operations.check.wrappers import WrapperSearch
from ledger.operations.shared.attesting import Attestor
from ledger.operations.shared.examine import examine
from ledger.sources.protocol import Listing, NotListedError, Offer


class LocationSurvey(Struct, dict=True):
    """`is_due` picks this run's share of what is expected; all else is for the first share.

    `doubted` are the names with a mismatch here. They are asked for, whatever the settings say now.
    """

    others: OtherFiles
    is_due: Callable[[Artifact], bool]
    is_first_share: bool
    doubted: Collection[str]
    attestor: Attestor
    is_listed: bool = False
    is_draft: bool = False
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._location, self._fetcher = self.others.location, self.others.fetcher
        self._inventory = self.others.verdict.inventory
        self._expected = {each.key for each in self._location.expected}

    def observations(self) -> Iterator[Observation]:
        """As they are made. A later one on an artifact replaces an earlier one."""
        if not self._location.may_expire:
            yield from self._observations()
            return
        for each in self._observations():
            is_unread = each.artifact and not each.artifact.measured
            if each.outcome != "expired" or is_unread or each.name in self.doubted:
                yield each
            else:
                label, release = self._location.label, self._inventory.release
                self.notes.append(f"uploads of {label} have expired; {release} has other hosts")

    def _observations(self) -> Iterator[Observation]:
        location = self._location
        try:
            listing = self._listing()
        except LedgerError as error:
            due = filter(self.is_due, location.expected)
            yield from (failed(each.name, error, each) for each in due)
            if isinstance(error, NotThereError) and self.is_first_share:
                names = self._names_to_ask_for()
                yield from (Observation(n, ABSENT, is_document=n in EXPORT_FILES) for n in names)
                self.is_listed = True
            return
        artifacts = [*location.expected, *self._served_though_not_expected(listing)]
        if listing is None:
            outcomes = set()
            for observation in self._download(artifacts, pin=None):
                outcomes.add(observation.outcome)
                yield observation
            if outcomes and outcomes <= set(OUTAGES):
                return
        else:
            self.notes += listing.notes
            self.is_draft = listing.is_draft
            yield from self._listed(listing, artifacts)
        is_by_name = self.is_first_share and not (listing and listing.wraps)
        if is_by_name and (names := self._names_to_ask_for()):
            yield from self.others.asked_by_name(names, is_listed=listing is not None)
        self.is_listed = self.is_first_share and listing is not None

    def _listing(self) -> Listing | None:
        if (source := self._location.source) is None:
            return None
        read = partial(self._location.read_listing, self._inventory)
        try:
            return read() if source.is_local else self._fetcher.call(read)
        except NotListedError as error:
            self.notes.append(f"a file that was added at {source.label} would not show, as {error}")
            return None
        except NotThereError as error:
            if is_run(source.label) and self._was_there(source.label):
                raise ExpiredError("the run has been deleted, and its uploads with it") from error
            raise

    def _was_there(self, label: str) -> bool:
        places = (e.place for e in self.others.verdict.places if e.place.address == label)
        return any(each.evidence.has_found_anything for each in places) or any(
            each.came_from(label) for each in self._inventory.artifacts
        )

    def _listed(self, listing: Listing, artifacts: Sequence[Artifact]) -> Iterator[Observation]:
        extras = self._unrecorded(listing)
        if listing.wraps:
            search = WrapperSearch(
                self._location, self._inventory, listing, self._fetcher, self._minds
            )
            yield from search.observations(artifacts, self._is_ours_to_ask, extras)
            self.notes += search.notes
            yield from self._account_for(search.leftovers(artifacts, extras))
            return
        yield from self._download(artifacts, listing.pin)
        gone = [
            each for each in artifacts if each.name not in listing.offers and self._is_gone(each)
        ]
        if listing.pin:  # A moved tag stays a mismatch: a rename could be waived.
            gone = [each for each in gone if not moved_tag(each, listing.pin)]
        if gone or self.is_first_share:
            largest = max((each.size or 0 for each in gone), default=0)
            strangers = self.others.strangers_among(extras, largest)
            measured = [each for each in strangers.values() if each]
            yield from self._account_for(Leftovers(gone, list(strangers), measured))

    def _is_ours_to_ask(self, artifact: Artifact) -> bool:
        return self.is_due(artifact) if artifact.key in self._expected else self.is_first_share

    def _minds(self, name: str) -> bool:
        """Whether a served file of this name is any concern of the release."""
        location, version = self._location, self._inventory.release.version
        if name.rpartition("/")[2] in EXPORT_FILES and name not in self._names:
            return False
        return selected(name, location.include, location.exclude, version)

    @cached_property
    def _names(self) -> set[str]:
        return {each.name for each in self._inventory.artifacts}

    def _served_though_not_expected(self, listing: Listing | None) -> list[Artifact]:
        """A recorded file that belongs elsewhere must still have the right bytes here."""
        offers = listing.offers if listing else {}
        return [
            each
            for each in self._inventory.artifacts
            if each.key not in self._expected
            and (each.name in self.doubted or (each.name in offers and self._minds(each.name)))
            and ((listing and listing.wraps) or not each.is_wrapper)
        ]

    def _names_to_ask_for(self) -> list[str]:
        location, version = self._location, self._inventory.release.version
        withdrawn = [
            name
            for name in self._inventory.withdrawn_names
            if name not in EXPORT_FILES and (name in self.doubted or self._minds(name))
        ]
        documents = [
            name
            for name in (EXPORT_FILES if self.others.verdict.exports else ())
            if name not in self._names and not matches(name, location.exclude, version)
        ]
        only = location.source and location.source.file_name
        return [name for name in (*withdrawn, *documents) if only in (None, name)]

    def _unrecorded(self, listing: Listing) -> list[Offer]:
        """The stub of a failed upload is listed, but not served."""
        withdrawn = {} if listing.wraps else self._inventory.withdrawn_names
        return [
            offer
            for name in sorted(listing.offers.keys() - self._names - withdrawn.keys())
            if self._minds(name) and name.removesuffix(UPLOAD_ATTESTATION) not in self._names
            if not isinstance((offer := listing.offers[name]).address, NotThereError)
        ]

    def _download(self, artifacts: Sequence[Artifact], pin: str | None) -> Iterator[Observation]:
        def observe(offer: Offer, artifact: Artifact) -> Observation:
            def read(at: Offer) -> Observation:
                examined = examine(
                    at,
                    self._fetcher.http,
                    artifact.digests,
                    artifact if artifact.size is not None else _sized(artifact, at),
                    read_members=not artifact.measured,
                )
                return compared(artifact, at, examined, pin)

            try:
                return location.fetch(offer, read)
            except LedgerError as error:
                return failed(artifact.name, error, artifact)

        def verify(job: tuple[Offer | None, Artifact]) -> Observation:
            offer, artifact = job
            if offer is None:
                return absent(artifact, pin)
            seen = min((observe(each, artifact) for each in (offer, *offer.copies)), key=_mildness)
            if seen.outcome == "ok" and (served := _served_name(artifact.name)) != artifact.name:
                return _renamed(artifact, served)
            if seen.outcome != "ok" or not seen.served_sha256:
                return seen
            history = self._inventory.history
            entries = self.attestor.attest(history, location.label, offer, seen.served_sha256)
            return structs.replace(seen, provenance=entries) if entries else seen

        location = self._location
        jobs = [
            (location.locate(_served_name(each.name)), each)
            for each in filter(self._is_ours_to_ask, artifacts)
        ]
        task = location.alias or location.label
        with self._fetcher.each(task, verify, [(job[0], job) for job in jobs]) as observations:
            yield from observations

    def _is_gone(self, artifact: Artifact) -> bool:
        """A folder does not list its hidden files, though it serves them."""
        if _served_name(artifact.name) != artifact.name:
            return True
        offer = self._location.locate(artifact.name)
        return offer is None or (isinstance(offer.address, str) and not exists(offer.address))

    def _account_for(self, leftovers: Leftovers) -> Iterator[Observation]:
        renames = pair_renamed(leftovers.gone, leftovers.measured)
        for name, artifact in renames.items():
            if self._is_ours_to_ask(artifact):
                yield _renamed(artifact, name)
        if not self.is_first_share:
            return
        for name, error in leftovers.unreadable.items():
            yield failed(name, error)
        measured = {each.name: each for each in leftovers.measured}
        withdrawals = self._inventory.decisions.withdrawals_by_name
        for name in (each for each in leftovers.extras if each not in renames):
            message = "served, but not recorded"
            if name in withdrawals:
                message = (
                    f"still served, though it was withdrawn: {withdrawals[name][-1].entry.reason}"
                )
            offer = None if name in withdrawals else self._location.locate(name)
            yield Observation(name, "unexpected", message, None, offer, measured.get(name))


def _served_name(name: str) -> str:
    """A checksum file may give a path on the build machine, of which a host has only the end."""
    is_absolute = name.startswith(("/", "\\")) or name[1:3] in (":/", ":\\")
    return (is_absolute and PureWindowsPath(name).name) or name


def _renamed(artifact: Artifact, name: str) -> Observation:
    message = f"its bytes are served under the name {name}"
    return Observation(artifact.name, "renamed", message, artifact)


def _sized(artifact: Artifact, offer: Offer) -> Claim:
    """Where no size was recorded, the host's own bounds the download."""
    return Claim(artifact.name, offer.claim.size, artifact.digests)


def _mildness(seen: Observation) -> tuple[bool, bool]:
    """Of the links of one name, the worst counts."""
    return seen.outcome != "mismatch", seen.outcome == "ok"
