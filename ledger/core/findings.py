"""Findings, and the result that every operation returns."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from ledger.core.model import Release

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
    "other-commit": 1,
    "yanked": 1,
    "mislabelled": 1,
    "forbidden": 1,
    "unreachable": 3,
    "expired": 3,
    "unmeasured": 3,
    "unchecked": 3,
    "unsigned": 3,
    "weak-digest": 3,
}
WAIVABLE = (
    "missing",
    "unexpected",
    "renamed",
    "bad-archive",
    "other-commit",
    "yanked",
    "mislabelled",
    "forbidden",
)


@dataclass(frozen=True)
class Finding:
    """One thing that is wrong or unknown. `reason` and `by` are set where a decision excuses it.

    `sha256` is that of the bytes in question, and `remedy` the gentlest command that ends it.
    A finding about a file's contents has the name of its `rule`.
    """

    code: str
    message: str
    name: str | None = None
    location: str | None = None
    variant: dict[str, str] | None = None
    reason: str | None = None
    by: str | None = None
    release: Release | None = None
    step: str | None = None
    sha256: str | None = None
    since: str | None = None
    rule: str | None = None
    remedy: str | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True, kw_only=True)
class Result:
    """What an operation established. Notes inform, and never change the verdict."""

    findings: tuple[Finding, ...] = ()
    waived: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        return not self.findings

    def __bool__(self) -> bool:
        """Otherwise `if ledger.check(...):` would pass whatever was found."""
        return self.ok

    @property
    def exit_code(self) -> int:
        return exit_code_of(self.findings)


def exit_code_of(findings: Iterable[Finding]) -> int:
    """0, 1 or 3; an integrity finding wins over one that could not be established."""
    return min((EXIT_CODES[finding.code] for finding in findings), default=0)


def tone_of(state: str) -> Literal["good", "bad", "unknown", "waived"]:
    """How a finding's code, or the state of a cell or step, is shown. A new one is never good."""
    if state in ("ok", "passed", "intact"):
        return "good"
    if state in ("failed", "unbuilt") or EXIT_CODES.get(state) == 1:
        return "bad"
    return "waived" if state in ("waived", "removed") else "unknown"
