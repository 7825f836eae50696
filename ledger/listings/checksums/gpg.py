"""The digests of `gpg --print-md`: groups of 2, 4 or 8 hex digits, wrapped over lines."""

import re
from collections.abc import Sequence

from ledger.listings.document import next_filled

_GROUPS = re.compile(r"(?i)(?<![^\s:=])(?:(?:[0-9a-f]{2}){1,4} {1,2}){3,}[0-9a-f]{2,8}$")
# A damaged line goes on too, or what came before it could pass for a shorter digest.
_GOES_ON = re.compile(r"(?i)(?=.?[0-9a-f]{3}|.{0,4}[0-9a-f]{4})(?:[^\s:.]{1,9}+ *+)++")


def ungrouped(lines: Sequence[str], index: int) -> tuple[str, int] | None:
    """The line with its digest in one piece, and the index of the line after the digest."""
    line, end = lines[index].strip(), index + 1
    if len(line) > 500 or not (groups := _GROUPS.search(line)):
        return None
    digits = groups[0]
    while (below := next_filled(lines, end)) < len(lines) and len(digits) < 200:
        if not _GOES_ON.fullmatch(lines[below].strip()):
            break
        digits, end = digits + lines[below], below + 1
    return line[: groups.start()] + "".join(digits.split()), end
