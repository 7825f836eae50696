"""What a command has to show, apart from where it is shown: a terminal, a pipe or Markdown."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from msgspec import Struct

from ledger.core.text import spelt_out
lazy from ledger.core.matrix.grid import Grid

Tone = Literal["plain", "good", "bad", "unknown", "waived", "faint", "heading"]


class Line(Struct, frozen=True):
    text: str
    tone: Tone = "plain"


class Table(Struct, frozen=True):
    """In the columns that hold `states`, each cell is coloured by what it says."""

    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    states: Sequence[int] = ()


class Patch(Struct, frozen=True):
    text: str


Element = Line | Table | Patch


def printable(text: str) -> str:
    """Text that can neither steer a terminal nor pass for a CI runner's command."""
    text = spelt_out(text)
    if "##" in text or "::" in text:
        text = re.sub(r"^(\s*)::", r"\1:\\:", re.sub(r"##(?=(vso)?\[)", r"#\\#", text))
    return text


def patch_lines(patch: Patch) -> list[str]:
    """A patch keeps its tabs."""
    lines = patch.text.removesuffix("\n").split("\n")
    return ["\t".join(map(printable, line.split("\t"))) for line in lines]


def grid_table(grid: Grid | None) -> Iterator[Table]:
    if grid:
        rows = [(row.platform, *(state or "." for state in row.states)) for row in grid.rows]
        yield Table(("platform", *grid.pythons), rows, states=range(1, len(grid.pythons) + 1))


def size_text(size: int | None) -> str:
    return "?" if size is None else f"{size:,}"


def as_markdown(elements: Iterable[Element]) -> str:
    parts = []
    for element in elements:
        if isinstance(element, Table):
            rows = [map(_escaped, element.headers), ["---"] * len(element.headers)]
            rows += [map(_escaped, row) for row in element.rows]
            parts.append("\n".join(f"| {' | '.join(row)} |" for row in rows))
        elif isinstance(element, Patch):
            fence = "`" * max([2, *map(len, re.findall("`+", element.text))]) + "`"
            parts.append("\n".join([f"{fence}diff", *patch_lines(element), fence]))
        elif element.text:
            parts.append(
                ("### " if element.tone == "heading" else "") + _escaped(element.text.strip())
            )
    return "\n\n".join(parts) + "\n"


def _escaped(text: str) -> str:
    text = printable(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    # An underscore between letters, as in most file names, marks nothing up.
    text = re.sub(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])|^[-+](?= )", r"\\\g<0>", text)
    return re.sub(r"^(\d+)([.)] )", r"\1\\\2", text)
