"""Appending batches, inside a write transaction."""

import sqlite3
from collections.abc import Sequence
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING
from zlib import crc32

from ledger.core.entries import Entry
from ledger.core.errors import LedgerError
from ledger.store.batches import Batch, seal
from ledger.store.reader import Reader

if TYPE_CHECKING:
    from sqlite_utils import Database

_ROWS_PER_STATEMENT = 2_500
BULK_ENTRIES = 150_000
"""About where the index of digests outgrows the cache."""


class Writer(Reader):
    def __init__(self, database: "Database", path: Path) -> None:
        super().__init__(database.conn, path)
        self._database = database

    def append(self, command: str, entries: Sequence[Entry]) -> None:
        """Write one batch that cites every head. No entries, no batch."""
        if entries:
            self.adopt(seal(command, entries, self.heads()))

    def adopt(self, batch: Batch) -> None:
        """Store a batch as it is. Its parents must be here already."""
        for parent in batch.parents:
            if not self.has_batch(parent):
                raise LedgerError(f"batch {batch.id} follows batch {parent}, which is not here")
            self._database.execute("DELETE FROM heads WHERE id = ?", [parent])
        self._database.execute("INSERT INTO heads VALUES (?)", [batch.id])
        seq = self._database.execute(
            "INSERT INTO batches (id, header) VALUES (?, ?)", [batch.id, batch.header.decode()]
        ).lastrowid
        (stored,) = self._database.execute("SELECT coalesce(max(rowid), 0) FROM entries").fetchone()
        if len(batch.lines) <= max(stored, BULK_ENTRIES):
            self._insert_entries(seq, batch)
            return
        # Digests arrive in no order, so it is quicker to sort them once than to place each one.
        query = "SELECT sql FROM sqlite_master WHERE name = 'entries_by_digest'"
        [(definition,)] = self._database.execute(query).fetchall()
        self._database.execute("DROP INDEX entries_by_digest")
        self._insert_entries(seq, batch)
        self._database.execute(definition)

    def _insert_entries(self, seq: int | None, batch: Batch) -> None:
        # Many rows to a statement take a third less time than `executemany`, which in turn
        # takes a third of the time of `insert_all`.
        most_values = self.connection.getlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER)
        step = min(_ROWS_PER_STATEMENT, most_values // 3)
        for start in range(0, len(batch.lines), step):
            lines = batch.lines[start : start + step]
            rows = zip(count(start + 1), map(crc32, lines), map(bytes.decode, lines))
            # OR FAIL spares a journal for each statement; the transaction is rolled back whole.
            self._database.execute(
                "INSERT OR FAIL INTO entries (batch, line, checksum, body) VALUES "
                + ", ".join([f"({seq}, ?, ?, ?)"] * len(lines)),
                list(chain.from_iterable(rows)),
            )
