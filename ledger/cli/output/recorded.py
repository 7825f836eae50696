"""What a command that records artifacts shows."""

import shlex
from collections.abc import Iterator, Sequence

import ledger
from ledger.cli.options import Common
from ledger.cli.output.artifacts import artifact_table
from ledger.cli.output.outcome import Outcome
from ledger.cli.output.page import Element, Line
from ledger.core.model import plural
from ledger.core.names.versions import in_version_order
from ledger.operations.shared.context import file_options

_MOST_ROWS = 120
_MOST_RELEASES = 8


def recorded(result: ledger.RecordResult, common: Common) -> Outcome:
    adopted = result.adopted

    def page() -> Iterator[Element]:
        if not result.releases:
            return
        if len(result.artifacts) <= _MOST_ROWS:
            yield artifact_table(result.artifacts)
        for each in result.replaced:
            old = (each.old_sha256 or "a claim")[:12]
            yield Line(f"replaced {each.name} (was {old}): {each.difference}")
        claimed, is_all_adopted = result.claimed, len(adopted) == len(result.releases)
        yield Line(
            f"{releases_text(result.releases)}: {plural(len(result.artifacts), 'artifact')}, "
            f"{result.added:,} new{f', {claimed:,} only claimed' if claimed else ''}"
            f"{', adopted' if is_all_adopted else ''}",
            "heading",
        )
        if adopted and not is_all_adopted:
            yield Line(f"Of these, adopted: {releases_text(adopted)}", "heading")

    files = file_options(common.db, common.config)
    return Outcome(result, page, next_steps=_next(result, files))


def releases_text(releases: Sequence[ledger.Release]) -> str:
    ordered = in_version_order(releases)
    if len(ordered) <= _MOST_RELEASES:
        return ", ".join(map(str, ordered))
    return f"{plural(len(ordered), 'release')}, {ordered[0]} to {ordered[-1]}"


def _next(result: ledger.RecordResult, files: Sequence[str]) -> list[str]:
    if result.receipt:
        merge = shlex.join(["ledger", "merge", str(result.receipt.parent), *files])
        return [f"Wrote {result.receipt}. Next: {merge}"]
    if not (result.ok and result.releases):
        return []
    project = result.releases[0].project
    newest = in_version_order(each for each in result.releases if each.project == project)[-1]
    if newest in result.adopted:  # The checklist would ask for a signature.
        return [f"Next: {shlex.join(['ledger', 'check', '--all', *files])}"]
    command = "check" if result.claimed else "checklist"
    return [f"Next: {shlex.join(['ledger', command, str(newest), *files])}"]
