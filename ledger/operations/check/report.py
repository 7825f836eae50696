"""Turning a check's observations into findings, and into a report on each location."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ledger.core.findings import Finding
from ledger.core.history import History, is_ignored
from ledger.core.matrix.grid import Grid, draw_grid
from ledger.core.model import Release, plural
from ledger.core.names.variants import variant_of
from ledger.core.settings.load import Settings
from ledger.operations.check.explain import Whereabouts, last_seen, whereabouts
from ledger.operations.check.progress import LocationProgress
from ledger.operations.completeness import empty_cells
from ledger.store.database import reading


@dataclass(frozen=True)
class LocationReport:
    """The observation on one release at one location. `name` is the one in the settings."""

    release: Release
    location: str
    name: str | None
    ok: bool
    checked: int
    matched: int
    grid: Grid | None


@dataclass
class CheckReport:
    """Grows by one release at a time."""

    ledger: Path
    settings: Settings
    findings: list[Finding] = field(default_factory=list)
    waived: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    locations: list[LocationReport] = field(default_factory=list)

    def add(self, history: History, tallies: Sequence[LocationProgress]) -> None:
        unbuilt = empty_cells(history, self.settings)
        if unbuilt:
            self.notes.append(
                f"{history.release} lacks {plural(len(unbuilt), 'expected variant')}: "
                "run ledger checklist"
            )
        self.findings += history.conflict_findings(history.records)
        self.findings += self._unread_uploads(history, tallies)
        past = self._whereabouts(history.release, tallies)
        for tally in tallies:
            standing, waived = history.apply_waivers(_findings(tally, past))
            self.findings += standing
            self.waived += waived
            self.notes += tally.notes
            self.locations.append(_location_report(tally, standing, waived, unbuilt))

    def _unread_uploads(
        self, history: History, tallies: Sequence[LocationProgress]
    ) -> Iterator[Finding]:
        """A wrapper is expected only at its run, but until it is read it may hold anything."""
        unread = [each for each in history.artifacts if each.is_wrapper and not each.measured]
        if not unread:
            return
        ignore = self.settings.project(history.release.project).ignore
        sought = {id(each) for tally in tallies for each in tally.location.expected}
        for each in unread:
            if id(each) not in sought and not is_ignored(each, ignore):
                message = (
                    f"the upload {each.name} was never read, so the files in it were not sought. "
                    "Collect its run again, or withdraw it"
                )
                yield Finding("unmeasured", message, each.name)

    def _whereabouts(self, release: Release, tallies: Sequence[LocationProgress]) -> Whereabouts:
        if not any(tally.having("missing") for tally in tallies):
            return {}
        with reading(self.ledger) as store:
            earlier = store.checks(release)
        # With a receipt, this run's checks are not in the ledger.
        return whereabouts([*earlier, *(check for tally in tallies for check in tally.checks())])


def _findings(tally: LocationProgress, past: Whereabouts) -> Iterator[Finding]:
    label = tally.location.label
    if not tally.location.expected:
        message = f"no artifact of {tally.release} belongs at {label}, so nothing is proved"
        yield Finding("unchecked", message, location=label)
    for each in tally.observations:
        artifact = each.artifact
        if each.outcome == "ok":
            code, texts = "bad-archive", each.examined.problems if each.examined else ()
        elif artifact and each.outcome == "missing":
            seen = last_seen(label, past[each.name, artifact.sha256])
            code, texts = "missing", (f"{each.message}. {seen}",)
        else:
            code, texts = each.outcome, (str(each.message),)
        for text in texts:
            variant = (artifact.variant if artifact else variant_of(each.name)) or None
            yield Finding(code, f"{each.name} at {label}: {text}", each.name, label, variant)


def _location_report(
    tally: LocationProgress,
    standing: Sequence[Finding],
    waived: Sequence[Finding],
    unbuilt: Sequence[dict[str, str]],
) -> LocationReport:
    excused = {finding.name for finding in waived}
    states = [
        (each.artifact.variant, "waived" if each.name in excused else each.outcome)
        for each in tally.observations
        if each.artifact
    ]
    return LocationReport(
        release=tally.release,
        location=tally.location.label,
        name=tally.location.alias,
        ok=not standing,
        checked=len(states),
        matched=sum(each.artifact is not None for each in tally.having("ok")),
        grid=draw_grid([*states, *((cell, "unbuilt") for cell in unbuilt)]),
    )
