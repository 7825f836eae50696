"""`ledger withdraw`."""

from typing import Annotated

from typer import Argument, Option

import ledger
from ledger.cli.options import (
    By,
    Common,
    Reason,
    ReleaseArgument,
    Revoke,
    at_most_one,
)
from ledger.cli.output.decided import decided
from ledger.cli.output.outcome import Outcome


def command(
    common: Common,
    release: ReleaseArgument,
    name: Annotated[str, Argument(metavar="NAME|GLOB", help="The artifacts to withdraw.")],
    reason: Reason,
    sha256: Annotated[
        list[str] | None, Option("--sha256", metavar="HEX", help="Only the file with this digest.")
    ] = None,
    commit: Annotated[
        list[str] | None,
        Option("--commit", metavar="SHA", help="Only files built from this commit."),
    ] = None,
    run: Annotated[
        list[str] | None, Option("--run", metavar="ID", help="Only files built by this CI run.")
    ] = None,
    revoke: Revoke = False,
    by: By = None,
) -> Outcome:
    """Take artifacts out of a release. Their history stays.

    Example: ledger withdraw demo@1.0 demo-1.0.tar.gz --reason 'built from the wrong branch'
    """
    result = ledger.withdraw(
        release,
        name,
        reason=reason,
        sha256=at_most_one(sha256, "--sha256"),
        commit=at_most_one(commit, "--commit"),
        run=at_most_one(run, "--run"),
        revoke=revoke,
        by=by,
        db=common.db,
        config=common.config,
    )
    return decided(result, "withdrew", revoke=revoke)
