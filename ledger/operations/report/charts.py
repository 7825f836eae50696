"""The figures behind the two charts: checks over time, and sizes against the previous release."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from msgspec import Struct

from ledger.contents.changes import is_sharp
from ledger.core.artifacts import Artifact
from ledger.core.findings import EXIT_CODES
from ledger.core.history import RepeatedVisit
from ledger.core.model import describe_variant

MAX_PERIODS = 45
_UNITS = {"minute": 16, "hour": 13, "day": 10, "month": 7, "year": 4}
"""How many characters of a time stamp name each period."""


class Mark(Struct, frozen=True):
    """The checks of one location in one period. `outcome` is the worst of them."""

    outcome: str
    counts: dict[str, int]


class Track(Struct, frozen=True):
    location: str
    marks: list[Mark | None]
    checks: int
    failures: int


class Timeline(Struct, frozen=True):
    """Only periods in which something was checked are among `periods`, oldest first."""

    unit: str
    periods: list[str]
    tracks: list[Track]


class SizeBar(Struct, frozen=True):
    """Widths are percentages of the largest size in the chart."""

    label: str
    name: str
    old: int | None
    new: int | None
    old_width: float
    new_width: float
    sharp: bool
    is_paired: bool


def timeline(visits: Sequence[RepeatedVisit]) -> Timeline | None:
    """In the finest unit of time that fits, so that no check is ever left out."""
    minutes = {at[: _UNITS["minute"]] for each in visits for at in each.occasions.times.values()}
    if not minutes:
        return None
    counts = {unit: len({each[:length] for each in minutes}) for unit, length in _UNITS.items()}
    fitting = [unit for unit in reversed(counts) if counts[unit] <= MAX_PERIODS]
    # Where units tell the same checks apart, as all do nightly ones, the day reads best.
    unit = max(fitting, key=lambda each: (counts[each], each == "day"), default="year")
    length = _UNITS[unit]
    periods = sorted({each[:length] for each in minutes})
    outcomes: defaultdict[str, defaultdict[str, Counter[str]]]
    outcomes = defaultdict(lambda: defaultdict(Counter))
    for each in visits:
        found = Counter(one.outcome or "ok" for one in each.sightings if one.is_check)
        for period, runs in Counter(at[:length] for at in each.occasions.times.values()).items():
            outcomes[each.visit.location][period].update({k: n * runs for k, n in found.items()})
    tracks = []
    for location, by_period in sorted(outcomes.items()):
        total = sum(by_period.values(), Counter[str]())
        marks = [_mark(by_period[period]) for period in periods]
        tracks.append(Track(location, marks, total.total(), total.total() - total["ok"]))
    labels = [each.replace("T", " ") + (":00" if unit == "hour" else "") for each in periods]
    return Timeline(unit, labels, tracks)


def _mark(counts: Counter[str]) -> Mark | None:
    failures = sorted(counts.keys() - {"ok"}, key=lambda code: (EXIT_CODES.get(code, 3), code))
    return Mark(failures[0] if failures else "ok", dict(counts)) if counts else None


def size_bars(artifacts: Sequence[Artifact], old_sizes: Mapping[str, int | None]) -> list[SizeBar]:
    """Sharp changes first. A variant labels its bar where it has only one artifact.

    `old_sizes` are those of the predecessors, by the name of the artifact that follows each.
    """
    labels = [describe_variant(each.variant) for each in artifacts]
    uses = Counter(labels)
    sizes = (*(each.size for each in artifacts), *old_sizes.values())
    largest = max(filter(None, sizes), default=1)

    def bar(label: str, artifact: Artifact) -> SizeBar:
        old = old_sizes.get(artifact.name)
        return SizeBar(
            label=label if label and uses[label] == 1 else artifact.name,
            name=artifact.name,
            old=old,
            new=artifact.size,
            old_width=round(100 * (old or 0) / largest, 1),
            new_width=round(100 * (artifact.size or 0) / largest, 1),
            sharp=is_sharp(old, artifact.size),
            is_paired=artifact.name in old_sizes,
        )

    bars = [bar(*row) for row in zip(labels, artifacts, strict=True)]
    return sorted(bars, key=lambda each: (not each.sharp, each.label))
