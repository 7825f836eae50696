"""CSV with a header: our own, PowerShell's `Export-Csv`, and others with like columns."""

import csv
import re
from collections.abc import Sequence

from msgspec import Struct

from ledger.core.algorithms import HEX_LENGTHS, known_algorithm
from ledger.core.errors import LedgerError
from ledger.core.model import AXES, Claim
from ledger.listings.algorithms import (
    DamagedLineError,
    parse_labelled,
    parse_size,
)
from ledger.listings.checksums import hints
from ledger.listings.claims import ROUNDED_SIZE, Entries, is_file_name, is_remark, pass_over
from ledger.listings.document import Document, ParsedListing
from ledger.listings.markup import require_unmarked, two_readings
from ledger.listings.spreadsheet import DELIMITERS, csv_text, read_rows, unguard

_VARIANT = "variant."
_OTHER_DIGEST = "digest."
_ROLES = {
    **dict.fromkeys(("name", "path", "file", "filename", "filepath", "artifact"), "name"),
    **dict.fromkeys(("size", "bytes", "length", "sizebytes", "filesize"), "size"),
    **dict.fromkeys(("hash", "digest", "checksum"), "hash"),
    "algorithm": "algorithm",
    "measured": "measured",
    "sizeshown": "size_shown",
}


class Header(Struct, frozen=True):
    """`roles` says what each column holds; it is empty for a column that is not read."""

    index: int
    delimiter: str
    padded: bool
    roles: list[str]
    may_list_other_things: bool
    """It has columns that are not read, and no title that speaks of files: `name,email,hash`."""


def _role(title: str) -> str:
    title = title.strip()
    if title.lower().startswith(_VARIANT):
        key = title[len(_VARIANT) :]
        return _VARIANT + (key.lower() if not title.startswith(_VARIANT) else key)
    if title.lower().startswith(_OTHER_DIGEST):
        return title.lower()
    if algorithm := known_algorithm(title):
        return _OTHER_DIGEST + algorithm
    return _ROLES.get(re.sub("[^a-z0-9]", "", title.lower()), "")


def find_header(lines: Sequence[str]) -> Header | None:
    """The first line that titles both a column of names and a column of digests."""
    for index, line in enumerate(lines):
        if len(line) > 100_000 or not re.search("(?i)name|path|file|artifact", line):
            continue
        for delimiter in filter(line.__contains__, DELIMITERS):
            titles = next(csv.reader([line.replace("\r", " ")], delimiter=delimiter))
            roles = list(map(_role, titles))
            if "name" in roles and any(r == "hash" or r.startswith(_OTHER_DIGEST) for r in roles):
                is_padded = any(t != t.strip() for t in titles)
                has_others = any(t.strip() and not r for t, r in zip(titles, roles, strict=True))
                is_of_files = "size" in roles or re.search("(?i)path|\\bfile|artifact", line)
                return Header(index, delimiter, is_padded, roles, has_others and not is_of_files)
    return None


def read(document: Document) -> ParsedListing:
    lines = document.lines()
    header = find_header(lines)
    if header is None:
        raise LedgerError(
            f"{document.label} has no CSV header with a name and a digest column. "
            "Begin it with a row such as name,size,sha256"
        )
    pass_over(document, lines[: header.index], "the table below it")
    entries = Entries(document)
    untagged = hints.Untagged(document)
    is_guessed = not document.is_named and "measured" not in header.roles
    for number, row in read_rows(document, header.delimiter, header.index + 1, header.padded):
        filled = [cell for cell in row if cell.strip()]
        if len(filled) == 1 and is_remark(filled[0]):
            pass_over(document, filled, "this table", number)
        elif not _is_furniture(row, header):
            try:
                claim = _parse_row(_cells(row, header), untagged)
                if is_guessed:
                    require_unmarked(claim.name, "csv")
                entries.add(claim)
            except DamagedLineError as error:
                raise document.damaged(number, error) from error
    if is_guessed and header.may_list_other_things and entries:
        names = (each.name for each in entries.joined())
        if not any(is_file_name(each.replace(" ", "_")) for each in names):
            cause = "no name in the table looks like a file's"
            raise document.damaged(
                header.index + 1, two_readings(entries.joined()[0].name, cause, "csv")
            )
    return entries.listing("csv", untagged.notes() + entries.digestless_notes())


def _is_furniture(row: list[str], header: Header) -> bool:
    """A Markdown table's rule, or the header again where two files were joined."""
    is_rule = not "".join(row).strip("-: ")
    return is_rule or all(
        _role(cell) == role for cell, role in zip(row, header.roles, strict=False)
    )


def _cells(row: list[str], header: Header) -> dict[str, str]:
    """The filled cells by role. Of two columns with one role, the first counts."""
    width = len(header.roles)
    if any(header.roles[len(row) :]) or any(cell.strip() for cell in row[width:]):
        raise DamagedLineError(f"the row has {len(row)} cells, and the header {width}")
    cells: dict[str, str] = {}
    for role, cell in zip(header.roles, row, strict=False):
        is_exact = role == "name" and "measured" in header.roles and cell.startswith("./")
        if header.delimiter == "|":
            link = re.fullmatch(r"\[([^\]]++)\]\(\S+\)", cell)
            cell = (link[1] if link else cell).strip("`")
        if role and (value := cell if is_exact else unguard(cell.strip())):
            cells.setdefault(role, value)
    return cells


def _parse_row(cells: dict[str, str], untagged: hints.Untagged) -> Claim:
    digests, details = dict[str, str](), {}
    for role, cell in cells.items():
        if role.startswith(_OTHER_DIGEST):
            digests |= parse_labelled(f"{role.removeprefix(_OTHER_DIGEST)}:{cell}", ":")
        elif role.startswith(_VARIANT) or role == "size_shown":
            details[role] = cell
    if digest := cells.get("hash"):
        if "algorithm" in cells and ":" not in digest:
            digest = f"{cells['algorithm']}:{digest}"
        digests |= parse_labelled(digest, ":") if ":" in digest else untagged.digests(digest)
    # Only our own tables list artifacts that are known by name alone.
    if not digests and "measured" not in cells:
        raise DamagedLineError("the row has no digest")
    size = cells.get("size")
    if size and re.fullmatch(ROUNDED_SIZE, size, re.IGNORECASE):
        details["size_shown"], size = size, None
    return Claim(cells.get("name", ""), parse_size(size) if size else None, digests, None, details)


def write(claims: Sequence[Claim]) -> str:
    others = sorted({algorithm for claim in claims for algorithm in claim.digests} - {"sha256"})
    algorithms = ["sha256", *others]
    present = {key for claim in claims for key in claim.details}
    axes = [_VARIANT + axis for axis in AXES]
    labels = sorted(key for key in present if key.startswith(_VARIANT) and key not in axes)
    keys = [*(key for key in (*axes, *labels, "size_shown") if key in present), "measured"]
    titles = [name if name in HEX_LENGTHS else _OTHER_DIGEST + name for name in algorithms]
    rows = (
        [
            # The folder tells our reader that blanks around the name are meant.
            claim.name if claim.name == claim.name.strip() else f"./{claim.name}",
            claim.size,
            *map(claim.digests.get, algorithms),
            *map(({"measured": "false"} | claim.details).get, keys),
        ]
        for claim in claims
    )
    return csv_text(["name", "size", *titles, *keys], rows)
