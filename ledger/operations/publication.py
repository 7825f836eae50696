"""The publish step: do the latest checks show every location serving today's artifacts?"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from ledger.core.artifacts import Artifact
from ledger.core.entries import Check
from ledger.core.findings import EXIT_CODES, Finding
from ledger.core.grid import Grid, draw_grid
from ledger.core.model import plural
from ledger.core.variants import variant_of
from ledger.operations.completeness import Completeness
from ledger.operations.locations import Locator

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


class Publishing:
    """The latest checks, held against what belongs at each location today."""

    def __init__(
        self,
        locator: Locator,
        built: Completeness,
        checks: Sequence[Check],
        surveys: Mapping[str, str],
    ) -> None:
        self._history = locator.history
        self._surveys = surveys
        self._latest: dict[str, dict[str, Check]] = {}
        for check in checks:
            self._latest.setdefault(check.location, {})[check.name] = check
        self._horizon = (datetime.now(UTC) + _CLOCK_TOLERANCE).isoformat()
        configured = locator.configured()
        origins = [] if configured else locator.origins()
        self._aliases = {each.label: each.alias for each in configured}
        self._expected = {each.label: each.expected for each in configured} or {
            label: self._asked_of(label, built.artifacts) for label in sorted(self._latest)
        } | {
            each.label: each.expected
            for each in origins
            if each.label in self._latest and each.partial
        }
        self.is_located = bool(configured or origins)
        self.findings = [finding for label in self._expected for finding in self._findings(label)]
        self.notes = [
            f"the last check at {label} failed, but it is not a configured location"
            for label, latest in sorted(self._latest.items())
            if label not in self._expected and any(c.outcome != "ok" for c in latest.values())
        ]
        covered = {each.name for expected in self._expected.values() for each in expected}
        nowhere = [each.name for each in built.artifacts if each.name not in covered]
        if nowhere and configured:
            self.notes.append(
                f"{plural(len(nowhere), 'artifact')} belong at no configured location"
            )
        elif nowhere or not self._expected:
            what = plural(len(nowhere), "artifact") if covered else str(self._history.release)
            self.findings.append(Finding("unchecked", f"{what}: not checked at any location"))

    def publications(
        self, standing: Sequence[Finding], waived: Sequence[Finding]
    ) -> list[Publication]:
        publications = []
        for label, expected in self._expected.items():
            excused = {each.name for each in waived if each.location == label}
            checks = [(each, self._check_of(label, each)) for each in expected]
            oldest = min((check.at for _, check in checks if check), default=None)
            states = [
                (
                    each.variant,
                    "waived" if each.name in excused else c.outcome if c else "unchecked",
                )
                for each, c in checks
            ]
            publications.append(
                Publication(
                    location=label,
                    name=self._aliases.get(label),
                    ok=not any(each.location == label for each in standing),
                    expected=len(expected),
                    matched=sum(state == "ok" for _, state in states),
                    checked_at=oldest,
                    age=oldest and age(oldest),
                    grid=draw_grid(states),
                )
            )
        return publications

    def _asked_of(self, label: str, artifacts: Sequence[Artifact]) -> list[Artifact]:
        latest = self._latest[label]
        is_partial = all(check.partial for check in latest.values())
        return [
            each for each in artifacts if each.name in latest or not (is_partial or each.is_wrapper)
        ]

    def _check_of(self, label: str, artifact: Artifact) -> Check | None:
        """A check of other bytes says nothing, and one from the future hides all later ones."""
        check = self._latest.get(label, {}).get(artifact.name)
        if check is None or check.at > self._horizon or check.outcome == "unexpected":
            return None
        return check if check.sha256 == artifact.sha256 else None

    def _findings(self, label: str) -> Iterator[Finding]:
        expected = self._expected[label]
        checks = [(each, self._check_of(label, each)) for each in expected]
        unchecked = [each.name for each, check in checks if not check]
        if len(unchecked) == 1:
            message = f"{unchecked[0]} at {label}: not checked as it is today"
            yield Finding("unchecked", message, unchecked[0], label)
        elif unchecked:
            message = f"{plural(len(unchecked), 'artifact')} not checked at {label}"
            yield Finding("unchecked", message, location=label)
        elif not any(check and check.outcome == "ok" for _, check in checks) and (
            self._aliases.get(label) or expected
        ):
            failures = [self._failure(check, each.variant) for each, check in checks if check]
            if not self._history.apply_waivers(failures)[0]:
                yield Finding("unchecked", f"no artifact is verified at {label}", location=label)
        for artifact, check in checks:
            if check and check.outcome != "ok":
                yield self._failure(check, artifact.variant)
        yield from self._other_files(label, {each.name for each in expected})

    def _other_files(self, label: str, expected: set[str]) -> Iterator[Finding]:
        """What the last listing of a location showed beyond what belongs there."""
        recorded = {(each.name, each.sha256) for each in self._history.artifacts}
        names = {name for name, _ in recorded}
        for name, check in sorted(self._latest.get(label, {}).items()):
            if name in expected or label not in self._surveys or check.at < self._surveys[label]:
                continue
            if check.outcome == "unexpected":
                if name not in names:
                    yield self._failure(check, variant_of(name))
            elif check.outcome == "mismatch" and (name, check.sha256) in recorded:
                yield self._failure(check, variant_of(name))
            elif check.outcome in ("ok", "mismatch") and name not in names:
                message = f"{name} at {label}: was served at the last check, and is withdrawn now"
                yield Finding("unchecked", message, name, label)

    def _failure(self, check: Check, variant: dict[str, str]) -> Finding:
        message = f"{check.name} at {check.location}: {check.message} ({age(check.at)})"
        # A newer tool may have recorded an outcome that this one does not know.
        code = check.outcome if check.outcome in EXIT_CODES else "unchecked"
        return Finding(code, message, check.name, check.location, variant or None)


def age(moment: str) -> str:
    seconds = (datetime.now(UTC) - datetime.fromisoformat(moment)).total_seconds()
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= length:
            return f"{plural(int(seconds // length), unit)} ago"
    return f"{plural(max(0, int(seconds)), 'second')} ago"
