"""A host that lists nothing: is a first release on its way, or is the address mistyped?"""

from collections.abc import Sequence

from ledger.core.findings import Finding
from ledger.judge.publish.step import PlaceVerdict
from ledger.judge.remedies import EDIT_SETTINGS
from ledger.judge.step import standing
from ledger.judge.verdict import Verdict
from ledger.operations.watch.hosts import HostListing, Shelf


def vacancy(listing: HostListing, judged: Sequence[tuple[Shelf, Verdict]]) -> list[Finding]:
    """`judged` are the host's releases, the lowest first. One of them may be in flight."""
    host = listing.host
    is_empty = listing.is_listed and not any(each.listing.offers for each in listing.shelves)
    if not (host.name and is_empty):
        return []
    places = [
        (verdict, each)
        for shelf, verdict in judged
        for each in verdict.places
        if each.place.address == shelf.source.label
    ]
    if any(each.place.evidence.has_found_anything for _, each in places):
        return []  # The address is right, and what has left it is `missing`.
    awaited = [verdict for verdict, each in places if _is_awaited(each)]
    moved = [each.release for each in awaited if _has_matched_at(host.name, each)]
    signed = [each.release for each in awaited if each.inventory.standing_manifests]
    if moved:
        why = f"{moved[-1]} matched at its earlier address"
    elif len(signed) > 1:
        why = f"{signed[-2]} and {signed[-1]} are signed, and due there"
    else:
        return []
    message = (
        f"{host.called} lists nothing of {host.project}, though {why}. Upload the files, or "
        f"correct the source, index or when of location.{host.name}"
    )
    return [Finding("unchecked", message, location=host.called, remedy=EDIT_SETTINGS)]


def _is_awaited(place: PlaceVerdict) -> bool:
    return place.is_owed and bool(place.place.due and standing(place.findings))


def _has_matched_at(name: str, verdict: Verdict) -> bool:
    """At any address that the location has had."""
    plans = (each.entry.plan for each in verdict.inventory.history.plans)
    addresses = {each.address for plan in plans for each in plan.locations if each.name == name}
    places = (each.place for each in verdict.places if each.place.address in addresses)
    return any(each.evidence.has_found_anything for each in places)
