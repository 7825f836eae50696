"""What one listing says against one release. Only what is amiss is an observation."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress

from msgspec import Struct, structs

from ledger.core.artifacts import Artifact
from ledger.core.digests import Comparison, compare, describe
from ledger.core.errors import NotThereError
from ledger.core.manifest import EXPORT_FILES
from ledger.core.model import Claim, Release
from ledger.core.names.globs import matches
from ledger.core.names.look_alikes import UPLOAD_ATTESTATION
from ledger.judge.inventory import Inventory
from ledger.judge.publish.places import Place
from ledger.operations.check.lookup import Lookup
from ledger.operations.check.observations import Observation, moved_tag
from ledger.operations.check.report import THIS_RUN
from ledger.operations.watch.hosts import Shelf
from ledger.sources.protocol import Offer
from ledger.store.strangers import Served

_QUIET = ("ok", "unchecked")


def is_as_it_was(shelf: Shelf, served: Mapping[str, Served]) -> bool:
    """Whether it is sure, without the judge, that the listing has nothing to tell."""
    offers = shelf.listing.offers
    if shelf.listing.pin or offers.keys() - EXPORT_FILES != served.keys():
        return False
    return all(
        (claim := offers[name].claim).digests.get("sha256", "") == sha256
        and state in _QUIET
        and "yanked" not in claim.details
        and (claim.size is None or size in (None, claim.size))
        for name, (state, sha256, size) in served.items()
    )


def listed_as(offer: Offer) -> Claim:
    """What the host says of a file. For one in a folder, that includes its size."""
    if isinstance(offer.address, str):
        with suppress(OSError):
            return structs.replace(offer.claim, size=os.path.getsize(offer.address))
    return offer.claim


class Comparing(Struct, frozen=True):
    """Where releases share an address, only one of them `has_strangers`."""

    shelf: Shelf
    inventory: Inventory
    place: Place
    lookup: Lookup
    has_strangers: bool

    def observations(self) -> Iterator[Observation]:
        offers, inventory = self.shelf.listing.offers, self.inventory
        listed = {n: e for n, e in offers.items() if not isinstance(e.address, NotThereError)}
        contents: dict[str, list[Artifact]] = {}
        for each in inventory.artifacts:
            contents.setdefault(each.name, []).append(each)
        for name in sorted(listed.keys() & contents.keys()):
            yield from self._of_recorded(contents[name], listed[name])
        unlisted = (each for each in inventory.artifacts if each.name not in listed)
        yield from map(self._gone, filter(self._has_left, unlisted))
        ignore = self.shelf.host.ignore if self.shelf.host.pinned else self.place.ignore
        others = [
            listed[name]
            for name in sorted(listed.keys() - contents.keys())
            if name.rpartition("/")[2] not in EXPORT_FILES
            and name.removesuffix(UPLOAD_ATTESTATION) not in contents
            and not matches(name, ignore, inventory.release.version)
            and (self.has_strangers or name in inventory.withdrawn_names)
        ]
        known = self.lookup.records_named([each.claim.name for each in others])
        # A file of another release is no stranger. Under a version that was never recorded,
        # a digest must show that; otherwise the name is enough.
        alike = [Comparison.AGREE, *([Comparison.INCOMPARABLE] if inventory.artifacts else [])]
        for offer in others:
            if not any(
                Release(each.project, each.version) != inventory.release
                and compare(each, listed_as(offer)) in alike
                for each in known[offer.claim.name]
            ):
                yield self._of_unrecorded(offer)

    def _of_recorded(self, contents: list[Artifact], offer: Offer) -> Iterator[Observation]:
        claim, artifact, pin = listed_as(offer), contents[0], self.shelf.listing.pin
        if pin and (moved := moved_tag(artifact, pin)):
            yield Observation(claim.name, "mismatch", moved, artifact, offer)
        elif all(compare(each, claim) is Comparison.DIFFER for each in contents):
            message = f"recorded as {describe(artifact)}, but listed as {describe(claim)}"
            yield Observation(claim.name, "mismatch", message, artifact, offer)
        elif "yanked" in claim.details and not artifact.was_yanked:
            yield Observation(claim.name, "yanked", None, artifact, offer)

    def _has_left(self, artifact: Artifact) -> bool:
        """Whether an unlisted file was once there. If not, it is still on its way."""
        source, evidence, inventory = self.shelf.source, self.place.evidence, self.inventory
        batches = [
            each.batch
            for each in inventory.records_by_name[artifact.name]
            if (origin := each.entry.origin) and source.spec
            if (origin.source, origin.index) == (source.spec, source.index)
        ]
        if match := evidence.last_match(artifact.name, artifact.sha256):
            batches += evidence.visits[match.visit].occasions.batches[:1]
        # What was recorded since this run began may be newer than its listing.
        was_there = any(inventory.saw(THIS_RUN, each) for each in batches)
        # A folder's listing leaves out hidden files.
        offer = source.locate(artifact.name) if source.is_local else None
        is_hidden = offer and isinstance(offer.address, str) and os.path.exists(offer.address)
        return was_there and not is_hidden

    def _gone(self, artifact: Artifact) -> Observation:
        moved = self.shelf.listing.pin and moved_tag(artifact, self.shelf.listing.pin)
        outcome = "mismatch" if moved else "missing"
        return Observation(artifact.name, outcome, moved or "no longer listed", artifact)

    def _of_unrecorded(self, offer: Offer) -> Observation:
        name, sha256 = offer.claim.name, offer.claim.digests.get("sha256")
        old = self.inventory.withdrawn_names.get(name)
        if old is None:
            return Observation(name, "unexpected", "listed, but never recorded", None, offer)
        if sha256 and any(old) and sha256 not in old:
            message = f"withdrawn, and now listed as {describe(offer.claim)}, which it never was"
            return Observation(name, "mismatch", message, None, offer)
        reason = self.inventory.decisions.withdrawals_by_name[name][-1].entry.reason
        message = f"still served, though it was withdrawn: {reason}"
        return Observation(name, "unexpected", message, None, offer)
