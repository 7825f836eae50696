"""What a listing's own name and headings say about digests that carry no tag or no name."""

import re

from ledger.core.algorithms import HEX_LENGTHS, known_algorithm

_WRAPPING = re.compile(r"(?i)(?:\.(?:txt|asc|sig|gpg))+$")
_GENERIC_SUFFIXES = ("checksum", "dgst", "digest", "digests", "hash", "sum")
# Project names and versions such as `1.0b2` or `md5-1.2` must not pass for algorithms.
_ALGORITHM_IN_NAME = re.compile(
    r"(?i)(?<![a-z0-9])([a-z]+\d*[a-z]?(?:[-_]?\d{3})?)(?:[-_.]?(?:check)?sums?(?![a-z])|$)"
)
_FILLER = re.compile(r"(?i)\b(?:(?:check)?sums?|hash(?:es)?|digests?|files?|release|begin)\b")


def _plain_name(filename: str | None) -> str:
    return _WRAPPING.sub("", (filename or "")[-255:])


def algorithm_from_filename(filename: str | None) -> str | None:
    """As in `B2SUMS`, `demo-1.0-sha512sums.txt` and `demo.tar.gz.sha3-256`."""
    name = re.sub(r"(?i)shasums?(\d+)", r"sha\1sums", _plain_name(filename))
    for found in reversed(list(_ALGORITHM_IN_NAME.finditer(name))):
        prerelease = found[1].lower() in ("b2", "b3") and not re.search(
            r"(?i)b[23]sum|\D\.b[23]$", name
        )
        if not prerelease and (algorithm := known_algorithm(found[1])):
            return algorithm
    return None


def algorithm_from_heading(line: str) -> str | None:
    """As in `# BLAKE2B HASH`, `SHA3-256:` and `Demo 1.0 checksums (SHA-512)`."""
    line = line[:200]
    bracketed = re.search(r"\(([\w-]+)\)\W*$", line)
    return known_algorithm(bracketed[1] if bracketed else _FILLER.sub("", line))


def fitting(algorithm: str | None, length: int) -> str | None:
    """The algorithm, if its digests can have this length. `b2sum` has a choice of lengths."""
    if algorithm == "blake2b" and length in (64, 96):
        return f"blake2b_{length * 4}"
    return algorithm if algorithm and HEX_LENGTHS.get(algorithm) == length else None


def sidecar_subject(filename: str | None) -> str | None:
    """The file that a sidecar is about: `demo.zip` for `demo.zip.sha256`."""
    stem, _, suffix = _plain_name(filename).rpartition(".")
    if known_algorithm(suffix) or (suffix.lower() in _GENERIC_SUFFIXES and "." in stem):
        return stem or None
    return None


def assumption_note(label: str, algorithm: str) -> str:
    return (
        f"{label} does not name its algorithm: {algorithm} was assumed from the digests' length. "
        "If it is another, import with --digest ALGO"
    )
