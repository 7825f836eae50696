"""The answer for one step of a release."""

from collections.abc import Iterable

from msgspec import Struct

from ledger.core.findings import EXIT_CODES, Finding, exit_code_of

STEPS = ("build", "sign", "publish")
_STATES = {0: "passed", 1: "failed", 3: "unproved"}


class StepVerdict(Struct, frozen=True, kw_only=True):
    """`every_finding` includes those that a decision excuses."""

    every_finding: tuple[Finding, ...]
    summary: str = ""
    notes: tuple[str, ...] = ()

    @property
    def findings(self) -> tuple[Finding, ...]:
        return standing(self.every_finding)

    @property
    def waived(self) -> tuple[Finding, ...]:
        return waived(self.every_finding)

    @property
    def state(self) -> str:
        return _STATES[exit_code_of(self.findings)]

    @property
    def remedy(self) -> str | None:
        """That of the first among the gravest findings."""
        first = min(self.findings, key=lambda each: EXIT_CODES[each.code], default=None)
        return first.remedy if first else None


def standing(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(each for each in findings if each.reason is None)


def waived(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(each for each in findings if each.reason is not None)
