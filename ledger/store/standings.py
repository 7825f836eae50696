"""Reading back the judge's stored answer for a release, where judging it again would be slow."""

import msgspec

from ledger.core.findings import Finding
from ledger.core.model import Release
from ledger.judge.step import STEPS, StepVerdict
from ledger.store.derived.rows import Row
from ledger.store.derived.tables import outdated
from ledger.store.reader import Reader

_OF_RELEASE = "WHERE project = ? AND version = ? ORDER BY position"


def freshly_judged(store: Reader, now: str) -> set[Release]:
    """The releases whose stored verdict is the one that their recorded plan gives `now`."""
    if store.format < 2 or store.unsaved:
        return set()
    rows = store.connection.execute("SELECT project, version FROM main.judged")
    return {Release(*row) for row in rows} - outdated(store, now)


def stored_steps(store: Reader, release: Release) -> dict[str, StepVerdict]:
    """Summaries, notes and remedies are not stored."""
    query = (
        "SELECT step, code, message, name, location, variant, reason, decided_by, sha256, since,"
        f" rule FROM main.step_findings {_OF_RELEASE}"
    )
    found: dict[str, list[Finding]] = {step: [] for step in STEPS}
    for row in store.connection.execute(query, (release.project, release.version)):
        step, code, message, name, location, variant, reason, by, sha256, since, rule = row
        variant = variant and msgspec.json.decode(variant)
        subject = {"name": name, "location": location, "variant": variant, "sha256": sha256}
        facts = {"reason": reason, "by": by, "since": since, "rule": rule}
        found[step].append(Finding(code, message, release=release, step=step, **subject, **facts))
    return {step: StepVerdict(every_finding=tuple(each)) for step, each in found.items()}


def stored_incidents(store: Reader, release: Release) -> list[Row]:
    """As `incident_rows` gave them."""
    query = (
        "SELECT location, names, outcomes, last_good_at, first_bad_at, mended_at, ended_by"
        f" FROM main.release_incidents {_OF_RELEASE}"
    )
    return store.connection.execute(query, (release.project, release.version)).fetchall()
