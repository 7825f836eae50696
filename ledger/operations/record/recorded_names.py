"""A file that a host and a build name differently is one artifact, whichever is collected first."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from msgspec import structs

from ledger.core.artifacts import Artifact
from ledger.core.digests import Comparison, compare
from ledger.core.model import Release
from ledger.core.names.conda import SUBDIRS, conda_fields, names_in_channel
from ledger.core.names.npm import registry_name
from ledger.judge.inventory import Inventory
from ledger.operations.record.outcomes import Place
from ledger.operations.record.previews import Packages
from ledger.sources.naming import as_recorded, renamed
from ledger.sources.protocol import Offer
from ledger.store.database import holds_ledger, reading
from ledger.transfer.client import Http
from ledger.transfer.measure import measure


def take_recorded_names(
    places: Sequence[Place], named: Release | None, ledger: Path, packages: Packages
) -> None:
    @cache
    def inventory_of(release: Release) -> Inventory:
        with reading(ledger) as store:
            return Inventory(store.history(store.resolve(release)))

    if not holds_ledger(ledger):
        return
    for place in places:
        if place.origin and (release := named or place.listing.release):
            inventory = inventory_of(release)
            chosen = {each.claim.name: each for each in place.offers}
            listing = structs.replace(place.listing, offers=chosen, delisted={})
            listing = as_recorded(listing, inventory.artifacts, inventory.withdrawn_names)
            place.offers = [*listing.offers.values()]
        elif place.is_local:
            place.offers = [
                _as_hosted(each, packages.release_of(each), named, inventory_of)
                for each in place.offers
            ]


def _as_hosted(
    offer: Offer,
    package: Release | None,
    named: Release | None,
    inventory_of: Callable[[Release], Inventory],
) -> Offer:
    """A package on disk, under the name with which it was collected from a registry or channel."""
    name = offer.claim.name
    if not package:
        return offer
    inventory = inventory_of(named or package)
    if name in inventory.records_by_name:
        return offer
    if not (conda := conda_fields(name)):
        start, names = f"npm:{package.written}@", [registry_name(name, package.written)]
    else:
        start, names = "conda:", [*names_in_channel(SUBDIRS, name)]
    hosted = [e for e in inventory.artifacts if e.name in names and _is_from(e, start)]
    if hosted and conda and not conda.subdir:  # Each platform may have a build of that name.
        measured = measure(offer.address, Http())
        hosted = [each for each in hosted if compare(measured, each) is Comparison.AGREE]
    return renamed(offer, hosted[0].name) if hosted else offer


def _is_from(artifact: Artifact, start: str) -> bool:
    return any((e.origin.source or "").startswith(start) for e in artifact.records if e.origin)
