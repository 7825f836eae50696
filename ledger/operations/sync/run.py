"""Syncing: the union of a ledger and its home, on both sides."""

import os
from dataclasses import dataclass
from pathlib import Path

from ledger.core.errors import LedgerError
from ledger.core.findings import Finding, Result
from ledger.core.settings.load import load_settings
from ledger.core.text import StrPath
from ledger.homes import layout
from ledger.homes.protocol import Home
from ledger.homes.resolve import FORMS, label_of, open_home
from ledger.operations.shared.context import Network, Progress
from ledger.operations.sync.alarms import alarms
from ledger.operations.sync.give import Given, give, remember_given
from ledger.operations.sync.holdings import Holdings
from ledger.operations.sync.memory import Seen, recall
from ledger.operations.sync.take import holds, take
from ledger.store.batches import Part
from ledger.store.database import holds_ledger, ledger_path, reading, writing
from ledger.store.spool import Spool
from ledger.transfer.client import Http


@dataclass(frozen=True, kw_only=True)
class SyncResult(Result):
    """`pulled` batches were new to the ledger and `pushed` to the home. It now has `batches`."""

    home: str
    pulled: int = 0
    pushed: int = 0
    batches: int = 0


def sync(
    home: StrPath | None = None,
    *,
    pull: bool = False,
    db: StrPath | None = None,
    config: StrPath | None = None,
    network: Network | None = None,
    progress: Progress | None = None,
) -> SyncResult:
    """Take what the home has and, unless `pull`, add what it lacks."""
    network, progress = network or Network(), progress or Progress()
    text, root = _named_home(home, config)
    ledger = ledger_path(db)
    with (
        Http(network.timeout, progress.notify) as http,
        open_home(text, root, http, network.timeout) as opened,
        Spool[Part]() as parts,
    ):
        if Path(opened.identity, layout.DATABASE) == Path(os.path.realpath(ledger)):
            raise LedgerError(f"{ledger} cannot lie in its own home. Name a folder beside it")
        # Memory comes before the listing, or it could hold a pack that is newer than the listing.
        holdings = Holdings(_remembered(ledger, opened), parts)
        holdings.read(opened, progress)
        if pull and not (holdings.files or holdings.remembered):
            opened.require_plausible()
        return _join(ledger, opened, label_of(text), holdings, pull)


def _named_home(home: StrPath | None, config: StrPath | None) -> tuple[str, Path]:
    """With the folder that it starts from."""
    if home is not None:
        return os.fspath(home), Path()
    settings = load_settings(config)
    if settings.home is None:
        raise LedgerError(f"there is no home. Name {FORMS}, or set home in ledger.toml")
    return settings.home, Path(settings.root)


def _remembered(ledger: Path, home: Home) -> dict[str, Seen]:
    """Also takes in the receipts that a check left beside the ledger, so that they travel too."""
    if not holds_ledger(ledger):
        return {}
    with reading(ledger) as reader:
        if not reader.unsaved:
            return recall(reader, home)
    with writing(ledger) as writer:
        return recall(writer, home)


def _join(ledger: Path, home: Home, label: str, holdings: Holdings, pull: bool) -> SyncResult:
    pulled = take(ledger, home, holdings)
    lost, here, batches = holdings.lost(), set[str](), 0
    if holds_ledger(ledger):
        with reading(ledger) as reader:
            here = {each for each in lost if holds(reader, each)}
            batches = len(reader.batch_ids())
    given, failures = Given(), []
    try:
        if batches and not pull:
            given = give(ledger, home, holdings)
            remember_given(ledger, home, given)
    except LedgerError as error:
        if not (error.code or lost or holdings.damage):  # Nothing may hide an alarm.
            raise
        failures.append(Finding(error.outcome, str(error), location=label))
    notes = []
    if not (holdings.files or lost or failures):
        notes.append(f"{label} held nothing: it is a new home, unless its name is mistyped")
    return SyncResult(
        home=label,
        pulled=pulled,
        pushed=given.batches,
        batches=batches,
        findings=(*alarms(label, holdings, here, given), *failures),
        notes=tuple(notes),
    )
