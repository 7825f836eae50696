"""The release manager's one question: built, signed, published?"""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import overload

from ledger.core.addresses import as_written
from ledger.core.errors import LedgerError
from ledger.core.findings import Result
from ledger.core.matrix.grid import Grid
from ledger.core.model import Release
from ledger.core.settings.load import load_settings
from ledger.core.text import StrPath
from ledger.judge.build.step import BuildVerdict
from ledger.judge.publish.step import Publication, PublishVerdict
from ledger.judge.step import STEPS, StepVerdict
from ledger.operations.diff.highlights import highlights
from ledger.operations.shared.context import Network, file_options
from ledger.operations.shared.planning import Planner
from ledger.operations.shared.selection import (
    Releases,
    SeveralResult,
    is_one,
    parse_releases,
    select,
)
from ledger.store.database import ledger_path, reading


@dataclass(frozen=True)
class Step:
    """`next` is the command to run, if the step has not passed."""

    name: str
    ok: bool
    summary: str
    next: str | None
    state: str = field(repr=False)
    """`passed`, `failed`, or `unproved` where nothing is known to be wrong. It is not in JSON."""


@dataclass(frozen=True, kw_only=True)
class ChecklistResult(Result):
    release: Release
    steps: tuple[Step, ...]
    grid: Grid | None
    locations: tuple[Publication, ...] = ()
    previous: str | None = None
    changes: tuple[str, ...] = ()
    """Since the `previous` version, as information."""


@overload
def checklist(  # type: ignore[overload-overlap]
    release: str | Release,
    *,
    until: str = "publish",
    variables: Mapping[str, str] | None = None,
    commit: str | None = None,
    db: StrPath | None = None,
    config: StrPath | None = None,
    network: Network | None = None,
) -> ChecklistResult: ...


@overload
def checklist(
    release: Iterable[str | Release] | None = None,
    *,
    until: str = "publish",
    variables: Mapping[str, str] | None = None,
    commit: str | None = None,
    db: StrPath | None = None,
    config: StrPath | None = None,
    network: Network | None = None,
) -> SeveralResult[ChecklistResult]: ...


def checklist(
    release: Releases = None,
    *,
    until: str = "publish",
    variables: Mapping[str, str] | None = None,
    commit: str | None = None,
    db: StrPath | None = None,
    config: StrPath | None = None,
    network: Network | None = None,
) -> ChecklistResult | SeveralResult[ChecklistResult]:
    """Judge a release from the ledger alone, up to and including the step `until`.

    Given a list, or only a `commit`, it judges each of those releases.
    """
    if until not in STEPS:
        raise LedgerError(f"--until {until} is no step. Choose from: {', '.join(STEPS)}")
    indexes = (network or Network()).indexes
    planner = Planner(load_settings(config), indexes)
    stated = [f"--var={key}={value}" for key, value in (variables or {}).items()]
    named = {"--index-url": indexes.python, "--crate-index": indexes.crates}
    options = {
        "export": [*stated, *([f"--commit={commit}"] if commit else [])],
        "waive": stated,
        "check": [*stated, *(f"{flag}={as_written(url)}" for flag, url in named.items() if url)],
    }
    results = []
    with reading(ledger_path(db)) as store:
        selection = select(store, planner.settings, parse_releases(release), commit)
        for each in selection.releases:
            verdict = planner.verdict(store, each, variables, commit, visits=until == "publish")
            steps = {name: verdict.step(name) for name in STEPS[: STEPS.index(until) + 1]}
            result = as_checklist(verdict.release, steps, file_options(db, config), options)
            previous, changes = highlights(verdict)
            results.append(replace(result, previous=previous, changes=changes))
    return results[0] if is_one(release) else selection.gather(results)


def as_checklist(
    release: Release,
    steps: Mapping[str, StepVerdict],
    files: Sequence[str] = (),
    options: Mapping[str, Sequence[str]] | None = None,
) -> ChecklistResult:
    """`files` and, by command, `options` are what a next command needs to act as this one did."""

    def next_command(remedy: str | None) -> str | None:
        if not (remedy and remedy.startswith("ledger ")):
            return remedy
        words = shlex.split(remedy)
        after = words.index(str(release)) + 1 if str(release) in words else len(words)
        words[after:after] = [*files, *(options or {}).get(words[1], ())]
        return shlex.join(words)

    build, publish = steps["build"], steps.get("publish")
    hosts = publish.hosts if isinstance(publish, PublishVerdict) else []
    return ChecklistResult(
        release=release,
        steps=tuple(
            Step(name, not each.findings, each.summary, next_command(each.remedy), each.state)
            for name, each in steps.items()
        ),
        grid=build.grid if isinstance(build, BuildVerdict) else None,
        locations=tuple(each.publication() for each in hosts),
        findings=tuple(finding for each in steps.values() for finding in each.findings),
        waived=tuple(finding for each in steps.values() for finding in each.waived),
        notes=tuple(note for each in steps.values() for note in each.notes),
    )
