"""A real HTTP server on loopback that answers as a test tells it to, faults included."""

import hashlib
import select
import socket
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit


@dataclass
class Incoming:
    path: str
    """Percent-decoded."""
    query: dict[str, str]
    headers: Message
    """Case-insensitive; an absent header is None."""
    target: str = ""
    """As it stood in the request line."""
    at: float = field(default_factory=time.monotonic)


@dataclass
class Answer:
    body: bytes | Iterable[bytes] = b""
    """An iterable is sent without a length, and ends by closing the connection."""
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    cut_after: int | None = None
    """Announce the whole body, then hang up after this many bytes."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def do_GET(self):
        url = urlsplit(self.path)
        incoming = Incoming(unquote(url.path), dict(parse_qsl(url.query)), self.headers, self.path)
        self.server.owner.requests.append(incoming)
        answer = self.server.owner.handler(incoming)
        whole = isinstance(answer.body, bytes)
        self.send_response(answer.status)
        length = {"Content-Length": str(len(answer.body))} if whole else {"Connection": "close"}
        for name, value in {**length, **answer.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.close_connection = not whole or answer.cut_after is not None
        for chunk in [answer.body[: answer.cut_after]] if whole else answer.body:
            self.wfile.write(chunk)

    def do_CONNECT(self):
        """As a proxy: an answer of 200 opens a tunnel, to loopback only."""
        incoming = Incoming(self.path, {}, self.headers, self.path)
        self.server.owner.requests.append(incoming)
        status = self.server.owner.handler(incoming).status
        self.send_response(status)
        self.end_headers()
        self.close_connection = True
        if status != 200:
            return
        with socket.create_connection(("127.0.0.1", int(self.path.rpartition(":")[2]))) as far:
            other_end = {far: self.connection, self.connection: far}
            while True:
                source = select.select(list(other_end), [], [])[0][0]
                if not (data := source.recv(65536)):
                    return
                other_end[source].sendall(data)

    def handle(self):
        with suppress(OSError):  # Clients hang up on purpose.
            super().handle()


class _Listener(ThreadingHTTPServer):
    request_queue_size = 256


class Server:
    """`with Server(handler) as server:`, where `handler` turns an Incoming into an Answer."""

    def __init__(self, handler, tls=None):
        self.handler = handler
        self.requests = []
        self._listener = _Listener(("127.0.0.1", 0), _Handler)
        self._listener.owner = self
        if tls:
            self._listener.socket = tls.wrap_socket(self._listener.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._listener.server_port}"

    def __enter__(self):
        threading.Thread(target=self._listener.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._listener.shutdown()
        self._listener.server_close()


def static(files):
    """A handler that serves a dict of names and bytes, with ETags and ranges."""

    def handle(incoming):
        body = files.get(incoming.path.lstrip("/"))
        if body is None:
            return Answer(b"not found", 404)
        etag = f'"{len(body)}-{hashlib.sha256(body[:65536]).hexdigest()[:16]}"'
        headers = {"ETag": etag, "Accept-Ranges": "bytes"}
        if incoming.headers["Range"] and incoming.headers["If-Range"] == etag:
            first, last = incoming.headers["Range"].removeprefix("bytes=").split("-")
            first, last = int(first), int(last or len(body) - 1)
            headers["Content-Range"] = f"bytes {first}-{last}/{len(body)}"
            return Answer(body[first : last + 1], 206, headers)
        return Answer(body, 200, headers)

    return handle


def chunked(body, headers=None):
    """An answer in the chunked transfer coding, which states no length."""
    frames = [b"%x\r\n%s\r\n" % (len(body), body), b"0\r\n\r\n"]
    return Answer(frames, headers={"Transfer-Encoding": "chunked", **(headers or {})})


def in_turn(*handlers):
    """Each handler or Answer serves one request, and the last serves all that follow."""
    waiting = list(handlers)

    def handle(incoming):
        handler = waiting.pop(0) if len(waiting) > 1 else waiting[0]
        return handler if isinstance(handler, Answer) else handler(incoming)

    return handle


def redirect(url):
    return Answer(status=302, headers={"Location": url})
