"""`ledger diff`."""

from collections.abc import Iterator
from typing import Annotated

from typer import Argument, Option

import ledger
from ledger.cli.options import Common, Hosts, one_of
from ledger.cli.output.differences import pair_sections
from ledger.cli.output.outcome import Outcome
from ledger.cli.output.page import Element, Line, as_markdown
from ledger.cli.output.progress import shown_progress
from ledger.core.model import describe_variant

_SIDE = "An archive, a release or a source."


def command(
    common: Common,
    hosts: Hosts,
    old: Annotated[str, Argument(metavar="OLD", help=_SIDE)],
    new: Annotated[str, Argument(metavar="NEW", help=_SIDE)],
    format: Annotated[str, Option("--format", metavar="F", help="text or markdown.")] = "text",
    exit_code: Annotated[bool, Option("--exit-code", help="Exit 1 on a difference.")] = False,
    at: Annotated[
        list[str] | None,
        Option("--at", metavar="LOCATION", help="Where to fetch a release's files from."),
    ] = None,
    no_fetch: Annotated[
        bool, Option("--no-fetch", help="Download nothing; use what the ledger has.")
    ] = False,
    no_contents: Annotated[
        bool, Option("--no-contents", help="Do not look inside archives.")
    ] = False,
    no_patches: Annotated[bool, Option("--no-patches", help="Leave out the text diffs.")] = False,
) -> Outcome:
    """Show what changed between two archives, releases or sources.

    Example: ledger diff demo@1.0 demo@1.1 --format markdown --no-patches
    """
    format = one_of(format, ("text", "markdown"), "--format")
    with shown_progress() as progress:
        result = ledger.diff(
            old,
            new,
            at=at or (),
            fetch=not no_fetch,
            contents=not no_contents,
            db=common.db,
            config=common.config,
            network=hosts.network,
            progress=progress,
        )

    def page() -> Iterator[Element]:
        yield Line(f"From {result.old} to {result.new}", "heading")
        yield Line(f"Artifacts: {result.summary}")
        yield from (Line(f"added: {name}", "good") for name in result.added)
        yield from (Line(f"removed: {name}", "bad") for name in result.removed)
        yield from (Line(f"variant gained: {describe_variant(v)}") for v in result.variants_gained)
        yield from (
            Line(f"variant lost: {describe_variant(v)}", "bad") for v in result.variants_lost
        )
        yield from pair_sections([e for e in result.pairs if not e.identical], not no_patches)

    markdown = as_markdown(page()) if format == "markdown" else None
    return Outcome(result, page, markdown, exit_code=int(exit_code and result.different))
