"""From the hosts' listings to the judge's findings, and to what has to be recorded of them."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct, field, structs

from ledger.core.artifacts import Artifact
from ledger.core.clock import now
from ledger.core.digests import WEAK, Comparison, compare
from ledger.core.entries import Entry, Naming
from ledger.core.errors import LedgerError
from ledger.core.findings import Finding
from ledger.core.history import Occasions, RepeatedVisit
from ledger.core.items import Sighting, Visit
from ledger.core.model import Claim, Release
from ledger.core.names.versions import version_order
from ledger.judge.adoption import is_from_a_host
from ledger.judge.inventory import Inventory
from ledger.judge.plan import recorded_terms
from ledger.judge.publish.files import Files, FileState
from ledger.judge.publish.step import judge_places
from ledger.judge.remedies import Commands
from ledger.judge.verdict import Judge, Verdict
from ledger.operations.check.observations import Observation
from ledger.operations.check.recording import Recording
from ledger.operations.check.report import THIS_RUN
from ledger.operations.check.strangers import Strangers
from ledger.operations.shared.attesting import UNVERIFIED
from ledger.operations.shared.planning import Planner
from ledger.operations.watch.compare import Comparing, is_as_it_was, listed_as
from ledger.operations.watch.hosts import Host, HostListing, Shelf
from ledger.operations.watch.vacancy import vacancy
from ledger.sources.naming import as_recorded
from ledger.store.reader import Reader
from ledger.store.strangers import conflicted_versions, doubted_attestations, served_of

_NOT_READ = ("missing", "yanked")


class _Case(Struct):
    """A listing that the judge has to look at. `verdict` is from before this run.

    Where releases share an address, only the highest `has_strangers`, so each is reported once.
    """

    shelf: Shelf
    verdict: Verdict
    plans: Sequence[Entry]
    has_strangers: bool
    sightings: list[Sighting] = field(default_factory=list)

    def visit(self) -> Visit:
        return Visit(
            project=self.shelf.release.project,
            version=self.shelf.release.version,
            location=self.shelf.source.label,
            list="",
            listed=self.has_strangers,
            partial=True,
            configured=self.shelf.location_name is not None,
            listing_only=True,
        )

    def files(self, at: str) -> Files:
        """As the judge sees them, with the sightings so far."""
        history = self.verdict.inventory.history
        seen = RepeatedVisit(self.visit(), self.sightings, Occasions({THIS_RUN: at}, history.order))
        inventory = Inventory(structs.replace(history, visits=[*history.visits, seen]))
        places = judge_places(inventory, self.verdict.terms, self.verdict.exports, now())
        return next(each.files for each in places if each.place.address == seen.visit.location)

    def states_before(self) -> dict[str, FileState]:
        places = (e for e in self.verdict.places if e.place.address == self.shelf.source.label)
        return {e.name: e for place in places for e in place.files.states if e.finding}


class Survey(Struct):
    """`findings` includes those that a decision excuses. `unrecorded` are unknown versions.

    If it `rereads`, a known stranger is read again wherever the host lists no digest.
    """

    planner: Planner
    strangers: Strangers
    recording: Recording
    rereads: bool
    notes: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    unrecorded: list[Shelf] = field(default_factory=list)
    _cases: list[_Case] = field(default_factory=list)
    _said: set[str] = field(default_factory=set)

    def prepare(self, listings: Sequence[HostListing], store: Reader | None, judge: Judge) -> None:
        """All that needs the ledger. It asks no host."""
        for listing in listings:
            project = listing.host.project
            served = served_of(store, project) if store else {}
            conflicted = conflicted_versions(store, project) if store else set()
            variables = _variables_of(project, judge)
            first_case = len(self._cases)
            last_at = {each.source.label: each for each in listing.shelves}
            for shelf in listing.shelves:
                known = served.get((shelf.release.version, shelf.source.label))
                if known and shelf.release.version not in conflicted and is_as_it_was(shelf, known):
                    continue
                try:
                    self._add(shelf, judge, variables, last_at[shelf.source.label] is shelf)
                except LedgerError as error:
                    if error.code:
                        raise
                    message = f"{shelf.release} at {shelf.host.called} cannot be judged: {error}"
                    self.findings.append(Finding("unchecked", message, release=shelf.release))
            for version, address, code in doubted_attestations(store, project) if store else ():
                if address in last_at:
                    self._remind(Release(project, version), code, listing.host)
            cases = self._cases[first_case:]
            self.findings += vacancy(listing, [(each.shelf, each.verdict) for each in cases])

    def _add(
        self, shelf: Shelf, judge: Judge, variables: Mapping[str, str], has_strangers: bool
    ) -> None:
        history = judge.past.history(shelf.release, visits=True)
        if not (history.records or history.visits or shelf.listing.offers):
            return
        stated = None if history.records else variables
        namings = [] if history.records or history.written_as else _naming_at(shelf)
        history = structs.replace(history, written_as=namings[0].written) if namings else history
        verdict = judge.verdict(history, self.planner.plan(history), stated)
        places = {each.place.address: each.place for each in verdict.places}
        place = places.get(shelf.source.label)
        # A configured location has no place in the verdict if its `when` leaves this version out.
        if not shelf.location_name or (place and place.name):
            plans = [*self.planner.entries(history, stated), *namings]
            artifacts, withdrawn = verdict.inventory.artifacts, verdict.inventory.withdrawn_names
            shelf = structs.replace(shelf, listing=as_recorded(shelf.listing, artifacts, withdrawn))
            self._cases.append(_Case(shelf, verdict, plans, has_strangers))
            self._note_other_digests(shelf, artifacts)
            conflicts = _conflicts_from_hosts(shelf, verdict)
            self.findings += [each for each in conflicts if each not in self.findings]
        elif any(each.name == shelf.host.name for each in places.values()):
            self.notes.append(
                f"{shelf.release} spells its project unlike the newest version, "
                f"so at {shelf.host.called} only check watches it"
            )

    def _note_other_digests(self, shelf: Shelf, artifacts: Sequence[Artifact]) -> None:
        for each in artifacts:
            offer = shelf.listing.offers.get(each.name)
            listed = offer.claim.digests.keys() if offer else set()
            if listed - WEAK and listed.isdisjoint(each.digests):
                note = (
                    f"{shelf.host.called} lists no digest that the ledger has: only check sees "
                    f"other bytes. Collect with --digest {min(listed - WEAK)}"
                )
                if note not in self.notes:
                    self.notes.append(note)

    def look(self) -> None:
        """Reads what is new, and tells the recording of it."""
        in_order = sorted(self._cases, key=lambda e: version_order(e.shelf.release.version))
        unread = [(case, each) for case in reversed(in_order) for each in self._news(case)]
        read = self.strangers.explained([(case.shelf.release, each) for case, each in unread])
        for (case, _), observation in zip(unread, read, strict=True):
            if not self._is_a_copy(observation):
                case.sightings.append(_sighting(observation))
                self.recording.keep_members(observation.examined)
        for case in self._cases:
            self._conclude(case)

    def _is_a_copy(self, read: Observation) -> bool:
        """Whether a supposed stranger turned out to be a recorded file, of whatever release."""
        namesakes = self.strangers.lookup.records_named([read.name])[read.name]
        digests = {each.digests.get("sha256") for each in namesakes} - {None}
        return read.outcome == "unexpected" and read.served_sha256 in digests

    def _news(self, case: _Case) -> Iterator[Observation]:
        """The files that must be read. The others become sightings at once."""
        before, inventory = case.states_before(), case.verdict.inventory
        place = case.files(self.recording.began_at).place
        comparing = Comparing(
            case.shelf, inventory, place, self.strangers.lookup, case.has_strangers
        )
        for each in comparing.observations():
            earlier = before[each.name].seen if each.name in before else None
            if earlier and self._still_holds(earlier.sighting, each):
                case.sightings.append(earlier.sighting)
            elif (
                each.outcome in _NOT_READ
                or not each.offer
                or each.name in inventory.withdrawn_names
            ):
                case.sightings.append(_sighting(each))
            else:
                yield each

    def _still_holds(self, earlier: Sighting, observation: Observation) -> bool:
        """Whether the listing shows that reading the file again would tell nothing new."""
        offer = observation.offer
        if not offer or (self.rereads and "sha256" not in offer.claim.digests):
            return False
        # An attestation can change, or become verifiable, while the file stays the same.
        if offer.provenance and (self.rereads or _is_unverified(earlier.message)):
            return False
        claim = listed_as(offer)
        if (earlier.outcome, earlier.yanked) != (observation.outcome, claim.details.get("yanked")):
            return False
        # A host may list a false digest. The earlier message then quotes it.
        if (listed := claim.digests.get("sha256")) and listed in (earlier.message or ""):
            return True
        digests = {"sha256": earlier.served_sha256} if earlier.served_sha256 else {}
        return compare(Claim("", earlier.served_size, digests), claim) is not Comparison.DIFFER

    def _remind(self, release: Release, code: str, host: Host) -> None:
        self.notes.append(
            f"{release} still has a finding ({code}) at {host.called}, which no listing can end. "
            f"Run: {Commands(release).check(host.name)}"
        )

    def _conclude(self, case: _Case) -> None:
        """Report what the listing shows, and record it if that changes a finding."""
        case.sightings.sort(key=lambda each: each.name)
        sighted = {(each.name, each.outcome) for each in case.sightings}
        after = {e.name: e for e in case.files(self.recording.began_at).states if e.finding}
        if _gist(after) != _gist(case.states_before()):
            self.recording.add_visit(case.visit(), case.sightings, case.plans)
        found = [
            each.finding
            for each in after.values()
            if each.finding
            and (each.state in ("mismatch", "unexpected") or (each.name, each.state) in sighted)
        ]
        # Two locations may have one address, as where only later versions must be attested.
        said = self._said
        found = [each for each in found if each.message not in said]
        self.findings += found
        said |= {each.message for each in found}
        unsaid = (e for e in after.values() if e.finding and e.finding.message not in said)
        if stale := [each.state for each in unsaid if not each.excused_at]:
            self._remind(case.shelf.release, min(stale), case.shelf.host)
        if not case.verdict.inventory.history.records and any(not e.reason for e in found):
            self.unrecorded.append(case.shelf)


def _conflicts_from_hosts(shelf: Shelf, verdict: Verdict) -> list[Finding]:
    """Collecting a host's changed file records it too, and the listing then fits a record."""
    offers = shelf.listing.offers
    taken = {
        each.name
        for each in verdict.inventory.artifacts
        if each.name in offers and is_from_a_host(each)
        if compare(each, listed_as(offers[each.name])) is not Comparison.DIFFER
    }
    return [each for each in verdict.building.conflicts if each.name in taken] if taken else []


