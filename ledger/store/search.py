"""Finding records and members by a digest, the start of one, or a name."""

from collections.abc import Sequence
from dataclasses import dataclass

from ledger.core.history import Recorded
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


Found = tuple[list[Recorded], list[Membership]]


def by_sha256(store: Reader, prefix: str) -> Found:
    return _both(store, _SHA256_STARTS_WITH, [prefix, prefix])


def by_other_digest(store: Reader, algorithm: str, prefix: str) -> list[Recorded]:
    """No index holds these, so this reads every record. An empty `algorithm` stands for any."""
    return store.recorded(_HAS_DIGEST, [f'":"{prefix}', algorithm, prefix, prefix])


def by_name(store: Reader, name: str) -> Found:
    return _both(store, "name = ?", [name])


def by_file_name(store: Reader, name: str) -> Found:
    """In any folder. This reads the whole index of names."""
    return _both(store, _NAME_ENDS_WITH, [-len(name) - 1, f"/{name}"])


def _both(store: Reader, condition: str, values: Sequence[object]) -> Found:
    return store.recorded(condition, values), _memberships(store, condition, values)


def _memberships(store: Reader, condition: str, values: Sequence[object]) -> list[Membership]:
    query = f"""
        SELECT DISTINCT m.name, json_extract(m.body, '$.size'), m.sha256,
            r.project, r.version, r.name, r.state
        FROM (SELECT * FROM entries WHERE +kind = 'member' AND {condition}) m
        CROSS JOIN records r ON r.sha256 = json_extract(m.body, '$.archive')
        LIMIT {MAX_MEMBERSHIPS}
    """
    return [Membership(*row) for row in sorted(store.connection.execute(query, values))]
