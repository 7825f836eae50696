"""What is hashed: a batch, which is the entries of one write, and the lists that they cite."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import msgspec
from msgspec import Struct

from ledger.core.clock import now, shifted
from ledger.core.entries import KINDS, Count, Entry, Hex, Time, canonical
from ledger.core.errors import LedgerError, TamperedError
from ledger.core.meter import sha256_hex
from ledger.core.version import VERSION

BATCH_FORMAT = 2
MAX_NESTING = 100
"""Python and SQLite each stop at a depth of their own, which varies with the version."""
MALFORMED = (msgspec.DecodeError, UnicodeError, RecursionError)


class _Versioned(msgspec.Struct):
    format: int


class Header(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    format: int
    at: Time
    command: str
    tool: str
    parents: list[Hex]
    entries: Count
    sha256: Hex
    """Over the entries, each followed by a line feed."""
    seen: list[Hex] | None = None
    """The batches that the command had read when it began, where those are not its parents."""


class _Citing(msgspec.Struct):
    list: object = None


class Batch(Struct, frozen=True, dict=True):
    """Holds the bytes that were hashed, which are also the bytes that are stored."""

    header: bytes
    lines: Sequence[bytes]

    @cached_property
    def id(self) -> str:
        return sha256_hex(self.header)

    @cached_property
    def parents(self) -> list[str]:
        return parse_header(self.header).parents


class ItemList(Struct, frozen=True, dict=True):
    """Lines that entries, or the items of another list, cite by their SHA-256."""

    lines: Sequence[bytes]

    @classmethod
    def of(cls, items: Iterable[msgspec.Struct]) -> ItemList:
        return cls(list(map(canonical, items)))

    @cached_property
    def id(self) -> str:
        return _digest(self.lines)


Part = Batch | ItemList


def cited_lists(lines: Iterable[bytes]) -> set[str]:
    """Any entry or item cites a list through its field `list`, whatever its kind."""
    decode = msgspec.json.Decoder(_Citing).decode
    cited = (decode(line).list for line in lines if b'"list":"' in line)
    return {each for each in cited if isinstance(each, str)}


def seal(
    command: str,
    entries: Iterable[Entry],
    parents: Iterable[str] = (),
    seen: Iterable[str] | None = None,
) -> Batch:
    lines, cited = list(map(canonical, entries)), sorted(parents)
    read = cited if seen is None else sorted(set(seen))
    header = Header(
        format=BATCH_FORMAT,
        at=now(),
        command=command,
        tool=f"release-ledger {VERSION}",
        parents=cited,
        seen=None if read == cited else read,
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


def require_sound(part: Part) -> None:
    """Raise unless a part from outside is whole, and its lines can be read one way only."""
    if isinstance(part, Batch):
        _require_sound_batch(part)
    elif not all(map(_is_flat_and_canonical, _in_steps(part.lines))):
        for number, line in enumerate(part.lines, 1):
            _canonical_fields(line, f"item {number} of list {part.id}")


def joined(lines: Sequence[bytes]) -> Iterator[bytes]:
    """Each line followed by a line feed, many to a piece."""
    return map(_text_of, _in_steps(lines))


def _text_of(lines: Sequence[bytes]) -> bytes:
    return b"\n".join([*lines, b""])


def _in_steps(lines: Sequence[bytes]) -> Iterator[Sequence[bytes]]:
    return (lines[start : start + 1000] for start in range(0, len(lines), 1000))


def _is_flat_and_canonical(lines: Sequence[bytes]) -> bool:
    """Many lines in one call, which is far quicker. After False, check each by itself."""
    text = _text_of(lines)
    if text.count(b"{") + text.count(b"[") - len(lines) >= MAX_NESTING:
        return False
    try:
        objects = msgspec.json.Decoder(dict).decode_lines(text)
        rewritten = msgspec.json.Encoder(order="sorted").encode_lines(objects)
    except MALFORMED:
        return False
    return len(objects) == len(lines) and rewritten == text


def _require_date(fields: dict[str, object], what: str) -> None:
    if isinstance(at := fields.get("at"), str) and shifted(at, 0) is None:
        raise TamperedError(f"{what} is dated {at[:40]}, which no calendar has")


def _require_sound_batch(batch: Batch) -> None:
    header = parse_header(batch.header)
    if header.entries != len(batch.lines):
        raise TamperedError(f"it has {len(batch.lines)} entries, not the {header.entries} written")
    if header.sha256 != _digest(batch.lines):
        raise TamperedError("its entries are not the ones that were written")
    _require_date(_canonical_fields(batch.header, "its header"), "its header")
    for number, line in enumerate(batch.lines, 1):
        fields = _canonical_fields(line, f"entry {number}")
        tag = fields.get("kind")
        # SQLite would stop reading at a NUL, and take an unknown kind for a known one.
        if not isinstance(tag, str) or "\0" in tag:
            raise TamperedError(f"entry {number} has no kind")
        try:
            if kind := KINDS.get(tag):
                msgspec.convert(fields, kind)
                _require_date(fields, f"entry {number}")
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
    for text in joined(lines):
        state.update(text)
    return state.hexdigest()
