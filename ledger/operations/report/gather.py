"""Asking the other operations for all that the page says. Nothing here reaches a host."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ledger.core.entries import now
from ledger.core.errors import LedgerError
from ledger.core.history import History
from ledger.core.model import Release
from ledger.core.names.versions import previous_version
from ledger.core.settings.load import Settings, load_settings
from ledger.core.text import StrPath
from ledger.operations.audit import audit
from ledger.operations.checklist import checklist
from ledger.operations.diff.compare import DiffResult, diff
from ledger.operations.query.sql import sql
from ledger.operations.report.charts import size_bars, timeline
from ledger.operations.report.view import Caps, Page, ReleaseDetails, Standing
from ledger.store.database import ledger_path, reading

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
        with suppress(LedgerError):
            why = "the ledger fails its audit"
            unjudged = [Standing(each, why=why) for each in _releases(subject, ledger)]
        return replace(page, standings=unjudged)
    inquiry = _Inquiry(db, config, settings, page.variables, page.caps)
    standings = [inquiry.standing(each) for each in _releases(subject, ledger)]
    standings.sort(key=lambda each: each.recorded_at, reverse=True)
    # The newest is what a reader came for, however many older ones have findings.
    chosen = standings[:1] + sorted(standings[1:], key=lambda each: each.urgency)
    chosen = sorted(chosen[: page.caps.detailed], key=lambda each: each.recorded_at, reverse=True)
    detailed = [inquiry.details(each) for each in chosen]
    with reading(ledger) as store:
        has_moved = tuple(store.heads()) != audited.heads
    return replace(page, standings=standings, detailed=detailed, has_moved=has_moved)


def _releases(subject: Release | None, ledger: Path) -> list[Release]:
    with reading(ledger) as store:
        return [subject] if subject else store.releases()


@dataclass(frozen=True)
class _Inquiry:
    db: StrPath | None
    config: StrPath | None
    settings: Settings
    variables: Mapping[str, str]
    caps: Caps

    def standing(self, release: Release) -> Standing:
        with reading(ledger_path(self.db)) as store:
            history = store.known_history(release)
        deliverables = history.deliverables(self.settings.project(release.project).ignore)
        sizes = [each.size for each in deliverables if each.size is not None]
        standing = Standing(
            release,
            artifacts=len(deliverables),
            size=sum(sizes) if len(sizes) == len(deliverables) else None,
            recorded_at=history.recorded[-1].at,
        )
        try:
            verdict = checklist(release, variables=self.variables, db=self.db, config=self.config)
        except LedgerError as error:
            return replace(standing, why=str(error))
        return replace(standing, checklist=verdict)

    def details(self, standing: Standing) -> ReleaseDetails:
        release = standing.release
        with reading(ledger_path(self.db)) as store:
            history, checks = store.history(release), store.checks(release)
            previous = previous_version(release.version, store.versions(release.project))
        changes, no_changes = self._changes(history, previous)
        deliverables = history.deliverables(self.settings.project(release.project).ignore)
        has_failed = any(check.outcome != "ok" for check in checks)
        return ReleaseDetails(
            standing=standing,
            history=history,
            deliverables=deliverables,
            timeline=timeline(checks),
            incidents=sql("incidents", release=release, db=self.db).rows if has_failed else (),
            sizes=size_bars(deliverables, changes.pairs if changes else ()),
            changes=changes,
            no_changes=no_changes,
        )

    def _changes(
        self, history: History, previous: str | None
    ) -> tuple[DiffResult | None, str | None]:
        if previous is None:
            return None, "the ledger has no earlier version to compare with"
        contents = len(history.artifacts) <= self.caps.artifacts_for_members
        try:
            changes = diff(
                Release(history.release.project, previous),
                history.release,
                fetch=False,
                contents=contents,
                db=self.db,
                config=self.config,
            )
        except LedgerError as error:
            return None, str(error)
        cut = () if contents else ("members are not compared for a release this large",)
        return replace(changes, notes=(*cut, *changes.notes)), None
