"""One attempt at a request: redirects, credentials, rate limits, and what a status means."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import lru_cache, partial
from http.client import responses

import httpx

from ledger.core.errors import LedgerError, NotThereError, UnreachableError
from ledger.core.version import VERSION
from ledger.transfer.logins import basic, credential_in, netrc_logins
from ledger.transfer.request import Credential, Reply, Request, origin_of
from ledger.transfer.retry import (
    MAX_PAUSE,
    NoAnswerError,
    RetryPolicy,
    TransientError,
    requested_pause,
)
from ledger.transfer.transport import PooledTransport
from ledger.transfer.vitals import Vitals

MAX_REDIRECTS = 20
MAX_API_CALLS = 16
"""At a time, to one host that takes a token. GitHub allows 100 for all of a user's jobs."""
_HEADERS = {"user-agent": f"release-ledger/{VERSION}", "accept": "*/*"}

_sending = ContextVar("sending", default=False)
for _logger in ("httpx", "urllib3.connectionpool", "urllib3.connection"):
    # These log whole URLs, and a signed URL's query is a credential.
    logging.getLogger(_logger).addFilter(lambda record: not _sending.get())


class _NoCookies(httpx.Cookies):
    def extract_cookies(self, response: httpx.Response) -> None:
        """None is ever sent back, and looking for them is a tenth of a small download's cost."""


class _Client(httpx.Client):
    cookies = _NoCookies()  # type: ignore[override]


@dataclass
class _Host:
    paused_until: float = 0.0
    vitals: Vitals = field(default_factory=Vitals)
    api_calls: threading.Semaphore = field(
        default_factory=lambda: threading.Semaphore(MAX_API_CALLS)
    )


