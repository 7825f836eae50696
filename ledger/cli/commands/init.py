"""`ledger init`."""

from typing import Annotated

from typer import Option

import ledger
from ledger.cli.options import Common
from ledger.cli.output.outcome import Outcome
from ledger.cli.output.page import Line


def command(
    common: Common,
    from_release: Annotated[
        list[str] | None, Option("--from", metavar="R", help="Expect what this release has.")
    ] = None,
) -> Outcome:
    """Write ledger.toml, with a matrix taken from a release.

    Example: ledger init --from demo@1.0
    """
    result = ledger.init(from_release=from_release, db=common.db, config=common.config)
    return Outcome(result, lambda: [Line(f"Wrote {result.path}. Read it over, then commit it")])
