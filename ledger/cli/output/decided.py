"""What a command that records a decision shows."""

from collections.abc import Iterator

import ledger
from ledger.cli.output.outcome import Outcome
from ledger.cli.output.page import Line


def decided(result: ledger.AmendResult, verb: str, *, revoke: bool) -> Outcome:
    """`verb` is `waived`, `withdrew` or `retired`."""

    def page() -> Iterator[Line]:
        noun = {"waived": "waiver", "withdrew": "withdrawal", "retired": "retirement"}[verb]
        action = f"revoked the {noun} of" if revoke else verb
        release = f" in {result.release}" if verb != "retired" else ""
        yield from (Line(f"{result.by} {action} {each}{release}") for each in result.subjects)

    return Outcome(result, page)
