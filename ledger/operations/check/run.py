"""Re-downloading a release's artifacts, and recording what each location serves."""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ledger.core.clock import now
from ledger.core.errors import LedgerError
from ledger.core.findings import Finding, Result
from ledger.core.items import ABSENT
from ledger.core.model import Release
from ledger.core.names.versions import in_version_order
from ledger.core.order import Link
from ledger.core.settings.load import load_settings
from ledger.core.text import StrPath
from ledger.judge.step import standing, waived
from ledger.judge.verdict import Judge
from ledger.operations.check.lookup import Lookup
from ledger.operations.check.recording import Recording
from ledger.operations.check.report import THIS_RUN, CheckReport, LocationReport
from ledger.operations.check.selected import add_selected
from ledger.operations.check.strangers import Strangers
from ledger.operations.check.targets import Target, Targets
from ledger.operations.check.visiting import Visiting
from ledger.operations.shared.attesting import Attestor
from ledger.operations.shared.context import (
    Network,
    Progress,
    fetching,
    own_files,
    several,
)
from ledger.operations.shared.planning import Planner
from ledger.operations.shared.selection import Releases, parse_releases, select
from ledger.operations.watch.lookout import Lookout
from ledger.store.database import ledger_path, reading


@dataclass(frozen=True, kw_only=True)
class CheckResult(Result):
    releases: tuple[Release, ...] = ()
    locations: tuple[LocationReport, ...] = ()
    receipts: tuple[Path, ...] = ()


def check(
    release: Releases = None,
    *,
    commit: str | None = None,
    at: StrPath | Iterable[StrPath] = (),
    all_releases: bool = False,
    wait: float = 0.0,
    shard: tuple[int, int] = (1, 1),
    receipt: StrPath | None = None,
    variables: Mapping[str, str] | None = None,
    db: StrPath | None = None,
    config: StrPath | None = None,
    trusted_root: StrPath | None = None,
    offline: bool = False,
    network: Network | None = None,
    progress: Progress | None = None,
) -> CheckResult:
    """Download each artifact at each location and compare. `wait` is in seconds.

    It checks a release, a list of them, all that were built from `commit`, or `all_releases`.
    The checks that had finished are recorded even if this is interrupted.
    """
    named = parse_releases(release)
    if [bool(named), commit is not None, all_releases].count(True) != 1:
        raise LedgerError("name the releases to check, or give either --commit SHA or --all")
    if not 1 <= shard[0] <= shard[1]:
        raise LedgerError("--shard I/N counts from 1: --shard 1/4 to --shard 4/4")
    ledger, settings = ledger_path(db), load_settings(config)
    with fetching(network, progress) as fetcher:
        planner = Planner(
            settings, fetcher.network.indexes, fetcher.http, own_files(ledger, receipt)
        )
        attestor = Attestor(fetcher.http, trusted_root, offline)
        strangers, recording = Strangers(fetcher, Lookup(ledger), attestor), Recording(now(), ())
        lookout = Lookout(ledger, planner, strangers, recording, config)
        # A release that is pulled later goes unchecked. Shards must all divide the same ledger.
        if all_releases and shard[1] == 1 and not receipt:
            lookout.pull()
        began_at = now()
        with reading(ledger) as store:
            seen = store.all_read()
            store.order.expect(Link(THIS_RUN, began_at, seen))
            must_exist = not (wait or all_releases)
            targets = Targets(Judge(store, began_at), planner, several(at), variables, must_exist)
            if all_releases:
                targets.add_all(in_version_order(store.releases()))
            elif len(named) == 1:
                targets.add_one(store.known(named[0]), named[0].written)
            else:
                add_selected(targets, select(store, settings, named, commit), by_commit=not named)
        if receipt:
            seen = seen + _latest_checks(targets.chosen)
        recording.began_at, recording.seen = began_at, seen
        report, is_urgent = CheckReport(began_at), True
        visiting = Visiting(strangers, shard, time.monotonic() + wait, receipt is None)
        try:
            try:
                visiting.visit_all(targets.chosen, recording, report)
                if all_releases and shard[0] == 1:
                    _seek_other_versions(lookout, several(at), report, may_pull=not receipt)
                is_urgent = bool(standing(report.findings))
            finally:
                recording.save(ledger, Path(receipt) if receipt else None, is_urgent=is_urgent)
        except KeyboardInterrupt:
            found = (f"{each.code}: {each.message}" for each in standing(report.findings))
            for line in filter(None, (*found, recording.failure)):
                fetcher.progress.notify(line)
            raise
    report.notes += attestor.notes
    return _result(targets, report, recording, is_share=shard[1] > 1, is_all=all_releases)


def _seek_other_versions(
    lookout: Lookout, at: Sequence[str], report: CheckReport, *, may_pull: bool
) -> None:
    if set(at) - {each.name for each in lookout.planner.settings.locations}:
        report.notes.append("unrecorded versions are sought only at locations that go by a name")
    lookout.read_hosts((), of_recorded=False, only=at)
    if may_pull:
        lookout.catch_up()
    lookout.look(rereads=True)
    failed = {each.code for each in report.findings}
    # That a host is down has been said for each of its files.
    report.findings += [e for e in lookout.findings if e.release or e.code not in failed]
    report.notes += lookout.notes


def _latest_checks(targets: Sequence[Target]) -> list[str]:
    """A receipt names these too, as it may be merged into a copy that lacks today's heads."""
    visits = (visit for each in targets for visit in each.verdict.inventory.history.visits)
    failures = (e for e in visits if any(one.outcome not in (None, ABSENT) for one in e.sightings))
    return [batch for each in failures for batch in each.occasions.latest][-1000:]


def _is_retired(target: Target) -> bool:
    """As a whole, or at one of the places that were visited."""
    verdict, visited = target.verdict, {each.label for each in target.locations}
    places = (each.place for each in verdict.places if each.place.address in visited)
    return bool(verdict.inventory.decisions.release_retirement) or any(
        each.retirements for each in places
    )


def _result(
    targets: Targets, report: CheckReport, recording: Recording, *, is_share: bool, is_all: bool
) -> CheckResult:
    findings = [*standing(report.findings), *targets.findings]
    is_earned = targets.rests_on_decision or report.rests_on_decision
    is_earned |= is_share and bool(waived(report.findings))  # The other shards hold the proof.
    releases = tuple(each.verdict.release for each in targets.chosen)
    unproved: list[Release | None] = []
    if len(releases) > 1 and not (is_all or is_share):
        # What one release proved says nothing of another that was asked about.
        answered = {each.release for each in findings}
        answered |= {each.release for each in report.locations if each.matched}
        silent = (each for each in targets.chosen if each.verdict.release not in answered)
        unproved += [each.verdict.release for each in silent if not _is_retired(each)]
    elif not (findings or is_earned or any(each.matched for each in report.locations)):
        unproved.append(releases[0] if len(releases) == 1 else None)
    message = "no artifact was verified, so nothing is proved"
    findings += [Finding("unchecked", message, release=each) for each in unproved]
    if recording.failure and not findings:
        raise LedgerError(recording.failure)
    notes = [*targets.notes, *report.notes, *filter(None, [recording.failure])]
    return CheckResult(
        findings=tuple(findings),
        waived=waived(report.findings),
        notes=tuple(dict.fromkeys(notes)),
        releases=releases,
        locations=tuple(report.locations),
        receipts=tuple(recording.receipts),
    )
