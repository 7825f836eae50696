"""The artifact table of a GitHub Actions run, copied from a browser with the page around it.

Browsers part the cells with tabs, bars or line breaks, so the table is read as a stream of
cells: a name, perhaps `Expired`, a rounded size, perhaps a digest. The size marks the row.
"""

import re
from collections.abc import Iterator

from ledger.core.model import Claim
from ledger.listings.algorithms import DamagedLineError, parse_labelled, resembles_digest
from ledger.listings.claims import ROUNDED_SIZE, Entries
from ledger.listings.document import Document, ParsedListing

HEADING = r"(?i)^[ \t|]*+(?:Produced during runtime[ \t|]*+$|Name[\s|]{1,20}Size[\s|]{1,20}Digest)"
SIGNATURE = rf"(?i)(?<![\d.,]){ROUNDED_SIZE}[\s|]{{1,20}}sha256:(?!\s)"

_SIZE = re.compile(ROUNDED_SIZE, re.IGNORECASE)
_TITLES = re.compile(r"(?i)Produced during runtime|(?:Name|Size|Digest|[\s:-])+")
# Where a copy has spaces in place of tabs, the cells after the name are told by their shape.
_TAIL = re.compile(rf"(?i) (?:(Expired) ++)?({ROUNDED_SIZE})(?: ++(Expired))?(?: ++(sha\S++))?$")


def read(document: Document) -> ParsedListing:
    entries = Entries(document)
    cells = list(_cells(document))
    name, expired, position = "", False, 0
    while position < len(cells):
        number, cell = cells[position]
        position += 1
        try:
            if _is_digest(cell) and not _followed_by_size(cells, position):
                raise DamagedLineError("the digest has no artifact name and size before it")
            if cell.lower() == "expired":
                expired = True
            elif not _SIZE.fullmatch(cell):
                name, expired = cell, False
            else:
                digests: dict[str, str] = {}
                while position < len(cells) and not digests:
                    below, after = cells[position]
                    if after.lower() == "expired":
                        expired = True
                    elif _is_digest(after) and not _followed_by_size(cells, position + 1):
                        number = below
                        digests = parse_labelled(after, ":")
                    else:
                        break
                    position += 1
                details = {"size_shown": cell.replace("\xa0", " ")}
                details |= {"expired": "true"} if expired else {}
                entries.add(Claim(name, None, digests, None, details))
                name, expired = "", False
        except DamagedLineError as error:
            raise document.damaged(number, error) from error
    return entries.listing("actions", entries.digestless_notes())


def _is_digest(cell: str) -> bool:
    # An artifact's name cannot hold a colon.
    return bool(re.match(r"(?i)sha\w{0,6}:", cell)) or resembles_digest(cell.rpartition(":")[2])


def _followed_by_size(cells: list[tuple[int, str]], position: int) -> bool:
    """Tells an artifact that is named after a commit from a digest."""
    following = [cell for _, cell in cells[position : position + 2] if cell.lower() != "expired"]
    return ":" not in cells[position - 1][1] and any(map(_SIZE.fullmatch, following[:1]))


def _cells(document: Document) -> Iterator[tuple[int, str]]:
    """The filled cells from the table's heading on, each with its line number."""
    text = "\n".join(document.lines())
    # The table ends the page, and an annotation above it may quote anything.
    headings = [found.start() for found in re.finditer(HEADING, text, re.MULTILINE)]
    start = next(
        (
            at
            for at in headings
            if text[at : at + 200].lower().lstrip(" \t|").startswith("produced")
        ),
        headings[0] if headings else 0,
    )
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
