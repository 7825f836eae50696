"""Keeping data in a temporary file, such as a list of a million items."""

import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import IO, overload
lazy import tempfile
lazy from compression import zstd

import msgspec

from ledger.core.errors import file_errors

ROOM = 110_000
"""So many items of ours take about 50 MB."""
_CHUNK = 2_000
_QUICK_ZSTD_LEVEL = -3


class Pieces:
    """Byte strings, numbered from 0, in a file that has no name. It is made on first use."""

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None
        self._ends = [0]

    def __len__(self) -> int:
        return len(self._ends) - 1

    def append(self, data: bytes) -> None:
        with file_errors("write", "a temporary file"):
            if not self._file:
                self._file = tempfile.TemporaryFile(prefix="ledger-")  # noqa: SIM115
                weakref.finalize(self, _discard, self._file)
            self._file.seek(self._ends[-1])
            self._file.write(data)
            self._file.flush()
        self._ends.append(self._ends[-1] + len(data))

    def __getitem__(self, number: int) -> bytes:
        start, end = self._ends[number], self._ends[number + 1]
        assert self._file
        with file_errors("read", "a temporary file"):
            self._file.seek(start)
            return self._file.read(end - start)

    def close(self) -> None:
        if self._file:
            _discard(self._file)


def _discard(file: IO[bytes]) -> None:
    # Closing tries a failed write again, and its error would hide the first.
    with suppress(OSError):
        file.close()


class PackedList[Item](Sequence[Item]):
    """For items that msgspec can encode as `kind`. Reading in order is quick; jumping is not."""

    def __init__(self, kind: type[Item], items: Iterable[Item] = (), room: int = ROOM) -> None:
        """Once there are more than `room` items, all but the newest few go to the file."""
        self._kind, self._room = kind, max(room, _CHUNK)
        self._packed = Pieces()
        self._newest: list[Item] = []
        self._opened: tuple[int, list[Item]] = (-1, [])
        self.extend(items)

    def append(self, item: Item) -> None:
        if len(self._newest) == self._room:
            self._pack()
        self._newest.append(item)

    def extend(self, items: Iterable[Item]) -> None:
        rest = iter(items)
        for first in rest:
            self.append(first)
            self._newest += islice(rest, self._room - len(self._newest))

    def __len__(self) -> int:
        return len(self._packed) * _CHUNK + len(self._newest)

    def __iter__(self) -> Iterator[Item]:
        for number in range(len(self._packed)):
            yield from self._unpacked(number)
        yield from self._newest

    @overload
    def __getitem__(self, index: int) -> Item: ...

    @overload
    def __getitem__(self, index: slice) -> list[Item]: ...

    def __getitem__(self, index: int | slice) -> Item | list[Item]:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        number, place = divmod(range(len(self))[index], _CHUNK)
        if number >= len(self._packed):
            return self._newest[(number - len(self._packed)) * _CHUNK + place]
        if self._opened[0] != number:
            self._opened = number, self._unpacked(number)
        return self._opened[1][place]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    __hash__ = None  # type: ignore[assignment]

    def _pack(self) -> None:
        whole = len(self._newest) - len(self._newest) % _CHUNK
        for start in range(0, whole, _CHUNK):
            data = msgspec.msgpack.encode(self._newest[start : start + _CHUNK])
            self._packed.append(zstd.compress(data, _QUICK_ZSTD_LEVEL))
        self._newest, self._room = self._newest[whole:], _CHUNK

    def _unpacked(self, number: int) -> list[Item]:
        data = zstd.decompress(self._packed[number])
        return msgspec.msgpack.decode(data, type=list[self._kind])  # type: ignore[name-defined]
