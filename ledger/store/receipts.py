"""A receipt: one batch as a JSON Lines file, named after its id."""

import re
from pathlib import Path

from ledger.core.errors import LedgerError, TamperedError
from ledger.core.files import write_atomically
from ledger.core.text import read_unicode
from ledger.store.batches import Batch, require_sound

MAX_RECEIPT_SIZE = 2**30
SUFFIX = ".jsonl"


def write_receipt(folder: Path, batch: Batch) -> Path:
    path = folder / f"{batch.id}{SUFFIX}"
    write_atomically(path, b"\n".join([batch.header, *batch.lines, b""]))
    return path


def is_named_as_receipt(name: str) -> bool:
    return re.fullmatch(rf"[0-9a-f]{{64}}\{SUFFIX}", name.lower()) is not None


def read_receipt(path: Path) -> Batch | None:
    """None if the file neither is named like a receipt nor begins like one."""
    # Canonical JSON has no raw line end or outer space, so dropping those changes no entry.
    lines = read_unicode(path, MAX_RECEIPT_SIZE).encode(errors="replace").splitlines()
    header, *entries = [stripped for line in lines if (stripped := line.strip())] or [b""]
    batch = Batch(header, entries)
    named = is_named_as_receipt(path.name)
    if not named and b'"tool":"release-ledger ' not in header:
        return None
    try:
        require_sound(batch)
        if named and batch.id != path.stem.lower():
            raise TamperedError("its header is not the one that it is named after")
    except LedgerError as error:
        raise type(error)(f"the receipt {path} cannot be used: {error}") from error
    return batch
