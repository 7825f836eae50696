"""The questions that operations and the judge ask of a ledger. Each is answered from an index."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from zlib import crc32

import msgspec

from ledger.core.entries import (
    ArchiveEntry,
    BuildEntry,
    ManifestEntry,
    MemberEntry,
    Naming,
    PlanEntry,
    Provenance,
    Record,
    Retirement,
    Revocation,
    Waiver,
    Withdrawal,
)
from ledger.core.errors import LedgerError, did_you_mean
from ledger.core.history import Decision, History, Precedent, Stored
from ledger.core.items import MemberItem
from ledger.core.model import Member, Release
from ledger.core.names.versions import recorded_spelling
from ledger.core.signers import Signer
from ledger.judge import RULES
from ledger.store.batches import Batch, parse_header
from ledger.store.log import Log, json_array
from ledger.store.visits import Visits

_OF_RELEASE = "kind = 'artifact' AND project = ? AND version = ?"


class Reader(Log):
    def releases(self) -> list[Release]:
        """Every release that ever had an artifact."""
        query = (
            "SELECT project FROM entries WHERE kind = 'artifact' AND project > ?"
            " ORDER BY project LIMIT 1"
        )
        projects = self._distinct(query)
        return [Release(each, version) for each in projects for version in self.versions(each)]

    def versions(self, project: str) -> list[str]:
        query = (
            "SELECT version FROM entries WHERE kind = 'artifact' AND project = ? AND version > ?"
            " ORDER BY version LIMIT 1"
        )
        if project not in self._versions:
            self._versions[project] = list(self._distinct(query, project))
        return self._versions[project]

    def count_records(self, release: Release, most: int) -> int:
        query = f"SELECT count(*) FROM (SELECT 1 FROM entries WHERE {_OF_RELEASE} LIMIT ?)"
        return int(self.connection.execute(query, (*_key(release), most)).fetchone()[0])

    def is_checked_or_signed(self, release: Release) -> bool:
        return bool(self._visits.of(release) or self.stored(ManifestEntry, release))

    def repeated_names(self, release: Release) -> list[str]:
        query = f"SELECT name FROM entries WHERE {_OF_RELEASE} GROUP BY name HAVING count(*) > 1"
        return [name for (name,) in self.connection.execute(query, _key(release))]

    def resolve(self, release: Release) -> Release:
        """With its version spelt as it is recorded, if it is."""
        if self.count_records(release, 1):
            return release
        version = recorded_spelling(release.version, self.versions(release.project))
        return Release(release.written, version)

    def known(self, release: str | Release) -> Release:
        """Raises unless it was recorded, or a host has listed it."""
        given = Release.parse(release)
        found = self.resolve(given)
        # A host may have a tag 1.0.0, which we never built, beside our 1.0.
        if found != given and self._was_listed(given):
            return given
        if not (self.count_records(found, 1) or self._was_listed(found)):
            hint = did_you_mean(str(found), map(str, self.releases()))
            raise LedgerError(f"{self.path} has no release {found}.{hint or ' See ledger list'}")
        return found

    def _was_listed(self, release: Release) -> bool:
        return any(each.visit.listing_only for each in self._visits.of(release))

    def history(
        self, release: Release, names: Sequence[str] | None = None, *, visits: bool = False
    ) -> History:
        """Empty for a release that was never recorded. `names` limits the records loaded."""
        builds = {each.entry.sha256: each.entry.build for each in self.stored(BuildEntry, release)}
        decisions: list[Stored[Decision]] = [
            *self.stored(Withdrawal, release),
            *self.stored(Waiver, release),
            *self.stored(Retirement, release),
            *self.stored(Retirement, None),
        ]
        namings = self.stored(Naming, release)
        return History(
            release=release,
            order=self.order,
            records=self.stored(Record, release, names)[::-1],
            builds=dict(sorted(builds.items())),
            decisions=decisions,
            revocations=[*self.stored(Revocation, release), *self.stored(Revocation, None)],
            manifests=self.stored(ManifestEntry, release),
            plans=self.stored(PlanEntry, release),
            visits=self._visits.of(release) if visits else (),
            written_as=namings[0].entry.written if namings else None,
            provenances=self._provenances(release, names),
            members=self.members,
        )

    def _provenances(
        self, release: Release, names: Sequence[str] | None
    ) -> list[Stored[Provenance]]:
        """With those of checks that could not be written, so that a failed write hides nothing."""
        stored = self.stored(Provenance, release, names)
        unsaved = self._unsaved_provenances.get(_key(release), ()) if self.unsaved else ()
        if unsaved := [each for each in unsaved if names is None or each.entry.name in names]:
            return sorted([*stored, *unsaved], key=lambda e: (self.order.rank(e.batch), e.line))
        return stored

    def known_history(self, release: str | Release, *, visits: bool = False) -> History:
        return self.history(self.known(release), visits=visits)

    def precedent(self, release: Release) -> Precedent | None:
        """What later releases take from this one, if that was stored under today's rules."""
        query = (
            "SELECT is_baseline, signers FROM main.judged"
            " WHERE project = ? AND version = ? AND rules = ? AND signers IS NOT NULL"
        )
        if self.format < 2:
            return None
        row = self.connection.execute(query, (*_key(release), RULES)).fetchone()
        return row and Precedent(bool(row[0]), msgspec.json.decode(row[1], type=list[Signer]))

    def archive(self, sha256: str) -> ArchiveEntry | None:
        """The fullest record of an archive's members having been read."""
        query = (
            "SELECT CAST(body AS BLOB), checksum FROM entries"
            " WHERE kind = 'archive' AND sha256 = ? ORDER BY batch"
        )
        entries = self.decode(ArchiveEntry, self.connection.execute(query, [sha256]).fetchall())
        return max(entries, key=lambda e: (e.complete, bool(e.list)), default=None)

    def members(self, sha256: str) -> list[Member] | None:
        """None unless all of the archive's members were recorded."""
        archive = self.archive(sha256)
        if not (archive and archive.complete):
            return None
        if archive.list:
            items = self.decode_lines(MemberItem, self.item_list(archive.list).lines)
            return [Member(e.name, e.size, e.type, e.sha256, e.mode, e.unsigned) for e in items]
        # Format 1 has an entry for each member.
        query = (
            "SELECT CAST(body AS BLOB), checksum FROM entries WHERE kind = 'member'"
            " AND json_extract(body, '$.archive') = :sha256 AND batch = (SELECT min(batch)"
            " FROM entries WHERE kind = 'archive' AND sha256 = :sha256"
            " AND json_extract(body, '$.complete'))"
        )
        entries = self.decode(
            MemberEntry, self.connection.execute(query, {"sha256": sha256}).fetchall()
        )
        return [Member(each.name, each.size, each.type, each.sha256, None) for each in entries]

    def records_where(self, column: str, values: Sequence[str]) -> list[Record]:
        """Of any release and in any state, by `name` or by `sha256`."""
        query = (
            "SELECT CAST(body AS BLOB), checksum FROM entries WHERE +kind = 'artifact'"
            f" AND {column} IN (SELECT value FROM json_each(?))"
        )
        rows = self.connection.execute(query, [json_array(values)])
        return self.decode(Record, rows.fetchall())

    def home_notes(self, home: str, kind: str) -> dict[str, str]:
        """What this copy remembers of a home. It is no part of the log."""
        query = "SELECT name, value FROM homes WHERE home = ? AND kind = ?"
        return dict(self.connection.execute(query, (home, kind))) if self.format > 1 else {}

    def without_unsaved(self) -> Reader:
        """The file alone, which is all that its derived tables know of."""
        alone = Reader(self.connection, self.path, self.format)
        alone.unsaved = []
        return alone

    def forget(self) -> None:
        """After a write, what was read before it is out of date."""
        self._order = None
        for cached in ("_versions", "_visits", "_unsaved_provenances"):
            self.__dict__.pop(cached, None)

    @cached_property
    def _versions(self) -> dict[str, list[str]]:
        return {}

    @cached_property
    def _unsaved_provenances(self) -> dict[tuple[str, str], list[Stored[Provenance]]]:
        found: dict[tuple[str, str], list[Stored[Provenance]]] = {}
        for batch in (each for each in self.unsaved_parts if isinstance(each, Batch)):
            at = parse_header(batch.header).at
            for number, line in enumerate(batch.lines, 1):
                if msgspec.json.decode(line).get("kind") == "provenance":
                    (entry,) = self.decode_lines(Provenance, [line])
                    stored = Stored(entry, batch.id, at, number)
                    found.setdefault((entry.project, entry.version), []).append(stored)
        return found

    @cached_property
    def _visits(self) -> Visits:
        return Visits(self)

    def _distinct(self, next_value: str, *fixed: str) -> Iterator[str]:
        """Hops along an index, where SELECT DISTINCT would read every row of it."""
        value = ""
        while row := self.connection.execute(next_value, [*fixed, value]).fetchone():
            value = row[0]
            yield value


def note_checksum(*columns: object) -> int:
    return crc32(repr(columns).encode())


def _key(release: Release) -> tuple[str, str]:
    return release.project, release.version
