"""A listing under a release's own names, where the host has others for the same files."""

from collections.abc import Iterable, Iterator

from msgspec import structs

from ledger.core.artifacts import Artifact
from ledger.core.digests import Comparison, compare
from ledger.core.model import escapes
from ledger.sources.protocol import Listing, Offer


def as_recorded(
    listing: Listing, artifacts: Iterable[Artifact], withdrawn: Iterable[str] = ()
) -> Listing:
    """Digests only choose among a name's candidates. Whether the bytes match is for the caller."""
    recorded = {each.name: each for each in artifacts}
    unlisted = [name for name in (*recorded, *withdrawn) if name not in listing.offers]
    candidates = {name: offers for name in unlisted if (offers := [*_candidates(listing, name)])}
    if not candidates:
        return listing

    def has_its_bytes(offer: Offer, name: str) -> bool:
        served = recorded.get(offer.claim.name, offer.claim)
        return name in recorded and compare(served, recorded[name]) is Comparison.AGREE

    chosen = {
        name: offer
        for name, offers in candidates.items()
        for offer in reversed(offers)
        if has_its_bytes(offer, name)
    }
    taken = {each.claim.name for each in chosen.values()} | (recorded.keys() - candidates.keys())
    for name, offers in candidates.items():
        free = [each for each in offers if each.claim.name not in taken]
        if free and name not in chosen:
            chosen[name] = free[0]
            taken.add(free[0].claim.name)
    kept = {name: e for name, e in listing.offers.items() if name in recorded or name not in taken}
    return structs.replace(
        listing, offers=kept | {name: renamed(e, name) for name, e in chosen.items()}
    )


def _candidates(listing: Listing, name: str) -> Iterator[Offer]:
    if escapes(name):  # A build machine's own path is no spelling of a name.
        return
    names = (name, *listing.other_names(name))
    for offers in (listing.offers, listing.delisted):
        yield from (offers[each] for each in names if each in offers)


def renamed(offer: Offer, name: str) -> Offer:
    return structs.replace(offer, claim=structs.replace(offer.claim, name=name))
