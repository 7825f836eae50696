"""The commands that judge a release: check and checklist."""

import re
from collections.abc import Iterator
from typing import Annotated

from typer import Argument, Option

import ledger
from ledger.cli.options import (
    Commit,
    Common,
    Hosts,
    Receipt,
    ReleaseArgument,
    Variables,
    key_values,
    seconds,
)
from ledger.cli.outcome import Outcome
from ledger.cli.page import Block, Line, Table, grid_table
from ledger.cli.progress import shown_progress
from ledger.core.model import plural


def check_command(
    common: Common,
    hosts: Hosts,
    release: Annotated[str | None, Argument(metavar="RELEASE", help="PROJECT@VERSION.")] = None,
    all_releases: Annotated[bool, Option("--all", help="Every release in the ledger.")] = False,
    at: Annotated[
        list[str] | None,
        Option(
            "--at",
            metavar="LOCATION",
            help="A folder, base URL, template with {name}, other source, or configured name. "
            "Default: the configured locations, else where the release was collected from.",
        ),
    ] = None,
    wait: Annotated[
        str, Option("--wait", metavar="DURATION", help="Keep asking for what is not there yet.")
    ] = "0s",
    shard: Annotated[str, Option("--shard", metavar="I/N", help="Check one share of N.")] = "1/1",
    receipt: Receipt = None,
) -> Outcome:
    """Download every artifact again, and compare it with what was recorded.

    Example: ledger check demo@1.0 --at pypi:demo==1.0 --at https://example.org/files/
    """
    share = re.fullmatch(r"(\d{1,9})/(\d{1,9})", shard)
    if not share:
        raise ledger.LedgerError(f"--shard {shard} is not I/N, as in --shard 2/4")
    with shown_progress() as progress:
        result = ledger.check(
            release,
            at=at or (),
            all_releases=all_releases,
            wait=seconds(wait, "--wait"),
            shard=(int(share[1]), int(share[2])),
            receipt=receipt,
            db=common.db,
            config=common.config,
            network=hosts.network,
            progress=progress,
        )

    def page() -> Iterator[Block]:
        for each in result.locations:
            place = f"{each.name} ({each.location})" if each.name else each.location
            verdict = "not ok" if not each.ok else "ok" if each.matched else "nothing verified"
            yield Line(
                f"{each.release} at {place}: {verdict}, "
                f"{each.matched:,} of {plural(each.checked, 'artifact')} match",
                "good" if verdict == "ok" else "bad",
            )
            if not (all_releases and each.ok):
                yield from grid_table(each.grid)
        yield from (Line(f"Wrote {path}") for path in result.receipts)

    return Outcome(result, page)


def checklist_command(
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

    def page() -> Iterator[Block]:
        yield Line(str(result.release), "heading")
        yield from grid_table(result.grid)
        yield Line("")
        rows = [(s.name, "passed" if s.ok else "failed", s.summary) for s in result.steps]
        yield Table(("step", "state", "detail"), rows, of_states=True)
        yield from (
            Line(f"Next, to {step.name}: {step.next}") for step in result.steps if step.next
        )

    return Outcome(result, page)
