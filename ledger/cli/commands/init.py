"""`ledger init`."""

from typing import Annotated

from typer import Argument, Option

import ledger
from ledger.cli.options import BuiltFrom, Common
from ledger.cli.output.outcome import Outcome
from ledger.cli.output.page import Line


def command(
    common: Common,
    more: Annotated[
        list[str] | None, Argument(metavar="RELEASE", help="The same as --from.")
    ] = None,
    from_release: Annotated[
        list[str] | None,
        Option("--from", metavar="R", help="Expect the variants that this release has."),
    ] = None,
    commit: BuiltFrom = None,
    github: Annotated[bool, Option("--github", help="Also write GitHub workflows.")] = False,
    gitlab: Annotated[bool, Option("--gitlab", help="Also write a GitLab pipeline.")] = False,
    tool: Annotated[
        str | None,
        Option("--tool", metavar="REPO@COMMIT", help="Where the CI jobs install this tool from."),
    ] = None,
) -> Outcome:
    """Write ledger.toml or add projects to it, and optionally CI workflows.

    Example: ledger init --from demo@1.0
    """
    if github and gitlab:
        raise ledger.LedgerError("give --github or --gitlab, not both")
    result = ledger.init(
        from_release=[*(from_release or ()), *(more or ())],
        commit=commit,
        ci="github" if github else "gitlab" if gitlab else None,
        tool=tool,
        db=common.db,
        config=common.config,
    )
    return Outcome(
        result,
        lambda: [Line(f"Wrote {path}. Read it over, then commit it") for path in result.files],
    )
