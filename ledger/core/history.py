"""All that a ledger knows about one release."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from msgspec import Struct

from ledger.core.artifacts import Artifact, conflicts, unify
from ledger.core.digests import describe
from ledger.core.entries import ManifestEntry, Record, Waiver, Withdrawal
from ledger.core.findings import WAIVABLE, Finding
from ledger.core.manifest import Manifest, decode_manifest
from ledger.core.model import Build, Release, matches, some_of

State = Literal["current", "superseded", "withdrawn"]


class Recorded(Struct, frozen=True, gc=False):
    record: Record
    state: State
    at: str = ""
    batch: str = ""
    line: int = 0

    @property
    def entry_id(self) -> str:
        return f"{self.batch}:{self.line}"


@dataclass(frozen=True)
class History:
    """`recorded` is newest first; the other sequences are oldest first."""

    release: Release
    recorded: Sequence[Recorded] = ()
    builds: Mapping[str, Build] = field(default_factory=dict)
    withdrawals: Sequence[Withdrawal] = ()
    waivers: Sequence[Waiver] = ()
    manifests: Sequence[ManifestEntry] = ()

    @cached_property
    def records(self) -> list[Record]:
        """Those that are neither withdrawn nor superseded."""
        return [each.record for each in self.recorded if each.state == "current"]

    @cached_property
    def artifacts(self) -> list[Artifact]:
        return unify(self.records)

    @cached_property
    def signed(self) -> list[tuple[ManifestEntry, Manifest]]:
        pairs = [(entry, decode_manifest(entry.text)) for entry in self.manifests]
        return sorted(pairs, key=lambda pair: pair[1].created_at)

    @cached_property
    def standing_manifests(self) -> dict[str, Manifest]:
        """By digest, the manifests that no other supersedes."""
        manifests = {entry.sha256: manifest for entry, manifest in self.signed}
        replaced = {old.sha256 for each in manifests.values() for old in each.supersedes}
        return {digest: each for digest, each in manifests.items() if digest not in replaced}

    def deliverables(self, ignore: tuple[str, ...]) -> list[Artifact]:
        """The artifacts that the matrix, the manifest and the locations are about.

        Once files have been taken out of a run's wrappers, the wrappers are only packaging:
        one that came out empty must not stand in for the file that it lacks.
        """
        unwrapped = any(each.record.inside for each in self.recorded)
        return [
            artifact
            for artifact in self.artifacts
            if not (unwrapped and artifact.is_wrapper) and not is_ignored(artifact, ignore)
        ]

    def change_since_signing(self, artifacts: Iterable[Artifact]) -> str | None:
        """How `artifacts` differ from a manifest that still stands; None if they do not."""
        today = {(each.name, each.sha256) for each in artifacts}
        for manifest in self.standing_manifests.values():
            new = {name for name, _ in today - manifest.contents}
            old = {name for name, _ in manifest.contents - today}
            groups = {"replaced": new & old, "added": new - old, "removed": old - new}
            if new or old:
                return "; ".join(f"{how} {some_of(n)}" for how, n in groups.items() if n)
        return None

    def builds_of(self, artifact: Artifact) -> list[Build]:
        """A check's receipt may have been merged without the build that it names."""
        return [self.builds[each] for each in artifact.builds if each in self.builds]

    def provenance(self, record: Record) -> str:
        """Where a record came from, for a message."""
        build = self.builds.get(record.build or "")
        if build and (text := describe_build(build)):
            return text
        if record.origin:
            return str(record.origin.source or record.origin.url)
        return "a local file" if record.measured else "a listing"

    def conflict_findings(self, records: Iterable[Record]) -> list[Finding]:
        return [
            Finding(
                "conflict",
                f"{newer.name} has two contents: {describe(older)} from {self.provenance(older)}, "
                f"and {describe(newer)} from {self.provenance(newer)}. Withdraw the wrong one",
                name=newer.name,
            )
            for newer, older in conflicts(records)
        ]

    def apply_waivers(
        self, findings: Iterable[Finding]
    ) -> tuple[tuple[Finding, ...], tuple[Finding, ...]]:
        """The findings that stand, and those that are waived."""
        standing, waived = [], []
        for finding in findings:
            if waiver := next((each for each in self.waivers if _covers(each, finding)), None):
                waived.append(replace(finding, reason=waiver.reason))
            else:
                standing.append(finding)
        return tuple(standing), tuple(waived)


def is_ignored(artifact: Artifact, ignore: tuple[str, ...]) -> bool:
    """What only ever came out of ignored wrappers is ignored with them."""
    return bool(ignore) and (
        matches(artifact.name, ignore)
        or all(record.inside and matches(record.inside, ignore) for record in artifact.records)
    )


def describe_build(build: Build) -> str:
    parts = (
        build.repository,
        build.commit and f"commit {build.commit[:12]}{' (dirty)' if build.dirty else ''}",
        build.run and f"run {build.run}",
        build.attempt and f"attempt {build.attempt}",
        build.job and f"job {build.job}",
    )
    return " ".join(str(part) for part in parts if part)


def archive_findings(artifacts: Iterable[Artifact]) -> list[Finding]:
    return [
        Finding("bad-archive", f"{each.name}: {problem}", name=each.name, variant=each.variant)
        for each in artifacts
        if each.records[0].problems or len(each.records) > 1
        for problem in each.problems
    ]


def _covers(waiver: Waiver, finding: Finding) -> bool:
    if waiver.code != finding.code or finding.code not in WAIVABLE:
        return False
    variant = finding.variant or {}
    # A file that was never built has no name but the one that its cell asks for.
    name = finding.name or variant.get("name")
    if waiver.glob and not (name and matches(name, [waiver.glob])):
        return False
    return waiver.variant.items() <= variant.items()
