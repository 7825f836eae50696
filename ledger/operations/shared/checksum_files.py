"""Checksum files among a release's artifacts, and what they say of the files beside them."""

import re

from ledger.core.errors import LedgerError
from ledger.core.formats import TEXT, UNREAD_CHECKSUMS
from ledger.core.traits import Listed, Traits
lazy from ledger.listings.read import read_listing

MAX_CHECKSUM_FILE = 4 * 2**20

# Only algorithms that the name or the length of a digest settles: BLAKE3 looks like SHA-256.
_NAME = re.compile(
    r"(?:(?:^|[-_./])(?:(?:sha(?:1|224|256|384|512)|md5)(?:[-_.]?sums?)?|b2sums?|checksums?"
    r"|shasums?(?:256|512)?|dgst)(?:[-_][^/]*)?(?:\.txt)?|(?:^|/)(?:latest|beta|alpha)(?:-[\w-]+)?\.yml)\Z"
)
_OTHER_SUFFIX = re.compile(r"\.(?!txt\Z|yml\Z|sha|sum|md5|b2sum|checksum|dgst)[a-z7][a-z\d]*\Z")
_OTHER_ALGORITHM = re.compile(r"blake|b3|sha3[-_]|xxh|keccak")
_CLUES = re.compile("sha|sum|md5|dgst|yml")


def is_checksum_file(name: str) -> bool:
    if not _CLUES.search(lower := name.lower()) or not _NAME.search(lower):
        return False
    return not (_OTHER_SUFFIX.search(lower) or _OTHER_ALGORITHM.search(lower[-24:]))


def checksum_traits(data: bytes, name: str) -> Traits:
    """One that cannot be read is no fault by itself: its name may be mere chance."""
    try:
        claims = read_listing(data, name.rpartition("/")[2]).claims
    except LedgerError:
        return Traits(format=UNREAD_CHECKSUMS)
    listed = tuple(Listed(each.name, each.digests, each.size) for each in claims if each.digests)
    return Traits(format=TEXT, listed=listed)
