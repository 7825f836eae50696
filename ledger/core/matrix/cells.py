"""The expected matrix: its cells, and which artifacts fill them."""

import re
from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from itertools import product
from math import prod

from msgspec import Struct

from ledger.core.errors import LedgerError
from ledger.core.matrix.conditions import applies, holds
from ledger.core.names.globs import NameIndex, fits_as_spelt, respelt, with_version
from ledger.core.names.look_alikes import look_alikes
from ledger.core.names.variants import accompanied_by, is_sidecar, platforms_of
from ledger.core.names.versions import as_normalised, release_of
from ledger.core.plan import Block

MAX_CELLS = 100_000

Cell = dict[str, str]


class Filling(Struct, frozen=True):
    """For each cell in turn, the names that fill it; and the names that no cell asked for."""

    filled: list[list[str]]
    unexpected: list[str]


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
    for key in axes.keys() & block.when.keys():
        axes[key] = [each for each in axes[key] if holds(block.when[key], block.origin, key, each)]
    if "name" in axes:
        axes["name"] = [with_version(glob, version) for glob in axes["name"]]
    others = {key: each for key, each in block.when.items() if key not in axes}
    return axes if applies(others, block.origin, version, variables) else {"name": []}


def fill(
    cells: Sequence[Cell],
    artifacts: Sequence[tuple[str, dict[str, str]]],
    project: str = "",
    empty: Container[str] = (),
    version: str | None = None,
) -> Filling:
    """Match artifacts, as name and variant, to cells. A cell asks only about the axes it has.

    A musl build fills only a cell that says so. A look-alike is expected wherever the file that
    it resembles is, yet fills only a cell whose `name` tells the two apart. Otherwise it would
    hide the loss of that file. One of the `empty` files fills only a cell that spells out its name.
    """
    names = [name for name, _ in artifacts]
    by_axes: dict[tuple[str, ...], dict[tuple[str | None, ...], set[int]]] = {}
    by_glob = _positions_by_glob({cell["name"] for cell in cells if "name" in cell}, names, version)
    resembled = look_alikes(artifacts, project)
    expected: set[int] = set()
    filled = []
    for cell in cells:
        axes = tuple(sorted(cell.keys() - {"name"}))
        if axes not in by_axes:
            by_axes[axes] = _positions_by_values(axes, artifacts)
        positions = by_axes[axes].get(tuple(cell[axis] for axis in axes), set())
        if "name" in cell:
            positions = positions & by_glob[cell["name"]]
        expected |= positions
        fitting = dict.fromkeys(names[position] for position in sorted(positions))
        glob = cell.get("name", "*")
        is_exact = "*" not in re.sub(r"\[.\]", "", glob)
        filled.append(
            [
                name
                for name in fitting
                if name not in resembled or not fits_as_spelt(resembled[name], glob, version)
                if is_exact or name not in empty
            ]
        )
    wanted = {names[position] for position in expected}
    unexpected = (
        name
        for position, name in enumerate(names)
        if position not in expected and not (is_sidecar(name) and resembled[name] in wanted)
    )
    return Filling(filled, list(dict.fromkeys(unexpected)))


def _positions_by_glob(
    globs: Collection[str], names: Sequence[str], version: str | None
) -> dict[str, set[int]]:
    if not globs:
        return {}
    as_released = [respelt(name, version) for name in names]
    indexes = [NameIndex(names), NameIndex(as_released if as_released != names else ())]
    found = {glob: {at for each in indexes for at in each.find(glob)} for glob in globs}
    if unmet := [glob for glob in globs if not found[glob]]:
        # A newer build tool turns `Demo-Tool-1.0.tar.gz` into `demo_tool-1.1.tar.gz`. A file that
        # is asked for by its own spelling must not stand in for a second one.
        taken = {at for each in found.values() for at in each}
        spare = [at for at, name in enumerate(names) if at not in taken and _is_package(name)]
        index = NameIndex([as_normalised(as_released[at]) for at in spare])
        found |= {glob: {spare[at] for at in index.find(as_normalised(glob))} for glob in unmet}
    return found


def _is_package(name: str) -> bool:
    return release_of(accompanied_by(name) if is_sidecar(name) else name) is not None


def _positions_by_values(
    axes: tuple[str, ...], artifacts: Sequence[tuple[str, dict[str, str]]]
) -> dict[tuple[str | None, ...], set[int]]:
    positions = defaultdict(set)
    for position, (name, own) in enumerate(artifacts):
        for variant in (own, *platforms_of(name, own)):
            if "libc" in axes or variant.get("libc") != "musl":
                positions[tuple(map(variant.get, axes))].add(position)
    return positions
