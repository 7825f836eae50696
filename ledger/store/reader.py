"""The questions that operations ask of a ledger. Each one is answered from an index."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeVar
from zlib import crc32

import msgspec

from ledger.core.entries import (
    ArchiveEntry,
    BuildEntry,
    Check,
    Entry,
    ManifestEntry,
    Record,
    Survey,
    Waiver,
    Withdrawal,
)
from ledger.core.errors import LedgerError, TamperedError, did_you_mean
from ledger.core.history import History, Recorded
from ledger.core.model import Member, Release
from ledger.store.batches import MALFORMED, Batch

Kind = TypeVar("Kind", bound=Entry)

_BODY = "CAST(body AS BLOB), checksum"
_OF_RELEASE = "project = ? AND version = ?"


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


class Reader:
    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self.connection = connection
        self.path = path

    def heads(self) -> list[str]:
        return [head for (head,) in self.connection.execute("SELECT id FROM heads ORDER BY id")]

    def has_batch(self, batch_id: str) -> bool:
        query = "SELECT 1 FROM batches WHERE id = ?"
        return bool(self.connection.execute(query, [batch_id]).fetchone())

    def batch_ids(self) -> list[str]:
        """Parents come before their children."""
        return [each for (each,) in self.connection.execute("SELECT id FROM batches ORDER BY seq")]

    def batch(self, batch_id: str) -> Batch:
        query = "SELECT seq, CAST(header AS BLOB) FROM batches WHERE id = ?"
        seq, header = self.connection.execute(query, [batch_id]).fetchone()
        query = "SELECT CAST(body AS BLOB) FROM entries WHERE batch = ? ORDER BY line"
        return Batch(header, [line for (line,) in self.connection.execute(query, [seq])])

    def releases(self) -> list[Release]:
        """Every release that ever had an artifact."""
        query = (
            "SELECT project FROM entries WHERE kind = 'artifact' AND project > ?"
            " ORDER BY project LIMIT 1"
        )
        projects = self._distinct(query)
        return [Release(each, version) for each in projects for version in self.versions(each)]

    def summaries(self) -> list[ReleaseSummary]:
        query = (
            "SELECT project, version, artifacts, size, measured, manifests, recorded_at"
            " FROM releases ORDER BY project, recorded_at"
        )
        return [ReleaseSummary(*row) for row in self.connection.execute(query)]

    def versions(self, project: str) -> list[str]:
        query = (
            "SELECT version FROM entries WHERE kind = 'artifact' AND project = ? AND version > ?"
            " ORDER BY version LIMIT 1"
        )
        return list(self._distinct(query, project))

    def has_release(self, release: Release) -> bool:
        query = f"SELECT 1 FROM entries WHERE kind = 'artifact' AND {_OF_RELEASE}"
        return bool(self.connection.execute(query, (release.project, release.version)).fetchone())

    def history(self, release: Release, names: Iterable[str] | None = None) -> History:
        """Empty for a release that was never recorded. `names` limits the records loaded."""
        condition, values = _OF_RELEASE, [release.project, release.version]
        if names is not None and self.has_release(release):
            condition += " AND name IN (SELECT value FROM json_each(?))"
            values.append(msgspec.json.encode(list(names)).decode())
        builds = self._of_release(BuildEntry, release)
        return History(
            release,
            self.recorded(condition, values),
            {entry.sha256: entry.build for entry in sorted(builds, key=lambda each: each.sha256)},
            sorted(self._of_release(Withdrawal, release), key=lambda each: (each.at, each.name)),
            sorted(self._of_release(Waiver, release), key=lambda each: each.at),
            self._of_release(ManifestEntry, release),
        )

    def known_history(self, release: Release) -> History:
        history = self.history(release)
        if not history.recorded:
            hint = did_you_mean(str(release), map(str, self.releases()))
            raise LedgerError(f"{self.path} has no release {release}.{hint or ' See ledger list'}")
        return history

    def recorded(self, condition: str, values: Sequence[object]) -> list[Recorded]:
        """Newest first, by the batches' own times, so that the order of merging does not matter."""

        @cache
        def stamp(seq: int) -> tuple[str, str]:
            query = "SELECT json_extract(header, '$.at'), id FROM batches WHERE seq = ?"
            if row := self.connection.execute(query, [seq]).fetchone():
                return str(row[0]), str(row[1])
            raise self._damaged()

        query = f"SELECT batch, line, state, {_BODY} FROM records WHERE {condition}"
        rows = self.connection.execute(query, values).fetchall()
        rows.sort(key=lambda row: (stamp(row[0]), row[1]), reverse=True)
        records = self._decode(Record, [row[3:] for row in rows])
        return [
            Recorded(record, row[2], *stamp(row[0]), row[1])
            for record, row in zip(records, rows, strict=True)
        ]

    def with_sha256(self, sha256: str) -> list[Recorded]:
        return self.recorded("sha256 = ?", [sha256])

    def with_name(self, name: str) -> list[Recorded]:
        return self.recorded("name = ?", [name])

    def checks(self, release: Release, name: str | None = None) -> list[Check]:
        """Oldest first."""
        query = f"SELECT {_BODY} FROM checks WHERE {_OF_RELEASE}"
        values = [release.project, release.version]
        if name is not None:
            query, values = f"{query} AND name = ?", [*values, name]
        checks = self._decode(Check, self.connection.execute(query, values).fetchall())
        return sorted(checks, key=lambda check: check.at)

    def latest_checks(self, release: Release) -> list[Check]:
        query = f"SELECT {_BODY} FROM latest_checks WHERE {_OF_RELEASE}"
        rows = self.connection.execute(query, (release.project, release.version))
        return self._decode(Check, rows.fetchall())

    def latest_surveys(self, release: Release) -> dict[str, str]:
        """When each location was last listed in full."""
        surveys = sorted(self._of_release(Survey, release), key=lambda survey: survey.at)
        return {survey.location: survey.at for survey in surveys}

    def archive(self, sha256: str) -> ArchiveEntry | None:
        """The fullest record of an archive's members having been read."""
        query = f"SELECT {_BODY} FROM entries WHERE kind = 'archive' AND sha256 = ?"
        entries = self._decode(ArchiveEntry, self.connection.execute(query, [sha256]).fetchall())
        return max(entries, key=lambda entry: entry.complete, default=None)

    def members(self, sha256: str) -> list[Member] | None:
        """None unless all of the archive's members were recorded."""
        archive = self.archive(sha256)
        if not (archive and archive.complete):
            return None
        query = "SELECT path, size, type, sha256 FROM members WHERE archive_sha256 = ?"
        return [Member(*row) for row in self.connection.execute(query, [sha256])]

    def _of_release(self, kind: type[Kind], release: Release) -> list[Kind]:
        query = f"SELECT {_BODY} FROM entries WHERE kind = ? AND {_OF_RELEASE}"
        values = (kind.__struct_config__.tag, release.project, release.version)
        return self._decode(kind, self.connection.execute(query, values).fetchall())

    def _decode(self, kind: type[Kind], rows: Sequence[tuple[bytes, int]]) -> list[Kind]:
        # Bytes that changed on disk leave no other trace short of an audit.
        if any(crc32(body or b"") != checksum for body, checksum in rows):
            raise self._damaged()
        decode = msgspec.json.Decoder(kind).decode
        try:
            return [decode(body) for body, _ in rows]
        except MALFORMED as error:
            raise self._damaged() from error

    def _distinct(self, next_value: str, *fixed: str) -> Iterator[str]:
        """Hops along an index, where SELECT DISTINCT would read every row of it."""
        value = ""
        while row := self.connection.execute(next_value, [*fixed, value]).fetchone():
            value = row[0]
            yield value

    def _damaged(self) -> TamperedError:
        return TamperedError(f"{self.path} has an entry that was edited. Run ledger audit")
