"""`ledger checklist`."""

from collections.abc import Iterator
from typing import Annotated

from typer import Option

import ledger
from ledger.cli.options import (
    Commit,
    Common,
    Hosts,
    ReleaseArgument,
    Variables,
    key_values,
)
from ledger.cli.output.outcome import Outcome
from ledger.cli.output.page import Element, Line, Table, grid_table


def command(
    common: Common,
    hosts: Hosts,
    release: ReleaseArgument,
    until: Annotated[
        str, Option("--until", metavar="STEP", help="Stop after build, sign or publish.")
    ] = "publish",
    var: Variables = None,
    commit: Commit = None,
) -> Outcome:
    """Show whether a release is completely built, signed and published.

    Example: ledger checklist demo@1.0 --until sign
    """
    result = ledger.checklist(
        release,
        until=until,
        variables=key_values(var, "--var"),
        commit=commit,
        db=common.db,
        config=common.config,
        network=hosts.network,
    )

    def page() -> Iterator[Element]:
        yield Line(str(result.release), "heading")
        yield from grid_table(result.grid)
        yield Line("")
        rows = [(s.name, "passed" if s.ok else "failed", s.summary) for s in result.steps]
        yield Table(("step", "state", "detail"), rows, states=[1])
        yield from (
            Line(f"Next, to {step.name}: {step.next}") for step in result.steps if step.next
        )

    return Outcome(result, page)
