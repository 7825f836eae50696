"""The one hashing path, and the one comparison of digests."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from enum import Enum
from functools import cache, partial
from typing import IO, Protocol

from ledger.core.algorithms import known_algorithm
from ledger.core.errors import LedgerError
from ledger.core.model import plural

WEAK = frozenset({"md2", "md4", "md5", "sha1"})
CHUNK_SIZE = 256 * 1024


class _Hash(Protocol):
    @property
    def digest_size(self) -> int: ...
    def update(self, data: bytes | memoryview, /) -> None: ...
    def hexdigest(self) -> str: ...


class Content(Protocol):
    """Anything that describes bytes: a measurement, a claim, a record or an artifact."""

    @property
    def size(self) -> int | None: ...
    @property
    def digests(self) -> Mapping[str, str]: ...


class Comparison(Enum):
    AGREE = "agree"
    DIFFER = "differ"
    INCOMPARABLE = "incomparable"


def compare(one: Content, other: Content) -> Comparison:
    """Any size or digest can prove a difference; only a strong digest proves agreement."""
    shared = one.digests.keys() & other.digests.keys()
    if one.size != other.size and one.size is not None and other.size is not None:
        return Comparison.DIFFER
    if any(one.digests[algorithm] != other.digests[algorithm] for algorithm in shared):
        return Comparison.DIFFER
    return Comparison.AGREE if shared - WEAK else Comparison.INCOMPARABLE


def describe(content: Content) -> str:
    """The best digest and the size, for a message."""
    best = min(content.digests, key=lambda name: (name != "sha256", name in WEAK), default=None)
    digest = f"{best}:{content.digests[best]}" if best else "no digest"
    return digest if content.size is None else f"{digest} ({plural(content.size, 'byte')})"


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


def parse_algorithm(text: str) -> str:
    """The hashlib name for an algorithm as a user typed it."""
    algorithm = known_algorithm(text) or text.lower()
    if _constructor(algorithm):
        return algorithm
    known = ", ".join(sorted(computable({*hashlib.algorithms_guaranteed, "blake2b_256"})))
    raise LedgerError(f"cannot compute a digest named {text}. Choose from: {known}")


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

    def read(self, stream: IO[bytes]) -> "Meter":
        """Take in the rest of `stream`."""
        while chunk := stream.read(CHUNK_SIZE):
            self.update(chunk)
        return self

    @property
    def digests(self) -> dict[str, str]:
        return {algorithm: state.hexdigest() for algorithm, state in self._hashes.items()}


def sha256_hex(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
