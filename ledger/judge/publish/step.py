"""From the state of each name at each place to the publish step."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec import Struct

from ledger.core.artifacts import Artifact
from ledger.core.clock import age
from ledger.core.findings import Finding
from ledger.core.items import ABSENT
from ledger.core.matrix.grid import Grid, draw_grid
from ledger.core.model import plural, some_of
from ledger.judge.inventory import Inventory
from ledger.judge.plan import Terms
from ledger.judge.publish.attestations import Attestations
from ledger.judge.publish.evidence import Seen
from ledger.judge.publish.files import Export, Files, FileState
from ledger.judge.publish.places import Place, places_of, publishable
from ledger.judge.remedies import EDIT_SETTINGS, Commands
from ledger.judge.step import StepVerdict, standing


@dataclass(frozen=True)
class Publication:
    """How a host stands by its latest checks. `checked_at` is the oldest of them."""

    location: str
    name: str | None
    ok: bool
    expected: int
    matched: int
    checked_at: str | None
    age: str | None
    grid: Grid | None


class PlaceVerdict(Struct, frozen=True, dict=True):
    files: Files

    @property
    def place(self) -> Place:
        return self.files.place

    @property
    def is_owed(self) -> bool:
        """Whether the release is promised here."""
        is_retired = self.place.retirements or self.files.inventory.decisions.release_retirement
        return self.place.is_host and not is_retired

    @cached_property
    def counting(self) -> list[FileState]:
        """The states that the publish step rests on."""
        states = self.files.states
        if self.place.is_host:
            return [each for each in states if self.is_owed or each.finding]
        return [e for e in states if e.state == "mismatch" and self.place.keeps_mismatches]

    @cached_property
    def findings(self) -> list[Finding]:
        about_bytes = (each.finding for each in self.counting if each.finding)
        return [*self._gaps(), *about_bytes, *self.attestations.findings()]

    @cached_property
    def attestations(self) -> Attestations:
        states = self.due_states if self.place.attested else ()
        served = {each.name for each in states if each.state in ("ok", "yanked")}
        return Attestations(self.place, self.files.inventory, served)

    @property
    def due_states(self) -> list[FileState]:
        return self.files.states[: len(self.place.due)]

    @property
    def matched(self) -> int:
        return sum(each.state == "ok" for each in self.due_states)

    @property
    def checked_at(self) -> str | None:
        """When the artifact that has gone unchecked the longest was last checked."""
        seen = (each.seen for each in self.due_states if each.seen)
        return min(map(self.place.evidence.last_time, seen), default=None)

    def latest_check(self, name: str) -> Seen | None:
        """The last check of a name; in a tie, the failure. None for a stranger that has gone."""
        evidence = self.place.evidence
        seen = evidence.by_name.get(name, [])
        if seen and seen[0].sighting.sha256 is None and not seen[0].sighting.document:
            seen = evidence.with_absences(name) if seen[0].outcome == "unexpected" else seen
        latest = min(evidence.latest(seen), key=lambda each: each.outcome == "ok", default=None)
        return latest if latest and latest.outcome != ABSENT and latest.sighting.is_check else None

    @cached_property
    def is_draft(self) -> bool:
        evidence = self.place.evidence
        listings = [each[0] for each in evidence.by_name.values() if each[0].outcome == "ok"]
        return any(evidence.visits[each.visit].visit.draft for each in listings)

    def publication(self) -> Publication:
        due = self.due_states
        oldest = self.checked_at
        return Publication(
            location=self.place.address,
            name=self.place.name,
            ok=not standing(self.findings),
            expected=len(due),
            matched=self.matched,
            checked_at=oldest,
            age=oldest and age(oldest, self.files.now),
            grid=grid_of(due),
        )

    def _gaps(self) -> Iterator[Finding]:
        """What is not known here, as one finding for each cause however many files it concerns."""
        place, commands = self.place, Commands(self.files.inventory.release)
        if not self.is_owed:
            return
        unknown = defaultdict(list)
        for each in self.counting:
            if each.why:
                unknown[each.why].append(each.name)
        check, retire = commands.check(place.called), commands.retire(place.called)
        for why, names in unknown.items():
            name = names[0] if len(names) == 1 else None
            message = f"{name or plural(len(names), 'artifact')} at {place.address}: {why}. "
            yield self._unchecked(f"{message}Run: {check}", check, name)
        if place.name and not place.due and self.files.inventory.history.records:
            message = f"no artifact belongs at {place.address}. Correct the include or when of "
            yield self._unchecked(f"{message}location.{place.name}, or: {retire}", EDIT_SETTINGS)
        if self.is_draft:
            message = f"{place.address} is still a draft, which the public cannot see. Publish it, "
            yield self._unchecked(f"{message}then run: {check}", check)

    def _unchecked(self, message: str, remedy: str, name: str | None = None) -> Finding:
        return _unchecked(self.files.inventory, message, remedy, name, self.place.address)


class PublishVerdict(StepVerdict, frozen=True, kw_only=True):
    """`homeless` are the artifacts that should be due at a host, and are not."""

    places: Sequence[PlaceVerdict]
    homeless: Sequence[Artifact]

    @property
    def hosts(self) -> list[PlaceVerdict]:
        return [each for each in self.places if each.is_owed]

    @property
    def valid_until(self) -> str | None:
        """When the passing of time alone will change this verdict."""
        times = (
            host.files.expires_at(each.seen)
            for host in self.hosts
            for each in host.counting
            if each.seen and each.artifact and not each.finding
        )
        return min(filter(None, times), default=None)


def judge_places(
    inventory: Inventory, terms: Terms, exports: Sequence[Export], now: str
) -> list[PlaceVerdict]:
    places = places_of(inventory, terms)
    return [PlaceVerdict(Files(each, inventory, exports, now, places)) for each in places]


def judge_publishing(
    inventory: Inventory, terms: Terms, places: Sequence[PlaceVerdict]
) -> PublishVerdict:
    findings = [finding for each in places for finding in each.findings]
    hosts = [each for each in places if each.is_owed]
    retirement = inventory.decisions.release_retirement
    artifacts = [] if retirement else publishable(inventory, terms)
    housed = {each.name for host in hosts for each in host.place.due}
    homeless = [each for each in artifacts if each.name not in housed]
    commands = Commands(inventory.release)
    if homeless:
        findings.append(_homeless(inventory, homeless, has_hosts=bool(hosts)))
    elif artifacts and not standing(findings) and not any(each.matched for each in hosts):
        message = f"no artifact is verified at any host. Upload them, or: {commands.retire()}"
        findings.append(_unchecked(inventory, message, commands.check()))
    return PublishVerdict(
        every_finding=tuple(findings),
        summary="retired" if retirement else "; ".join(map(_summary, hosts)) or "no host",
        notes=tuple(dict.fromkeys(_notes(inventory, places))),
        places=places,
        homeless=homeless,
    )


def grid_of(states: Sequence[FileState], unbuilt: Sequence[dict[str, str]] = ()) -> Grid | None:
    squares = [
        (each.artifact.variant, "waived" if each.excused_at else each.state)
        for each in states
        if each.artifact
    ]
    return draw_grid([*squares, *((cell, "unbuilt") for cell in unbuilt)])


def _homeless(inventory: Inventory, artifacts: Sequence[Artifact], *, has_hosts: bool) -> Finding:
    commands, names = Commands(inventory.release), [each.name for each in artifacts]
    if has_hosts:
        message = f"due at no host: {some_of(names)}. In ledger.toml, give these a location, or "
        name = names[0] if len(names) == 1 else None
        return _unchecked(inventory, f"{message}list them as unpublished", EDIT_SETTINGS, name)
    has_origin = any(record.origin for each in artifacts for record in each.records)
    remedy = commands.check(None if has_origin else "URL")
    message = f"{inventory.release} is not checked at any host; a folder counts only if it is a "
    message += f"location in ledger.toml. Run: {remedy}; or, if it is not to be served: "
    return _unchecked(inventory, message + commands.retire(), remedy)


def _unchecked(
    inventory: Inventory, message: str, remedy: str, name: str | None = None, at: str | None = None
) -> Finding:
    records = inventory.history.records
    return Finding(
        code="unchecked",
        message=message,
        name=name,
        location=at,
        release=inventory.release,
        step="publish",
        since=records[0].at if records else None,
        remedy=remedy,
    )


def _summary(host: PlaceVerdict) -> str:
    if not (checked_at := host.checked_at):
        return f"{host.place.called}: unchecked"
    matched = f"{host.matched:,} of {len(host.due_states):,} match"
    return f"{host.place.called}: {matched}, {age(checked_at, host.files.now)}"


def _notes(inventory: Inventory, places: Sequence[PlaceVerdict]) -> Iterator[str]:
    if whole := inventory.decisions.release_retirement:
        yield f"{inventory.release} was retired by {whole.entry.by}: {whole.entry.reason}"
    for each in places:
        yield from each.attestations.notes()
        for retirement in (one.entry for one in each.place.retirements):
            yield f"{each.place.called} was retired by {retirement.by}: {retirement.reason}"
