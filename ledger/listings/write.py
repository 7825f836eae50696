"""Writing claims in the formats that other tools read."""

from collections.abc import Sequence

from ledger.core.errors import LedgerError
from ledger.core.model import Claim
from ledger.listings import gentoo, table, wheel_record
from ledger.listings.checksums import bsd, gnu

_WRITERS = {
    "sha256sums": gnu.write,
    "bsd": bsd.write,
    "gentoo": gentoo.write,
    "record": wheel_record.write,
    "csv": table.write,
}
WRITABLE_FORMATS = tuple(_WRITERS)


def write_listing(format: str, claims: Sequence[Claim]) -> str:
    """The listing's text, with line feeds. Encode it as UTF-8 and translate no line ends."""
    if format not in _WRITERS:
        raise LedgerError(
            f"cannot write a format named {format}. Choose from: {', '.join(WRITABLE_FORMATS)}"
        )
    return _WRITERS[format](claims)
