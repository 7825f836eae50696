"""Reading the small text files that users hand in, and showing their text safely."""

import json
import os
import re
from binascii import a2b_base64
from pathlib import Path

from ledger.core.errors import LedgerError, file_errors

StrPath = str | os.PathLike[str]


def read_bounded(path: Path, limit: int) -> bytes:
    """The bytes of a file, which is refused if it has more than `limit`."""
    with file_errors("read", path), path.open("rb") as file:
        size = path.stat().st_size
        # Asking for `limit` bytes at once would reserve that much memory. A pipe has no size.
        chunks = [] if size > limit else [file.read(size)]
        while size <= limit and (chunk := file.read(2**20)):
            chunks.append(chunk)
            size += len(chunk)
    if size > limit:
        raise LedgerError(f"{path} is larger than the limit of {limit // 2**20:,} MiB")
    return b"".join(chunks)


def read_unicode(path: Path, limit: int) -> str:
    """The text of a file whose format is Unicode (JSON, TOML, PEM), with or without a BOM."""
    data = read_bounded(path, limit)
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        raise LedgerError(
            f"{path} is not UTF-8 or UTF-16 text (at byte {error.start}). Save it as UTF-8"
        ) from error


def from_base64(text: str) -> bytes:
    """In either alphabet, padded or not. Anything else is a ValueError."""
    return a2b_base64(
        text.rstrip("=").replace("-", "+").replace("_", "/"), strict_mode=True, padded=False
    )


def spelt_out(text: str) -> str:
    """With escapes for controls and direction overrides, by which one name can pass for another."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def natural(text: str) -> tuple[str, str]:
    """A sort key that puts 3.9 before 3.10, and 3.14t after 3.14."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), text), text
