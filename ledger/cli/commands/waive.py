"""`ledger waive`."""

from typing import Annotated

from typer import Argument, Option

import ledger
from ledger.cli.options import (
    By,
    Commit,
    Common,
    Indexes,
    Reason,
    ReleaseArgument,
    Revoke,
    Variables,
    at_most_one,
    key_values,
)
from ledger.cli.output.decided import decided
from ledger.cli.output.outcome import Outcome
from ledger.core.findings import WAIVABLE


def command(
    common: Common,
    indexes: Indexes,
    release: ReleaseArgument,
    code: Annotated[str, Argument(metavar="CODE", help=f"{', '.join(WAIVABLE)}.")],
    reason: Reason,
    name: Annotated[
        list[str] | None,
        Option("--name", metavar="GLOB", help="Findings about files whose names match."),
    ] = None,
    variant: Annotated[
        list[str] | None,
        Option("--variant", metavar="K=V", help="Findings about variants with all these values."),
    ] = None,
    at: Annotated[
        list[str] | None, Option("--at", metavar="LOCATION", help="Findings at this location.")
    ] = None,
    more: Annotated[list[str] | None, Argument(metavar="K=V", hidden=True)] = None,
    rule: Annotated[
        str | None,
        Option("--rule", metavar="RULE", help="Findings that break this rule about contents."),
    ] = None,
    revoke: Revoke = False,
    var: Variables = None,
    commit: Commit = None,
    by: By = None,
) -> Outcome:
    """Accept findings that exist now. They are still shown, and the manifest carries the reason.

    Example: ledger waive demo@1.0 missing --variant os=windows arch=aarch64 --reason 'no runner'
    """
    if more and not variant:
        raise ledger.LedgerError(f"{more[0]} is one argument too many. Quote a glob or a reason")
    result = ledger.waive(
        release,
        code,
        reason=reason,
        name=name,
        variant=key_values([*(variant or ()), *(more or ())], "--variant"),
        at=at_most_one(at, "--at"),
        rule=rule,
        revoke=revoke,
        variables=key_values(var, "--var"),
        commit=commit,
        by=by,
        db=common.db,
        config=common.config,
        network=indexes.network,
    )
    return decided(result, "waived", revoke=revoke)
