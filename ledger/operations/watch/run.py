"""Asking every host what it lists, so that a release which we never built is noticed."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ledger.core.clock import now
from ledger.core.errors import LedgerError
from ledger.core.findings import Finding, Result
from ledger.core.settings.load import load_settings
from ledger.core.text import StrPath
from ledger.judge.step import standing, waived
from ledger.operations.check.lookup import Lookup
from ledger.operations.check.recording import Recording
from ledger.operations.check.strangers import Strangers
from ledger.operations.shared.attesting import Attestor
from ledger.operations.shared.context import Network, Progress, fetching, own_files, several
from ledger.operations.shared.planning import Planner
from ledger.operations.watch.hosts import OF_ONE_VERSION, HostListing
from ledger.operations.watch.lookout import Lookout
from ledger.store.database import ledger_path


@dataclass(frozen=True)
class WatchedHost:
    """`versions` and `files` count what it lists. Unless it is `listed`, nothing is known."""

    project: str
    location: str
    listed: bool
    versions: int
    files: int


@dataclass(frozen=True, kw_only=True)
class WatchResult(Result):
    hosts: tuple[WatchedHost, ...] = ()
    receipts: tuple[Path, ...] = ()


def watch(
    projects: str | Iterable[str] = (),
    *,
    db: StrPath | None = None,
    config: StrPath | None = None,
    trusted_root: StrPath | None = None,
    offline: bool = False,
    network: Network | None = None,
    progress: Progress | None = None,
) -> WatchResult:
    """Compare the hosts' listings with the ledger. Without `projects`, those of every project."""
    ledger, settings = ledger_path(db), load_settings(config)
    with fetching(network, progress) as fetcher:
        planner = Planner(settings, fetcher.network.indexes, fetcher.http, own_files(ledger))
        recording = Recording(now(), (), command="watch")
        strangers = Strangers(
            fetcher, Lookup(ledger), Attestor(fetcher.http, trusted_root, offline)
        )
        lookout = Lookout(ledger, planner, strangers, recording, config)
        lookout.read_up_to_date(several(projects))
        lookout.look()
        recording.save(ledger, None, is_urgent=True)
    findings = standing(lookout.findings)
    if not (findings or any(each.is_listed for each in lookout.listings)):
        message = "no host could be listed, so nothing is known. Name a project and its location"
        findings = (Finding("unchecked", message),)
    if recording.failure and not findings:
        raise LedgerError(recording.failure)
    notes = [*lookout.notes, *lookout.blind_spots, recording.failure]
    return WatchResult(
        hosts=tuple(map(_summary, lookout.listings)),
        findings=findings,
        waived=waived(lookout.findings),
        notes=tuple(dict.fromkeys(filter(None, notes))),
        receipts=tuple(recording.receipts),
    )


def _summary(listing: HostListing) -> WatchedHost:
    files = {each.source.label: len(each.listing.offers) for each in listing.shelves}
    versions = sum(bool(each.listing.offers) for each in listing.shelves)
    host = listing.host
    if host.template.startswith(OF_ONE_VERSION):  # Several releases may be sought at one address.
        versions = sum(map(bool, files.values()))
    return WatchedHost(host.project, host.called, listing.is_listed, versions, sum(files.values()))
