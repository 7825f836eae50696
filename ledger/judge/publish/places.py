"""The places that a release has to do with: which of them are hosts, and what is due at each."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct, structs

from ledger.core.addresses import is_remote
from ledger.core.artifacts import Artifact
from ledger.core.entries import Retirement
from ledger.core.errors import LedgerError
from ledger.core.history import RepeatedVisit, Stored
from ledger.core.names.globs import matches, selected
from ledger.core.names.look_alikes import UPLOAD_ATTESTATION
from ledger.core.plan import DEFAULT_MAX_AGE, PlannedLocation
from ledger.judge.inventory import Inventory
from ledger.judge.plan import Terms
from ledger.judge.publish.evidence import Evidence
from ledger.judge.publish.runs import is_relieved


class Place(Struct, frozen=True):
    """An address, with its checks. `name` is set where it is a configured location.

    `due` is what belongs here, though it is owed only if the place `is_host`. `attested` are the
    names that must have a valid attestation here.
    """

    address: str
    evidence: Evidence
    due: Sequence[Artifact]
    is_host: bool
    name: str | None = None
    ignore: tuple[str, ...] = ()
    max_age: int = DEFAULT_MAX_AGE
    retirements: Sequence[Stored[Retirement]] = ()
    attested: frozenset[str] = frozenset()

    @property
    def called(self) -> str:
        """What a command takes for it."""
        return self.name or self.address

    @property
    def is_living(self) -> bool:
        """Whether the host is still in use. A configured one is, though a release retires."""
        return not any(each.entry.project is None or not self.name for each in self.retirements)

    @property
    def keeps_mismatches(self) -> bool:
        """Whether a mismatch here counts. Not in a local folder that was never a location."""
        visits = self.evidence.visits
        return self.is_host or is_remote(self.address) or any(e.visit.configured for e in visits)


def publishable(inventory: Inventory, terms: Terms) -> list[Artifact]:
    """The artifacts that are due at some host."""
    plan, version = terms.plan, inventory.release.version
    return [
        each
        for each in inventory.deliverables(plan.ignore)
        if not each.name.endswith(UPLOAD_ATTESTATION)
        and not matches(each.name, plan.unpublished, version)
    ]


def due_at(
    location: PlannedLocation, artifacts: Sequence[Artifact], version: str
) -> list[Artifact]:
    """The artifacts that belong at a location. A wrapper belongs only at the run that made it."""
    return [
        each
        for each in artifacts
        if selected(each.name, location.include, (), version)
        and (location.only is None or each.name == location.only)
        and (not each.is_wrapper or each.came_from(location.address))
    ]


def places_of(inventory: Inventory, terms: Terms) -> list[Place]:
    """The configured locations, then every other address that was ever checked or attested."""
    history, decisions = inventory.history, inventory.decisions
    version, artifacts = inventory.release.version, publishable(inventory, terms)
    visits: dict[str, list[RepeatedVisit]] = defaultdict(list)
    for each in history.visits:
        visits[each.visit.location].append(each)
    for look in history.provenances:
        visits.setdefault(look.entry.location, [])
    places: dict[str, Place] = {}
    for location in terms.plan.locations:
        if not terms.applies_to(location, version):
            continue
        if location.address is None:
            raise LedgerError(f"location.{location.name}: {location.problem}")
        due = due_at(location, artifacts, version)
        place = Place(
            address=location.address,
            evidence=Evidence(visits[location.address], history.order),
            due=due,
            is_host=True,
            name=location.name,
            ignore=location.ignore,
            max_age=location.max_age,
            retirements=decisions.retirements_at(location.address, location.source),
            attested=frozenset(each.name for each in due if location.attested),
        )
        places[place.address] = _joined(places.get(place.address), place)
    is_configured = bool(places)
    for address in sorted(visits.keys() - places.keys()):
        evidence = Evidence(visits[address], history.order)
        is_partial = all(each.visit.partial for each in evidence.visits)
        places[address] = Place(
            address=address,
            evidence=evidence,
            due=[
                each
                for each in artifacts
                if each.name in evidence.by_name or not (is_partial or each.is_wrapper)
            ],
            is_host=not is_configured and is_remote(address) and evidence.has_found_anything,
            retirements=decisions.retirements_at(address, None),
        )
    return [
        structs.replace(each, is_host=False)
        if not each.name and is_relieved(each.address, each.due, places.values())
        else each
        for each in places.values()
    ]


def _joined(first: Place | None, second: Place) -> Place:
    """An address that is configured twice is one host, at which both parts belong."""
    if first is None:
        return second
    due = {each.key: each for each in (*first.due, *second.due)}
    return structs.replace(
        first,
        due=sorted(due.values(), key=lambda each: each.name),
        ignore=first.ignore + second.ignore,
        max_age=min(first.max_age, second.max_age),
        retirements=[*first.retirements, *second.retirements],
        attested=first.attested | second.attested,
    )
