"""The output of `certutil -hashfile`, and of PowerShell's `Get-FileHash` as a table or a list.

Entries here can span lines, so each parser takes all lines and the index to start from. It
returns None if no such entry starts there.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ledger.core.algorithms import known_algorithm
from ledger.listings.algorithms import DamagedLineError, resembles_digest
from ledger.listings.document import next_filled

TABLE_HEADER = re.compile(r"(?i)(?:Algorithm\s++)?Hash\s++Path")
# Without one of these, a line such as `SHA256 hash of the installer:` may be a person's words.
SIGN = re.compile(rf"{TABLE_HEADER.pattern}|CertUtil:|Path\s*+:")

_CERTUTIL_HEADINGS = (
    r"(?i)(\w+)[ -]hash (?:of|von|de|di|van) (.+):",
    r"(?i)(?:Hachage|Hash) (\w+) (?:de|di) (.+?) ?:",
    r"Хэш (\w+) (.+):",
    r"(\w+) 的 (.+) 哈希:",
)
_FIELD = re.compile(r"(?i)\s*+(Algorithm|Hash|Path)\s*+:\s*+(.*)")
_ROW = re.compile(r"\s*+([\w/-]{2,20})\s++(\S++)\s*+(.*)")


class WindowsLine(NamedTuple):
    """One entry as written. `end` is the index of the line after it."""

    algorithm: str | None
    digest: str
    name: str
    digest_index: int
    end: int


def parse_block(lines: Sequence[str], index: int) -> WindowsLine | None:
    return _certutil(lines, index) or _fields(lines, index) or _row(lines, index)


def whole(cell: str, what: str = "path") -> str:
    """A table's cell, unless PowerShell shortened it to fit the window."""
    text = cell.strip()
    if text.endswith(("...", "…")) or text.startswith(("...", "…")):
        raise DamagedLineError(f"PowerShell truncated the {what} to {text}. Pipe it to Export-Csv")
    if re.match(r"[0-9a-fA-F]{24,}+\s", text):
        raise DamagedLineError("the digest has a space in it")
    return text


def _certutil(lines: Sequence[str], index: int) -> WindowsLine | None:
    line = lines[index].strip()
    if line.startswith("CertUtil:") and "FAILED" in line:
        raise DamagedLineError("certutil failed to hash a file")
    if not line.endswith(":"):
        return None
    heading = next(filter(None, (re.fullmatch(form, line) for form in _CERTUTIL_HEADINGS)), None)
    if not heading or not (algorithm := known_algorithm(heading[1])):
        return None
    below = next_filled(lines, index + 1)
    words = lines[below].split() if below < len(lines) else []
    spaced = len(words) > 1 and len(words[0]) <= 2
    if len(words) > 1 and not spaced and resembles_digest(words[0]):
        return None  # A title above lines that carry their own names.
    name = heading[2]
    # Windows 8 and older space the digits, and say "hash of file NAME".
    if spaced or re.match(r"file (?:[A-Za-z]:|\.)\\", name):
        name = name.removeprefix("file ")
    return WindowsLine(algorithm, "".join(words), name, min(below, len(lines) - 1), below + 1)


def _wrapped(lines: Sequence[str], index: int, column: int) -> tuple[str, int]:
    """The value that starts at `column`, with the lines that continue it, and their end."""
    end = index + 1
    while end < len(lines) and 0 < column == len(lines[end]) - len(lines[end].lstrip()):
        end += 1
    return "".join(line[column:] for line in lines[index:end]).strip(), end


def _fields(lines: Sequence[str], index: int) -> WindowsLine | None:
    values: dict[str, str] = {}
    digest_index = end = index
    while index < len(lines) and (field := _FIELD.fullmatch(lines[index])):
        key = field[1].lower()
        if key in values:
            break
        digest_index = index if key == "hash" else digest_index
        values[key], end = _wrapped(lines, index, field.start(2))
        index = next_filled(lines, end)
    if len(values) < 2 and not resembles_digest(values.get("hash", "")):
        return None
    algorithm = known_algorithm(values.get("algorithm", ""))
    if "algorithm" in values and not algorithm:
        raise DamagedLineError(f"{values['algorithm'][:40]!r} is not a known digest algorithm")
    name = whole(values.get("path", ""))
    return WindowsLine(algorithm, values.get("hash", ""), name, digest_index, end)


def _row(lines: Sequence[str], index: int) -> WindowsLine | None:
    row = _ROW.fullmatch(lines[index])
    if not row or not (algorithm := known_algorithm(row[1])) or not resembles_digest(row[2]):
        return None
    path, end = _wrapped(lines, index, row.start(3))
    return WindowsLine(algorithm, whole(row[2], "digest"), whole(path), index, end)
