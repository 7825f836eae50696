"""A pack: a stream of batches and lists, compressed, and named by the SHA-256 of the stream.

The name does not depend on the compressor, so whoever has the parts can write the pack again.
"""

import hashlib
import io
from collections.abc import Iterable, Iterator
from compression import zstd
from dataclasses import dataclass, field
from itertools import chain

from ledger.core.errors import TamperedError
from ledger.core.meter import CHUNK_SIZE
from ledger.store.batches import Part
from ledger.store.parts import decode_parts, encode_parts

FULL_SIZE = 2**20
FULL_STREAM = 32 * 2**20
"""A pack takes no further part once it has either size. A part is never split."""
MAX_SIZE = 512 * 2**20
MAX_STREAM = 2 * 2**30
MAX_RATIO = 1000
"""For a stream longer than twice `FULL_STREAM`."""
WINDOW_LOG = 23
"""8 MiB, which reaches back from the members of one wheel to those of the last."""
_LEVEL = 7


@dataclass(frozen=True)
class Pack:
    digest: str
    ids: tuple[str, ...]
    """Of its parts, in order."""
    data: bytes = field(repr=False)


def packs_of(parts: Iterable[Part]) -> Iterator[Pack]:
    """The parts in their order, in as many packs as it takes."""
    waiting = iter(parts)
    for first in waiting:
        yield _pack(chain([first], waiting), until_full=True)


def one_pack(parts: Iterable[Part]) -> Pack:
    return _pack(parts, until_full=False)


def read_pack(data: bytes, digest: str) -> Iterator[Part]:
    """Raises TamperedError, perhaps after some parts, unless the whole pack is sound."""
    # The digest comes first, so that damage is never mistaken for a newer format.
    state, size = hashlib.sha256(), 0
    limit = min(MAX_STREAM, max(2 * FULL_STREAM, MAX_RATIO * len(data)))
    try:
        with _expanded(data) as stream:
            while chunk := stream.read(CHUNK_SIZE):
                state.update(chunk)
                if (size := size + len(chunk)) > limit:
                    raise TamperedError(f"it expands to more than {limit // 2**20:,} MiB")
    except (zstd.ZstdError, EOFError) as error:
        raise TamperedError("it is cut short, or cannot be decompressed") from error
    if state.hexdigest() != digest:
        raise TamperedError("its content is not the one that it is named after")
    with io.BufferedReader(_expanded(data), 64 * 1024) as lines:
        yield from decode_parts(lines)


def _expanded(data: bytes) -> zstd.ZstdFile:
    options: dict[int, int] = {zstd.DecompressionParameter.window_log_max: WINDOW_LOG}
    return zstd.ZstdFile(io.BytesIO(data), options=options)


def _pack(parts: Iterable[Part], *, until_full: bool) -> Pack:
    setting = zstd.CompressionParameter
    compressor = zstd.ZstdCompressor(
        options={setting.compression_level: _LEVEL, setting.window_log: WINDOW_LOG}
    )
    state, packed, stream_size, ids = hashlib.sha256(), io.BytesIO(), 0, []
    for part in parts:
        ids.append(part.id)
        for chunk in encode_parts([part]):
            state.update(chunk)
            stream_size += len(chunk)
            packed.write(compressor.compress(chunk))
        if until_full and (packed.tell() >= FULL_SIZE or stream_size >= FULL_STREAM):
            break
    packed.write(compressor.flush())
    return Pack(state.hexdigest(), tuple(ids), packed.getvalue())
