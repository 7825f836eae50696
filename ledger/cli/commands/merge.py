"""`ledger merge`."""

from typing import Annotated

from typer import Argument

import ledger
from ledger.cli.options import (
    Common,
)
from ledger.cli.output.outcome import Outcome
from ledger.cli.output.page import Line
from ledger.core.model import plural


def command(
    common: Common,
    paths: Annotated[
        list[str], Argument(metavar="PATH", help="Receipts, folders of them, other ledgers.")
    ],
) -> Outcome:
    """Take in receipts and other ledgers, in any order, any number of times.

    Example: ledger merge receipts/
    """
    result = ledger.merge(paths, db=common.db, config=common.config)
    releases = f" ({', '.join(map(str, result.releases))})" if result.releases else ""
    text = f"Merged {plural(result.batches, 'batch')}, {result.added:,} new{releases}"
    return Outcome(result, lambda: [Line(text, "heading")] if result.batches else [])
