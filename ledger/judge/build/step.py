"""Putting the build step's rules together, and applying the waivers."""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Protocol

from msgspec import Struct

from ledger.core.artifacts import Artifact, unify
from ledger.core.code_signing import before_signing
from ledger.core.entries import Waiver
from ledger.core.findings import Finding
from ledger.core.history import Stored
from ledger.core.manifest import Manifest
from ledger.core.matrix.cells import Cell, expand
from ledger.core.matrix.grid import Grid, draw_grid
from ledger.core.model import plural
from ledger.judge.build.checksums import uncompared
from ledger.judge.build.commits import commit_findings, failed_builds, provenance_notes
from ledger.judge.build.completeness import Measure, builds_among, has_platform_builds, kinds
from ledger.judge.build.contents import ContentRules
from ledger.judge.build.soundness import bad_archives, unmeasured, with_replacing
from ledger.judge.build.versions import Misnamed, misnamed
from ledger.judge.decisions import excused
from ledger.judge.inventory import Inventory
from ledger.judge.plan import Terms
from ledger.judge.remedies import EDIT_SETTINGS, Commands
from ledger.judge.step import StepVerdict, standing


class Earlier(Protocol):
    """The releases of the project before this one."""

    @property
    def versions(self) -> Sequence[str]: ...

    def had(self, version: str, name: str) -> bool: ...

    def baseline(self) -> tuple[str, Sequence[Artifact]] | None:
        """The nearest one that lacks no build of its own, and its artifacts."""


class BuildVerdict(StepVerdict, frozen=True, kw_only=True):
    """`no_measure` says that completeness is unknown, which is no obstacle to signing.

    `cells_of` has the cells of each flawed file, which may name fewer axes than the file does.
    """

    matrix: list[Cell] | None
    filled: Sequence[Cell]
    no_measure: Finding | None
    cells_of: Mapping[str, Sequence[Cell]]

    @property
    def obstacles_to_signing(self) -> tuple[Finding, ...]:
        return tuple(each for each in self.findings if each is not self.no_measure)

    @property
    def grid(self) -> Grid | None:
        states = [
            (cell, "waived" if each.reason else each.code)
            for each in self.every_finding
            if each.variant
            for cell in self.cells_of.get(each.name or "", [each.variant])
        ]
        return draw_grid([*((variant, "ok") for variant in self.filled), *states])


