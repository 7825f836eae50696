"""`ledger collect`."""

from typing import Annotated

from typer import Argument, Option

import ledger
from ledger.cli.options import (
    By,
    Common,
    Hosts,
    Include,
    Labels,
    Offline,
    Receipt,
    ReleaseOption,
    TrustedRoot,
    key_values,
)
from ledger.cli.output.outcome import Outcome
from ledger.cli.output.progress import shown_progress
from ledger.cli.output.recorded import recorded


def command(
    common: Common,
    hosts: Hosts,
    sources: Annotated[
        list[str],
        Argument(
            metavar="SOURCE",
            help="A file, folder, glob or URL; pypi:NAME==VERSION, gh-run:OWNER/REPO/ID, "
            "gh-release:OWNER/REPO@TAG, crate:NAME@VERSION, npm:NAME@VERSION, "
            "conda:CHANNEL_URL::NAME==VERSION, s3://BUCKET/PREFIX/ or oci:REGISTRY/REPO:TAG. "
            "Without a version, every version.",
        ),
    ],
    release: ReleaseOption = None,
    label: Labels = None,
    include: Include = None,
    exclude: Annotated[
        list[str] | None,
        Option("--exclude", metavar="GLOB", help="Leave out files whose names match."),
    ] = None,
    digest: Annotated[
        list[str] | None,
        Option("--digest", metavar="ALGO", help="Compute this digest besides SHA-256."),
    ] = None,
    no_contents: Annotated[
        bool, Option("--no-contents", help="Do not look inside archives.")
    ] = False,
    no_download: Annotated[
        bool,
        Option("--no-download", help="Record the digests that a host lists, and download nothing."),
    ] = False,
    unpack: Annotated[
        list[str] | None,
        Option(
            "--unpack",
            metavar="GLOB",
            help="Files to take out of a CI run's zips. Default: wheels and sdists.",
        ),
    ] = None,
    inputs: Annotated[
        list[str] | None,
        Option(
            "--inputs",
            metavar="FILE",
            help="A lock file or cargo log that lists the build's dependencies.",
        ),
    ] = None,
    toolchain: Annotated[
        str | None, Option("--toolchain", metavar="TEXT", help="The build's toolchain.")
    ] = None,
    image: Annotated[
        str | None, Option("--image", metavar="REF", help="The build's container image.")
    ] = None,
    adopt: Annotated[
        str | None,
        Option(
            "--adopt",
            metavar="REASON",
            help="Accept a host's files as yours, with no build on record.",
        ),
    ] = None,
    replace: Annotated[
        str | None,
        Option("--replace", metavar="REASON", help="Replace recorded files of the same names."),
    ] = None,
    by: By = None,
    receipt: Receipt = None,
    trusted_root: TrustedRoot = None,
    offline: Offline = False,
) -> Outcome:
    """Record the name, size and SHA-256 of each artifact.

    Example: ledger collect dist/
    """
    with shown_progress() as progress:
        result = ledger.collect(
            sources,
            release=release,
            labels=key_values(label, "--label"),
            include=include or (),
            exclude=exclude or (),
            digests=digest or (),
            contents=not no_contents,
            download=not no_download,
            unpack=unpack or (),
            inputs=inputs or (),
            toolchain=toolchain,
            image=image,
            adopt=adopt,
            replace=replace,
            by=by,
            receipt=receipt,
            db=common.db,
            config=common.config,
            trusted_root=trusted_root,
            offline=offline,
            network=hosts.network,
            progress=progress,
        )
    return recorded(result, common)
