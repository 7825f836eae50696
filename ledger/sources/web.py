"""Plain web hosts: a base URL, a template with `{name}`, or the URL of one file."""

import re
from urllib.parse import quote, unquote, urlsplit

from ledger.core.addresses import conceal
from ledger.core.errors import LedgerError
from ledger.core.model import Claim, escapes
from ledger.sources.protocol import Listing, Offer, Source
from ledger.transfer.request import Request, public_url


class Template(Source):
    """Serves files by name, and cannot be listed. A base URL is a template ending in `{name}`."""

    def __init__(self, url: str) -> None:
        address, mark, query = url.partition("?")
        self._template = url if "{name}" in url else f"{address}{{name}}{mark}{query}"
        self.query = "&".join(part for part in query.split("&") if "{name}" not in part)
        self.label = self._public()

    def _public(self) -> str:
        # Of a query, only what places the name is surely no secret.
        placing = [part for part in urlsplit(self._template).query.split("&") if "{name}" in part]
        address = public_url(self._template)
        if address.endswith("/{name}") and not placing:
            return address.removesuffix("{name}")
        return f"{address}?{'&'.join(placing)}" if placing else address

    def list(self) -> None:
        return None

    def locate(self, name: str) -> Offer:
        if escapes(name):
            return Offer(Claim(name), LedgerError("its name leads out of the base URL"))
        return Offer(Claim(name), Request(self._template.replace("{name}", quote(name))))


class Url(Source):
    """One file, named by the last part of its path."""

    def __init__(self, url: str) -> None:
        name = unquote(urlsplit(url).path).rpartition("/")[2]
        # A query may be a secret, and without it the URL may name another file.
        is_secret = urlsplit(url).query or conceal(public_url(url)) != public_url(url)
        remembered = None if is_secret else public_url(url)
        self._offer = Offer(Claim(name, url=remembered), Request(url))
        self.label, self.file_name = public_url(url), name
        self.query = urlsplit(url).query

    def list(self) -> Listing:
        return Listing({self._offer.claim.name: self._offer})

    def locate(self, name: str) -> Offer | None:
        return self._offer if name == self._offer.claim.name else None


def require_url(url: str) -> None:
    public_url(url)
    parts = urlsplit(url)
    if not parts.hostname:
        raise LedgerError("a URL has no host. Write https://HOST/PATH")
    if re.search(r"&[\w.-]+=", parts.path):
        raise LedgerError("a URL's query must begin with ?, or it would be stored as the path")
    # Such a password ends the host early, and the rest of it would be stored as the path.
    is_login_cut = "@" in url.partition(parts.netloc)[2] and "@" not in parts.netloc
    if is_login_cut and not re.search(r"\.|^localhost$|:", parts.hostname):
        raise LedgerError("a URL's password must have its / ? and # written as %2F, %3F and %23")


def open_web(url: str) -> Template | Url:
    require_url(url)
    parts = urlsplit(url)
    if not parts.path:
        return Template(parts._replace(path="/").geturl())
    return Template(url) if "{name}" in url or parts.path.endswith("/") else Url(url)
