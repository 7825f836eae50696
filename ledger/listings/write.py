"""Writing claims in the formats that other tools read."""

from collections.abc import Sequence
from importlib import import_module

from ledger.core.errors import LedgerError
from ledger.core.model import Claim

# Loaded on demand: every export writes SHA256SUMS, and needs none of the others.
_MODULES = {
    "sha256sums": "checksums.gnu",
    "bsd": "checksums.bsd",
    "gentoo": "gentoo",
    "record": "wheel_record",
    "csv": "table",
}
WRITABLE_FORMATS = tuple(_MODULES)


def write_listing(format: str, claims: Sequence[Claim]) -> str:
    """The listing's text, with line feeds. Encode it as UTF-8 and translate no line ends."""
    if format not in _MODULES:
        raise LedgerError(
            f"cannot write a format named {format}. Choose from: {', '.join(WRITABLE_FORMATS)}"
        )
    text: str = import_module(f"ledger.listings.{_MODULES[format]}").write(claims)
    return text
