"""Adding tables at the end of a settings file, whose bytes all stay as they are."""

import codecs
import json
import os
from pathlib import Path

from ledger.core.errors import LedgerError, file_errors
from ledger.core.settings.load import load_settings

_MARKED = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
"""The codecs that write no second byte order mark. The longer marks come first."""


def append_tables(path: Path, tables: str) -> None:
    """In the file's own encoding and line ends, and in place, so that links and modes hold."""
    with file_errors("add to", path), open(path, "r+b", buffering=0) as file:
        old = file.read()
        marked = (codec for mark, codec in _MARKED.items() if old.startswith(mark))
        encoding = next(marked, json.detect_encoding(old))
        text = old.decode(encoding)
        addition = ("\n" if text.endswith("\n") else "\n\n") + tables
        rest = addition.replace("\n", "\r\n" if "\r\n" in text else "\n").encode(encoding)
        try:
            while rest:
                rest = rest[file.write(rest) :]
            os.fsync(file.fileno())
            _require_readable(path)
        except BaseException:
            file.truncate(len(old))
            raise


def _require_readable(path: Path) -> None:
    """TOML cannot add to a table that is written inline, for one."""
    try:
        load_settings(path)
    except LedgerError as error:
        raise LedgerError(
            f"nothing was added, as the file would not load with the new matrix: {error}. "
            "Write the matrix to another file with --config, and copy it over"
        ) from error
