"""The state of each name at one place."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from msgspec import Struct, structs

from ledger.core.artifacts import Artifact
from ledger.core.clock import DAY, duration_text, shifted, to_the_second
from ledger.core.entries import Retirement, Waiver
from ledger.core.findings import EXIT_CODES, Finding
from ledger.core.history import Stored
from ledger.core.items import ABSENT
from ledger.core.manifest import EXPORT_FILES
from ledger.core.names.globs import matches
from ledger.core.names.variants import variant_of
from ledger.judge.adoption import is_vouched_for
from ledger.judge.decisions import excused
from ledger.judge.inventory import Inventory
from ledger.judge.publish.advice import cure_for, retirement_of_all, whereabouts
from ledger.judge.publish.evidence import Seen
from ledger.judge.publish.places import Place

OUTAGES = ("unreachable", "expired")
GONE = ("missing", "renamed", ABSENT)
CLOCK_TOLERANCE = DAY

Export = Mapping[str, str]
"""The SHA-256 of each of the three files of one export."""


class FileState(Struct, frozen=True, gc=False):
    """`state` is `ok` or a finding's code. For `unchecked`, `why` stands in for the finding."""

    name: str
    state: str
    artifact: Artifact | None = None
    finding: Finding | None = None
    why: str | None = None
    seen: Seen | None = None
    excused_at: str | None = None


