"""What a command that records artifacts shows."""

import shlex
from collections.abc import Iterator, Sequence

import ledger
from ledger.cli.options import Common
from ledger.cli.output.artifacts import artifact_table
from ledger.cli.output.outcome import Outcome
from ledger.cli.output.page import Element, Line
from ledger.core.model import plural
from ledger.operations.shared.context import file_options

_MOST_ROWS = 120
_MOST_RELEASES = 8


def recorded(result: "ledger.RecordResult", common: Common) -> Outcome:
    files = file_options(common.db, common.config)

    def page() -> Iterator[Element]:
        if not result.releases:
            return
        if len(result.artifacts) <= _MOST_ROWS:
            yield artifact_table(result.artifacts)
        for each in result.replaced:
            old = (each.old_sha256 or "a claim")[:12]
            yield Line(f"replaced {each.name} (was {old}): {each.difference}")
        claimed = result.claimed
        yield Line(
            f"{_releases(result.releases)}: {plural(len(result.artifacts), 'artifact')}, "
            f"{result.added:,} new{f', {claimed:,} only claimed' if claimed else ''}",
            "heading",
        )
        if result.receipt:
            merge = shlex.join(["ledger", "merge", str(result.receipt.parent), *files])
            yield Line(f"Wrote {result.receipt}. Next: {merge}")
        elif result.ok:
            command = ["ledger", "check" if claimed else "checklist", str(result.releases[0])]
            yield Line(f"Next: {shlex.join([*command, *files])}")

    return Outcome(result, page)


def _releases(releases: "Sequence[ledger.Release]") -> str:
    if len(releases) <= _MOST_RELEASES:
        return ", ".join(map(str, releases))
    return f"{plural(len(releases), 'release')}, {releases[0]} to {releases[-1]}"
