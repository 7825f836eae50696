"""Gathering all that the page says. Nothing here reaches a host."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from ledger.core.clock import now
from ledger.core.errors import LedgerError
from ledger.core.model import Release
from ledger.core.names.versions import in_version_order, predecessors
from ledger.core.settings.load import load_settings
from ledger.core.text import StrPath
from ledger.judge.publish.incidents import incidents_at
from ledger.judge.verdict import Judge, Verdict
from ledger.operations.audit import audit
from ledger.operations.checklist import as_checklist
from ledger.operations.diff.compare import diff
from ledger.operations.report.charts import size_bars, timeline
from ledger.operations.report.view import Caps, Page, ReleaseDetails, Standing
from ledger.operations.shared.planning import Planner
from ledger.store.database import ledger_path, reading
from ledger.store.reader import Reader
from ledger.store.strangers import stranger_releases

_ROWS_FOR_ONE_RELEASE = 1000
_ROWS_FOR_EACH_OF_MANY = 200


def gather(
    subject: Release | None,
    variables: Mapping[str, str] | None,
    db: StrPath | None,
    config: StrPath | None,
) -> Page:
    ledger, settings = ledger_path(db), load_settings(config)
    audited = audit(db=ledger)
    page = Page(
        subject=subject,
        ledger=ledger,
        settings=settings.path,
        variables=dict(variables or {}),
        written_at=now(),
        audit=audited,
        has_moved=False,
        standings=(),
        detailed=(),
        caps=Caps(_ROWS_FOR_ONE_RELEASE if subject else _ROWS_FOR_EACH_OF_MANY),
    )
    if not audited.ok:
        # A verdict drawn from a damaged ledger could be a false "ok", so none is drawn.
        unjudged = []
        with suppress(LedgerError), reading(ledger) as store:
            releases = [subject] if subject else store.releases()
            unjudged = [Standing(each, why="the ledger fails its audit") for each in releases]
        return replace(page, standings=unjudged)
    with reading(ledger) as store:
        inquiry = _Inquiry(store, Planner(settings), Judge(store, now()), page.variables)
        releases = [store.known(subject)] if subject else in_version_order(store.releases())
        strangers = map(inquiry.standing, [] if subject else stranger_releases(store))
        standings = [*map(inquiry.standing, releases), *strangers][::-1]
        standings.sort(key=lambda each: each.recorded_at, reverse=True)
        # The newest is what a reader came for, however many older ones have findings.
        chosen = standings[:1] + sorted(standings[1:], key=lambda each: each.urgency)
        chosen = sorted(chosen[: page.caps.detailed], key=lambda e: e.recorded_at, reverse=True)
        detailed = list(map(inquiry.details, chosen))
    detailed = [_with_changes(each, page.caps, db, config) for each in detailed]
    with reading(ledger) as store:
        has_moved = tuple(store.heads()) != audited.heads
    return replace(page, standings=standings, detailed=detailed, has_moved=has_moved)


@dataclass(frozen=True)
class _Inquiry:
    store: Reader
    planner: Planner
    judge: Judge
    variables: Mapping[str, str]

    def standing(self, release: Release) -> Standing:
        verdict = self._verdict(release)
        deliverables = verdict.building.artifacts
        records = verdict.inventory.history.records
        sizes = [each.size for each in deliverables if each.size is not None]
        standing = Standing(
            release,
            artifacts=len(deliverables),
            size=sum(sizes) if len(sizes) == len(deliverables) else None,
            recorded_at=records[-1].at if records else _first_seen(verdict),
            is_adopted=verdict.is_adopted,
            is_retired=verdict.inventory.decisions.release_retirement is not None,
        )
        try:
            self.planner.refuse_misspelt_project(self.store, release.project)
            return replace(standing, checklist=as_checklist(release, verdict.steps_for_report()))
        except LedgerError as error:
            return replace(standing, why=str(error))

    def details(self, standing: Standing) -> ReleaseDetails:
        release = standing.release
        verdict = self._verdict(release)
        places = verdict.places if standing.checklist else []
        incidents = [(e.place.address, incident) for e in places for incident in incidents_at(e)]
        earlier = next(predecessors(release.version, self.store.versions(release.project)), None)
        return ReleaseDetails(
            standing=standing,
            inventory=verdict.inventory,
            deliverables=verdict.building.artifacts,
            timeline=timeline(verdict.inventory.history.visits),
            incidents=sorted(
                incidents, key=lambda pair: (not pair[1].ended_by, pair[1].first_bad_at)
            ),
            previous=Release(release.project, earlier) if earlier and standing.artifacts else None,
        )

    def _verdict(self, release: Release) -> Verdict:
        history = self.store.history(release, visits=True)
        return self.judge.verdict(history, self.planner.plan(history), self.variables)


def _first_seen(verdict: Verdict) -> str:
    visits = verdict.inventory.history.visits
    return min((at for each in visits for at in each.occasions.times.values()), default="")


def _with_changes(
    details: ReleaseDetails, caps: Caps, db: StrPath | None, config: StrPath | None
) -> ReleaseDetails:
    changes, why = None, "the ledger has no earlier version to compare with"
    contents = len(details.inventory.artifacts) <= caps.artifacts_for_members
    try:
        if details.previous:
            release = details.standing.release
            changes = diff(
                details.previous, release, fetch=False, contents=contents, db=db, config=config
            )
            cut = () if contents else ("members are not compared for a release this large",)
            changes = replace(changes, notes=(*cut, *changes.notes))
    except LedgerError as error:
        why = str(error)
    sizes = size_bars(details.deliverables, changes.pairs if changes else ())
    return replace(details, sizes=sizes, changes=changes, no_changes=None if changes else why)
