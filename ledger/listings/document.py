"""A listing as text, and the errors that point into it."""

from collections.abc import Sequence

from msgspec import Struct
lazy from charset_normalizer import from_bytes

from ledger.core.errors import LedgerError
from ledger.core.model import Claim
from ledger.core.packed import PackedList

MAX_LISTING_BYTES = 256 * 2**20
_PIECE = 2**20


class ParsedListing(Struct, frozen=True):
    format: str
    claims: Sequence[Claim]
    notes: tuple[str, ...] = ()


class Document(Struct, frozen=True):
    """`filename` is None for standard input. `algorithm` is that of untagged digests, if given.

    `is_named` says that the user named the format, and so settled what is ambiguous without it.
    """

    text: str
    filename: str | None
    algorithm: str | None = None
    notes: tuple[str, ...] = ()
    is_named: bool = False

    @property
    def label(self) -> str:
        return self.filename or "standard input"

    def lines(self) -> Sequence[str]:
        """Split a piece at a time, since a million strings take twice the room of their text."""
        text, lines, start = self.text, PackedList(str), 0
        while (end := text.find("\n", start + _PIECE)) >= 0:
            lines.extend(split_lines(text[start : end + 1])[:-1])
            start = end + 1
        lines.extend(split_lines(text[start:]))
        return lines

    def damaged(self, line: int, cause: object) -> LedgerError:
        advice = "" if ". " in str(cause) else ". Correct the line, or get the file again"
        return LedgerError(f"{self.label}, line {line}: {cause}{advice}")


def next_filled(lines: Sequence[str], index: int) -> int:
    while index < len(lines) and not lines[index].strip():
        index += 1
    return index


def split_lines(text: str) -> list[str]:
    """Unlike `splitlines`, this leaves form feeds and Unicode separators inside names."""
    if "\r" not in text:
        return text.split("\n")
    return [line.rstrip("\r") for line in text.split("\n" if "\n" in text else "\r")]


def decode(data: bytes, filename: str | None, algorithm: str | None = None) -> Document:
    """The one place where bytes become text."""
    label = Document("", filename).label
    if len(data) > MAX_LISTING_BYTES:
        raise LedgerError(
            f"{label} is larger than the limit of {MAX_LISTING_BYTES >> 20} MiB. Split it"
        )
    # Digests and file names look like noise to the library's statistics. With an empty sample
    # it goes by the byte order mark, then by validity, and tries UTF-8 first.
    match = from_bytes(
        data,
        steps=1,
        chunk_size=0,
        cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252"],
        preemptive_behaviour=False,
    ).best()
    if match is None or "\0" in (text := str(match)):
        raise LedgerError(
            f"{label} is not text in UTF-8, Windows-1252, or UTF-16 with a byte order mark. "
            "If it is compressed, unpack it; otherwise save it as UTF-8"
        )
    guessed = f"{label} is not UTF-8 and was read as Windows-1252: check names with accents"
    return Document(text, filename, algorithm, (guessed,) if match.encoding == "cp1252" else ())
