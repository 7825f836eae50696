"""Auditors' queries: the ready-made ones in `questions.sql`, and their own, read-only."""

import re
import sqlite3
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from ledger.core.errors import LedgerError
from ledger.store.faults import cause_of
from ledger.store.reader import Reader

_HARMLESS_PRAGMAS = {"table_info", "table_xinfo", "table_list", "index_list", "index_info"}
_QUERY_FAULTS = tuple(
    f"SQLITE_{each}" for each in ("ERROR", "AUTH", "READONLY", "MISMATCH", "TOOBIG")
)


@dataclass(frozen=True)
class Question:
    """A parameter that is not `required` may be empty, which stands for any value."""

    title: str
    sql: str

    @property
    def parameters(self) -> set[str]:
        return set(re.findall(r"(?<=[ (]):(\w+)", self.sql))

    @property
    def required(self) -> set[str]:
        return {name for name in self.parameters if f":{name} IN (''" not in self.sql}

    @property
    def is_judged(self) -> bool:
        """Whether the answer depends on the plan or on the time."""
        return bool(
            re.search("release_gaps|step_findings|served_files|release_incidents", self.sql)
        )

    def narrowed(self, given: Collection[str]) -> str:
        """The query with plain comparisons for the `given` parameters, which an index can serve."""
        pattern = r":(\w+) IN \('', ([\w.]+)\)"
        return re.sub(pattern, lambda m: f"{m[2]} = :{m[1]}" if m[1] in given else m[0], self.sql)


def questions() -> dict[str, Question]:
    text = Path(__file__).with_name("questions.sql").read_text("utf-8")
    parts = re.findall(r"^-- ([\w-]+): (.+?)\n(.+?);$", text, re.MULTILINE | re.DOTALL)
    return {name: Question(title, sql) for name, title, sql in parts}


def run_query(
    store: Reader, sql: str, parameters: Mapping[str, str]
) -> tuple[list[str], list[tuple[object, ...]]]:
    """The column names and the rows. The connection already refuses to write to the ledger."""
    store.connection.set_authorizer(_authorize)
    try:
        cursor = store.connection.execute(sql, dict(parameters))
        rows = cursor.fetchall()
    except (sqlite3.Error, ValueError) as error:
        if hasattr(error, "sqlite_errorname") and not cause_of(error).startswith(_QUERY_FAULTS):
            raise
        raise _query_error(store, error) from error
    if cursor.description is None:
        raise LedgerError("that is no query. Write a SELECT")
    return [column[0] for column in cursor.description], rows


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
