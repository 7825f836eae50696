"""What a location serves besides the artifacts: strangers, withdrawn files, and the export."""

from collections.abc import Iterator, Mapping, Sequence
from urllib.parse import urlsplit

from msgspec import Struct, field, structs

from ledger.core.digests import Comparison, Content, compare, describe
from ledger.core.entries import Record
from ledger.core.errors import LedgerError, NotThereError
from ledger.core.items import ABSENT
from ledger.core.manifest import EXPORT_FILES
from ledger.core.model import Claim, Release
from ledger.judge.verdict import Verdict
from ledger.operations.check.lookup import Lookup
from ledger.operations.check.observations import Observation, failed
from ledger.operations.check.strangers import MAX_STRANGER_SIZE
from ledger.operations.shared.context import Fetcher
from ledger.operations.shared.examine import Examined, examine
from ledger.operations.shared.locations import Location
from ledger.sources.protocol import Offer


class OtherFiles(Struct):
    """`neighbours` are the other releases of which this location was seen to hold a file."""

    location: Location
    verdict: Verdict
    fetcher: Fetcher
    lookup: Lookup
    neighbours: set[Release] = field(default_factory=set)

    def strangers_among(self, offers: Sequence[Offer], largest: int) -> dict[str, Examined | None]:
        """The files that no recorded release has, measured where they can be."""
        known = self.lookup.records_named([offer.claim.name for offer in offers])
        offers = [e for e in offers if not self._is_a_neighbours(known[e.claim.name], e.claim)]
        sizes = [record.size or 0 for each in offers for record in known[each.claim.name]]
        bound = Claim("", max(MAX_STRANGER_SIZE, largest, *sizes))
        algorithms = {name for each in self.verdict.inventory.artifacts for name in each.digests}

        def measure(offer: Offer) -> tuple[str, Examined | None]:
            name, key = offer.claim.name, (self.location.label, offer.claim.name)
            if key in self.lookup.measured or (offer.claim.size or 0) > (bound.size or 0):
                return name, self.lookup.measured.get(key)
            wanted = algorithms.union(*(record.digests for record in known[name]))
            try:
                examined = examine(
                    structs.replace(offer, parts=()), self.fetcher.http, wanted, bound
                )
            except LedgerError:
                return name, None  # It is a stranger all the same.
            if known[name]:
                self.lookup.measured[key] = examined
            return name, examined

        if not offers:
            return {}
        with self.fetcher.each("Other files", measure, [(each, each) for each in offers]) as done:
            return {
                name: examined
                for name, examined in sorted(done, key=lambda pair: pair[0])
                if not (examined and self._is_a_neighbours(known[name], examined.measurement))
            }

    def asked_by_name(self, names: Sequence[str], *, is_listed: bool) -> Iterator[Observation]:
        """`names` are withdrawn ones, and those of the exported files."""

        def ask(job: tuple[Offer | None, str]) -> Observation:
            offer, name = job
            try:
                if offer is None:
                    return Observation(name, ABSENT)
                examined = self.location.fetch(offer, lambda at: examine(at, self.fetcher.http))
                return Observation(name, "ok", None, None, offer, examined)
            except LedgerError as error:
                return (
                    Observation(name, ABSENT)
                    if isinstance(error, NotThereError)
                    else failed(name, error)
                )

        jobs = [(self.location.locate(name), name) for name in names]
        with self.fetcher.each("Other files", ask, [(job[0], job) for job in jobs]) as done:
            answers = list(done)
        yield from (self._of_withdrawn(each) for each in answers if each.name not in EXPORT_FILES)
        documents = [
            structs.replace(each, is_document=True) for each in answers if each.name in EXPORT_FILES
        ]
        # A host that cannot be listed may answer anything for a file that it lacks.
        answered = [each for each in documents if is_listed or each.outcome in ("ok", ABSENT)]
        yield from self._of_documents(answered, is_listed)

    def _is_a_neighbours(self, records: Sequence[Record], served: Content) -> bool:
        fitting = {
            Release(each.project, each.version)
            for each in records
            if compare(each, served) is Comparison.AGREE
        } - {self.verdict.release}
        self.neighbours |= fitting
        return bool(fitting)

    def _of_withdrawn(self, answer: Observation) -> Observation:
        if not answer.examined:
            return answer
        name, served, inventory = answer.name, answer.examined.measurement, self.verdict.inventory
        if self._is_a_neighbours(self.lookup.records_named([name])[name], served):
            return Observation(name, ABSENT)
        reason = inventory.decisions.withdrawals_by_name[name][-1].entry.reason
        old = inventory.withdrawn_names[name]
        if answer.served_sha256 in old or not any(old):
            message = f"still served, though it was withdrawn: {reason}"
            return structs.replace(answer, outcome="unexpected", message=message)
        message = f"withdrawn, and now served as {describe(served)}, which it never was"
        return structs.replace(answer, outcome="mismatch", message=message)

    def _of_documents(
        self, answers: Sequence[Observation], is_listed: bool
    ) -> Iterator[Observation]:
        served = {each.name: each.served_sha256 for each in answers if each.examined}
        best: Mapping[str, str] = max(
            self.verdict.exports, key=lambda each: len(each.items() & served.items()), default={}
        )
        for each in answers:
            if not each.examined or best[each.name] == each.served_sha256:
                yield each
            elif self._is_shared_with(each, is_listed):
                yield Observation(each.name, ABSENT, is_document=True)
            else:
                message = f"is not that of an export of {self.verdict.release} that stands"
                yield structs.replace(each, outcome="mismatch", message=message)

    def _is_shared_with(self, document: Observation, is_listed: bool) -> bool:
        """Where releases share a folder, only one of them can have its export there."""
        owner = self.lookup.exported_files.get((document.name, document.served_sha256 or ""))
        if owner is None or owner == self.verdict.release:
            return False
        if is_listed:
            return owner in self.neighbours
        return owner.version == self.verdict.release.version or (
            self.verdict.release.version not in urlsplit(self.location.label).path
        )
