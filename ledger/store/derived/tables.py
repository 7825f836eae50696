"""Keeping the derived tables in step with the log, and proving that they are."""

import sqlite3
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache

from ledger.core.entries import Withdrawal, canonical
from ledger.core.findings import Finding
from ledger.core.history import History, Precedent
from ledger.core.meter import sha256_hex
from ledger.core.model import Release
from ledger.core.names.versions import in_version_order, later_versions, order_key
from ledger.judge import RULES
from ledger.judge.publish.step import PublishVerdict
from ledger.judge.step import STEPS, StepVerdict
from ledger.judge.verdict import Judge, Verdict
from ledger.store import schema
from ledger.store.derived import rows
from ledger.store.derived.rows import Row
from ledger.store.reader import Reader
from ledger.store.strangers import judged_releases, stranger_releases

MAX_JUDGED_RECORDS = 120_000
"""A verdict holds its release in memory, and a write must not need gigabytes."""
MAX_JUDGED_EARLY = 20_000
"""Before any check or signature, when a release cannot pass whatever its files are."""

TABLES = (
    *("step_states", "step_findings", "record_states", "served_files"),
    *("release_gaps", "release_incidents", "release_decisions", "judged"),
)
_OF_RELEASE = "project = ? AND version = ?"

Rows = dict[str, list[Row]]


def rejudge(
    store: Reader, judge: Judge, releases: Iterable[Release], ready: dict[Release, Verdict]
) -> None:
    """`ready` are verdicts that the command has already made."""
    strangers = cache(lambda: set(stranger_releases(store)))
    for release in in_version_order(releases):
        if store.count_records(release, 1) or release in strangers():
            _store(
                store.connection, release, derive(store, judge, release, ready.pop(release, None))
            )


def dependents_of(store: Reader, releases: Collection[Release]) -> set[Release]:
    """A release is held against the earlier ones of its project."""
    ordered = (each for each in in_version_order(releases) if order_key(each.version))
    first = {each.project: each.version for each in reversed(list(ordered))}
    return {
        Release(project, later)
        for project, version in first.items()
        for later in later_versions(version, store.versions(project))
    }


def outdated(store: Reader, now: str | None) -> set[Release]:
    """Those that other rules judged, or a fast clock, or whose verdict has aged by `now`."""
    query = (
        "SELECT project, version FROM main.judged"
        " WHERE rules <> ? OR valid_until <= ? OR judged_at > ?"
    )
    return {Release(*row) for row in store.connection.execute(query, (RULES, now, now))}


def is_too_large(store: Reader, release: Release) -> bool:
    count = store.count_records(release, MAX_JUDGED_RECORDS + 1)
    if count <= MAX_JUDGED_EARLY:
        return False
    return count > MAX_JUDGED_RECORDS or not store.is_checked_or_signed(release)


def derive(store: Reader, judge: Judge, release: Release, verdict: Verdict | None = None) -> Rows:
    steps: Mapping[str, StepVerdict]
    precedent, is_recorded = None, bool(store.count_records(release, 1))
    if is_too_large(store, release):
        verdict, steps = judge.verdict(_namesakes_of(store, release)), _too_large(release)
    elif not is_recorded:  # A host listed it, and that is all there is to it.
        verdict = verdict or judge.verdict(store.history(release, visits=True))
        steps = {"publish": verdict.step_or_obstacle("publish")}
    else:
        verdict = verdict or judge.verdict(store.history(release, visits=True))
        steps = {name: verdict.step_or_obstacle(name) for name in STEPS}
        precedent = verdict.precedent
        judge.go_on_from(verdict)
    publish = steps["publish"] if isinstance(steps["publish"], PublishVerdict) else None
    tables = {
        "step_states": rows.step_rows(steps) if is_recorded or steps["publish"].findings else (),
        "step_findings": rows.finding_rows(steps),
        "record_states": rows.record_rows(
            verdict.inventory, verdict.terms.plan.ignore, cache(store.seq_of)
        ),
        "served_files": rows.served_rows(publish) if publish else (),
        "release_gaps": rows.gap_rows(verdict, steps) if is_recorded else (),
        "release_incidents": rows.incident_rows(publish) if publish else (),
        "release_decisions": rows.decision_rows(verdict.inventory),
    }
    derived = {table: list(found) for table, found in tables.items()}
    valid_until = publish.valid_until if publish else None
    stamp = (judge.now, valid_until, RULES, *_precedent_columns(precedent))
    return derived | {"judged": [(*stamp, _checksum(release, derived, stamp))]}


