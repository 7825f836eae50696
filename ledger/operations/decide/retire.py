"""Ending the promise to serve a release, a host, or a release at a host; and taking that back."""

import os
from collections.abc import Sequence

from msgspec import Struct, field

from ledger.core.addresses import as_written, is_remote
from ledger.core.entries import Entry, Retirement, Revocation
from ledger.core.errors import LedgerError, did_you_mean
from ledger.core.history import Stored
from ledger.core.model import Release, some_of
from ledger.core.settings.load import load_settings
from ledger.core.text import StrPath
from ledger.judge.verdict import Verdict
from ledger.operations.decide.decision import AmendResult, Grounds
from ledger.operations.shared.context import Network
from ledger.operations.shared.locations import Locator
from ledger.operations.shared.planning import Planner
from ledger.store.database import ledger_path, writing
from ledger.store.strangers import judged_releases
from ledger.store.writer import Writer


class _Host(Struct):
    """What `--at` stands for. `source` is set for a configured location."""

    called: str | None = None
    source: str | None = None
    addresses: set[str] = field(default_factory=set)
    verdicts: list[Verdict] = field(default_factory=list)
    known: set[str] = field(default_factory=set)


def retire(
    release: str | Release | None = None,
    *,
    at: StrPath | None = None,
    reason: str,
    revoke: bool = False,
    by: str | None = None,
    db: StrPath | None = None,
    config: StrPath | None = None,
    network: Network | None = None,
) -> AmendResult:
    """From now on, absence and outages there are no findings. Wrong bytes at a living host are."""
    if release is None and at is None:
        raise LedgerError("name a release, a host with --at, or both")
    spec = None if at is None else os.fspath(at)
    if spec == "":
        raise LedgerError("--at is empty. Is a variable not set?")
    grounds = Grounds.of(reason, by)
    planner = Planner(load_settings(config), (network or Network()).indexes)
    with writing(ledger_path(db)) as store:
        named = None if release is None else store.known(release)
        host = _find(store, planner, named, spec)
        entries: Sequence[Entry]
        if revoke:
            entries = grounds.revoking(_given(store, named, host, spec))
        else:
            entries = [_retirement(named, host, spec, grounds)]
        plans = [
            entry for each in host.verdicts for entry in planner.entries(each.inventory.history)
        ]
        store.append("retire", [*plans, *entries])
    subject = " at ".join(str(each) for each in (named, host.called) if each)
    return AmendResult(release=named, by=grounds.by, subjects=(subject,))


def _find(store: Writer, planner: Planner, named: Release | None, spec: str | None) -> _Host:
    host = _Host()
    for release in [named] if named else judged_releases(store):
        history = store.history(release, visits=True)
        verdict = store.judge.verdict(history, planner.plan(history))
        if spec is None:
            host.verdicts.append(verdict)
            continue
        try:
            _add(host, Locator(verdict, planner), spec)
        except LedgerError:  # One release must not keep a host from being retired for the others.
            if named:
                raise
    return host


def _add(host: _Host, locator: Locator, spec: str) -> None:
    planned = {each.name: each.source for each in locator.verdict.terms.plan.locations}
    address, places = locator.address_of(spec), {each.address: each for each in locator.places}
    host.known |= {each.called for each in places.values()}
    if spec in planned:
        host.called, host.source = spec, planned[spec]
    if address in places or address in locator.origins:
        host.called = host.called or (
            as_written(spec) if "{" in spec and is_remote(spec) else address
        )
        host.addresses.add(address)
        host.verdicts.append(locator.verdict)


def _retirement(
    named: Release | None, host: _Host, spec: str | None, grounds: Grounds
) -> Retirement:
    if spec and not host.called:
        raise LedgerError(
            f"--at names no place at which {named or 'any release'} is planned or was checked."
            f"{did_you_mean(spec, host.known)} There are: {some_of(host.known) or 'none'}"
        )
    return Retirement(
        project=named.project if named else None,
        version=named.version if named else None,
        location=host.called,
        addresses=tuple(sorted(host.addresses)),
        source=host.source,
        reason=grounds.reason,
        by=grounds.by,
        at=grounds.at,
    )


def _given(
    store: Writer, named: Release | None, host: _Host, spec: str | None
) -> list[Stored[Retirement]]:
    revoked = {each.entry.revokes for each in store.stored(Revocation, named)}
    standing = [each for each in store.stored(Retirement, named) if each.id not in revoked]
    found = [
        each
        for each in standing
        if each.entry.location == spec or host.addresses.intersection(each.entry.addresses)
    ]
    if not found:
        raise LedgerError("that is not retired. See ledger sql 'select * from retirements'")
    host.called = host.called or found[0].entry.location
    return found
