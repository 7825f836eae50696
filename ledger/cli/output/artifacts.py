"""Artifacts as a table."""

from collections.abc import Sequence

import ledger
from ledger.cli.output.page import Table, size_text
from ledger.core.model import describe_variant


def artifact_table(artifacts: Sequence[ledger.Artifact]) -> Table:
    def state(artifact: ledger.Artifact) -> str:
        measured = "measured" if artifact.measured else "claimed"
        return f"{measured}, yanked" if "yanked" in artifact.details else measured

    rows = [
        (
            each.name,
            each.details.get("size_shown", "?") if each.size is None else size_text(each.size),
            (each.sha256 or "-")[:12],
            describe_variant(each.variant),
            state(each),
        )
        for each in artifacts
    ]
    return Table(("name", "size", "sha256", "variant", "state"), rows)
