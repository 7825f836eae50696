"""Digest algorithms, and the ways in which people and programs spell them."""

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


def known_algorithm(spelling: str) -> str | None:
    """hashlib's name for `SHA2-256`, `RMD160`, `b2sums`, `# SHA512 HASH` and the like."""
    if len(spelling) > 60:
        return None
    return _SPELLINGS.get(_SUM_WORD.sub("", re.sub("[^a-z0-9]", "", spelling.lower())))
