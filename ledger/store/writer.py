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
_LEAST_CACHE_KIB, _MOST_CACHE_KIB = 16 * 2**10, 2**20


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
        # Digests arrive in no order, so their index is slow to grow once it outgrows the cache.
        cache_kib = min(max(len(batch.lines) // 5, _LEAST_CACHE_KIB), _MOST_CACHE_KIB)
        self._database.execute(f"PRAGMA cache_size = -{cache_kib}")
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
