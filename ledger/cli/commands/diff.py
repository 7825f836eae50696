"""`ledger diff`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import ledger
from ledger.cli.options import Common, Hosts, one_of
from ledger.cli.output.outcome import Outcome
from ledger.cli.output.page import Element, Line, Patch, Table, as_markdown, size_text
from ledger.cli.output.progress import shown_progress
from ledger.core.model import describe_variant

if TYPE_CHECKING:
    from ledger.contents.changes import MemberChange
    from ledger.operations.diff.compare import Pair


_MOST_MOVES_LISTED = 10


_SIDE = "An archive, a release or a source."


def command(
    common: Common,
    hosts: Hosts,
    old: Annotated[str, Argument(metavar="OLD", help=_SIDE)],
    new: Annotated[str, Argument(metavar="NEW", help=_SIDE)],
    format: Annotated[str, Option("--format", metavar="F", help="text or markdown.")] = "text",
    exit_code: Annotated[bool, Option("--exit-code", help="Exit 1 on a difference.")] = False,
    at: Annotated[
        list[str] | None, Option("--at", metavar="LOCATION", help="Where a release's files are.")
    ] = None,
    no_fetch: Annotated[
        bool, Option("--no-fetch", help="Compare releases from the ledger alone.")
    ] = False,
    no_contents: Annotated[
        bool, Option("--no-contents", help="Compare artifacts, and not their members.")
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
        for pair in result.pairs:
            if not pair.identical:
                yield from _pair(pair, patches=not no_patches)

    markdown = as_markdown(page()) if format == "markdown" else None
    return Outcome(result, page, markdown, exit_code=int(exit_code and result.different))


def _pair(pair: "Pair", *, patches: bool) -> Iterator[Element]:
    from ledger.contents.changes import VERSION_ONLY, count_changes

    yield Line("")
    yield Line(pair.new if pair.old == pair.new else f"{pair.new} (was {pair.old})", "heading")
    sizes = f"{size_text(pair.old_size)} to {size_text(pair.new_size)} bytes"
    yield Line(f"{sizes}: a sharp change of size", "unknown") if pair.sharp else Line(sizes)
    if pair.repackaged:
        yield Line("repackaged: other bytes, but all members are the same")
    if pair.note:
        yield Line(pair.note, "faint")
    if not pair.members:
        return
    yield Line(f"Members: {count_changes(pair.members)}")
    listed = [member for member in pair.members if member.note != VERSION_ONLY]
    moved = len(pair.members) - len(listed)
    if rows := [_row(each) for each in (listed if moved > _MOST_MOVES_LISTED else pair.members)]:
        yield Table(("change", "member", "detail"), rows)
    if moved > _MOST_MOVES_LISTED:
        yield Line(f"and {moved:,} renamed, where {VERSION_ONLY}", "faint")
    yield from (Patch(member.patch) for member in pair.members if patches and member.patch)


def _row(member: "MemberChange") -> tuple[str, str, str]:
    if member.change == "renamed":
        detail = f"from {member.old_path}"
    elif member.lines_added is not None:
        detail = f"+{member.lines_added} -{member.lines_removed}"
    else:
        sizes = (size for size in (member.old_size, member.new_size) if size is not None)
        detail = " to ".join(map(size_text, sizes)) + " bytes"
    is_remark = member.note and member.change != "renamed"
    return member.change, member.path, f"{detail} ({member.note})" if is_remark else detail
