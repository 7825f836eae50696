"""`ledger import`."""

from typing import Annotated

from typer import Argument, Option

import ledger
from ledger.cli.options import Common, Labels, ReleaseOption, Trusting, key_values
from ledger.cli.output.outcome import Outcome
from ledger.cli.output.progress import Notices
from ledger.cli.output.recorded import recorded


def command(
    common: Common,
    trust: Trusting,
    listings: Annotated[
        list[str],
        Argument(metavar="LISTING", help="A file, a URL, - for standard input, or an export."),
    ],
    release: ReleaseOption = None,
    format: Annotated[
        str | None,
        Option(
            "--format", metavar="F", help="The listing's format. Default: recognised by content."
        ),
    ] = None,
    digest: Annotated[
        str | None,
        Option("--digest", metavar="ALGO", help="The algorithm, if the listing names none."),
    ] = None,
    label: Labels = None,
) -> Outcome:
    """Record the files listed in checksum files, lock files and signed exports.

    Example: ledger import SHA256SUMS --release demo@1.0
    """
    result = ledger.import_listings(
        listings,
        release=release,
        format=format,
        digest=digest,
        labels=key_values(label, "--label"),
        db=common.db,
        config=common.config,
        progress=Notices(),
        **trust.keywords,
    )
    return recorded(result, common)
