"""Opening a ledger such that its views answer by today's rules, whatever wrote it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ledger.core.clock import now
from ledger.store.database import reading
from ledger.store.derived.tables import shadow
from ledger.store.reader import Reader


@contextmanager
def reading_views(path: Path) -> Iterator[Reader]:
    with reading(path) as store:
        shadow(store, now())
        yield store
