"""Noticing, without reading the entries, that another program has written to a ledger.

The triggers stop changes and deletions, and dropping one moves SQLite's schema counter for good.
An insertion moves the end of a table. So a careless edit changes the fingerprint below. VACUUM
does too, so a changed fingerprint only means that the ledger must be examined.
"""

import sqlite3
from zlib import crc32

lazy from sqlite_utils import Database

from ledger.core.meter import sha256_hex

_SIGNS_OF_WRITING = (
    "PRAGMA schema_version",
    "SELECT hex(sql) FROM sqlite_master ORDER BY name",
    "SELECT (SELECT min(rowid) FROM entries), (SELECT max(rowid) FROM entries)",
    "SELECT (SELECT min(seq) FROM batches), (SELECT max(seq) FROM batches)",
    "SELECT typeof(id), hex(id) FROM heads ORDER BY id",
)


def forget(database: Database) -> None:
    """The first step of a write. Format 2's triggers allow writing only while there is no row."""
    database.table("last_write").delete_where()


def remember(database: Database) -> None:
    """The last step of a write transaction."""
    fingerprint = _fingerprint_of(database.conn)
    if remembered(database.conn) != fingerprint:
        row = {"fingerprint": fingerprint, "checksum": crc32(fingerprint.encode())}
        database.table("last_write").insert_all([row], truncate=True)


def is_ours(connection: sqlite3.Connection) -> bool:
    try:
        return remembered(connection) == _fingerprint_of(connection)
    except sqlite3.OperationalError:  # A table is gone; the examination will say which.
        return False


def remembered(connection: sqlite3.Connection) -> str | None:
    """None if the record itself was edited."""
    match connection.execute("SELECT fingerprint, checksum FROM last_write").fetchall():
        case [(str(fingerprint), checksum)] if crc32(fingerprint.encode()) == checksum:
            return fingerprint
    return None


def _fingerprint_of(connection: sqlite3.Connection) -> str:
    rows = (row for query in _SIGNS_OF_WRITING for row in connection.execute(query))
    return sha256_hex(" ".join(str(value) for row in rows for value in row).encode())
