"""The bytes of a zip's entries, held to what the central directory says about them."""

import bz2
import struct
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import IO

from zlib_ng import zlib_ng

from ledger.contents import streams
from ledger.contents.limits import SKIP_ADVICE, ArchiveError
from ledger.contents.paths import shown
from ledger.contents.streams import Decompressor, StreamError
from ledger.contents.zip_directory import IN_ZIP64, LOCAL_SIGNATURE, ZipItem, widen

STORED, DEFLATED, _LZMA = 0, 8, 14
_DECOMPRESSORS: dict[int, Callable[[], Decompressor]] = {
    DEFLATED: streams.inflater,
    12: bz2.BZ2Decompressor,
    93: streams.zstd_decompressor,
    95: streams.xz_decompressor,
}
_LOCAL = struct.Struct("<4s2x2H4x3I2H")
_WINDOW = 256 * 1024
_ENCRYPTED, _LZMA_END_MARKER, _HAS_DESCRIPTOR = 1, 2, 8


class ZipData:
    """Reads entries from one file, on any number of threads."""

    def __init__(self, file: IO[bytes], *, allow_gaps: bool) -> None:
        self._file = file
        self._allow_gaps = allow_gaps
        self._lock = threading.Lock()
        self._window = (0, b"")

    def chunks(self, entry: ZipItem, boundary: int) -> Iterator[bytes]:
        """The entry's bytes. The last chunk is held back until size and CRC have been checked."""
        try:
            start = self._locate(entry, boundary)
            size = crc = 0
            held = b""
            for chunk in self._expand(entry, start):
                size += len(chunk)
                if size > entry.size:
                    raise StreamError(f"expands to more than its declared {entry.size:,} bytes")
                crc = zlib_ng.crc32(chunk, crc)
                if held:
                    yield held
                held = chunk
            if size != entry.size:
                raise StreamError(f"has {size:,} bytes, not the declared {entry.size:,}")
            if crc != entry.crc:
                raise StreamError(f"has a bad CRC: {crc:08x}, not the declared {entry.crc:08x}")
            if held:
                yield held
        except StreamError as error:
            raise ArchiveError(f"{shown(entry.path)} {error}") from error

    def check_header(self, entry: ZipItem, boundary: int) -> None:
        """For an entry that is passed over: damage to its name may be why it was not wanted."""
        self.compressed(entry, boundary)

    def compressed(self, entry: ZipItem, boundary: int) -> Iterable[bytes]:
        """As they are stored. If the file is shorter than its directory says, so are they."""
        try:
            start = self._locate(entry, boundary)
        except StreamError as error:
            raise ArchiveError(f"{shown(entry.path)} {error}") from error
        end = start + entry.stored_size
        if entry.stored_size <= _WINDOW:
            return (self._read(start, entry.stored_size),)
        return (self._read(at, min(_WINDOW, end - at)) for at in range(start, end, _WINDOW))

    def hides_data(self, start: int, end: int) -> bool:
        """Whether bytes that belong to no entry matter.

        A plain zip may hold a launcher or a signing block there. It may not hold an entry, which
        a reader that streams would unpack.
        """
        if start >= end:
            return False
        return not self._allow_gaps or self._read(start, 4) == LOCAL_SIGNATURE

    def _read(self, offset: int, size: int) -> bytes:
        """Small reads come from a window, as each call to the system yields to other threads."""
        start, window = self._window
        if start <= offset and offset + size <= start + len(window):
            return window[offset - start : offset - start + size]
        is_small = size < streams.READ_SIZE
        with self._lock:
            self._file.seek(offset)
            data = self._file.read(_WINDOW if is_small else size)
        if is_small:
            self._window = offset, data
        return data[:size]

    def _stored(self, start: int, end: int) -> Iterator[bytes]:
        for offset in range(start, end, streams.READ_SIZE):
            if not (chunk := self._read(offset, min(streams.READ_SIZE, end - offset))):
                raise StreamError("is cut off")
            yield chunk

    def _locate(self, entry: ZipItem, boundary: int) -> int:
        """The offset of the entry's data, once its local header and extent are found right."""
        if entry.flags & _ENCRYPTED:
            raise StreamError(f"is encrypted; {SKIP_ADVICE}")
        name_at = entry.offset + _LOCAL.size
        if name_at > boundary:
            raise StreamError("overlaps another entry or the central directory")
        header = self._read(entry.offset, _LOCAL.size + len(entry.raw_name))
        if len(header) < _LOCAL.size or not header.startswith(LOCAL_SIGNATURE):
            raise StreamError("has no local header where the central directory says")
        _, flags, method, crc, stored_size, size, name_size, extra_size = _LOCAL.unpack_from(header)
        if IN_ZIP64 in (size, stored_size):
            extra = self._read(name_at + name_size, extra_size)
            size, stored_size = widen(extra, size, stored_size)
        deferred = flags & _HAS_DESCRIPTOR
        what = None
        if name_size != len(entry.raw_name) or not header.endswith(entry.raw_name):
            what = "name"
        elif method != entry.method or flags & _ENCRYPTED:
            what = "method"
        elif not deferred and (crc, size, stored_size) != (
            entry.crc,
            entry.size,
            entry.stored_size,
        ):
            what = "size" if crc == entry.crc else "CRC"
        if what:
            raise StreamError(
                f"has another {what} in its local header than in the central directory"
            )
        start: int = name_at + name_size + extra_size
        end = start + entry.stored_size
        if end > boundary:
            raise StreamError("overlaps another entry or the central directory")
        if deferred:
            end += _descriptor_size(self._read(end, min(24, boundary - end)), entry)
        if end < boundary and self.hides_data(end, boundary):
            raise StreamError("is followed by data that the central directory does not list")
        return start

    def _expand(self, entry: ZipItem, start: int) -> Iterator[bytes]:
        end = start + entry.stored_size
        if entry.method == STORED or not entry.stored_size:
            yield from self._stored(start, end)
            return
        if entry.method == _LZMA:
            header = self._read(start, streams.LZMA_HEADER.size)
            state = streams.lzma_decompressor(header, entry.size)
            start += len(header)
        elif entry.method in _DECOMPRESSORS:
            state = _DECOMPRESSORS[entry.method]()
        else:
            raise StreamError(f"uses the unsupported compression {entry.method}; {SKIP_ADVICE}")
        stored = self._stored(start, end)
        if entry.method == _LZMA and not entry.flags & _LZMA_END_MARKER:
            yield from _first(entry.size, streams.expand(stored, state))
            return
        yield from streams.expand(stored, state)
        if state.unused_data or next(stored, b""):
            raise StreamError("has data after the end of its compressed stream")


def _first(size: int, chunks: Iterator[bytes]) -> Iterator[bytes]:
    while size and (chunk := next(chunks, b"")[:size]):
        size -= len(chunk)
        yield chunk


def _descriptor_size(data: bytes, entry: ZipItem) -> int:
    """A descriptor has sizes of 8 or 4 bytes and an optional signature, and does not say which."""
    layouts = ["<IQQ", "<III"] if max(entry.size, entry.stored_size) <= IN_ZIP64 else ["<IQQ"]
    for layout in layouts:
        values = struct.pack(layout, entry.crc, entry.stored_size, entry.size)
        for descriptor in (b"PK\7\x08" + values, values):
            if data.startswith(descriptor):
                return len(descriptor)
    raise StreamError("has a data descriptor that disagrees with the central directory")
