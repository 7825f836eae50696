"""Appending batches, inside a write transaction."""

from collections.abc import Sequence
from itertools import count, repeat
from pathlib import Path
from typing import TYPE_CHECKING
from zlib import crc32

from ledger.core.entries import Entry
from ledger.core.errors import LedgerError
from ledger.store.batches import Batch, seal
from ledger.store.reader import Reader

if TYPE_CHECKING:
    from sqlite_utils import Database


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
        # Three times as fast as `insert_all`.
        self.connection.executemany(
            "INSERT INTO entries (batch, line, checksum, body) VALUES (?, ?, ?, ?)",
            zip(repeat(seq), count(1), map(crc32, batch.lines), map(bytes.decode, batch.lines)),
        )
