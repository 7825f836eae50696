"""`ledger retire`."""

from typing import Annotated

from typer import Argument, Option

import ledger
from ledger.cli.options import (
    By,
    Common,
    Indexes,
    Reason,
    Revoke,
    at_most_one,
)
from ledger.cli.output.decided import decided
from ledger.cli.output.outcome import Outcome


def command(
    common: Common,
    indexes: Indexes,
    reason: Reason,
    release: Annotated[
        str | None, Argument(metavar="RELEASE", help="Default: every release at the location.")
    ] = None,
    at: Annotated[
        list[str] | None,
        Option("--at", metavar="LOCATION", help="A configured name, or an address."),
    ] = None,
    revoke: Revoke = False,
    by: By = None,
) -> Outcome:
    """Stop expecting a release, a host, or a release at one host, to be served.

    Example: ledger retire demo@0.9 --at mirror --reason 'the mirror keeps two versions'
    """
    result = ledger.retire(
        release,
        at=at_most_one(at, "--at"),
        reason=reason,
        revoke=revoke,
        by=by,
        db=common.db,
        config=common.config,
        network=indexes.network,
    )
    return decided(result, "retired", revoke=revoke)
