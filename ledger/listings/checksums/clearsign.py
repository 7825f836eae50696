"""The text inside a PGP clearsigned message. No signature is verified."""

import re

from msgspec import structs

from ledger.listings.claims import resembles_entry, summarise
from ledger.listings.document import Document

_BEGIN = "-----BEGIN PGP SIGNED MESSAGE-----"
_SIGNATURE = "-----BEGIN PGP SIGNATURE-----"
_END = "-----END PGP SIGNATURE-----"
_NEXT_PART = {
    ("outside", _BEGIN): "headers",
    ("headers", _SIGNATURE): "signature",
    ("body", _SIGNATURE): "signature",
    ("signature", _END): "outside",
}
_HEADER = re.compile(r"(?i)(?:Hash|Charset|Comment|Version|NotDashEscaped): ")
_ARMOUR = re.compile(r"[A-Za-z0-9+/=]*")


def unwrap(document: Document) -> Document:
    """The document with all but its signed text blanked, so that line numbers stay true."""
    if _BEGIN not in document.text:
        return document
    lines = list(document.lines())
    if not any(line.strip() == _BEGIN for line in lines):
        return document
    part, began = "outside", 0
    unsigned: list[str] = []
    for number, line in enumerate(lines, 1):
        bare = line.strip()
        lines[number - 1] = ""
        if (part, bare) in _NEXT_PART:
            began = number if part == "outside" else began
            part = _NEXT_PART[part, bare]
        elif part == "body" or (part == "headers" and bare and not _HEADER.match(bare)):
            part = "body"
            lines[number - 1] = line.removeprefix("- ")
        elif not bare or (part == "signature" and _ARMOUR.fullmatch(bare)):
            continue
        elif resembles_entry(bare):
            raise document.damaged(number, "this entry lies outside the PGP signed text")
        elif part == "outside" or not _HEADER.match(bare):
            unsigned.append(f"line {number}")
    if part != "outside":
        raise document.damaged(began, "the PGP signed message that begins here is cut off")
    notes = (
        *document.notes,
        f"{document.label} is clearsigned. Its PGP signature was not checked: use `gpg --verify`",
        *summarise(document, unsigned, "line", "outside the signed text ignored"),
    )
    return structs.replace(document, text="\n".join(lines), notes=notes)
