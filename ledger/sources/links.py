"""Turning the many links of one page into requests."""

import re
from dataclasses import replace
from urllib.parse import urldefrag

from ledger.sources.replies import resolve_link
from ledger.transfer.request import Request, origin_of

# Spelt out, since a class without \w is matched faster.
_CHARACTERS = "A-Za-z0-9_%+~!-"
_PLAIN = re.compile(
    rf"(https?://[A-Za-z0-9_.-]+(?::[0-9]+)?/|/|(?:\.\./)*)([{_CHARACTERS}][./{_CHARACTERS}]*)"
)


def split_plain(link: str) -> tuple[str, str] | None:
    """A link's start, and a rest that resolving leaves as it is. None for any unusual link."""
    found = _PLAIN.fullmatch(link)
    if not found:
        return None
    rest = found[2]
    return None if "/." in rest or "//" in rest else (found[1], rest)


class Links:
    """Resolving a link takes longer than all else about a file, and most links start alike.

    Requests are like `model`, whose credential is kept for its own origin alone.
    """

    def __init__(self, page_url: str, model: Request, what: str) -> None:
        self._page_url = page_url
        self._model = model
        self._what = what
        self._starts: dict[str, Request] = {}

    def request(self, link: str) -> Request:
        plain = split_plain(link)
        if not plain:
            return self._resolved(link)
        start, rest = plain
        known = self._starts.get(start)
        if known is None:
            example = self._resolved(f"{start}x")
            known = self._starts[start] = example.at(example.url.removesuffix("x"))
        return known.at(known.url + rest)

    def _resolved(self, link: str) -> Request:
        url = urldefrag(resolve_link(self._page_url, link, self._what)).url
        login = self._model.credential
        is_own = login and login.origin == origin_of(url)
        return replace(self._model, url=url, credential=login if is_own else None)
