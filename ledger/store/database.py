"""Opening a ledger: one snapshot to read, or one transaction to write."""

import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

lazy from sqlite_utils import Database

from ledger.core.errors import LedgerError, file_errors
from ledger.core.settings.search import project_folder
from ledger.core.text import StrPath
from ledger.store import last_write, schema
from ledger.store.faults import DATABASE_ERRORS, cause_of, database_errors, no_ledger, not_a_ledger
from ledger.store.reader import Reader
lazy from ledger.store.integrity import require_intact
lazy from ledger.store.writer import Writer

BUSY_TIMEOUT = 120.0
_BUSY_STEP = 0.2
"""SQLite heeds no signal while it waits for a lock, so it waits in short steps."""
PAGE_SIZE = 16 * 1024
WRITE_CACHE_KIB = 16 * 1024
OLDEST_SQLITE = (3, 31)


def ledger_path(db: StrPath | None) -> Path:
    return Path(db or os.environ.get("LEDGER_DB") or project_folder() / "ledger.db")


def is_database(path: Path) -> bool:
    with file_errors("read", path), path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def holds_ledger(path: Path, patience: float | None = None) -> bool:
    """False if there is nothing at `path` yet. Raises if something else is there."""
    with _snapshot(path, patience) as reader:
        return reader is not None


@contextmanager
def reading(
    path: Path, *, even_if_edited: bool = False, patience: float | None = None
) -> Iterator[Reader]:
    """Never creates or migrates. Writers wait for it to end, so do no slow work inside."""
    with _snapshot(path, patience) as reader:
        if reader is None:
            raise no_ledger(path)
        if not even_if_edited:
            _refuse_if_edited(reader)
        yield reader


@contextmanager
def writing(path: Path, *, create: bool = False, patience: float | None = None) -> Iterator[Writer]:
    """All that is written inside is kept, or none of it. `patience` bounds the wait for locks."""
    if not holds_ledger(path, patience) and not create:
        raise no_ledger(path)
    with file_errors("create", path):
        path.parent.mkdir(parents=True, exist_ok=True)
    with database_errors(path), closing(_connect(path, "mode=rwc")) as connection:
        database = Database(connection, execute_plugins=False)

        def begin() -> None:
            database.execute(f"PRAGMA page_size = {PAGE_SIZE}")  # Counts only for a new file.
            # Another program may have switched WAL on, and a copy of a live WAL file loses rows.
            database.disable_wal()
            database.execute("PRAGMA synchronous = FULL")
            database.execute(f"PRAGMA cache_size = -{WRITE_CACHE_KIB}")
            # `atomic` begins a deferred transaction, which cannot wait for another writer.
            database.execute("BEGIN IMMEDIATE")

        _when_free(begin, patience)
        if found_format := _format_of(connection, path):
            _refuse_if_edited(Reader(connection, path, found_format))
        schema.migrate(database, found_format)
        writer = Writer(database, path)
        if found_format < schema.current_format():
            writer.touch_all()
        writer.take_in_unsaved()
        yield writer
        writer.finish()
        _when_free(database.commit, patience)


def preload_writer() -> None:
    """Import what writing needs now; worth doing while other threads hash or download."""
    import sqlite_utils  # noqa: F401

    import ledger.store.writer  # noqa: F401


def _refuse_if_edited(reader: Reader) -> None:
    """A deleted failure must not turn into an ok just because nobody has run an audit yet."""
    if not last_write.is_ours(reader.connection):
        require_intact(reader)


def _when_free[Value](attempt: Callable[[], Value], patience: float | None) -> Value:
    deadline = time.monotonic() + (BUSY_TIMEOUT if patience is None else patience)
    while True:
        try:
            return attempt()
        except sqlite3.OperationalError as error:
            if not cause_of(error).startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                raise
            time.sleep(_BUSY_STEP / 20)


def _connect(path: Path, options: str) -> sqlite3.Connection:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        needed = ".".join(map(str, OLDEST_SQLITE))
        raise LedgerError(f"this Python has SQLite {sqlite3.sqlite_version}. Use one with {needed}")
    # `as_uri` would load all of HTTP, and SQLite wants the host of a Windows share in the path.
    uri = "file:///" + quote(os.fsencode(path.absolute().as_posix()), "/:").removeprefix("/")
    connection = sqlite3.connect(
        f"{uri}?{options}", timeout=_BUSY_STEP, uri=True, isolation_level=None
    )
    # Lets Ctrl-C end a long query: Python handles a signal only while it runs code of its own.
    connection.set_progress_handler(lambda: 0, 100_000)
    return connection


@contextmanager
def _snapshot(path: Path, patience: float | None = None) -> Iterator[Reader | None]:
    """None if there is no ledger yet."""
    with file_errors("read", path):
        exists = path.exists()
    if not exists:
        yield None
        return
    if not path.is_file():
        raise LedgerError(f"{path} is not a ledger, nor even a file. Name one with --db")
    _refuse_by_header(path)
    with (
        database_errors(path),
        closing(_when_free(lambda: _begin_reading(path), patience)) as connection,
    ):
        found_format = _format_of(connection, path)
        yield Reader(connection, path, found_format) if found_format else None


def _refuse_by_header(path: Path) -> None:
    """Refuse another program's database before SQLite recovers it, or leaves files beside it.

    This look takes no lock, so an error proves nothing. It goes through SQLite because closing
    a file that we opened ourselves would drop the locks that other threads hold on it.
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
