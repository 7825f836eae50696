"""`ledger sync`."""

from typing import Annotated

from typer import Argument, Option

import ledger
from ledger.cli.options import Common, Timeout, Transfers
from ledger.cli.output.outcome import Outcome
from ledger.cli.output.page import Line
from ledger.cli.output.progress import shown_progress
from ledger.core.model import plural


def command(
    common: Common,
    home: Annotated[
        str | None,
        Argument(
            metavar="HOME",
            help="A folder, git:REMOTE[#BRANCH] or s3://BUCKET/PREFIX/. "
            "Default: home in ledger.toml.",
        ),
    ] = None,
    pull: Annotated[bool, Option("--pull", help="Download only, and upload nothing.")] = False,
    timeout: Timeout = None,
) -> Outcome:
    """Download new history from the ledger's home, and upload what is new here.

    Example: ledger sync git:origin#ledger
    """
    network = Transfers(timeout=timeout).network
    with shown_progress() as progress:
        result = ledger.sync(
            home, pull=pull, db=common.db, config=common.config, network=network, progress=progress
        )
    added = "" if pull else f", added {result.pushed:,}"
    text = (
        f"{result.home}: took {plural(result.pulled, 'batch')}{added}; "
        f"the ledger has {result.batches:,}"
    )
    return Outcome(result, lambda: [Line(text, "heading")])
