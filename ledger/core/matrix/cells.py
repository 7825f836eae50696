"""The expected matrix: its cells, and which artifacts fill them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from math import prod

from ledger.core.errors import LedgerError, did_you_mean
from ledger.core.names.globs import VERSION_MARK, NameIndex, fits
from ledger.core.names.variants import accompanied_by, is_sidecar
from ledger.core.names.versions import (
    companions_among,
    escape_glob,
    looks_like_commit,
    parse_version,
    same_version,
    under_project,
)

MAX_CELLS = 100_000

Cell = dict[str, str]


@dataclass(frozen=True)
class Block:
    """A cross product of axes. Each key of `when` must meet one of its conditions."""

    axes: Mapping[str, tuple[str, ...]]
    when: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    origin: str = "an expect block"
    """The file and key that it was read from, for messages."""


@dataclass(frozen=True)
class Filling:
    """For each cell in turn, the names that fill it; and the names that no cell asked for."""

    filled: list[list[str]]
    unexpected: list[str]


def is_specifier(condition: str) -> bool:
    return condition.lstrip().startswith(("<", ">", "=", "!", "~"))


def expand(blocks: Iterable[Block], version: str, variables: Mapping[str, str]) -> list[Cell]:
    """The distinct cells that `blocks` expect of this version, in the order written."""
    cells: dict[frozenset[tuple[str, str]], Cell] = {}
    for block in blocks:
        axes = _axes_that_apply(block, version, variables)
        size = prod(map(len, axes.values()))
        if size <= MAX_CELLS:
            for values in product(*axes.values()):
                cell = dict(zip(axes, values, strict=True))
                cells.setdefault(frozenset(cell.items()), cell)
        if max(size, len(cells)) > MAX_CELLS:
            raise LedgerError(
                f"{block.origin} takes the matrix to {max(size, len(cells)):,} cells, over the "
                f"limit of {MAX_CELLS:,}. List only the combinations that are built"
            )
    return list(cells.values())


def _axes_that_apply(
    block: Block, version: str, variables: Mapping[str, str]
) -> dict[str, list[str]]:
    axes = {axis: list(dict.fromkeys(values)) for axis, values in block.axes.items()}
    known = {**variables, "version": version}
    applies = True
    # Every condition is evaluated, so that a false one cannot hide a mistake in the next.
    for key in block.when:
        if key in axes:
            axes[key] = [value for value in axes[key] if _holds(block, key, value)]
        elif key in known:
            applies &= _holds(block, key, known[key])
        else:
            raise LedgerError(
                f"{block.origin}: when.{key} is neither version, an axis of this block nor a "
                f"variable.{did_you_mean(key, [*known, *axes])} If it is a variable, "
                f"pass --var {key}=VALUE"
            )
    if "name" in axes:
        axes["name"] = [glob.replace(VERSION_MARK, escape_glob(version)) for glob in axes["name"]]
    return axes if applies else {"name": []}


def _holds(block: Block, key: str, value: str) -> bool:
    outcomes = [_meets(block, key, value, condition) for condition in block.when[key]]
    return any(outcomes)


def _meets(block: Block, key: str, value: str, condition: str) -> bool:
    if not is_specifier(condition):
        if key == "version":
            numbers = _release_numbers(value) or value
            return same_version(value, condition) or same_version(numbers, condition)
        return value == condition
    from packaging.specifiers import SpecifierSet

    release = _release_numbers(value)
    if release is None:
        fix = "Promote the build to a numbered release" if key == "version" else "Give a number"
        raise LedgerError(
            f"{block.origin}: when.{key} compares {value!r} with {condition!r}, but {value!r} is "
            f"no version number. {fix}, or use a plain value as the condition"
        )
    return SpecifierSet(condition).contains(release)


def _release_numbers(value: str) -> str | None:
    """`13.4.0` of `13.4.0b1`, and `3.14` of `3.14t` or `pypy3.14`."""
    if looks_like_commit(value):
        return None
    if parsed := parse_version(value):
        return parsed.base_version
    found = re.fullmatch(
        r"(?:py|pypy|graalpy)?(\d{1,9}(?:\.\d{1,9})*)t?\+?|v?(\d{1,9}(?:\.\d{1,9})+)[-+~].+", value
    )
    return found[1] or found[2] if found else None


def fill(
    cells: Sequence[Cell], artifacts: Sequence[tuple[str, dict[str, str]]], project: str = ""
) -> Filling:
    """Match artifacts, as name and variant, to cells. A cell asks only about the axes it has.

    A musl build fills only a cell that says so. A look-alike is expected wherever the file that
    it resembles is, yet fills only a cell whose `name` tells the two apart. Otherwise it would
    hide the loss of that file.
    """
    names = [name for name, _ in artifacts]
    by_name = NameIndex(names if any("name" in cell for cell in cells) else ())
    by_axes: dict[tuple[str, ...], dict[tuple[str | None, ...], set[int]]] = {}
    by_glob: dict[str, set[int]] = {}
    resembled = _look_alikes(names, project)
    expected: set[int] = set()
    filled = []
    for cell in cells:
        axes = tuple(sorted(cell.keys() - {"name"}))
        if axes not in by_axes:
            by_axes[axes] = _positions_by_values(axes, artifacts)
        positions = by_axes[axes].get(tuple(cell[axis] for axis in axes), set())
        if "name" in cell:
            if cell["name"] not in by_glob:
                by_glob[cell["name"]] = by_name.find(cell["name"])
            positions = positions & by_glob[cell["name"]]
        expected |= positions
        fitting = dict.fromkeys(names[position] for position in sorted(positions))
        glob = cell.get("name", "*")
        filled.append([n for n in fitting if n not in resembled or not fits(resembled[n], glob)])
    unexpected = (name for position, name in enumerate(names) if position not in expected)
    return Filling(filled, list(dict.fromkeys(unexpected)))


def _look_alikes(names: Sequence[str], project: str) -> dict[str, str]:
    """Checksums, signatures and other projects' packages, each with the name that it resembles."""
    companions = companions_among(names, project) if project else ()
    sidecars = {name: accompanied_by(name) for name in names if is_sidecar(name)}
    return sidecars | {name: under_project(name, project) for name in companions}


def _positions_by_values(
    axes: tuple[str, ...], artifacts: Sequence[tuple[str, dict[str, str]]]
) -> dict[tuple[str | None, ...], set[int]]:
    positions = defaultdict(set)
    for position, (_, variant) in enumerate(artifacts):
        if "libc" in axes or variant.get("libc") != "musl":
            positions[tuple(map(variant.get, axes))].add(position)
    return positions
