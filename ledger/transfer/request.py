"""What to ask of a host, and what it answered. Importing this loads no HTTP library."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol
from urllib.parse import urlsplit, urlunsplit

from msgspec import Struct

from ledger.core.errors import LedgerError


@dataclass(frozen=True)
class Reply:
    """A host's answer. Header names are lower case; `url` is the last one, and may be signed."""

    status: int
    url: str = field(repr=False)
    headers: Mapping[str, str]
    body: bytes = field(repr=False)


class Measurement(Struct, frozen=True, gc=False):
    """Bytes that were hashed. There are no digests if reading stopped short of their end."""

    size: int
    digests: dict[str, str]
    reply: Reply | None = None
    start: bytes = b""
    """The first bytes, which show what kind of file it is."""
    fresh_state: tuple[int, ...] | None = None
    """That of a file on disk which was written so lately that more may follow."""


class Credential(Protocol):
    """A secret that belongs to one origin. It is sent there and nowhere else."""

    @property
    def origin(self) -> str:
        """As `origin_of` spells it."""

    def authorization(self) -> str | None:
        """The value of the Authorization header, if there is one yet."""

    def renew(self, refusal: Reply) -> bool:
        """Answer a 401 from `origin`. True means that asking again is worthwhile."""


@dataclass(frozen=True)
class FixedCredential:
    origin: str
    header: str = field(repr=False)

    def authorization(self) -> str | None:
        return self.header

    def renew(self, refusal: Reply) -> bool:
        return False


Signature = Callable[[str, str, bytes], Mapping[str, str]]
"""Gives the headers that vouch for a method, a URL and a body."""


@dataclass(frozen=True)
class Request:
    """One GET, or a PUT of `body`.

    Every retry starts again from `url`, which renews a signed redirect target. A request with a
    `body` or a `signature` is meant for `url` alone, and follows no redirect.
    Without a `credential`, a user and password in `url` or in netrc are used for their origin.
    `explain` may turn a final refusal into an error that names the cause and the cure; by
    default 404 and 410 are `NotThereError`, and all others `UnreachableError`.
    `on_redirect` is told where each redirect leads from and to, and may raise to stop it.
    """

    url: str = field(repr=False)
    headers: Mapping[str, str] = field(default_factory=dict)
    credential: Credential | None = None
    explain: Callable[[Reply], LedgerError | None] | None = None
    body: bytes | None = field(default=None, repr=False)
    signature: Signature | None = field(default=None, repr=False)
    on_redirect: Callable[[str, str], None] | None = field(default=None, repr=False)

    def at(self, url: str) -> Request:
        """The same request for another URL, at a fraction of the cost of `replace`."""
        other = object.__new__(Request)
        other.__dict__.update(self.__dict__, url=url)
        return other


def byte_count(stated: str) -> int | None:
    """The number in a header such as Content-Length, if it is one that a file can have."""
    return int(stated) if stated.isdecimal() and len(stated) < 20 else None


def origin_of(url: str) -> str:
    """`scheme://host:port`, always with the port."""
    try:
        parts = urlsplit(url)
        port = parts.port or (443 if parts.scheme == "https" else 80)
    except ValueError as error:
        raise LedgerError("a URL has a malformed host or port. Check its spelling") from error
    return f"{parts.scheme}://{parts.hostname}:{port}"


def public_url(url: str) -> str:
    """A URL without its user, password, query and fragment: safe to store and to print."""
    origin_of(url)
    parts = urlsplit(url)
    return urlunsplit((parts.scheme, parts.netloc.rpartition("@")[2], parts.path, "", ""))
