"""Opening a ledger: one snapshot to read, or one transaction to write."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ledger.core.errors import LedgerError, TamperedError, file_errors
from ledger.core.text import StrPath
from ledger.store import schema
from ledger.store.reader import Reader
from ledger.store.writer import Writer

BUSY_TIMEOUT = 120.0
WRITE_CACHE_KIB = 32 * 1024


def ledger_path(db: StrPath | None) -> Path:
    return Path(db or os.environ.get("LEDGER_DB") or "ledger.db")


def is_database(path: Path) -> bool:
    with file_errors("read", path), path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def holds_ledger(path: Path) -> bool:
    """False if there is nothing at `path` yet. Raises if something else is there."""
    if not path.exists():
        return False
    with _database_errors(path), closing(_snapshot(path)) as connection:
        return _format_of(connection, path) > 0


@contextmanager
def reading(path: Path) -> Iterator[Reader]:
    """Never creates or migrates. Writers wait for it to end, so do no slow work inside."""
    if not path.exists():
        raise _no_ledger(path)
    with _database_errors(path), closing(_snapshot(path)) as connection:
        if not _format_of(connection, path):
            raise _no_ledger(path)
        yield Reader(connection, path)


@contextmanager
def writing(path: Path, *, create: bool = False) -> Iterator[Writer]:
    """All that is written inside is kept, or none of it."""
    from sqlite_utils import Database

    if not holds_ledger(path) and not create:
        raise _no_ledger(path)
    with file_errors("create", path):
        path.parent.mkdir(parents=True, exist_ok=True)
    with _database_errors(path), closing(_connect(path, "rwc")) as connection:
        database = Database(connection, execute_plugins=False)
        # The journal stays SQLite's default: a copy of a live WAL database loses rows.
        database.execute("PRAGMA synchronous = FULL")
        database.execute(f"PRAGMA cache_size = -{WRITE_CACHE_KIB}")
        # A deferred transaction fails at once, instead of waiting, when it meets another writer.
        database.execute("BEGIN IMMEDIATE")
        schema.migrate(database, _format_of(connection, path))
        yield Writer(database, path)
        database.commit()


def preload_writer() -> None:
    """Import sqlite-utils now; worth doing while other threads hash."""
    import sqlite_utils  # noqa: F401


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    if path.exists() and not path.is_file():
        raise LedgerError(f"{path} is not a ledger, nor even a file. Name one with --db")
    uri = path.absolute().as_uri()
    if not uri.startswith("file:///"):
        # SQLite wants the host of a Windows share inside the path.
        uri = uri.replace("file://", "file:////", 1)
    return sqlite3.connect(
        f"{uri}?mode={mode}", uri=True, timeout=BUSY_TIMEOUT, isolation_level=None
    )


def _snapshot(path: Path) -> sqlite3.Connection:
    # A killed writer leaves a journal, which only a connection that may write can roll back.
    has_journal = os.path.exists(f"{path.resolve()}-journal")
    connection = _connect(path, "rw" if has_journal else "ro")
    connection.execute("PRAGMA query_only = ON")
    connection.execute("BEGIN")
    return connection


def _format_of(connection: sqlite3.Connection, path: Path) -> int:
    """0 for an empty file, which is also what a creation that was cut short leaves."""
    (application,) = connection.execute("PRAGMA application_id").fetchone()
    (found,) = connection.execute("PRAGMA user_version").fetchone()
    if application != schema.APPLICATION_ID or found < 1:
        if path.stat().st_size:
            raise _not_a_ledger(path)
        return 0
    if found > schema.current_format():
        raise LedgerError(
            f"{path} has format {found}, and this tool knows formats up to "
            f"{schema.current_format()}. Upgrade release-ledger; the file is untouched"
        )
    return int(found)


@contextmanager
def _database_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        cause = getattr(error, "sqlite_errorname", "SQLITE_CORRUPT")
        if cause == "SQLITE_NOTADB":
            raise _not_a_ledger(path) from error
        if cause.startswith(("SQLITE_CORRUPT", "SQLITE_ERROR", "SQLITE_CONSTRAINT")):
            raise TamperedError(f"{path} is damaged ({error}). Restore it from a copy") from error
        raise LedgerError(f"cannot use {path}: {error}. Nothing was written") from error


def _no_ledger(path: Path) -> LedgerError:
    return LedgerError(f"there is no ledger at {path}. Run ledger collect, or name one with --db")


def _not_a_ledger(path: Path) -> LedgerError:
    return LedgerError(f"{path} is not a ledger, and is left untouched. Name another with --db")
