"""The auditors' commands: audit, sql and report."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

from typer import Argument, Option

import ledger
from ledger.cli.as_json import sql_value
from ledger.cli.options import Common, ReleaseOption, Trusting, Variables, key_values
from ledger.cli.outcome import Outcome
from ledger.cli.page import Line, Table
from ledger.core.model import plural


def audit_command(
    common: Common,
    trust: Trusting,
    against: Annotated[
        list[str] | None,
        Option("--against", metavar="DIR|BUNDLE", help="An export kept outside the ledger."),
    ] = None,
) -> Outcome:
    """Prove that the ledger is what was written, and what was signed.

    Example: ledger audit --against signed/ --key release.pub
    """
    result = ledger.audit(against=against or (), db=common.db, **trust.keywords)

    def page() -> Iterator[Line]:
        if result.ok:
            entries = f"{result.entries:,} {'entry' if result.entries == 1 else 'entries'}"
            yield Line(f"Intact: {plural(result.batches, 'batch')} with {entries}", "good")
        for release in result.vouched_for_by:
            yield Line(f"All history signed with {release} is here", "good")

    return Outcome(result, page)


def sql_command(
    common: Common,
    query: Annotated[
        str,
        Argument(
            metavar="QUERY",
            help="A SELECT, or a question: files, origin, gaps, strangers, two-contents, "
            "agreement, last-match, incidents, decisions, uses.",
        ),
    ],
    release: ReleaseOption = None,
    param: Annotated[
        list[str] | None, Option("--param", metavar="K=V", help="The value of :K in the query.")
    ] = None,
    csv: Annotated[bool, Option("--csv", help="Print CSV.")] = False,
) -> Outcome:
    """Run a read-only query, or a ready-made question.

    Example: ledger sql 'select name, sha256 from artifacts' --csv
    """
    result = ledger.sql(query, key_values(param, "--param"), release=release, db=common.db)
    rows = [list(map(sql_value, row.values())) for row in result.rows]
    result = replace(result, rows=tuple(dict(zip(result.columns, r, strict=True)) for r in rows))

    def page() -> list[Table]:
        cells = [["" if value is None else str(value) for value in row] for row in rows]
        return [Table(result.columns, cells)]

    if not csv:
        return Outcome(result, page)
    from ledger.listings.spreadsheet import csv_text

    return Outcome(result, page, csv_text(result.columns, rows))


def report_command(
    common: Common,
    output: Annotated[str, Option("--output", "-o", metavar="FILE.html", help="What to write.")],
    release: Annotated[
        str | None, Argument(metavar="RELEASE", help="Default: every release.")
    ] = None,
    var: Variables = None,
) -> Outcome:
    """Write one self-contained HTML page about the ledger, or about one release.

    Example: ledger report demo@1.0 -o report.html
    """
    result = ledger.report(
        release,
        output=output,
        variables=key_values(var, "--var"),
        db=common.db,
        config=common.config,
    )
    return Outcome(result, lambda: [Line(f"Wrote {result.path}")])
