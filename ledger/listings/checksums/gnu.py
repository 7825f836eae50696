"""The lines of GNU `sha256sum` and its kin: `HEX  NAME`, or `HEX *NAME` in binary mode.

A line that begins with a backslash has backslash, line feed and carriage return escaped in
its name. Any other line has its name as it is.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from ledger.core.model import Claim
from ledger.core.sums import UNESCAPED, holds_entry, sums_line
from ledger.listings.algorithms import DamagedLineError, parse_size, resembles_digest
from ledger.listings.claims import NOT_READ, is_file_name
from ledger.listings.markup import require_unmarked, two_readings
from ledger.listings.required import required_digest

LINE = re.compile(r"[ \t\ufeff]*+(\\?)([0-9a-fA-F]{32,}+)( [ *]|[ \t\xa0]++\*?)(.*)")
GAPS = ("  ", " *")

_DEBIAN = re.compile(r" \w++ ++([0-9]++)(?: [a-z/-]++ [a-z-]++)? (\S++)\s*+")
# A size before or after the name, or a wide gap beside it.
_COLUMN = re.compile(
    r"\d[\d.,]++[KMG]?\s.*|\d\s\s.*|.*\S\s++\d++|(?=.*\w\.\w).*\S(?:\s\s|\t).*", re.ASCII
)
_TAG = re.compile(r"v?\d+\.\d[\w.+-]*+")
_BARE = re.compile(r"-?|(?!\d+$)[\w./\\~@][^\s\"'`|=]*+")
_REMARK = re.compile(r"\.[A-Za-z]\w{1,8}+\s++(?:#|[-(\[\d](?!.{0,255}\.[A-Za-z]\w{0,11}$))")


class Names:
    """Reads the names of a file's lines. Padding or a column counts only if all lines have it."""

    def __init__(self, lines: Sequence[str], *, is_named: bool) -> None:
        self._lines, self._is_named = lines, is_named
        # Blanks around every name are padding. Around only some, sha256sum keeps them, as we do.
        self._is_padded = all(each[4] != each[4].strip() for each in self._entries())
        self._has_column = all(_COLUMN.fullmatch(each[4].strip()) for each in self._entries())

    def _entries(self) -> Iterator[re.Match[str]]:
        return filter(None, map(LINE.match, self._lines))

    @cached_property
    def _is_universal(self) -> bool:
        return all(each[4].startswith("U") for each in self._entries() if each[3] == " ")

    def with_size(self, entry: re.Match[str]) -> tuple[str, int | None]:
        escaped, _, gap, name = entry.groups()
        if escaped and gap in GAPS:
            return unescape(name), None
        name = one_name(name)
        if debian := _DEBIAN.fullmatch(entry.string):
            return debian[2], parse_size(debian[1])
        if "://" in name:
            raise DamagedLineError(NOT_READ)
        self.require_unmarked(name.strip())
        if (self._has_column or _REMARK.search(name)) and not self._is_named:
            raise two_readings(name)
        if gap == " " and not self._is_named and self._is_universal:
            raise two_readings(name, "`shasum -U` hashes altered text")
        if gap not in GAPS:
            self.require_bare(name.strip())
        return name.strip() if self._is_padded or not name.strip() else name, None

    def require_unmarked(self, name: str) -> None:
        if not self._is_named:
            require_unmarked(name)

    def require_bare(self, name: str) -> None:
        """Where the format does not show where a name ends, it must be one word, and no digest."""
        is_bare = _BARE.fullmatch(name) and not (name.isalnum() and resembles_digest(name))
        if not (is_bare or self._is_named):
            raise two_readings(name)


def require_no_commit(name: str, gap: str) -> None:
    """For 40 digits of no stated algorithm. git prints those before a subject or a tag."""
    if (
        name not in ("", "-")
        and not is_file_name(name)
        and (gap not in GAPS or _TAG.fullmatch(name))
    ):
        raise two_readings(name, "it could be a git commit with its subject or tag")


def one_name(name: str) -> str:
    """Where copying lost the line breaks, all other entries end up in one name."""
    if holds_entry(name):
        raise DamagedLineError("several entries run together on this line")
    return name


def unescape(name: str) -> str:
    try:
        return re.sub(r"\\(.?)", lambda escape: UNESCAPED[escape[1]], name)
    except KeyError as error:
        raise DamagedLineError(f"the name has an unknown escape, \\{error.args[0]}") from error


def write(claims: Sequence[Claim]) -> str:
    return "".join(sums_line(each.name, required_digest(each, "sha256")) for each in claims)