class Files(Struct, frozen=True, dict=True):
    """`exports` are those that a host may serve; there are none for an unsigned release."""

    place: Place
    inventory: Inventory
    exports: Sequence[Export]
    now: str
    elsewhere: Sequence[Place] = ()

    @cached_property
    def states(self) -> list[FileState]:
        """Every artifact that belongs here, then the other names that have something wrong."""
        place, due = self.place, {each.name for each in self.place.due}
        states = [self._of_artifact(each, is_due=True) for each in place.due]
        for name in sorted(place.evidence.by_name.keys() - due):
            states += self._of_other(name)
        return states

    def news_about(self, state: FileState) -> Finding | None:
        """The outage or loss that the last check met, where an older finding hides it."""
        seen = self.place.evidence.by_name.get(state.name, [])
        if not (state.finding and state.seen and seen) or state.excused_at:
            return None
        if seen[0].visit == state.seen.visit or seen[0].outcome not in (*OUTAGES, "missing"):
            return None
        # The older finding is the one to end, so this one names no cure.
        return self._failed(seen[0], seen[:1], seen[1:], state.artifact, has_cure=False).finding

    def expires_at(self, seen: Seen) -> str | None:
        """When this match grows too old or, if it is dated ahead, begins to count."""
        return self._validity[seen.visit][1]

    @cached_property
    def _contents(self) -> dict[str, list[Artifact]]:
        named = defaultdict(list)
        for each in self.inventory.artifacts:
            named[each.name].append(each)
        return dict(named)

    @cached_property
    def _retirement(self) -> Stored[Retirement] | None:
        return next(iter(self.place.retirements), self.inventory.decisions.release_retirement)

    @cached_property
    def _retire_all(self) -> str | None:
        return retirement_of_all(self.place, self.inventory, self.elsewhere)

    def _of_other(self, name: str) -> Iterator[FileState]:
        if name in self._contents:
            states = [self._of_artifact(each, is_due=False) for each in self._contents[name]]
            # Of an ignored file's several contents, any will do.
            is_served = any(each.state == "ok" for each in states)
            yield from [each for each in states if each.state == "ok" or not is_served][:1]
        elif state := (self._of_document if name in EXPORT_FILES else self._of_stranger)(name):
            yield state

    def _of_artifact(self, artifact: Artifact, *, is_due: bool) -> FileState:
        evidence, name = self.place.evidence, artifact.name
        seen = (
            evidence.by_name.get(name, [])
            if is_due
            else evidence.with_absences(name, is_recorded=True)
        )
        if len(seen) == 1 and seen[0].outcome == "ok" and not seen[0].sighting.yanked:
            return self._of_match(artifact, seen)
        seen = self._about(artifact, seen)
        # Where nothing is promised, taking a wrong file away mends it.
        is_free = self._retirement or not (
            is_due if self.place.name else self.place.keeps_mismatches
        )
        ends = ("ok", "yanked", "other", ABSENT, *(GONE if is_free else ()))
        if state := self._mismatch(name, seen, ends, artifact):
            return state
        informative = [each for each in seen if each.outcome not in OUTAGES]
        latest = evidence.latest(seen)
        failures = [
            each
            for each in (*evidence.latest(informative), *latest)
            if each.outcome not in ("ok", "other", "mismatch", "unexpected", ABSENT)
            if is_due or each.outcome not in (*GONE, "yanked")
        ]
        if failures:
            worst = min(failures, key=lambda each: EXIT_CODES.get(each.outcome, 3))
            run = [each for each in seen if each.outcome == worst.outcome]
            mends = [each for each in informative if each.outcome != worst.outcome]
            return self._failed(worst, run, mends, artifact)
        return self._unadopted(artifact, seen) or self._of_match(artifact, latest)

    def _unadopted(self, artifact: Artifact, seen: Sequence[Seen]) -> FileState | None:
        """A stranger stays one if it was only collected from a host since, without `--adopt`."""
        as_stranger = [each for each in seen if self._was_a_stranger(each)]
        if not as_stranger or is_vouched_for(self.inventory, artifact):
            return None
        message = "found as a stranger, and recorded since only as a host or a listing has it"
        sighting = structs.replace(as_stranger[0].sighting, message=message)
        return self._failed(Seen(sighting, "unexpected", as_stranger[0].visit), as_stranger, [])

    def _was_a_stranger(self, seen: Seen) -> bool:
        """Other bytes under a withdrawn name are seen as a mismatch, and are no less foreign."""
        sighting = seen.sighting
        if sighting.sha256 or sighting.outcome != "mismatch":
            return seen.outcome == "unexpected" and not sighting.sha256
        return self.inventory.had_withdrawn(sighting.name, self.place.evidence.last_checks(seen))

    def _about(self, artifact: Artifact, seen: Sequence[Seen]) -> list[Seen]:
        """One sighting for each visit, with its outcome as it bears on today's `artifact`.

        A check may have sought another content of this name. If it found that, or its mismatch is
        none by today's records, the outcome is `other`: neither a match nor a failure.
        """
        current = {each.sha256 for each in self._contents[artifact.name]}
        by_visit: dict[int, Seen] = {}
        for each in seen:
            sighting, outcome = each.sighting, each.outcome
            is_about = sighting.sha256 == artifact.sha256
            if each.visit in by_visit and not is_about:
                continue
            if outcome == "mismatch" and not is_about:
                is_void = sighting.served_sha256 in current - {None} or sighting.sha256 in current
                outcome = "other" if is_void else outcome
            elif outcome == "ok" and is_about:
                outcome = "yanked" if sighting.yanked and not artifact.was_yanked else outcome
            elif not is_about and outcome != ABSENT and (sighting.sha256 or outcome == "ok"):
                outcome = "other" if outcome == "ok" else "unexpected"
            by_visit[each.visit] = Seen(sighting, outcome, each.visit)
        return list(by_visit.values())

    def _of_match(self, artifact: Artifact, latest: Sequence[Seen]) -> FileState:
        is_match = (e.outcome == "ok" and e.sighting.sha256 == artifact.sha256 for e in latest)
        if not (latest and all(is_match)):
            return FileState(
                artifact.name, "unchecked", artifact, why="not checked as recorded today"
            )
        best = min(latest, key=lambda each: self._validity[each.visit][0] is not None)
        why = self._validity[best.visit][0]
        return FileState(artifact.name, "unchecked" if why else "ok", artifact, why=why, seen=best)

    @cached_property
    def _validity(self) -> list[tuple[str | None, str | None]]:
        """For each visit: why its matches do not count now, and when that will change."""
        validity = []
        for occasions in (each.occasions for each in self.place.evidence.visits):
            # Of equal checks that did not see each other, one may have had a wrong clock.
            whys, changes = zip(
                *(self._validity_at(occasions.times[e]) for e in occasions.latest), strict=True
            )
            validity.append(
                (whys[0] if all(whys) else None, min(filter(None, changes), default=None))
            )
        return validity

    def _validity_at(self, at: str) -> tuple[str | None, str | None]:
        start, end = shifted(at, -CLOCK_TOLERANCE), shifted(at, self.place.max_age)
        if start is None or self.now < start:
            return f"the last match is dated {to_the_second(at)}, so a clock is wrong", start
        if end and self.now >= end:
            limit = duration_text(self.place.max_age)
            return f"the last match, at {to_the_second(at)}, is older than {limit}", None
        return None, end

    def _of_stranger(self, name: str) -> FileState | None:
        """A name that the release does not have, or no longer has."""
        evidence, old = self.place.evidence, self.inventory.withdrawn_names.get(name)
        seen = evidence.with_absences(name)
        if state := self._mismatch(name, seen, ("ok", "unexpected", *GONE)):
            return state
        if matches(name, self.place.ignore, self.inventory.release.version):
            return None
        informative = [each for each in seen if old is None or each.outcome not in OUTAGES]
        # A pinned install still gets a yanked file, so that is enough only for one of our own.
        served = [
            e for e in informative if e.outcome not in GONE and not (old and e.sighting.yanked)
        ]
        last = next((each for each in evidence.latest(informative) if each in served), None)
        if last is None:
            return None
        mends = [each for each in informative if each not in served]
        if last.outcome == "unexpected" or old is None:
            return self._failed(last, served, mends)
        if all(
            each.outcome not in OUTAGES or each.sighting.sha256 for each in evidence.latest(seen)
        ):
            why = "was served when checked, and is withdrawn now"
            return FileState(name, "unchecked", why=why, seen=last)
        # Some hosts answer 403 for what they lack, so this must be a finding that can be waived.
        message = "withdrawn, and the host does not say that it is gone"
        sighting = structs.replace(
            last.sighting, message=message, served_sha256=last.sighting.sha256
        )
        return self._failed(Seen(sighting, "unexpected", last.visit), served, mends)

    def _of_document(self, name: str) -> FileState | None:
        if not self.exports or matches(name, self.place.ignore, self.inventory.release.version):
            return None
        right = {each[name] for each in self.exports}
        seen = [
            Seen(e.sighting, "ok", e.visit) if _was_misjudged(e, right, self._is_one_export) else e
            for e in self.place.evidence.by_name[name]
            if e.sighting.document
        ]
        if state := self._mismatch(name, seen, ("ok", ABSENT)):
            return state
        latest = self.place.evidence.latest([each for each in seen if each.outcome not in OUTAGES])
        if any(e.outcome == "ok" and e.sighting.served_sha256 not in right for e in latest):
            return FileState(name, "unchecked", why="was that of an earlier export when checked")
        failures = [each for each in self.place.evidence.latest(seen) if each.outcome in OUTAGES]
        return self._failed(failures[0], failures, []) if failures else None

    def _is_one_export(self, visit: int) -> bool:
        sightings = self.place.evidence.visits[visit].sightings
        served = {e.name: e.served_sha256 for e in sightings if e.document and e.served_sha256}
        return any(served.items() <= each.items() for each in self.exports)

    def _mismatch(
        self,
        name: str,
        seen: Sequence[Seen],
        ends: Collection[str],
        artifact: Artifact | None = None,
    ) -> FileState | None:
        wrong = [each for each in seen if each.outcome == "mismatch"]
        mends = [
            each
            for each in (seen if wrong else ())
            if each.outcome in ends
            # A listing can show that a file is gone, and never that its bytes are right.
            if each.outcome in GONE or not self.place.evidence.is_listing_only(each)
        ]
        still_wrong = self.place.evidence.unanswered(wrong, mends)
        return self._failed(still_wrong[0], wrong, mends, artifact) if still_wrong else None

    def _failed(
        self,
        last: Seen,
        run: Sequence[Seen],
        mends: Sequence[Seen],
        artifact: Artifact | None = None,
        *,
        has_cure: bool = True,
    ) -> FileState:
        place, sighting = self.place, last.sighting
        # A newer tool may have recorded an outcome that this one does not know.
        code = last.outcome if last.outcome in EXIT_CODES else "unchecked"
        occasions = place.evidence.unmended(run, mends)
        since = occasions[0][1] if occasions else place.evidence.last_time(last)
        problem = _yank(sighting.yanked) if code == "yanked" else sighting.message
        is_served = code in ("mismatch", "unexpected")
        finding = Finding(
            code=code,
            message=f"{sighting.name} at {place.address}: {problem}",
            name=sighting.name,
            location=place.address,
            variant=(artifact.variant if artifact else variant_of(sighting.name)) or None,
            release=self.inventory.release,
            step="publish",
            sha256=sighting.served_sha256 if is_served else sighting.sha256,
            since=since,
        )
        if code == "missing" and artifact:
            last_seen = whereabouts(artifact, place, self.elsewhere)
            finding = replace(finding, message=f"{finding.message}. {last_seen}")
        if decision := self._decision_on(finding, [batch for batch, _ in occasions]):
            finding = excused(finding, decision)
            return FileState(sighting.name, code, artifact, finding, None, last, decision.at)
        if has_cure:
            cure, remedy = cure_for(
                finding,
                place,
                self.inventory,
                is_ours=artifact is not None,
                retire_all=self._retire_all,
            )
            finding = replace(finding, message=f"{finding.message}. {cure}", remedy=remedy)
        return FileState(sighting.name, code, artifact, finding, None, last)

    def _decision_on(self, finding: Finding, batches: Sequence[str]) -> Waiver | Retirement | None:
        """`batches` are the checks that have found this since it was last mended."""
        place, saw = self.place, self.inventory.saw
        if finding.code == "mismatch":
            for each in () if place.is_living else place.retirements:
                if all(saw(each.batch, batch) for batch in batches):
                    return each.entry
            return None
        if self._retirement and (finding.code != "unexpected" or not place.is_living):
            return self._retirement.entry
        waiver = self.inventory.decisions.waiver_of(
            finding, lambda waiver: any(saw(waiver.batch, batch) for batch in batches)
        )
        return waiver.entry if waiver else None


def _yank(reason: str | None) -> str:
    """A yank without a reason is recorded as `yes`."""
    return "the host has yanked it" + (f": {reason}" if reason and reason != "yes" else "")


def _was_misjudged(
    seen: Seen, right: Collection[str], is_one_export: Callable[[int], bool]
) -> bool:
    """The export that was served may have reached this ledger only after the check."""
    is_right = seen.outcome == "mismatch" and seen.sighting.served_sha256 in right
    return is_right and is_one_export(seen.visit)
