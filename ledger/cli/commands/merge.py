"""`ledger merge`."""

from typing import Annotated

from typer import Argument

import ledger
from ledger.cli.options import Common
from ledger.cli.output.outcome import Outcome
from ledger.cli.output.page import Line
from ledger.cli.output.recorded import releases_text
from ledger.core.model import plural


def command(
    common: Common,
    paths: Annotated[
        list[str], Argument(metavar="PATH", help="A receipt, a folder of them, or a ledger.")
    ],
) -> Outcome:
    """Add receipts and other ledgers to this one. Order and repeats do not matter.

    Example: ledger merge receipts/
    """
    result = ledger.merge(paths, db=common.db, config=common.config)
    releases = f" ({releases_text(result.releases)})" if result.releases else ""
    text = f"Merged {plural(result.batches, 'batch')}, {result.added:,} new{releases}"
    return Outcome(result, lambda: [Line(text, "heading")] if result.batches else [])
