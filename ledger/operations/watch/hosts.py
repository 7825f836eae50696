"""The hosts of a project, and what each of them lists."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from msgspec import Struct, structs

from ledger.core.addresses import is_run, is_url
from ledger.core.errors import LedgerError, NotThereError
from ledger.core.model import Release
from ledger.core.names.globs import VERSION_MARK, matches
from ledger.core.names.versions import recorded_spelling, version_order
from ledger.core.settings.model import LocationSettings
from ledger.judge.decisions import Decisions
from ledger.judge.verdict import Judge
from ledger.operations.shared.context import Fetcher
from ledger.operations.shared.locations import Locator
from ledger.operations.shared.planning import Planner
from ledger.sources.indexes import configured_indexes, remembered_indexes
from ledger.sources.protocol import Indexes, Listing, Source
from ledger.sources.resolve import fill_in, open_source
from ledger.sources.versions import list_versions
from ledger.store.reader import Reader
from ledger.transfer.client import Http
from ledger.transfer.request import Request

OF_ONE_VERSION = ("pypi:", "crate:", "npm:", "conda:", "gh-release:", "oci:")
"""The sources of which one address holds one version, unlike a folder."""
_LAST_VERSION = re.compile(r"(?<![\d.])\d[\w.+!-]*(?=/?$)")


@dataclass(frozen=True)
class Host:
    """One project at one host. `name` is set for a configured location.

    `template` is the source with only `{version}` left to fill in. It may hold a secret.
    """

    project: str
    called: str
    name: str | None
    template: str = field(repr=False)
    indexes: Indexes
    open: Callable[[str], Source]
    ignore: tuple[str, ...] = ()
    only: str | None = None
    """If the address names no version: the one that was found there."""
    written: str | None = None
    """How the project's name was filled into `template`."""
    pinned: frozenset[str] = frozenset()
    """If the settings spell out one version where `template` has its mark: its spellings."""


class Shelf(Struct, frozen=True):
    """What one host lists of one version."""

    host: Host
    release: Release
    source: Source
    listing: Listing

    @property
    def location_name(self) -> str | None:
        """None unless the settings give this very address."""
        pinned = self.host.pinned
        return self.host.name if not pinned or self.release.version in pinned else None


class HostListing(Struct):
    """`versions` is None where the host cannot say which it has."""

    host: Host
    versions: list[str] | None = None
    shelves: list[Shelf] = []
    failure: LedgerError | None = None

    @property
    def is_listed(self) -> bool:
        return not self.failure and (self.versions is not None or bool(self.shelves))


def hosts_of(project: str, store: Reader | None, judge: Judge, planner: Planner) -> list[Host]:
    """The configured locations that are not retired; with none, where a release was found."""
    versions = store.versions(project) if store else []
    if not (entries := planner.settings.locations_for(project)):
        found = (
            host for each in versions for host in _found(Release(project, each), judge, planner)
        )
        return list({(each.template, each.indexes, each.only): each for each in found}.values())
    history = judge.past.history(Release(project, max(versions, key=version_order, default="0")))
    written, plan = planner.as_written(history).written, planner.plan(history)
    sources = {each.name: each.source for each in plan.locations} if plan else {}
    decisions = Decisions(history)

    def is_retired(entry: LocationSettings) -> bool:
        """A retirement that names a project is about one release there, not the location."""
        return any(not e.entry.project for e in decisions.retirements_at("", sources[entry.name]))

    hosts = [(e, _configured(e, written, planner)) for e in entries if not is_retired(e)]
    return [host if entry.when else _widened(host, versions, planner) for entry, host in hosts]


def _configured(entry: LocationSettings, written: str, planner: Planner) -> Host:
    return Host(
        project=Release(written, "").project,
        called=entry.name,
        name=entry.name,
        template=planner.rooted(entry.source.replace("{project}", written)),
        indexes=configured_indexes(entry.index, planner.indexes),
        open=lambda version: planner.open(entry, Release(written, version)),
        ignore=entry.ignore,
        written=written,
    )


def _widened(host: Host, recorded: Collection[str], planner: Planner) -> Host:
    """A source that ends in a recorded version must not hide the versions beside it."""
    template = host.template
    if VERSION_MARK in template or is_url(template) or is_run(template):
        return host
    if not (found := _LAST_VERSION.search(template)):
        return host
    pinned = frozenset({found[0], *_recorded_as(found[0], recorded)})
    if pinned.isdisjoint(recorded):
        return host
    wide = template[: found.start()] + VERSION_MARK + template[found.end() :]
    other = partial(_open, wide, host.project, planner.http, host.indexes)
    return replace(
        host,
        template=wide,
        open=lambda version: (host.open if version in pinned else other)(version),
        pinned=pinned,
    )


