"""A zip's central directory, read strictly.

`zipfile` would not do: it loads a directory of any size, rewrites names by the system and the
Python version, and takes a cut-off zip for the last zip that is stored inside it.
"""

import os
import stat
import struct
from collections.abc import Iterator
from functools import cached_property
from typing import IO

from msgspec import Struct

from ledger.contents import limits
from ledger.contents.limits import ArchiveError
from ledger.contents.paths import shown, zip_path

LOCAL_SIGNATURE = b"PK\3\4"
IN_ZIP64 = 0xFFFFFFFF

_END = struct.Struct("<4s4H2IH")
_END64 = struct.Struct("<4s12x2I4Q")
_LOCATOR_SIZE = 20
_CENTRAL = struct.Struct("<5xB2x2H4x3I3H4x2I")
_ZIP64_FIELD = 0x0001
_UNICODE_PATH_FIELD = 0x7075
_UNICODE_PATH_MARK = _UNICODE_PATH_FIELD.to_bytes(2, "little")
_UNIX_SYSTEMS = (3, 19)


class ZipItem(Struct, frozen=True, gc=False):
    """One file or folder. `second_path` is the name that some readers prefer to `path`."""

    path: str
    second_path: str | None
    raw_name: bytes
    is_folder: bool
    is_symlink: bool
    mode: int
    """Zero where the system that made it has no modes."""
    flags: int
    method: int
    crc: int
    stored_size: int
    size: int
    offset: int


class Directory(Struct, frozen=True, dict=True):
    """The entries in the order of their data, and the offset at which the directory begins."""

    entries: list[ZipItem]
    offset: int

    @cached_property
    def spans(self) -> list[tuple[ZipItem, int]]:
        """Each entry, with the offset that it must not reach past."""
        starts = [*(min(entry.offset, self.offset) for entry in self.entries), self.offset]
        return list(zip(self.entries, starts[1:], strict=True))


def read_directory(file: IO[bytes]) -> Directory:
    """Raises `ArchiveError` if the directory is damaged, or declares more than the limits."""
    count, size, stated_offset, end = _read_end(file)
    limits.require_count(count)
    limits.require_size(size, limits.MAX_INDEX, "the central directory")
    # A launcher put before a zip shifts every offset. Another zip there hides its own members.
    shift = end - size - stated_offset
    if shift < 0 or (shift and _read_at(file, 0, 4) == LOCAL_SIGNATURE):
        raise ArchiveError(
            "the archive is cut off or spliced: its central directory is not where it says"
        )
    entries = sorted(
        _entries(_read_at(file, end - size, size), shift), key=lambda entry: entry.offset
    )
    # Writers without zip64 let the 16-bit count wrap around, or stop at its highest value.
    if count not in (len(entries), len(entries) & 0xFFFF, min(len(entries), 0xFFFF)):
        raise ArchiveError(f"the central directory has {len(entries):,} entries, not {count:,}")
    expanded = 0
    for entry in entries:
        expanded += entry.size
        if expanded > limits.MAX_EXPANDED:
            what = f"the expanded size, with {shown(entry.path)},"
            raise limits.LimitError(what, limits.describe_limit(limits.MAX_EXPANDED))
    return Directory(entries, end - size)


def widen(extra: bytes, *values: int) -> list[int]:
    """Sizes and offsets, with each one that is too large for 32 bits taken from `extra`."""
    field = _extra_field(extra, _ZIP64_FIELD)
    wide = (number for (number,) in struct.iter_unpack("<Q", field[: len(field) // 8 * 8]))
    return [next(wide, value) if value == IN_ZIP64 else value for value in values]


def _read_at(file: IO[bytes], offset: int, size: int) -> bytes:
    if offset < 0:
        return b""
    file.seek(offset)
    return file.read(size)


def _read_end(file: IO[bytes]) -> tuple[int, int, int, int]:
    """The directory's count, size and stated offset, and the offset at which it really ends."""
    length = file.seek(0, os.SEEK_END)
    tail_offset = max(0, length - _END.size - 0xFFFF)
    tail = _read_at(file, tail_offset, length - tail_offset)
    at = _find_end(tail)
    _, disk, first_disk, _, count, size, offset, _ = _END.unpack_from(tail, at)
    end = tail_offset + at
    end64 = end - _LOCATOR_SIZE - _END64.size
    record = _read_at(file, end64, _END64.size + 4)
    if record.startswith(b"PK\6\6") and record.endswith(b"PK\6\7"):
        narrow = (size, offset)
        _, disk, first_disk, _, count, size, offset = _END64.unpack_from(record)
        if narrow[0] not in (size, IN_ZIP64) or narrow[1] not in (offset, IN_ZIP64):
            raise ArchiveError("the two end records of the archive disagree")
        end = end64
    if disk or first_disk:
        raise ArchiveError("the archive is one part of a split zip")
    return count, size, offset, end


def _find_end(tail: bytes) -> int:
    """The end record is the one whose comment reaches the end of the file, or zero padding."""
    unpadded = len(tail.rstrip(b"\0"))
    at = len(tail)
    while (at := tail.rfind(b"PK\5\6", 0, at)) >= 0:
        comment_size = int.from_bytes(tail[at + _END.size - 2 : at + _END.size], "little")
        if unpadded <= at + _END.size + comment_size <= len(tail):
            return at
    if b"PK\5\6" in tail:
        raise ArchiveError("the archive is cut off, or has data after its end")
    raise ArchiveError("the archive is cut off or is not a zip: it has no central directory")


def _entries(data: bytes, shift: int) -> Iterator[ZipItem]:
    at = count = 0
    while at < len(data):
        count += 1
        if count > limits.MAX_ENTRIES:
            limits.require_count(count)
        name_at = at + _CENTRAL.size
        if name_at > len(data) or not data.startswith(b"PK\1\2", at):
            raise ArchiveError(f"the central directory is damaged at entry {count:,}")
        (
            system,
            flags,
            method,
            crc,
            stored_size,
            size,
            name_size,
            extra_size,
            comment_size,
            attributes,
            offset,
        ) = _CENTRAL.unpack_from(data, at)
        extra_at = name_at + name_size
        at = extra_at + extra_size + comment_size
        if at > len(data):
            raise ArchiveError(f"the central directory is damaged at entry {count:,}")
        name, extra = data[name_at:extra_at], data[extra_at : extra_at + extra_size]
        if IN_ZIP64 in (size, stored_size, offset):
            size, stored_size, offset = widen(extra, size, stored_size, offset)
        # The field begins with a version and a checksum.
        second_name = _UNICODE_PATH_MARK in extra and _extra_field(extra, _UNICODE_PATH_FIELD)[5:]
        mode = attributes >> 16 if system in _UNIX_SYSTEMS else 0
        yield ZipItem(
            path=zip_path(name),
            second_path=zip_path(second_name) if second_name and second_name != name else None,
            raw_name=name,
            is_folder=name.endswith((b"/", b"\\")),
            is_symlink=stat.S_ISLNK(mode),
            mode=mode,
            flags=flags,
            method=method,
            crc=crc,
            stored_size=stored_size,
            size=size,
            offset=offset + shift,
        )


def _extra_field(extra: bytes, wanted: int) -> bytes:
    at = 0
    while at + 4 <= len(extra):
        kind, size = struct.unpack_from("<2H", extra, at)
        at += 4 + size
        if kind == wanted:
            return extra[at - size : at]
    return b""
