"""Reading a listing of any format."""

from collections.abc import Callable

from msgspec import structs

from ledger.core.algorithms import HEX_LENGTHS, known_algorithm
from ledger.core.errors import LedgerError, did_you_mean
from ledger.listings import actions, electron, gentoo, table
from ledger.listings import wheel_record as record
from ledger.listings.checksums import clearsign
from ledger.listings.checksums import lines as checksums
from ledger.listings.document import MAX_LISTING_BYTES, Document, ParsedListing, decode
from ledger.listings.locks import cargo as cargo_lock
from ledger.listings.locks import pins as locks
from ledger.listings.locks import python as python_lock
from ledger.listings.markup import require_merged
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
    "electron": electron.read,
}
FORMATS = (*_READERS, *LOCK_READERS)
_FIX = f"Use `ledger collect` on the files, or import one of: {', '.join(FORMATS)}"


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
    require_merged(document)
    chosen = recognise(document.text)
    # PowerShell's output comes as CSV too.
    if format and (format, chosen) != ("powershell", "csv"):
        chosen, document = format, structs.replace(document, is_named=True)
    if chosen not in FORMATS:
        raise LedgerError(f"{document.label}: it is {chosen}, and this format is not read. {_FIX}")
    if chosen in LOCK_READERS:
        listing = locks.as_listing(document, chosen, LOCK_READERS[chosen])
    else:
        listing = _READERS[chosen](document)
    if listing.claims:
        return listing
    if not document.text.strip():
        raise LedgerError(f"{document.label} has no entries: it is empty. Get the file again")
    read_as = f" when read as {chosen}" if format or chosen != "sha256sums" else ""
    raise LedgerError(
        f"{document.label} has no entries{read_as}, or its format is not read. {_FIX}"
    )
