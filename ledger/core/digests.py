"""The one comparison of digests."""

import hashlib
from collections.abc import Mapping
from enum import Enum
from typing import Protocol

from ledger.core.algorithms import known_algorithm
from ledger.core.errors import LedgerError
from ledger.core.meter import computable
from ledger.core.model import plural

WEAK = frozenset({"md2", "md4", "md5", "sha1"})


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


def parse_algorithm(text: str) -> str:
    """The hashlib name for an algorithm as a user typed it."""
    algorithm = known_algorithm(text) or text.lower()
    if computable([algorithm]):
        return algorithm
    known = ", ".join(sorted(computable({*hashlib.algorithms_guaranteed, "blake2b_256"})))
    raise LedgerError(f"cannot compute a digest named {text}. Choose from: {known}")
