"""Reasons why work could not be done. What is wrong with a release is a finding instead."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
lazy import difflib


class LedgerError(Exception):
    """The work could not be done. Raised as such for wrong usage and unreadable input."""

    code: str | None = None
    """The finding that this failure amounts to, where it is more than wrong usage."""

    @property
    def outcome(self) -> str:
        """The finding for a file that could not be read because of this."""
        return self.code or "unreachable"


class UnreachableError(LedgerError):
    """Bytes or a listing could not be had, so nothing is known about them."""

    code = "unreachable"


class ExpiredError(UnreachableError):
    """The host had the file, and says that it has dropped it."""

    code = "expired"


class NotThereError(LedgerError):
    """The host or folder answered clearly that it has no such thing."""

    @property
    def outcome(self) -> str:
        return "missing"


class MismatchError(LedgerError):
    """A host served other bytes than the digest that it was asked for."""

    code = "mismatch"


class BadSignatureError(LedgerError):
    """A signature, signer or statement does not hold."""

    code = "bad-signature"


class TamperedError(LedgerError):
    """A ledger or receipt is not what was written."""

    code = "tampered"


@contextmanager
def file_errors(action: str, path: object) -> Iterator[None]:
    """Turn an operating system error into `cannot ACTION PATH: cause`."""
    try:
        yield
    except OSError as error:
        raise LedgerError(f"cannot {action} {path}: {error.strerror or error}") from error


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence naming the nearest known word, with a leading space; empty if none is near."""
    nearest = difflib.get_close_matches(word, list(known), n=1)
    return f" Did you mean {nearest[0]}?" if nearest else ""
