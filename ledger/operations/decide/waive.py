"""Accepting findings."""

from collections.abc import Mapping

from ledger.core.entries import Waiver, now
from ledger.core.errors import LedgerError, did_you_mean
from ledger.core.findings import WAIVABLE
from ledger.core.history import History
from ledger.core.model import Release, required_text, storable
from ledger.core.settings.spelling import intended_key, intended_value
from ledger.core.text import StrPath
from ledger.operations.decide.decision import AmendResult, author
from ledger.operations.record.save import parse_labels
from ledger.store.database import ledger_path, writing


def waive(
    release: str | Release,
    code: str,
    *,
    reason: str,
    name: str | None = None,
    variant: Mapping[str, str] | None = None,
    by: str | None = None,
    db: StrPath | None = None,
) -> AmendResult:
    """Accept the findings of one code whose name fits a glob, or whose variant has these values."""
    if code not in WAIVABLE:
        hint = did_you_mean(code, WAIVABLE)
        raise LedgerError(f"{code} cannot be waived; only {', '.join(WAIVABLE)} can.{hint}")
    if not (name or variant):
        raise LedgerError("say what is waived, with --name GLOB or --variant KEY=VALUE")
    release, person = Release.parse(release), author(by)
    entry = Waiver(
        project=release.project,
        version=release.version,
        code=code,
        glob=storable(name, "--name") if name else None,
        variant=parse_labels(variant, "--variant"),
        reason=required_text(reason, "--reason"),
        by=person,
        at=now(),
    )
    with writing(ledger_path(db)) as store:
        _refuse_misspelt_variant(entry.variant, store.known_history(release))
        store.append("waive", [entry])
    return AmendResult(release=release, by=person)


def _refuse_misspelt_variant(variant: Mapping[str, str], history: History) -> None:
    """Such a waiver would excuse nothing, and stay in every manifest of the release."""
    recorded = {pair for each in history.artifacts for pair in each.variant.items()}
    for key, value in sorted(variant.items() - recorded):
        axis = intended_key(key) or key
        meant = (axis, intended_value(axis, value) or value)
        if meant != (key, value):
            raise LedgerError(f"no artifact has {key}={value}. Did you mean {'='.join(meant)}?")
