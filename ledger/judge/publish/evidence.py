"""What the checks of one location show, in the order of history."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from msgspec import Struct

from ledger.core.history import RepeatedVisit
from ledger.core.items import ABSENT, Sighting
from ledger.core.order import Order


class Seen(Struct, frozen=True, gc=False):
    """A sighting, and the place of its visit among those of the location."""

    sighting: Sighting
    outcome: str
    visit: int


class Evidence:
    """Most names of a release share their visits, so each answer is worked out once."""

    def __init__(self, visits: Sequence[RepeatedVisit], order: Order) -> None:
        self.order = order
        self.visits = sorted(visits, key=lambda each: -order.rank(each.occasions.latest[0]))
        """The last first."""
        self._open: dict[tuple[int, tuple[int, ...]], bool] = {}
        self._runs: dict[tuple[tuple[int, ...], tuple[int, ...]], list[tuple[str, str]]] = {}

    @cached_property
    def by_name(self) -> dict[str, list[Seen]]:
        """The last first."""
        named: dict[str, list[Seen]] = {}
        for position, each in enumerate(self.visits):
            for sighting in each.sightings:
                seen = Seen(sighting, sighting.outcome or "ok", position)
                named.setdefault(sighting.name, []).append(seen)
        return named

    @cached_property
    def has_found_anything(self) -> bool:
        """Whether one of the release's files has ever matched or mismatched here, or is listed."""
        return any(
            each.visit.listing_only
            or (sighting.outcome in (None, "ok", "mismatch") and not sighting.document)
            for each in self.visits
            for sighting in each.sightings
        )

    def with_absences(self, name: str, *, is_recorded: bool = False) -> list[Seen]:
        """The sightings of a name that is not due, and the full listings that lacked it.

        A listing alone says nothing of a recorded file that it finds in order.
        """
        seen = self.by_name.get(name, [])
        sighted = {each.visit for each in seen}
        absences = [
            Seen(Sighting(name=name), ABSENT, position)
            for position, each in enumerate(self.visits)
            if each.visit.listed and position not in sighted
            if not (is_recorded and each.visit.listing_only)
        ]
        return sorted([*seen, *absences], key=lambda each: each.visit)

    def is_listing_only(self, seen: Seen) -> bool:
        return self.visits[seen.visit].visit.listing_only

    def last_checks(self, seen: Seen) -> Sequence[str]:
        return self.visits[seen.visit].occasions.latest

    def last_time(self, seen: Seen) -> str:
        occasions = self.visits[seen.visit].occasions
        return occasions.times[occasions.latest[0]]

    def last_match(self, name: str, sha256: str | None) -> Seen | None:
        seen = self.by_name.get(name, ()) if sha256 else ()
        return next((e for e in seen if e.outcome == "ok" and e.sighting.sha256 == sha256), None)

    def unanswered(self, asked: Iterable[Seen], answers: Sequence[Seen]) -> list[Seen]:
        """Those of `asked` that were found by a check which no check in `answers` came after."""
        later = tuple(each.visit for each in answers)
        return [each for each in asked if self._is_open(each.visit, later)]

    def latest(self, seen: Sequence[Seen]) -> list[Seen]:
        """Those that no other came after. There are several where checks did not see each other."""
        return list(seen) if len(seen) < 2 else self.unanswered(seen, seen)

    def unmended(self, failures: Sequence[Seen], mends: Sequence[Seen]) -> list[tuple[str, str]]:
        """The batch and time of each failed check that none of `mends` came after, oldest first."""
        key = (tuple(each.visit for each in failures), tuple(each.visit for each in mends))
        if key not in self._runs:
            occasions = (
                pair
                for visit in set(key[0])
                for pair in self.visits[visit].occasions.times.items()
                if not self._was_seen(pair[0], key[1])
            )
            self._runs[key] = sorted(occasions, key=lambda pair: self.order.rank(pair[0]))
        return self._runs[key]

    def _is_open(self, visit: int, later: tuple[int, ...]) -> bool:
        if (visit, later) not in self._open:
            latest = self.visits[visit].occasions.latest
            self._open[visit, later] = not all(self._was_seen(each, later) for each in latest)
        return self._open[visit, later]

    def _was_seen(self, batch: str, visits: Sequence[int]) -> bool:
        return any(
            self.order.saw(later, batch)
            for each in visits
            for later in self.visits[each].occasions.latest
        )
