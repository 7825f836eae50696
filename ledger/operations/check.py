"""Re-downloading a release's artifacts, and recording what each location serves."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from zlib import crc32

from msgspec import structs

from ledger.core.artifacts import Artifact
from ledger.core.entries import Check, Entry, Record, Survey
from ledger.core.errors import LedgerError
from ledger.core.findings import Finding, Result
from ledger.core.grid import Grid, draw_grid
from ledger.core.history import History
from ledger.core.matrix import expand, fill
from ledger.core.model import Release, plural
from ledger.core.naming import looks_like_commit
from ledger.core.settings import Settings, load_settings
from ledger.core.text import StrPath
from ledger.core.variants import variant_of
from ledger.operations.context import Network, Progress, Workshop, own_files, several, workshop
from ledger.operations.examine import Examined
from ledger.operations.locations import Location, Locator
from ledger.operations.recording import archive_entries
from ledger.operations.verdicts import Verdict, Visit
from ledger.store.batches import seal
from ledger.store.database import ledger_path, reading, writing
from ledger.store.receipts import write_receipt

_WORTH_WAITING_FOR = ("missing", "unreachable")
_LONGEST_PAUSE = 30.0


@dataclass(frozen=True)
class LocationReport:
    """The verdict on one release at one location. `name` is the one in the settings."""

    release: Release
    location: str
    name: str | None
    ok: bool
    checked: int
    matched: int
    grid: Grid | None


@dataclass(frozen=True, kw_only=True)
class CheckResult(Result):
    locations: tuple[LocationReport, ...] = ()
    receipts: tuple[Path, ...] = ()


@dataclass
class _Tally:
    """The newest verdicts at one location. They outlive an interrupt."""

    location: Location
    verdicts: dict[int | str, Verdict] = field(default_factory=dict)
    listed_at: str | None = None
    notes: Sequence[str] = ()

    def note(self, verdict: Verdict) -> None:
        self.verdicts[id(verdict.artifact) if verdict.artifact else verdict.name] = verdict

    def is_settled(self, artifact: Artifact) -> bool:
        verdict = self.verdicts.get(id(artifact))
        return verdict is not None and verdict.outcome not in _WORTH_WAITING_FOR

    @property
    def is_waiting(self) -> bool:
        return any(each.outcome in _WORTH_WAITING_FOR for each in self.verdicts.values())


@dataclass
class _Run:
    """One call of `check`, over any number of releases."""

    ledger: Path
    receipt: StrPath | None
    settings: Settings
    shop: Workshop
    shard: tuple[int, int]
    deadline: float
    findings: list[Finding] = field(default_factory=list)
    waived: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    reports: list[LocationReport] = field(default_factory=list)
    receipts: list[Path] = field(default_factory=list)

    def check(self, history: History, locations: Sequence[Location]) -> None:
        tallies = [_Tally(location) for location in locations]
        try:
            self._visit_until_settled(history, tallies)
            for tally in tallies:
                self._explain(history, tally)
        finally:
            self._save(history, tallies)
        self._report(history, tallies)

    def _visit_until_settled(self, history: History, tallies: Sequence[_Tally]) -> None:
        is_ours = _share_of(history, *self.shard)
        pause = 1.0
        while True:
            for tally in tallies:
                self._visit(history, tally, is_ours)
            tallies = [tally for tally in tallies if tally.is_waiting]
            left = self.deadline - time.monotonic()
            if not tallies or left <= 0:
                return
            self.shop.progress.notify(
                f"{tallies[0].location.label} does not serve everything yet: "
                f"waiting up to {left:.0f} s more"
            )
            time.sleep(min(pause, left))
            pause = min(1.5 * pause, _LONGEST_PAUSE)

    def _visit(self, history: History, tally: _Tally, is_ours: Callable[[Artifact], bool]) -> None:
        tally.verdicts = {key: each for key, each in tally.verdicts.items() if each.artifact}
        tally.listed_at = None
        visit = Visit(
            tally.location,
            history,
            self.shop,
            lambda artifact: is_ours(artifact) and not tally.is_settled(artifact),
            reports_extras=self.shard[0] == 1,
        )
        for verdict in visit.verdicts():
            tally.note(verdict)
        tally.listed_at = visit.listed_at
        tally.notes = visit.listing.notes if visit.listing else ()

    def _explain(self, history: History, tally: _Tally) -> None:
        if mismatches := [each for each in tally.verdicts.values() if each.outcome == "mismatch"]:
            from ledger.operations.explain import explain_mismatches

            for verdict in explain_mismatches(mismatches, history, self.ledger, self.shop):
                tally.note(verdict)

    def _save(self, history: History, tallies: Sequence[_Tally]) -> None:
        entries: list[Entry] = [entry for each in tallies for entry in _checks(history, each)]
        first_measured = {
            id(each.artifact): (each.artifact, each.examined)
            for tally in tallies
            for each in tally.verdicts.values()
            if each.outcome == "ok" and each.artifact and each.examined
            if not each.artifact.measured
        }
        archives = {}
        for artifact, examined in first_measured.values():
            for seen in (examined, *examined.inside):
                entries.append(_measurement(artifact, seen, is_inner=seen is not examined))
                if seen.contents:
                    archives[seen.measurement.digests["sha256"]] = seen.contents
        if not entries:
            return
        if self.receipt:
            batch = seal("check", entries + archive_entries(archives, None))
            self.receipts.append(write_receipt(Path(self.receipt), batch))
        else:
            with writing(self.ledger) as store:
                store.append("check", entries + archive_entries(archives, store))

    def _report(self, history: History, tallies: Sequence[_Tally]) -> None:
        findings = _findings(history, tallies, self.ledger)
        empty_cells = _empty_cells(history, self.settings)
        if empty_cells:
            self.notes.append(
                f"{history.release} lacks {plural(len(empty_cells), 'expected variant')}: "
                "run ledger checklist"
            )
        self.findings += history.conflict_findings(history.records)
        for tally in tallies:
            location, verdicts = tally.location, [v for v in tally.verdicts.values() if v.artifact]
            standing, waived = history.apply_waivers(findings[location.label])
            self.findings += standing
            self.waived += waived
            self.notes += tally.notes
            excused = {finding.name for finding in waived}
            states = [
                (each.artifact.variant, "waived" if each.name in excused else each.outcome)
                for each in verdicts
                if each.artifact
            ]
            grid = draw_grid([*states, *((cell, "unbuilt") for cell in empty_cells)])
            matched = sum(each.outcome == "ok" for each in verdicts)
            self.reports.append(
                LocationReport(
                    history.release,
                    location.label,
                    location.alias,
                    not standing,
                    len(verdicts),
                    matched,
                    grid,
                )
            )


def check(
    release: str | Release | None = None,
    *,
    at: StrPath | Iterable[StrPath] = (),
    all_releases: bool = False,
    wait: float = 0.0,
    shard: tuple[int, int] = (1, 1),
    receipt: StrPath | None = None,
    db: StrPath | None = None,
    config: StrPath | None = None,
    network: Network | None = None,
    progress: Progress | None = None,
) -> CheckResult:
    """Download each artifact at each location and compare. `wait` is in seconds.

    The checks that had finished are recorded even if this is interrupted.
    """
    if (release is None) != all_releases:
        raise LedgerError("name one release to check, or give --all")
    if not 1 <= shard[0] <= shard[1]:
        raise LedgerError("--shard I/N counts from 1: --shard 1/4 to --shard 4/4")
    ledger, specs = ledger_path(db), several(at)
    settings = load_settings(config)
    with reading(ledger) as store:
        releases = store.releases() if release is None else [Release.parse(release)]
    with workshop(network, progress) as shop:
        run = _Run(ledger, receipt, settings, shop, shard, time.monotonic() + wait)
        for each in releases:
            with reading(ledger) as store:
                history = store.known_history(each)
            locator = Locator(history, settings, shop, own_files(ledger, receipt))
            if all_releases and (reason := _reason_to_skip(locator, specs)):
                run.notes.append(f"{each} was not checked: {reason}")
                continue
            must_exist = not (wait or all_releases)
            locations = locator.named(specs, must_exist=must_exist) if specs else locator.default()
            if not locations and history.artifacts:
                raise LedgerError(
                    f"{each} has no known location. Name one with --at, or in ledger.toml"
                )
            run.check(history, locations)
    if not run.findings and not any(report.matched for report in run.reports):
        run.findings.append(Finding("unchecked", "no artifact was verified, so nothing is proved"))
    return CheckResult(
        findings=tuple(run.findings),
        waived=tuple(run.waived),
        notes=tuple(dict.fromkeys(run.notes)),
        locations=tuple(run.reports),
        receipts=tuple(run.receipts),
    )


def _reason_to_skip(locator: Locator, specs: Sequence[str]) -> str | None:
    if not locator.history.artifacts:
        return "all of it is withdrawn"
    if looks_like_commit(locator.history.release.version):
        return "it is a build of a commit, not yet promoted"
    return None if specs or locator.default() else "it has no known location"


def _share_of(history: History, index: int, count: int) -> Callable[[Artifact], bool]:
    """Deals the artifacts out in turn. Each release starts elsewhere, so small ones spread too."""
    start = crc32(str(history.release).encode())
    ours = {id(each) for n, each in enumerate(history.artifacts, start) if n % count == index - 1}
    return lambda artifact: id(artifact) in ours


def _checks(history: History, tally: _Tally) -> Iterable[Entry]:
    project, version, location = history.release.project, history.release.version, tally.location
    if tally.listed_at:
        yield Survey(project=project, version=version, location=location.label, at=tally.listed_at)
    for each in sorted(tally.verdicts.values(), key=lambda verdict: verdict.name):
        served = each.examined.measurement if each.examined else None
        served_sha256 = served.digests.get("sha256") if served else None
        recorded = each.artifact.sha256 if each.artifact else None
        yield Check(
            project=project,
            version=version,
            name=each.name,
            location=location.label,
            outcome=each.outcome,
            at=each.at,
            sha256=served_sha256 if each.outcome == "ok" else recorded,
            served_size=served.size if served and served_sha256 else None,
            served_sha256=served_sha256,
            message=each.message,
            partial=location.partial,
        )


def _measurement(claimed: Artifact, seen: Examined, *, is_inner: bool) -> Record:
    """A claim that held becomes a measurement, with the claim's own build and origin."""
    claim = claimed.records[0]
    return structs.replace(
        claim,
        name=seen.name,
        size=seen.measurement.size,
        digests=seen.measurement.digests,
        measured=True,
        variant=variant_of(seen.name) | claim.labels if is_inner else claim.variant,
        wrapper=seen.is_wrapper,
        inside=claim.name if is_inner else None,
        problems=seen.problems,
        details={} if is_inner else claim.details,
    )


