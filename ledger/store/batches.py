"""A batch: the entries of one write, under a header whose SHA-256 is the batch's id."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import msgspec

from ledger.core.digests import sha256_hex
from ledger.core.entries import KINDS, Count, Entry, Hex, Time, canonical, now
from ledger.core.errors import LedgerError, TamperedError
from ledger.core.version import VERSION

BATCH_FORMAT = 1
MAX_NESTING = 100
"""Python and SQLite each stop at a depth of their own, which varies with the version."""
MALFORMED = (msgspec.DecodeError, UnicodeError, RecursionError)


class _Versioned(msgspec.Struct):
    format: int


class Header(msgspec.Struct, frozen=True, kw_only=True):
    format: int
    at: Time
    command: str
    tool: str
    parents: list[Hex]
    entries: Count
    sha256: Hex
    """Over the entries, each followed by a line feed."""


@dataclass(frozen=True)
class Batch:
    """Holds the bytes that were hashed, which are also the bytes that are stored."""

    header: bytes
    lines: Sequence[bytes]

    @cached_property
    def id(self) -> str:
        return sha256_hex(self.header)

    @cached_property
    def parents(self) -> list[str]:
        return parse_header(self.header).parents


def seal(command: str, entries: Iterable[Entry], parents: Iterable[str] = ()) -> Batch:
    lines = list(map(canonical, entries))
    header = Header(
        format=BATCH_FORMAT,
        at=now(),
        command=command,
        tool=f"release-ledger {VERSION}",
        parents=sorted(parents),
        entries=len(lines),
        sha256=_digest(lines),
    )
    return Batch(canonical(header), lines)


def parse_header(data: bytes) -> Header:
    try:
        # A newer header may have other fields, and is not damaged for that.
        written_as = msgspec.json.decode(data, type=_Versioned).format
        if written_as > BATCH_FORMAT:
            raise LedgerError(f"it has the newer format {written_as}. Upgrade release-ledger")
        return msgspec.json.decode(data, type=Header)
    except MALFORMED as error:
        raise TamperedError(f"its header is malformed ({error})") from error


def require_sound(batch: Batch) -> None:
    """Raise unless a batch from outside is whole, and its entries can be read one way only."""
    header = parse_header(batch.header)
    if header.entries != len(batch.lines):
        raise TamperedError(f"it has {len(batch.lines)} entries, not the {header.entries} written")
    if header.sha256 != _digest(batch.lines):
        raise TamperedError("its entries are not the ones that were written")
    _canonical_fields(batch.header, "its header")
    for number, line in enumerate(batch.lines, 1):
        fields = _canonical_fields(line, f"entry {number}")
        tag = fields.get("kind")
        # SQLite would stop reading at a NUL, and take an unknown kind for a known one.
        if not isinstance(tag, str) or "\0" in tag:
            raise TamperedError(f"entry {number} has no kind")
        try:
            if kind := KINDS.get(tag):
                msgspec.convert(fields, kind)
        except MALFORMED as error:
            raise TamperedError(f"entry {number} is malformed ({error})") from error


def _canonical_fields(line: bytes, what: str) -> dict[str, object]:
    try:
        fields: dict[str, object] = msgspec.json.decode(line, type=dict)
        # With a repeated key, SQLite would show auditors one value and Python use another.
        if canonical(fields) != line:
            raise TamperedError(f"{what} is not canonical JSON")
    except MALFORMED as error:
        raise TamperedError(f"{what} is malformed ({error})") from error
    if line.count(b"{") + line.count(b"[") > MAX_NESTING and _is_too_deep(fields, MAX_NESTING):
        raise TamperedError(f"{what} is nested more than {MAX_NESTING} deep")
    return fields


def _is_too_deep(value: object, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    inner = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_is_too_deep(each, levels - 1) for each in inner)


def _digest(lines: Sequence[bytes]) -> str:
    state = hashlib.sha256()
    for start in range(0, len(lines), 1000):
        state.update(b"\n".join([*lines[start : start + 1000], b""]))
    return state.hexdigest()
