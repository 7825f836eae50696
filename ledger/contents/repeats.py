"""Measuring a member once, however many wheels have it.

Equal compressed bytes under one method are equal contents, and comparing them is far cheaper than
inflating. An equal CRC and size would prove nothing.
"""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable
from functools import partial

from ledger.contents.limits import MIB
from ledger.contents.members import Measured
from ledger.contents.zip_data import STORED, ZipData
from ledger.contents.zip_directory import ZipItem
from ledger.core.digests import Meter

_ROOM = 24 * MIB
_KEPT_WHOLE = 4 * MIB
"""Of more compressed bytes than this, only their SHA-256 is kept."""
_OVERHEAD = 1024


class _Seen:
    def __init__(self, compressed: bytes) -> None:
        self.compressed = compressed
        self.measured: Measured | None = None
        self.measuring = threading.Lock()

    def answer(self, afresh: Callable[[], Measured]) -> Measured:
        with self.measuring:
            self.measured = self.measured or afresh()
        return self.measured


class Repeats:
    """For one command. Safe to share between threads."""

    def __init__(self) -> None:
        self._seen: OrderedDict[Hashable, _Seen] = OrderedDict()
        self._size = 0
        self._lock = threading.Lock()

    def measured(
        self,
        data: ZipData,
        entry: ZipItem,
        boundary: int,
        question: Hashable,
        afresh: Callable[[], Measured],
    ) -> Measured | Callable[[], Measured]:
        """`question` is whatever else, besides the bytes, the answer of `afresh` depends on.

        If another thread is measuring the same bytes, this gives a function that waits for it.
        """
        if entry.method == STORED and entry.size > _OVERHEAD:
            return afresh()
        chunks = data.compressed(entry, boundary)
        compressed = b"".join(chunks) if entry.stored_size <= _KEPT_WHOLE else _digest(chunks)
        key = (entry.crc, entry.size, entry.stored_size, entry.method, entry.flags, question)
        seen = self._first(key, compressed)
        if seen.compressed != compressed:
            return afresh()
        if seen.measured:
            return seen.measured
        return partial(seen.answer, afresh) if seen.measuring.locked() else seen.answer(afresh)

    def _first(self, key: Hashable, compressed: bytes) -> _Seen:
        with self._lock:
            if seen := self._seen.get(key):
                self._seen.move_to_end(key)
                return seen
            seen = self._seen[key] = _Seen(compressed)
            self._size += len(compressed) + _OVERHEAD
            while self._size > _ROOM:
                self._size -= len(self._seen.popitem(last=False)[1].compressed) + _OVERHEAD
            return seen


def _digest(chunks: Iterable[bytes]) -> bytes:
    meter = Meter()
    for chunk in chunks:
        meter.update(chunk)
    return meter.digests["sha256"].encode()
