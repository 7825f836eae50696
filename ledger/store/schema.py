"""The database's format: how it is recognised, created and brought up to date."""

import re
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing
from pathlib import Path

lazy from sqlite_utils import Database

APPLICATION_ID = int.from_bytes(b"RLGR")

MIGRATIONS = [Path(__file__).with_name(f"format-{number}.sql") for number in (1, 2)]
"""Script N turns format N-1 into format N. A released script is never edited, as `audit` compares
its text with the database's, and no script touches hashed bytes."""


def current_format() -> int:
    return len(MIGRATIONS)


def statements(first_format: int, last_format: int) -> list[str]:
    """The steps from one format to another. A blank line ends each.

    `executescript` will not do: sqlite3's commits first, and sqlite-utils' takes 70 ms to split.
    """
    scripts = MIGRATIONS[first_format:last_format]
    return [part for script in scripts for part in script.read_text("utf-8").strip().split("\n\n")]


def migrate(database: Database, found_format: int) -> None:
    """Call inside the write transaction, so that racing creators cannot both do it.

    sqlite-utils' `Migrations` would add a table of its own, which no format has.
    """
    if found_format < current_format():
        for statement in statements(found_format, current_format()):
            database.execute(statement)
        database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        database.execute(f"PRAGMA user_version = {current_format()}")


def temporary_statements(tables: Collection[str] | None) -> Iterator[str]:
    """Today's views, and `tables`, as temporary ones. None means all that format 1 lacks."""
    for statement in statements(1, current_format()):
        made = re.match(r"CREATE (TABLE|INDEX \w+ ON|VIEW) (\w+)", statement)
        if not made or made[2] == "entries":
            continue
        if made[1] == "VIEW" or tables is None or made[2] in tables:
            yield re.sub(r"^CREATE (?=TABLE|VIEW)", "CREATE TEMP ", statement)


def definitions(connection: sqlite3.Connection) -> dict[str, str]:
    """The SQL of each table, index, view and trigger. What ANALYZE leaves changes no answer."""
    rows = connection.execute(
        "SELECT type || ' ' || name, coalesce(sql, '') FROM sqlite_master"
        " WHERE NOT (type = 'table' AND name IN ('sqlite_stat1', 'sqlite_stat4'))"
    )
    return dict(rows)


def known_definitions(ledger_format: int) -> dict[str, str]:
    with closing(empty_ledger(ledger_format)) as connection:
        return definitions(connection)


def empty_ledger(ledger_format: int) -> sqlite3.Connection:
    connection = sqlite3.connect(":memory:")
    for statement in statements(0, ledger_format):
        connection.execute(statement)
    return connection
