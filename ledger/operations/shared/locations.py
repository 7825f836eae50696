"""Opening the places where a release is supposed to be served."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from msgspec import Struct

from ledger.core.addresses import RECORDED_URLS, is_complete, is_remote
from ledger.core.artifacts import Artifact
from ledger.core.entries import Origin
from ledger.core.errors import LedgerError, NotThereError, did_you_mean
from ledger.core.history import History
from ledger.core.model import Claim
from ledger.core.names.forms import other_forms
from ledger.judge.inventory import Inventory
from ledger.judge.publish.places import Place, places_of, publishable
from ledger.judge.publish.runs import is_relieved
from ledger.judge.verdict import Verdict
from ledger.operations.shared.planning import Planner
from ledger.sources.indexes import remembered_indexes
from ledger.sources.naming import as_recorded
from ledger.sources.protocol import Listing, Offer, Source
from ledger.sources.resolve import fill_in, open_source, require_present
from ledger.transfer.request import Request, origin_of


@dataclass(frozen=True)
class Location:
    """Without a `source`, each file is at the URL that was recorded with it.

    A served file is a stranger only if it passes `include` and `exclude`. What `may_expire`
    is a CI run that nobody asked for, of a release that is served elsewhere.
    """

    label: str
    source: Source | None
    expected: Sequence[Artifact]
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    partial: bool = False
    alias: str | None = None
    urls: Mapping[str, str] = field(default_factory=dict)
    may_expire: bool = False
    _listed: list[Listing] = field(default_factory=list, init=False, compare=False)
    """The latest listing, if there is one."""

    def read_listing(self, inventory: Inventory) -> Listing | None:
        """What is served, under the names that the release has for it."""
        self._listed.clear()
        if listing := self.source and self.source.list():
            self._listed.append(
                as_recorded(listing, inventory.artifacts, inventory.withdrawn_names)
            )
        return next(iter(self._listed), None)

    def locate(self, name: str) -> Offer | None:
        if self._listed and (offer := self._listed[0].offers.get(name)):
            return offer
        if self.source:
            return self.source.locate(name)
        return Offer(Claim(name), Request(self.urls[name])) if name in self.urls else None

    def fetch[Read](self, offer: Offer, read: Callable[[Offer], Read]) -> Read:
        """With no listing to look it up in, a name that is not found is tried in its other form."""
        forms = () if self._listed else other_forms(offer.claim.name)
        for other in filter(None, map(self.locate, forms)):
            try:
                return read(offer)
            except NotThereError:
                offer = other
        return read(offer)


class Locator(Struct, frozen=True, dict=True):
    """Makes no request. `typed` is the project's name as the user wrote it just now."""

    verdict: Verdict
    planner: Planner
    typed: str | None = None

    @cached_property
    def places(self) -> list[Place]:
        return places_of(self.verdict.inventory, self.verdict.terms)

    def default(self) -> tuple[list[Location], list[Place]]:
        """The living hosts, else also the places of collection; and the hosts that stay closed."""
        origins = {} if any(each.name for each in self.places) else self.origins
        locations, closed = [], []
        for place in (each for each in self.places if each.is_host and each.is_living):
            if location := self.host(place):
                locations.append(location)
            else:
                closed.append(place)
        decisions, taken = self.verdict.inventory.decisions, {each.label for each in locations}
        locations += [
            each
            for label, each in origins.items()
            if label not in taken and not decisions.retirements_at(label, None)
        ]
        return [
            replace(each, may_expire=True)
            if not each.alias and is_relieved(each.label, each.expected, self.places)
            else each
            for each in locations
        ], closed

    def host(self, place: Place) -> Location | None:
        if location := self._configured(place):
            return location
        if origin := self.origins.get(place.address):
            return replace(origin, expected=_union(origin.expected, place.due))
        # A recorded plan only judges: it is the checks that vouch for an address.
        if not (place.evidence.has_found_anything and (source := self._reopened(place.address))):
            return None
        is_partial = all(each.visit.partial for each in place.evidence.visits)
        return Location(place.address, source, place.due, (), place.ignore, is_partial, place.name)

    @cached_property
    def origins(self) -> dict[str, Location]:
        """By label, the hosts that the release was collected from, each with what came from it."""
        by_place: dict[Origin | str, list[Artifact]] = {}
        for artifact in self.verdict.inventory.artifacts:
            origins = [each.origin for each in artifact.records if each.origin]
            places = {_host_label(each.url) if each.url else each for each in origins}
            for place in sorted(places, key=repr):
                by_place.setdefault(place, []).append(artifact)
        whole = {each.name for each in self._publishable}
        return {
            each.label: replace(each, partial=not whole <= {one.name for one in each.expected})
            for each in _distinct(filter(None, (self._origin(*pair) for pair in by_place.items())))
        }

    def named(self, specs: Sequence[str], *, must_exist: bool = True) -> list[Location]:
        """Each of `specs` is a source, or the name of a configured location."""
        return _distinct(filter(None, (self._named(spec, must_exist) for spec in specs)))

    def address_of(self, spec: str) -> str:
        """The label that `spec` stands for, be it a name, a stored address or a source."""
        planned = {each.name: each.address for each in self.verdict.terms.plan.locations}
        if address := planned.get(spec):
            return address
        return spec if spec in {each.address for each in self.places} else self._open(spec).label

    def _named(self, spec: str, must_exist: bool) -> Location | None:
        settings, inventory = self.planner.settings, self.verdict.inventory
        if spec in {each.name for each in settings.locations_for(inventory.release.project)}:
            address = self.address_of(spec)
            place = next((e for e in self.places if e.name and e.address == address), None)
            return self._configured(place) if place else None
        stored = next((e for e in self.places if e.address == spec and is_remote(spec)), None)
        if stored and (again := self.host(stored)):
            return again
        if spec in {each.name for each in self.verdict.terms.plan.locations}:
            raise LedgerError(f"only ledger.toml can say where {spec} is, and it is not here")
        source = self._open(spec)
        place = next((e for e in self.places if e.name and e.address == source.label), None)
        if place:
            return Location(source.label, source, place.due, (), place.ignore, False, place.name)
        if must_exist:
            try:
                require_present(source)
            except LedgerError as error:
                hint = did_you_mean(spec, [each.name for each in settings.locations])
                raise LedgerError(f"{error}.{hint}" if hint else str(error)) from error
        return self._unconfigured(source)

    def _unconfigured(self, source: Source) -> Location:
        inventory, name = self.verdict.inventory, source.file_name
        expected = [
            each
            for each in self._publishable
            if name in (None, each.name) and (not each.is_wrapper or each.came_from(source.spec))
        ]
        if name and not expected and name not in inventory.withdrawn_names:
            raise LedgerError(
                f"{source.label} is one file, and {inventory.release} has no artifact of that "
                "name to publish. End a base URL with /"
            )
        if origin := self.origins.get(source.label):
            expected = _union(expected, origin.expected)
            return replace(origin, source=source, expected=expected, partial=False)
        return Location(source.label, source, expected, partial=name is not None)

    def _configured(self, place: Place) -> Location | None:
        for entry in self.planner.settings.locations_for(self.verdict.release.project):
            if entry.name == place.name:
                source = self.planner.open(entry, self.planner.as_written(self._history))
                is_partial = source.file_name is not None
                return Location(
                    place.address, source, place.due, (), place.ignore, is_partial, entry.name
                )
        return None

    def _origin(self, place: Origin | str, artifacts: list[Artifact]) -> Location | None:
        if isinstance(place, str):
            origins = ((each.entry.name, each.entry.origin) for each in self._history.records[::-1])
            urls = {n: e.url for n, e in origins if e and e.url and _host_label(e.url) == place}
            return Location(place, None, artifacts, urls=urls)
        label = f"{place.source} at {place.index}" if place.index else place.source or ""
        if not is_remote(label):
            raise LedgerError(f"{place.source} is not a host to check at. Name one with --at")
        source = self._reopened(label)
        if source is None:
            return None
        return Location(source.label, source, artifacts, place.include, place.exclude)

    def _reopened(self, label: str) -> Source | None:
        """A ledger may come from anyone, so it must steer us to no local file and no secret."""
        if not (is_remote(label) and is_complete(label)) or label.startswith(RECORDED_URLS):
            return None
        has_index = label.startswith(("pypi:", "crate:", "npm:"))
        spec, _, index = label.partition(" at ") if has_index else (label, "", "")
        indexes = remembered_indexes(index or None, self.planner.indexes)
        source = open_source(spec, self.planner.http, indexes)
        return None if source.is_local else source

    def _open(self, spec: str) -> Source:
        planner = self.planner
        spec = fill_in(spec, planner.as_written(self._history, self.typed))
        return open_source(spec, planner.http, planner.indexes, planner.own_files)

    @property
    def _history(self) -> History:
        return self.verdict.inventory.history

    @cached_property
    def _publishable(self) -> list[Artifact]:
        return publishable(self.verdict.inventory, self.verdict.terms)


def _host_label(url: str) -> str:
    return RECORDED_URLS + origin_of(url).removesuffix(":443")


def _union(some: Sequence[Artifact], others: Sequence[Artifact]) -> list[Artifact]:
    distinct = {artifact.key: artifact for artifact in (*some, *others)}
    return sorted(distinct.values(), key=lambda artifact: artifact.name)


def _distinct(locations: Iterable[Location]) -> list[Location]:
    """A place that is named twice is one location, at which both parts belong."""
    by_label: dict[str, Location] = {}
    for each in locations:
        first = by_label.setdefault(each.label, each)
        if first is each:
            continue
        if first.source and each.source and first.source.query != each.source.query:
            raise LedgerError(
                f"two locations at {each.label} differ only in their query, which may be a secret "
                "and is not recorded. Name only one of them"
            )
        by_label[each.label] = replace(
            first,
            expected=_union(first.expected, each.expected),
            include=first.include + each.include if first.include and each.include else (),
            exclude=tuple(dict.fromkeys(first.exclude + each.exclude)),
        )
    return list(by_label.values())
