"""The metadata with which Datasette describes the views and offers the questions."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

from ledger.store import schema
from ledger.store.questions import Question, questions

_MOST_ROWS = 999
"""Datasette cuts an answer after 1,000, and its CSV does not say so. One row is for saying it."""

_ABOUT = (
    "What was expected, built and served. Datasette shows the file as it is: run ledger audit "
    "before trusting it."
)
_A_RELEASE = "type PROJECT@VERSION as the project, as in demo@1.0, or fill in both fields"
_NEEDS = {
    "version": f"Needs one release: {_A_RELEASE}.",
    "digest": "Needs a SHA-256, or its first 4 or more digits. For other digests, use ledger show.",
    "name": "Needs a member's full path, or an input's name, NAME@VERSION or package URL; or the "
    "SHA-256 of either, or its first 8 or more digits.",
}
_NEEDS_NOTHING = f"Needs nothing. To narrow it, name a project, or {_A_RELEASE}."


def metadata(name: str) -> str:
    """`name` is that of the ledger's file without its suffix, by which Datasette knows it."""
    views = json.loads(Path(__file__).with_name("view-descriptions.json").read_bytes())
    with closing(schema.empty_ledger(schema.current_format())) as empty:
        tables = empty.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        database = {
            "tables": {view: {"description": text} for view, text in views.items()}
            | {table: {"hidden": True} for (table,) in tables},
            "queries": {key: _canned(key, each, empty) for key, each in questions().items()},
        }
    document = {"title": "Release ledger", "description": _ABOUT, "databases": {name: database}}
    return json.dumps(document, indent=2) + "\n"


def _canned(name: str, question: Question, empty: sqlite3.Connection) -> dict[str, object]:
    """Datasette has no way to give an error, so a first row says why an answer is empty or cut."""
    needs = next((_NEEDS[each] for each in _NEEDS if each in question.required), _NEEDS_NOTHING)
    if "version" in question.required:
        why, when = f"No single release fits. {needs}", "(SELECT count(*) FROM asked) <> 1"
    elif question.preamble:
        why, when = "No release fits. See the view releases.", "NOT EXISTS (SELECT 1 FROM asked)"
    else:
        why, when = f"Nothing fits. {needs}", "NOT EXISTS (SELECT 1 FROM answer)"
    cut = f"Only the first {_MOST_ROWS} rows follow. For all: ledger sql {name} --csv"
    notices = {why: when, cut: f"(SELECT count(*) FROM answer) > {_MOST_ROWS}"}
    blank = empty.execute(question.sql, dict.fromkeys(question.parameters, ""))
    columns = [each[0] for each in blank.description]
    widest = "name" if "name" in columns else "subject"
    sql = f"{question.preamble.rstrip()},\n" if question.preamble else "WITH "
    sql += f"answer AS (SELECT * FROM (\n{question.select}\n) LIMIT {_MOST_ROWS + 1})\n"
    sql += "SELECT * FROM answer WHERE 0\n"  # It names the columns.
    for text, condition in notices.items():
        quoted = text.replace("'", "''")
        row = ", ".join(f"'({quoted})'" if each == widest else "NULL" for each in columns)
        sql += f"UNION ALL SELECT {row} WHERE {condition}\n"
    sql += f"UNION ALL SELECT * FROM (SELECT * FROM answer LIMIT {_MOST_ROWS})"
    return {
        "title": question.title,
        "description": needs,
        "params": sorted(question.parameters),
        "hide_sql": True,
        "sql": sql,
    }
