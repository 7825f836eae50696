"""Measuring a member once, however many wheels have it.

Equal compressed bytes under one method are equal contents, and comparing them is far cheaper than
inflating. An equal CRC and size would prove nothing.
"""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable
from functools import partial
from itertools import starmap, zip_longest
from operator import eq

from ledger.contents.limits import MIB
from ledger.contents.members import Measured
from ledger.contents.zip_data import STORED, ZipData
from ledger.contents.zip_directory import ZipItem
from ledger.core.meter import Meter

_ROOM = 24 * MIB
_KEPT_WHOLE, _KEPT_OF_A_DOWNLOAD = 12 * MIB, 4 * MIB
"""Of more compressed bytes than this, only their SHA-256 is kept.

Downloads run on many threads, and each thread holds on to the memory that it once used.
"""
_OVERHEAD = 1024


class _Seen:
    def __init__(self, pieces: tuple[bytes, ...]) -> None:
        self.pieces = pieces
        self.size = sum(map(len, pieces), _OVERHEAD)
        self.measured: Measured | None = None
        self.measuring = threading.Lock()

    def answer(self, afresh: Callable[[], Measured]) -> Measured:
        with self.measuring:
            self.measured = self.measured or afresh()
        return self.measured


class Repeats:
    """For one command. Safe to share between threads."""

    def __init__(self, *, is_local: bool = False) -> None:
        self._kept_whole = _KEPT_WHOLE if is_local else _KEPT_OF_A_DOWNLOAD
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
        pieces = data.compressed(entry, boundary)
        if entry.stored_size > self._kept_whole:
            pieces = (_digest(pieces),)
        key = (entry.crc, entry.size, entry.stored_size, entry.method, entry.flags, question)
        with self._lock:
            if seen := self._seen.get(key):
                self._seen.move_to_end(key)
        if not seen:
            pieces = tuple(pieces)
            seen = self._first(key, _Seen(pieces))
        if pieces != seen.pieces and not all(starmap(eq, zip_longest(pieces, seen.pieces))):
            return afresh()
        if seen.measured:
            return seen.measured
        return partial(seen.answer, afresh) if seen.measuring.locked() else seen.answer(afresh)

    def _first(self, key: Hashable, new: _Seen) -> _Seen:
        """Another thread may have come by in the meantime."""
        with self._lock:
            if (seen := self._seen.setdefault(key, new)) is new:
                self._size += new.size
                while self._size > _ROOM:
                    self._size -= self._seen.popitem(last=False)[1].size
            return seen


def _digest(chunks: Iterable[bytes]) -> bytes:
    meter = Meter()
    for chunk in chunks:
        meter.update(chunk)
    return meter.digests["sha256"].encode()
