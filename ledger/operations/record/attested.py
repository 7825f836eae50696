"""The attestations of the files that `collect` takes from a host."""

from collections.abc import Sequence
from pathlib import Path

from ledger.core.entries import Entry
from ledger.core.history import History
from ledger.core.order import Order
from ledger.operations.record.outcomes import Job
from ledger.operations.record.save import Intake
from ledger.operations.shared.attesting import Attestor
from ledger.operations.shared.examine import Examined
from ledger.store.database import holds_ledger, reading


class Attesting:
    """`look_at` is for any thread. `finish` adds what they found to the intake."""

    def __init__(
        self, intake: Intake, attestor: Attestor, jobs: Sequence[Job], ledger: Path | None
    ) -> None:
        self._intake, self._attestor = intake, attestor
        self._found: list[tuple[Job, list[Entry]]] = []
        hosted = {job.release for job in jobs if job.place.origin}
        self._histories = {each: History(each, Order(tuple)) for each in hosted}
        if hosted and ledger and holds_ledger(ledger):
            with reading(ledger) as store:
                self._histories = {each: store.history(store.resolve(each)) for each in hosted}
                _ = store.order.links  # The threads will ask, with the ledger closed.

    def look_at(self, job: Job, examined: Examined) -> None:
        if sha256 := examined.measurement.digests.get("sha256"):
            history, label = self._histories[job.release], job.place.source.label
            self._found.append((job, self._attestor.attest(history, label, job.offer, sha256)))

    def finish(self) -> None:
        intake = self._intake
        for job, entries in sorted(self._found, key=lambda pair: pair[0].offer.claim.name):
            served = intake.served.setdefault(job.release, {})
            served.setdefault(job.place.source.label, set()).add(job.offer.claim.name)
            intake.provenance.setdefault(job.release, []).extend(entries)
        intake.notes += self._attestor.notes
