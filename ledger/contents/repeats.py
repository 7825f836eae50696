"""Measuring a member once, however many wheels have it.

Equal compressed bytes under one method are equal contents, and comparing them is several times
cheaper than inflating. An equal CRC and size would prove nothing.
"""

import hashlib
from collections.abc import Callable, Hashable

from ledger.contents.limits import MIB
from ledger.contents.members import Measured
from ledger.contents.zip_data import STORED, ZipData
from ledger.contents.zip_directory import ZipItem
from ledger.core.memo import Memo

_KEPT_WHOLE = 2047
"""Up to this many bytes are their own key, which is quicker than hashing them."""
_WORTH_WAITING_FOR = MIB // 4
_MAX_KEPT = 20_000


class Repeats:
    """For one command. Safe to share between threads."""

    def __init__(self) -> None:
        self._small: dict[Hashable, Measured] = {}
        self._large = Memo()

    def measured(
        self,
        data: ZipData,
        entry: ZipItem,
        boundary: int,
        question: Hashable,
        afresh: Callable[[], Measured],
    ) -> Measured:
        """`question` is whatever else, besides the bytes, the answer of `afresh` depends on."""
        if entry.method == STORED and entry.size > _KEPT_WHOLE:
            return afresh()
        if entry.stored_size <= _KEPT_WHOLE:
            compressed = b"".join(data.compressed(entry, boundary))
        else:
            state = hashlib.sha256()
            for chunk in data.compressed(entry, boundary):
                state.update(chunk)
            compressed = state.digest()
        key = (compressed, entry.stored_size, entry.size, entry.crc, entry.method, entry.flags)
        if entry.size >= _WORTH_WAITING_FOR:
            # Under its own name, since that is in the message if it turns out to be damaged.
            return self._large.once((key, question, entry.path), afresh)
        if (known := self._small.get((key, question))) is None:
            if len(self._small) > _MAX_KEPT:
                self._small.clear()
            known = self._small[key, question] = afresh()
        return known
