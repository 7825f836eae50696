"""How listings spell digest algorithms and digests."""

import re

from ledger.core.algorithms import HEX_LENGTHS, known_algorithm
from ledger.core.text import from_base64

_HEX = re.compile("[0-9a-fA-F]+")
_BASE64 = re.compile(r"[\w+/-]+={0,2}", re.ASCII)


class DamagedLineError(Exception):
    """What is wrong with one entry. Whoever knows its line turns this into a `LedgerError`."""


def tagged_algorithm(tag: str) -> str:
    """The algorithm that an entry names. An unknown one is kept, though never computed."""
    if not re.fullmatch(r"[A-Za-z][\w/-]{0,40}", tag, re.ASCII):
        raise DamagedLineError(f"{tag[:40]!r} is not the name of a digest algorithm")
    return known_algorithm(tag) or re.sub("[/-]", "_", tag.lower())


def parse_digest(algorithm: str, text: str) -> str:
    """Lower-case hex for a digest written in hex or in either base64 alphabet."""
    expected = HEX_LENGTHS.get(algorithm)
    if _HEX.fullmatch(text):
        if len(text) == expected or (expected is None and len(text) % 2 == 0):
            return text.lower()
        raise DamagedLineError(
            f"the {algorithm} digest has {len(text)} hex digits, not {expected or 'an even number'}"
        )
    if not text:
        raise DamagedLineError(f"the {algorithm} digest is absent")
    unpadded = text.rstrip("=")
    if expected and len(unpadded) == (expected * 4 + 5) // 6 and _BASE64.fullmatch(text):
        return from_base64(unpadded).hex()
    raise DamagedLineError(f"{text[:140]!r} is no {algorithm} digest in hex or base64")


def parse_labelled(text: str, separator: str) -> dict[str, str]:
    """The digest in `sha256:HEX` or `sha256=BASE64`."""
    tag, found, digest = text.partition(separator)
    if not found:
        raise DamagedLineError(f"{text[:140]!r} is not ALGORITHM{separator}DIGEST")
    algorithm = tagged_algorithm(tag)
    return {algorithm: parse_digest(algorithm, digest)}


def parse_size(text: str) -> int:
    # Eighteen digits always fit SQLite. Spreadsheets add the `.0`; `1.200` might be megabytes.
    whole = re.fullmatch(r"([0-9]{1,18}|[0-9]{1,3}(?:[,.'\s][0-9]{3}){1,5})(?:[.,]00?)?", text)
    if not whole or re.fullmatch(r"\d+\.\d{3}", text):
        raise DamagedLineError(f"the size {text[:40]!r} is not a whole number of bytes")
    return int(re.sub(r"\D", "", whole[1]))


def resembles_digest(word: str) -> bool:
    """Whether a word is a hex digest, or was one before a few characters went wrong."""
    if len(word) < 16:
        return False
    start = word[:128]
    hex_digits = sum(map(len, _HEX.findall(start)))
    return hex_digits >= 0.9 * len(start) or bool(_HEX.fullmatch(start[:32]))
