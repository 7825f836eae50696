"""The publish step: do the latest checks show every location serving today's artifacts?"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property

from ledger.core.artifacts import Artifact
from ledger.core.entries import Check
from ledger.core.findings import EXIT_CODES, Finding
from ledger.core.history import History
from ledger.core.matrix.grid import Grid, draw_grid
from ledger.core.model import plural
from ledger.core.names.variants import variant_of
from ledger.operations.shared.locations import Location, Locator

_CLOCK_TOLERANCE = timedelta(minutes=10)


@dataclass(frozen=True)
class Publication:
    """How a location stands by its latest checks. `checked_at` is the oldest of them."""

    location: str
    name: str | None
    ok: bool
    expected: int
    matched: int
    checked_at: str | None
    age: str | None
    grid: Grid | None


@dataclass(frozen=True)
class Publishing:
    """`is_located` says whether `check` knows where to look without being told."""

    publications: tuple[Publication, ...]
    findings: tuple[Finding, ...]
    waived: tuple[Finding, ...]
    notes: tuple[str, ...]
    is_located: bool


def assess_publishing(
    locator: Locator,
    artifacts: Sequence[Artifact],
    checks: Sequence[Check],
    surveys: Mapping[str, str],
) -> Publishing:
    """The configured locations count; without any, every location that was ever checked does."""
    history = locator.history
    latest: dict[str, dict[str, Check]] = {}
    for check in checks:
        latest.setdefault(check.location, {})[check.name] = check
    configured = locator.configured()
    origins = [] if configured else locator.origins()
    locations = configured or _checked_locations(latest, origins, artifacts)
    publications, findings, waived = [], list[Finding](), list[Finding]()
    for location in locations:
        label = location.label
        evidence = _Evidence(history, location, latest.pop(label, {}), surveys.get(label))
        standing, excused = history.apply_waivers(evidence.findings())
        publications.append(evidence.publication(not standing, {each.name for each in excused}))
        findings += standing
        waived += excused
    notes = [
        f"the last check at {label} failed, but it is not a configured location"
        for label, others in sorted(latest.items())
        if any(check.outcome != "ok" for check in others.values())
    ]
    if not configured and len({each.ok for each in publications}) > 1:
        notes.append(
            "every location that was ever checked counts. If one is obsolete or was mistyped, "
            "list the right ones in ledger.toml"
        )
    covered = {each.name for location in locations for each in location.expected}
    nowhere = sum(each.name not in covered for each in artifacts)
    if configured and nowhere:
        notes.append(f"no configured location includes {plural(nowhere, 'artifact')}")
    elif nowhere or not locations:
        what = plural(nowhere, "artifact") if covered else str(history.release)
        findings.append(Finding("unchecked", f"{what}: not checked at any location"))
    is_located = bool(configured or origins)
    return Publishing(tuple(publications), tuple(findings), tuple(waived), tuple(notes), is_located)


def age(moment: str) -> str:
    seconds = (datetime.now(UTC) - datetime.fromisoformat(moment)).total_seconds()
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= length:
            return f"{plural(int(seconds // length), unit)} ago"
    return f"{plural(max(0, int(seconds)), 'second')} ago"


def _checked_locations(
    latest: Mapping[str, Mapping[str, Check]],
    origins: Sequence[Location],
    artifacts: Sequence[Artifact],
) -> list[Location]:
    """Each must serve the whole release, unless it was only ever asked for a part."""
    partial_origins = {each.label: each for each in origins if each.partial}
    locations = []
    for label, checks in sorted(latest.items()):
        is_partial = all(check.partial for check in checks.values())
        expected = [
            each for each in artifacts if each.name in checks or not (is_partial or each.is_wrapper)
        ]
        locations.append(partial_origins.get(label) or Location(label, None, expected))
    return locations


@dataclass(frozen=True)
class _Evidence:
    """The latest check of each name at one location, and when it was last listed in full."""

    history: History
    location: Location
    latest: Mapping[str, Check]
    surveyed_at: str | None

    def findings(self) -> Iterator[Finding]:
        failures = [
            _failure(check, artifact.variant)
            for artifact, check in self._checks
            if check and check.outcome != "ok"
        ]
        if gap := self._gap(failures):
            yield gap
        yield from failures
        yield from self._other_files()

    def publication(self, ok: bool, excused: set[str | None]) -> Publication:
        states = [
            (each.variant, "waived" if each.name in excused else _outcome(check))
            for each, check in self._checks
        ]
        oldest = min((check.at for _, check in self._checks if check), default=None)
        return Publication(
            location=self.location.label,
            name=self.location.alias,
            ok=ok,
            expected=len(states),
            matched=sum(state == "ok" for _, state in states),
            checked_at=oldest,
            age=oldest and age(oldest),
            grid=draw_grid(states),
        )

    @cached_property
    def _horizon(self) -> str:
        return (datetime.now(UTC) + _CLOCK_TOLERANCE).isoformat()

    @cached_property
    def _checks(self) -> list[tuple[Artifact, Check | None]]:
        return [(each, self._check_of(each)) for each in self.location.expected]

    def _check_of(self, artifact: Artifact) -> Check | None:
        """A check of other bytes says nothing, and one from the future hides all later ones."""
        check = self.latest.get(artifact.name)
        if check is None or check.at > self._horizon or check.outcome == "unexpected":
            return None
        return check if check.sha256 == artifact.sha256 else None

    def _gap(self, failures: Sequence[Finding]) -> Finding | None:
        """What is not known here, as one finding however many artifacts it concerns."""
        label = self.location.label
        unchecked = [each.name for each, check in self._checks if not check]
        if unchecked:
            name = unchecked[0] if len(unchecked) == 1 else None
            what = name or plural(len(unchecked), "artifact")
            message = f"{what} at {label}: not checked as recorded today"
            newest = max((self.latest[n].at for n in unchecked if n in self.latest), default="")
            if newest > self._horizon:
                message += f". A check dated {newest} hides all until then: is a clock wrong?"
            return Finding("unchecked", message, name, label)
        # Neither waivers nor a narrow `include` may pass a location that serves nothing.
        should_serve = self.location.alias or self.location.expected
        if (
            should_serve
            and len(failures) == len(self._checks)
            and not self.history.apply_waivers(failures)[0]
        ):
            return Finding("unchecked", f"no artifact is verified at {label}", location=label)
        return None

    def _other_files(self) -> Iterator[Finding]:
        """What the last listing showed beyond what belongs here."""
        if self.surveyed_at is None:
            return
        expected = {each.name for each in self.location.expected}
        contents = {(each.name, each.sha256) for each in self.history.artifacts}
        names = {name for name, _ in contents}
        for name in sorted(self.latest.keys() - expected):
            check = self.latest[name]
            if check.at < self.surveyed_at:
                continue
            if name in names:
                if check.outcome == "mismatch" and (name, check.sha256) in contents:
                    yield _failure(check, variant_of(name))
            elif check.outcome == "unexpected":
                yield _failure(check, variant_of(name))
            elif check.outcome in ("ok", "mismatch"):
                message = f"{name} at {check.location}: was served when checked, and is withdrawn"
                yield Finding("unchecked", f"{message} now", name, check.location)


def _outcome(check: Check | None) -> str:
    # A newer tool may have recorded an outcome that this one does not know.
    return check.outcome if check and check.outcome in ("ok", *EXIT_CODES) else "unchecked"


def _failure(check: Check, variant: dict[str, str]) -> Finding:
    message = f"{check.name} at {check.location}: {check.message} ({age(check.at)})"
    return Finding(_outcome(check), message, check.name, check.location, variant or None)
