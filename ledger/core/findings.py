"""Findings, and the result that every operation returns."""

from dataclasses import dataclass
from typing import Literal

EXIT_CODES = {
    "mismatch": 1,
    "missing": 1,
    "unexpected": 1,
    "renamed": 1,
    "conflict": 1,
    "bad-archive": 1,
    "bad-signature": 1,
    "tampered": 1,
    "failed-build": 1,
    "unreachable": 3,
    "expired": 3,
    "unmeasured": 3,
    "unchecked": 3,
    "unsigned": 3,
    "weak-digest": 3,
}
WAIVABLE = ("missing", "unexpected", "renamed", "bad-archive")


@dataclass(frozen=True)
class Finding:
    """One thing that is wrong or unknown. `reason` is set once it has been waived."""

    code: str
    message: str
    name: str | None = None
    location: str | None = None
    variant: dict[str, str] | None = None
    reason: str | None = None


@dataclass(frozen=True, kw_only=True)
class Result:
    """What an operation established. Notes inform, and never change the verdict."""

    findings: tuple[Finding, ...] = ()
    waived: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        return not self.findings

    @property
    def exit_code(self) -> int:
        """0, 1 or 3; an integrity finding wins over one that could not be established."""
        return min((EXIT_CODES[finding.code] for finding in self.findings), default=0)


def tone_of(state: str) -> Literal["good", "bad", "unknown", "waived"]:
    """How a finding's code, or the state of a cell or step, is shown. A new one is never good."""
    if state in ("ok", "passed", "intact"):
        return "good"
    if state in ("failed", "unbuilt") or EXIT_CODES.get(state) == 1:
        return "bad"
    return "waived" if state == "waived" else "unknown"
