"""Decompression in chunks of bounded size, whatever the input expands to."""

import bz2
import io
import lzma
import struct
from collections.abc import Callable, Iterator
from itertools import chain
from typing import IO, Any, Protocol
lazy from compression import zstd

from zlib_ng import zlib_ng

from ledger.contents import limits
from ledger.contents.limits import ArchiveError, LimitError
from ledger.core.formats import format_of
from ledger.transfer.parallel import reuse_memory_up_to

_OUTPUT_SIZE = limits.MIB
reuse_memory_up_to(_OUTPUT_SIZE + 4096)
# Far smaller than the output, because zlib copies the input that a call leaves over.
READ_SIZE = 128 * 1024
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


def inflater(window_bits: int = -15) -> Decompressor:
    """zlib-ng is twice as fast as zlib.

    Its `decompressobj` grows each output from 16 KB, which costs a tenth more. This class, which
    it shares with Python's own `gzip`, has the interface of the other formats too.
    """
    return zlib_ng._ZlibDecompressor(window_bits)  # type: ignore[no-untyped-call]


def zstd_decompressor() -> Decompressor:
    window_log = limits.MAX_WINDOW.bit_length() - 1
    return zstd.ZstdDecompressor(options={zstd.DecompressionParameter.window_log_max: window_log})


def xz_decompressor() -> Decompressor:
    return lzma.LZMADecompressor(lzma.FORMAT_AUTO, memlimit=limits.MAX_WINDOW + limits.MIB)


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


_DECOMPRESSORS: dict[str, Callable[[], Decompressor]] = {
    "gzip": lambda: inflater(16 + 15),
    "bzip2": bz2.BZ2Decompressor,
    "xz": xz_decompressor,
    "lzma": xz_decompressor,
    "zstd": zstd_decompressor,
}


def expand(chunks: Iterator[bytes], state: Decompressor, first: bytes = b"") -> Iterator[bytes]:
    """The output of one compressed stream, which must reach its end and its checksum."""
    data, output = first, b""
    while not state.eof:
        # After a full chunk, zlib may have taken in all its input and still hold some output.
        is_drained = state.needs_input and len(output) < _OUTPUT_SIZE
        if is_drained and not data and not (data := next(chunks, b"")):
            raise StreamError("is cut off")
        try:
            output = state.decompress(data, _OUTPUT_SIZE)
        # Each library has its own error, and bz2's is OSError. No disk is read in this block.
        except Exception as error:
            if "memory" in str(error).lower():
                limit = limits.describe_limit(limits.MAX_WINDOW)
                raise LimitError("the compression window", limit) from error
            raise StreamError(f"has corrupt compressed data ({error})") from error
        data = b""
        if output:
            yield output


def expanded(chunks: Iterator[bytes], start: bytes) -> Iterator[bytes]:
    """Without the compression that a file's first bytes announce, if they announce one."""
    decompressor = _DECOMPRESSORS.get(format_of(start))
    return _expand_all(chunks, decompressor) if decompressor else chunks


def _expand_all(chunks: Iterator[bytes], start: Callable[[], Decompressor]) -> Iterator[bytes]:
    """The output of streams in a row, as parallel compressors write them, with any padding."""
    data = b""
    while data or (data := next(chunks, b"")):
        if data := data.lstrip(b"\0"):
            state = start()
            yield from expand(chunks, state, data)
            data = state.unused_data


class Cursor:
    """Takes exact numbers of bytes from chunks of any size."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._chunk = b""
        self._at = 0

    def peek(self, size: int) -> bytes:
        """The next bytes, which stay to be taken. At the end there are fewer."""
        if len(self._chunk) - self._at < size:
            pieces = [self._chunk[self._at :]]
            found = len(pieces[0])
            while found < size and (chunk := next(self._chunks, b"")):
                pieces.append(chunk)
                found += len(chunk)
            self._chunk, self._at = b"".join(pieces), 0
        return self._chunk[self._at : self._at + size]

    def take(self, size: int) -> Iterator[bytes]:
        while size > 0:
            if self._at == len(self._chunk):
                self._chunk, self._at = next(self._chunks, b""), 0
                if not self._chunk:
                    raise StreamError("is cut off")
            piece = self._chunk[self._at : self._at + size]
            self._at += len(piece)
            size -= len(piece)
            yield piece

    def read(self, size: int) -> bytes:
        return b"".join(self.take(size))

    def rest(self) -> Iterator[bytes]:
        held, self._chunk, self._at = self._chunk[self._at :], b"", 0
        return chain([held] if held else [], self._chunks)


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
