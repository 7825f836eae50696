"""One round of the hosts: reading their listings, and judging those."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct, field
from packaging.utils import canonicalize_name

from ledger.core.clock import now
from ledger.core.errors import LedgerError, did_you_mean
from ledger.core.findings import Finding
from ledger.core.manifest import EXPORT_FILES
from ledger.core.names.globs import VERSION_MARK
from ledger.core.names.versions import looks_like_commit
from ledger.core.order import Link
from ledger.core.text import StrPath
from ledger.judge.verdict import Judge, NoPast
from ledger.operations.check.recording import Recording
from ledger.operations.check.report import THIS_RUN
from ledger.operations.check.strangers import Strangers
from ledger.operations.shared.planning import Planner
from ledger.operations.watch.hosts import (
    OF_ONE_VERSION,
    Host,
    HostListing,
    Shelf,
    hosts_of,
    read_host,
)
from ledger.operations.watch.survey import Survey
from ledger.store.database import holds_ledger, reading
from ledger.store.reader import Reader
from ledger.store.strangers import served_of, stranger_releases
from ledger.transfer.parallel import in_parallel
lazy from ledger.operations.sync.run import sync
lazy from ledger.operations.watch.advice import adoption_advice

_HOSTS_AT_ONCE = 8
_MOST_READINGS = 3
"""A busy home may have news at every pull."""


class Lookout(Struct):
    """`findings` includes those that a decision excuses.

    `blind_spots` say what the listings could not have shown.
    """

    ledger: Path
    planner: Planner
    strangers: Strangers
    recording: Recording
    config: StrPath | None
    listings: list[HostListing] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    blind_spots: list[str] = field(default_factory=list)
    _has_home_failed: bool = False

    def read_up_to_date(self, projects: Sequence[str]) -> None:
        """Only a listing that is newer than a record can show that its file has left."""
        if not holds_ledger(self.ledger):
            self.pull()
        for _ in range(_MOST_READINGS):
            self.recording.began_at, self.recording.seen = now(), ()
            self.read_hosts(projects, of_recorded=True)
            if not self.catch_up():
                return
            self.strangers.fetcher.http.forget()

    def read_hosts(
        self, projects: Sequence[str], *, of_recorded: bool, only: Sequence[str] = ()
    ) -> None:
        """Unless `of_recorded`, only the versions that the ledger does not have are read.

        `only` are names of locations.
        """
        jobs, self.blind_spots = [], []
        with self._past() as (store, judge):
            strangers = stranger_releases(store) if store else []
            self.recording.seen = self.recording.seen or (store.all_read() if store else [])
            for project in self._projects(projects, store):
                recorded = set(judge.past.versions(project))
                wanted = {each.version for each in strangers if each.project == project}
                if of_recorded:
                    wanted |= recorded
                hosts = hosts_of(project, store, judge, self.planner)
                jobs += [
                    (each, recorded, wanted) for each in hosts if not only or each.name in only
                ]
                if not hosts:
                    self.blind_spots.append(f"{project} has no known host")

        def read(job: tuple[Host, Collection[str], Collection[str]]) -> HostListing:
            return read_host(job[0], self.strangers.fetcher, *job[1:])

        with in_parallel(read, jobs, _HOSTS_AT_ONCE) as done:
            self.listings = sorted(done, key=lambda each: (each.host.project, each.host.called))

    def catch_up(self) -> bool:
        """Pull before calling a file a stranger: a release is synced before it is published."""
        return bool(self.planner.settings.home) and self._lists_the_unknown() and self.pull()

    def pull(self) -> bool:
        """Whether the home had anything new. One that has failed is not asked again."""
        if not self.planner.settings.home or self._has_home_failed:
            return False
        try:
            network = self.strangers.fetcher.network
            result = sync(pull=True, db=self.ledger, config=self.config, network=network)
        except LedgerError as error:  # The alarm must not wait for the home.
            self._has_home_failed = True
            if holds_ledger(self.ledger):
                self.notes.append(f"the home was not asked for newer releases: {error}")
            else:
                message = f"there is no ledger here, and the home gave none: {error}"
                self.findings.append(Finding("unchecked", message))
            return False
        tampered = (each for each in result.findings if each.code == "tampered")
        self.findings += [each for each in tampered if each not in self.findings]
        return result.pulled > 0

    def _lists_the_unknown(self) -> bool:
        with self._past() as (store, _):
            projects = {each.host.project for each in self.listings}
            served = {each: served_of(store, each) if store else {} for each in projects}
        return any(
            e.listing.offers.keys()
            - EXPORT_FILES
            - served[e.release.project].get((e.release.version, e.source.label), {}).keys()
            for listing in self.listings
            for e in listing.shelves
        )

    def look(self, *, rereads: bool = False) -> None:
        """Judge the listings that were read."""
        for each in self.listings:
            self._note_limits(each)
        survey = Survey(self.planner, self.strangers, self.recording, rereads)
        with self._past() as (store, judge):
            if store:
                store.order.expect(Link(THIS_RUN, self.recording.began_at, self.recording.seen))
            survey.prepare(self.listings, store, judge)
        survey.look()
        self.findings += survey.findings
        self.notes += survey.notes
        for host in (each.host for each in self.listings):
            if shelves := [each for each in survey.unrecorded if each.host is host]:
                self._advise(host, shelves)

    def _advise(self, host: Host, shelves: Sequence[Shelf]) -> None:
        unrecorded = {each.release for each in shelves}
        has_others = any(
            each.code == "unexpected" and not each.reason and each.release not in unrecorded
            for each in self.findings
            if each.release and each.release.project == host.project
        )
        with self._past() as (store, _):
            self.notes += adoption_advice(host, shelves, store, has_other_strangers=has_others)

    @contextmanager
    def _past(self) -> Iterator[tuple[Reader | None, Judge]]:
        if holds_ledger(self.ledger):
            with reading(self.ledger) as store:
                yield store, Judge(store, now())
        else:
            yield None, Judge(NoPast([Link(THIS_RUN, self.recording.began_at, ())]), now())

    def _projects(self, named: Sequence[str], store: Reader | None) -> list[str]:
        settings = self.planner.settings
        releases = store.releases() if store else ()
        # The builds of commits may go by a repository's name, which no host knows.
        known = {each.project for each in releases if not looks_like_commit(each.version)}
        known |= set(settings.projects)
        known |= {name for each in settings.locations for name in each.projects}
        chosen = {str(canonicalize_name(each)): each for each in named}
        for project in chosen.keys() - known:
            hint = did_you_mean(project, known)
            if hint or "@" in project[1:] or not settings.locations_for(project):
                typed = chosen[project]
                raise LedgerError(f"there is no project {typed}.{hint or ' See ledger list'}")
        return sorted(chosen or known)

    def _note_limits(self, listing: HostListing) -> None:
        host = listing.host
        if host.pinned:
            self.notes.append(
                f"the source of {host.called} names one version, so check seeks every release "
                "there. Write {version} in its place"
            )
        elif VERSION_MARK not in host.template and host.template.startswith(OF_ONE_VERSION):
            self.notes.append(
                f"{host.called} names one version or tag: a new one would not show. "
                "Give a location a source with {version}"
            )
        if error := listing.failure:
            message = f"{host.project} at {host.called}: {error}"
            self.findings.append(Finding(error.outcome, message, location=host.called))
        elif not listing.is_listed:
            self.blind_spots.append(f"{host.called} cannot be listed, so only check watches it")
        elif listing.versions is None and VERSION_MARK in host.template:
            self.blind_spots.append(f"{host.called} cannot list versions: a new one would not show")
        elif listing.versions == []:
            self.blind_spots.append(f"{host.called} lists no version of {host.project}")
        offers = (each for shelf in listing.shelves for each in shelf.listing.offers.values())
        if any(not each.claim.digests for each in offers):
            self.blind_spots.append(f"{host.called} lists no digests: only check sees other bytes")
