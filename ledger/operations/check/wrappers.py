"""Checking at a CI run, which lists only its uploads: a file is sought inside their zips."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from msgspec import structs

from ledger.core.artifacts import Artifact, Key
from ledger.core.digests import Comparison, compare, describe
from ledger.core.errors import LedgerError, MismatchError
from ledger.core.model import some_of
from ledger.core.names.globs import matches
from ledger.judge.inventory import Inventory
from ledger.operations.check.observations import Leftovers, Observation, absent, compared, failed
from ledger.operations.shared.context import Fetcher
from ledger.operations.shared.examine import Examined, describe_served, examine, is_distribution
from ledger.operations.shared.locations import Location
from ledger.sources.protocol import Listing, Offer


class WrapperSearch:
    """One pass over a run's uploads. Exhaust `observations`, then ask for the rest."""

    def __init__(
        self,
        location: Location,
        inventory: Inventory,
        listing: Listing,
        fetcher: Fetcher,
        minds: Callable[[str], bool],
    ) -> None:
        self._minds = minds
        self._location = location
        self._offers = listing.offers
        self._fetcher = fetcher
        self._recorded = {artifact.name for artifact in inventory.artifacts}
        self._are_packaging = any(each.entry.inside for each in inventory.current)
        self._opened: dict[str, Examined] = {}
        self._failures: dict[str, LedgerError] = {}
        self._found: dict[Key, Observation] = {}
        self._zipped_anew: set[str] = set()

    @property
    def notes(self) -> list[str]:
        note = (
            "uploads without a digest are zipped anew for each download, so only the files "
            f"recorded from inside them were compared: {some_of(self._zipped_anew)}"
        )
        return [note] if self._zipped_anew else []

    def observations(
        self,
        artifacts: Sequence[Artifact],
        is_due: Callable[[Artifact], bool],
        extras: Sequence[Offer],
    ) -> Iterator[Observation]:
        # Of a wrapper and its namesake inside, the file must have the later check.
        due = sorted(filter(is_due, artifacts), key=lambda artifact: not artifact.is_wrapper)
        by_name = defaultdict(list)
        for artifact in artifacts:
            by_name[artifact.name].append(artifact)
        # To tell an extra from a rename, the other shares' artifacts must be looked for too.
        for upload in self._open(
            self._uploads_for(artifacts if extras else due, extras), artifacts
        ):
            for seen in (upload, *upload.inside):
                for artifact in by_name[seen.name]:
                    if self._is_meant(artifact, seen, upload):
                        observation = self._compare(artifact, seen, upload)
                        if is_due(artifact) and not self._is_zipped_anew(observation):
                            yield observation
                            yield from self._newly_known(observation)
        for artifact in due:
            if artifact.key not in self._found:
                cause = self._failure_that_hides(artifact)
                yield failed(artifact.name, cause, artifact) if cause else absent(artifact)

    def leftovers(self, artifacts: Sequence[Artifact], extras: Sequence[Offer]) -> Leftovers:
        gone = [
            artifact
            for artifact in artifacts
            if artifact.key not in self._found and not self._failure_that_hides(artifact)
        ]
        names = [offer.claim.name for offer in extras]
        others = [
            seen
            for name in names
            if name not in self._failures
            for seen in self._unrecorded_in(self._opened[name], gone)
        ]
        unreadable = {name: self._failures[name] for name in names if name in self._failures}
        return Leftovers(gone, [seen.name for seen in others], others, unreadable)

    def _uploads_for(self, artifacts: Sequence[Artifact], extras: Sequence[Offer]) -> list[Offer]:
        """Those that held the artifacts; all, if one of them may be anywhere."""
        needed = {name for artifact in artifacts for name in _holders(artifact)}
        if not needed <= self._offers.keys():
            needed.update(filter(self._minds, self._offers))
        needed.update(offer.claim.name for offer in extras)
        return [offer for name, offer in self._offers.items() if name in needed]

    def _open(self, offers: Sequence[Offer], artifacts: Sequence[Artifact]) -> Iterator[Examined]:
        algorithms = {algorithm for artifact in artifacts for algorithm in artifact.digests}
        read_members = any(not artifact.measured for artifact in artifacts)

        def is_wanted(path: str) -> bool:
            if path.rpartition("/")[2] in self._recorded:
                return True
            return is_distribution(path) and not matches(path, self._location.exclude)

        # Such a zip is a file of the release, whatever its members are called.
        unwrapped = {e.name for e in artifacts if e.measured and _is_an_upload(e, self._location)}
        unwrapped -= {each.name for each in artifacts if each.is_wrapper}

        def download(offer: Offer) -> tuple[Offer, Examined | LedgerError]:
            if offer.claim.name in unwrapped:
                offer = structs.replace(offer, is_wrapper=None)
            try:
                return offer, examine(
                    offer,
                    self._fetcher.http,
                    algorithms,
                    offer.claim,
                    read_members=read_members,
                    unwrap=is_wanted,
                )
            except LedgerError as error:
                return offer, error

        task = self._location.alias or self._location.label
        with self._fetcher.each(task, download, [(offer, offer) for offer in offers]) as outcomes:
            for offer, outcome in outcomes:
                name = offer.claim.name
                if isinstance(outcome, LedgerError):
                    self._failures[name] = outcome
                    continue
                if compare(outcome.measurement, offer.claim) is Comparison.DIFFER:
                    self._failures[name] = MismatchError(
                        f"the upload {name} is listed as {describe(offer.claim)}, "
                        f"but served as {describe_served(outcome.measurement)}"
                    )
                self._opened[name] = outcome
                yield outcome

    def _is_meant(self, artifact: Artifact, seen: Examined, upload: Examined) -> bool:
        """Keeps a wrapper apart from a file of the same name inside it."""
        is_listed_upload = artifact.name == upload.name and _is_an_upload(artifact, self._location)
        if artifact.is_wrapper or is_listed_upload:
            return seen is upload
        is_inner = any(record.inside for record in artifact.records) or any(
            inner.name == artifact.name for inner in upload.inside
        )
        return seen is not upload or not (upload.is_wrapper and is_inner)

    def _compare(self, artifact: Artifact, seen: Examined, upload: Examined) -> Observation:
        """Of several copies, a wrong one counts."""
        earlier = self._found.get(artifact.key)
        if earlier is None or earlier.outcome == "ok":
            offer = self._offers[upload.name] if seen is upload else None
            self._found[artifact.key] = compared(artifact, offer, seen)
        return self._found[artifact.key]

    def _newly_known(self, observation: Observation) -> list[Observation]:
        """When the claim on a wrapper holds, the files inside are recorded, and were just seen."""
        artifact, upload = observation.artifact, observation.examined
        if not (observation.outcome == "ok" and artifact and upload and not artifact.measured):
            return []
        return [
            Observation(inner.name, "ok", examined=inner)
            for inner in upload.inside
            if inner.name == upload.name or inner.name not in self._recorded
        ]

    def _is_zipped_anew(self, observation: Observation) -> bool:
        """Such a zip has no lasting bytes. That is no fault while it is only packaging."""
        is_excused = (
            observation.outcome == "mismatch"
            and self._are_packaging
            and observation.artifact is not None
            and observation.artifact.is_wrapper
            and not self._offers[observation.name].claim.digests
        )
        if is_excused:
            self._zipped_anew.add(observation.name)
        return is_excused

    def _failure_that_hides(self, artifact: Artifact) -> LedgerError | None:
        """A file is not missing while an upload that could hold it has not been read."""
        suspects = _holders(artifact) & self._offers.keys()
        if not (suspects or artifact.is_wrapper):
            suspects = set(self._failures)
        return next((self._failures[n] for n in sorted(suspects) if n in self._failures), None)

    def _unrecorded_in(self, upload: Examined, gone: Sequence[Artifact]) -> list[Examined]:
        """An unrecorded upload itself or, if it holds files of the release, their neighbours."""
        is_packaging = any(
            inner.name in self._recorded
            or any(compare(inner.measurement, each) is Comparison.AGREE for each in gone)
            for inner in upload.inside
        )
        if not is_packaging:
            return [upload]
        return [
            inner
            for inner in upload.inside
            if inner.name not in self._recorded and self._minds(inner.name)
        ]


def _is_an_upload(artifact: Artifact, run: Location) -> bool:
    return any(e.origin and e.origin.source == run.label and not e.inside for e in artifact.records)


def _holders(artifact: Artifact) -> set[str]:
    return {record.inside or record.name for record in artifact.records}
