"""The sockets under httpx: pooling, proxies, certificates and stalls.

httpx's own transport parses in Python once per 16 KB TLS record, which halves the rate at which
a download can be hashed. This one hands large reads to urllib3.
"""

import errno
import socket
import ssl
import threading
import time
import urllib.request
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import httpx
import urllib3
from urllib3 import HTTPConnectionPool, PoolManager, exceptions

from ledger.core.errors import LedgerError, UnreachableError
from ledger.transfer.logins import basic
from ledger.transfer.tls import ResumingSocket, client_context
from ledger.transfer.watchdog import TooSlowError, Watchdog

MAX_POOLED_CONNECTIONS = 128
MAX_IDLE_ELSEWHERE = 64
"""At all other hosts together, when a connection is made. A process may have 256 descriptors."""
READ_SIZE = 128 * 1024
"""Each connection holds two of these, and first touching that memory is a cost of its own."""
_NO_RETRY = urllib3.Retry(False)


class PooledTransport(httpx.BaseTransport):
    """Safe to share between threads. No error that it raises quotes a URL, which may be signed.

    `on_connect` is told how many seconds each new connection took.
    """

    def __init__(self, timeout: float, on_connect: Callable[[httpx.URL, float], None]) -> None:
        self._on_connect = on_connect
        self._timeout = urllib3.Timeout(connect=timeout, read=timeout)
        self._proxies = urllib.request.getproxies()
        self._lock = threading.Lock()
        self._tls: ssl.SSLContext | None = None
        self._pools: dict[tuple[str, bytes], tuple[PoolManager, HTTPConnectionPool]] = {}
        self._watchdog = Watchdog(timeout)

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        try:
            sender, target = self._route(request.url)
            response = sender.urlopen(
                request.method,
                target,
                body=_in_pieces(body) if (body := request.read()) else None,
                headers=dict(request.headers.items()),
                redirect=False,
                retries=_NO_RETRY,
                timeout=self._timeout,
                preload_content=False,
                decode_content=False,
            )
        except (exceptions.HTTPError, OSError) as error:
            raise _translate(error) from None
        headers = [
            (name.encode("latin-1"), value.encode("latin-1", "replace"))
            for name, value in response.headers.items()
        ]
        stream = _Body(response, self._watchdog)
        return httpx.Response(response.status, headers=headers, stream=stream)

    def close(self) -> None:
        self._watchdog.close()
        with self._lock:
            for _, pool in self._pools.values():
                pool.close()

    def _route(self, url: httpx.URL) -> tuple[PoolManager | HTTPConnectionPool, str]:
        """Without a proxy the host's own pool will do, which spares parsing the URL twice more."""
        key = (url.scheme, url.netloc)
        with self._lock:
            if key not in self._pools:
                manager = self._new_pool(url)
                pool = manager.connection_from_host(url.raw_host.decode(), url.port, url.scheme)
                connect = partial(self._connect, url, pool, pool.ConnectionCls.connect)
                pool.ConnectionCls = _supervised(pool.ConnectionCls, self._watchdog, connect)
                self._pools[key] = manager, pool
            manager, pool = self._pools[key]
        return (manager, str(url)) if manager.proxy else (pool, url.raw_path.decode())

    def _connect(
        self,
        url: httpx.URL,
        pool: HTTPConnectionPool,
        connect: Callable[[Any], None],
        connection: Any,
    ) -> None:
        self._close_idle(pool)
        began = time.monotonic()
        connect(connection)
        self._on_connect(url, time.monotonic() - began)

    def _close_idle(self, in_use: HTTPConnectionPool) -> None:
        """The newest hosts keep their connections. A closed one connects again when it is used."""
        with self._lock:
            queues: list[Any] = [
                pool.pool for _, pool in self._pools.values() if pool is not in_use
            ]
        room = MAX_IDLE_ELSEWHERE
        for idle in filter(None, reversed(queues)):
            with idle.mutex:
                connections = [each for each in idle.queue if each and not each.is_closed]
                for connection in connections[room:]:
                    connection.close()
            room = max(room - len(connections), 0)

    def _new_pool(self, url: httpx.URL) -> PoolManager:
        proxy = self._proxy_for(url)
        is_tls_proxy = proxy and proxy.url.scheme == "https"
        if self._tls is None and (url.scheme == "https" or is_tls_proxy):
            self._tls = client_context()
        if not proxy:
            return PoolManager(maxsize=MAX_POOLED_CONNECTIONS, ssl_context=self._tls)
        return urllib3.ProxyManager(
            str(proxy.url),
            proxy_headers={"proxy-authorization": basic(*proxy.auth)} if proxy.auth else {},
            proxy_ssl_context=self._tls if is_tls_proxy else None,
            maxsize=MAX_POOLED_CONNECTIONS,
            ssl_context=self._tls,
        )

    def _proxy_for(self, url: httpx.URL) -> httpx.Proxy | None:
        """httpx reads the environment's proxies only for its own transport."""
        address = self._proxies.get(url.scheme) or self._proxies.get("all")
        if not address or urllib.request.proxy_bypass(url.netloc.decode()):
            return None
        address = address if "://" in address else f"http://{address}"
        if (scheme := address.partition("://")[0].lower()) not in ("http", "https"):
            raise UnreachableError(
                f"{scheme} proxies are not supported. Name an HTTP proxy in HTTPS_PROXY"
            )
        try:
            return httpx.Proxy(address)
        except httpx.InvalidURL:
            raise LedgerError("the proxy in HTTPS_PROXY or HTTP_PROXY is a malformed URL") from None


