"""Finding releases, records and members through the views, which must be up to date."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec import Struct

from ledger.core.entries import Record
from ledger.core.history import Stored
from ledger.core.model import Release
from ledger.core.names.versions import version_order
from ledger.judge.inventory import State
from ledger.store.reader import Reader

MAX_MEMBERSHIPS = 1000

_STARTS_WITH = "{0} >= ? AND {0} < ? || 'g'"
# Looking for the text first spares nearly every record from being parsed.
_HAS_DIGEST = (
    "instr(body, ?) AND EXISTS (SELECT 1 FROM json_each(digests)"
    f" WHERE ? IN ('', key) AND {_STARTS_WITH.format('value')})"
)
# Left to itself, SQLite prefers `kind = ?` on another index to a range on the right one.
_SHA256_STARTS_WITH = (
    "sha256 IN (SELECT sha256 FROM entries INDEXED BY entries_by_digest"
    f" WHERE {_STARTS_WITH.format('sha256')})"
)
_NAME_ENDS_WITH = (
    "name IN (SELECT name FROM entries INDEXED BY entries_by_name WHERE substr(name, ?) = ?)"
)
_OF_ITEMS = {
    _SHA256_STARTS_WITH: _STARTS_WITH.format("sha256"),
    _NAME_ENDS_WITH: "name IS NOT NULL AND substr(name, ?) = ?",
}


@dataclass(frozen=True)
class Membership:
    """A member of an archive, and one artifact that is this archive."""

    path: str
    size: int
    sha256: str
    project: str
    version: str
    artifact: str
    state: str


class Recorded(Struct, frozen=True):
    stored: Stored[Record]
    state: State

    @property
    def record(self) -> Record:
        return self.stored.entry


@dataclass(frozen=True)
class ReleaseSummary:
    """A row of the `releases` view."""

    project: str
    version: str
    artifacts: int
    size: int | None
    measured: int
    manifests: int
    recorded_at: str


Found = tuple[list[Recorded], list[Membership]]


def summaries(store: Reader) -> list[ReleaseSummary]:
    query = (
        "SELECT project, version, artifacts, size, measured, manifests, recorded_at FROM releases"
    )
    rows = [ReleaseSummary(*row) for row in store.connection.execute(query)]
    return sorted(rows, key=lambda each: (each.project, version_order(each.version)))


def commits_starting_with(store: Reader, prefix: str) -> list[tuple[str, Release]]:
    """Each recorded commit that fits, in lower case, with a release that has a build of it."""
    query = (
        "SELECT DISTINCT lower(json_extract(body, '$.build.commit')) AS hash, project, version"
        f" FROM entries WHERE kind = 'build' AND {_STARTS_WITH.format('hash')} ORDER BY hash"
    )
    rows = store.connection.execute(query, [prefix, prefix])
    return [(commit, Release(project, version)) for commit, project, version in rows]


def recorded(store: Reader, condition: str, values: Sequence[object]) -> list[Recorded]:
    """Newest first."""
    query = (
        f"SELECT batch, line, state, CAST(body AS BLOB), checksum FROM records WHERE {condition}"
    )
    rows = store.connection.execute(query, values).fetchall()
    rows.sort(key=lambda row: (store.order.rank(store.stamp(row[0])[0]), row[1]), reverse=True)
    records = store.decode(Record, [row[3:] for row in rows])
    return [
        Recorded(Stored(record, *store.stamp(row[0]), row[1]), row[2])
        for record, row in zip(records, rows, strict=True)
    ]


def by_sha256(store: Reader, prefix: str) -> Found:
    return _both(store, _SHA256_STARTS_WITH, [prefix, prefix])


def by_other_digest(store: Reader, algorithm: str, prefix: str) -> list[Recorded]:
    """No index holds these, so this reads every record. An empty `algorithm` stands for any."""
    return recorded(store, _HAS_DIGEST, [f'":"{prefix}', algorithm, prefix, prefix])


def by_name(store: Reader, name: str) -> Found:
    return _both(store, "name = ?", [name])


def by_file_name(store: Reader, name: str) -> Found:
    """In any folder. This reads the whole index of names."""
    return _both(store, _NAME_ENDS_WITH, [-len(name) - 1, f"/{name}"])


def served_unrecorded(store: Reader, name: str, prefix: str | None) -> list[tuple[str, ...]]:
    """Foreign files that hosts have served, with that name or SHA-256 or with such a member.

    Each has its name, SHA-256, project, version and address. This reads every item.
    """
    query = """
        SELECT DISTINCT s.name, s.served, v.project, v.version, json_extract(v.body, '$.location')
        FROM (
            SELECT id, name, json_extract(body, '$.served_sha256') AS served FROM items
            WHERE instr(body, '"served_sha256":') AND json_extract(body, '$.document') IS NULL
        ) s
        CROSS JOIN list_items si ON si.item = s.id
        CROSS JOIN lists l ON l.id = si.list
        CROSS JOIN items v ON v.list = l.sha256 AND v.project IS NOT NULL
        WHERE s.name = :name OR s.served >= :prefix AND s.served < :prefix || 'g' OR s.served IN (
            SELECT a.sha256 FROM items m
            CROSS JOIN list_items mi ON mi.item = m.id
            CROSS JOIN lists ml ON ml.id = mi.list
            CROSS JOIN entries a
                ON json_extract(a.body, '$.list') = +ml.sha256 AND a.kind = 'archive'
            WHERE m.name = :name OR m.sha256 >= :prefix AND m.sha256 < :prefix || 'g'
        )
        ORDER BY v.project, v.version, s.name LIMIT 20
    """
    return store.connection.execute(query, {"name": name, "prefix": prefix}).fetchall()


def _both(store: Reader, condition: str, values: Sequence[object]) -> Found:
    return recorded(store, condition, values), _memberships(store, condition, values)


def _memberships(store: Reader, condition: str, values: Sequence[object]) -> list[Membership]:
    query = f"""
        SELECT m.name, json_extract(m.body, '$.size'), m.sha256,
            r.project, r.version, r.name, r.state
        FROM (SELECT * FROM items WHERE {_OF_ITEMS.get(condition, condition)}) m
        CROSS JOIN list_items li ON li.item = m.id
        CROSS JOIN lists l ON l.id = li.list
        CROSS JOIN entries a ON json_extract(a.body, '$.list') = +l.sha256 AND a.kind = 'archive'
        CROSS JOIN records r ON r.sha256 = a.sha256
        UNION
        SELECT m.name, json_extract(m.body, '$.size'), m.sha256,
            r.project, r.version, r.name, r.state
        FROM (SELECT * FROM entries WHERE +kind = 'member' AND {condition}) m
        CROSS JOIN records r ON r.sha256 = json_extract(m.body, '$.archive')
        LIMIT {MAX_MEMBERSHIPS}
    """
    return [Membership(*row) for row in sorted(store.connection.execute(query, [*values, *values]))]
