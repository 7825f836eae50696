"""A tarball's entries, in one pass: ustar, GNU and pax, with all four sparse formats.

`tarfile` would not do: it takes a short or damaged header for the end of the archive, stops
before the compressor's checksum, and loads extended headers of any size.
"""

import re
from collections import deque
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from ledger.contents import limits, streams
from ledger.contents.limits import ArchiveError
from ledger.contents.paths import shown, tar_path
from ledger.contents.streams import Cursor, StreamError
from ledger.core.meter import CHUNK_SIZE

ItemType = Literal["file", "symlink", "hardlink", "other", "folder"]

_BLOCK = 512
_END_BLOCK = bytes(_BLOCK)
_OCTAL = re.compile(rb" *([0-7]*) *(?:\0|\Z)")
# Any other type is a file, as POSIX says.
_TYPES: dict[bytes, ItemType] = {
    b"1": "hardlink",
    b"2": "symlink",
    b"3": "other",
    b"4": "other",
    b"5": "folder",
    b"6": "other",
    b"D": "folder",
}
_LONG_NAME_KEYS = {b"L": b"path", b"K": b"linkpath"}
_EXTENSION_TYPES = (b"x", b"X", b"g", b"L", b"K", b"V")
_SPARSE_MAP = b"GNU.sparse.map"
# Others, such as times, are dropped, so that a global header adds no work to each member.
_PAX_KEYS = {b"path", b"linkpath", b"size"} | {
    b"GNU.sparse." + key for key in (b"name", b"map", b"size", b"realsize")
}


class TarItem(Struct, frozen=True):
    """`chunks` gives a file's bytes, until the next entry is asked for."""

    path: str
    type: ItemType
    target: bytes
    size: int
    mode: int
    chunks: Iterator[bytes]


def read_entries(chunks: Iterator[bytes]) -> Iterator[TarItem]:
    """Raises `ArchiveError` unless the tarball is whole, up to its compressor's last byte."""
    stored = Cursor(chunks)
    start = stored.peek(_BLOCK)
    # A plain tarball begins with a name, which may look like any compressor's mark.
    plain = stored if _is_header(start) else Cursor(streams.expanded(stored.rest(), start))
    return _Reader(plain).entries()


class _Reader:
    def __init__(self, cursor: Cursor) -> None:
        self._cursor = cursor
        self._global_fields: dict[bytes, bytes] = {}
        self._index_size = 0
        self._expanded = 0

    def entries(self) -> Iterator[TarItem]:
        count = 0
        place = "at its start"
        try:
            while found := self._next_header():
                count += 1
                limits.require_count(count)
                entry = self._entry(*found)
                place = f"after {shown(entry.path)}"
                yield entry
                deque(entry.chunks, maxlen=0)
            self._require_end()
        except StreamError as error:
            raise ArchiveError(f"the archive {error} {place}") from error

    def _count_index(self, size: int) -> None:
        self._index_size += size
        limits.require_size(self._index_size, limits.MAX_INDEX, "the size of names and headers")

    def _next_header(self) -> tuple[bytes, dict[bytes, bytes]] | None:
        """An entry's header, and the fields that the extended headers before it override."""
        fields: dict[bytes, bytes] = {}
        extensions = 0
        while (header := self._cursor.read(_BLOCK)) != _END_BLOCK:
            if not _is_header(header):
                raise StreamError("has no valid tar header")
            kind = header[156:157]
            if kind not in _EXTENSION_TYPES:
                return header, self._global_fields | fields
            size = _number(header[124:136])
            limits.require_size(size, limits.MAX_HEADER, "an extended header")
            # One extended header for each entry is usual. A chain of empty ones must not be free.
            self._count_index(size + (_BLOCK if extensions else 0))
            extensions += 1
            data = self._cursor.read(size + -size % _BLOCK)[:size]
            if kind in _LONG_NAME_KEYS:
                fields.setdefault(_LONG_NAME_KEYS[kind], _string(data))
            elif kind != b"V":
                (self._global_fields if kind == b"g" else fields).update(_pax_fields(data))
        if fields:
            raise StreamError("has an extended header without a member")
        return None

    def _entry(self, header: bytes, fields: dict[bytes, bytes]) -> TarItem:
        name = fields.get(b"GNU.sparse.name") or fields.get(b"path") or _name(header)
        target = fields.get(b"linkpath") or _string(header[157:257])
        self._count_index(len(name) + len(target))
        path, kind = tar_path(name), header[156:157]
        entry_type = _TYPES.get(kind, "folder" if name.endswith(b"/") else "file")
        stored = _decimal(fields[b"size"]) if fields.get(b"size") else _number(header[124:136])
        if kind in (b"1", b"5"):
            # Old writers gave these a size, but never any data.
            stored = 0
        elif stored and entry_type != "file" and kind != b"D":
            raise ArchiveError(f"{shown(path)} is not a file, yet holds data")
        real_size = fields.get(b"GNU.sparse.realsize") or fields.get(b"GNU.sparse.size")
        size = _decimal(real_size) if real_size else None
        if kind == b"S":
            size = _number(header[483:495])
        self._expanded += max(stored, size or 0)
        what = f"the expanded size, with {shown(path)},"
        limits.require_size(self._expanded, limits.MAX_EXPANDED, what)
        mode, data = _OCTAL.match(header[100:108]), self._data(path, header, fields, stored, size)
        bits = int(mode[1], 8) if mode and mode[1] else 0
        return TarItem(path, entry_type, target, stored if size is None else size, bits, data)

    def _data(
        self, path: str, header: bytes, fields: dict[bytes, bytes], stored: int, size: int | None
    ) -> Iterator[bytes]:
        """`size` is that of a sparse file with its holes, and None for any other."""
        try:
            if size is None:
                yield from self._cursor.take(stored)
            elif header[156:157] == b"S":
                yield from self._fill_holes(self._map_in_headers(header), stored, size)
            elif _SPARSE_MAP in fields:
                self._count_index(len(fields[_SPARSE_MAP]))
                numbers = [_decimal(text) for text in fields[_SPARSE_MAP].split(b",")]
                yield from self._fill_holes(numbers, stored, size)
            else:
                numbers, map_size = self._map_in_data()
                yield from self._fill_holes(numbers, stored - map_size, size)
            self._cursor.read(-stored % _BLOCK)
        except StreamError as error:
            raise ArchiveError(f"the archive {error} in {shown(path)}") from error

    def _map_block(self, size_so_far: int) -> bytes:
        limits.require_size(size_so_far + _BLOCK, limits.MAX_HEADER, "a sparse member's map")
        self._count_index(_BLOCK)
        return self._cursor.read(_BLOCK)

    def _map_in_headers(self, header: bytes) -> list[int]:
        table, continued = bytearray(header[386:482]), header[482]
        while continued:
            block = self._map_block(len(table))
            table += block[:504]
            continued = block[504]
        return [_number(bytes(table[at : at + 12])) for at in range(0, len(table), 12)]

    def _map_in_data(self) -> tuple[list[int], int]:
        """The map of format 1.0, which is a count and then one number a line, and its size."""
        text = bytearray(self._map_block(0))
        count = 2 * _decimal(bytes(text).partition(b"\n")[0])
        lines = text.count(b"\n")
        while lines <= count:
            block = self._map_block(len(text))
            lines += block.count(b"\n")
            text += block
        return [_decimal(line) for line in bytes(text).split(b"\n")[1 : count + 1]], len(text)

    def _fill_holes(self, numbers: list[int], stored: int, size: int) -> Iterator[bytes]:
        """`numbers` are the offset and the length of each stored piece, in turn."""
        if len(numbers) % 2 or sum(numbers[1::2]) != stored:
            raise StreamError("has a damaged sparse map")
        at = 0
        for offset, length in zip(numbers[::2], numbers[1::2], strict=True):
            if length:
                if not at <= offset <= size - length:
                    raise StreamError("has a damaged sparse map")
                yield from _zeros(offset - at)
                yield from self._cursor.take(length)
                at = offset + length
        yield from _zeros(size - at)

    def _require_end(self) -> None:
        """Only whole blocks of zeros may follow the end, or a header was wiped or is hidden."""
        size = 0
        for chunk in self._cursor.rest():
            if chunk.count(0) != len(chunk):
                raise StreamError("has data beyond an end marker")
            size += len(chunk)
            limits.require_size(size, limits.MAX_INDEX, "the padding after the last member")
        if size % _BLOCK:
            raise StreamError("is cut off")


