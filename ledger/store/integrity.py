"""Proving that a ledger is what was written. Trusts no view, index or trigger in it."""

import hashlib
import sqlite3
from collections.abc import Iterable, Iterator
from itertools import islice
from zlib import crc32

from msgspec import Struct, field

from ledger.core.errors import LedgerError, TamperedError
from ledger.core.manifest import MANIFEST_FORMAT, Manifest, decode_manifest
from ledger.core.meter import sha256_hex
from ledger.store import last_write, schema
from ledger.store.batches import Header, parse_header
from ledger.store.derived import tables
from ledger.store.faults import DATABASE_ERRORS, is_damage
from ledger.store.list_integrity import list_damage
from ledger.store.reader import Reader, note_checksum

MAX_DAMAGE_REPORTS = 100

_intact: set[tuple[object, ...]] = set()
"""The states of files that this process has examined, and found sound."""


class Chain(Struct):
    """The batches that were read, and what is wrong with the file."""

    headers: dict[str, Header] = field(default_factory=dict)
    damage: list[str] = field(default_factory=list)

    def ancestry(self, heads: Iterable[str]) -> set[str]:
        """The batches among `heads` and all before them."""
        reached = set(heads) & self.headers.keys()
        for batch_id in reversed(self.headers):  # Children come after their parents.
            if batch_id in reached:
                reached.update(self.headers[batch_id].parents)
        return reached & self.headers.keys()


def verify_chain(reader: Reader, *, log_only: bool = False) -> Chain:
    """The derived tables are left out with `log_only`: merging takes nothing from them."""
    chain = Chain()
    try:
        for text in islice(_damage(reader, chain, log_only), MAX_DAMAGE_REPORTS):
            chain.damage.append(text)
    except (*DATABASE_ERRORS, TamperedError) as error:
        if not is_damage(error):  # A failing disk says nothing about the ledger.
            raise
        chain.damage.append(f"the ledger cannot be read to its end: {error}")
    if not (chain.damage or log_only):
        _intact.add(_state_of(reader))
    return chain


def require_intact(reader: Reader, *, log_only: bool = False) -> None:
    """A command examines a file once, however often it opens it."""
    if _state_of(reader) in _intact:
        return
    if damage := verify_chain(reader, log_only=log_only).damage:
        raise TamperedError(f"{reader.path} is damaged: {damage[0]}. Run ledger audit on it")


def _state_of(reader: Reader) -> tuple[object, ...]:
    status = reader.path.stat()
    times = (status.st_mtime_ns, status.st_ctime_ns)
    schema_counter = reader.connection.execute("PRAGMA schema_version").fetchone()
    return status.st_dev, status.st_ino, status.st_size, times, schema_counter


def _damage(reader: Reader, chain: Chain, log_only: bool) -> Iterator[str]:
    connection = reader.connection
    yield from _schema_damage(connection)
    yield from _batch_damage(connection, chain)
    cited = {parent for header in chain.headers.values() for parent in header.parents}
    for head in sorted(map(str, set(reader.heads()) ^ (chain.headers.keys() - cited))):
        yield f"the list of heads disagrees with the batches about batch {head}"
    if reader.format > 1:
        yield from list_damage(reader)
        for *note, checksum in connection.execute("SELECT * FROM homes"):
            if note_checksum(*note) != checksum:
                yield "the table homes was changed"
    if not last_write.remembered(connection):
        yield "the table last_write was changed"
    for (text,) in connection.execute("PRAGMA integrity_check(10)").fetchall():
        if text != "ok":
            yield f"SQLite's integrity check says: {text}"
    if not chain.damage:
        yield from _manifest_damage(reader, chain)
    if reader.format > 1 and not (chain.damage or log_only):
        cure = f"To derive them again: ledger merge {reader.path} --db NEW.db"
        yield from (f"{text}. {cure}" for text in tables.damage(reader.without_unsaved()))


def _schema_damage(connection: sqlite3.Connection) -> Iterator[str]:
    known = schema.known_definitions(connection.execute("PRAGMA user_version").fetchone()[0])
    found = schema.definitions(connection)
    for name in sorted(known.keys() | found.keys()):
        if known.get(name) != found.get(name):
            fate = "added" if name not in known else "changed" if name in found else "dropped"
            yield f"the {name} was {fate}"


