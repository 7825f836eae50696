"""What `collect` reads of a few files before it measures them all."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

from ledger.core.errors import LedgerError
from ledger.core.model import Release
from ledger.judge.build.checksums import names_meant
from ledger.operations.shared.checksum_files import is_checksum_file
from ledger.operations.shared.context import Fetcher
from ledger.operations.shared.examine import examine
from ledger.sources.protocol import Offer
lazy from ledger.contents.read import own_package

_PACKAGES = (".conda", ".tar.bz2", ".tgz")


def algorithms_listed(offers: Sequence[Offer], fetcher: Fetcher) -> dict[str, set[str]]:
    """By name, the digests that the checksum files among `offers` state, and so need computing."""

    def read(offer: Offer) -> list[tuple[str, set[str]]]:
        with suppress(LedgerError):  # Measuring it will say what is wrong.
            traits = examine(offer, fetcher.http, read_members=True).traits
            lines = traits.listed if traits else ()
            # `b2sum` writes digests as long as those of SHA-512.
            also = () if re.search(r"512|\.yml", offer.claim.name) else ("blake2b",)
            meant = names_meant(offer.claim.name, lines, names)
            return [
                (name, {*line.digests, *(also if "sha512" in line.digests else ())})
                for name, line in zip(meant, lines, strict=True)
            ]
        return []

    listings = [e for e in offers if is_checksum_file(e.claim.name) and not e.is_wrapper]
    algorithms: dict[str, set[str]] = defaultdict(set)
    if listings:
        names = {each.claim.name for each in offers}
        with fetcher.each("Checksums", read, [(each, each) for each in listings]) as found:
            for name, stated in (pair for pairs in found for pair in pairs):
                algorithms[name] |= stated
    return dict(algorithms)


class Packages:
    """The releases that conda and npm packages on disk name in their metadata, each read once."""

    def __init__(self) -> None:
        self._release_in = cache(_release_in)

    def release_of(self, offer: Offer) -> Release | None:
        path = offer.address
        return (
            self._release_in(path) if isinstance(path, str) and path.endswith(_PACKAGES) else None
        )


def _release_in(path: str) -> Release | None:
    with suppress(LedgerError, OSError), open(path, "rb") as file:
        package = own_package(file, path)
        if package and package.kind in ("conda", "npm"):
            return Release.parse(f"{package.project}@{package.version}")
    return None
