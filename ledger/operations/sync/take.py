"""Taking in what a home has, as far as its history is whole."""

from collections.abc import Callable
from graphlib import TopologicalSorter
from pathlib import Path

from msgspec import Struct

from ledger.core.errors import TamperedError
from ledger.homes.protocol import Home
from ledger.operations.sync.holdings import Holdings
from ledger.operations.sync.memory import Seen, remember
from ledger.store.database import holds_ledger, reading, writing
from ledger.store.reader import Reader


class Intake(Struct, frozen=True):
    new: list[str]
    """Batches after their parents, each followed by its lists."""
    news: dict[str, Seen]
    """What is then to be remembered."""


def holds(reader: Reader, part_id: str) -> bool:
    return reader.has_batch(part_id) or reader.has_list(part_id)


def take(ledger: Path, home: Home, holdings: Holdings) -> int:
    """The number of batches that were new. With nothing new, the ledger is not written."""
    if holds_ledger(ledger):
        with reading(ledger) as reader:
            intake = _intake(holdings, lambda part_id: holds(reader, part_id))
    else:
        intake = _intake(holdings, lambda part_id: False)
    if not (intake.new or intake.news):
        return 0
    try:
        return _adopt(ledger, home, holdings, intake)
    except TamperedError as error:
        # Only beside the batch that cites it does a list show that it is of the wrong kind.
        for path, ids in holdings.contents.items():
            if any(each in str(error) for each in ids):
                raise TamperedError(
                    f"the home's {path} cannot be taken in: {error}. Nothing was synced. "
                    "Delete that file, and sync from the most complete copy"
                ) from error
        raise


def _adopt(ledger: Path, home: Home, holdings: Holdings, intake: Intake) -> int:
    taken = 0
    with writing(ledger, create=True) as writer:
        writer.expect_lists(len(set(intake.new) - holdings.batches))
        for part_id in intake.new:
            if not holds(writer, part_id):  # Another command may have been quicker.
                writer.adopt(holdings.parts[part_id])
                taken += part_id in holdings.batches
        remember(writer, home, intake.news)
    return taken


def _intake(holdings: Holdings, is_here: Callable[[str], bool]) -> Intake:
    citations = holdings.citations
    order = list(TopologicalSorter(dict(sorted(citations.items()))).static_order())
    here = set(filter(is_here, order))
    whole = set(here)
    for part_id in order:
        if part_id in citations and whole.issuperset(citations[part_id]):
            whole.add(part_id)
    # A list comes only with a batch, since a killed writer may have left it without one. Lists of
    # one batch share items, so storing them side by side is also quicker.
    new = []
    for batch_id in filter((holdings.batches & whole).__contains__, order):
        waiting = [batch_id]
        while waiting:
            if (part_id := waiting.pop()) not in here:
                here.add(part_id)
                new.append(part_id)
                waiting += sorted(citations[part_id])
    return Intake(new, _news(holdings, here))


def _news(holdings: Holdings, here: set[str]) -> dict[str, Seen]:
    held, news = holdings.held(), {}
    for path, ids in holdings.contents.items():
        stamp, before = holdings.files[path].stamp, holdings.remembered.get(path)
        # A database can be replaced by an older one, and what it had must not be forgotten.
        if before and ((stamp and before.stamp == stamp) or not held.issuperset(before.ids)):
            continue
        is_settled = all(each in here and held.issuperset(holdings.citations[each]) for each in ids)
        seen = Seen(stamp if is_settled else "", tuple(each for each in ids if each in here))
        if seen.ids and seen != before:
            news[path] = seen
    return news