def _found(release: Release, judge: Judge, planner: Planner) -> Iterator[Host]:
    history = judge.past.history(release, visits=True)
    locator = Locator(judge.verdict(history, planner.plan(history)), planner)
    for source in (each.source for each in locator.default()[0] if each.source):
        spec = source.spec or source.label
        template = _as_template(spec, release.version)
        indexes = remembered_indexes(source.index, planner.indexes)
        called = f"{template} at {source.index}" if source.index else template
        if not is_run(spec):
            opener = partial(_open, template, release.project, planner.http, indexes)
            only = None if VERSION_MARK in template else release.version
            yield Host(release.project, called, None, template, indexes, opener, only=only)


def _as_template(spec: str, version: str) -> str:
    """The version is sought in a path or a tag, and never in the name of a host."""
    is_path = is_url(spec) or spec.startswith("s3:")
    head = re.match(r".*?://[^/]*" if is_path else r".*[=@:]", spec)
    start = head.end() if head else 0
    # An index lists v1.0 as 1.0. A tag that has the v must not be given a second one.
    for spelling in filter(None, (version, version.removeprefix("v"))):
        before, found, after = spec[start:].rpartition(spelling)
        if found:
            return f"{spec[:start]}{before}{VERSION_MARK}{after}"
    return spec


def _open(template: str, project: str, http: Http, indexes: Indexes, version: str) -> Source:
    return open_source(fill_in(template, Release(project, version)), http, indexes)


def read_host(
    host: Host, fetcher: Fetcher, recorded: Collection[str], wanted: Collection[str]
) -> HostListing:
    """The `wanted` versions, and all that are not `recorded`."""
    found = HostListing(host)
    try:
        try:
            found.versions = list_versions(host.template, fetcher.http, host.indexes)
        except NotThereError:
            found.versions = []
        listed = (e for e in found.versions or () if not matches(e, host.ignore))
        wanted = [each for each in wanted if host.only in (None, each)]
        versions = {*wanted, *(each for each in listed if each not in recorded)}
        # Our own spelling of each is read too, to tell whether the host's is the same files.
        ours = {own for each in versions for own in _recorded_as(each, recorded)}
        shelves = _shelves(found, sorted(versions | ours, key=version_order), fetcher)
        shelves = _without_echoes(shelves, recorded)
        found.shelves = [each for each in shelves if each.release.version in versions]
    except LedgerError as error:
        found.failure = error
    return found


def _shelves(found: HostListing, versions: Sequence[str], fetcher: Fetcher) -> list[Shelf]:
    host = found.host
    sources = {each: host.open(each) for each in versions}

    def read(source: Source) -> tuple[str, Listing | LedgerError | None]:
        try:
            is_gone = found.versions is not None and source.absence()
            return source.label, Listing({}) if is_gone else source.list()
        except NotThereError:
            return source.label, Listing({})
        except LedgerError as error:  # One version must not hide the others.
            return source.label, error

    distinct = {each.label: each for each in sources.values()}
    with fetcher.pool.map(read, list(distinct.values())) as done:
        listings = dict(done)
    errors = (listings[each] for each in distinct)
    found.failure = next((each for each in errors if isinstance(each, LedgerError)), None)
    return [
        Shelf(host, Release(host.project, version), distinct[source.label], listing)
        for version, source in sources.items()
        if isinstance(listing := listings[source.label], Listing) and not listing.is_draft
    ]


def _recorded_as(version: str, recorded: Collection[str]) -> set[str]:
    """The other recorded versions that a host may list as this one. npm drops a `+b5`."""
    if version in recorded:
        return set()
    with_metadata = (each for each in recorded if each.startswith(f"{version}+"))
    return {recorded_spelling(version, recorded), *with_metadata} - {version}


def _without_echoes(shelves: list[Shelf], recorded: Collection[str]) -> list[Shelf]:
    """Empties the shelves that repeat a recorded version's files under another spelling.

    An index lists the same files as `1.0` and as `1.0.0`, but two such tags may differ.
    """
    offers = {each.release.version: each.listing.offers for each in shelves}

    def links(version: str) -> dict[str, object]:
        addresses = {name: each.address for name, each in offers.get(version, {}).items()}
        return {name: e.url if isinstance(e, Request) else e for name, e in addresses.items()}

    def is_echo(version: str) -> bool:
        return any(links(each) == links(version) for each in _recorded_as(version, recorded))

    return [
        structs.replace(each, listing=Listing({})) if is_echo(each.release.version) else each
        for each in shelves
    ]
