"""Gathering all that the page says. Nothing here reaches a host."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import islice

from msgspec import Struct, structs

from ledger.core.clock import now
from ledger.core.errors import LedgerError
from ledger.core.model import Release
from ledger.core.names.versions import in_version_order
from ledger.core.settings.load import load_settings
from ledger.core.text import StrPath
from ledger.judge.inventory import Inventory
from ledger.judge.plan import recorded_terms
from ledger.judge.step import StepVerdict
from ledger.judge.verdict import Judge, Verdict
from ledger.operations.audit import audit
from ledger.operations.checklist import as_checklist
from ledger.operations.report.changes import changes_of
from ledger.operations.report.charts import timeline
from ledger.operations.report.files import SearchIndex, files_of
from ledger.operations.report.groups import Outages
from ledger.operations.report.standing import Standing, newest_first
from ledger.operations.report.view import Caps, Page, ReleaseDetails
from ledger.operations.shared.planning import Planner
from ledger.store.database import ledger_path, reading
from ledger.store.derived.rows import Row, incident_rows
from ledger.store.reader import Reader
from ledger.store.standings import freshly_judged, stored_incidents, stored_steps
from ledger.store.strangers import judged_releases

CAPS_FOR_ONE_RELEASE = Caps(rows=1000)
CAPS_FOR_MANY = Caps(rows=200)


def gather(
    subject: Release | None,
    variables: Mapping[str, str] | None,
    db: StrPath | None,
    config: StrPath | None,
) -> Page:
    ledger, settings = ledger_path(db), load_settings(config)
    caps = CAPS_FOR_ONE_RELEASE if subject else CAPS_FOR_MANY
    page = Page(
        subject=subject,
        ledger=ledger,
        settings=settings.path,
        variables=dict(variables or {}),
        audit=audit(db=ledger),
        written_at=now(),
        caps=caps,
        index=SearchIndex(room=caps.index_bytes, reserve=caps.index_bytes // 10),
    )
    if not page.audit.ok:
        # A verdict drawn from a damaged ledger could be a false "ok", so none is drawn.
        unjudged = []
        with suppress(LedgerError), reading(ledger) as store:
            releases = [subject] if subject else store.releases()
            unjudged = [Standing(each, why="the ledger fails its audit") for each in releases]
        return structs.replace(page, standings=newest_first(unjudged))
    with reading(ledger) as store:
        page = structs.replace(page, has_moved=tuple(store.heads()) != page.audit.heads)
        releases = [store.known(subject)] if subject else judged_releases(store)
        # The audit has just proved the stored verdicts. A single release is judged anyway.
        stored = freshly_judged(store, now()) if len(releases) > 1 else set()
        inquiry = _Inquiry(store, Planner(settings), Judge(store, now()), page.variables, stored)
        standings, outages = [], Outages()
        for release in _latest_in_turn(releases):
            standing, incidents, inventory = inquiry.standing(release)
            standings.append(standing)
            outages.add(standing, incidents)
            page.index.add(standing, files_of(inventory, standing))
        page = structs.replace(page, standings=newest_first(standings), outages=outages.in_order())
        return structs.replace(
            page, detailed=[inquiry.details(each, caps) for each in _chosen(page)]
        )


def _latest_in_turn(releases: Iterable[Release]) -> list[Release]:
    """Each project's newest, then each one's second: the order in which the index fills up."""
    turns, seen = {}, Counter[str]()
    for each in reversed(in_version_order(releases)):
        turns[each] = seen[each.project]
        seen[each.project] += 1
    return sorted(turns, key=turns.__getitem__)


def _chosen(page: Page) -> Sequence[Standing]:
    """The newest is what a reader came for, however many older ones have findings."""
    pressing = sorted(page.standings, key=lambda each: each.urgency)
    chosen = {e.release: e for e in (*page.newest[: page.caps.detailed // 2], *pressing)}
    return list(chosen.values())[: page.caps.detailed]


class _Inquiry(Struct):
    """`stored` are the releases whose stored verdict is up to date."""

    store: Reader
    planner: Planner
    judge: Judge
    variables: Mapping[str, str]
    stored: Collection[Release]
    _last: Verdict | None = None

    def standing(self, release: Release) -> tuple[Standing, Iterable[Row], Inventory]:
        """With its incidents, and what it holds."""
        verdict = self._verdict(release, visits=release not in self.stored)
        inventory, artifacts = verdict.inventory, verdict.building.artifacts
        records, locations = inventory.history.records, verdict.terms.plan.locations
        sizes = [each.size for each in artifacts if each.size is not None]
        standing = Standing(
            verdict.release,
            artifacts=len(artifacts),
            size=sum(sizes) if len(sizes) == len(artifacts) else None,
            recorded_at=records[-1].at if records else "",
            is_adopted=verdict.is_adopted,
            is_retired=inventory.decisions.release_retirement is not None,
            is_signed=bool(inventory.history.manifests),
            is_withdrawn=verdict.is_withdrawn,
            is_stranger=not records,
            host_names={each.address: each.name for each in locations if each.address},
            withdrawn_names=frozenset(inventory.withdrawn_names),
        )
        try:
            self.planner.refuse_misspelt_project(self.store, verdict.release.project)
            steps, incidents = self._answer(verdict)
        except LedgerError as error:
            return structs.replace(standing, why=str(error)), (), inventory
        return structs.replace(standing, steps=steps), incidents, inventory

    def details(self, standing: Standing, caps: Caps) -> ReleaseDetails:
        release = standing.release
        verdict = self._verdict(release)
        recorded = (each for each in files_of(verdict.inventory, standing) if not each.served)
        files = list(islice(recorded, caps.rows))
        return ReleaseDetails(
            standing=standing,
            inventory=verdict.inventory,
            checklist=as_checklist(release, verdict.steps_for_report()) if standing.steps else None,
            files=files,
            file_count=len(files) + sum(1 for _ in recorded),
            timeline=timeline(verdict.inventory.history.visits),
            changes=changes_of(verdict, caps.members_compared),
        )

    def _verdict(self, release: Release, *, visits: bool = True) -> Verdict:
        """The last is kept, so that a ledger of one large release is loaded and judged once."""
        if self._last and self._last.release == release:
            return self._last
        history = self.store.history(release, visits=visits)
        verdict = self.judge.verdict(history, self.planner.plan(history), self.variables)
        self._last = verdict if visits else None
        return verdict

    def _answer(self, verdict: Verdict) -> tuple[dict[str, StepVerdict], Iterable[Row]]:
        release = verdict.release
        if release in self.stored:
            steps = stored_steps(self.store, release)
            if _would_repeat(verdict, steps.values()):
                return steps, stored_incidents(self.store, release)
            verdict = self._verdict(release)
        # Only the findings are kept, since a step holds on to all of its release.
        steps = {
            name: StepVerdict(every_finding=step.every_finding)
            for name, step in verdict.steps_for_report().items()
        }
        return steps, incident_rows(verdict.publish)


def _would_repeat(verdict: Verdict, stored: Iterable[StepVerdict]) -> bool:
    """Whether judging now would give what is stored.

    The report asks less of an adopted or withdrawn release. A step that could not be judged at
    all is stored as `unchecked`, at no location.
    """
    findings = (each for step in stored for each in step.findings)
    return (
        verdict.terms == recorded_terms(verdict.inventory.history)
        and not (verdict.is_adopted or verdict.is_withdrawn)
        and not any(each.code == "unchecked" and not each.location for each in findings)
    )
