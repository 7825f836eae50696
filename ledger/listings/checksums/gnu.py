"""The lines of GNU `sha256sum` and its kin: `HEX  NAME`, or `HEX *NAME` in binary mode.

A line that begins with a backslash has backslash, line feed and carriage return escaped in
its name. Any other line has its name as it is.
"""

import re
from collections.abc import Sequence

from ledger.core.model import Claim
from ledger.listings.algorithms import DamagedLineError
from ledger.listings.required import required_digest

LINE = re.compile(r"[ \t\ufeff]*+(\\?)([0-9a-fA-F]{32,}+)(?: [ *]|[ \t\xa0]++\*?)(.*)")

_UNESCAPED = {"\\": "\\", "n": "\n", "r": "\r"}
_ESCAPED = str.maketrans({plain: "\\" + letter for letter, plain in _UNESCAPED.items()})
_NEEDS_ESCAPING = re.compile(r"[\\\n\r]")
_FURTHER_ENTRY = re.compile(r"[0-9a-fA-F]{32} [ *]\S|\) ?= ?[\w+/]{27}")


def require_one_entry(name: str) -> None:
    """Where copying lost the line breaks, all other entries end up in one name."""
    if _holds_entry(name):
        raise DamagedLineError("several entries run together on this line")


def _holds_entry(name: str) -> bool:
    return " " in name and _FURTHER_ENTRY.search(name) is not None


def unescape(name: str) -> str:
    try:
        return re.sub(r"\\(.?)", lambda escape: _UNESCAPED[escape[1]], name)
    except KeyError as error:
        raise DamagedLineError(f"the name has an unknown escape, \\{error.args[0]}") from error


def escape(name: str) -> tuple[str, str]:
    """What the line begins with, and the name as it is written."""
    # The backslash also tells our reader that an unlikely name is meant.
    if _NEEDS_ESCAPING.search(name) or name != name.strip() or _holds_entry(name):
        return "\\", name.translate(_ESCAPED)
    # Without a folder, these would be taken for standard input.
    return "", f"./{name}" if name in ("-", "stdin") else name


def write(claims: Sequence[Claim]) -> str:
    lines = []
    for claim in claims:
        mark, name = escape(claim.name)
        lines.append(f"{mark}{required_digest(claim, 'sha256')}  {name}\n")
    return "".join(lines)
