"""Decompression in chunks of bounded size, whatever the input expands to."""

import bz2
import io
import lzma
import struct
from collections.abc import Callable, Iterator
from typing import IO, Any, Protocol

from zlib_ng import zlib_ng

from ledger.contents import limits
from ledger.contents.limits import ArchiveError, LimitError
from ledger.core.digests import CHUNK_SIZE

# Smaller than an output chunk, because zlib copies the input that a call leaves over.
READ_SIZE = 64 * 1024
LZMA_HEADER = struct.Struct("<4xBI")


class Decompressor(Protocol):
    @property
    def eof(self) -> bool: ...
    @property
    def needs_input(self) -> bool: ...
    @property
    def unused_data(self) -> bytes: ...
    def decompress(self, data: bytes, max_length: int, /) -> bytes: ...


class StreamError(ArchiveError):
    """Damage seen by code that does not know the member. The text completes "NAME ..."."""


class Inflater:
    """zlib-ng, which inflates twice as fast as zlib, behind the interface of the others."""

    def __init__(self, window_bits: int = -15) -> None:
        self._state = zlib_ng.decompressobj(window_bits)
        self.eof = False
        self.needs_input = True

    @property
    def unused_data(self) -> bytes:
        return self._state.unused_data

    def decompress(self, data: bytes, max_length: int, /) -> bytes:
        output = self._state.decompress(data or self._state.unconsumed_tail, max_length)
        self.eof = self._state.eof
        self.needs_input = len(output) < max_length and not self._state.unconsumed_tail
        return output


def zstd_decompressor() -> Decompressor:
    from ledger.core.compression import zstd

    window_log = limits.MAX_WINDOW.bit_length() - 1
    return zstd.ZstdDecompressor(options={zstd.DecompressionParameter.window_log_max: window_log})


def xz_decompressor() -> Decompressor:
    return lzma.LZMADecompressor(lzma.FORMAT_XZ, memlimit=limits.MAX_WINDOW + limits.MIB)


def lzma_decompressor(header: bytes, size: int) -> Decompressor:
    """For a zip member of `size` bytes, which begins with `LZMA_HEADER`."""
    try:
        packed, window = LZMA_HEADER.unpack(header)
        window = max(min(window, size), 4096)
        limits.require_size(window, limits.MAX_WINDOW, "the compression window")
        options = {"lc": packed % 9, "lp": packed // 9 % 5, "pb": packed // 45, "dict_size": window}
        return lzma.LZMADecompressor(lzma.FORMAT_RAW, None, [{"id": lzma.FILTER_LZMA1, **options}])
    except (struct.error, lzma.LZMAError) as error:
        raise StreamError("has a damaged LZMA header") from error


def decompressor_for(start: bytes) -> Callable[[], Decompressor] | None:
    """The compression that a file's first bytes announce."""
    if start.startswith(b"\x1f\x8b"):
        return lambda: Inflater(16 + 15)
    if start.startswith(b"BZh"):
        return bz2.BZ2Decompressor
    if start.startswith(b"\xfd7zXZ\0"):
        return xz_decompressor
    # The second form is a skippable frame, with which pzstd begins.
    if start.startswith(b"\x28\xb5\x2f\xfd") or start[1:4] == b"\x2a\x4d\x18":
        return zstd_decompressor
    return None


def expand(chunks: Iterator[bytes], state: Decompressor, first: bytes = b"") -> Iterator[bytes]:
    """The output of one compressed stream, which must reach its end and its checksum."""
    data = first
    while not state.eof:
        if state.needs_input and not data and not (data := next(chunks, b"")):
            raise StreamError("is cut off")
        try:
            output = state.decompress(data, CHUNK_SIZE)
        # Each library has its own error, and bz2's is OSError. No disk is read in this block.
        except Exception as error:
            if "memory" in str(error).lower():
                limit = limits.describe_limit(limits.MAX_WINDOW)
                raise LimitError("the compression window", limit) from error
            raise StreamError(f"has corrupt compressed data ({error})") from error
        data = b""
        if output:
            yield output


def expand_all(chunks: Iterator[bytes], start: Callable[[], Decompressor]) -> Iterator[bytes]:
    """The output of streams in a row, as parallel compressors write them, with any padding."""
    data = b""
    while data or (data := next(chunks, b"")):
        if data := data.lstrip(b"\0"):
            state = start()
            yield from expand(chunks, state, data)
            data = state.unused_data


def as_file(chunks: Iterator[bytes]) -> IO[bytes]:
    return io.BufferedReader(_ChunkReader(chunks), READ_SIZE)


class _ChunkReader(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._rest = memoryview(b"")
        self._error: Exception | None = None

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any, /) -> int:
        # A generator that has raised looks finished, which must not pass for a clean end.
        if self._error:
            raise self._error
        try:
            rest = self._rest or memoryview(next(self._chunks, b""))
        except Exception as error:
            self._error = error
            raise
        count = min(len(buffer), len(rest))
        buffer[:count] = rest[:count]
        self._rest = rest[count:]
        return count
