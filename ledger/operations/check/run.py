"""Re-downloading a release's artifacts, and recording what each location serves."""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from zlib import crc32

from ledger.core.artifacts import Key
from ledger.core.clock import now
from ledger.core.errors import LedgerError
from ledger.core.findings import Finding, Result
from ledger.core.items import ABSENT
from ledger.core.model import Release
from ledger.core.names.versions import in_version_order
from ledger.core.order import Link
from ledger.core.settings.load import load_settings
from ledger.core.text import StrPath
from ledger.judge.inventory import Inventory
from ledger.judge.step import standing, waived
from ledger.judge.verdict import Judge
from ledger.operations.check.explain import explain_mismatches
from ledger.operations.check.lookup import Lookup
from ledger.operations.check.others import OtherFiles
from ledger.operations.check.progress import LocationProgress
from ledger.operations.check.recording import Recording
from ledger.operations.check.report import THIS_RUN, CheckReport, LocationReport
from ledger.operations.check.survey import LocationSurvey
from ledger.operations.check.targets import Target, Targets
from ledger.operations.shared.context import (
    Fetcher,
    Network,
    Progress,
    fetching,
    own_files,
    several,
)
from ledger.operations.shared.planning import Planner
from ledger.store.database import ledger_path, preload_writer, reading

_LONGEST_PAUSE = 30.0


@dataclass(frozen=True, kw_only=True)
class CheckResult(Result):
    locations: tuple[LocationReport, ...] = ()
    receipts: tuple[Path, ...] = ()


def check(
    release: str | Release | None = None,
    *,
    at: StrPath | Iterable[StrPath] = (),
    all_releases: bool = False,
    wait: float = 0.0,
    shard: tuple[int, int] = (1, 1),
    receipt: StrPath | None = None,
    variables: Mapping[str, str] | None = None,
    db: StrPath | None = None,
    config: StrPath | None = None,
    network: Network | None = None,
    progress: Progress | None = None,
) -> CheckResult:
    """Download each artifact at each location and compare. `wait` is in seconds.

    The checks that had finished are recorded even if this is interrupted.
    """
    if (release is None) != all_releases:
        raise LedgerError("name one release to check, or give --all")
    if not 1 <= shard[0] <= shard[1]:
        raise LedgerError("--shard I/N counts from 1: --shard 1/4 to --shard 4/4")
    ledger, settings, began_at = ledger_path(db), load_settings(config), now()
    with fetching(network, progress) as fetcher:
        planner = Planner(
            settings, fetcher.network.indexes, fetcher.http, own_files(ledger, receipt)
        )
        with reading(ledger) as store:
            seen = [*store.heads(), *(each.stem for each in store.unsaved)]
            store.order.expect(Link(THIS_RUN, began_at, seen))
            must_exist = not (wait or all_releases)
            targets = Targets(Judge(store, began_at), planner, several(at), variables, must_exist)
            if release is None:
                targets.add_all(in_version_order(store.releases()))
            else:
                targets.add_one(store.known(release), Release.parse(release).written)
        if receipt:
            seen = seen + _latest_checks(targets.chosen)
        recording, report = Recording(began_at, seen), CheckReport(began_at)
        folder = Path(receipt) if receipt else None
        run = _Run(fetcher, Lookup(ledger), shard, time.monotonic() + wait, ledger, folder)
        try:
            run.visit_all(targets.chosen, recording, report)
        except KeyboardInterrupt:
            found = (f"{each.code}: {each.message}" for each in standing(report.findings))
            for line in filter(None, (*found, recording.failure)):
                fetcher.progress.notify(line)
            raise
    return _result(targets, report, recording, is_share=shard[1] > 1)


def _latest_checks(targets: Sequence[Target]) -> list[str]:
    """A receipt names these too, as it may be merged into a copy that lacks today's heads."""
    visits = (visit for each in targets for visit in each.verdict.inventory.history.visits)
    failures = (e for e in visits if any(one.outcome not in (None, ABSENT) for one in e.sightings))
    return [batch for each in failures for batch in each.occasions.latest][-1000:]


