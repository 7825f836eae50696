"""Read-only SQL, and the ready-made questions."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from ledger.core.clock import now
from ledger.core.errors import LedgerError, did_you_mean
from ledger.core.findings import Result
from ledger.core.model import Release
from ledger.core.settings.load import load_settings
from ledger.core.text import StrPath
from ledger.judge.verdict import Judge, Verdict
from ledger.operations.shared.planning import Planner
from ledger.store.database import ledger_path, reading
from ledger.store.derived.tables import outdated, shadow
from ledger.store.questions import Parameter, Question, questions, run_query
from ledger.store.reader import Reader
from ledger.store.strangers import judged_releases
lazy from ledger.store.datasette import metadata


@dataclass(frozen=True, kw_only=True)
class SqlResult(Result):
    columns: tuple[str, ...]
    rows: tuple[dict[str, object], ...]


@dataclass(frozen=True, kw_only=True)
class MetadataResult(Result):
    text: str


def datasette_metadata(*, db: StrPath | None = None) -> MetadataResult:
    """The JSON for Datasette's `--metadata`. It depends on the ledger's file name alone."""
    return MetadataResult(text=metadata(ledger_path(db).stem))


def sql(
    query: str,
    parameters: Mapping[str, Parameter] | None = None,
    *,
    release: str | Release | None = None,
    db: StrPath | None = None,
    config: StrPath | None = None,
) -> SqlResult:
    """Run a SELECT, or a question by its name. `release` sets `:project` and `:version`.

    The views are as of the last write. A question follows the settings as they are now.
    A release that is not recorded is an error, since an empty answer about it would mislead.
    """
    values, known = dict(parameters or {}), questions()
    if query in known and not all(isinstance(each, str) for each in values.values()):
        # As a number, version 1.10 would be 1.1.
        raise LedgerError(f"the question {query} takes only text as parameters")
    typed = str(values.get("project") or values.get("version", ""))
    if release is None and query in known and "@" in typed[1:]:
        release = typed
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
        query = question.sql
        values = dict.fromkeys(question.parameters, "") | values
    elif re.fullmatch(r"[\w-]+", query):
        hint = did_you_mean(query, known)
        raise LedgerError(f"there is no question {query}.{hint} Choose from: {', '.join(known)}")
    with reading(ledger_path(db)) as store:
        if named:
            named = store.known(named)
            values["version"] = named.version
        is_judged = question is not None and question.is_judged
        shadow(store, now(), _restated(store, named, config) if is_judged else {})
        columns, rows = run_query(store, query, values)
        if question and question.preamble and not (rows or named):
            _refuse_unknown_release(store, question, values)
    return SqlResult(columns=columns, rows=rows)


def _refuse_unknown_release(
    store: Reader, question: Question, values: Mapping[str, Parameter]
) -> None:
    typed = f"{values['project']!s} {values['version']!s}".strip()
    if typed and not run_query(store, f"{question.preamble}SELECT 1 FROM asked", values)[1]:
        raise LedgerError(f"{store.path} has no release that fits {typed}. See ledger list")


def _restated(
    store: Reader, named: Release | None, config: StrPath | None
) -> dict[Release, Callable[[Judge], Verdict]]:
    """The releases whose stored verdict is not the one that `checklist` would give now."""
    planner = Planner(load_settings(config))
    aged = outdated(store, now()) if store.format > 1 else ()

    def verdict(judge: Judge, release: Release) -> Verdict:
        history = store.history(release, visits=True)
        return judge.verdict(history, planner.plan(history))

    def has_other_plan(release: Release) -> bool:
        return bool(planner.settings.path and planner.entries(store.history(release, names=())))

    releases = [named] if named else judged_releases(store)
    return {e: partial(verdict, release=e) for e in releases if e in aged or has_other_plan(e)}