class BuildStep(Struct, frozen=True, dict=True):
    inventory: Inventory
    terms: Terms
    earlier: Earlier
    commit: str | None = None

    @cached_property
    def artifacts(self) -> list[Artifact]:
        return self.inventory.deliverables(self.terms.plan.ignore)

    @cached_property
    def matrix(self) -> list[Cell] | None:
        if self._as_signed and self._as_signed.matrix is not None:
            return self._as_signed.matrix
        blocks, version = self.terms.plan.expect, self.inventory.release.version
        return expand(blocks, version, self.terms.variables) if blocks else None

    def faults_of(self, names: Container[str] | None = None) -> list[Finding]:
        """What shows as soon as a file is recorded. `names` narrows it to those files."""
        # Packaging that could not be read may hide artifacts, so it must be sound as well.
        minded, own = self.inventory.minded(self.terms.plan.ignore), self.artifacts
        conflicts = self.conflicts
        if names is not None:
            minded, own = ([each for each in all_ if each.name in names] for all_ in (minded, own))
            conflicts = [each for each in conflicts if each.name in names]
        found = (*bad_archives(minded, self._commands), *self.contents.of_each(own))
        return [*conflicts, *map(self._decided, found)]

    @cached_property
    def conflicts(self) -> list[Finding]:
        found = self.inventory.conflicts(self.terms.plan.ignore)
        return [self._decided(with_replacing(each, self.inventory)) for each in found]

    @cached_property
    def gaps(self) -> tuple[Finding, ...]:
        """What is missing, and what no cell asks for."""
        found = self._measure.findings(self._fitting, self.was_withdrawn) if self._measure else []
        flagged = self._misnamed.others
        return tuple(self._decided(each) for each in found if each.name not in flagged)

    def verdict(self) -> BuildVerdict:
        inventory, artifacts = self.inventory, self.artifacts
        others = [
            *unmeasured(inventory.minded(self.terms.plan.ignore), self._commands),
            *self.contents.of_all(artifacts),
            *failed_builds(inventory, artifacts),
            *commit_findings(inventory, artifacts, self.stated_commit),
        ]
        if not artifacts and inventory.deliverables(()):
            message = f"every file of {inventory.release} is ignored. Narrow ignore in ledger.toml"
            others.append(Finding("unmeasured", message, remedy=EDIT_SETTINGS))
        elif not artifacts:
            message = f"{inventory.release} has no artifact left. Collect some"
            others.append(Finding("unmeasured", message, remedy=self._commands.collect()))
        no_measure = self._no_measure()
        empty = {frozenset((e.variant or {}).items()) for e in self.gaps if e.code == "missing"}
        filled = [each for each in self.matrix or () if frozenset(each.items()) not in empty]
        summary = plural(len(artifacts), "artifact") + (
            "; no matrix configured"
            if self.matrix is None
            else f"; {len(filled):,} of {plural(len(self.matrix), 'cell')} filled"
        )
        findings = (
            *map(self._decided, self._version_findings()),
            *self.gaps,
            *self.faults_of(),
            *map(self._decided, others),
            *([no_measure] if no_measure else []),
        )
        return BuildVerdict(
            every_finding=findings,
            cells_of=self._cells_of({e.name for e in findings if e.name and e.variant}),
            summary=summary,
            notes=(*inventory.supersession_notes(), *self._notes()),
            matrix=self.matrix,
            filled=[each.variant for each in self._fitting] if self.matrix is None else filled,
            no_measure=no_measure,
        )

    @property
    def stated_commit(self) -> str | None:
        """That of `--commit`: now, or when the release was signed as it is."""
        return self.commit or (self._as_signed.commit if self._as_signed else None)

    @property
    def lacks_a_build(self) -> bool:
        return any(each.code == "missing" for each in standing(self.gaps))

    def was_withdrawn(self, cell: Cell) -> bool:
        """Whether an empty cell was once filled."""
        return self._was_filled(cell, None)

    @cached_property
    def _commands(self) -> Commands:
        return Commands(self.inventory.release)

    @cached_property
    def contents(self) -> ContentRules:
        return ContentRules(self.inventory, self.terms)

    @cached_property
    def _as_signed(self) -> Manifest | None:
        """The newest manifest, while the release holds exactly what that signs."""
        manifests = [manifest for _, manifest in self.inventory.standing_manifests]
        if not manifests or self.inventory.change_since_signing(self.artifacts):
            return None
        return max(reversed(manifests), key=lambda each: each.matrix is not None)

    @cached_property
    def _misnamed(self) -> Misnamed:
        names = [each.name for each in self.artifacts]
        release, earlier = self.inventory.release, self.earlier
        return misnamed(names, release, self.matrix or (), earlier.versions, earlier.had)

    @cached_property
    def _fitting(self) -> list[Artifact]:
        strays = self._misnamed.strays
        return [e for e in self.artifacts if e.name not in strays] if strays else self.artifacts

    @cached_property
    def _measure(self) -> Measure | None:
        release = self.inventory.release
        if self.matrix is not None:
            return Measure(release, self.matrix)
        if baseline := self.earlier.baseline():
            had = kinds(builds_among(baseline[1], release.project))
            return Measure(release, [dict(each) for each in sorted(had)], baseline[0])
        return None

    def _cells_of(self, names: set[str]) -> dict[str, list[Cell]]:
        if not (names and self.matrix and self._measure):
            return {}
        return self._measure.cells_filled_by(names, self._fitting)

    def _no_measure(self) -> Finding | None:
        release = self.inventory.release
        if self._measure or not has_platform_builds(self.artifacts):
            return None
        if not has_platform_builds(builds_among(self._fitting, release.project)):
            return None
        remedy = f"ledger init --from {self._commands.target}"
        message = f"{release} has platform builds, and neither a matrix nor an earlier release "
        message += f"says whether they are all. Put a matrix in ledger.toml; to start one: {remedy}"
        return self._decided(Finding("unchecked", message, remedy=remedy))

    def _version_findings(self) -> Iterator[Finding]:
        stated = self._misnamed.strays | self._misnamed.others
        for each in self.artifacts if stated else ():
            if (name := each.name) in stated:
                is_stray = name in self._misnamed.strays
                waive = self._commands.waive("unexpected", name)
                cure = "Withdraw it" if is_stray else "Name it in a cell of ledger.toml"
                message = f"{name} is of version {stated[name]}, not "
                message += f"{self.inventory.release.version}. {cure}, or: {waive}"
                remedy = self._commands.withdraw(name) if is_stray else EDIT_SETTINGS
                yield Finding("unexpected", message, name, sha256=each.sha256, remedy=remedy)

    def _notes(self) -> Iterator[str]:
        if self._measure and self._measure.version:
            yield f"no matrix is configured, so the measure is version {self._measure.version}"
        yield from self.contents.notes(self.artifacts)
        yield from uncompared(self.artifacts)
        yield from provenance_notes(self.inventory, self.artifacts)

    def _decided(self, finding: Finding) -> Finding:
        inventory = self.inventory
        namesakes = inventory.records_by_name.get(finding.name, ()) if finding.name else ()
        records = namesakes[:1] or inventory.history.records[-1:]
        since = records[0].at if records else None
        finding = replace(finding, release=inventory.release, step="build", since=since)

        def lasts(waiver: Stored[Waiver]) -> bool:
            is_cell = bool(waiver.entry.covers) and finding.name is None
            return not (is_cell and self._was_filled(finding.variant or {}, waiver.batch))

        waiver = inventory.decisions.waiver_of(finding, lasts)
        for unsigned in before_signing((each.entry for each in namesakes), finding.sha256):
            waiver = waiver or inventory.decisions.waiver_of(
                replace(finding, sha256=unsigned), lasts
            )
        return excused(finding, waiver.entry) if waiver else finding

    def _was_filled(self, cell: Cell, unseen_by: str | None) -> bool:
        """Whether a withdrawn file filled the cell. One that `unseen_by` saw does not count."""
        inventory = self.inventory
        withdrawn = inventory.withdrawn_records
        known = {
            (each.entry.name, each.entry.digests.get("sha256"))
            for each in withdrawn
            if unseen_by and (unseen_by == each.batch or inventory.saw(unseen_by, each.batch))
        }
        records = (each.entry for each in withdrawn)
        gone = [each for each in records if (each.name, each.digests.get("sha256")) not in known]
        measure = self._measure
        return bool(gone and measure and not measure.empty_among([cell], unify(gone)))
