"""Read-only SQL, and the ready-made questions."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from ledger.core.errors import LedgerError, did_you_mean
from ledger.core.findings import Result
from ledger.core.model import Release
from ledger.core.text import StrPath
from ledger.store.database import ledger_path, reading
from ledger.store.questions import questions, run_query


@dataclass(frozen=True, kw_only=True)
class SqlResult(Result):
    columns: tuple[str, ...]
    rows: tuple[dict[str, object], ...]


def sql(
    query: str,
    parameters: Mapping[str, str] | None = None,
    *,
    release: str | Release | None = None,
    db: StrPath | None = None,
) -> SqlResult:
    """Run a SELECT, or a question by its name. `release` sets `:project` and `:version`."""
    values, known = dict(parameters or {}), questions()
    named = None if release is None else Release.parse(release)
    if named:
        values |= {"project": named.project, "version": named.version}
    if question := known.get(query):
        if unknown := values.keys() - question.parameters:
            raise LedgerError(f"the question {query} takes no {' or '.join(sorted(unknown))}")
        if absent := {name for name in question.required if not values.get(name)}:
            flag = (
                "--release R" if "version" in question.required else f"--param {min(absent)}=VALUE"
            )
            raise LedgerError(f"the question {query} needs {flag}")
        query = question.narrowed([name for name, value in values.items() if value])
        values = dict.fromkeys(question.parameters, "") | values
    elif re.fullmatch(r"[\w-]+", query):
        hint = did_you_mean(query, known)
        raise LedgerError(f"there is no question {query}.{hint} Choose from: {', '.join(known)}")
    with reading(ledger_path(db)) as store:
        if named and not store.has_release(named):
            store.known_history(named)  # An empty answer about a misspelt release would mislead.
        names, rows = run_query(store, query, values)
    columns = _distinct(names)
    return SqlResult(columns=columns, rows=tuple(dict(zip(columns, r, strict=True)) for r in rows))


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
