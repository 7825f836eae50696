"""One side of a comparison: a release in the ledger, an archive, or all that a source lists."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from threading import Lock
from typing import IO

from ledger.core.artifacts import Artifact
from ledger.core.digests import Comparison, Content, compare
from ledger.core.errors import LedgerError, MismatchError
from ledger.core.findings import Finding
from ledger.core.model import Member, Release
from ledger.core.settings import load_settings
from ledger.core.text import StrPath
from ledger.core.variants import variant_of
from ledger.operations.context import Workshop, own_files
from ledger.sources.local import File, Folder
from ledger.sources.protocol import Offer
from ledger.sources.resolve import open_source, require_present
from ledger.sources.web import Url
from ledger.store.database import reading
from ledger.transfer.measure import measured_file
from ledger.transfer.request import Measurement


@dataclass(frozen=True)
class Item:
    """A file of one side. `offers` gives the places to try for its bytes, only when asked."""

    name: str
    variant: dict[str, str]
    version: str | None
    content: Content
    offers: Callable[[], Iterator[Offer]]
    is_recorded: bool = False
    members: Callable[[], Sequence[Member] | None] = lambda: None

    def open(self, stack: ExitStack, shop: Workshop) -> tuple[Measurement, IO[bytes]] | None:
        """Bytes that are surely this file's. None if those of a recorded file are nowhere."""
        content = self.content
        for offer in self.offers():
            expected = content if content.digests else None
            try:
                opening = measured_file(offer.address, shop.http, content.digests, expected)
                measurement, file = stack.enter_context(opening)
            except LedgerError as error:
                if self.is_recorded:
                    continue
                raise type(error)(f"{self.name}: {error}") from error
            comparison = compare(measurement, content)
            if self.is_recorded and comparison is not Comparison.AGREE:
                continue
            if comparison is Comparison.DIFFER:
                raise MismatchError(f"{self.name} is not served as its host lists it")
            return measurement, file
        return None


@dataclass(frozen=True)
class Side:
    label: str
    items: Sequence[Item]
    is_one_file: bool = False
    findings: Sequence[Finding] = ()


def is_release(spec: str) -> bool:
    project, at, _ = spec[1:].partition("@")
    return bool(at) and ":" not in project and "*" not in spec and not os.path.lexists(spec)


def source_side(spec: str, shop: Workshop, ledger: Path) -> Side:
    source = open_source(spec, shop.http, shop.network.indexes, own_files(ledger))
    require_present(source, spec)
    listing = source.list()
    if not (listing and listing.offers):
        raise LedgerError(f"{source.label} lists no files to compare")
    items = [
        Item(
            name,
            variant_of(name) | (offer.variant or {}),
            listing.release.version if listing.release else None,
            offer.claim,
            partial(iter, [offer]),
        )
        for name, offer in sorted(listing.offers.items())
    ]
    label = spec if isinstance(source, File | Folder) else source.label
    return Side(label, items, isinstance(source, File | Url))


@dataclass
class ReleaseSides:
    """Opens releases. `at` are further places to look for bytes; without `fetch`, none is tried."""

    shop: Workshop
    ledger: Path
    config: StrPath | None
    at: Sequence[str]
    fetch: bool
    _lock: Lock = field(default_factory=Lock)

    def open(self, release: Release) -> Side:
        from ledger.operations.locations import Location, Locator

        with reading(self.ledger) as store:
            history = store.known_history(release)
            checked = {
                each.location for each in store.latest_checks(release) if each.outcome == "ok"
            }
        locator = Locator(history, load_settings(self.config), self.shop)
        places = [*locator.named(self.at), *locator.configured(), *locator.origins()]
        for label in sorted(checked - {each.label for each in places}):
            with suppress(LedgerError):  # Not every label can be opened again.
                places += locator.named([label])
        usable: dict[str, bool] = {}

        def is_usable(place: Location) -> bool:
            with self._lock:
                if place.label not in usable:
                    usable[place.label] = False
                    with suppress(LedgerError):
                        _ = place.source and place.source.list()
                        usable[place.label] = True
                return usable[place.label]

        def offers(artifact: Artifact) -> Iterator[Offer]:
            if not self.fetch:
                return
            for folder in sorted({record.folder for record in artifact.records if record.folder}):
                yield Folder(folder).locate(artifact.name)
            for place in places:
                is_there = any(each is artifact for each in place.expected)
                if is_there and is_usable(place) and (offer := place.locate(artifact)):
                    yield offer

        def members(artifact: Artifact) -> Sequence[Member] | None:
            with reading(self.ledger) as store:
                return store.members(artifact.sha256 or "")

        items = [
            Item(
                each.name,
                each.variant,
                release.version,
                each,
                partial(offers, each),
                True,
                partial(members, each),
            )
            for each in history.deliverables(())
        ]
        return Side(str(release), items, findings=history.conflict_findings(history.records))
