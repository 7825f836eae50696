"""What the sources that can be listed have in common."""

from collections.abc import Callable, Iterable, Mapping

from msgspec import structs

from ledger.core.digests import Comparison, compare
from ledger.core.errors import LedgerError, NotThereError, UnreachableError
from ledger.core.model import storable
from ledger.core.names.versions import version_order
from ledger.sources.protocol import Listing, Offer, Source

MAX_LINKS_OF_A_NAME = 16


class ListedSource(Source):
    """A source that serves exactly what its latest listing names."""

    def __init__(self, spec: str, fetch: Callable[[], Listing], index: str | None = None) -> None:
        self.spec = spec
        self.index = index
        self.label = f"{spec} at {index}" if index else spec
        self._fetch = fetch
        self._offers: Mapping[str, Offer] = {}

    def list(self) -> Listing:
        listing = self._fetch()
        self._offers = listing.offers
        return listing

    def locate(self, name: str) -> Offer | None:
        return self._offers.get(name)


def by_name(offers: Iterable[Offer], what: str) -> dict[str, Offer]:
    """The offers, sorted by name. A name may repeat only for what may be the same bytes."""
    named: dict[str, Offer] = {}
    for offer in offers:
        name = offer.claim.name
        try:
            storable(name, "the name")
        except LedgerError as error:
            raise UnreachableError(f"{what} is malformed: {error}") from error
        if not name:
            raise UnreachableError(f"{what} is malformed: a file has no name. Tell its operator")
        earlier = named.setdefault(name, offer)
        if earlier is not offer:
            named[name] = _with_copy(earlier, offer, what)
    return dict(sorted(named.items()))


def _with_copy(earlier: Offer, offer: Offer, what: str) -> Offer:
    """The link with the most digests, and the others as its copies. In a tie the last, as pip."""
    name, known = offer.claim.name, (structs.replace(earlier, copies=()), *earlier.copies)
    if any(compare(each.claim, offer.claim) is Comparison.DIFFER for each in known):
        raise UnreachableError(
            f"{what} names {name} twice, with different contents. Remove one of them"
        )
    links = [offer, *(e for e in known if (e.claim, e.address) != (offer.claim, offer.address))]
    if len(links) > MAX_LINKS_OF_A_NAME:
        raise UnreachableError(f"{what} links {name} over {MAX_LINKS_OF_A_NAME} times. Keep one")
    best, *copies = sorted(links, key=lambda each: -len(each.claim.digests))
    return structs.replace(best, copies=tuple(copies))


def no_such_version(index: str, project: str, wanted: str, known: Iterable[str]) -> NotThereError:
    """The error for a version that an index lacks, naming its neighbours there."""
    ordered = sorted({*known, wanted}, key=version_order)
    place = ordered.index(wanted)
    nearest = ordered[max(place - 3, 0) : place] + ordered[place + 1 : place + 3]
    hint = f"The nearest are {', '.join(nearest)}" if nearest else "It lists no version at all"
    return NotThereError(f"{index} has no version {wanted} of {project}. {hint}")
