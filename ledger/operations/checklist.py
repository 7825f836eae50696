"""The release manager's one question: built, signed, published?"""

import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ledger.core.artifacts import Artifact
from ledger.core.errors import LedgerError
from ledger.core.findings import Finding, Result
from ledger.core.history import History
from ledger.core.matrix.grid import Grid
from ledger.core.model import Release, plural
from ledger.core.settings.load import load_settings
from ledger.core.text import StrPath
from ledger.operations.completeness import Completeness, assess
from ledger.operations.publication import Publication, Publishing, age, assess_publishing
from ledger.operations.shared.context import Network, fetching
from ledger.operations.shared.locations import Locator
from ledger.store.database import ledger_path, reading

STEPS = ("build", "sign", "publish")


@dataclass(frozen=True)
class Step:
    """`next` is the command to run, if the step has not passed."""

    name: str
    ok: bool
    summary: str
    next: str | None


@dataclass(frozen=True, kw_only=True)
class ChecklistResult(Result):
    release: Release
    steps: tuple[Step, ...]
    grid: Grid | None
    locations: tuple[Publication, ...] = ()


def checklist(
    release: str | Release,
    *,
    until: str = "publish",
    variables: Mapping[str, str] | None = None,
    commit: str | None = None,
    db: StrPath | None = None,
    config: StrPath | None = None,
    network: Network | None = None,
) -> ChecklistResult:
    """Judge a release from the ledger alone, up to and including the step `until`."""
    if until not in STEPS:
        raise LedgerError(f"--until {until} is no step. Choose from: {', '.join(STEPS)}")
    settings = load_settings(config)
    with reading(ledger_path(db)) as store:
        history = store.known_history(Release.parse(release))
        built = assess(store, history, settings, variables, commit)
        checks = store.latest_checks(history.release) if until == "publish" else []
        surveys = store.latest_surveys(history.release) if checks else {}
    target = _arguments(history.release, db, config)
    steps = [_build_step(built, target)]
    findings, waived, notes = list(built.findings), list(built.waived), list(built.notes)
    publications: tuple[Publication, ...] = ()
    if until != "build":
        options = [f"--var={key}={value}" for key, value in (variables or {}).items()]
        options += [f"--commit={commit}"] if commit else []
        export = f"ledger export {target} {shlex.join([*options, '-o', 'DIR'])}"
        step, unsigned = _sign_step(history, built.artifacts, export)
        steps.append(step)
        findings += unsigned
    if until == "publish":
        with fetching(network, None) as fetcher:
            locator = Locator(history, settings, fetcher)
            publishing = assess_publishing(locator, built.artifacts, checks, surveys)
        publications = publishing.publications
        steps.append(_publish_step(publishing, target))
        findings += publishing.findings
        waived += publishing.waived
        notes += publishing.notes
    return ChecklistResult(
        release=history.release,
        steps=tuple(steps),
        grid=built.grid,
        locations=publications,
        findings=tuple(findings),
        waived=tuple(waived),
        notes=tuple(notes),
    )


def _arguments(release: Release, db: StrPath | None, config: StrPath | None) -> str:
    """What a suggested command needs in order to act on the same release as this one."""
    files = {"--db": db, "--config": config}
    options = [f"{flag}={os.fspath(path)}" for flag, path in files.items() if path]
    return shlex.join([str(release), *options])


def _build_step(built: Completeness, target: str) -> Step:
    summary = plural(len(built.artifacts), "artifact")
    if built.matrix is None:
        summary += "; no matrix configured"
    else:
        empty = sum(each.code == "missing" for each in (*built.findings, *built.waived))
        summary += f"; {len(built.matrix) - empty:,} of {plural(len(built.matrix), 'cell')} filled"
    if not built.findings:
        return Step("build", True, summary, None)
    first = built.findings[0]
    if first.code in ("missing", "unchecked") or not first.name:
        command = f"ledger collect FILE --release {target}"
    elif first.code == "unmeasured":
        command = f"ledger check {target} --at LOCATION"
    else:
        which = " --sha256 HEX" if first.code == "conflict" else ""
        command = f"ledger withdraw {target} {shlex.quote(first.name)}{which} --reason TEXT"
    return Step("build", False, summary, command)


def _sign_step(
    history: History, artifacts: Sequence[Artifact], command: str
) -> tuple[Step, list[Finding]]:
    if not history.manifests:
        finding = Finding("unsigned", f"{history.release} has no signed manifest")
        return Step("sign", False, "no manifest", command), [finding]
    if change := history.change_since_signing(artifacts):
        finding = Finding("unsigned", f"{history.release} changed after it was signed: {change}")
        step = Step("sign", False, "changed since it was signed", f"{command} --supersede REASON")
        return step, [finding]
    digest, newest = max(history.standing_manifests.items(), key=lambda pair: pair[1].created_at)
    signer = next(entry.signer for entry in history.manifests if entry.sha256 == digest)
    who = signer.get("identity") or f"key {signer.get('key', '')[:19]}"
    return Step("sign", True, f"signed {age(newest.created_at)} by {who}", None), []


def _publish_step(publishing: Publishing, target: str) -> Step:
    ok = not publishing.findings
    summary = "; ".join(
        f"{each.name or each.location}: "
        + (f"{each.matched:,} of {each.expected:,} match, {each.age}" if each.age else "unchecked")
        for each in publishing.publications
    )
    command = f"ledger check {target}{'' if publishing.is_located else ' --at LOCATION'}"
    return Step("publish", ok, summary or "never checked", None if ok else command)
