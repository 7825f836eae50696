"""A receipt: one batch and the lists that it cites, as a JSON Lines file named after its id."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from ledger.core.errors import LedgerError, TamperedError, file_errors
from ledger.core.files import write_atomically
from ledger.store.batches import Batch, ItemList, Part, cited_lists
from ledger.store.parts import decode_parts, encode_parts

MAX_RECEIPT_SIZE = 2**30
SUFFIX = ".jsonl"


def unsaved_folder(ledger: Path) -> Path:
    """Where a check leaves its receipt if the ledger cannot be written."""
    real = ledger.resolve() if ledger.is_symlink() else ledger
    return real.with_name(f"{real.name}-receipts")


def write_receipt(folder: Path, batch: Batch, lists: Iterable[ItemList] = ()) -> Path:
    path = folder / f"{batch.id}{SUFFIX}"
    write_atomically(path, encode_parts(chain([batch], lists)))
    return path


def is_named_as_receipt(name: str) -> bool:
    return re.fullmatch(rf"[0-9a-f]{{64}}\{SUFFIX}", name.lower()) is not None


def is_receipt(path: Path) -> bool:
    """Whether a file is named like a receipt, or begins like one."""
    if is_named_as_receipt(path.name):
        return True
    return b'"tool":"release-ledger ' in next(filter(bytes.strip, _lines(path)), b"")


def read_receipt(path: Path) -> Iterator[Part]:
    """Its batch, then its lists. Damage may show only at the end, so trust nothing before that."""
    try:
        parts = decode_parts(_lines(path))
        batch = next(parts, None)
        if not isinstance(batch, Batch):
            raise TamperedError("it does not begin with a batch")
        if is_named_as_receipt(path.name) and batch.id != path.stem.lower():
            raise TamperedError("its header is not the one that it is named after")
        yield batch
        cited, present = cited_lists(batch.lines), set[str]()
        for part in parts:
            if isinstance(part, Batch):
                raise TamperedError("it has more lines than were written")
            cited |= cited_lists(part.lines)
            present.add(part.id)
            yield part
        if cited != present:
            raise TamperedError(f"list {min(cited ^ present)} was removed or added")
    except LedgerError as error:
        raise type(error)(f"the receipt {path} cannot be used: {error}") from error


def _lines(path: Path) -> Iterator[bytes]:
    with file_errors("read", path), path.open("rb") as file:
        if path.stat().st_size > MAX_RECEIPT_SIZE:
            raise LedgerError(f"{path} is larger than the limit of {MAX_RECEIPT_SIZE >> 20:,} MiB")
        text = io.TextIOWrapper(file, json.detect_encoding(file.peek(4)), errors="replace")
        yield from map(str.encode, text)
