"""One visit to one location: what it serves, held against what was recorded."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from os.path import exists

from ledger.core.artifacts import Artifact
from ledger.core.digests import Comparison, compare, describe
from ledger.core.entries import now
from ledger.core.errors import LedgerError, NotThereError
from ledger.core.history import History
from ledger.core.model import Claim
from ledger.operations.context import Workshop
from ledger.operations.examine import Examined, describe_served, examine, is_distribution
from ledger.operations.locations import Location
from ledger.sources.protocol import Listing, Offer


@dataclass(frozen=True, slots=True)
class Verdict:
    """`artifact` is None for a file that is served but not recorded."""

    name: str
    outcome: str
    at: str
    message: str | None = None
    artifact: Artifact | None = None
    offer: Offer | None = None
    examined: Examined | None = None


@dataclass
class Visit:
    """`is_due` picks this run's share of the artifacts; `reports_extras` is for one share only."""

    location: Location
    history: History
    shop: Workshop
    is_due: Callable[[Artifact], bool]
    reports_extras: bool
    listing: Listing | None = None
    listed_at: str | None = None

    def verdicts(self) -> Iterator[Verdict]:
        """As they are reached. A later verdict on an artifact replaces an earlier one."""
        started = now()
        try:
            self.listing = self.location.source.list() if self.location.source else None
        except LedgerError as error:
            yield from (
                _failed(each, error) for each in self.location.expected if self.is_due(each)
            )
            return
        artifacts = self._artifacts_to_look_for()
        due = list(filter(self.is_due, artifacts))
        offers = self.listing.offers if self.listing else {}
        recorded = {artifact.name for artifact in self.history.artifacts}
        extras = [
            offer
            for name, offer in sorted(offers.items())
            if name not in recorded and self.location.minds(name)
        ]
        if any(offer.is_wrapper for offer in offers.values()):
            yield from self._wrapped(due, extras)
        else:
            yield from self._direct(due)
            yield from self._renamed(artifacts, extras)
        if self.listing and self.reports_extras:
            for offer in extras:
                name = offer.claim.name.encode(errors="backslashreplace").decode()
                yield Verdict(name, "unexpected", now(), self._why_unexpected(name))
            self.listed_at = started

    def _artifacts_to_look_for(self) -> list[Artifact]:
        """Besides those that belong here, any other recorded one that is served all the same."""
        expected = self.location.expected
        offers = self.listing.offers if self.listing else {}
        belonging = set(map(id, expected))
        return [
            *expected,
            *(
                each
                for each in self.history.artifacts
                if id(each) not in belonging
                and each.name in offers
                and self.location.minds(each.name)
                and (offers[each.name].is_wrapper or not each.is_wrapper)
            ),
        ]

    def _direct(self, artifacts: Sequence[Artifact]) -> Iterator[Verdict]:
        def verify(job: tuple[Offer | None, Artifact]) -> Verdict:
            offer, artifact = job
            if offer is None:
                return self._absent(artifact)
            try:
                examined = examine(
                    offer,
                    self.shop.http,
                    artifact.digests,
                    artifact if artifact.size is not None else _sized(artifact, offer),
                    read_members=not artifact.measured,
                )
            except LedgerError as error:
                return _failed(artifact, error)
            return self._judge(artifact, offer, examined)

        jobs = [(self.location.locate(artifact), artifact) for artifact in artifacts]
        task = self.location.alias or self.location.label
        with self.shop.each(task, verify, [(job[0], job) for job in jobs]) as verdicts:
            yield from verdicts

    def _wrapped(self, artifacts: Sequence[Artifact], extras: list[Offer]) -> Iterator[Verdict]:
        """A CI run lists only its wrappers, so a file is looked for inside all that could hold it.

        A wrapper that turns out to hold a recorded file is taken off `extras`.
        """
        assert self.listing
        names = {each.name for each in self.history.artifacts}
        algorithms = {algorithm for each in artifacts for algorithm in each.digests}
        needed = {name for each in artifacts for name in _containers(each)}
        offers = [
            offer
            for name, offer in self.listing.offers.items()
            if name in needed or not needed <= self.listing.offers.keys() or offer in extras
        ]
        by_name: dict[str, list[Artifact]] = {}
        for artifact in artifacts:
            by_name.setdefault(artifact.name, []).append(artifact)
        unmeasured = any(not artifact.measured for artifact in artifacts)

        def is_wanted(path: str) -> bool:
            return path.rpartition("/")[2] in names or is_distribution(path)

        def open_up(offer: Offer) -> tuple[Offer, Examined | LedgerError]:
            try:
                return offer, examine(
                    offer,
                    self.shop.http,
                    algorithms,
                    offer.claim,
                    read_members=unmeasured,
                    unwrap=is_wanted,
                )
            except LedgerError as error:
                return offer, error

        found: dict[int, Verdict] = {}
        failures: dict[str, LedgerError] = {}
        with self.shop.each(self.location.label, open_up, [(o, o) for o in offers]) as outcomes:
            for offer, outcome in outcomes:
                if isinstance(outcome, LedgerError):
                    failures[offer.claim.name] = outcome
                    continue
                if offer in extras and any(inner.name in names for inner in outcome.inside):
                    extras.remove(offer)
                for examined in (outcome, *outcome.inside):
                    for artifact in by_name.get(examined.name, ()):
                        if _is_meant(artifact, examined, outcome):
                            own_offer = offer if examined is outcome else None
                            verdict = self._judge(artifact, own_offer, examined)
                            if found.setdefault(id(artifact), verdict).outcome == "ok":
                                found[id(artifact)] = verdict
                            yield found[id(artifact)]
        for artifact in artifacts:
            if id(artifact) not in found:
                suspects = _containers(artifact) & self.listing.offers.keys() or failures.keys()
                cause = (
                    None
                    if artifact.is_wrapper and artifact.name not in failures
                    else next(
                        (failures[name] for name in sorted(suspects) if name in failures), None
                    )
                )
                yield _failed(artifact, cause) if cause else self._absent(artifact)

    def _renamed(self, artifacts: Sequence[Artifact], extras: list[Offer]) -> Iterator[Verdict]:
        """Pairs absent artifacts with extra files of the same bytes, which leave `extras`."""
        offers = self.listing.offers if self.listing else {}
        absent = [each for each in artifacts if each.name not in offers and self._is_gone(each)]
        sizes = {artifact.size for artifact in absent}
        if not absent:
            return
        algorithms = {algorithm for artifact in absent for algorithm in artifact.digests}
        largest = None if None in sizes else max(size or 0 for size in sizes)

        def identify(offer: Offer) -> tuple[Offer, Examined | None]:
            try:
                return offer, examine(offer, self.shop.http, algorithms, Claim("", largest))
            except LedgerError:
                return offer, None

        candidates = [o for o in extras if None in sizes or o.claim.size in (None, *sizes)]
        by_digest: dict[str, list[Examined]] = {}
        with self.shop.each("Other files", identify, [(o, o) for o in candidates]) as outcomes:
            for examined in sorted((e for _, e in outcomes if e), key=lambda e: e.name):
                for digest in examined.measurement.digests.values():
                    by_digest.setdefault(digest, []).append(examined)
        taken: set[str] = set()
        for artifact in absent:
            twins = (twin for d in artifact.digests.values() for twin in by_digest.get(d, ()))
            for twin in twins:
                if (
                    twin.name not in taken
                    and compare(twin.measurement, artifact) is Comparison.AGREE
                ):
                    taken.add(twin.name)
                    if self.is_due(artifact):
                        shown = twin.name.encode(errors="backslashreplace").decode()
                        message = f"its bytes are served under the name {shown}"
                        yield Verdict(artifact.name, "renamed", now(), message, artifact)
                    break
        extras[:] = [offer for offer in extras if offer.claim.name not in taken]

    def _is_gone(self, artifact: Artifact) -> bool:
        """A folder does not list its hidden files, though it serves them."""
        if not self.listing:
            return False
        offer = self.location.locate(artifact)
        return offer is None or (isinstance(offer.address, str) and not exists(offer.address))

    def _judge(self, artifact: Artifact, offer: Offer | None, examined: Examined) -> Verdict:
        served = examined.measurement
        verdict = Verdict(artifact.name, "ok", now(), None, artifact, offer, examined)
        comparison = compare(served, artifact)
        if moved := self._moved_tag(artifact):
            return replace(verdict, outcome="mismatch", message=moved)
        if comparison is Comparison.DIFFER or not served.digests:
            message = f"recorded as {describe(artifact)}, but served as {describe_served(served)}"
            return replace(verdict, outcome="mismatch", message=message)
        if offer and compare(served, offer.claim) is Comparison.DIFFER:
            message = f"the bytes are right, but the host lists them as {describe(offer.claim)}"
            return replace(verdict, outcome="mismatch", message=message)
        if comparison is Comparison.INCOMPARABLE:
            known = ", ".join(artifact.digests) or "no digest"
            message = f"only {known} is there to compare. Import a stronger digest, or collect it"
            return replace(verdict, outcome="weak-digest", message=message)
        return verdict

    def _absent(self, artifact: Artifact) -> Verdict:
        moved = self._moved_tag(artifact)
        outcome = "mismatch" if moved else "missing"
        return Verdict(artifact.name, outcome, now(), moved or "not served", artifact)

    def _moved_tag(self, artifact: Artifact) -> str | None:
        pins = {record.pin for record in artifact.records if record.pin}
        if pins and self.listing and self.listing.pin and self.listing.pin not in pins:
            return f"the tag has moved from {min(pins)} to {self.listing.pin}"
        return None

    def _why_unexpected(self, name: str) -> str:
        if withdrawn := [each for each in self.history.withdrawals if each.name == name]:
            return f"still served, though it was withdrawn: {withdrawn[-1].reason}"
        return "served, but not recorded"


def _failed(artifact: Artifact, error: LedgerError) -> Verdict:
    outcome = "missing" if isinstance(error, NotThereError) else error.code or "unreachable"
    return Verdict(artifact.name, outcome, now(), str(error), artifact)


def _sized(artifact: Artifact, offer: Offer) -> Claim:
    """Where no size was recorded, the host's own bounds the download."""
    return Claim(artifact.name, offer.claim.size, artifact.digests)


def _containers(artifact: Artifact) -> set[str]:
    return {record.inside or record.name for record in artifact.records}


def _is_meant(artifact: Artifact, examined: Examined, upload: Examined) -> bool:
    """Keeps a wrapper apart from a file of the same name inside it."""
    if examined is not upload:
        return not artifact.is_wrapper and (artifact.measured or examined.name != upload.name)
    return (
        artifact.is_wrapper
        or not upload.is_wrapper
        or not artifact.measured
        or not any(inner.name == artifact.name for inner in upload.inside)
    )