def _result(
    targets: Targets, report: CheckReport, recording: Recording, *, is_share: bool
) -> CheckResult:
    findings = [*standing(report.findings), *targets.findings]
    is_earned = targets.rests_on_decision or report.rests_on_decision
    is_earned |= is_share and bool(waived(report.findings))  # The other shards hold the proof.
    if not (findings or is_earned or any(each.matched for each in report.locations)):
        release = targets.chosen[0].verdict.release if len(targets.chosen) == 1 else None
        message = "no artifact was verified, so nothing is proved"
        findings.append(Finding("unchecked", message, release=release))
    if recording.failure and not findings:
        raise LedgerError(recording.failure)
    notes = [*targets.notes, *report.notes, *filter(None, [recording.failure])]
    return CheckResult(
        findings=tuple(findings),
        waived=waived(report.findings),
        notes=tuple(dict.fromkeys(notes)),
        locations=tuple(report.locations),
        receipts=tuple(recording.receipts),
    )


@dataclass(frozen=True)
class _Run:
    """One call of `check`, over any number of releases."""

    fetcher: Fetcher
    lookup: Lookup
    shard: tuple[int, int]
    deadline: float
    ledger: Path
    receipts: Path | None

    def visit_all(
        self, targets: Sequence[Target], recording: Recording, report: CheckReport
    ) -> None:
        is_urgent = True
        try:
            for target in targets:
                visited = [LocationProgress(target.verdict.release, e) for e in target.locations]
                try:
                    self.visit_until_settled(target, visited)
                finally:
                    measured = recording.add(target, visited)
                report.add(target, visited, measured)
            is_urgent = bool(standing(report.findings))
        finally:
            recording.save(self.ledger, self.receipts, is_urgent=is_urgent)

    def visit_until_settled(self, target: Target, visited: Sequence[LocationProgress]) -> None:
        inventory = target.verdict.inventory
        share, pause, waiting = _share_of(inventory, *self.shard), 1.0, visited
        while True:
            for each in waiting:
                self._visit(target, each, share)
            waiting = [each for each in waiting if _is_worth_waiting(target, each)]
            left = self.deadline - time.monotonic()
            if not waiting or left <= 0:
                break
            self.fetcher.progress.notify(
                f"{waiting[0].location.label} does not serve everything yet: "
                f"waiting up to {left:.0f} s more"
            )
            time.sleep(min(pause, left))
            pause = min(1.5 * pause, _LONGEST_PAUSE)
        for each in visited:
            if mismatches := [one for one in each.having("mismatch") if one.artifact]:
                for explained in explain_mismatches(
                    mismatches, inventory, self.lookup, self.fetcher
                ):
                    each.note(explained)

    def _visit(self, target: Target, progress: LocationProgress, share: set[Key]) -> None:
        progress.forget_listing()
        location = progress.location
        # Fixed beforehand: a right copy must not settle an artifact before a wrong one is seen.
        due = {e.key for e in location.expected if e.key in share and not progress.is_settled(e)}
        survey = LocationSurvey(
            OtherFiles(location, target.verdict, self.fetcher, self.lookup),
            lambda artifact: artifact.key in due,
            is_first_share=self.shard[0] == 1,
            doubted=target.doubted.get(location.label, ()),
        )
        is_loaded = self.receipts is not None
        for observation in survey.observations():
            progress.note(observation)
            progress.is_draft = survey.is_draft
            if not is_loaded:
                preload_writer()  # While the other downloads go on, rather than after them.
                is_loaded = True
        progress.is_listed, progress.notes = survey.is_listed, survey.notes


def _is_worth_waiting(target: Target, progress: LocationProgress) -> bool:
    is_retired = target.verdict.inventory.decisions.release_retirement
    excused = target.excused.get(progress.location.label, set())
    return not is_retired and bool(progress.waits_for() - excused)


def _share_of(inventory: Inventory, index: int, count: int) -> set[Key]:
    """Deals the artifacts out in turn. Each release starts elsewhere, so small ones spread too."""
    start = crc32(str(inventory.release).encode())
    return {each.key for n, each in enumerate(inventory.artifacts, start) if n % count == index - 1}