def _in_pieces(body: bytes) -> Iterator[bytes]:
    """A socket's time-out is for one whole write, which a large body on a slow line outlasts."""
    return (body[start : start + READ_SIZE] for start in range(0, len(body), READ_SIZE))


def _supervised(connection_class: Any, watchdog: Watchdog, connect: Callable[[Any], None]) -> Any:
    def getresponse(connection: Any) -> Any:
        """Until its headers are in there is no response to cut, only the connection's socket."""
        own = connection.sock
        # A TLS connection inside a TLS proxy's wraps its socket once more.
        carrier = getattr(own, "socket", own)
        cut = partial(carrier.shutdown, socket.SHUT_RDWR)
        response = watchdog.watch(partial(connection_class.getresponse, connection), cut)
        if isinstance(own, ResumingSocket):
            own.remember_session()
        return response

    methods = {"connect": lambda connection: connect(connection), "getresponse": getresponse}
    return type(connection_class.__name__, (connection_class,), methods)


class _Body(httpx.SyncByteStream):
    def __init__(self, response: urllib3.BaseHTTPResponse, watchdog: Watchdog) -> None:
        self._response = response
        self._watchdog = watchdog

    def __iter__(self) -> Iterator[bytes]:
        read = partial(self._response.read, READ_SIZE, decode_content=False)
        try:
            while chunk := self._watchdog.watch(read, self._response.shutdown):
                yield chunk
        except (exceptions.HTTPError, OSError) as error:
            raise _translate(error) from None

    def close(self) -> None:
        # A body that was read to its end has already given its connection back.
        self._response.close()
        self._response.release_conn()


def _translate(error: Exception) -> Exception:
    cause = error.args[0] if error.args else None
    if isinstance(error, exceptions.ProxyError):
        return httpx.ProxyError("the proxy in HTTPS_PROXY or HTTP_PROXY refused, or is not there")
    if isinstance(cause, ssl.SSLCertVerificationError):
        return UnreachableError(
            f"the host's certificate is not trusted ({cause.verify_message}). "
            "For a private CA, set SSL_CERT_FILE"
        )
    if getattr(error.__cause__, "errno", None) in (errno.EMFILE, errno.ENFILE):
        # No failure to connect, which would be held against the host.
        return httpx.ReadError("this process has too many open files; lower --connections")
    if isinstance(error, exceptions.NameResolutionError):
        return httpx.ConnectError("the host's name could not be resolved")
    if isinstance(error, exceptions.NewConnectionError):
        return httpx.ConnectError("could not connect")
    if isinstance(error, exceptions.ConnectTimeoutError):
        return httpx.ConnectTimeout("connecting timed out")
    if isinstance(error, TooSlowError):
        return httpx.ReadTimeout("the host sent too slowly")
    if isinstance(error, exceptions.TimeoutError | TimeoutError):
        return httpx.ReadTimeout("the host stopped answering")
    if isinstance(error, exceptions.SSLError):
        return httpx.ReadError("the TLS connection failed")
    return httpx.ReadError("the connection was cut off")
