"""Reading the log as it was hashed: batches, lists, and the order of history."""

import sqlite3
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache, cached_property
from operator import itemgetter
from pathlib import Path
from typing import Any
from zlib import crc32

import msgspec

from ledger.core.entries import Entry
from ledger.core.errors import TamperedError
from ledger.core.history import Stored
from ledger.core.model import Release
from ledger.core.order import Link, Order
from ledger.store.batches import MALFORMED, Batch, ItemList, Part, cited_lists, parse_header
from ledger.store.receipts import is_named_as_receipt, read_receipt, unsaved_folder


class _Stamp(msgspec.Struct, gc=False):
    at: str
    parents: list[str]
    seen: list[str] | None = None


class Log:
    def __init__(self, connection: sqlite3.Connection, path: Path, ledger_format: int) -> None:
        self.connection = connection
        self.path = path
        self.format = ledger_format
        self._stamps: dict[int, tuple[str, str]] = {}
        self._order: Order | None = None

    def heads(self) -> list[str]:
        return [head for (head,) in self.connection.execute("SELECT id FROM heads ORDER BY id")]

    def all_read(self) -> list[str]:
        """The newest batches that a command has seen here: the heads, and the unsaved ones."""
        return [*self.heads(), *(each.stem for each in self.unsaved)]

    def has_batch(self, batch_id: str) -> bool:
        return self.seq_of(batch_id) is not None

    def seq_of(self, batch_id: str) -> int | None:
        row = self.connection.execute("SELECT seq FROM batches WHERE id = ?", [batch_id]).fetchone()
        return row[0] if row else None

    def batch_ids(self) -> list[str]:
        """Parents come before their children."""
        return [each for (each,) in self.connection.execute("SELECT id FROM batches ORDER BY seq")]

    def batch(self, batch_id: str) -> Batch:
        query = "SELECT seq, CAST(header AS BLOB) FROM batches WHERE id = ?"
        seq, header = self.connection.execute(query, [batch_id]).fetchone()
        query = "SELECT CAST(body AS BLOB) FROM entries WHERE batch = ? ORDER BY line"
        return Batch(header, [line for (line,) in self.connection.execute(query, [seq])])

    def has_list(self, list_id: str) -> bool:
        query = "SELECT 1 FROM lists WHERE sha256 = ?"
        return self.format > 1 and bool(self.connection.execute(query, [list_id]).fetchone())

    def item_list(self, list_id: str) -> ItemList:
        query = (
            "SELECT CAST(i.body AS BLOB) FROM lists l CROSS JOIN list_items li ON li.list = l.id"
            " CROSS JOIN items i ON i.id = li.item WHERE l.sha256 = ? ORDER BY li.position"
        )
        items = ItemList([line for (line,) in self.connection.execute(query, [list_id])])
        if items.id != list_id:
            raise self.damaged()
        return items

    def parts(self, batch_ids: Iterable[str], skip_lists: Collection[str] = ()) -> Iterator[Part]:
        """The batches, parents first, each after the lists that it needs. A list comes once."""
        wanted, given = set(batch_ids), set(skip_lists)

        def lists_of(part: Part) -> Iterator[ItemList]:
            for list_id in sorted(cited_lists(part.lines)):
                if list_id not in given:
                    given.add(list_id)
                    items = self.item_list(list_id)
                    yield from lists_of(items)
                    yield items

        for batch in map(self.batch, filter(wanted.__contains__, self.batch_ids())):
            yield from lists_of(batch)
            yield batch

    @cached_property
    def unsaved(self) -> list[Path]:
        """The receipts of checks that could not be written here. They count all the same."""
        paths = sorted(unsaved_folder(self.path).glob("*"))
        return [e for e in paths if is_named_as_receipt(e.name) and not self.has_batch(e.stem)]

    @cached_property
    def unsaved_parts(self) -> list[Part]:
        return [part for path in self.unsaved for part in read_receipt(path)]

    @property
    def order(self) -> Order:
        if self._order is None:
            self._order = Order(self.links)
        return self._order

    def links(self) -> Iterator[Link]:
        decode = msgspec.json.Decoder(_Stamp).decode
        try:
            for batch_id, header in self.connection.execute("SELECT id, header FROM batches"):
                stamp = decode(header)
                yield Link(batch_id, stamp.at, stamp.parents, stamp.seen)
        except MALFORMED as error:
            raise self.damaged() from error
        for part in self.unsaved_parts:
            if isinstance(part, Batch):
                header = parse_header(part.header)
                yield Link(part.id, header.at, header.parents, header.seen)

    def stored[EntryKind: Entry](
        self, kind: type[EntryKind], release: Release | None, names: Sequence[str] | None = None
    ) -> list[Stored[EntryKind]]:
        """The entries of one kind about a release, or about none; oldest first."""
        # With a bound kind, SQLite would plan the query anew each time, for the partial indexes.
        query = (
            "SELECT batch, line, CAST(body AS BLOB), checksum FROM entries"
            f" WHERE kind = '{kind.__struct_config__.tag}' AND project IS ? AND version IS ?"
        )
        values = [release and release.project, release and release.version]
        if names is not None:
            # SQLite would sort all the names, even to look for them among no entries.
            if not self.connection.execute(f"{query} LIMIT 1", values).fetchone():
                return []
            query += " AND name IN (SELECT value FROM json_each(?))"
            values.append(json_array(names))
        rows = self.connection.execute(query, values).fetchall()
        if not rows:
            return []
        stamps = {seq: self.stamp(seq) for seq in {row[0] for row in rows}}
        ranks = {seq: self.order.rank(stamps[seq][0]) for seq in stamps} if len(stamps) > 1 else {}
        rows.sort(key=(lambda row: (ranks[row[0]], row[1])) if ranks else itemgetter(1))
        entries = self.decode(kind, [row[2:] for row in rows])
        return [Stored(e, *stamps[row[0]], row[1]) for e, row in zip(entries, rows, strict=True)]

    def stamp(self, seq: int) -> tuple[str, str]:
        """The id and the time of a batch."""
        if seq not in self._stamps:
            query = "SELECT id, json_extract(header, '$.at') FROM batches WHERE seq = ?"
            if not (row := self.connection.execute(query, [seq]).fetchone()):
                raise self.damaged()
            self._stamps[seq] = str(row[0]), str(row[1])
        return self._stamps[seq]

    def decode[Kind](self, kind: type[Kind], rows: Sequence[tuple[bytes, int]]) -> list[Kind]:
        # Bytes that changed on disk leave no other trace short of an audit.
        if any(crc32(body or b"") != checksum for body, checksum in rows):
            raise self.damaged()
        return self.decode_lines(kind, [body for body, _ in rows])

    def decode_lines[Kind](self, kind: type[Kind], lines: Sequence[bytes]) -> list[Kind]:
        try:
            return list(map(_decoder(kind).decode, lines))
        except MALFORMED as error:
            raise self.damaged() from error

    def damaged(self) -> TamperedError:
        return TamperedError(f"{self.path} has an entry that was edited. Run ledger audit")


def json_array(values: Iterable[str | int]) -> str:
    """For `json_each(?)`, which takes any number of values as one parameter."""
    return msgspec.json.encode(list(values)).decode()


_decoder: Callable[[type], msgspec.json.Decoder[Any]] = cache(msgspec.json.Decoder)
