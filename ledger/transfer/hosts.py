"""Being polite to each host: every request, and every redirect of it, waits its turn here."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing, nullcontext
from functools import lru_cache, partial

import httpx
from msgspec import Struct, field

from ledger.core.errors import UnreachableError
from ledger.core.version import VERSION
from ledger.transfer.crowding import Crowding
from ledger.transfer.request import Reply, Signature, origin_of
from ledger.transfer.retry import NoAnswerError
from ledger.transfer.transport import PooledTransport
from ledger.transfer.vitals import Vitals

HEADERS = {"user-agent": f"release-ledger/{VERSION}", "accept": "*/*"}
MAX_API_CALLS = 16
"""At a time, to one host that takes a token. GitHub allows 100 for all of a user's jobs."""

IS_API_CALL, SIGNATURE, REFUSAL = "ledger.is_api_call", "ledger.signature", "ledger.refusal"
"""Keys in the `extensions` of a request, and the last in those of a response."""

_UNANSWERED = (httpx.ConnectError, httpx.ProxyError, httpx.TimeoutException)


class _Host(Struct):
    paused_until: float = 0.0
    vitals: Vitals = field(default_factory=Vitals)
    crowding: Crowding = field(default_factory=Crowding)
    api_calls: threading.Semaphore = field(
        default_factory=lambda: threading.Semaphore(MAX_API_CALLS)
    )


class Hosts(httpx.BaseTransport):
    """Safe to share between threads."""

    def __init__(self, timeout: float, notify: Callable[[str], None]) -> None:
        self._notify = notify
        self._transport = PooledTransport(timeout, self._connected)
        self._lock = threading.Lock()
        self._hosts: defaultdict[str, _Host] = defaultdict(_Host)
        self._closed = threading.Event()

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        origin = origin_at(request.url)
        host = self._host(origin)
        with host.api_calls if request.extensions[IS_API_CALL] else nullcontext(), host.crowding:
            self._sit_out_pause(host)
            host.vitals.require_alive(partial(self._answers, request.url))
            signature: Signature | None = request.extensions[SIGNATURE]
            if signature:  # Only now, since a signature ages during a pause.
                request.headers.update(signature(request.method, str(request.url), request.content))
            try:
                response = self._transport.handle_request(request)
            except _UNANSWERED as error:
                if isinstance(error, httpx.TimeoutException):
                    host.crowding.dropped()
                is_refusal = not isinstance(error, httpx.ReadTimeout)
                raise NoAnswerError(origin, error, is_refusal) from None
        host.vitals.revive()
        return response if response.is_success else _read_briefly(response, request.url)

    def close(self) -> None:
        self._closed.set()
        self._transport.close()

    def vitals(self, origin: str) -> Vitals:
        return self._host(origin).vitals

    def revive(self) -> None:
        with self._lock:
            for host in self._hosts.values():
                host.vitals.revive()

    def pause(self, origin: str, seconds: float) -> None:
        with self._lock:
            host, now = self._hosts[origin], time.monotonic()
            is_news = now + seconds > max(host.paused_until, now) + 0.5
            host.paused_until = max(host.paused_until, now + seconds)
        if is_news:
            self._notify(f"{origin} set a rate limit: waiting {seconds:.0f} s")

    def _host(self, origin: str) -> _Host:
        with self._lock:
            return self._hosts[origin]

    def _connected(self, url: httpx.URL, seconds: float) -> None:
        self._host(origin_at(url)).crowding.connected(seconds)

    def _sit_out_pause(self, host: _Host) -> None:
        while (pause := host.paused_until - time.monotonic()) > 0 and not self._closed.wait(pause):
            pass
        if self._closed.is_set():
            raise UnreachableError("the download was interrupted")

    def _answers(self, url: httpx.URL) -> bool:
        """Whether the root of a URL's origin does anything but stay silent. It gets no login."""
        root = httpx.URL(scheme=url.scheme, netloc=url.netloc, path="/")
        try:
            self._transport.handle_request(httpx.Request("GET", root, headers=HEADERS)).close()
        except httpx.TransportError as error:
            return not isinstance(error, _UNANSWERED)
        return True


def origin_at(url: httpx.URL) -> str:
    return _origin(url.scheme, url.netloc)


@lru_cache(256)
def _origin(scheme: str, netloc: bytes) -> str:
    return origin_of(f"{scheme}://{netloc.decode()}")


def _read_briefly(response: httpx.Response, url: httpx.URL) -> httpx.Response:
    """httpx reads and unpacks all of a redirect or a refusal, however long. It gets an empty one.

    A short body is read to its end here, so that the connection can be used again.
    """
    with closing(response):
        chunks = response.iter_raw()
        try:
            body = next(chunks, b"") + next(chunks, b"")
        except httpx.TransportError:
            body = b""
    reply = Reply(response.status_code, str(url), dict(response.headers.items()), body)
    return httpx.Response(
        reply.status,
        headers=response.headers,
        stream=httpx.ByteStream(b""),
        extensions={REFUSAL: reply},
    )
