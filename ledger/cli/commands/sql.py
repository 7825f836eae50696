"""`ledger sql`."""

from typing import Annotated

from typer import Argument, Option

import ledger
from ledger.cli.options import Common, ReleaseOption, key_values
from ledger.cli.output.as_json import sql_value
from ledger.cli.output.outcome import Outcome
from ledger.cli.output.page import Table
from ledger.core.errors import LedgerError
lazy from ledger.listings.spreadsheet import csv_text


def command(
    common: Common,
    query: Annotated[
        str | None,
        Argument(
            metavar="QUERY",
            help="A SELECT, or a question: files, origin, gaps, strangers, two-contents, "
            "agreement, last-match, incidents, decisions, uses.",
        ),
    ] = None,
    release: ReleaseOption = None,
    param: Annotated[
        list[str] | None, Option("--param", metavar="K=V", help="The value of :K in the query.")
    ] = None,
    csv: Annotated[bool, Option("--csv", help="Print CSV.")] = False,
    datasette: Annotated[
        bool, Option("--datasette", help="Print the questions as metadata for Datasette.")
    ] = False,
) -> Outcome:
    """Run a read-only query, or a ready-made question.

    Example: ledger sql 'select name, sha256 from artifacts' --csv
    """
    if datasette:
        if query or release or param or csv:
            raise LedgerError("--datasette takes no query, --release, --param or --csv")
        metadata = ledger.datasette_metadata(db=common.db)
        return Outcome(metadata, list, metadata.text)
    if query is None:
        raise LedgerError("give a SELECT, or the name of a question. See ledger sql --help")
    result = ledger.sql(
        query, key_values(param, "--param"), release=release, db=common.db, config=common.config
    )
    for row in result.rows:  # In place: an answer may have a million of them.
        row.update(zip(result.columns, map(sql_value, row.values()), strict=True))

    def page() -> list[Table]:
        cells = [
            ["" if value is None else str(value) for value in row.values()] for row in result.rows
        ]
        return [Table(result.columns, cells)]

    if not csv:
        return Outcome(result, page)
    return Outcome(result, page, csv_text(result.columns, ([*row.values()] for row in result.rows)))
