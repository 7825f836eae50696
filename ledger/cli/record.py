"""The commands that add artifacts: collect, import and merge."""

import shlex
from collections.abc import Iterator
from typing import Annotated

from typer import Argument, Option

import ledger
from ledger.cli.browse import artifact_table
from ledger.cli.options import (
    Common,
    Hosts,
    Include,
    Labels,
    Receipt,
    ReleaseOption,
    Trusting,
    key_values,
)
from ledger.cli.outcome import Outcome
from ledger.cli.page import Block, Line
from ledger.cli.progress import shown_progress
from ledger.core.model import plural

_MOST_ROWS = 120


def collect_command(
    common: Common,
    hosts: Hosts,
    sources: Annotated[
        list[str],
        Argument(
            metavar="SOURCE",
            help="A file, folder, glob or URL; pypi:NAME==VERSION, gh-run:OWNER/REPO/ID, "
            "gh-release:OWNER/REPO@TAG, crate:NAME@VERSION or oci:REGISTRY/REPO:TAG.",
        ),
    ],
    release: ReleaseOption = None,
    label: Labels = None,
    include: Include = None,
    exclude: Annotated[
        list[str] | None, Option("--exclude", metavar="GLOB", help="Leave out names that fit.")
    ] = None,
    digest: Annotated[
        list[str] | None, Option("--digest", metavar="ALGO", help="Compute this besides SHA-256.")
    ] = None,
    no_contents: Annotated[
        bool, Option("--no-contents", help="Do not look inside archives.")
    ] = False,
    no_download: Annotated[
        bool, Option("--no-download", help="Record a host's claims alone.")
    ] = False,
    unpack: Annotated[
        list[str] | None,
        Option(
            "--unpack",
            metavar="GLOB",
            help="What to take out of a run's zips, if not wheels and sdists.",
        ),
    ] = None,
    inputs: Annotated[
        list[str] | None,
        Option("--inputs", metavar="FILE", help="A lock file or cargo log: what was built from."),
    ] = None,
    toolchain: Annotated[
        str | None, Option("--toolchain", metavar="TEXT", help="The build's toolchain.")
    ] = None,
    image: Annotated[
        str | None, Option("--image", metavar="REF", help="The build's container image.")
    ] = None,
    receipt: Receipt = None,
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
            receipt=receipt,
            db=common.db,
            config=common.config,
            network=hosts.network,
            progress=progress,
        )
    return recorded(result)


def import_command(
    common: Common,
    trust: Trusting,
    listings: Annotated[
        list[str],
        Argument(metavar="LISTING", help="A file, a URL, - for standard input, or an export."),
    ],
    release: ReleaseOption = None,
    format: Annotated[
        str | None, Option("--format", metavar="F", help="Default: recognised by content.")
    ] = None,
    digest: Annotated[
        str | None, Option("--digest", metavar="ALGO", help="The algorithm, where none is named.")
    ] = None,
    label: Labels = None,
) -> Outcome:
    """Record what checksum files, lock files and signed exports claim.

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
        **trust.keywords,
    )
    return recorded(result)


def merge_command(
    common: Common,
    paths: Annotated[
        list[str], Argument(metavar="PATH", help="Receipts, folders of them, other ledgers.")
    ],
) -> Outcome:
    """Take in receipts and other ledgers, in any order, any number of times.

    Example: ledger merge receipts/
    """
    result = ledger.merge(paths, db=common.db)
    releases = f" ({', '.join(map(str, result.releases))})" if result.releases else ""
    text = f"Merged {plural(result.batches, 'batch')}, {result.added:,} new{releases}"
    return Outcome(result, lambda: [Line(text, "heading")] if result.batches else [])


def recorded(result: "ledger.RecordResult") -> Outcome:
    def page() -> Iterator[Block]:
        if not result.releases:
            return
        if len(result.artifacts) <= _MOST_ROWS:
            yield artifact_table(result.artifacts)
        claimed = sum(not artifact.measured for artifact in result.artifacts)
        yield Line(
            f"{', '.join(map(str, result.releases))}: {plural(len(result.artifacts), 'artifact')}, "
            f"{result.added:,} new{f', {claimed:,} only claimed' if claimed else ''}",
            "heading",
        )
        if result.receipt:
            folder = shlex.quote(str(result.receipt.parent))
            yield Line(f"Wrote {result.receipt}. Next: ledger merge {folder}")
        elif result.ok:
            release = shlex.quote(str(result.releases[0]))
            yield Line(f"Next: ledger {'check' if claimed else 'checklist'} {release}")

    return Outcome(result, page)
