"""What watching and adopting ask of a ledger, without judging each of its releases."""

from collections import defaultdict
from contextlib import closing
from typing import NamedTuple

from ledger.core.entries import Record
from ledger.core.model import Release
from ledger.judge import RULES
from ledger.judge.adoption import is_a_hosts_word
from ledger.store.reader import Reader
from ledger.store.visits import Visits


class Served(NamedTuple):
    """How one name stands at one address."""

    state: str | None
    sha256: str | None
    size: int | None


def stranger_releases(store: Reader) -> list[Release]:
    """The versions that a host once listed, and that were never recorded."""
    return sorted(e for e in Visits(store).seen_in_listings() if not store.count_records(e, 1))


def judged_releases(store: Reader) -> list[Release]:
    return [*store.releases(), *stranger_releases(store)]


def served_of(store: Reader, project: str) -> dict[tuple[str, str], dict[str, Served]]:
    """By version and address, as of the last write. Empty where that may be out of date."""
    served: dict[tuple[str, str], dict[str, Served]] = defaultdict(dict)
    query = (
        "SELECT s.version, location, name, state, artifact_sha256, served_size"
        " FROM main.judged j JOIN main.served_files s USING (project, version)"
        " WHERE project = ? AND rules = ?"
    )
    if store.format > 1 and not store.unsaved:
        for version, address, name, *facts in store.connection.execute(query, (project, RULES)):
            served[version, address][name] = Served(*facts)
    return served


def doubted_attestations(store: Reader, project: str) -> list[tuple[str, str, str]]:
    """The version, address and code of each bad or foreign attestation, as of the last write."""
    query = (
        "SELECT DISTINCT version, location, code FROM main.step_findings WHERE project = ?"
        " AND step = 'publish' AND reason IS NULL AND code IN ('bad-signature', 'other-commit')"
    )
    return store.connection.execute(query, [project]).fetchall() if store.format > 1 else []


def conflicted_versions(store: Reader, project: str) -> set[str]:
    """Those with two contents under one name, as of the last write."""
    query = "SELECT version FROM main.step_findings WHERE project = ? AND code = 'conflict'"
    rows = store.connection.execute(query, [project]) if store.format > 1 else ()
    return {version for (version,) in rows}


def has_own_records(store: Reader, release: Release) -> bool:
    """Whether any of it was built or measured here, rather than taken from a host."""
    query = (
        "SELECT CAST(body AS BLOB), checksum FROM entries"
        " WHERE kind = 'artifact' AND project = ? AND version = ?"
        " AND (json_extract(body, '$.measured') OR json_extract(body, '$.build') NOT NULL)"
    )
    # In steps, as the first record mostly settles it and there may be a million.
    with closing(store.connection.execute(query, (release.project, release.version))) as rows:
        while records := store.decode(Record, rows.fetchmany(1000)):
            if not all(map(is_a_hosts_word, records)):
                return True
    return False
