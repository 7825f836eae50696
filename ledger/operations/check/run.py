"""Re-downloading a release's artifacts, and recording what each location serves."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from zlib import crc32

from ledger.core.artifacts import Artifact
from ledger.core.errors import LedgerError
from ledger.core.findings import Finding, Result
from ledger.core.history import History
from ledger.core.model import Release, some_of
from ledger.core.names.versions import looks_like_commit
from ledger.core.settings.load import load_settings
from ledger.core.text import StrPath
from ledger.operations.check.explain import explain_mismatches
from ledger.operations.check.progress import LocationProgress, first_measurements
from ledger.operations.check.report import CheckReport, LocationReport
from ledger.operations.check.survey import LocationSurvey
from ledger.operations.record.save import archive_entries
from ledger.operations.shared.context import (
    Fetcher,
    Network,
    Progress,
    fetching,
    own_files,
    several,
)
from ledger.operations.shared.locations import Location, Locator
from ledger.store.batches import seal
from ledger.store.database import ledger_path, preload_writer, reading, writing
from ledger.store.receipts import write_receipt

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
    ledger, specs = ledger_path(db), several(at)
    report = CheckReport(ledger, load_settings(config))
    with reading(ledger) as store:
        releases = store.releases() if release is None else [Release.parse(release)]
    unlocated: dict[Release, LedgerError] = {}
    with fetching(network, progress) as fetcher:
        run = _Run(ledger, receipt, fetcher, shard, time.monotonic() + wait)
        for each in releases:
            with reading(ledger) as store:
                history = store.known_history(each)
            locator = Locator(history, report.settings, fetcher, own_files(ledger, receipt))
            try:
                if all_releases and (reason := _reason_to_skip(locator, specs)):
                    report.notes.append(f"{each} was not checked: {reason}")
                    continue
                if specs:
                    locations = locator.named(specs, must_exist=not (wait or all_releases))
                else:
                    locations = _default_locations(locator, report)
            except LedgerError as error:  # One release must not keep the others from their check.
                unlocated[each] = error
                continue
            report.add(history, run.check(history, locations))
    if unlocated and not report.locations:
        raise next(iter(unlocated.values()))
    report.findings += [Finding("unchecked", f"{each}: {why}") for each, why in unlocated.items()]
    if not report.findings and not any(location.matched for location in report.locations):
        report.findings.append(
            Finding("unchecked", "no artifact was verified, so nothing is proved")
        )
    return CheckResult(
        findings=tuple(report.findings),
        waived=tuple(report.waived),
        notes=tuple(dict.fromkeys(report.notes)),
        locations=tuple(report.locations),
        receipts=tuple(run.receipts),
    )


def _reason_to_skip(locator: Locator, specs: Sequence[str]) -> str | None:
    if not locator.history.artifacts:
        return "all of it is withdrawn"
    if looks_like_commit(locator.history.release.version):
        return "it is a build of a commit, not yet promoted"
    return None if specs or locator.default() else "it has no known location"


def _default_locations(locator: Locator, report: CheckReport) -> list[Location]:
    """The settings may leave artifacts out on purpose. The places of collection cannot."""
    release, locations = locator.history.release, locator.default()
    cure = "Name one with --at, or in ledger.toml"
    if not locations and locator.history.artifacts:
        raise LedgerError(f"{release} has no known location. {cure}")
    if left_out := locator.left_out(locations):
        message = f"{release} has no known location for {some_of(left_out)}. {cure}"
        if any(location.alias for location in locations):
            report.notes.append(message)
        else:
            report.findings.append(Finding("unchecked", message))
    return locations


@dataclass
class _Run:
    """One call of `check`, over any number of releases."""

    ledger: Path
    receipt: StrPath | None
    fetcher: Fetcher
    shard: tuple[int, int]
    deadline: float
    receipts: list[Path] = field(default_factory=list)

    def check(self, history: History, locations: Sequence[Location]) -> list[LocationProgress]:
        tallies = [LocationProgress(history.release, location) for location in locations]
        try:
            self._visit_until_settled(history, tallies)
            for tally in tallies:
                if mismatches := tally.having("mismatch"):
                    for observation in explain_mismatches(
                        mismatches, history, self.ledger, self.fetcher
                    ):
                        tally.note(observation)
        finally:
            self._save(tallies)
        return tallies

    def _visit_until_settled(self, history: History, tallies: Sequence[LocationProgress]) -> None:
        share = _share_of(history, *self.shard)
        pause = 1.0
        while True:
            for tally in tallies:
                self._visit(history, tally, share)
            tallies = [tally for tally in tallies if tally.is_waiting]
            left = self.deadline - time.monotonic()
            if not tallies or left <= 0:
                return
            self.fetcher.progress.notify(
                f"{tallies[0].location.label} does not serve everything yet: "
                f"waiting up to {left:.0f} s more"
            )
            time.sleep(min(pause, left))
            pause = min(1.5 * pause, _LONGEST_PAUSE)

    def _visit(self, history: History, tally: LocationProgress, share: Sequence[Artifact]) -> None:
        tally.forget_listing()
        # Fixed beforehand: a right copy must not settle an artifact before a wrong one is seen.
        due = {id(each) for each in share if not tally.is_settled(each)}
        visit = LocationSurvey(
            tally.location,
            history,
            self.fetcher,
            lambda artifact: id(artifact) in due,
            reports_extras=self.shard[0] == 1,
        )
        for observation in visit.observations():
            tally.note(observation)
            if not self.receipt:
                preload_writer()  # While the other downloads go on, rather than after them.
        tally.listed_at, tally.notes = visit.listed_at, visit.notes

    def _save(self, tallies: Sequence[LocationProgress]) -> None:
        records, archives = first_measurements(tallies)
        entries = [*(entry for tally in tallies for entry in tally.entries()), *records]
        if not entries:
            return
        if self.receipt:
            batch = seal("check", entries + archive_entries(archives, None))
            self.receipts.append(write_receipt(Path(self.receipt), batch))
        else:
            with writing(self.ledger) as store:
                store.append("check", entries + archive_entries(archives, store))


def _share_of(history: History, index: int, count: int) -> list[Artifact]:
    """Deals the artifacts out in turn. Each release starts elsewhere, so small ones spread too."""
    start = crc32(str(history.release).encode())
    return [each for n, each in enumerate(history.artifacts, start) if n % count == index - 1]
