"""CSV that a spreadsheet shows as text, and that reads back exactly.

A cell that a spreadsheet would run as a formula gets an apostrophe in front. So does one that
already looks guarded, which makes the guard reversible.
"""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from ledger.listings.document import Document

DELIMITERS = ",;\t|"

_FORMULA = re.compile(r"'*+(?:[\t\r]|\s*+[=+@-])")


def csv_text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """None becomes an empty cell, bytes become hex, and numbers stay numbers."""
    return plain_csv([_guard(cell) for cell in row] for row in chain([header], rows))


def _guard(cell: object) -> object:
    if isinstance(cell, bytes):
        return cell.hex()
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def plain_csv(rows: Iterable[Sequence[object]]) -> str:
    """Rows that end in a line feed, with no guard."""
    text = io.StringIO(newline="")
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def read_rows(
    document: Document, delimiter: str, skip: int = 0, padded: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank, with the number of its first line, after `skip` lines."""
    lines = io.StringIO(document.text, newline="\n" if "\n" in document.text else "\r")
    for _ in range(skip):
        lines.readline()
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=padded, strict=not padded)
    number = skip + 1
    try:
        for row in reader:
            if any(cell.strip() for cell in row):
                yield number, [cell.strip() for cell in row] if padded else row
            number = skip + reader.line_num + 1
    except csv.Error as error:
        raise document.damaged(number, f"the row is not valid CSV ({error})") from error
