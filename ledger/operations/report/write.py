"""One self-contained HTML page about a ledger, or about one release."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ledger.core.errors import LedgerError, file_errors
from ledger.core.files import write_atomically
from ledger.core.findings import Result
from ledger.core.model import Release
from ledger.core.text import StrPath
from ledger.operations.report.gather import gather
from ledger.operations.report.render import render
from ledger.operations.shared.context import own_files
from ledger.store.database import ledger_path


@dataclass(frozen=True, kw_only=True)
class ReportResult(Result):
    """Its findings are those of the ledger's audit. How the releases stand is on the page."""

    path: Path


def report(
    release: str | Release | None = None,
    *,
    output: StrPath,
    variables: Mapping[str, str] | None = None,
    db: StrPath | None = None,
    config: StrPath | None = None,
) -> ReportResult:
    """Write the page for `release`, or for every release. It is made from the ledger alone."""
    path = Path(output)
    if os.path.realpath(path) in own_files(ledger_path(db)):
        raise LedgerError(f"{path} belongs to a database, and is left alone. Name another with -o")
    if os.path.lexists(path) and not path.is_file():
        raise LedgerError(f"{path} is not a regular file. Name one, as in -o report.html")
    if path.exists() and not _is_empty_or_report(path):
        raise LedgerError(f"{path} is no earlier report, and is left alone. Name another with -o")
    page = gather(None if release is None else Release.parse(release), variables, db, config)
    write_atomically(path, render(page).encode())
    notes = (f"{each.release} is not evaluated: {each.why}" for each in page.standings if each.why)
    return ReportResult(
        path=path, findings=page.audit.findings, notes=tuple(notes) if page.audit.ok else ()
    )


def _is_empty_or_report(path: Path) -> bool:
    with file_errors("read", path), path.open("rb") as file:
        start = file.read(8192)
    return not start or (
        start.startswith(b"<!DOCTYPE html>") and b": release report</title>" in start
    )
