"""Appending batches and lists, inside a write transaction.

What is written once goes through sqlite-utils' tables. What is written for each batch or list is
plain SQL, because each `Table.insert` sets a savepoint, which costs more than the row does.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import count, groupby, islice
from pathlib import Path
from zlib import crc32

import msgspec
lazy from sqlite_utils import Database

from ledger.core.clock import now
from ledger.core.entries import Entry
from ledger.core.errors import LedgerError, TamperedError
from ledger.core.history import Precedent
from ledger.core.items import MemberItem, Sighting, Visit
from ledger.core.model import Release
from ledger.judge.verdict import Judge, Verdict
from ledger.store import last_write, schema
from ledger.store.batches import Batch, ItemList, Part, cited_lists, seal
from ledger.store.derived.tables import dependents_of, is_too_large, outdated, rejudge
from ledger.store.log import json_array
from ledger.store.reader import Reader, note_checksum
from ledger.store.strangers import judged_releases

MAX_BATCH_ENTRIES = 50_000
"""A larger write is several batches in one transaction, so that none needs much memory."""
BULK_ENTRIES = 150_000
"""About where the index of digests outgrows the cache."""
BULK_LISTS = 2_000
_ITEMS_REMEMBERED = 100_000


class _About(msgspec.Struct, frozen=True, gc=False):
    """An entry of a kind that we do not know may have anything in these fields."""

    kind: str
    project: object = None
    version: object = None
    list: object = None


class Writer(Reader):
    def __init__(self, database: Database, path: Path) -> None:
        super().__init__(database.conn, path, schema.current_format())
        self._database = database
        self._heads = set(super().heads())
        self._bodies: list[bytes] = []
        """What `_insert_lines` is inserting."""
        self.connection.create_function("new_body", 1, self._bodies.__getitem__)
        self._has_changed = False
        self._item_ids: dict[bytes, int] = {}
        self._new_lists: set[str] = set()
        self._cited: set[str] = set()
        self._unread_lists: set[tuple[str, str]] = set()
        self._changed: set[Release] = set()
        self._visited: set[Release] = set()
        self._adopted: set[str] = set()
        self._first_with_archives: int | None = None
        self._touches_all = False
        self._indexes_to_make: list[str] = []
        self._verdicts: dict[Release, Verdict] = {}
        self._judge: Judge | None = None
        self._stale: set[Release] | None = None

    def heads(self) -> list[str]:
        """The table gets them in `finish`."""
        return sorted(self._heads)

    def append(
        self,
        command: str,
        entries: Iterable[Entry],
        lists: Iterable[ItemList] = (),
        seen: Sequence[str] | None = None,
    ) -> None:
        """Write a batch that cites every head, with its lists. No entries, no batch."""
        for each in lists:
            self._store_list(each)
        written, rest = 0, iter(entries)
        while chunk := list(islice(rest, MAX_BATCH_ENTRIES)):
            self.expect(written := written + len(chunk))
            self._store_batch(seal(command, chunk, self.heads(), seen))

    def expect(self, entries: int) -> None:
        """If a write doubles the ledger, the index of digests is made anew in `finish`.

        Digests arrive in no order, so it is quicker to sort many once than to place each.
        """
        if entries > BULK_ENTRIES and entries > self._rows_in("entries") - entries:
            self._put_off("entries", "entries_by_digest")

    def expect_lists(self, lists: int) -> None:
        """The same for the indexes of items, so nothing may be judged before `finish`."""
        if lists > max(BULK_LISTS, self._rows_in("lists")):
            self._put_off("items", "items_by_name", "items_by_digest")
            self._put_off("items", "items_by_release", "items_by_list")
            self._put_off("list_items", "lists_by_item")

    def _rows_in(self, table: str) -> int:
        """Rows are never deleted, so the last one's number spares counting them."""
        query = f"SELECT coalesce(max(rowid), 0) FROM {table}"
        return int(self._database.execute(query).fetchone()[0])

    def _put_off(self, table: str, *indexes: str) -> None:
        """Each is made again from its own text, which `audit` compares."""
        for name in indexes:
            query = "SELECT sql FROM sqlite_master WHERE name = ?"
            for (definition,) in self._database.execute(query, [name]).fetchall():
                self._indexes_to_make.append(definition)
                self._database.table(table).drop_index(name)

    def join_heads(self, command: str) -> None:
        """Write an empty batch, which is then the only head."""
        self._store_batch(seal(command, (), self.heads()))

    def adopt(self, part: Part) -> None:
        """Store a part from outside as it is, unless it is here. Parents must come first."""
        if isinstance(part, ItemList):
            self._store_list(part)
        elif not self.has_batch(part.id):
            self._store_batch(part)
            self._adopted.add(part.id)

    def take_in_unsaved(self) -> None:
        """Store the receipts that checks left beside the ledger."""
        parts, self.unsaved_parts, self.unsaved = self.unsaved_parts, [], []
        for part in parts:
            self.adopt(part)

    def note_home(self, home: str, kind: str, notes: Mapping[str, str]) -> None:
        """Add to what is remembered of a home, or change it."""
        known = self.home_notes(home, kind)
        if rows := [(home, kind, *pair) for pair in notes.items() - known.items()]:
            self._begin_change()
            columns = ("home", "kind", "name", "value", "checksum")
            self._database.table("homes").insert_all(
                [columns, *((*row, note_checksum(*row)) for row in rows)], replace=True
            )

    def verdict(self, release: Release) -> Verdict | None:
        """By the recorded plan, on all that is written so far. None for a huge release."""
        if is_too_large(self, release):
            return None
        if release not in self._verdicts:
            self._verdicts[release] = self.judge.verdict(self.history(release, visits=True))
        return self._verdicts[release]

    @property
    def judge(self) -> Judge:
        if self._judge is None:
            self._judge = Judge(self, now())
        return self._judge

    def precedent(self, release: Release) -> Precedent | None:
        return None if release in self._stale_releases() else super().precedent(release)

    def _begin_change(self) -> None:
        """The triggers let the tables be written only while `last_write` is empty."""
        if not self._has_changed:
            self._has_changed = True
            last_write.forget(self._database)

    def finish(self) -> None:
        """The last step of the transaction: judge what was touched, and what rests on that."""
        for definition in self._indexes_to_make:
            self._database.execute(definition)
        if self._has_changed:
            heads = ({"id": each} for each in self.heads())
            self._database.table("heads").insert_all(heads, truncate=True)
            self._read_new_lists()
            stale = self._stale_releases() | self._visited | outdated(self, self.judge.now)
            rejudge(self, self.judge, stale, self._verdicts)
        last_write.remember(self._database)

    def touch_all(self) -> None:
        """Have `finish` judge every release."""
        self._begin_change()
        self._touches_all = True

    def forget(self) -> None:
        super().forget()
        self._verdicts, self._judge, self._stale = {}, None, None

    def _stale_releases(self) -> set[Release]:
        if self._stale is None:
            # A batch that an earlier receipt had seen can change the order of any two others.
            links = self.order.links.values() if self._adopted else ()
            seen = (
                each for link in links if link.id not in self._adopted for each in link.seen or ()
            )
            if self._touches_all or not self._adopted.isdisjoint(seen):
                self._stale = set(judged_releases(self))
            else:
                self._stale = self._changed | dependents_of(self, self._changed) | self._holders()
        return self._stale

    def _holders(self) -> set[Release]:
        """The releases that have an archive whose members are new. Members bear on a verdict."""
        if self._first_with_archives is None:
            return set()
        query = (
            "SELECT DISTINCT r.project, r.version FROM entries a CROSS JOIN entries r"
            " ON r.sha256 = a.sha256 AND +r.kind = 'artifact'"
            " WHERE a.batch >= ? AND +a.kind = 'archive'"
        )
        return {
            Release(*row) for row in self.connection.execute(query, [self._first_with_archives])
        }

    def _store_batch(self, batch: Batch) -> None:
        self._begin_change()
        self.forget()
        for parent in batch.parents:
            if not self.has_batch(parent):
                raise LedgerError(f"batch {batch.id} follows batch {parent}, which is not here")
        self._heads.difference_update(batch.parents)
        self._heads.add(batch.id)
        seq = self._database.execute(
            "INSERT INTO batches (id, header) VALUES (?, ?)", [batch.id, batch.header.decode()]
        ).lastrowid
        self._insert_lines("entries (batch, line, checksum, body)", "?, key + 1", seq, batch.lines)
        self._note_subjects(batch, seq)

    def _note_subjects(self, batch: Batch, seq: int | None) -> None:
        """Which releases `finish` must judge, and which lists it must find."""
        # Neighbours are mostly about the same release, and are looked at once.
        for about, _ in groupby(self.decode_lines(_About, batch.lines)):
            kind, project, version, cited = msgspec.structs.astuple(about)
            if kind == "archive" and self._first_with_archives is None:
                self._first_with_archives = seq
            if isinstance(cited, str):
                self._cited.add(cited)
                self._unread_lists.add((kind, cited))
            if isinstance(project, str) and isinstance(version, str):
                self._changed.add(Release(project, version))
            elif kind in ("retirement", "revocation"):
                self._touches_all = True

    def _store_list(self, items: ItemList) -> None:
        if self.has_list(items.id):
            return
        self._begin_change()
        self._new_lists.add(items.id)
        self._cited |= cited_lists(items.lines)
        if ("archive", items.id) in self._unread_lists:  # Checked now, to spare reading it back.
            self._unread_lists.remove(("archive", items.id))
            self._items(MemberItem, items)
        # OR FAIL spares these statements a journal; the transaction is rolled back whole anyway.
        list_id = self._database.execute(
            "INSERT OR FAIL INTO lists (sha256) VALUES (?)", [items.id]
        ).lastrowid
        self._database.execute(
            "INSERT OR FAIL INTO list_items SELECT ?, key + 1, value FROM json_each(?)",
            [list_id, json_array(self._ids_of(items.lines))],
        )

    def _ids_of(self, lines: Sequence[bytes]) -> list[int]:
        """Each item is stored once, however many lists have it."""
        known = self._item_ids
        if len(known) > _ITEMS_REMEMBERED:
            known.clear()
        if unknown := dict.fromkeys(line for line in lines if line not in known):
            query = (
                "SELECT CAST(body AS BLOB), id FROM items"
                " WHERE checksum IN (SELECT value FROM json_each(?))"
            )
            known.update(self.connection.execute(query, [json_array(map(crc32, unknown))]))
        if new := [line for line in unknown if line not in known]:
            first = self._rows_in("items") + 1
            self._insert_lines("items (id, checksum, body)", "? + key", first, new)
            known.update(zip(new, count(first)))
        return [known[line] for line in lines]

    def _read_new_lists(self) -> None:
        """Refuses lists that are absent, stray or of the wrong kind, and finds what was visited."""
        if stray := self._new_lists - self._cited:
            raise TamperedError(f"list {min(stray)} belongs to no batch")
        if absent := [each for each in self._cited - self._new_lists if not self.has_list(each)]:
            raise TamperedError(f"list {min(absent)} is cited, and is not here")
        sightings = set()
        for kind, list_id in self._unread_lists:
            if kind == "round":
                visits = self._items(Visit, self.item_list(list_id))
                self._visited |= {
                    Release(*each) for each in {(v.project, v.version) for v in visits}
                }
                sightings |= {each.list for each in visits}
            elif kind == "archive" and self._adopted:
                self._items(MemberItem, self.item_list(list_id))
        for list_id in sightings if self._adopted else ():
            self._items(Sighting, self.item_list(list_id))

    def _items[Item](self, kind: type[Item], items: ItemList) -> list[Item]:
        try:
            return self.decode_lines(kind, items.lines)
        except TamperedError as error:
            raise TamperedError(f"list {items.id} is malformed ({error.__cause__})") from error

    def _insert_lines(
        self, table: str, numbering: str, number: int | None, lines: Sequence[bytes]
    ) -> None:
        """Each row is `numbering`, a checksum and a line. In it `?` is `number`; `key` is from 0.

        All go in one statement, since SQLite copies each page that a statement changes to a
        journal of that statement's own. `insert_all` takes twice as long.
        """
        self._bodies[:] = lines
        self._database.execute(
            f"INSERT INTO {table} SELECT {numbering}, value, CAST(new_body(key) AS TEXT)"
            " FROM json_each(?)",
            [number, json_array(map(crc32, lines))],
        )
        self._bodies.clear()
