"""`ledger checklist`."""

from collections.abc import Iterator
from typing import Annotated

from typer import Option

import ledger
from ledger.cli.options import (
    Common,
    Hosts,
    ReleaseArguments,
    SelectingCommit,
    Variables,
    key_values,
    one_or_several,
)
from ledger.cli.output.outcome import Outcome
from ledger.cli.output.page import Element, Line, Table, grid_table


def command(
    common: Common,
    hosts: Hosts,
    releases: ReleaseArguments = None,
    until: Annotated[
        str, Option("--until", metavar="STEP", help="Stop after build, sign or publish.")
    ] = "publish",
    var: Variables = None,
    commit: SelectingCommit = None,
) -> Outcome:
    """Show whether releases are completely built, signed and published.

    Example: ledger checklist demo@1.0 --until sign
    """
    result = ledger.checklist(
        one_or_several(releases),
        until=until,
        variables=key_values(var, "--var"),
        commit=commit,
        db=common.db,
        config=common.config,
        network=hosts.network,
    )

    results = result.results if isinstance(result, ledger.SeveralResult) else [result]
    is_several = isinstance(result, ledger.SeveralResult)
    next_steps = [
        f"Next, to {step.name}{f' {each.release}' if is_several else ''}: {step.next}"
        for each in results
        for step in each.steps
        if step.next
    ]

    def page() -> Iterator[Element]:
        for number, each in enumerate(results):
            yield from [Line("")] if number else ()
            yield from _page_of(each)

    return Outcome(result, page, names_releases=is_several, next_steps=next_steps)


def _page_of(result: ledger.ChecklistResult) -> Iterator[Element]:
    yield Line(str(result.release), "heading")
    yield from grid_table(result.grid)
    yield Line("")
    rows = [(s.name, s.state, s.summary) for s in result.steps]
    yield Table(("step", "state", "detail"), rows, states=[1])
    if result.changes:
        yield Line(f"Changed since {result.previous}:")
        yield from (Line(f"  {each}") for each in result.changes)
