"""Which write came after which. History gives the order, since clocks can be wrong."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from graphlib import TopologicalSorter

from msgspec import Struct

_Known = tuple[int, int]
"""A set of ranks: all below the first number, and those above it whose bit is set in the second.

Nearly every batch has seen all before it, so the second number stays small.
"""


class Link(Struct, frozen=True, gc=False):
    """A batch's place in history. `seen` is what its command had read, if not its `parents`."""

    id: str
    at: str
    parents: Sequence[str]
    seen: Sequence[str] | None = None


class Order:
    """The same for every order of merging. The links are loaded when they are first needed."""

    def __init__(self, load: Callable[[], Iterable[Link]]) -> None:
        self._load = load

    def saw(self, later: str, earlier: str) -> bool:
        """Whether the command that wrote `later` had read `earlier`."""
        (floor, bits), rank = self._views[later], self._ranks[earlier]
        return rank < floor or bool(bits >> (rank - floor) & 1)

    def rank(self, batch: str) -> int:
        """A place in one line that agrees with history. Only what that leaves open goes by time."""
        return self._ranks[batch]

    def latest(self, batches: Sequence[str]) -> list[str]:
        """Of `batches`, sorted by rank, those that none of the others saw; the last first."""
        kept: list[str] = []
        floor = 0
        for batch in reversed(batches):
            if self._ranks[batch] < floor:
                break
            if not any(self.saw(later, batch) for later in kept):
                kept.append(batch)
                floor = max(floor, self._views[batch][0])
        return kept

    def expect(self, link: Link) -> None:
        """Add the batch of a command that is still running. Do it before any question."""
        self.links[link.id] = link

    @cached_property
    def links(self) -> dict[str, Link]:
        return {link.id: link for link in self._load()}

    def _before(self, link: Link) -> list[str]:
        """A receipt may have seen batches that were never merged."""
        return [each for each in (*link.parents, *(link.seen or ())) if each in self.links]

    @cached_property
    def _ranks(self) -> dict[str, int]:
        before = {link.id: self._before(link) for link in self.links.values()}
        keys: dict[str, tuple[str, int, str]] = {}
        for batch in TopologicalSorter(before).static_order():
            at, depth = self.links[batch].at, 0
            for each in before[batch]:
                at, depth = max(at, keys[each][0]), max(depth, keys[each][1] + 1)
            keys[batch] = (at, depth, batch)
        return {key[2]: rank for rank, key in enumerate(sorted(keys.values()))}

    @cached_property
    def _views(self) -> dict[str, _Known]:
        ancestors: dict[str, _Known] = {}
        views: dict[str, _Known] = {}

        def union(batches: Sequence[str]) -> _Known:
            floor, bits = max((ancestors[each][0] for each in batches), default=0), 0
            for each in batches:
                own_floor, own_bits = ancestors[each]
                bits |= (own_bits | 1 << self._ranks[each] - own_floor) >> floor - own_floor
            unbroken = (bits ^ bits + 1).bit_length() - 1
            return floor + unbroken, bits >> unbroken

        for batch in self._ranks:
            link = self.links[batch]
            views[batch] = ancestors[batch] = union(self._before(link))
            if link.seen is not None:
                views[batch] = union([each for each in link.seen if each in self.links])
        return views
