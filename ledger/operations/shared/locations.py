"""Where a release is supposed to be served, and which of its artifacts belong at each place."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace

from ledger.core.artifacts import Artifact
from ledger.core.entries import Origin
from ledger.core.errors import LedgerError, did_you_mean
from ledger.core.history import History
from ledger.core.manifest import EXPORT_FILES
from ledger.core.model import Claim, selected
from ledger.core.settings.load import LocationSettings, Settings
from ledger.operations.shared.context import Fetcher
from ledger.sources.indexes import remembered_indexes
from ledger.sources.protocol import Indexes, Offer, Source
from ledger.sources.resolve import fill_in, open_source, require_present
from ledger.transfer.request import Request, origin_of


@dataclass(frozen=True)
class Location:
    """Without a `source`, each artifact is at the URL that was recorded with it.

    A served file is `unexpected` only if it passes `include` and `exclude`.
    """

    label: str
    source: Source | None
    expected: Sequence[Artifact]
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    partial: bool = False
    alias: str | None = field(default=None, compare=False)

    def locate(self, artifact: Artifact) -> Offer | None:
        if self.source:
            return self.source.locate(artifact.name)
        url = next(url for url in _urls(artifact) if _host_label(url) == self.label)
        return Offer(Claim(artifact.name), Request(url))

    def minds(self, name: str) -> bool:
        """Whether a served file of this name is any concern of the release."""
        is_export = name.rpartition("/")[2] in EXPORT_FILES
        return not is_export and selected(name, self.include, self.exclude)


@dataclass(frozen=True)
class Locator:
    """Makes no request."""

    history: History
    settings: Settings
    fetcher: Fetcher
    own_files: Collection[str] = ()

    def default(self) -> list[Location]:
        return self.configured() or self.origins()

    def configured(self) -> list[Location]:
        entries = self.settings.locations_for(self.history.release.project)
        return _distinct(map(self._configured, entries))

    def origins(self) -> list[Location]:
        """The hosts that the release was collected from, each with what came from it."""
        by_place: dict[Origin | str, list[Artifact]] = {}
        for artifact in self.history.artifacts:
            sources = {r.origin for r in artifact.records if r.origin and r.origin.source}
            places: list[Origin | str] = [*sources, *set(map(_host_label, _urls(artifact)))]
            for place in sorted(places, key=repr):
                by_place.setdefault(place, []).append(artifact)
        locations = _distinct(self._origin(*pair) for pair in by_place.items())
        whole = {artifact.name for artifact in self._deliverables()}
        return [
            replace(each, partial=not whole <= {artifact.name for artifact in each.expected})
            for each in locations
        ]

    def named(self, specs: Sequence[str], *, must_exist: bool = True) -> list[Location]:
        """Each of `specs` is a source, or the name of a configured location."""
        configured = self.configured()
        return _distinct(self._named(spec, configured, must_exist) for spec in specs)

    def left_out(self, locations: Sequence[Location]) -> list[str]:
        """The names of the release's files that belong at none of `locations`."""
        covered = {artifact.name for each in locations for artifact in each.expected}
        return [each.name for each in self._deliverables() if each.name not in covered]

    def _named(self, spec: str, configured: list[Location], must_exist: bool) -> Location:
        for entry in self.settings.locations_for(self.history.release.project):
            if entry.name == spec:
                return self._configured(entry)
        spec = fill_in(spec, self.history.release)
        source = self._open(spec, self.fetcher.network.indexes)
        if must_exist:
            try:
                require_present(source)
            except LedgerError as error:
                hint = did_you_mean(spec, [each.name for each in self.settings.locations])
                raise LedgerError(f"{error}.{hint}" if hint else str(error)) from error
        if known := next((each for each in configured if each.label == source.label), None):
            return replace(known, source=source)
        location = self._location(source, self._deliverables())
        if source.is_one_file and not location.expected:
            raise LedgerError(
                f"{source.label} is one file, and {self.history.release} has no artifact of that "
                "name. End a base URL with /"
            )
        for origin in self.origins():
            if origin.label == source.label:
                expected = _union(location.expected, origin.expected)
                return replace(origin, source=source, expected=expected, partial=False)
        return location

    def _configured(self, entry: LocationSettings) -> Location:
        indexes = self.fetcher.network.indexes
        source = self._open(
            fill_in(entry.source, self.history.release),
            _configured_indexes(entry.index, indexes) if entry.index else indexes,
        )
        belonging = [each for each in self._deliverables() if selected(each.name, entry.include)]
        location = self._location(source, belonging)
        return replace(location, exclude=entry.ignore, alias=entry.name)

    def _origin(self, place: Origin | str, artifacts: list[Artifact]) -> Location:
        if isinstance(place, str):
            return Location(place, None, artifacts)
        indexes = remembered_indexes(place.index, self.fetcher.network.indexes)
        source = self._open(place.source or "", indexes)
        if source.is_local:  # A ledger must not steer us to local files.
            raise LedgerError(f"{place.source} is not a host to check at. Name one with --at")
        return Location(source.label, source, artifacts, place.include, place.exclude)

    def _location(self, source: Source, artifacts: Sequence[Artifact]) -> Location:
        spec = source.spec
        expected = [
            artifact
            for artifact in artifacts
            if not artifact.is_wrapper
            or any(record.origin and record.origin.source == spec for record in artifact.records)
        ]
        if source.is_one_file:
            expected = [artifact for artifact in expected if source.locate(artifact.name)]
            return Location(source.label, source, expected, partial=True)
        return Location(source.label, source, expected)

    def _open(self, spec: str, indexes: Indexes) -> Source:
        return open_source(spec, self.fetcher.http, indexes, self.own_files)

    def _deliverables(self) -> list[Artifact]:
        return self.history.deliverables(self.settings.project(self.history.release.project).ignore)


def _configured_indexes(index: str, given: Indexes) -> Indexes:
    from ledger.sources.indexes import public_index

    public = public_index(index, "index =")
    return Indexes(index, index) if "@" in index else remembered_indexes(public, given)


def _urls(artifact: Artifact) -> list[str]:
    return [r.origin.url for r in artifact.records if r.origin and r.origin.url]


def _host_label(url: str) -> str:
    return f"the recorded URLs at {origin_of(url).removesuffix(':443')}"


def _union(some: Sequence[Artifact], others: Sequence[Artifact]) -> list[Artifact]:
    distinct = {id(artifact): artifact for artifact in (*some, *others)}
    return sorted(distinct.values(), key=lambda artifact: artifact.name)


def _distinct(locations: Iterable[Location]) -> list[Location]:
    """A place that is named twice is one location, at which both parts belong."""
    by_label: dict[str, Location] = {}
    for each in locations:
        first = by_label.setdefault(each.label, each)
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
