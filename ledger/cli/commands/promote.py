"""`ledger promote`."""

from typing import Annotated

from typer import Argument

import ledger
from ledger.cli.options import Common, Include
from ledger.cli.output.outcome import Outcome
from ledger.cli.output.recorded import recorded


def command(
    common: Common,
    build: Annotated[str, Argument(metavar="FROM", help="The build, as PROJECT@COMMIT.")],
    release: Annotated[str, Argument(metavar="TO", help="The release, as PROJECT@VERSION.")],
    include: Include = None,
) -> Outcome:
    """Turn a build that was recorded under its commit into a release.

    Example: ledger promote acme/demo@$COMMIT demo@1.0 --include '*.whl'
    """
    result = ledger.promote(
        build, release, include=include or (), db=common.db, config=common.config
    )
    return recorded(result, common)
