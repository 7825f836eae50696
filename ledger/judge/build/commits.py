"""Where the artifacts came from: one commit, and builds that passed."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from ledger.core.artifacts import Artifact
from ledger.core.code_signing import before_signing
from ledger.core.errors import LedgerError
from ledger.core.findings import Finding
from ledger.core.history import describe_build
from ledger.core.model import Build, plural
from ledger.judge.adoption import is_adopted, is_from_a_host
from ledger.judge.inventory import Inventory
from ledger.judge.remedies import Commands


def require_commit(commit: str) -> str:
    if not re.fullmatch(r"[0-9a-fA-F]{4,64}", commit := commit.strip()):
        raise LedgerError(f"--commit {commit} is not a commit's hash. Give what git rev-parse does")
    return commit.lower()


def is_same_commit(one: str, other: str) -> bool:
    """Either may be cut short."""
    return one.startswith(other) or other.startswith(one)


def waived_into(inventory: Inventory, commit: str) -> set[tuple[str | None, str | None]]:
    """The name and SHA-256 of each file that a waiver counts as being of `commit`."""
    waivers = (each.entry for each in inventory.decisions.waivers)
    return {
        (subject.name, subject.sha256)
        for each in waivers
        if each.commit and is_same_commit(each.commit, commit)
        for subject in each.covers
    }


def commit_findings(
    inventory: Inventory, artifacts: Sequence[Artifact], wanted: str | None
) -> Iterator[Finding]:
    if not (wanted or inventory.history.builds):
        return
    commands = Commands(inventory.release)
    commits = [(each, _commits(inventory.builds_of(each))) for each in artifacts]
    counts = Counter(commit for _, own in commits for commit in own)
    due = wanted or _usual(inventory, _votes(inventory, commits, counts) or counts)
    for artifact, own in commits if due else ():
        name = artifact.name
        if any(commit.startswith(due) for commit in own):
            if wanted and all(b.dirty for b in inventory.builds_of(artifact) if _is_of(b, due)):
                message = f"{name} was collected from a tree with uncommitted changes, so it may "
                message += f"not be of commit {due}. Build and collect it in a clean one"
                yield Finding("unchecked", message, name, remedy=commands.collect())
        elif not counts:
            message = f"{name} has no recorded commit. Collect it where it is built"
            yield Finding("unchecked", message, name, remedy=commands.collect())
        elif own or wanted or not is_adopted(inventory, artifact):
            origin = f"comes from commit {min(own)}" if own else "has no recorded commit"
            waive = commands.waive("other-commit", name, commit=wanted)
            message = f"{name} {origin}, and the release is of {due}. If that is meant: {waive}"
            yield Finding("other-commit", message, name, sha256=artifact.sha256, remedy=waive)


def failed_builds(inventory: Inventory, artifacts: Sequence[Artifact]) -> Iterator[Finding]:
    """A failure ends where a later log of the same bytes shows that stage passing."""
    builds, order = inventory.history.builds, inventory.history.order
    failed = {key for key, b in builds.items() if False in (b.build_passed, b.tests_passed)}
    reported: set[str] = set()
    for artifact in artifacts if failed else ():
        logs = [
            (each.batch, each.entry.build or "", builds[each.entry.build or ""])
            for each in inventory.records_by_name[artifact.name]
            if each.entry in artifact.records and each.entry.build in builds
        ]
        for batch, key, build in logs:
            later = [other for when, _, other in logs if order.saw(when, batch)]
            if key in failed - reported and (stage := _failed_stage(build, later)):
                reported.add(key)
                where = f" ({text})" if (text := describe_build(build)) else ""
                message = f"{stage} failed in the log recorded with {artifact.name}{where}. "
                message += "Collect it again with a log that passes, or withdraw it"
                remedy = f"{Commands(inventory.release).collect()} --inputs LOG"
                yield Finding("failed-build", message, artifact.name, remedy=remedy)


def provenance_notes(inventory: Inventory, artifacts: Sequence[Artifact]) -> Iterator[str]:
    unknown = [each for each in artifacts if not _commits(inventory.builds_of(each))]
    hosted = sum(is_from_a_host(each) for each in unknown)
    if hosted:
        yield f"{plural(hosted, 'artifact')} came from a host, and not from our build"
    if len(unknown) > hosted:
        yield f"no commit is recorded for {plural(len(unknown) - hosted, 'artifact')}"
    if any(build.dirty for each in artifacts for build in inventory.builds_of(each)):
        yield "the git tree was dirty when some artifacts were collected"
    for artifact in artifacts:
        if artifact.was_yanked:
            yield f"{artifact.name} was yanked when it was collected"


def _failed_stage(build: Build, later: Sequence[Build]) -> str | None:
    if build.build_passed is False and not any(each.build_passed for each in later):
        return "the build"
    if build.tests_passed is False and not any(each.tests_passed for each in later):
        return "the tests"
    return None


def _commits(builds: Sequence[Build]) -> set[str]:
    return {build.commit.lower() for build in builds if build.commit}


def _is_of(build: Build, commit: str) -> bool:
    return (build.commit or "").lower().startswith(commit)


def _votes(
    inventory: Inventory, commits: Sequence[tuple[Artifact, set[str]]], counts: Counter[str]
) -> Counter[str]:
    """A file whose commit was waived speaks only for the one that its newest waiver names."""
    waived = {
        (subject.name, subject.sha256): each.entry.commit
        for each in inventory.decisions.waivers
        if each.entry.code == "other-commit"
        for subject in each.entry.covers
        if subject.step == "build"
    }
    if not waived:
        return counts
    votes: Counter[str] = Counter()
    for artifact, own in commits:
        name, sha256 = artifact.name, artifact.sha256
        records = (each.entry for each in inventory.records_by_name[name])
        contents = (sha256, *before_signing(records, sha256))
        if not (named := [waived[name, each] for each in contents if (name, each) in waived]):
            votes.update(own)
        elif meant := named[0]:
            votes.update(each for each in counts if is_same_commit(each, meant))
    return votes


def _usual(inventory: Inventory, counts: Counter[str]) -> str:
    """The commit of most files; in a tie, the first recorded."""
    most = max(counts.values(), default=0)
    builds = (inventory.history.builds.get(e.entry.build or "") for e in inventory.current[::-1])
    commits = (build.commit.lower() for build in builds if build and build.commit)
    return next((each for each in commits if counts[each] == most), "") if most else ""
