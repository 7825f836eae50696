"""A recorded release as one side of a comparison, and the places where its bytes may still be."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from threading import Lock

from ledger.core.addresses import is_remote
from ledger.core.artifacts import Artifact
from ledger.core.clock import now
from ledger.core.errors import LedgerError
from ledger.core.findings import Finding
from ledger.core.model import Member, Release, plural
from ledger.core.names.variants import variant_of
from ledger.core.settings.load import load_settings
from ledger.core.settings.search import project_folder
from ledger.core.text import StrPath
from ledger.judge.publish.places import Place
from ledger.judge.verdict import Judge
from ledger.operations.diff.files import Item, Side
from ledger.operations.shared.context import Fetcher
from ledger.operations.shared.locations import Location, Locator
from ledger.operations.shared.planning import Planner
from ledger.sources.local import Folder
from ledger.sources.protocol import Offer
from ledger.store.database import ledger_path, reading


def release_side(
    release: Release,
    fetcher: Fetcher,
    db: StrPath | None,
    config: StrPath | None,
    *,
    at: Sequence[str] | None,
    with_labels: bool,
) -> Side:
    """`at` are further places to look for bytes; if it is None, none is tried at all."""
    ledger = ledger_path(db)
    with reading(ledger) as store:
        planner = Planner(load_settings(config), fetcher.network.indexes, fetcher.http)
        history = store.known_history(release, visits=at is not None)
        verdict = Judge(store, now()).verdict(history, planner.plan(history))
        inventory, release = verdict.inventory, history.release
        listed = {a.sha256 for a in inventory.artifacts if a.sha256 and store.archive(a.sha256)}
        places = None if at is None else _Places(Locator(verdict, planner), at)
    artifacts = inventory.deliverables(())
    items = [
        Item(
            name=each.name,
            variant=each.variant if with_labels else _without_labels(each),
            version=release.version,
            content=each,
            offers=partial(places.offers, each) if places else tuple,
            is_recorded=True,
            members=partial(_members, ledger, each.sha256 if each.sha256 in listed else None),
        )
        for each in artifacts
    ]
    findings = inventory.conflicts()
    if not items:
        findings.append(Finding("unmeasured", f"{release} has no artifact left to compare"))
    claimed = sum(not each.measured for each in artifacts)
    notes = [f"{release}: {plural(claimed, 'artifact')} only claimed, never measured"]
    return Side(str(release), items, findings=findings, notes=notes if claimed else ())


def _without_labels(artifact: Artifact) -> dict[str, str]:
    labels = {key for record in artifact.records for key in record.labels}
    unlabelled = {key: value for key, value in artifact.variant.items() if key not in labels}
    return variant_of(artifact.name) | unlabelled


def _members(ledger: Path, sha256: str | None) -> Sequence[Member] | None:
    """Loaded for one pair at a time, as all of a large release's would not fit in memory."""
    if sha256 is None:
        return None
    with reading(ledger) as store:
        return store.members(sha256)


class _Places:
    """No location is asked for anything until some artifact's bytes are wanted from it."""

    def __init__(self, locator: Locator, at: Sequence[str]) -> None:
        locations = locator.named(at)
        # What the ledger remembers cannot always be opened again, and is only a hint.
        with suppress(LedgerError):
            locations += locator.origins.values()
        with suppress(LedgerError):
            for place in locator.places:
                if place.name or place.evidence.has_found_anything:
                    with suppress(LedgerError):
                        locations += _opened(locator, place)
        self._locations = [(each, {one.name for one in each.expected}) for each in locations]
        self._inventory = locator.verdict.inventory
        self._is_listed: dict[int, bool] = {}
        self._lock = Lock()

    def offers(self, artifact: Artifact) -> Iterator[tuple[str, Offer]]:
        for path in sorted({record.folder for record in artifact.records if record.folder}):
            folder = Folder(str(project_folder() / path))
            yield folder.label, folder.locate(artifact.name)
        for position, (location, names) in enumerate(self._locations):
            is_there = artifact.name in names and self._is_usable(position)
            if is_there and (offer := location.locate(artifact.name)):
                yield location.label, offer

    def _is_usable(self, position: int) -> bool:
        location = self._locations[position][0]
        # Two locations may share a label, yet each has a source of its own that must be listed.
        with self._lock:
            if position not in self._is_listed:
                self._is_listed[position] = False
                with suppress(LedgerError):
                    location.read_listing(self._inventory)
                    self._is_listed[position] = True
            return self._is_listed[position]


def _opened(locator: Locator, place: Place) -> list[Location]:
    """A folder will do here: bytes are used only if they have the recorded digest."""
    if place.name or is_remote(place.address):
        return list(filter(None, [locator.host(place)]))
    return locator.named([str(project_folder() / place.address)])
