"""From records to artifacts: which measurements and claims speak of the same bytes."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from operator import attrgetter

from msgspec import Struct

from ledger.core.digests import Comparison, compare, describe
from ledger.core.entries import Record, Replaced
from ledger.core.traits import Traits

Key = tuple[str | int | None, ...]

_name = attrgetter("name")


class Artifact(Struct, frozen=True, gc=False):
    """One name with one content. `digests` has what was measured and what was claimed."""

    name: str
    size: int | None
    digests: dict[str, str]
    variant: dict[str, str]
    measured: bool
    records: tuple[Record, ...]
    """The best one first. No part of the public API."""

    def __repr__(self) -> str:
        return f"<Artifact {self.name} {describe(self)}>"

    @property
    def sha256(self) -> str | None:
        return self.digests.get("sha256")

    @property
    def key(self) -> Key:
        """Tells it from the other artifacts of its release."""
        return self.name, self.size, *self.digests.values()

    @property
    def was_yanked(self) -> bool:
        """Whether its host had yanked it already when it was recorded."""
        return all("yanked" in record.details for record in self.records)

    def came_from(self, source: str | None) -> bool:
        return any(each.origin and each.origin.source == source for each in self.records)

    @property
    def measured_digests(self) -> dict[str, str]:
        return _union(record.digests for record in self.records if record.measured)

    @property
    def details(self) -> dict[str, str]:
        return _union(record.details for record in self.records)

    @property
    def problems(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(text for record in self.records for text in record.problems))

    @property
    def traits(self) -> Traits | None:
        for record in self.records:
            if record.traits:
                return record.traits
        return None

    @property
    def replaces(self) -> Replaced | None:
        return next((record.replaces for record in self.records if record.replaces), None)

    @property
    def builds(self) -> list[str]:
        return sorted({record.build for record in self.records if record.build})

    @property
    def is_wrapper(self) -> bool:
        return self.records[0].wrapper


def unify(records: Iterable[Record]) -> list[Artifact]:
    """The artifacts that `records`, newest first, describe; sorted by name."""
    alone, repeated = split_namesakes(records)
    artifacts = [Artifact(r.name, r.size, r.digests, r.variant, r.measured, (r,)) for r in alone]
    for namesakes in repeated.values():
        contents = (_artifact(group, namesakes) for group in _same_contents(namesakes))
        artifacts += sorted(contents, key=lambda artifact: sorted(artifact.digests.items()))
    artifacts.sort(key=_name)
    return artifacts


def conflicts(records: Iterable[Record]) -> Iterator[tuple[Record, Record]]:
    """For each name with two contents, a pair of records that proves it."""
    for namesakes in split_namesakes(records)[1].values():
        # A name that a thousand runs recorded alike is compared once.
        distinct = {content_of(each): each for each in reversed(namesakes)}
        for other, one in combinations(distinct.values(), 2):
            if likeness(one, other) == "differ":
                yield one, other
                break


def content_of(record: Record) -> tuple[object, ...]:
    """A key for duplicates: records with the same key give the same result in any comparison."""
    return record.size, record.wrapper, record.measured, *sorted(record.digests.items())


def likeness(one: Record, other: Record) -> str:
    """`agree`, `differ`, `incomparable`, or `wraps` for a wrapper named after the file inside."""
    comparison = compare(one, other)
    if comparison is Comparison.DIFFER:
        return "wraps" if _may_wrap(one, other) else "differ"
    return "agree" if one.digests == other.digests else comparison.value


def split_namesakes(records: Iterable[Record]) -> tuple[list[Record], dict[str, list[Record]]]:
    """The records that are alone with their name, as nearly all are, and the others by name."""
    records = list(records)
    if len(set(map(_name, records))) == len(records):
        return records, {}
    counts = Counter(map(_name, records))
    return (
        [record for record in records if counts[record.name] == 1],
        by_name(record for record in records if counts[record.name] > 1),
    )


def by_name(records: Iterable[Record]) -> dict[str, list[Record]]:
    named = defaultdict(list)
    for record in records:
        named[record.name].append(record)
    return named


def _may_wrap(one: Record, other: Record) -> bool:
    """A wrapper may be named after the file inside it, and is no second content of that name."""
    return one.wrapper != other.wrapper and (other if one.wrapper else one).measured


def merit(record: Record) -> tuple[bool | int, ...]:
    """A sort key. Of the records of one content, the highest gives the artifact its variant."""
    return (
        record.measured,
        "sha256" in record.digests,
        bool(record.digests),
        bool(record.labels),
        len(record.digests),
    )


def _stands_for(better: Record, record: Record) -> bool:
    """Whether both are of one content: they agree, or `record` has no digest of its own to add."""
    comparison = compare(better, record)
    adds_nothing = not record.digests or record.digests == better.digests
    return comparison is Comparison.AGREE or (comparison is not Comparison.DIFFER and adds_nothing)


def _same_contents(namesakes: Sequence[Record]) -> list[list[Record]]:
    groups: list[list[Record]] = []
    # Looking up by digest keeps a name with thousands of contents from costing their square.
    placed: defaultdict[str | None, list[tuple[Record, list[Record]]]] = defaultdict(list)
    for record in sorted(namesakes, key=merit, reverse=True):
        keys: Iterable[str | None] = record.digests.values() or [None]
        candidates = (pair for key in keys for pair in placed[key])
        group = next((group for better, group in candidates if _stands_for(better, record)), [])
        if not group:
            groups.append(group)
        group.append(record)
        for key in (None, *record.digests.values()):
            placed[key].append((record, group))
    return groups


def _artifact(records: list[Record], namesakes: Sequence[Record]) -> Artifact:
    best = records[0]
    sizes = (each.size for each in namesakes if each.size is not None and _stands_for(best, each))
    size = max(sizes, default=None) if best.size is None else best.size
    digests = _union(record.digests for record in records)
    return Artifact(best.name, size, digests, best.variant, best.measured, tuple(records))


def _union(mappings: Iterable[dict[str, str]]) -> dict[str, str]:
    """The first value for a key wins."""
    merged: dict[str, str] = {}
    for mapping in mappings:
        merged = mapping | merged
    return dict(sorted(merged.items()))
