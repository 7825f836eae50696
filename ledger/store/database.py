"""Opening a ledger: one snapshot to read, or one transaction to write."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from ledger.core.errors import LedgerError, file_errors
from ledger.core.text import StrPath
from ledger.store import last_write, schema
from ledger.store.faults import DATABASE_ERRORS, cause_of, database_errors, no_ledger, not_a_ledger
from ledger.store.integrity import require_intact
from ledger.store.reader import Reader
from ledger.store.writer import Writer

BUSY_TIMEOUT = 120.0
PAGE_SIZE = 16 * 1024
WRITE_CACHE_KIB = 16 * 1024
OLDEST_SQLITE = (3, 31)


def ledger_path(db: StrPath | None) -> Path:
    return Path(db or os.environ.get("LEDGER_DB") or "ledger.db")


def is_database(path: Path) -> bool:
    with file_errors("read", path), path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def holds_ledger(path: Path) -> bool:
    """False if there is nothing at `path` yet. Raises if something else is there."""
    with _snapshot(path) as reader:
        return reader is not None


@contextmanager
def reading(path: Path, *, even_if_edited: bool = False) -> Iterator[Reader]:
    """Never creates or migrates. Writers wait for it to end, so do no slow work inside."""
    with _snapshot(path) as reader:
        if reader is None:
            raise no_ledger(path)
        if not even_if_edited:
            _refuse_if_edited(reader)
        yield reader


@contextmanager
def writing(path: Path, *, create: bool = False) -> Iterator[Writer]:
    """All that is written inside is kept, or none of it."""
    from sqlite_utils import Database

    if not holds_ledger(path) and not create:
        raise no_ledger(path)
    with file_errors("create", path):
        path.parent.mkdir(parents=True, exist_ok=True)
    with database_errors(path), closing(_connect(path, "mode=rwc")) as connection:
        database = Database(connection, execute_plugins=False)
        database.execute(f"PRAGMA page_size = {PAGE_SIZE}")  # Counts only for a new file.
        # Undoes another program's switch to WAL: a copy of a live WAL database loses rows.
        database.execute("PRAGMA journal_mode = DELETE")
        database.execute("PRAGMA synchronous = FULL")
        database.execute(f"PRAGMA cache_size = -{WRITE_CACHE_KIB}")
        # A deferred transaction fails at once, instead of waiting, when it meets another writer.
        database.execute("BEGIN IMMEDIATE")
        writer = Writer(database, path)
        if found_format := _format_of(connection, path):
            _refuse_if_edited(writer)
        schema.migrate(database, found_format)
        yield writer
        last_write.remember(connection)
        database.commit()


def preload_writer() -> None:
    """Import sqlite-utils now; worth doing while other threads hash or download."""
    import sqlite_utils  # noqa: F401


def _refuse_if_edited(reader: Reader) -> None:
    """A deleted failure must not turn into an ok just because nobody has run an audit yet."""
    if not last_write.is_ours(reader.connection):
        require_intact(reader)


def _connect(path: Path, options: str) -> sqlite3.Connection:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        needed = ".".join(map(str, OLDEST_SQLITE))
        raise LedgerError(f"this Python has SQLite {sqlite3.sqlite_version}. Use one with {needed}")
    uri = path.absolute().as_uri()
    if not uri.startswith("file:///"):
        # SQLite wants the host of a Windows share inside the path.
        uri = uri.replace("file://", "file:////", 1)
    return sqlite3.connect(f"{uri}?{options}", uri=True, timeout=BUSY_TIMEOUT, isolation_level=None)


@contextmanager
def _snapshot(path: Path) -> Iterator[Reader | None]:
    """None if there is no ledger yet."""
    with file_errors("read", path):
        exists = path.exists()
    if not exists:
        yield None
        return
    if not path.is_file():
        raise LedgerError(f"{path} is not a ledger, nor even a file. Name one with --db")
    _refuse_by_header(path)
    with database_errors(path), closing(_begin_reading(path)) as connection:
        yield Reader(connection, path) if _format_of(connection, path) else None


def _refuse_by_header(path: Path) -> None:
    """Opening a stranger's database in the usual way would recover it, or leave files beside it.

    This look takes no lock, so an error proves nothing. It goes through SQLite because closing
    a file of our own would drop the locks that other threads hold on it.
    """
    with suppress(*DATABASE_ERRORS), closing(_connect(path, "mode=ro&immutable=1")) as connection:
        connection.execute("BEGIN")
        if _pragma(connection, "application_id") or _pragma(connection, "page_count"):
            _format_of(connection, path)


def _begin_reading(path: Path, options: str = "mode=ro") -> sqlite3.Connection:
    connection = _connect(path, options)
    try:
        connection.execute("PRAGMA query_only = ON")
        connection.execute("BEGIN")
        _pragma(connection, "application_id")
    except sqlite3.Error as error:
        connection.close()
        # A killed writer leaves a journal, which only a connection that may write can roll back.
        if cause_of(error) == "SQLITE_READONLY_ROLLBACK" and options == "mode=ro":
            return _begin_reading(path, "mode=rw")
        raise
    return connection


def _format_of(connection: sqlite3.Connection, path: Path) -> int:
    """0 for an empty file, which is also what a creation that was cut short leaves."""
    found = _pragma(connection, "user_version")
    if _pragma(connection, "application_id") != schema.APPLICATION_ID or found < 1:
        if path.stat().st_size:
            raise not_a_ledger(path)
        return 0
    if found > schema.current_format():
        raise LedgerError(
            f"{path} has format {found}, and this tool knows formats up to "
            f"{schema.current_format()}. Upgrade release-ledger; the file is untouched"
        )
    return found


def _pragma(connection: sqlite3.Connection, name: str) -> int:
    return int(connection.execute(f"PRAGMA {name}").fetchone()[0])
