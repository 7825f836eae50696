"""The lines of GNU `sha256sum` and its kin: `HEX  NAME`, or `HEX *NAME` in binary mode.

A line that begins with a backslash has backslash, line feed and carriage return escaped in
its name. Any other line has its name as it is.
"""

import re
from collections.abc import Sequence

from ledger.core.model import Claim
from ledger.core.sums import UNESCAPED, holds_entry, sums_line
from ledger.listings.algorithms import DamagedLineError
from ledger.listings.required import required_digest

LINE = re.compile(r"[ \t\ufeff]*+(\\?)([0-9a-fA-F]{32,}+)(?: [ *]|[ \t\xa0]++\*?)(.*)")


def require_one_entry(name: str) -> None:
    """Where copying lost the line breaks, all other entries end up in one name."""
    if holds_entry(name):
        raise DamagedLineError("several entries run together on this line")


def unescape(name: str) -> str:
    try:
        return re.sub(r"\\(.?)", lambda escape: UNESCAPED[escape[1]], name)
    except KeyError as error:
        raise DamagedLineError(f"the name has an unknown escape, \\{error.args[0]}") from error


def write(claims: Sequence[Claim]) -> str:
    return "".join(sums_line(each.name, required_digest(each, "sha256")) for each in claims)
