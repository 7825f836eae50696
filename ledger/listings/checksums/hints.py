"""What a listing's own name and headings say about digests that carry no tag or no name."""

import re

from ledger.core.algorithms import HEX_LENGTHS, known_algorithm
from ledger.listings.algorithms import DamagedLineError, parse_digest
from ledger.listings.document import Document

_BY_LENGTH = {32: "md5", 40: "sha1", 56: "sha224", 64: "sha256", 96: "sha384", 128: "sha512"}
_WRAPPING = re.compile(r"(?i)(?:\.(?:txt|asc|sig|gpg))+$")
_GENERIC_SUFFIXES = ("checksum", "dgst", "digest", "digests", "hash", "sha", "sum")
# Project names and versions such as `1.0b2` or `md5-1.2` must not pass for algorithms.
_ALGORITHM_IN_NAME = re.compile(
    r"(?i)(?<![a-z0-9])([a-z]+\d*[a-z]?(?:[-_]?\d{3})?)(?:[-_.]?(?:check)?sums?(?![a-z])|$)"
)
_BETA = re.compile(r"(?i)(?<![a-z0-9])(?<!\D\.)b[23](?!sum)")
_FILLER = re.compile(r"(?i)\b(?:(?:check)?sums?|hash(?:es)?|digests?|files?|release|begin)\b")


def _plain_name(filename: str | None) -> str:
    return _WRAPPING.sub("", (filename or "")[-255:])


def _algorithm_from_filename(filename: str | None) -> str | None:
    """As in `B2SUMS`, `demo-1.0-sha512sums.txt` and `demo.tar.gz.sha3-256`."""
    name = re.sub(r"(?i)shasums?(\d+)", r"sha\1sums", _plain_name(filename))
    named = _ALGORITHM_IN_NAME.findall(_BETA.sub("-", name))
    return next(filter(None, map(known_algorithm, reversed(named))), None)


def sidecar_subject(filename: str | None) -> str | None:
    """The file that a sidecar is about: `demo.zip` for `demo.zip.sha256`."""
    stem, _, suffix = _plain_name(filename).rpartition(".")
    if known_algorithm(suffix) or (suffix.lower() in _GENERIC_SUFFIXES and "." in stem):
        return stem or None
    return None


class Untagged:
    """Gives each digest that names no algorithm its own."""

    def __init__(self, document: Document) -> None:
        self.by_length: dict[int, str] = {}
        self._document = document
        self._named = _algorithm_from_filename(document.filename)
        self._heading: str | None = None
        self._assumed: set[str] = set()

    def heed(self, line: str) -> None:
        """A heading such as `# BLAKE2B HASH`, `SHA3-256:` or `Demo 1.0 checksums (SHA-512)`."""
        bracketed = re.search(r"\(([\w-]+)\)\W*$", line[:200])
        if algorithm := known_algorithm(bracketed[1] if bracketed else _FILLER.sub("", line[:200])):
            self._heading = algorithm
            self.by_length.clear()

    def may_be_an_id(self, digest: str) -> bool:
        """A git commit and a PGP fingerprint look like a SHA-1, unless something says it is one."""
        is_stated = self._document.algorithm or self._document.is_named or self._named
        return len(digest) == 40 and not is_stated and HEX_LENGTHS.get(self._heading or "") != 40

    def digests(self, digest: str) -> dict[str, str]:
        if stray := re.search("[^0-9a-fA-F]", digest):
            raise DamagedLineError(f"the digest holds {stray[0]!r}, which is not a hex digit")
        length = len(digest)
        fits = self._heading == "blake2b" or HEX_LENGTHS.get(self._heading or "") == length
        heading = self._heading if fits else None
        if not (algorithm := self._document.algorithm or heading or self._named):
            algorithm = _BY_LENGTH[min(_BY_LENGTH, key=lambda usual: abs(usual - length))]
            self._assumed.add(algorithm)
        elif algorithm == "blake2b" and length in (64, 96):  # `b2sum` has a choice of lengths.
            algorithm = f"blake2b_{length * 4}"
        digests = {algorithm: parse_digest(algorithm, digest)}
        self.by_length[length] = algorithm
        return digests

    def notes(self) -> list[str]:
        return [
            f"{self._document.label} does not name its algorithm: {algorithm} was assumed from "
            "the digests' length. If it is another, import with --digest ALGO"
            for algorithm in sorted(self._assumed - {"md5", "sha1"})
        ]
