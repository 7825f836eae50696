"""Gentoo Manifests (GLEP 74): `TYPE PATH SIZE HASH HEX [HASH HEX]...`.

A claim's details keep what writing the same lines again takes: `gentoo.type`, `gentoo.hashes`,
`gentoo.position`, and the IGNORE and TIMESTAMP lines in `gentoo.before` and `gentoo.after`.
"""

import re
import sys
from collections.abc import Sequence

from ledger.core.errors import LedgerError
from ledger.core.model import Claim
from ledger.listings.algorithms import (
    DamagedLineError,
    parse_digest,
    parse_size,
    tagged_algorithm,
)
from ledger.listings.claims import Entries, pass_over
from ledger.listings.document import Document, ParsedListing
from ledger.listings.required import required_digest, required_size

_FILE_TYPES = ("AUX", "DATA", "DIST", "EBUILD", "MANIFEST", "MISC")
_OTHER_TYPES = ("IGNORE", "TIMESTAMP")
_AUX_FOLDER = "files/"
_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8})?")
_NEEDS_ESCAPING = re.compile(r"[\x00-\x1f\x7f-\x9f\s\\]")

SIGNATURE = rf"^[ \t]*+(?:{'|'.join(_FILE_TYPES)})[ \t]++\S++[ \t]++[0-9]++[ \t]++\w++[ \t]"


def read(document: Document) -> ParsedListing:
    entries = Entries(document)
    other_lines = ""
    for number, line in enumerate(document.lines(), 1):
        fields = line.split()
        try:
            if fields and fields[0] in _FILE_TYPES:
                details = {"gentoo.position": str(len(entries))}
                if other_lines:
                    details["gentoo.before"], other_lines = other_lines, ""
                entries.add(_parse_entry(fields, details))
            elif len(fields) == 2 and fields[0] in _OTHER_TYPES:
                other_lines += " ".join(fields) + "\n"
            else:
                pass_over(document, [line], "a Gentoo Manifest", number)
        except DamagedLineError as error:
            raise document.damaged(number, error) from error
    listing = entries.listing("gentoo")
    if other_lines and listing.claims:
        listing.claims[-1].details["gentoo.after"] = other_lines
    return listing


def _parse_entry(fields: list[str], details: dict[str, str]) -> Claim:
    if len(fields) < 5 or len(fields) % 2 == 0:
        raise DamagedLineError(f"expected {fields[0]} NAME SIZE, then pairs of HASH and digest")
    kind, path, size, *pairs = fields
    name = _ESCAPE.sub(_unescape, path)
    if _leaves_folder(name):
        raise DamagedLineError(f"the path {path} leads out of the Manifest's folder")
    digests = {}
    for tag, digest in zip(pairs[::2], pairs[1::2], strict=True):
        algorithm = tagged_algorithm(tag)
        if algorithm in digests:
            raise DamagedLineError(f"{tag} is given twice")
        digests[algorithm] = parse_digest(algorithm, digest)
    details |= {"gentoo.type": kind, "gentoo.hashes": " ".join(pairs[::2]).upper()}
    folder = _AUX_FOLDER if kind == "AUX" else ""
    return Claim(folder + name, parse_size(size), digests, None, details)


def _leaves_folder(name: str) -> bool:
    return name.startswith("/") or ".." in name.split("/")


def _unescape(escape: re.Match[str]) -> str:
    if not escape[1] or int(escape[1][1:], 16) > sys.maxunicode:
        raise DamagedLineError("the name has a backslash that starts no valid escape")
    return chr(int(escape[1][1:], 16))


def _escape(character: re.Match[str]) -> str:
    point = ord(character[0])
    return f"\\x{point:02X}" if point < 0x80 else f"\\u{point:04X}"


def write(claims: Sequence[Claim]) -> str:
    """Imported entries in their old order, then the others."""
    ordered = sorted(claims, key=lambda one: int(one.details.get("gentoo.position", sys.maxsize)))
    return "".join(map(_format_entry, ordered))


def _format_entry(claim: Claim) -> str:
    if _leaves_folder(claim.name):
        raise LedgerError(
            f"{claim.name} leads out of its folder, which a Gentoo Manifest forbids. "
            "Choose another format"
        )
    details = claim.details
    # Portage and gemato refuse a DIST entry with a folder in its name.
    kind = details.get("gentoo.type", "DATA" if "/" in claim.name else "DIST")
    tags = details.get("gentoo.hashes", "BLAKE2B SHA512").split()
    hashes = " ".join(f"{tag} {required_digest(claim, tagged_algorithm(tag))}" for tag in tags)
    path = claim.name.removeprefix(_AUX_FOLDER) if kind == "AUX" else claim.name
    size = required_size(claim, tagged_algorithm(tags[0]))
    line = f"{kind} {_NEEDS_ESCAPING.sub(_escape, path)} {size} {hashes}\n"
    return details.get("gentoo.before", "") + line + details.get("gentoo.after", "")
