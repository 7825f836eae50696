"""`ledger list`."""

from typing import Annotated

from typer import Argument, Option

import ledger
from ledger.cli.options import Common, one_of
from ledger.cli.output.artifacts import artifact_table
from ledger.cli.output.outcome import Outcome
from ledger.cli.output.page import Line, Table, size_text
from ledger.core.model import Release, plural
lazy from ledger.listings.spreadsheet import csv_text

_FORMATS = ("table", "csv", "sha256sums", "bsd", "gentoo", "record")


def command(
    common: Common,
    release: Annotated[
        str | None, Argument(metavar="RELEASE", help="Default: a list of the releases.")
    ] = None,
    format: Annotated[
        str, Option("--format", metavar="F", help=f"{', '.join(_FORMATS)}.")
    ] = "table",
) -> Outcome:
    """List the releases, or the artifacts of one.

    Example: ledger list demo@1.0 --format sha256sums > SHA256SUMS
    """
    format = one_of(format, _FORMATS, "--format")
    if release is None:
        return _releases(common, format)
    result = ledger.list_artifacts(
        release, format=None if format == "table" else format, db=common.db
    )
    summary = Line(f"{result.release}: {plural(len(result.artifacts), 'artifact')}", "heading")
    return Outcome(result, lambda: [artifact_table(result.artifacts), summary], result.text)


def _releases(common: Common, format: str) -> Outcome:
    if format not in ("table", "csv"):
        raise ledger.LedgerError(f"--format {format} needs a release: ledger list PROJECT@VERSION")
    result = ledger.list_releases(db=common.db)
    headers = ("release", "artifacts", "measured", "size", "manifests", "recorded")
    rows = [
        (
            str(Release(r.project, r.version)),
            r.artifacts,
            r.measured,
            r.size,
            r.manifests,
            r.recorded_at[:10],
        )
        for r in result.releases
    ]
    cells = [[cell if isinstance(cell, str) else size_text(cell) for cell in row] for row in rows]
    table = Table(headers, cells)
    if format == "table":
        return Outcome(result, lambda: [table])
    return Outcome(result, lambda: [table], csv_text(headers, rows))
