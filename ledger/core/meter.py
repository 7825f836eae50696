"""The one hashing path."""

import hashlib
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import IO, Protocol

CHUNK_SIZE = 256 * 1024


class _Hash(Protocol):
    @property
    def digest_size(self) -> int: ...
    def update(self, data: bytes | memoryview, /) -> None: ...
    def hexdigest(self) -> str: ...


@cache
def _constructor(algorithm: str) -> Callable[[], _Hash] | None:
    if algorithm == "sha256":
        return hashlib.sha256
    if algorithm == "blake2b_256":
        return partial(hashlib.blake2b, digest_size=32)
    if algorithm not in hashlib.algorithms_available:
        return None

    def constructor() -> _Hash:
        return hashlib.new(algorithm, usedforsecurity=False)

    try:
        # OpenSSL lists algorithms that it then refuses, and SHAKE has no fixed length.
        return constructor if constructor().digest_size else None
    except ValueError:
        return None


def computable(algorithms: Iterable[str]) -> frozenset[str]:
    """Those of `algorithms` that this Python can compute."""
    return frozenset(algorithm for algorithm in algorithms if _constructor(algorithm))


class Meter:
    """Counts and hashes a stream in one pass. SHA-256 is always among the digests."""

    __slots__ = ("_hashes", "size")

    def __init__(self, algorithms: Iterable[str] = ()) -> None:
        self.size = 0
        self._hashes: dict[str, _Hash] = {"sha256": hashlib.sha256()}
        for algorithm in algorithms:
            if constructor := _constructor(algorithm):
                self._hashes[algorithm] = constructor()

    def update(self, chunk: bytes | memoryview) -> None:
        self.size += len(chunk)
        for state in self._hashes.values():
            state.update(chunk)

    def read(self, stream: IO[bytes]) -> Meter:
        """Take in the rest of `stream`."""
        while chunk := stream.read(CHUNK_SIZE):
            self.update(chunk)
        return self

    @property
    def digests(self) -> dict[str, str]:
        return {algorithm: state.hexdigest() for algorithm, state in self._hashes.items()}


def sha256_hex(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
