"""One attempt at a request: where it may go, with which login, and what its status means."""

import logging
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from http.client import responses

import httpx

from ledger.core.errors import LedgerError, NotThereError, UnreachableError
from ledger.transfer.hosts import HEADERS, IS_API_CALL, REFUSAL, SIGNATURE, Hosts, origin_at
from ledger.transfer.logins import basic, credential_in, netrc_logins
from ledger.transfer.request import Credential, Reply, Request
from ledger.transfer.retry import (
    MAX_PAUSE,
    NoAnswerError,
    RetryPolicy,
    TransientError,
    requested_pause,
)

MAX_REDIRECTS = 20
_TRIP = "ledger.trip"

_sending = ContextVar("sending", default=False)
for _logger in ("httpx", "urllib3.connectionpool", "urllib3.connection"):
    # These log whole URLs, and a signed URL's query is a credential.
    logging.getLogger(_logger).addFilter(lambda record: not _sending.get())


class _NoCookies(httpx.Cookies):
    def extract_cookies(self, response: httpx.Response) -> None:
        """None is ever sent back, and looking for them is a tenth of a small download's cost."""


class _Client(httpx.Client):
    cookies = _NoCookies()  # type: ignore[override]


class _Trip(httpx.Auth):
    """A request and its redirects. Each hop gets the login of its own origin, and no other."""

    def __init__(
        self, request: Request, credential: Credential | None, netrc: Mapping[str, str]
    ) -> None:
        self._request = request
        self._credential = credential
        self._netrc = netrc
        self._hop: httpx.Request | None = None

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response]:
        response = yield request
        credential = self._credential_for(response.url) if response.status_code == 401 else None
        if credential and credential.renew(response.extensions[REFUSAL]):
            yield response.request

    def prepare(self, hop: httpx.Request) -> None:
        """httpx runs a flow around the redirects, and only a hook before each of them."""
        previous, self._hop = self._hop, hop
        if previous and previous is not hop:
            self._allow_redirect(previous.url, hop.url)
        if previous:
            hop.headers.pop("authorization", None)
        hop.url = _without_login(hop.url)
        credential = self._credential_for(hop.url)
        hop.extensions[IS_API_CALL] = credential is not None
        login = (credential and credential.authorization()) or self._netrc.get(hop.url.host)
        if login and not self._request.signature:
            if not (login.isascii() and login.isprintable()):
                origin = origin_at(hop.url)
                raise LedgerError(f"the token for {origin} holds a character that no token has")
            hop.headers["authorization"] = login

    def _credential_for(self, url: httpx.URL) -> Credential | None:
        credential = self._credential
        return credential if credential and credential.origin == origin_at(url) else None

    def _allow_redirect(self, source: httpx.URL, target: httpx.URL) -> None:
        if source.scheme == "https" and target.scheme == "http":
            raise UnreachableError(
                f"{source.host} redirected from HTTPS to plain HTTP; not followed"
            )
        _require_web(target)
        if self._request.on_redirect:
            self._request.on_redirect(str(source), str(target))


class Session:
    """Safe to share between threads."""

    def __init__(self, timeout: float, notify: Callable[[str], None]) -> None:
        self._timeout = timeout
        self.hosts = Hosts(timeout, notify)
        self._client = _Client(
            transport=self.hosts,
            max_redirects=MAX_REDIRECTS,
            event_hooks={"request": [lambda hop: hop.extensions[_TRIP].prepare(hop)]},
        )
        self._netrc = {host: basic(*login) for host, login in netrc_logins(notify).items()}

    def close(self) -> None:
        self._client.close()

    def retry_policy(self, progress: Callable[[], int] = lambda: 0) -> RetryPolicy:
        return RetryPolicy(1.5 * self._timeout, progress, self._give_up)

    @contextmanager
    def open(self, request: Request, headers: Mapping[str, str]) -> Iterator[httpx.Response]:
        """A 2xx response whose body has not been read."""
        response = self._send(request, headers)
        try:
            if not response.is_success:
                raise self._failure(request, response)
            with self.hosts.vitals(origin_at(response.url)).replying():
                yield response
        finally:
            response.close()
            # Both point back at their owners. Left to the collector of cycles, they would cost
            # a small download a third of its time.
            del response.stream, response.request.extensions[_TRIP]

    def _send(self, request: Request, headers: Mapping[str, str]) -> httpx.Response:
        url = _parse(request.url)
        credential = request.credential or (credential_in(str(url)) if url.userinfo else None)
        trip = _Trip(request, credential, self._netrc)
        outgoing = httpx.Request(
            "GET" if request.body is None else "PUT",
            url,
            headers={**HEADERS, **headers, **{k.lower(): v for k, v in request.headers.items()}},
            content=request.body,
            extensions={_TRIP: trip, SIGNATURE: request.signature},
        )
        may_move = request.body is None and not request.signature
        token = _sending.set(True)
        try:
            return self._client.send(outgoing, stream=True, auth=trip, follow_redirects=may_move)
        except httpx.TooManyRedirects:
            raise UnreachableError(f"the host redirected more than {MAX_REDIRECTS} times") from None
        except httpx.RemoteProtocolError, httpx.InvalidURL, UnicodeError:
            raise UnreachableError(f"{origin_at(url)} redirected to a malformed URL") from None
        finally:
            _sending.reset(token)

    def _give_up(self, error: NoAnswerError, message: str, since: float) -> None:
        self.hosts.vitals(error.origin).give_up(message, since, is_certain=error.is_refusal)

    def _failure(self, request: Request, response: httpx.Response) -> Exception:
        reply: Reply = response.extensions[REFUSAL]
        origin = origin_at(response.url)
        answer = f"{origin} answered {reply.status} {responses.get(reply.status, '')}".rstrip()
        pause = requested_pause(reply.status, reply.headers, reply.body)
        if pause is not None:
            if pause <= MAX_PAUSE:
                self.hosts.pause(origin, pause)
            return TransientError(f"{answer}, a rate limit with a wait of {pause:,.0f} s", pause)
        redirected = response.url != _without_login(httpx.URL(request.url))
        signature_ran_out = reply.status == 403 and redirected and "?" in reply.url
        if reply.status in (408, 425) or reply.status >= 500 or signature_ran_out:
            return TransientError(answer)
        if explained := request.explain and request.explain(reply):
            return explained
        if reply.status in (404, 410):
            return NotThereError(answer)
        if reply.status in (401, 403):
            return UnreachableError(f"{answer}. If it needs a login, put one in netrc")
        if reply.status == 407:
            return UnreachableError("the proxy wants a login. Write USER:PASSWORD@ in its URL")
        return UnreachableError(answer)


def _parse(url: str) -> httpx.URL:
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL, UnicodeError:
        raise UnreachableError("a URL is malformed") from None
    _require_web(parsed)
    return parsed


def _require_web(url: httpx.URL) -> None:
    if url.scheme not in ("http", "https") or not url.raw_host:
        raise UnreachableError("a URL is neither http://HOST/ nor https://HOST/")


def _without_login(url: httpx.URL) -> httpx.URL:
    return url.copy_with(userinfo=b"") if url.userinfo else url