def _batch_damage(connection: sqlite3.Connection, chain: Chain) -> Iterator[str]:
    query = "SELECT seq, id, typeof(header), CAST(header AS BLOB) FROM batches ORDER BY seq"
    for position, (seq, batch_id, storage, data) in enumerate(connection.execute(query), 1):
        where = f"batch {batch_id}"
        if seq != position and not chain.damage:
            yield f"{where} is number {seq}, not {position}: batches were removed or moved"
        if storage != "text" or sha256_hex(data) != batch_id:
            yield f"{where} has a header or an id that was changed"
            continue
        try:
            header = parse_header(data)
        except LedgerError as error:
            raise type(error)(f"{where}: {error}") from error
        for parent in header.parents:
            if parent not in chain.headers:
                yield f"{where} follows batch {parent}, which is gone or damaged"
        chain.headers[batch_id] = header
        yield from (f"{where}, {text}" for text in _entry_damage(connection, seq, header))
    query = "SELECT batch, line FROM entries WHERE batch NOT IN (SELECT seq FROM batches)"
    for seq, line in connection.execute(query):
        yield f"entry {line} belongs to batch number {seq}, which does not exist"


def _entry_damage(connection: sqlite3.Connection, seq: int, header: Header) -> Iterator[str]:
    query = (
        "SELECT line, checksum, typeof(body) = 'text', CAST(body || char(10) AS BLOB)"
        " FROM entries WHERE batch = ? ORDER BY line"
    )
    state = hashlib.sha256()
    due, damaged = 1, False
    for line, checksum, is_text, body in connection.execute(query, [seq]):
        if line != due or due > header.entries:
            yield f"entry {due} was {'added' if due > header.entries else 'removed or moved'}"
            return
        if not is_text or crc32(body[:-1]) != checksum:
            damaged = True
            yield f"entry {line} was changed"
        state.update(body or b"")
        due += 1
    if due <= header.entries:
        yield f"entry {due} was removed"
    elif state.hexdigest() != header.sha256 and not damaged:
        yield "its entries are not the ones that were written"


def _manifest_damage(reader: Reader, chain: Chain) -> Iterator[str]:
    query = (
        "SELECT project, version, sha256, json_extract(body, '$.text'),"
        " json_extract(body, '$.imported') FROM entries WHERE kind = 'manifest'"
    )
    for project, version, sha256, text, is_imported in reader.connection.execute(query):
        where = f"the manifest {sha256} of {project}@{version}"
        try:
            manifest = decode_manifest(str(text))
        except LedgerError as error:
            if _is_newer_manifest(reader.connection, str(text)):
                raise
            yield f"{where} cannot be read: {error}"
            continue
        is_of_release = (manifest.project, manifest.version) == (project, version)
        if sha256_hex(str(text).encode()) != sha256 or not is_of_release:
            yield f"{where} is not the one that was recorded"
        if is_imported:
            continue
        for head in manifest.heads:
            if head not in chain.headers:
                yield f"{where} signs batch {head}, which is gone"
        yield from (f"{where} {fault}" for fault in unmeasured_in(reader, manifest))


def _is_newer_manifest(connection: sqlite3.Connection, text: str) -> bool:
    """What a newer tool wrote cannot be judged, and is not damaged for that."""
    query = "SELECT json_extract(:text, '$.format') > :known WHERE json_valid(:text)"
    return (1,) in connection.execute(query, {"text": text, "known": MANIFEST_FORMAT})


def unmeasured_in(reader: Reader, manifest: Manifest) -> Iterator[str]:
    """What a manifest signs that the ledger has no measurement of."""
    query = (
        "SELECT name, sha256, json_extract(body, '$.size') FROM entries"
        " WHERE kind = 'artifact' AND project = ? AND version = ?"
        " AND json_extract(body, '$.measured')"
    )
    measured = reader.connection.execute(query, (manifest.project, manifest.version))
    signed = {(each.name, each.digests["sha256"], each.size) for each in manifest.artifacts}
    signed.difference_update(measured)
    for name, digest, size in sorted(signed):
        yield f"signs {name} as sha256:{digest} ({size:,} bytes), which was never measured"
