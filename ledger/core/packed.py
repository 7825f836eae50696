"""A list that moves to a temporary file once it is long, so that a million items fit."""

import os
import weakref
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import IO, TypeVar, overload

import msgspec

from ledger.core.errors import file_errors

Item = TypeVar("Item")

ROOM = 110_000
"""So many items of ours take about 50 MB."""
_CHUNK = 2_000
_QUICK = -3


class PackedList(Sequence[Item]):
    """For items that msgspec can encode as `kind`. Reading in order is quick; jumping is not."""

    def __init__(self, kind: type[Item], items: Iterable[Item] = (), room: int = ROOM) -> None:
        """Once there are more than `room`, it keeps only a few of them plain."""
        self._kind, self._room = kind, max(room, _CHUNK)
        self._packed: list[tuple[int, int]] = []
        """The start and the size of each chunk in the file."""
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

    @cached_property
    def _file(self) -> IO[bytes]:
        import tempfile

        file = tempfile.TemporaryFile(prefix="ledger-")  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    def _pack(self) -> None:
        from ledger.core.compression import zstd

        whole = len(self._newest) - len(self._newest) % _CHUNK
        with file_errors("write", "a temporary file"):
            for start in range(0, whole, _CHUNK):
                data = msgspec.msgpack.encode(self._newest[start : start + _CHUNK])
                end = self._file.seek(0, os.SEEK_END)
                self._packed.append((end, self._file.write(zstd.compress(data, _QUICK))))
            self._file.flush()
        self._newest, self._room = self._newest[whole:], _CHUNK

    def _unpacked(self, number: int) -> list[Item]:
        from ledger.core.compression import zstd

        start, size = self._packed[number]
        self._file.seek(start)
        data = zstd.decompress(self._file.read(size))
        return msgspec.msgpack.decode(data, type=list[self._kind])  # type: ignore[name-defined]
