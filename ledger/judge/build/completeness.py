"""Whether every expected variant was built: by a matrix, or else by an earlier release."""

from collections.abc import Callable, Container, Iterable, Sequence

from msgspec import Struct

from ledger.core.artifacts import Artifact
from ledger.core.findings import Finding
from ledger.core.matrix.cells import Cell, Filling, fill
from ledger.core.model import Release, describe_variant
from ledger.core.names.look_alikes import look_alikes
from ledger.core.names.variants import platforms_of, variant_of
from ledger.core.names.versions import release_of
from ledger.judge.remedies import EDIT_SETTINGS, Commands

_SDIST = (("name", "*.tar.gz"),)
Kind = tuple[tuple[str, str], ...]


class Measure(Struct, frozen=True):
    """What a release is held against: a matrix, or the kinds of build that `version` had."""

    release: Release
    cells: Sequence[Cell]
    version: str | None = None

    def empty_among(self, cells: Sequence[Cell], artifacts: Sequence[Artifact]) -> list[Cell]:
        if self.version is None:
            filled = self._filling(cells, artifacts).filled
            return [cell for cell, names in zip(cells, filled, strict=True) if not names]
        builds = builds_among(artifacts, self.release.project)
        present = {frozenset(each.variant.items()) for each in builds}
        if not (rest := [cell for cell in cells if frozenset(cell.items()) not in present]):
            return []
        served = kinds(builds)
        return [cell for cell in rest if tuple(sorted(cell.items())) not in served]

    def findings(
        self, artifacts: Sequence[Artifact], was_withdrawn: Callable[[Cell], bool]
    ) -> list[Finding]:
        if self.version is not None:
            empty = self.empty_among(self.cells, artifacts)
            return [self._missing(cell, was_withdrawn(cell)) for cell in empty]
        filling = self._filling(self.cells, artifacts)
        cells = zip(self.cells, filling.filled, strict=True)
        unexpected = set(filling.unexpected)
        return [
            *(self._missing(cell, was_withdrawn(cell)) for cell, names in cells if not names),
            *(self._unexpected(each) for each in artifacts if each.name in unexpected),
        ]

    def cells_filled_by(
        self, names: Container[str], artifacts: Sequence[Artifact]
    ) -> dict[str, list[Cell]]:
        found: dict[str, list[Cell]] = {}
        for cell, own in zip(self.cells, self._filling(self.cells, artifacts).filled, strict=True):
            for name in (each for each in own if each in names):
                found.setdefault(name, []).append(cell)
        return found

    def _filling(self, cells: Sequence[Cell], artifacts: Sequence[Artifact]) -> Filling:
        named = [(each.name, each.variant) for each in artifacts]
        empty = {each.name for each in artifacts if each.size == 0}
        return fill(cells, named, self.release.project, empty, self.release.version)

    def _missing(self, cell: Cell, was_withdrawn: bool) -> Finding:
        commands = Commands(self.release)
        had = f", which {self.version} had" if self.version else ""
        message = (
            f"the file for {describe_variant(cell)} was withdrawn. Build and collect another"
            if was_withdrawn
            else f"nothing was built for {describe_variant(cell)}{had}. Build and collect it"
        )
        message += f", or: {commands.waive_cell(cell)}"
        return Finding("missing", message, variant=cell, remedy=commands.collect())

    def _unexpected(self, artifact: Artifact) -> Finding:
        name, variant = artifact.name, artifact.variant or None
        stated = describe_variant(artifact.variant) or "no variant"
        waive = Commands(self.release).waive("unexpected", name)
        message = f"{name} ({stated}) fills no expected cell. Add one to ledger.toml, or: {waive}"
        return Finding(
            "unexpected", message, name, None, variant, sha256=artifact.sha256, remedy=EDIT_SETTINGS
        )


def builds_among(artifacts: Sequence[Artifact], project: str) -> list[Artifact]:
    """What the next release is expected to have too: files with a variant, and the sdist."""
    candidates = [
        each
        for each in artifacts
        if each.variant or (each.name.endswith(".tar.gz") and release_of(each.name))
    ]
    others = look_alikes([(each.name, each.variant) for each in candidates], project)
    return [each for each in candidates if each.size != 0 and each.name not in others]


def kinds(builds: Iterable[Artifact]) -> set[Kind]:
    return {
        tuple(sorted(variant.items())) or _SDIST
        for each in builds
        for variant in platforms_of(each.name, _as_read_today(each))
    }


def _as_read_today(build: Artifact) -> dict[str, str]:
    """An axis that was not yet understood when a release was recorded makes no new kind."""
    return variant_of(build.name) | build.variant if build.variant else {}


def has_platform_builds(builds: Iterable[Artifact]) -> bool:
    return any(each.variant.get(axis, "any") != "any" for each in builds for axis in ("os", "arch"))
