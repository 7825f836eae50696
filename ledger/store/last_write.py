"""Noticing, without reading the entries, that another program has written to a ledger.

The triggers stop changes and deletions, and lifting one moves SQLite's schema counter for good.
An insertion moves the end of a table. So a careless edit changes the fingerprint below. VACUUM
does too: a changed fingerprint is a reason to examine the ledger, and no verdict.
"""

import sqlite3
from zlib import crc32

from ledger.core.digests import sha256_hex

_SIGNS_OF_WRITING = (
    "PRAGMA schema_version",
    "SELECT hex(sql) FROM sqlite_master ORDER BY name",
    "SELECT (SELECT min(rowid) FROM entries), (SELECT max(rowid) FROM entries)",
    "SELECT (SELECT min(seq) FROM batches), (SELECT max(seq) FROM batches)",
    "SELECT typeof(id), hex(id) FROM heads ORDER BY id",
)


def forget(connection: sqlite3.Connection) -> None:
    """The first step of a write, which the triggers of the newer tables take as their leave."""
    connection.execute("DELETE FROM last_write")


def remember(connection: sqlite3.Connection) -> None:
    """The last step of a write transaction."""
    if not is_ours(connection):
        fingerprint = fingerprint_of(connection)
        forget(connection)
        connection.execute(
            "INSERT INTO last_write VALUES (?, ?)", [fingerprint, crc32(fingerprint.encode())]
        )


def is_ours(connection: sqlite3.Connection) -> bool:
    try:
        return remembered(connection) == fingerprint_of(connection)
    except sqlite3.OperationalError:  # A table is gone; the examination will say which.
        return False


def remembered(connection: sqlite3.Connection) -> str | None:
    """None if the record itself was edited."""
    match connection.execute("SELECT fingerprint, checksum FROM last_write").fetchall():
        case [(str(fingerprint), checksum)] if crc32(fingerprint.encode()) == checksum:
            return fingerprint
    return None


def fingerprint_of(connection: sqlite3.Connection) -> str:
    rows = (row for query in _SIGNS_OF_WRITING for row in connection.execute(query))
    return sha256_hex(" ".join(str(value) for row in rows for value in row).encode())