class Session:
    """Safe to share between threads."""

    def __init__(self, timeout: float, notify: Callable[[str], None]) -> None:
        self._timeout = timeout
        self._notify = notify
        self._client = _Client(transport=PooledTransport(timeout), trust_env=False)
        self._lock = threading.Lock()
        self._hosts: defaultdict[str, _Host] = defaultdict(_Host)
        self._closed = threading.Event()
        self._netrc = {host: basic(*login) for host, login in netrc_logins(notify).items()}

    def close(self) -> None:
        self._closed.set()
        self._client.close()

    def retry_policy(self, progress: Callable[[], int] = lambda: 0) -> RetryPolicy:
        return RetryPolicy(1.5 * self._timeout, progress, self._give_up)

    def revive_hosts(self) -> None:
        with self._lock:
            for host in self._hosts.values():
                host.vitals.revive()

    @contextmanager
    def open(self, request: Request, headers: Mapping[str, str]) -> Iterator[httpx.Response]:
        """A 2xx response whose body has not been read."""
        url = _parse(request.url)
        credential = request.credential or (credential_in(str(url)) if url.userinfo else None)
        sent = {**_HEADERS, **headers, **{k.lower(): v for k, v in request.headers.items()}}
        renewed = False
        for _ in range(MAX_REDIRECTS):
            origin = _origin(url.scheme, url.netloc)
            own = credential if credential and credential.origin == origin else None
            with closing(self._send(request, url, origin, sent, own)) as response:
                if response.is_success:
                    with self._host(origin).vitals.replying():
                        yield response
                    return
                reply = _refusal(response)
            if response.next_request and request.body is None and not request.signature:
                source, url = url, _redirect(url, response.next_request.url)
                if request.on_redirect:
                    request.on_redirect(str(source), str(url))
            elif reply.status == 401 and own and not renewed and own.renew(reply):
                renewed = True
            else:
                raise self._failure(request, reply, origin)
        raise UnreachableError(f"the host redirected more than {MAX_REDIRECTS} times")

    def _send(
        self,
        request: Request,
        url: httpx.URL,
        origin: str,
        headers: dict[str, str],
        credential: Credential | None,
    ) -> httpx.Response:
        host = self._host(origin)
        target = url.copy_with(userinfo=b"") if url.userinfo else url
        method = "GET" if request.body is None else "PUT"
        outgoing = httpx.Request(method, target, headers=headers, content=request.body)
        authorization = (credential and credential.authorization()) or self._netrc.get(url.host)
        if authorization and not request.signature:
            if not (authorization.isascii() and authorization.isprintable()):
                raise LedgerError(f"the token for {origin} holds a character that no token has")
            outgoing.headers["authorization"] = authorization
        with host.api_calls if credential else nullcontext():
            self._await_turn(host)
            host.vitals.require_alive(partial(self._answers, url))
            if request.signature:  # Only now, since a signature ages during a pause.
                outgoing.headers.update(request.signature(method, str(target), request.body or b""))
            token = _sending.set(True)
            try:
                response = self._client.send(outgoing, stream=True)
            except (httpx.ConnectError, httpx.ProxyError) as error:
                raise NoAnswerError(origin, error, is_refusal=True) from None
            except httpx.ReadTimeout as error:
                raise NoAnswerError(origin, error, is_refusal=False) from None
            except (httpx.RemoteProtocolError, httpx.InvalidURL):
                raise UnreachableError(f"{origin} redirected to a malformed URL") from None
            finally:
                _sending.reset(token)
        host.vitals.revive()
        return response

    def _host(self, origin: str) -> _Host:
        with self._lock:
            return self._hosts[origin]

    def _give_up(self, error: NoAnswerError, message: str, since: float) -> None:
        self._host(error.origin).vitals.give_up(message, since, is_certain=error.is_refusal)

    def _answers(self, url: httpx.URL) -> bool:
        """Whether the root of a URL's origin does anything but stay silent. It gets no login."""
        root = httpx.URL(scheme=url.scheme, netloc=url.netloc, path="/")
        try:
            self._client.send(httpx.Request("GET", root, headers=_HEADERS), stream=True).close()
        except (httpx.ConnectError, httpx.ProxyError, httpx.ReadTimeout):
            return False
        except (httpx.TransportError, httpx.InvalidURL):
            pass
        return True

    def _await_turn(self, host: _Host) -> None:
        while (pause := host.paused_until - time.monotonic()) > 0 and not self._closed.wait(pause):
            pass
        if self._closed.is_set():
            raise UnreachableError("the download was interrupted")

    def _failure(self, request: Request, reply: Reply, origin: str) -> Exception:
        answer = f"{origin} answered {reply.status} {responses.get(reply.status, '')}".rstrip()
        pause = requested_pause(reply.status, reply.headers, reply.body)
        if pause is not None:
            if pause <= MAX_PAUSE:
                self._pause(origin, pause)
            return TransientError(f"{answer}, a rate limit with a wait of {pause:,.0f} s", pause)
        redirected = origin != origin_of(request.url) or reply.url != str(_bare(request.url))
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

    def _pause(self, origin: str, seconds: float) -> None:
        with self._lock:
            host, now = self._hosts[origin], time.monotonic()
            is_news = now + seconds > max(host.paused_until, now) + 0.5
            host.paused_until = max(host.paused_until, now + seconds)
        if is_news:
            self._notify(f"{origin} set a rate limit: waiting {seconds:.0f} s")


def _parse(url: str) -> httpx.URL:
    try:
        parsed = httpx.URL(url)
    except (httpx.InvalidURL, UnicodeError):
        raise UnreachableError("a URL is malformed") from None
    if parsed.scheme not in ("http", "https") or not parsed.host:
        raise UnreachableError("a URL is neither http://HOST/ nor https://HOST/")
    return parsed


@lru_cache(256)
def _origin(scheme: str, netloc: bytes) -> str:
    return origin_of(f"{scheme}://{netloc.decode()}")


def _bare(url: str) -> httpx.URL:
    return httpx.URL(url).copy_with(userinfo=b"")


def _redirect(source: httpx.URL, target: httpx.URL) -> httpx.URL:
    if source.scheme == "https" and target.scheme == "http":
        raise UnreachableError(f"{source.host} redirected from HTTPS to plain HTTP; not followed")
    return _parse(str(target))


def _refusal(response: httpx.Response) -> Reply:
    """Reads a short body to its end, so that the connection can be used again."""
    chunks = response.iter_raw()
    try:
        body = next(chunks, b"") + next(chunks, b"")
    except httpx.TransportError:
        body = b""
    return Reply(response.status_code, str(response.url), dict(response.headers.items()), body)
