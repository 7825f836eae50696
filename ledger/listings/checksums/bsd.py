"""Tagged lines: `SHA256 (NAME) = DIGEST`.

BSD, `sha256sum --tag`, OpenSSL and Fedora write them. A `distinfo` adds `SIZE (NAME) = BYTES`,
and has its digests in base64 on OpenBSD.
"""

import re
from collections.abc import Sequence

from ledger.core.algorithms import known_algorithm
from ledger.core.model import Claim
from ledger.core.sums import escape
from ledger.listings.algorithms import (
    DamagedLineError,
    parse_digest,
    parse_size,
    resembles_digest,
    tagged_algorithm,
)
from ledger.listings.checksums import gnu
from ledger.listings.required import required_digest

_START = re.compile(r"(\\?)([A-Za-z][\w/-]{1,20})[ \t]*+\(")
_END = re.compile(r"(.*)\)[ \t]*+=[ \t]*+(.*)")


def parse_line(line: str) -> Claim | None:
    """The entry in a line without surrounding blanks; None if it is not a tagged line."""
    start = _START.match(line)
    if not start:
        return None
    tag, is_size = start[2], start[2].lower() == "size"
    end = _END.fullmatch(line, start.end())
    if not end:
        # A heading such as `SHA256 (all platforms)` is no entry; one that was cut off is.
        if (is_size or known_algorithm(tag)) and not line.endswith((")", ":")):
            raise DamagedLineError(f"expected {tag} (NAME) = VALUE")
        return None
    if not start[1]:
        gnu.require_one_entry(end[1])
    name, value = gnu.unescape(end[1]) if start[1] else end[1], end[2]
    if is_size:
        return Claim(name, parse_size(value.lower().removesuffix("bytes").rstrip()))
    if not known_algorithm(tag) and not resembles_digest(value):
        return None
    algorithm = tagged_algorithm(tag)
    return Claim(
        "-" if name == "stdin" else name, None, {algorithm: parse_digest(algorithm, value)}
    )


def write(claims: Sequence[Claim]) -> str:
    lines = []
    for claim in claims:
        mark, name = escape(claim.name)
        lines.append(f"{mark}SHA256 ({name}) = {required_digest(claim, 'sha256')}\n")
    return "".join(lines)