def _is_header(block: bytes) -> bool:
    stated = _OCTAL.match(block[148:156])
    if len(block) < _BLOCK or not stated or not stated[1]:
        return False
    summed = (block[:148] + b" " * 8 + block[156:]).replace(b"\0", b"")
    excess = sum(summed) - int(stated[1], 8)
    # Some old writers summed signed bytes.
    return excess == 0 or excess == 256 * sum(byte > 127 for byte in summed)


def _name(header: bytes) -> bytes:
    # GNU's format, whose mark differs in the last byte, keeps times where ustar has a prefix.
    prefix = _string(header[345:500]) if header[257:263] == b"ustar\0" else b""
    return (prefix + b"/" if prefix else b"") + _string(header[:100])


def _string(field: bytes) -> bytes:
    return field.partition(b"\0")[0]


def _number(field: bytes) -> int:
    if field[0] == 0x80:
        return int.from_bytes(field[1:], "big")
    if not (octal := _OCTAL.match(field)):
        raise StreamError("has a header with a damaged number")
    return int(octal[1] or b"0", 8)


def _decimal(text: bytes) -> int:
    if not text.isdigit() or len(text) > 30:
        raise StreamError("has an extended header with a damaged number")
    return int(text)


def _pax_fields(data: bytes) -> dict[bytes, bytes]:
    """Each record is `LENGTH KEY=VALUE` and a newline, where the length covers all of it."""
    fields = {}
    pieces = []
    at = 0
    while at < len(data) and data[at]:
        digits = data[at : at + 20].partition(b" ")[0]
        end = at + _decimal(digits)
        key, equals, value = data[at + len(digits) + 1 : end].partition(b"=")
        if end > len(data) or not equals or not value.endswith(b"\n"):
            raise StreamError("has a damaged extended header")
        if key in (b"GNU.sparse.offset", b"GNU.sparse.numbytes"):
            pieces.append(value[:-1])
        elif key in _PAX_KEYS:
            fields[key] = value[:-1]
        at = end
    return fields | {_SPARSE_MAP: b",".join(pieces)} if pieces else fields


def _zeros(size: int) -> Iterator[bytes]:
    for at in range(0, size, CHUNK_SIZE):
        yield bytes(min(CHUNK_SIZE, size - at))
