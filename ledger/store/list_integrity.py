"""Proving that the lists of a ledger are those that its batches cite."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from zlib import crc32

from ledger.store.batches import MALFORMED, ItemList, cited_lists
from ledger.store.log import Log

_CITING = 'SELECT CAST(body AS BLOB) FROM {} WHERE instr(body, \'"list":"\')'


def list_damage(log: Log) -> Iterator[str]:
    execute = log.connection.execute
    query = "SELECT id, checksum, typeof(body) = 'text', CAST(body AS BLOB) FROM items"
    stored = 0
    for item, checksum, is_text, body in execute(query):
        stored += 1
        if not is_text or crc32(body) != checksum:
            yield f"item {item} was changed"
    digests = dict(execute("SELECT id, sha256 FROM lists").fetchall())
    present = set(digests.values())
    query = (
        "SELECT li.list, li.position, CAST(i.body AS BLOB) FROM list_items li"
        " LEFT JOIN items i ON i.id = li.item ORDER BY li.list, li.position"
    )
    for number, group in groupby(execute(query), itemgetter(0)):
        rows, digest = list(group), digests.pop(number, f"number {number}")
        is_numbered = (rows[0][1], rows[-1][1]) == (1, len(rows))
        if not is_numbered or ItemList([row[2] or b"" for row in rows]).id != digest:
            yield f"the items of list {digest} are not the ones that were written"
    for digest in set(digests.values()) - {ItemList([]).id}:
        yield f"the items of list {digest} were removed"
    if execute("SELECT count(DISTINCT item) FROM list_items").fetchone()[0] < stored:
        yield "an item belongs to no list"
    lines = (line for table in ("entries", "items") for (line,) in execute(_CITING.format(table)))
    try:
        cited = cited_lists(lines)
    except MALFORMED:
        return  # That line was reported above, or with its batch.
    for digest in sorted(map(str, cited ^ present)):
        yield f"list {digest} was {'removed' if digest in cited else 'added'}"
