"""What the page shows. Every verdict in it is the judge's."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ledger.core.artifacts import Artifact
from ledger.core.entries import Retirement
from ledger.core.findings import EXIT_CODES, Finding
from ledger.core.model import Release
from ledger.judge.inventory import Inventory
from ledger.judge.publish.incidents import Incident
from ledger.operations.audit import AuditResult
from ledger.operations.checklist import ChecklistResult
from ledger.operations.diff.compare import DiffResult
from ledger.operations.report.charts import SizeBar, Timeline

STATES = {1: "failed", None: "not evaluated", 3: "not established", 0: "ok"}
"""By the checklist's exit code, the most pressing first."""


@dataclass(frozen=True)
class Caps:
    """The most that the page holds. Whatever is cut is counted where it was cut."""

    rows: int
    releases: int = 2000
    detailed: int = 12
    findings: int = 1000
    locations: int = 12
    grid_rows: int = 60
    grid_columns: int = 24
    members: int = 30
    characters: int = 600
    artifacts_for_members: int = 1000

    @property
    def pairs(self) -> int:
        return self.rows // 8


@dataclass(frozen=True)
class Standing:
    """One release in brief. Without a `checklist`, `why` says what prevented it."""

    release: Release
    checklist: ChecklistResult | None = None
    why: str | None = None
    artifacts: int | None = None
    size: int | None = None
    recorded_at: str = ""
    is_adopted: bool = False
    is_retired: bool = False

    @property
    def state(self) -> str:
        return STATES[self.checklist.exit_code if self.checklist else None]

    @property
    def urgency(self) -> int:
        return list(STATES.values()).index(self.state)


@dataclass(frozen=True)
class ReleaseDetails:
    """One release in full. `no_changes` says why there are no `changes`."""

    standing: Standing
    inventory: Inventory
    deliverables: Sequence[Artifact]
    timeline: Timeline | None
    incidents: Sequence[tuple[str, Incident]]
    """Each with its location; the open ones last."""
    previous: Release | None
    sizes: Sequence[SizeBar] = ()
    changes: DiffResult | None = None
    no_changes: str | None = None

    @property
    def retirements(self) -> list[Retirement]:
        standing = self.inventory.decisions.retirements
        return [each.entry for each in standing if self.inventory.concerns_release(each)]

    @property
    def set_aside(self) -> int:
        """Artifacts that are ignored, or only packaging."""
        return len(self.inventory.artifacts) - len(self.deliverables)

    @property
    def artifacts_by_build(self) -> Counter[str]:
        return Counter(build for each in self.inventory.artifacts for build in each.builds)


@dataclass(frozen=True)
class Page:
    """`has_moved` means that the ledger was written to while the page was being made."""

    subject: Release | None
    ledger: Path
    settings: Path | None
    variables: dict[str, str]
    written_at: str
    audit: AuditResult
    has_moved: bool
    standings: Sequence[Standing]
    detailed: Sequence[ReleaseDetails]
    caps: Caps

    @property
    def tally(self) -> list[tuple[str, int]]:
        counts = Counter(each.state for each in self.standings)
        return [(state, counts[state]) for state in STATES.values() if counts[state]]

    @property
    def findings(self) -> list[tuple[Release, Finding]]:
        """Integrity findings first, so that a cap cuts them last; waived ones at the end."""
        found = [
            (each.release, finding)
            for each in self.standings
            if each.checklist
            for finding in (*each.checklist.findings, *each.checklist.waived)
        ]
        return sorted(found, key=lambda row: (row[1].reason is not None, EXIT_CODES[row[1].code]))
