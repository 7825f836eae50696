"""Accepting findings, and taking that back."""

import os
from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct

from ledger.core.entries import Entry, Subject, Waiver, canonical
from ledger.core.errors import LedgerError, did_you_mean
from ledger.core.findings import WAIVABLE, Finding
from ledger.core.history import Stored
from ledger.core.model import Release, describe_variant, some_of, storable
from ledger.core.names.globs import with_version
from ledger.core.names.variants import variant_of
from ledger.core.settings.load import load_settings
from ledger.core.settings.spelling import intended_key, intended_value
from ledger.core.text import StrPath
from ledger.judge.build.commits import waived_into
from ledger.judge.decisions import picks, subject_of
from ledger.judge.step import standing
from ledger.judge.verdict import Verdict
from ledger.operations.decide.decision import AmendResult, Grounds
from ledger.operations.record.save import parse_labels
from ledger.operations.shared.context import Network, several
from ledger.operations.shared.locations import Locator
from ledger.operations.shared.planning import Planner
from ledger.store.database import ledger_path, writing


class _Choice(Struct, frozen=True):
    code: str
    glob: str | None
    variant: dict[str, str]
    address: str | None
    rule: str | None

    def fits(self, subject: Subject, variant: dict[str, str] | None) -> bool:
        is_there = self.address in (None, subject.location) and self.rule in (None, subject.rule)
        return is_there and picks(subject, variant, [self.glob] if self.glob else [], self.variant)

    def __str__(self) -> str:
        parts = (
            self.glob,
            describe_variant(self.variant),
            self.address and f"at {self.address}",
            self.rule and f"with the rule {self.rule}",
        )
        return " ".join(filter(None, parts))


def waive(
    release: str | Release,
    code: str,
    *,
    reason: str,
    name: str | Iterable[str] | None = None,
    variant: Mapping[str, str] | None = None,
    at: StrPath | None = None,
    rule: str | None = None,
    revoke: bool = False,
    variables: Mapping[str, str] | None = None,
    commit: str | None = None,
    by: str | None = None,
    db: StrPath | None = None,
    config: StrPath | None = None,
    network: Network | None = None,
) -> AmendResult:
    """Excuse today's findings of one code, picked by name, variant, location or rule."""
    if code not in WAIVABLE:
        hint = did_you_mean(code, WAIVABLE)
        raise LedgerError(f"{code} cannot be waived; only {', '.join(WAIVABLE)} can.{hint}")
    if not (name or variant or at or rule):
        raise LedgerError(
            "say what is waived: --name GLOB, --variant KEY=VALUE, --at LOCATION or --rule RULE"
        )
    grounds, values = Grounds.of(reason, by), parse_labels(variant, "--variant")
    globs = [storable(each, "--name") for each in several(name or ())]
    planner = Planner(load_settings(config), (network or Network()).indexes)
    with writing(ledger_path(db)) as store:
        verdict = planner.verdict(store, release, variables, commit)
        address = Locator(verdict, planner).address_of(os.fspath(at)) if at else None
        spelt: list[str | None] = [with_version(each, verdict.release.version) for each in globs]
        choices = [_Choice(code, glob, values, address, rule) for glob in spelt or [None]]
        if revoke:
            given = {e.id: e for each in choices for e in _given(verdict, each)}
            waivers = [each.entry for each in given.values()]
            entries: Sequence[Entry] = grounds.revoking(list(given.values()))
        else:
            entries = waivers = [w for each in choices if (w := _waiver(verdict, each, grounds))]
        if entries:
            store.append(
                "waive", [*planner.entries(verdict.inventory.history, variables), *entries]
            )
    subjects = dict.fromkeys(text for each in waivers for text in _described(each))
    notes = () if entries else ("that is waived already",)
    return AmendResult(
        release=verdict.release, by=grounds.by, subjects=tuple(subjects), notes=notes
    )


def _waiver(verdict: Verdict, choice: _Choice, grounds: Grounds) -> Waiver | None:
    """None if all that it would excuse is excused already."""
    counting, elsewhere = _findings(verdict, choice)
    fitting = [each for each in counting if choice.fits(subject_of(each), each.variant)]
    fitting = fitting or [e for e in elsewhere if choice.fits(subject_of(e), e.variant)]
    if not fitting:
        raise LedgerError(_why_nothing_fits(verdict, choice, standing([*counting, *elsewhere])))
    commit = verdict.commit if choice.code == "other-commit" and not choice.address else None
    unexcused = [*standing(fitting)]
    if commit:  # An earlier waiver excuses the bytes, and does not make them this commit's.
        known = waived_into(verdict.inventory, commit)
        unexcused += [e for e in fitting if e.step == "build" and (e.name, e.sha256) not in known]
    covers = {canonical(each): each for each in map(subject_of, unexcused)}
    if not covers:
        return None
    return Waiver(
        project=verdict.release.project,
        version=verdict.release.version,
        code=choice.code,
        glob=choice.glob,
        variant=choice.variant,
        covers=tuple(covers.values()),
        commit=commit,
        reason=grounds.reason,
        by=grounds.by,
        at=grounds.at,
    )


def _findings(verdict: Verdict, choice: _Choice) -> tuple[list[Finding], list[Finding]]:
    """Those of the checklist, and those that only a check of some other place shows."""
    built = () if choice.address else verdict.build.every_finding
    others = (
        each for place in verdict.places if not place.place.is_host for each in place.files.states
    )
    return (
        [each for each in (*built, *verdict.publish.every_finding) if each.code == choice.code],
        [each.finding for each in others if each.finding and each.finding.code == choice.code],
    )


def _why_nothing_fits(verdict: Verdict, choice: _Choice, others: Sequence[Finding]) -> str:
    for key, value in choice.variant.items():
        axis = intended_key(key) or key
        meant = (axis, intended_value(axis, value) or value)
        if meant != (key, value):
            return f"no finding has {key}={value}. Did you mean {'='.join(meant)}?"
    there = f"There are: {some_of({_text(subject_of(e)) for e in others})}" if others else ""
    return (
        f"no {choice.code} finding of {verdict.release} fits {choice}, and a waiver excuses only "
        f"what has been found. {there or 'Run ledger checklist, or ledger check, first'}"
    )


def _given(verdict: Verdict, choice: _Choice) -> list[Stored[Waiver]]:
    variants = {each.name: each.variant for each in verdict.inventory.artifacts}

    def fits(waiver: Waiver) -> bool:
        picked = (choice.glob, choice.variant, choice.address, choice.rule)
        if (waiver.glob, waiver.variant, None, None) == picked:
            return True
        return any(
            choice.fits(each, variants.get(each.name or "") or variant_of(each.name or ""))
            for each in waiver.covers
        )

    waivers = verdict.inventory.decisions.waivers
    if found := [each for each in waivers if each.entry.code == choice.code and fits(each.entry)]:
        return found
    known = some_of([text for each in waivers for text in _described(each.entry)]) or "none"
    raise LedgerError(f"no waiver of {verdict.release} fits {choice}. Its waivers: {known}")


def _described(waiver: Waiver) -> list[str]:
    picked = " ".join(filter(None, (waiver.glob, describe_variant(waiver.variant))))
    return [f"{waiver.code} {text}" for text in list(map(_text, waiver.covers)) or [picked]]


def _text(subject: Subject) -> str:
    where = f" at {subject.location}" if subject.location else ""
    rule = f" ({subject.rule})" if subject.rule else ""
    return (subject.name or describe_variant(subject.cell)) + where + rule
