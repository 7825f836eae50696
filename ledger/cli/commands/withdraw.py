"""`ledger withdraw`."""

from typing import Annotated

from typer import Argument, Option

import ledger
from ledger.cli.options import By, Common, Reason, ReleaseArgument
from ledger.cli.output.outcome import Outcome
from ledger.cli.output.page import Line


def command(
    common: Common,
    release: ReleaseArgument,
    name: Annotated[str, Argument(metavar="NAME", help="The artifact.")],
    reason: Reason,
    sha256: Annotated[
        str | None, Option("--sha256", metavar="HEX", help="Which content, if it has several.")
    ] = None,
    by: By = None,
) -> Outcome:
    """Take an artifact out of a release. Its history stays.

    Example: ledger withdraw demo@1.0 demo-1.0.tar.gz --reason 'built from the wrong branch'
    """
    result = ledger.withdraw(release, name, reason=reason, sha256=sha256, by=by, db=common.db)
    return Outcome(result, lambda: [Line(f"{result.by} withdrew {name} from {result.release}")])
