"""Presenting a command's result, in the same way for all of them."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from msgspec import Struct

from ledger.cli.output import terminal
from ledger.cli.output.page import Element, Line, printable
from ledger.cli.output.verdict import verdict_lines
from ledger.core.addresses import conceal, conceal_typed
from ledger.core.errors import LedgerError
from ledger.core.findings import Finding, Result
lazy from ledger.cli.output import github_actions
lazy from ledger.cli.output.as_json import json_text
lazy from ledger.cli.output.github_actions import refuse_commands_in
lazy from ledger.operations.shared.selection import about


class Outcome(Struct, frozen=True):
    """`page` draws the result for people. `data`, if any, is printed in its place, exactly."""

    result: Result
    page: Callable[[], Iterable[Element]]
    data: str | None = None
    exit_code: int = 0
    """Counts beside the result's own, by the same rule: 1 wins over 3."""
    names_releases: bool = False
    """Whether people must be told which of several releases each finding is about."""
    next_steps: Sequence[str] = ()
    """Printed last, where they cannot scroll away."""


def present(command: str, outcome: Outcome, *, as_json: bool) -> int:
    result = _for_people(outcome)
    is_for_people = not as_json and outcome.data is None
    next_steps = list(map(Line, outcome.next_steps))
    if as_json:
        terminal.write(json_text(outcome.result))
    elif outcome.data is not None:
        if _on_github_actions():
            refuse_commands_in(outcome.data)
        terminal.write_data(outcome.data)
        terminal.warn("".join(f"{printable(line.text)}\n" for line in verdict_lines(result)))
    else:
        terminal.show([*outcome.page(), *verdict_lines(result), *next_steps])
    if _on_github_actions():
        write = terminal.write if is_for_people else terminal.warn
        write(github_actions.annotations(result.findings))
        title = Line(f"ledger {command}: {'ok' if result.ok else 'not ok'}", "heading")
        verdict = verdict_lines(result, grouped=False)
        github_actions.append_summary([title, *verdict, *outcome.page(), *next_steps])
    return min(filter(None, (result.exit_code, outcome.exit_code)), default=0)


def present_failure(message: str, code: str | None, *, as_json: bool) -> None:
    """`code` is set where the failure amounts to a finding."""
    message = conceal_typed(message)
    finding = Finding(code or "error", message)
    terminal.warn(printable(f"{finding.code}: {message}") + "\n")
    if as_json:
        findings = [finding] if code else []
        with suppress(LedgerError):  # It has been said on standard error.
            terminal.write(json_text({"ok": False, "findings": findings, "error": message}))
    if _on_github_actions():
        terminal.warn(github_actions.annotations([finding]))
        github_actions.append_summary([Line(f"ledger: {finding.code}", "heading"), Line(message)])


def _for_people(outcome: Outcome) -> Result:
    result = outcome.result

    def told(findings: tuple[Finding, ...]) -> tuple[Finding, ...]:
        if not outcome.names_releases:
            return findings
        return tuple(replace(e, message=about(e.release, e.message)) for e in findings)

    notes = tuple(map(conceal, result.notes))
    return Result(findings=told(result.findings), waived=told(result.waived), notes=notes)


def _on_github_actions() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"
