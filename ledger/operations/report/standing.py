"""How one release stands, in brief. Every verdict in it is the judge's."""

from collections.abc import Mapping, Sequence

from msgspec import Struct, field

from ledger.core.findings import Finding, exit_code_of
from ledger.core.model import Release
from ledger.core.names.versions import order_key, split_at_version, version_order
from ledger.judge.step import StepVerdict

STATES = {1: "failed", None: "not evaluated", 3: "not established", 0: "ok"}
"""By the checklist's exit code, the most pressing first."""
UNCOUNTED = ("waived", "removed", "withdrawn")
"""The states of what is neither a fault nor a release of ours, and so is never ok."""


class Standing(Struct, frozen=True):
    """Without `steps`, `why` says what prevented them. `host_names` are by address."""

    release: Release
    steps: Mapping[str, StepVerdict] = field(default_factory=dict)
    why: str | None = None
    artifacts: int | None = None
    size: int | None = None
    recorded_at: str = ""
    is_adopted: bool = False
    is_retired: bool = False
    is_signed: bool = False
    is_withdrawn: bool = False
    is_stranger: bool = False
    """A host listed this version, and it was never recorded."""
    host_names: Mapping[str, str] = field(default_factory=dict)
    withdrawn_names: frozenset[str] = frozenset()

    @property
    def every_finding(self) -> list[Finding]:
        return [each for step in self.steps.values() for each in step.every_finding]

    @property
    def state(self) -> str:
        findings = (each for step in self.steps.values() for each in step.findings)
        code = exit_code_of(findings) if self.steps else None
        if code == 0 and self.is_stranger:
            return "waived" if self.every_finding else "removed"
        return "withdrawn" if code == 0 and self.is_withdrawn else STATES[code]

    @property
    def urgency(self) -> int:
        return (*STATES.values(), *UNCOUNTED).index(self.state)

    @property
    def tags(self) -> list[str]:
        tags = {"stranger": self.is_stranger, "adopted": self.is_adopted}
        return [tag for tag, holds in (tags | {"retired": self.is_retired}).items() if holds]

    @property
    def step_states(self) -> dict[str, str]:
        """A step that nothing was demanded of must not read as one that was proved."""
        is_empty = self.is_stranger or self.is_withdrawn
        is_unasked = {
            "build": is_empty or self.is_adopted,
            "sign": is_empty or (self.is_adopted and not self.is_signed),
            "publish": is_empty or self.is_retired,
        }
        return {
            name: STATES[exit_code_of(step.findings)]
            if step.findings
            else ("not asked" if is_unasked[name] else "passed")
            for name, step in self.steps.items()
        }

    def host_of(self, address: str) -> str:
        """What the addresses of all releases at one host have in common."""
        return self.host_names.get(address) or "*".join(
            split_at_version(address, self.release.version)
        )

    def is_about_stranger(self, finding: Finding) -> bool:
        is_served = (finding.step, finding.code) == ("publish", "unexpected")
        return is_served and finding.name not in self.withdrawn_names


def newest_first(standings: Sequence[Standing]) -> list[Standing]:
    """By project, then by version. Labels that are no versions, such as commits, go by time."""

    def place(each: Standing) -> tuple[object, ...]:
        version = each.release.version
        return version_order(version) if order_key(version) else (False, each.recorded_at, version)

    return sorted(sorted(standings, key=place, reverse=True), key=lambda e: e.release.project)


def newest_of_each_project(standings: Sequence[Standing]) -> list[Standing]:
    """A stranger is no release of ours, however high its version."""
    newest: dict[str, Standing] = {}
    for each in newest_first(standings):
        if not (each.is_stranger or each.is_withdrawn):
            newest.setdefault(each.release.project, each)
    return sorted(newest.values(), key=lambda each: each.urgency)
