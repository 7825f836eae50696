"""Reading what a host says. Whatever is malformed is unreachable, never absent."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Annotated
from urllib.parse import urljoin, urlsplit

import msgspec

from ledger.core.algorithms import HEX_LENGTHS
from ledger.core.errors import LedgerError, UnreachableError
from ledger.transfer.request import Reply, origin_of, public_url

MIB = 2**20

Size = Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]
_NEXT_LINK = re.compile(r'<([^<>]*)>[^<]*?;\s*rel="?(?:[\w-]+ )*next\b', re.IGNORECASE)
_MOMENT = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,9})?(?:Z|[+-]\d\d:\d\d)", re.ASCII)
SHA256 = re.compile("[0-9a-f]{64}")


def malformed(what: str, cause: object) -> UnreachableError:
    return UnreachableError(f"{what} is malformed: {cause}. Check the address, or try again later")


def decode[Shape](body: bytes, shape: type[Shape], what: str) -> Shape:
    """JSON of a given shape. Fields that the shape does not name are ignored."""
    try:
        return msgspec.json.decode(body, type=shape)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise malformed(what, error) from error


def media_type(content_type: str) -> str:
    return content_type.partition(";")[0].strip().lower()


def checked_digests(stated: Mapping[str, str], what: str) -> dict[str, str]:
    """Digests by algorithm, in lower case. One that cannot be a digest fails the listing."""
    if len(stated) == 1 and SHA256.fullmatch(usual := stated.get("sha256", "")):
        return {"sha256": usual}
    digests = {algorithm.lower(): value.lower() for algorithm, value in stated.items()}
    for algorithm, value in digests.items():
        well_formed = re.fullmatch(r"[a-z0-9_+.-]{1,40}:[0-9a-f]{1,256}", f"{algorithm}:{value}")
        if not well_formed or HEX_LENGTHS.get(algorithm, len(value)) != len(value):
            raise malformed(what, f"{f'{algorithm}:{value}'[:150]!a} is not a digest")
    return digests


def prefixed_digest(text: str | None, what: str) -> dict[str, str]:
    """The digest in `ALGORITHM:HEX`; none if the host states none."""
    if not text:
        return {}
    algorithm, _, value = text.partition(":")
    return checked_digests({algorithm: value}, what)


def resolve_link(page_url: str, link: str, what: str) -> str:
    """Where a link on a page leads. It must stay on HTTP, and on HTTPS if the page is."""
    try:
        url = urljoin(page_url, link)
        origin_of(url)
    except (ValueError, LedgerError) as error:
        raise malformed(what, "a link is not a URL") from error
    target = urlsplit(url)
    if target.scheme not in ("http", "https") or not target.hostname:
        raise malformed(what, "a link is not an http(s) URL")
    if target.scheme == "http" and urlsplit(page_url).scheme == "https":
        raise UnreachableError(
            f"{what} came over HTTPS, yet links to {public_url(url)}, which is plain HTTP. "
            "Have the host link to HTTPS"
        )
    return url


def next_page(reply: Reply, what: str) -> str | None:
    """Where the Link header says that a list goes on."""
    following = _NEXT_LINK.search(reply.headers.get("link", ""))
    return resolve_link(reply.url, following[1], what) if following else None


def moment(stated: object) -> str | None:
    """A time in ISO 8601, as the host wrote it. Nothing rests on it, so a bad one is dropped."""
    if not (isinstance(stated, str) and _MOMENT.fullmatch(stated)):
        return None
    try:
        datetime.fromisoformat(stated)
    except ValueError:
        return None
    return stated


def refused_at(reply: Reply, origin: str) -> bool:
    """Whether `origin` itself, and not a host that it redirected to, wants other credentials."""
    return reply.status in (401, 403) and origin_of(reply.url) == origin
