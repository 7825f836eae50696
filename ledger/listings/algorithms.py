"""How listings spell digest algorithms and digests."""

import base64
import re

HEX_LENGTHS = {
    "md2": 32,
    "md4": 32,
    "md5": 32,
    "sha1": 40,
    "ripemd160": 40,
    "sha224": 56,
    "sha256": 64,
    "sha384": 96,
    "sha512": 128,
    "sha512_224": 56,
    "sha512_256": 64,
    "sha3_224": 56,
    "sha3_256": 64,
    "sha3_384": 96,
    "sha3_512": 128,
    "blake2b": 128,
    "blake2b_256": 64,
    "blake2b_384": 96,
    "blake2s": 64,
    "blake3": 64,
    "sm3": 64,
    "whirlpool": 128,
    "streebog256": 64,
    "streebog512": 128,
}
USUAL_BY_LENGTH = {32: "md5", 40: "sha1", 56: "sha224", 64: "sha256", 96: "sha384", 128: "sha512"}

_SPELLINGS = {algorithm.replace("_", ""): algorithm for algorithm in HEX_LENGTHS} | {
    "b2": "blake2b",
    "b3": "blake3",
    "blake2": "blake2b",
    "blake2b512": "blake2b",
    "blake2s256": "blake2s",
    "rmd160": "ripemd160",
    "sha2224": "sha224",
    "sha2256": "sha256",
    "sha2384": "sha384",
    "sha2512": "sha512",
    "sha2512224": "sha512_224",
    "sha2512256": "sha512_256",
    "sha512t224": "sha512_224",
    "sha512t256": "sha512_256",
}
_SUM_WORD = re.compile(r"(?:check)?sums?$|hash(?:es)?$|digests?$")
_HEX = re.compile("[0-9a-fA-F]+")
_BASE64 = re.compile(r"[\w+/-]+={0,2}", re.ASCII)


class DamagedEntryError(Exception):
    """What is wrong with one entry. Whoever knows its line turns this into a `LedgerError`."""


def known_algorithm(spelling: str) -> str | None:
    """hashlib's name for `SHA2-256`, `RMD160`, `b2sums`, `# SHA512 HASH` and the like."""
    if len(spelling) > 60:
        return None
    return _SPELLINGS.get(_SUM_WORD.sub("", re.sub("[^a-z0-9]", "", spelling.lower())))


def tagged_algorithm(tag: str) -> str:
    """The algorithm that an entry names. An unknown one is kept, though never computed."""
    if not re.fullmatch(r"[A-Za-z][\w/-]{0,40}", tag, re.ASCII):
        raise DamagedEntryError(f"{tag[:40]!r} is not the name of a digest algorithm")
    return known_algorithm(tag) or re.sub("[/-]", "_", tag.lower())


def parse_digest(algorithm: str, text: str) -> str:
    """Lower-case hex for a digest written in hex or in either base64 alphabet."""
    expected = HEX_LENGTHS.get(algorithm)
    if _HEX.fullmatch(text):
        if len(text) == expected or (expected is None and len(text) % 2 == 0):
            return text.lower()
        raise DamagedEntryError(
            f"the {algorithm} digest has {len(text)} hex digits, not {expected or 'an even number'}"
        )
    if not text:
        raise DamagedEntryError(f"the {algorithm} digest is absent")
    unpadded = text.rstrip("=")
    if expected and len(unpadded) == (expected * 4 + 5) // 6 and _BASE64.fullmatch(text):
        return base64.urlsafe_b64decode(unpadded + "==").hex()
    raise DamagedEntryError(f"{text[:140]!r} is no {algorithm} digest in hex or base64")


def parse_labelled(text: str, separator: str) -> dict[str, str]:
    """The digest in `sha256:HEX` or `sha256=BASE64`."""
    tag, found, digest = text.partition(separator)
    if not found:
        raise DamagedEntryError(f"{text[:140]!r} is not ALGORITHM{separator}DIGEST")
    algorithm = tagged_algorithm(tag)
    return {algorithm: parse_digest(algorithm, digest)}


def parse_size(text: str) -> int:
    # Eighteen digits always fit SQLite. Spreadsheets add the `.0`; `1.000` might be a thousand.
    whole = re.fullmatch("([0-9]{1,18})(?:[.,]00?)?", text)
    if not whole:
        raise DamagedEntryError(f"the size {text[:40]!r} is not a whole number of bytes")
    return int(whole[1])


def resembles_digest(word: str) -> bool:
    """Whether a word is a hex digest, or was one before a few characters went wrong."""
    if len(word) < 16:
        return False
    start = word[:128]
    hex_digits = sum(map(len, _HEX.findall(start)))
    return hex_digits >= 0.9 * len(start) or bool(_HEX.fullmatch(start[:32]))
