"""Telling a damaged ledger from a machine that cannot use one just now."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ledger.core.errors import LedgerError, TamperedError

# Python raises the second when SQLite's message quotes damaged bytes.
DATABASE_ERRORS = (sqlite3.Error, UnicodeDecodeError)

_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_ERROR", "SQLITE_CONSTRAINT", "SQLITE_MISMATCH")
_CURES = {
    "SQLITE_BUSY": "Try again when the other program has let go of it",
    "SQLITE_READONLY_ROLLBACK": "A write was cut short. Copy it, with its -journal file, to a "
    "folder that you may write to",
    "SQLITE_READONLY": "Make it and its folder writable, or name another with --db",
    "SQLITE_CANTOPEN": "Check the permissions of the file and its folder",
}


def cause_of(error: Exception) -> str:
    """SQLite's name for an error. One without is about what is stored, such as bad UTF-8."""
    return getattr(error, "sqlite_errorname", "SQLITE_CORRUPT")


def is_damage(error: Exception) -> bool:
    return cause_of(error).startswith(_DAMAGE)


@contextmanager
def database_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except DATABASE_ERRORS as error:
        cause = cause_of(error)
        if cause == "SQLITE_INTERRUPT":
            raise KeyboardInterrupt from error
        if cause == "SQLITE_NOTADB":
            raise not_a_ledger(path) from error
        if is_damage(error):
            raise TamperedError(f"{path} is damaged ({error}). Restore it from a copy") from error
        cures = (cure for start, cure in _CURES.items() if cause.startswith(start))
        cure = next(cures, "Check that the disk is sound and has room")
        raise LedgerError(f"cannot use {path}: {error}. Nothing was written. {cure}") from error


def no_ledger(path: Path) -> LedgerError:
    return LedgerError(f"there is no ledger at {path}. Run ledger collect, or name one with --db")


def not_a_ledger(path: Path) -> LedgerError:
    return LedgerError(f"{path} is not a ledger, and is left untouched. Name another with --db")
