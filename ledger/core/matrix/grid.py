"""Variants laid out as a table: a row for each platform, a column for each Python."""

from collections.abc import Iterable
from dataclasses import dataclass

from ledger.core.findings import EXIT_CODES
from ledger.core.model import AXES
from ledger.core.text import natural

NO_PYTHON = "-"


@dataclass(frozen=True)
class GridRow:
    """A state is `ok`, `waived`, `unbuilt` or a finding's code; None where nothing is expected."""

    platform: str
    states: tuple[str | None, ...]


@dataclass(frozen=True)
class Grid:
    pythons: tuple[str, ...]
    rows: tuple[GridRow, ...]


def draw_grid(states: Iterable[tuple[dict[str, str], str]]) -> Grid | None:
    """Each square shows the worst state of its variants. None if no variant states anything."""
    squares: dict[str, dict[str, str]] = {}
    for variant, state in states:
        row = squares.setdefault(_platform(variant) if variant else "other", {})
        python = variant.get("python", NO_PYTHON)
        row[python] = min(row.get(python, state), state, key=_mildness)
    if not squares.keys() - {"other"}:
        return None
    pythons = tuple(sorted({each for row in squares.values() for each in row}, key=natural))
    return Grid(
        pythons,
        tuple(
            GridRow(platform, tuple(map(squares[platform].get, pythons)))
            for platform in sorted(squares, key=natural)
        ),
    )


def _platform(variant: dict[str, str]) -> str:
    plain = [variant[axis] for axis in ("os", "arch", "libc", "name") if axis in variant]
    keyed = sorted(variant.keys() - {*AXES, "name"} | variant.keys() & {"cuda"})
    return " ".join([*dict.fromkeys(plain), *(f"{key}={variant[key]}" for key in keyed)]) or "any"


def _mildness(state: str) -> int:
    return EXIT_CODES.get(state) or {"unbuilt": 2, "waived": 4}.get(state, 5)
