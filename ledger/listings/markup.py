"""What a page, a terminal or a merge leaves in a listing, and is no part of any name."""

import re

from ledger.listings.algorithms import DamagedLineError
from ledger.listings.claims import is_file_name
from ledger.listings.document import Document

_MARKS = "\"'`*\u201c\u201d\u2018\u2019"
_TRACES = {
    "HTML markup": r"</|<[A-Za-z][^<>]*+>",
    "a terminal's colour codes": r"\x1b\[[\d;]*+[mK]",
    "Markdown markup": r"\A(?:\[[^\]]++\]\(\S+\)|(\*\*|~~).+\1|(__?).+\.[A-Za-z\d]++\2)\Z",
}


def two_readings(name: str, cause: str = "", format: str = "sha256sums") -> DamagedLineError:
    """The error for a line that naming the format would settle."""
    return DamagedLineError(
        f"this format is not read{cause and f': {cause}'}. "
        f"If {name!r:.200} is the name, add --format {format}"
    )


def require_unmarked(name: str, format: str = "sha256sums") -> None:
    for what, pattern in _TRACES.items():
        if re.search(pattern, name):
            raise two_readings(name, f"the name has {what}", format)
    if name.endswith(tuple(_MARKS)) and is_file_name(name.strip(_MARKS).replace(" ", "")):
        raise two_readings(name, "the name has quotes or Markdown markup around it", format)


def require_merged(document: Document) -> None:
    """Both sides of a conflict are well-formed, and at most one of them is true."""
    text = document.text
    for marker in ("<" * 7, ">" * 7):
        if found := marker in text and re.search(rf"(?<![^\r\n]){marker}(?!\S)", text):
            raise document.damaged(
                text.count("\n", 0, found.start()) + 1,
                "this is a git conflict marker. Finish the merge, and import the result",
            )
