"""A matrix that describes an existing release, as cells and as a first `ledger.toml`."""

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence

from packaging.utils import canonicalize_name

from ledger.core.artifacts import Artifact
from ledger.core.matrix.cells import Cell, fill
from ledger.core.matrix.conditions import is_specifier
from ledger.core.model import AXES
from ledger.core.names.conda import build_globs, conda_fields, has_build_string
from ledger.core.names.globs import TOP_FOLDER, VERSION_MARK, escape_glob, respelt
from ledger.core.names.variants import accompanied_by, is_sidecar
from ledger.core.names.versions import split_at_version
from ledger.core.settings.quoting import toml_key, toml_text
from ledger.core.settings.spelling import MISPLACED, intended_key, intended_value
from ledger.core.settings.starter_locations import location_examples
from ledger.core.text import natural

_Artifacts = Sequence[tuple[str, dict[str, str]]]
_Product = dict[str, frozenset[str]]

_HEADER = """\
# What a complete release holds, and where it is served.
# Each expect block is a cross product, and every cell of it must be filled by an artifact.
"""
_PROJECT_EXAMPLE = """\
# [project.demo]
# ignore = ["*-tests"]
#
# [[project.demo.expect]]
# os = ["linux", "macos", "windows"]
# arch = ["x86_64", "aarch64"]
# python = ["3.12", "3.13", "3.14"]
#
# [[project.demo.expect]]
# name = "demo-{version}.tar.gz"
"""


def cells_of(
    project: str, version: str, artifacts: _Artifacts, empty: Container[str] = ()
) -> list[Cell]:
    """One cell for each artifact, which no other artifact of the release can fill."""
    variants = dict(artifacts)
    usable = {pair for pair in {p for _, each in artifacts for p in each.items()} if _loads(*pair)}
    cells = {
        name: dict(pair for pair in variant.items() if pair in usable)
        for name, variant in variants.items()
    }
    unsettled = _not_told_apart(cells, artifacts, project, empty)
    globs = {name: _globs_for(name, version) for name in unsettled}
    while unsettled := [name for name in unsettled if globs[name]]:
        for name in unsettled:
            cells[name]["name"] = globs[name].pop(0)
        unsettled = _not_told_apart(
            {name: cells[name] for name in unsettled}, artifacts, project, empty
        )
    return list(cells.values())


def _loads(key: str, value: str) -> bool:
    """Whether `ledger.toml` would accept this label. `--label` takes some that it refuses."""
    if key in ("name", "when", *MISPLACED) or not value.strip() or is_specifier(value):
        return False
    return not intended_key(key) and not intended_value(key, value)


def _not_told_apart(
    cells: dict[str, Cell], artifacts: _Artifacts, project: str, empty: Container[str]
) -> list[str]:
    distinct = {frozenset(cell.items()): cell for cell in cells.values() if cell}
    filling = fill(list(distinct.values()), artifacts, project, empty)
    filled = dict(zip(distinct, filling.filled, strict=True))
    return [name for name, cell in cells.items() if filled.get(frozenset(cell.items())) != [name]]


def _globs_for(name: str, version: str) -> list[str]:
    """Globs to try in turn. The last is the name itself, which holds for this version only."""
    pieces = split_at_version(name, version)
    *start, end = map(escape_glob, pieces)
    is_plain = [*start, end] == pieces and version.join(pieces) == respelt(name, version)
    marks = [VERSION_MARK, "*", "[0-9]*"] if is_plain else ["*", "[0-9]*"]
    globs = [
        mark.join([*start, each]) for each in (*_for_any_build(name, end), end) for mark in marks
    ]
    pinned = [top + glob for glob in globs for top in ("", TOP_FOLDER)]
    return list(dict.fromkeys([*pinned, escape_glob(name), TOP_FOLDER + escape_glob(name)]))


def _for_any_build(name: str, end: str) -> list[str]:
    """`end`, a glob for the end of `name`, without a conda package's hash and build number."""
    conda = conda_fields(accompanied_by(name) if is_sidecar(name) else name)
    if not (conda and has_build_string(conda)):
        return []
    before, found, after = end.rpartition(f"-{conda.build}{conda.suffix}")
    return [f"{before}-{each}{conda.suffix}{after}" for each in build_globs(conda.build) if found]


def starter_toml(projects: Iterable[str] = (), artifacts: Iterable[Artifact] = ()) -> str:
    """A `ledger.toml` with these tables, or else a template. Its locations fit `artifacts`."""
    tables = list(projects) or [_PROJECT_EXAMPLE]
    return "\n".join((_HEADER, *tables, *location_examples(artifacts)))


def project_table(
    project: str, version: str, artifacts: _Artifacts, empty: Container[str] = ()
) -> str:
    """A project's part of `ledger.toml`, with a matrix that the release passes."""
    return f"[project.{toml_key(project)}]\n\n{expect_blocks(project, version, artifacts, empty)}"


def expect_blocks(
    project: str, version: str, artifacts: _Artifacts, empty: Container[str] = ()
) -> str:
    """The matrix alone, for a project that has its table."""
    sections = []
    for block in _blocks(cells_of(canonicalize_name(project), version, artifacts, empty)):
        lines = [f"{toml_key(axis)} = {_values(values)}\n" for axis, values in block.items()]
        sections.append(f"[[project.{toml_key(project)}.expect]]\n{''.join(lines)}")
    return "\n".join(sections)


def _blocks(cells: list[Cell]) -> list[_Product]:
    """Cross products that hold exactly `cells`: few, though not always the fewest possible."""
    by_axes: dict[tuple[str, ...], list[_Product]] = defaultdict(list)
    for cell in cells:
        axes = (*(axis for axis in AXES if axis in cell), *sorted(cell.keys() - set(AXES)))
        by_axes[axes].append({axis: frozenset([cell[axis]]) for axis in axes})
    blocks = []
    for axes, singles in by_axes.items():
        # The axis that is joined first decides what else can be, so each gets its turn.
        orders = [(*axes[start::-1], *axes[:start:-1]) for start in reversed(range(len(axes)))]
        fewest = min((_joined(singles, order) for order in orders), key=len)
        blocks += fewest
    return sorted(blocks, key=lambda block: ("name" in block, [*map(_values, block.values())]))


def _joined(blocks: list[_Product], order: tuple[str, ...]) -> list[_Product]:
    """Along each axis in turn, join the blocks that agree in all the others."""
    for axis in order:
        groups: dict[tuple[frozenset[str], ...], list[_Product]] = defaultdict(list)
        for block in blocks:
            groups[tuple(values for key, values in block.items() if key != axis)].append(block)
        blocks = [
            group[0] | {axis: frozenset().union(*(block[axis] for block in group))}
            for group in groups.values()
        ]
    return blocks


def _values(values: frozenset[str]) -> str:
    quoted = [toml_text(value) for value in sorted(values, key=natural)]
    if len(quoted) == 1:
        return quoted[0]
    line = f"[{', '.join(quoted)}]"
    return line if len(line) <= 88 else "[\n" + "".join(f"  {each},\n" for each in quoted) + "]"
