"""`ledger check`."""

import re
from collections.abc import Iterator
from typing import Annotated

from typer import Option

import ledger
from ledger.cli.options import (
    BuiltFrom,
    Common,
    Hosts,
    Offline,
    Receipt,
    ReleaseArguments,
    TrustedRoot,
    Variables,
    key_values,
)
from ledger.cli.output.outcome import Outcome
from ledger.cli.output.page import Element, Line, grid_table
from ledger.cli.output.progress import shown_progress
from ledger.core.clock import parse_duration
from ledger.core.model import plural


def command(
    common: Common,
    hosts: Hosts,
    releases: ReleaseArguments = None,
    commit: BuiltFrom = None,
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
        str, Option("--wait", metavar="DURATION", help="Wait this long for files to appear.")
    ] = "0s",
    shard: Annotated[
        str, Option("--shard", metavar="I/N", help="Check part I of N of the files.")
    ] = "1/1",
    receipt: Receipt = None,
    var: Variables = None,
    trusted_root: TrustedRoot = None,
    offline: Offline = False,
) -> Outcome:
    """Download every artifact again, and compare it with what was recorded.

    Example: ledger check demo@1.0 --at pypi:demo==1.0 --at https://example.org/files/
    """
    share = re.fullmatch(r"(\d{1,9})/(\d{1,9})", shard)
    if not share:
        raise ledger.LedgerError(f"--shard {shard} is not I/N, as in --shard 2/4")
    with shown_progress() as progress:
        result = ledger.check(
            releases,
            commit=commit,
            at=at or (),
            all_releases=all_releases,
            wait=parse_duration(wait, "--wait"),
            shard=(int(share[1]), int(share[2])),
            receipt=receipt,
            variables=key_values(var, "--var"),
            db=common.db,
            config=common.config,
            trusted_root=trusted_root,
            offline=offline,
            network=hosts.network,
            progress=progress,
        )

    def page() -> Iterator[Element]:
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

    return Outcome(result, page, names_releases=commit is not None or len(releases or ()) > 1)
