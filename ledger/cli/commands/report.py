"""`ledger report`."""

from typing import Annotated

from typer import Argument, Option

import ledger
from ledger.cli.options import Common, Variables, key_values
from ledger.cli.output.outcome import Outcome
from ledger.cli.output.page import Line


def command(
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
