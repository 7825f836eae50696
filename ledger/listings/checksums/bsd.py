"""Tagged lines: `SHA256 (NAME) = DIGEST`.

BSD, `sha256sum --tag`, OpenSSL and Fedora write them. A `distinfo` adds `SIZE (NAME) = BYTES`,
and has its digests in base64 on OpenBSD.
"""

import re
from collections.abc import Sequence

from ledger.core.algorithms import known_algorithm
from ledger.core.model import Claim
from ledger.core.sums import escape
from ledger.listings.algorithms import DamagedLineError, tagged_algorithm
from ledger.listings.checksums import gnu
from ledger.listings.required import required_digest

SIZE = "size"

_START = re.compile(r"(\\?)([A-Za-z][\w/-]{1,20})[ \t]*+\(")
_END = re.compile(r"(.*)\)[ \t]*+=[ \t]*+(.*?)(?i: bytes)?")
_OTHER_TAG = re.compile("(?i)size$|blake|gost|keccak|shake|skein|tiger|xxh")


def parse_line(line: str) -> tuple[str, str, str] | None:
    """The algorithm or `SIZE`, the name and the value; None if it is not a tagged line."""
    start = _START.match(line)
    if not (start and (known_algorithm(start[2]) or _OTHER_TAG.match(start[2]))):
        return None
    if not (end := _END.fullmatch(line, start.end())):
        # A heading such as `SHA256 (all platforms)` is no entry; one that was cut off is.
        if not line.endswith((")", ":")):
            raise DamagedLineError(f"expected {start[2]} (NAME) = VALUE")
        return None
    name = gnu.unescape(end[1]) if start[1] else gnu.one_name(end[1])
    return tagged_algorithm(start[2]), "-" if name == "stdin" else name, end[2]


def write(claims: Sequence[Claim]) -> str:
    lines = []
    for claim in claims:
        mark, name = escape(claim.name)
        lines.append(f"{mark}SHA256 ({name}) = {required_digest(claim, 'sha256')}\n")
    return "".join(lines)