def _naming_at(shelf: Shelf) -> list[Naming]:
    """A version that we never recorded is spelt as it was sought, or its address would differ."""
    release, written = shelf.release, shelf.host.written
    if not written or written == release.project:
        return []
    return [Naming(project=release.project, version=release.version, written=written)]


def _variables_of(project: str, judge: Judge) -> dict[str, str]:
    """A version that was never recorded is judged with the variables of the newest that was."""
    newest = max(judge.past.versions(project), key=version_order, default="")
    return recorded_terms(judge.past.history(Release(project, newest), ())).variables


def _sighting(observation: Observation) -> Sighting:
    """For a file that was not read, with the digest and size that the host lists."""
    sighting = observation.sighting()
    if sighting.served_sha256 or not observation.offer or observation.outcome == "yanked":
        return sighting
    claim = listed_as(observation.offer)
    return structs.replace(
        sighting, served_sha256=claim.digests.get("sha256"), served_size=claim.size
    )


def _is_unverified(message: str | None) -> bool:
    return UNVERIFIED in (message or "")


def _gist(states: Mapping[str, FileState]) -> set[tuple[str, str, str | None, bool]]:
    return {
        (each.name, each.state, each.finding.sha256, _is_unverified(each.finding.message))
        for each in states.values()
        if each.finding
    }
