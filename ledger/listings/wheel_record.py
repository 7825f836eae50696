"""A wheel's RECORD: CSV rows of path, `ALGORITHM=BASE64` and size."""

import base64
import re
from collections.abc import Sequence

from ledger.core.model import Claim
from ledger.listings.algorithms import DamagedLineError, parse_labelled, parse_size
from ledger.listings.claims import Entries, is_remark, pass_over, summarise
from ledger.listings.document import Document, ParsedListing
from ledger.listings.required import required_digest, required_size
from ledger.listings.spreadsheet import DELIMITERS, plain_csv, read_rows

SIGNATURE = (
    rf'([{DELIMITERS}])( ?)"?(?i:sha|md5|blake)\w{{0,6}}=[\w+/=-]{{20,130}}"? ?\1'
    rf'[\d."{DELIMITERS} ]*+$'
)


def read(document: Document) -> ParsedListing:
    sample = re.search(SIGNATURE, document.text.replace("\r", "\n"), re.MULTILINE)
    delimiter, padded = (sample[1], bool(sample[2])) if sample else (",", False)
    entries = Entries(document)
    unhashed = []
    for number, row in read_rows(document, delimiter, padded=padded):
        name, digest, size = [*row, "", ""][:3]
        digest, size = digest.strip(), size.strip()
        try:
            if "=" in digest or (digest and size.isdigit()):
                if len(row) < 3 or any(cell.strip() for cell in row[3:]):
                    raise DamagedLineError(f"expected path, digest and size, not {len(row)} cells")
                digests = parse_labelled(digest, "=")
                entries.add(Claim(name, parse_size(size) if size else None, digests))
            elif is_remark(name) or not (entries or len(row) == 3):
                pass_over(document, [" ".join(row)], "a RECORD", number)
            elif len(row) >= 3 and not "".join(row[1:]).strip():
                unhashed.append(name)
            else:
                raise DamagedLineError(f"the row of {name[:200]} has no digest")
        except DamagedLineError as error:
            raise document.damaged(number, error) from error
    # A RECORD cannot hold its own digest, so that row is not worth a note.
    unhashed = [name for name in unhashed if not name.endswith("RECORD")]
    notes = summarise(document, unhashed, "file", "without a digest left out")
    return entries.listing("record", notes)


def write(claims: Sequence[Claim]) -> str:
    rows = []
    for claim in claims:
        digest = base64.urlsafe_b64encode(bytes.fromhex(required_digest(claim, "sha256")))
        # At the very start of the file, this character would pass for a byte order mark.
        name = f"./{claim.name}" if claim.name.startswith("\ufeff") else claim.name
        rows.append((name, f"sha256={digest.decode().rstrip('=')}", required_size(claim, "sha256")))
    return plain_csv(rows)
