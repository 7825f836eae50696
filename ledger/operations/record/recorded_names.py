"""Collecting from a host what the release has under another name adds no second artifact."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ledger.core.model import Release
from ledger.judge.inventory import Inventory
from ledger.operations.record.outcomes import Place
from ledger.sources.naming import as_recorded
from ledger.store.database import holds_ledger, reading


def take_recorded_names(places: Sequence[Place], named: Release | None, ledger: Path) -> None:
    for place in places:
        release = named or place.listing.release
        if not (place.origin and release and holds_ledger(ledger)):
            continue
        with reading(ledger) as store:
            inventory = Inventory(store.history(store.resolve(release)))
        chosen = {each.claim.name: each for each in place.offers}
        listing = replace(place.listing, offers=chosen, delisted={})
        listing = as_recorded(listing, inventory.artifacts, inventory.withdrawn_names)
        place.offers = [*listing.offers.values()]
