"""`ledger audit`."""

from collections.abc import Iterator
from typing import Annotated

from typer import Option

import ledger
from ledger.cli.options import Common, Trusting
from ledger.cli.output.outcome import Outcome
from ledger.cli.output.page import Line
from ledger.core.model import plural


def command(
    common: Common,
    trust: Trusting,
    against: Annotated[
        list[str] | None,
        Option(
            "--against", metavar="DIR|BUNDLE", help="Compare with a signed export kept elsewhere."
        ),
    ] = None,
) -> Outcome:
    """Check that the ledger has not been edited or rolled back.

    Example: ledger audit --against signed/ --key release.pub
    """
    result = ledger.audit(against=against or (), db=common.db, **trust.keywords)

    def page() -> Iterator[Line]:
        if result.ok:
            entries = f"{result.entries:,} {'entry' if result.entries == 1 else 'entries'}"
            yield Line(f"Intact: {plural(result.batches, 'batch')} with {entries}", "good")
        for release in result.vouched_for_by:
            yield Line(f"All history signed with {release} is here", "good")

    return Outcome(result, page)
