"""The build step: is this the whole release, from one commit, and nothing else?"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ledger.core.artifacts import Artifact
from ledger.core.digests import WEAK, Comparison, compare, computable, describe
from ledger.core.errors import LedgerError, did_you_mean
from ledger.core.findings import Finding
from ledger.core.history import History, archive_findings, describe_build, is_ignored
from ledger.core.matrix.cells import Cell, expand, fill
from ledger.core.matrix.grid import Grid, draw_grid
from ledger.core.model import Release, describe_variant, plural, some_of
from ledger.core.names.variants import is_sidecar
from ledger.core.names.versions import (
    companions_among,
    looks_like_commit,
    previous_version,
    release_of,
    same_version,
)
from ledger.core.settings.load import Settings
from ledger.core.settings.spelling import misspelling_among
from ledger.operations.record.save import supersession_notes
from ledger.store.reader import Reader


@dataclass(frozen=True)
class Completeness:
    """`matrix` is None where none is configured."""

    artifacts: Sequence[Artifact]
    matrix: list[Cell] | None
    findings: tuple[Finding, ...]
    waived: tuple[Finding, ...]
    notes: tuple[str, ...]
    grid: Grid | None


def assess(
    store: Reader,
    history: History,
    settings: Settings,
    variables: Mapping[str, str] | None,
    commit: str | None,
) -> Completeness:
    release = history.release
    project = settings.project(release.project)
    artifacts = history.deliverables(project.ignore)
    # Packaging that could not be read may hide artifacts, so it must be sound as well.
    minded = [each for each in history.artifacts if not is_ignored(each, project.ignore)]
    notes = supersession_notes(history)
    matrix = expand(project.expect, release.version, variables or {}) if project.expect else None
    fitting, findings = _without_strays(artifacts, release)
    notes += _version_notes(fitting, release)
    if matrix is None:
        _refuse_misspelt_project(store, settings, release.project)
        hint = did_you_mean(release.project, set(settings.projects) - {release.project})
        notes.append(
            f"no matrix is configured for {release.project}, so completeness is not proved."
            + (hint or f" Write one with: ledger init --from {release}")
        )
        findings += _lost_variants(store, release, project.ignore, fitting)
        filled = [each.variant for each in fitting]
    else:
        gaps, filled = _against_matrix(matrix, fitting, release)
        findings += gaps
    if not artifacts:
        findings.append(Finding("unmeasured", f"{release} has no artifact left. Collect some"))
    findings += history.conflict_findings(record for each in minded for record in each.records)
    findings += archive_findings(minded)
    findings += _unmeasured(minded)
    findings += _failed_builds(history, artifacts)
    findings += _commit_findings(history, artifacts, commit)
    notes += _provenance_notes(history, artifacts)
    standing, waived = history.apply_waivers(findings)
    states = [
        *((variant, "ok") for variant in filled),
        *((each.variant, each.code) for each in standing if each.variant),
        *((each.variant, "waived") for each in waived if each.variant),
    ]
    return Completeness(artifacts, matrix, standing, waived, tuple(notes), draw_grid(states))


def empty_cells(history: History, settings: Settings) -> list[Cell]:
    """Less those that are waived. None is known where the matrix needs variables."""
    project, release = settings.project(history.release.project), history.release
    try:
        cells = expand(project.expect, release.version, {})
    except LedgerError:
        return []
    if not cells:
        return []
    fitting, _ = _without_strays(history.deliverables(project.ignore), release)
    gaps, _ = history.apply_waivers(_against_matrix(cells, fitting, release)[0])
    return [each.variant for each in gaps if each.code == "missing" and each.variant]


def _refuse_misspelt_project(store: Reader, settings: Settings, project: str) -> None:
    """A matrix under a misspelt name would never apply, and any release would pass."""
    if project in settings.projects:
        return
    unused = (name for name in settings.projects if not store.versions(name))
    if slip := misspelling_among(unused, project):
        raise LedgerError(
            f"the settings have project.{slip}, of which there is no release. Did you mean "
            f'{project}? If these are two projects, add the line [project."{project}"]'
        )


def _versions_named(artifacts: Sequence[Artifact], project: str) -> dict[str, str]:
    named = ((each.name, release_of(each.name)) for each in artifacts)
    return {name: own.version for name, own in named if own and own.project == project}


def _without_strays(
    artifacts: Sequence[Artifact], release: Release
) -> tuple[list[Artifact], list[Finding]]:
    """A left-over wheel of another version must not stand in for the one that is missing."""
    versions = _versions_named(artifacts, release.project)
    ours = {each for each in set(versions.values()) if _same_public_version(each, release.version)}
    strays = {name: version for name, version in versions.items() if ours and version not in ours}
    return [each for each in artifacts if each.name not in strays], [
        Finding("unexpected", f"{name} is of version {version}, not {release.version}", name)
        for name, version in strays.items()
    ]


def _version_notes(artifacts: Sequence[Artifact], release: Release) -> Iterator[str]:
    """A release may be named after a tag or a date, so this is no finding."""
    versions = set(_versions_named(artifacts, release.project).values())
    others = {each for each in versions if not _same_public_version(each, release.version)}
    if others and not looks_like_commit(release.version):
        yield f"the files are named for version {some_of(others)}, not {release.version}"


def _same_public_version(one: str, other: str) -> bool:
    return same_version(one.partition("+")[0], other.partition("+")[0])


def _against_matrix(
    cells: list[Cell], artifacts: Sequence[Artifact], release: Release
) -> tuple[list[Finding], list[Cell]]:
    variants = {each.name: each.variant for each in artifacts}
    filling = fill(cells, [(each.name, each.variant) for each in artifacts], release.project)
    findings, filled = [], []
    for cell, names in zip(cells, filling.filled, strict=True):
        if names:
            filled.append(cell)
        else:
            message = f"nothing was built for {describe_variant(cell)}"
            findings.append(Finding("missing", message, variant=cell))
    findings += [
        Finding(
            "unexpected",
            f"{name} ({describe_variant(variants[name]) or 'no variant'}) fills no expected cell",
            name,
            variant=variants[name] or None,
        )
        for name in dict.fromkeys(filling.unexpected)
    ]
    return findings, filled


def _lost_variants(
    store: Reader, release: Release, ignore: tuple[str, ...], artifacts: Sequence[Artifact]
) -> Iterator[Finding]:
    versions, version, before = store.versions(release.project), release.version, list[Artifact]()
    while not before and (earlier := previous_version(version, versions)):
        version = earlier
        before = store.history(Release(release.project, version)).deliverables(ignore)
    for variant in sorted(_kinds(before, release.project) - _kinds(artifacts, release.project)):
        message = f"nothing was built for {describe_variant(dict(variant))}, which {version} had"
        yield Finding("missing", message, variant=dict(variant))


def _kinds(artifacts: Sequence[Artifact], project: str) -> set[tuple[tuple[str, str], ...]]:
    """Their variants. A source distribution has none, yet losing it is just as bad."""
    companions = companions_among((each.name for each in artifacts), project)
    return {
        tuple(sorted(each.variant.items())) or (("name", "*.tar.gz"),)
        for each in artifacts
        if each.variant or (each.name.endswith(".tar.gz") and release_of(each.name))
        if each.name not in companions and not is_sidecar(each.name)
    }


def _unmeasured(artifacts: Sequence[Artifact]) -> Iterator[Finding]:
    measured = {each.name: each for each in artifacts if each.measured}
    for each in artifacts:
        if each.measured:
            continue
        strong = computable(each.digests.keys() - WEAK)
        if each.name not in measured:
            cure = "Check it, or collect it"
        elif compare(each, measured[each.name]) is Comparison.DIFFER:
            cure = "The file contradicts the claim: withdraw the wrong one"
        elif strong:
            cure = f"To compare it with the file, collect that with --digest {min(strong)}"
        else:
            cure = f"Nothing can tie {describe(each)} to the file: withdraw it with --sha256"
        yield Finding("unmeasured", f"{each.name} is only claimed. {cure}", each.name)


def _failed_builds(history: History, artifacts: Sequence[Artifact]) -> Iterator[Finding]:
    made = {build_id: each.name for each in artifacts for build_id in each.builds}
    for build_id in sorted(made.keys() & history.builds.keys()):
        build, name = history.builds[build_id], made[build_id]
        if False in (build.build_passed, build.tests_passed):
            stage = "the build" if build.build_passed is False else "the tests"
            where = f" ({text})" if (text := describe_build(build)) else ""
            message = f"{stage} failed in the log recorded with {name}{where}"
            yield Finding("failed-build", f"{message}. Withdraw it, and collect a good one", name)


def _commits(history: History, artifact: Artifact) -> set[str]:
    return {build.commit.lower() for build in history.builds_of(artifact) if build.commit}


def _commit_findings(
    history: History, artifacts: Sequence[Artifact], wanted: str | None
) -> Iterator[Finding]:
    if wanted is not None and not re.fullmatch(r"[0-9a-fA-F]{4,64}", wanted):
        raise LedgerError(f"--commit {wanted} is not a commit's hash. Give what git rev-parse does")
    commits = [(each, _commits(history, each)) for each in artifacts]
    counts = Counter(commit for _, own in commits for commit in own)
    usual = min(counts, key=lambda commit: (-counts[commit], commit), default="")
    due = wanted.lower() if wanted else usual
    for artifact, own in commits:
        if own and not any(commit.startswith(due) for commit in own):
            rest = "" if wanted else " like the rest"
            message = f"{artifact.name} comes from commit {min(own)}, not from {due}{rest}"
            yield Finding("mismatch", message, artifact.name)
        elif wanted and not own:
            message = f"{artifact.name} has no recorded commit. Collect it where it is built"
            yield Finding("unchecked", message, artifact.name)


def _provenance_notes(history: History, artifacts: Sequence[Artifact]) -> Iterator[str]:
    unknown = [each for each in artifacts if not _commits(history, each)]
    hosted = sum(all(record.origin for record in each.records) for each in unknown)
    if hosted:
        yield f"{plural(hosted, 'artifact')} came from a host; who built them is not known"
    if len(unknown) > hosted:
        yield f"no commit is recorded for {plural(len(unknown) - hosted, 'artifact')}"
    if any(build.dirty for each in artifacts for build in history.builds_of(each)):
        yield "the git tree was dirty when some artifacts were collected"
    for artifact in artifacts:
        if any("yanked" in record.details for record in artifact.records):
            yield f"{artifact.name} was yanked when it was collected"
