"""Auditors' queries: the ready-made ones in `questions.sql`, and their own, read-only."""

import re
import sqlite3
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from msgspec import Struct

from ledger.core.errors import LedgerError
from ledger.store.faults import cause_of
from ledger.store.reader import Reader

Parameter = str | bytes | float | bool | None

_SHARED_TEXTS = 2**15
_HARMLESS_PRAGMAS = {"table_info", "table_xinfo", "table_list", "index_list", "index_info"}
_QUERY_FAULTS = tuple(
    f"SQLITE_{each}" for each in ("ERROR", "AUTH", "READONLY", "MISMATCH", "TOOBIG")
)


class Question(Struct, frozen=True):
    """A parameter that is not `required` may be empty, which stands for any value."""

    title: str
    required: frozenset[str]
    preamble: str
    """The WITH clause that defines `asked`, if the question is about releases."""
    select: str

    @property
    def sql(self) -> str:
        return self.preamble + self.select

    @property
    def parameters(self) -> set[str]:
        return set(re.findall(r"(?<=[ (]):(\w+)", self.sql))

    @property
    def is_judged(self) -> bool:
        """Whether the answer depends on the plan or on the time."""
        return bool(
            re.search("release_gaps|step_findings|served_files|release_incidents", self.sql)
        )


def questions() -> dict[str, Question]:
    text = Path(__file__).with_name("questions.sql").read_text("utf-8")
    asked = text[text.index("WITH") : text.index("\n\n") + 1]
    pattern = r"^-- ([\w-]+): (.+?)\n(?:-- needs: (.+?)\n)?(.+?);$"
    return {
        name: Question(title, frozenset(needs.split()), asked if "asked" in select else "", select)
        for name, title, needs, select in re.findall(pattern, text, re.MULTILINE | re.DOTALL)
    }


def run_query(
    store: Reader, sql: str, parameters: Mapping[str, Parameter]
) -> tuple[tuple[str, ...], tuple[dict[str, object], ...]]:
    """The column names and the rows. The connection already refuses to write to the ledger."""
    store.connection.set_authorizer(_authorize)
    # Rows repeat most of their text, and then share one copy of it.
    store.connection.text_factory = lru_cache(_SHARED_TEXTS)(bytes.decode)
    try:
        cursor = store.connection.execute(sql, dict(parameters))
        if cursor.description is None:
            raise LedgerError("that is no query. Write a SELECT")
        columns = _distinct([column[0] for column in cursor.description])
        return columns, tuple(dict(zip(columns, row, strict=True)) for row in cursor)
    except UnicodeDecodeError as error:
        raise LedgerError("the answer holds text that is not UTF-8. Select it as a BLOB") from error
    except (sqlite3.Error, ValueError, OverflowError) as error:
        if hasattr(error, "sqlite_errorname") and not cause_of(error).startswith(_QUERY_FAULTS):
            raise
        raise _query_error(store, error) from error


def _distinct(names: list[str]) -> tuple[str, ...]:
    """A join can repeat a column's name, and an object would keep only one of them."""
    columns: list[str] = []
    for name in names:
        column, count = name, 1
        while column in columns:
            count += 1
            column = f"{name}_{count}"
        columns.append(column)
    return tuple(columns)


def _query_error(store: Reader, error: Exception) -> LedgerError:
    if re.search("readonly|authoriz|cannot modify|within a transaction", str(error)):
        return LedgerError("ledger sql only reads. Write a SELECT")
    views = store.connection.execute(
        "SELECT name FROM sqlite_master WHERE type = 'view'"
        " UNION SELECT name FROM sqlite_temp_master WHERE type = 'view'"
    )
    known = ", ".join(name for (name,) in views)
    return LedgerError(f"the query failed: {str(error).rstrip('.')}. Views: {known}")


def _authorize(action: int, subject: str | None, *details: str | None) -> int:
    """Keeps a query from reaching other files, or from lifting the ban on writing."""
    if action == sqlite3.SQLITE_PRAGMA:
        is_allowed = str(subject).lower() in _HARMLESS_PRAGMAS
    else:
        is_allowed = action not in (sqlite3.SQLITE_ATTACH, sqlite3.SQLITE_TRANSACTION)
    return sqlite3.SQLITE_OK if is_allowed else sqlite3.SQLITE_DENY
