"""Reading the checks of a release. Equal visits are read once, with all their times."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from msgspec import structs

from ledger.core.entries import Check, Round, Survey, canonical
from ledger.core.history import Occasions, RepeatedVisit
from ledger.core.items import Sighting, Visit
from ledger.core.model import Release
from ledger.store.batches import Batch, ItemList
from ledger.store.log import Log

_ROUND = b'"kind":"round"'


class Visits:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._occasions: dict[str, Occasions] = {}

    def of(self, release: Release) -> list[RepeatedVisit]:
        visits = [*self._stored(release), *self._unsaved.get(release, ())]
        # Sorted, so that a verdict does not depend on the order of merging.
        visits.sort(key=lambda each: canonical(each.visit))
        return [*visits, *self._of_format_1(release)]

    def seen_in_listings(self) -> set[Release]:
        query = (
            "SELECT DISTINCT project, version FROM items INDEXED BY items_by_release"
            " WHERE project IS NOT NULL AND json_extract(body, '$.listing_only')"
        )
        stored = self._log.connection.execute(query) if self._log.format > 1 else ()
        unsaved = (
            r for r, seen in self._unsaved.items() if any(e.visit.listing_only for e in seen)
        )
        return {*(Release(*row) for row in stored), *unsaved}

    def _stored(self, release: Release) -> Iterator[RepeatedVisit]:
        log = self._log
        if log.format < 2:
            return
        query = (
            "SELECT CAST(i.body AS BLOB), i.checksum,"
            " (SELECT group_concat(list) FROM list_items WHERE item = i.id)"
            " FROM items i WHERE i.project = ? AND i.version = ?"
        )
        for body, checksum, lists in log.connection.execute(
            query, (release.project, release.version)
        ):
            if lists not in self._occasions:
                rounds = (self._rounds.get(int(each), ()) for each in (lists or "").split(","))
                self._occasions[lists] = self._sorted(pair for each in rounds for pair in each)
            if self._occasions[lists].times:
                [visit] = log.decode(Visit, [(body, checksum)])
                sightings = self._sightings(visit, log.item_list(visit.list))
                yield RepeatedVisit(visit, sightings, self._occasions[lists])

    @cached_property
    def _rounds(self) -> dict[int, list[tuple[str, str]]]:
        """For each list of visits, the batch and the time of every round that cites it."""
        query = (
            "SELECT l.id, b.id, CAST(e.body AS BLOB), e.checksum FROM entries e"
            " CROSS JOIN lists l ON l.sha256 = json_extract(e.body, '$.list')"
            " CROSS JOIN batches b ON b.seq = e.batch WHERE e.kind = 'round'"
        )
        rows = self._log.connection.execute(query).fetchall()
        rounds = defaultdict(list)
        for row, entry in zip(rows, self._log.decode(Round, [r[2:] for r in rows]), strict=True):
            rounds[row[0]].append((row[1], entry.at))
        return rounds

    @cached_property
    def _unsaved(self) -> dict[Release, list[RepeatedVisit]]:
        log, visits = self._log, defaultdict(list)
        lists = {each.id: each for each in log.unsaved_parts if isinstance(each, ItemList)}
        for batch in (each for each in log.unsaved_parts if isinstance(each, Batch)):
            for entry in log.decode_lines(Round, [line for line in batch.lines if _ROUND in line]):
                occasions = self._sorted([(batch.id, entry.at)])
                for visit in log.decode_lines(Visit, lists[entry.list].lines):
                    seen = RepeatedVisit(
                        visit, self._sightings(visit, lists[visit.list]), occasions
                    )
                    visits[Release(visit.project, visit.version)].append(seen)
        return visits

    def _sightings(self, visit: Visit, items: ItemList) -> Sequence[Sighting]:
        sightings = self._log.decode_lines(Sighting, items.lines)
        if visit.outcome == "ok":
            return sightings
        shared = {"outcome": visit.outcome, "message": visit.message}
        return [each if each.outcome else structs.replace(each, **shared) for each in sightings]

    def _sorted(self, occasions: Iterable[tuple[str, str]]) -> Occasions:
        order = self._log.order
        return Occasions(dict(sorted(occasions, key=lambda pair: order.rank(pair[0]))), order)

    def _of_format_1(self, release: Release) -> Iterator[RepeatedVisit]:
        """Format 1 has an entry for each file checked. One batch and location make a visit."""
        log = self._log
        grouped: dict[tuple[str, str], list[Check]] = defaultdict(list)
        for each in log.stored(Check, release):
            grouped[each.batch, each.entry.location].append(each.entry)
        surveys = {(e.batch, e.entry.location): e.entry.at for e in log.stored(Survey, release)}
        alike: dict[tuple[Visit, tuple[Sighting, ...]], list[tuple[str, str]]] = defaultdict(list)
        for batch, location in sorted(grouped.keys() | surveys.keys()):
            checks = grouped[batch, location]
            visit = Visit(
                project=release.project,
                version=release.version,
                location=location,
                list="",
                listed=(batch, location) in surveys,
                partial=all(each.partial for each in checks),
            )
            at = min((each.at for each in checks), default="") or surveys[batch, location]
            alike[visit, tuple(map(_as_sighting, checks))].append((batch, at))
        for (visit, sightings), occasions in alike.items():
            yield RepeatedVisit(visit, sightings, self._sorted(occasions))


def _as_sighting(check: Check) -> Sighting:
    if check.outcome == "ok":
        return Sighting(name=check.name, sha256=check.sha256, size=check.served_size)
    return Sighting(
        name=check.name,
        sha256=check.sha256,
        outcome=check.outcome,
        served_sha256=check.served_sha256,
        served_size=check.served_size,
        message=check.message,
    )


def as_lists(visit: Visit, sightings: Sequence[Sighting]) -> tuple[Visit, ItemList]:
    """A visit as it is stored, and the list of its sightings.

    A failure that all files share is put on the visit, so that an outage needs no new list.
    """
    failures = {(each.outcome, each.message) for each in sightings}
    if len(sightings) > 1 and len(failures) == 1 and (outcome := sightings[0].outcome):
        visit = structs.replace(visit, outcome=outcome, message=sightings[0].message)
        sightings = [structs.replace(each, outcome=None, message=None) for each in sightings]
    items = ItemList.of(sightings)
    return structs.replace(visit, list=items.id), items
