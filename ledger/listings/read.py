"""Reading a listing of any format."""

from collections.abc import Callable

from ledger.core.algorithms import HEX_LENGTHS, known_algorithm
from ledger.core.errors import LedgerError, did_you_mean
from ledger.listings import actions, gentoo, table
from ledger.listings import wheel_record as record
from ledger.listings.checksums import clearsign
from ledger.listings.checksums import lines as checksums
from ledger.listings.document import MAX_LISTING_BYTES, Document, ParsedListing, decode
from ledger.listings.locks import cargo as cargo_lock
from ledger.listings.locks import pins as locks
from ledger.listings.locks import python as python_lock
from ledger.listings.recognise import recognise

__all__ = ["FORMATS", "LOCK_READERS", "MAX_LISTING_BYTES", "ParsedListing", "read_listing"]

LOCK_READERS = {
    "cargo-lock": cargo_lock.packages,
    "pylock": python_lock.pylock_packages,
    "uv-lock": python_lock.uv_packages,
}
_READERS: dict[str, Callable[[Document], ParsedListing]] = {
    **dict.fromkeys(("sha256sums", "bsd", "certutil", "powershell", "sidecar"), checksums.read),
    "gentoo": gentoo.read,
    "record": record.read,
    "csv": table.read,
    "actions": actions.read,
}
FORMATS = (*_READERS, *LOCK_READERS)


def read_listing(
    data: bytes, filename: str | None, format: str | None = None, algorithm: str | None = None
) -> ParsedListing:
    """Every claim in a listing, or a `LedgerError` and none.

    `filename` is the listing's own base name, or None for standard input. `algorithm` is that
    of the digests for which the listing names none.
    """
    if format is not None and format not in FORMATS:
        raise LedgerError(
            f"cannot read a format named {format}.{did_you_mean(format, FORMATS)} "
            f"Choose from: {', '.join(FORMATS)}"
        )
    if algorithm is not None and not known_algorithm(algorithm):
        raise LedgerError(
            f"there is no digest named {algorithm}. Choose from: {', '.join(HEX_LENGTHS)}"
        )
    document = clearsign.unwrap(decode(data, filename, known_algorithm(algorithm or "")))
    del data  # It is as large as the text.
    # PowerShell's output comes as CSV too.
    if format is None or (format == "powershell" and recognise(document.text) == "csv"):
        chosen = recognise(document.text)
    else:
        chosen = format
    if chosen in LOCK_READERS:
        listing = locks.as_listing(document, chosen, LOCK_READERS[chosen])
    else:
        listing = _READERS[chosen](document)
    if not listing.claims:
        raise LedgerError(_nothing_found(document, chosen, format))
    return listing


def _nothing_found(document: Document, chosen: str, format: str | None) -> str:
    start = document.text[:1000].lstrip().lower()
    if not start:
        return f"{document.label} has no entries: it is empty. Get the file again"
    if start.startswith(("<!doctype html", "<html")):
        return f"{document.label} has no entries: it is a web page. Import the raw file instead"
    read_as = f" when read as {chosen}" if format or chosen != "sha256sums" else ""
    return (
        f"{document.label} has no entries with a name and a digest{read_as}. "
        f"Check that it is the right file, or name its format with --format: {', '.join(FORMATS)}"
    )