def _findings(
    history: History, tallies: Sequence[_Tally], ledger: Path
) -> dict[str, list[Finding]]:
    past = {}
    if any(each.outcome == "missing" for tally in tallies for each in tally.verdicts.values()):
        from ledger.operations.explain import last_seen, whereabouts

        with reading(ledger) as store:
            earlier = store.checks(history.release)
        fresh = [e for tally in tallies for e in _checks(history, tally) if isinstance(e, Check)]
        past = whereabouts([*earlier, *fresh])
    found: dict[str, list[Finding]] = {}
    for tally in tallies:
        label = tally.location.label
        findings = found[label] = []
        if not tally.location.expected:
            message = f"no artifact of {history.release} belongs at {label}, so nothing is proved"
            findings.append(Finding("unchecked", message, location=label))
        for each in sorted(tally.verdicts.values(), key=lambda verdict: verdict.name):
            artifact = each.artifact
            variant = (artifact.variant if artifact else variant_of(each.name)) or None
            problems = [] if each.outcome == "ok" else [(each.outcome, str(each.message))]
            if artifact and each.outcome == "missing":
                seen = last_seen(label, past[each.name, artifact.sha256])
                problems = [("missing", f"{each.message}. {seen}")]
            elif artifact and each.examined and each.outcome == "ok":
                problems = [("bad-archive", problem) for problem in each.examined.problems]
            findings += [
                Finding(code, f"{each.name} at {label}: {text}", each.name, label, variant)
                for code, text in problems
            ]
    return found


def _empty_cells(history: History, settings: Settings) -> list[dict[str, str]]:
    project = settings.project(history.release.project)
    try:
        cells = expand(project.expect, history.release.version, {})
    except LedgerError:  # The matrix needs variables, which only the checklist takes.
        return []
    named = [(each.name, each.variant) for each in history.deliverables(project.ignore)]
    filled = fill(cells, named).filled if cells else []
    gaps = [Finding("missing", "", variant=c) for c, n in zip(cells, filled, strict=True) if not n]
    return [finding.variant or {} for finding in history.apply_waivers(gaps)[0]]
