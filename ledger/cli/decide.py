"""The commands that record a decision: promote, withdraw, waive and init."""

from typing import Annotated

from typer import Argument, Option

import ledger
from ledger.cli.options import By, Common, Include, Reason, ReleaseArgument, key_values
from ledger.cli.outcome import Outcome
from ledger.cli.page import Line
from ledger.cli.record import recorded


def promote_command(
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
    return recorded(result)


def withdraw_command(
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


def waive_command(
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


def init_command(
    common: Common,
    from_release: Annotated[
        str | None, Option("--from", metavar="R", help="Expect what this release has.")
    ] = None,
) -> Outcome:
    """Write ledger.toml, with a matrix taken from a release.

    Example: ledger init --from demo@1.0
    """
    result = ledger.init(from_release=from_release, db=common.db, config=common.config)
    return Outcome(result, lambda: [Line(f"Wrote {result.path}. Read it over, then commit it")])
