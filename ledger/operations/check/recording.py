"""Keeping what a run of `check` saw: in the ledger if it can be, and else in a receipt."""

import shlex
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct, field

from ledger.core.entries import Entry, Record, Round, canonical
from ledger.core.errors import LedgerError
from ledger.core.items import Sighting, Visit
from ledger.core.model import Members
from ledger.operations.check.lookup import PATIENCE
from ledger.operations.check.progress import LocationProgress, first_measurements
from ledger.operations.check.targets import Target
from ledger.operations.record.members import archive_entries, member_lists, members_in
from ledger.operations.shared.examine import Examined
from ledger.store.batches import ItemList, seal
from ledger.store.database import writing
from ledger.store.receipts import unsaved_folder, write_receipt
from ledger.store.visits import as_lists

if TYPE_CHECKING:
    from ledger.contents.read import Contents


class Recording(Struct):
    """One round, for any number of releases. `seen` are the batches that the run had read."""

    began_at: str
    seen: Sequence[str]
    command: str = "check"
    receipts: list[Path] = field(default_factory=list)
    failure: str | None = None
    _entries: list[Entry] = field(default_factory=list)
    _visits: list[Visit] = field(default_factory=list)
    _lists: dict[str, ItemList] = field(default_factory=dict)
    _archives: dict[str, Contents] = field(default_factory=dict)

    def add(
        self, target: Target, progress: Sequence[LocationProgress]
    ) -> tuple[list[Record], Members]:
        """Returns the claims that were measured for the first time, and their members."""
        records, archives = first_measurements(progress)
        self._entries += [
            *target.plans,
            *records,
            *(e for each in progress for e in each.provenance()),
        ]
        self._archives |= archives
        for each in progress:
            sightings, source = each.sightings(), each.location.source
            # A path that names nothing is a slip of the hand, and may be a mistyped secret.
            is_slip = not each.location.alias and source and source.absence()
            if (sightings or each.is_listed) and not is_slip:
                self.add_visit(each.visit(), sightings)
            for foreign in (*each.having("unexpected"), *each.having("mismatch")):
                self.keep_members(foreign.examined)
        return records, members_in(archives)

    def add_visit(
        self, visit: Visit, sightings: Sequence[Sighting], plans: Sequence[Entry] = ()
    ) -> None:
        visit, items = as_lists(visit, sightings)
        self._visits.append(visit)
        self._lists[items.id] = items
        self._entries += plans

    def keep_members(self, served: Examined | None) -> None:
        """They are evidence, which must outlast the file's removal."""
        if served and served.contents and served.measurement.digests:
            self._archives[served.measurement.digests["sha256"]] = served.contents

    def save(self, ledger: Path, folder: Path | None, *, is_urgent: bool) -> None:
        """Sets `failure` instead of raising: a finding must be printed whatever becomes of it."""
        if not self._visits:
            return
        # In one order, whichever download ended first: equal nights must give equal lists.
        visits = ItemList.of(sorted(self._visits, key=lambda e: (e.project, e.version, e.location)))
        entries = [
            *{canonical(e): e for e in self._entries}.values(),
            Round(at=self.began_at, list=visits.id),
        ]
        lists = [*self._lists.values(), visits]
        try:
            if folder:
                self._write_receipt(folder, entries, lists)
                return
            with writing(
                ledger, create=self.command == "watch", patience=PATIENCE if is_urgent else None
            ) as store:
                archives = archive_entries(self._archives, store)
                members = member_lists(self._archives, archives)
                store.append(self.command, [*entries, *archives], chain(lists, members), self.seen)
        except LedgerError as error:
            self.failure = f"these checks were not recorded: {error}. "
            self.failure += self._keep_elsewhere(ledger, entries, lists)
        except KeyboardInterrupt:
            kept = self._keep_elsewhere(ledger, entries, lists)
            self.failure = f"the write of these checks was interrupted. {kept}"
            raise

    def _keep_elsewhere(self, ledger: Path, entries: list[Entry], lists: list[ItemList]) -> str:
        with suppress(LedgerError):
            path = self._write_receipt(unsaved_folder(ledger), entries, lists)
            return f"They are kept in {path}, where they count until the next write takes them in"
        with suppress(LedgerError, OSError):
            path = self._write_receipt(Path(tempfile.mkdtemp(prefix="ledger-")), entries, lists)
            return f"They are kept in a receipt. Run: ledger merge {shlex.quote(str(path))}"
        return "No receipt could be written either, so the checklist knows nothing of them"

    def _write_receipt(self, folder: Path, entries: list[Entry], lists: list[ItemList]) -> Path:
        archives = archive_entries(self._archives, None)
        batch = seal(self.command, [*entries, *archives], seen=self.seen)
        members = member_lists(self._archives, archives)
        self.receipts.append(write_receipt(folder, batch, chain(lists, members)))
        return self.receipts[-1]
