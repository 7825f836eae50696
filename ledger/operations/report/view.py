"""What the page shows. Every verdict in it is the judge's."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from ledger.core.entries import Retirement
from ledger.core.findings import EXIT_CODES
from ledger.core.model import Release
from ledger.judge.inventory import Inventory
from ledger.operations.audit import AuditResult
from ledger.operations.checklist import ChecklistResult
from ledger.operations.report.changes import Changes
from ledger.operations.report.charts import Timeline
from ledger.operations.report.files import File, SearchIndex
from ledger.operations.report.groups import FindingGroup, Outage, group_findings, runs_of
from ledger.operations.report.standing import STATES, Standing, newest_of_each_project


class Caps(Struct, frozen=True):
    """The most that the page holds. Whatever is cut is counted where it was cut."""

    rows: int
    releases: int = 2000
    detailed: int = 8
    groups: int = 100
    findings: int = 1000
    """Shared out among the groups."""
    locations: int = 12
    grid_rows: int = 60
    grid_columns: int = 24
    few: int = 30
    characters: int = 1000
    members_compared: int = 100_000
    index_bytes: int = 4_000_000


class ReleaseDetails(Struct, frozen=True):
    """One release in full. It has no `checklist` if it could not be evaluated."""

    standing: Standing
    inventory: Inventory
    checklist: ChecklistResult | None
    files: Sequence[File]
    """The first few of `file_count`."""
    file_count: int
    timeline: Timeline | None
    changes: Changes

    @property
    def retirements(self) -> list[Retirement]:
        standing = self.inventory.decisions.retirements
        return [each.entry for each in standing if self.inventory.concerns_release(each)]

    @property
    def artifacts_by_build(self) -> Counter[str]:
        return Counter(build for each in self.inventory.artifacts for build in each.builds)


class Page(Struct, frozen=True, dict=True):
    """`has_moved` means that the ledger was written to while the page was being made.

    `standings` are by project, and newest first.
    """

    subject: Release | None
    ledger: Path
    settings: Path | None
    variables: dict[str, str]
    written_at: str
    audit: AuditResult
    caps: Caps
    index: SearchIndex
    has_moved: bool = False
    standings: Sequence[Standing] = ()
    outages: Sequence[Outage] = ()
    detailed: Sequence[ReleaseDetails] = ()

    @cached_property
    def tally(self) -> dict[str, int]:
        """The most pressing state first."""
        counts = Counter(each.state for each in self.standings)
        return {state: counts[state] for state in STATES.values() if counts[state]}

    @cached_property
    def newest(self) -> list[Standing]:
        return newest_of_each_project(self.standings)

    @cached_property
    def groups(self) -> list[FindingGroup]:
        return group_findings(self.standings)

    @property
    def faults(self) -> list[FindingGroup]:
        """What makes a release fail."""
        return [e for e in self.groups if e.first.reason is None and EXIT_CODES[e.first.code] == 1]

    @property
    def wrong_since(self) -> str | None:
        return min(filter(None, (each.since for each in self.faults)), default=None)

    @property
    def runs(self) -> list[list[Standing]]:
        """Of the releases that fit on the page. Sound ones are the first to be left out."""
        pressing = sorted(self.standings, key=lambda each: each.urgency)[: self.caps.releases]
        kept = {each.release for each in (*pressing, *self.newest[: self.caps.few])}
        return runs_of([each for each in self.standings if each.release in kept])