def damage(store: Reader) -> Iterator[str]:
    """What differs from the rows that the log gives. Each is judged as of its own time."""
    releases, past = in_version_order(judged_releases(store)), _Recomputed(store)
    known = {(each.project, each.version) for each in releases}
    for table in TABLES:
        query = f"SELECT DISTINCT project, version FROM main.{table}"
        for project, version in set(store.connection.execute(query)) - known:
            yield f"the table {table} has rows of {project}@{version}, which is no release"
    for release in releases:
        stored = {table: _stored(store.connection, f"main.{table}", release) for table in TABLES}
        where = f"the derived rows of {release}"
        if not _is_sealed(release, stored):
            yield f"{where} were changed, added or removed"
        elif stored["judged"][0][3] == RULES:
            judge = Judge(past, str(stored["judged"][0][1]), past.precedents)
            fresh = _numbered(derive(store, judge, release))
            for table in (each for each in TABLES if stored[each] != fresh[each]):
                yield f"{where} in {table} are not those that the log gives"
                break


def shadow(
    store: Reader, now: str, restated: Mapping[Release, Callable[[Judge], Verdict]] | None = None
) -> None:
    """Make the views answer by today's rules, in temporary tables if the file's own would not.

    `restated` releases are judged afresh, as the caller says.
    """
    restated = restated or {}
    stale = set(store.releases()) if store.format < 2 else outdated(store, None)
    if store.unsaved:
        stale = set(judged_releases(store))
    if not (stale or restated):
        return
    connection, judge = store.connection, Judge(store, now)
    connection.execute("PRAGMA query_only = OFF")
    for statement in schema.temporary_statements(TABLES if store.format > 1 else None):
        connection.execute(statement)
    for table in TABLES if store.format > 1 else ():
        connection.execute(f"INSERT INTO temp.{table} SELECT * FROM main.{table}")
    for release in in_version_order(stale | restated.keys()):
        verdict = restated[release](judge) if release in restated else None
        # Later releases rest on the recorded plan of this one, so it is not remembered.
        own_judge = Judge(store, now) if verdict else judge
        _store(connection, release, derive(store, own_judge, release, verdict))
    connection.execute("PRAGMA query_only = ON")


class _Recomputed:
    """The ledger, without the precedents that it has stored: an audit trusts none of them."""

    def __init__(self, store: Reader) -> None:
        self._store = store
        self.precedents: dict[Release, Precedent] = {}

    def versions(self, project: str) -> Sequence[str]:
        return self._store.versions(project)

    def history(
        self, release: Release, names: Sequence[str] | None = None, *, visits: bool = False
    ) -> History:
        return self._store.history(release, names, visits=visits)

    def precedent(self, release: Release) -> None:
        return None


def _namesakes_of(store: Reader, release: Release) -> History:
    withdrawn = (each.entry.name for each in store.stored(Withdrawal, release))
    return store.history(release, [*store.repeated_names(release), *withdrawn])


def _too_large(release: Release) -> dict[str, StepVerdict]:
    message = f"{release} has too many records to judge at each write"
    finding = Finding("unchecked", f"{message}. Ask ledger checklist")
    return dict.fromkeys(STEPS, StepVerdict(every_finding=(finding,)))


def _precedent_columns(precedent: Precedent | None) -> Row:
    if precedent is None:
        return None, None
    return int(precedent.is_baseline), canonical(precedent.signers).decode()


def _checksum(release: Release, derived: Mapping[str, Sequence[Row]], stamp: Row) -> str:
    """It shows a careless edit even of rows that other rules made."""
    return sha256_hex(canonical([str(release), stamp, [derived[table] for table in TABLES[:-1]]]))


def _is_sealed(release: Release, stored: Rows) -> bool:
    bare = {table: [row[1:] for row in found] for table, found in stored.items()}
    if len(bare["judged"]) != 1 or _numbered(bare) != stored:
        return False
    *stamp, checksum = bare["judged"][0]
    return checksum == _checksum(release, bare, tuple(stamp))


def _numbered(derived: Rows) -> Rows:
    return {table: [(n, *row) for n, row in enumerate(found)] for table, found in derived.items()}


def _stored(connection: sqlite3.Connection, table: str, release: Release) -> list[Row]:
    query = f"SELECT * FROM {table} WHERE {_OF_RELEASE} ORDER BY position"
    return [row[2:] for row in connection.execute(query, (release.project, release.version))]


def _store(connection: sqlite3.Connection, release: Release, derived: Rows) -> None:
    """Rows are replaced in place, so that a night like the last does not grow the file."""
    key = (release.project, release.version)
    for table, fresh in _numbered(derived).items():
        stored = _stored(connection, table, release)
        if len(stored) > len(fresh):
            query = f"DELETE FROM {table} WHERE {_OF_RELEASE} AND position >= ?"
            connection.execute(query, (*key, len(fresh)))
        if changed := [r for n, r in enumerate(fresh) if n >= len(stored) or stored[n] != r]:
            marks = ", ".join("?" * (len(changed[0]) + 2))
            query = f"INSERT OR REPLACE INTO {table} VALUES ({marks})"
            connection.executemany(query, [(*key, *row) for row in changed])
