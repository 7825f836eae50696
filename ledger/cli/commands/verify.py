"""`ledger verify`."""

from collections.abc import Iterator
from typing import Annotated

from typer import Argument, Option

import ledger
from ledger.cli.options import Common, ReleaseOption, Transfers, Trusting
from ledger.cli.output.outcome import Outcome
from ledger.cli.output.page import Line
from ledger.cli.output.progress import shown_progress
from ledger.core.addresses import as_written, is_url
from ledger.core.model import plural
from ledger.core.signers import describe_signer


def command(
    common: Common,
    hosts: Transfers,
    trust: Trusting,
    export: Annotated[
        str,
        Argument(
            metavar="DIR|BUNDLE|URL",
            help="What is signed: an export, any bundle, or a PEP 740 attestation.",
        ),
    ],
    files: Annotated[
        list[str] | None,
        Argument(
            metavar="FILE|DIR|sha256:HEX",
            help="The files to check. Default: those beside the bundle.",
        ),
    ] = None,
    complete: Annotated[
        bool, Option("--complete", help="Fail unless every signed file is there.")
    ] = False,
    signature_only: Annotated[
        bool, Option("--signature-only", help="Verify the signature, and look at no file.")
    ] = False,
    release: ReleaseOption = None,
) -> Outcome:
    """Check files against a signed export or any Sigstore bundle. Needs no ledger.

    Example: ledger verify signed/ dist/ --key release.pub --complete
    """
    with shown_progress() as progress:
        result = ledger.verify(
            export,
            files or (),
            complete=complete,
            signature_only=signature_only,
            release=release,
            network=hosts.network,
            progress=progress,
            **trust.keywords,
        )

    def page() -> Iterator[Line]:
        if result.signer:
            what = result.release or (as_written(export) if is_url(export) else export)
            yield Line(f"{what} is signed by {describe_signer(result.signer)}")
        if result.signer and not signature_only:
            seen = f"{result.seen:,} of {plural(result.total, 'file')} seen and verified"
            yield Line(seen, "good" if result.ok else "bad")

    return Outcome(result, page)
