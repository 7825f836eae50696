"""GitHub's REST API, Enterprise Server included: its address, token, pages and refusals."""

import os
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from msgspec import Struct

from ledger.core.errors import LedgerError, NotThereError, UnreachableError
from ledger.sources.logins import credential_in_netrc, token_in
from ledger.sources.replies import MIB, decode, malformed, next_page, refused_at
from ledger.transfer.request import FixedCredential, Reply, Request, origin_of, public_url

if TYPE_CHECKING:
    from ledger.transfer.client import Http

PUBLIC_SITE = "https://github.com"
REPOSITORY = r"(?P<repository>\w[\w.-]*/(?!\.\.?(?:[/@]|$))[\w.-]+)"
MAX_PAGES = 200
# A page of releases embeds every asset of each.
MAX_REPLY = 64 * MIB

_JSON = {"Accept": "application/vnd.github+json"}
_RUN_PAGE = re.compile(
    rf"/{REPOSITORY}/actions/runs/(?P<run>\d+(?:/attempts/\d+)?)(?:/jobs?/\d+|/workflow|/usage)?/?"
)
_RELEASE_PAGE = re.compile(rf"/{REPOSITORY}/releases/tag/(?P<tag>.+?)/?")
_REPOSITORY_PAGE = re.compile(rf"/{REPOSITORY}(?:/releases)?/?")


class _Visibility(Struct):
    private: bool = True


def api_url() -> str:
    """`GITHUB_API_URL`, else the API that belongs to `GITHUB_SERVER_URL`, else the public one."""
    if configured := _url_in("GITHUB_API_URL"):
        return configured
    site = _url_in("GITHUB_SERVER_URL") or PUBLIC_SITE
    if site == PUBLIC_SITE or site.endswith(".ghe.com"):
        return site.replace("://", "://api.", 1)
    return f"{site}/api/v3"


def site_origins() -> set[str]:
    """The origins at which the GitHub in use shows its pages."""
    api = api_url()
    sites = (api, api.replace("://api.", "://", 1), _url_in("GITHUB_SERVER_URL") or api)
    return {origin_of(site) for site in sites}


def spec_of_page(url: str) -> str | None:
    """The short spelling of a run's or a release's browser URL; None for any other URL."""
    origin_of(url)
    path = urlsplit(url).path
    if run := _RUN_PAGE.fullmatch(path):
        spec = f"gh-run:{run['repository']}/{run['run']}"
    elif release := _RELEASE_PAGE.fullmatch(path):
        spec = f"gh-release:{release['repository']}@{unquote(release['tag'])}"
    else:
        return None
    return _if_on_github(url, spec)


def spec_of_repository_page(url: str) -> str | None:
    """`gh-release:OWNER/REPO` for the browser URL of a repository, or of its releases."""
    origin_of(url)
    page = _REPOSITORY_PAGE.fullmatch(urlsplit(url).path)
    return page and _if_on_github(url, f"gh-release:{page['repository'].removesuffix('.git')}")


def _if_on_github(url: str, spec: str) -> str | None:
    if origin_of(url) in site_origins():
        return spec
    if urlsplit(url).hostname not in ("github.com", "www.github.com"):
        return None
    # An Enterprise Server may well have another repository of the same name.
    if api_url().startswith("https://") and api_url().endswith(("/api/v3", ".ghe.com")):
        raise LedgerError(
            f"{public_url(url)} is not on {api_url()}, the GitHub in use. "
            "Unset GITHUB_API_URL and GITHUB_SERVER_URL to read it"
        )
    return spec


class Repository(Struct, frozen=True):
    """One repository's part of the API. `permission` is what a token needs for the work at hand."""

    http: Http
    name: str
    permission: str
    url: str
    token: FixedCredential | None

    @classmethod
    def open(cls, http: Http, name: str, permission: str) -> Repository:
        api = api_url()
        token = token_in("GH_TOKEN", "GITHUB_TOKEN")
        credential = FixedCredential(origin_of(api), f"Bearer {token}") if token else None
        return cls(
            http, name, permission, f"{api}/repos/{name}", credential or credential_in_netrc(api)
        )

    @property
    def cure(self) -> str:
        if self.token:
            return (
                "Check that the token in GH_TOKEN or GITHUB_TOKEN is valid, "
                f"and has `{self.permission}` on {self.name}"
            )
        return f"Set GH_TOKEN to a token with `{self.permission}` on {self.name}"

    def explain(self, reply: Reply) -> LedgerError | None:
        """Name the cure for a refusal by the API."""
        if refused_at(reply, origin_of(self.url)):
            return UnreachableError(
                f"GitHub refused {public_url(reply.url)} (HTTP {reply.status}). {self.cure}"
            )
        return None

    def get[Shape](self, path: str, shape: type[Shape], what: str) -> Shape:
        return decode(self._reply(f"{self.url}/{path}").body, shape, what)

    def pages[Shape](self, path: str, shape: type[Shape], what: str) -> Iterator[Shape]:
        """Every page of a list whose owner is known to exist."""
        url = f"{self.url}/{path}?per_page=100"
        seen: set[str] = set()
        while url not in seen and len(seen) < MAX_PAGES:
            seen.add(url)
            try:
                reply = self._reply(url)
            except NotThereError as error:
                raise UnreachableError(
                    f"GitHub did not serve page {len(seen)} of {what}. Try again"
                ) from error
            yield decode(reply.body, shape, what)
            if not (following := next_page(reply, what)):
                return
            url = following
        raise malformed(what, f"its pages go round in a loop, or number over {MAX_PAGES}")

    def is_public(self) -> bool:
        """Whether anyone may download from it. Call this only once something of it was seen."""
        if not self.token:
            return True
        # An Enterprise Server in private mode answers with a login page, whatever a repository is.
        if self.url.endswith(f"/api/v3/repos/{self.name}"):
            return False
        return self.http.once(("gh-public", self.url, self.token), self._says_it_is_public)

    def _says_it_is_public(self) -> bool:
        try:
            return not decode(self._reply(self.url).body, _Visibility, self.name).private
        except LedgerError:
            # The API serves the assets of either kind.
            return False

    def require_visible(self, collection: str) -> None:
        """GitHub answers 404 to whoever may not look, so a 404 counts only once this has passed."""
        try:
            self._reply(f"{self.url}/{collection}?per_page=1")
        except NotThereError as error:
            raise UnreachableError(
                f"GitHub shows no repository {self.name}: it is private or misspelt. {self.cure}"
            ) from error

    def _reply(self, url: str) -> Reply:
        try:
            return self.http.get(Request(url, _JSON, self.token, self.explain), MAX_REPLY)
        except UnreachableError as error:
            if self.token or "rate limit" not in str(error):
                raise
            raise UnreachableError(f"{error}, or set GH_TOKEN for a higher limit") from error


def _url_in(variable: str) -> str | None:
    value = os.environ.get(variable, "").strip()
    if value and not re.match(r"https?://[^/]", value):
        raise LedgerError(f"{variable} is not an http(s) URL. Correct it, or unset it")
    return public_url(value).rstrip("/") if value else None
