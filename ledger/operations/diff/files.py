"""One side of a comparison: its files, and how to get bytes that are surely theirs."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import IO

from msgspec import Struct

from ledger.core.addresses import resembles_address
from ledger.core.digests import Comparison, Content, compare
from ledger.core.errors import LedgerError, MismatchError, NotThereError
from ledger.core.findings import Finding
from ledger.core.model import Member, Release
from ledger.core.names.variants import variant_of
from ledger.core.text import StrPath
from ledger.operations.shared.context import Fetcher, own_files
from ledger.sources.protocol import Offer
from ledger.sources.resolve import open_source, require_present
from ledger.transfer.measure import measured_file
lazy from ledger.store.database import ledger_path


class _LostError(NotThereError):
    """A host lists a file and does not serve it, which is the host's fault and not the user's."""

    code = "missing"


class Item(Struct, frozen=True):
    """A file of one side. `offers` gives the places to try for its bytes, with their labels."""

    name: str
    variant: dict[str, str]
    version: str | None
    content: Content
    offers: Callable[[], Iterable[tuple[str, Offer]]]
    is_recorded: bool = False
    is_listed: bool = False
    members: Callable[[], Sequence[Member] | None] = lambda: None

    def open(
        self, files: ExitStack, fetcher: Fetcher, notes: list[str]
    ) -> tuple[Content, IO[bytes]] | None:
        """A source must serve what it lists. A recorded file may be nowhere, which gives None."""
        for place, offer in self.offers():
            try:
                return self._open_at(offer, files, fetcher)
            except LedgerError as error:
                if self.is_listed and isinstance(error, NotThereError):
                    raise _LostError(f"{place} lists {self.name}, but: {error}") from error
                if not self.is_recorded:
                    raise type(error)(f"{self.name}: {error}") from error
                if not isinstance(error, NotThereError):
                    notes.append(f"{self.name} at {place} was not used: {error}")
        return None

    def _open_at(
        self, offer: Offer, files: ExitStack, fetcher: Fetcher
    ) -> tuple[Content, IO[bytes]]:
        known = self.content
        with ExitStack() as trial:
            measurement, file = trial.enter_context(
                measured_file(
                    offer.address, fetcher.http, known.digests, known if known.digests else None
                )
            )
            comparison = compare(measurement, known)
            if comparison is Comparison.DIFFER:
                whose = "were recorded" if self.is_recorded else "its host lists"
                raise MismatchError(f"it has other bytes than {whose}")
            if self.is_recorded and comparison is not Comparison.AGREE:
                raise LedgerError("no strong digest is recorded to verify it with")
            files.enter_context(trial.pop_all())
        return measurement, file


class Side(Struct, frozen=True):
    label: str
    items: Sequence[Item]
    is_one_file: bool = False
    findings: Sequence[Finding] = ()
    notes: Sequence[str] = ()


def release_named(given: StrPath | Release) -> Release | None:
    """None for a source. A file that exists wins over a release of the same name."""
    if not isinstance(given, str):
        return given if isinstance(given, Release) else None
    project, at, _ = given[1:].partition("@")
    is_release = at and ":" not in project and "*" not in given and not os.path.lexists(given)
    return Release.parse(given) if is_release and not resembles_address(given) else None


def source_side(spec: str, fetcher: Fetcher, db: StrPath | None) -> Side:
    no_artifacts = frozenset[str]()
    if not os.path.isfile(spec):  # Comparing two files should not wait for the store to load.
        no_artifacts = own_files(ledger_path(db))
    source = open_source(spec, fetcher.http, fetcher.network.indexes, no_artifacts)
    require_present(source)
    listing = source.list()
    if listing is None:
        raise LedgerError(f"{source.label} cannot be listed. Name one file, or use ledger check")
    if not listing.offers:
        raise LedgerError(f"{source.label} lists no files to compare")
    label = spec if source.is_local else source.label
    items = [
        Item(
            name=name,
            variant=variant_of(name) | (offer.variant or {}),
            version=listing.release.version if listing.release else None,
            content=offer.claim,
            offers=partial(iter, [(label, offer)]),
            is_listed=not source.is_one_file,
        )
        for name, offer in sorted(listing.offers.items())
    ]
    notes = [f"{label}: {note}" for note in listing.notes]
    return Side(label, items, source.is_one_file, notes=notes)
