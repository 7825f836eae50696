"""The artifact table of a GitHub Actions run, copied from a browser with the page around it.

Browsers part the cells with tabs, bars or line breaks, so the table is read as a stream of
cells: a name, perhaps `Expired`, a rounded size, perhaps a digest. The size marks the row.
"""

import re
from collections.abc import Iterator

from ledger.core.model import Claim
from ledger.listings.algorithms import DamagedLineError, parse_labelled
from ledger.listings.claims import ROUNDED_SIZE, Entries, pass_over
from ledger.listings.document import Document, ParsedListing

_CAPTION = r"(?i)^[ \t|]*+Produced during runtime[ \t|]*+$"
HEADING = rf"{_CAPTION}|^[ \t|]*+Name[\s|]{{1,20}}Size[\s|]{{1,20}}Digest"
SIGNATURE = rf"(?i)(?<![\d.,])(?<!:\s)(?<!size\s){ROUNDED_SIZE}[\s|]{{1,20}}sha256:(?!\s)"

_SIZE = re.compile(ROUNDED_SIZE, re.IGNORECASE)
# An artifact's name cannot hold a colon.
_DIGEST = re.compile(r"(?i)sha\w{0,6}:|\w*+:\w{32}")
_TITLES = re.compile(r"(?i)Produced during runtime|(?:Name|Size|Digest|[\s:-])+")
# Where a copy has spaces in place of tabs, the cells after the name are told by their shape.
_TAIL = re.compile(rf"(?i) (?:(Expired) ++)?({ROUNDED_SIZE})(?: ++(Expired))?(?: ++(sha\S++))?$")


def read(document: Document) -> ParsedListing:
    entries, cells = Entries(document), list(_cells(document))
    name, details, digests = "", dict[str, str](), dict[str, str]()
    # A row ends where the next name begins, and the last one at an empty name.
    for number, cell in [*cells, (cells[-1][0] if cells else 0, "")]:
        try:
            if cell.lower() == "expired":
                details["expired"] = "true"
            elif _SIZE.fullmatch(cell) and "size_shown" not in details:
                details["size_shown"] = cell.replace("\xa0", " ")
            elif _DIGEST.match(cell):
                if digests or "size_shown" not in details:
                    raise DamagedLineError("the digest has no artifact name and size before it")
                digests = parse_labelled(cell, ":")
            else:
                if "size_shown" in details:
                    entries.add(Claim(name, None, digests, None, details))
                else:
                    pass_over(document, [name], "this table", number)
                name, details, digests = cell, {}, {}
        except DamagedLineError as error:
            raise document.damaged(number, error) from error
    return entries.listing("actions", entries.digestless_notes())


def _cells(document: Document) -> Iterator[tuple[int, str]]:
    """The filled cells from the table's heading on, each with its line number."""
    text = "\n".join(document.lines())
    # The table ends the page, and an annotation above it may quote anything.
    heading = re.search(_CAPTION, text, re.MULTILINE) or re.search(HEADING, text, re.MULTILINE)
    start = heading.start() if heading else 0
    in_heading = True
    for number, line in enumerate(text[start:].split("\n"), text.count("\n", 0, start) + 1):
        for cell in filter(None, map(str.strip, re.split(r"[|\t]", line))):
            if in_heading and _TITLES.fullmatch(cell):
                continue
            tail = _TAIL.search(cell) if len(cell) < 1000 else None
            parts = [cell[: tail.start()].strip(), *tail.groups()] if tail else [cell]
            if not tail and (" sha256:" in cell.lower() or cell.endswith(" Expired")):
                parts = cell.rsplit(None, 1)
            for part in filter(None, parts):
                in_heading = in_heading and not _SIZE.fullmatch(part)
                yield number, re.sub(r"^\[(.{1,300})\]\(http\S*\)$", r"\1", part)
