"""`ledger waive`."""

from typing import Annotated

from typer import Argument, Option

import ledger
from ledger.cli.options import By, Common, Reason, ReleaseArgument, key_values
from ledger.cli.output.outcome import Outcome
from ledger.cli.output.page import Line


def command(
    common: Common,
    release: ReleaseArgument,
    code: Annotated[
        str, Argument(metavar="CODE", help="missing, unexpected, renamed or bad-archive.")
    ],
    reason: Reason,
    name: Annotated[
        str | None, Option("--name", metavar="GLOB", help="Findings about names that fit.")
    ] = None,
    variant: Annotated[
        list[str] | None,
        Option("--variant", metavar="K=V", help="Findings about variants with all these values."),
    ] = None,
    more: Annotated[list[str] | None, Argument(metavar="K=V", hidden=True)] = None,
    by: By = None,
) -> Outcome:
    """Accept a finding. It is still shown, and the manifest carries the reason.

    Example: ledger waive demo@1.0 missing --variant os=windows arch=aarch64 --reason 'no runner'
    """
    if more and not variant:
        raise ledger.LedgerError(f"{more[0]} is one argument too many. Quote a glob or a reason")
    values = key_values([*(variant or ()), *(more or ())], "--variant")
    result = ledger.waive(
        release, code, reason=reason, name=name, variant=values, by=by, db=common.db
    )
    return Outcome(result, lambda: [Line(f"{result.by} waived {code} for {result.release}")])
