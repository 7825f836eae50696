"""Streaming one response's raw bytes into a sink, across broken connections."""

import io
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from typing import IO, Any, Protocol

import httpx
import urllib3

from ledger.core.errors import LedgerError, UnreachableError, file_errors
from ledger.core.meter import CHUNK_SIZE
from ledger.transfer.request import Reply, Request, byte_count, public_url
from ledger.transfer.retry import TransientError
from ledger.transfer.session import Session

RANGE_SIZE = 4 * 2**20
MIN_RANGED_SIZE = 8 * RANGE_SIZE
MAX_RANGES_PER_FILE = 16
_COMPRESSIONS = ("gzip", "x-gzip", "deflate", "br", "zstd", "compress", "x-compress")
_range_slots = threading.Semaphore(32)
"""Shared by all downloads: ranges wait in memory until their turn to be hashed."""


class Sink(Protocol):
    @property
    def size(self) -> int: ...

    @property
    def is_full(self) -> bool:
        """No more is wanted."""

    def restart(self, encoded: bool) -> None:
        """Forget what was written. `encoded` bytes will have to be read back."""

    def write(self, chunk: bytes) -> None: ...


@dataclass(frozen=True)
class Delivery:
    """How a body came. Unless it is `framed`, a cut connection looks just like its end."""

    reply: Reply = field(repr=False)
    encoding: str
    length: int | None
    framed: bool
    spliced: bool = False


class Download:
    """`expected_size` tells a cut-off body from a whole one where the host gives no length."""

    def __init__(
        self,
        session: Session,
        request: Request,
        sink: Sink,
        *,
        expected_size: int | None = None,
        accept_encoding: str = "identity",
        use_ranges: bool = True,
    ) -> None:
        self._session = session
        self._request = request
        self._sink = sink
        self._expected_size = expected_size
        self._headers = {"accept-encoding": accept_encoding}
        self._use_ranges = use_ranges
        self._delivery: Delivery | None = None
        self._etag: str | None = None

    def run(self) -> Delivery:
        return self._session.retry_policy(lambda: self._sink.size if self._etag else 0).run(
            self._attempt
        )

    def _attempt(self) -> Delivery:
        if self._delivery and self._sink.size == self._delivery.length:
            return self._delivery
        offset = self._sink.size if self._etag else 0
        request, headers = self._request, self._headers
        if offset:
            request = replace(request, explain=self._explain_refused_range)
            headers = self._range_headers(f"{offset}-")
        with self._session.open(request, headers) as response:
            if response.status_code in (200, 203):
                self._begin(response)
            elif offset and self._continues(response, offset):
                self._mark_spliced()
            else:
                self._etag = None
                raise TransientError(f"the host answered {response.status_code}, not with the file")
            switch_to_ranges = self._stream(response)
        if switch_to_ranges:
            self._fetch_rest_in_ranges(str(response.url))
        assert self._delivery
        size_is_unstated = not (self._delivery.framed or self._delivery.encoding)
        whole_size = self._expected_size if size_is_unstated else self._delivery.length
        if self._sink.size < (whole_size or 0) and not self._sink.is_full:
            raise TransientError(f"the download ended at byte {self._sink.size:,}")
        return self._delivery

    def _begin(self, response: httpx.Response) -> None:
        headers = dict(response.headers.items())
        encoding = _compressions(headers.get("content-encoding", ""))
        chunked = "chunked" in headers.get("transfer-encoding", "").lower()
        length = None if chunked else byte_count(headers.get("content-length", ""))
        reply = Reply(response.status_code, str(response.url), headers, b"")
        self._delivery = Delivery(reply, encoding, length, chunked or length is not None)
        # Only a strong ETag promises that a range belongs to the same bytes.
        etag = headers.get("etag", "")
        is_strong = etag.isascii() and etag and not etag.startswith("W/")
        self._etag = etag if is_strong and self._use_ranges else None
        self._sink.restart(encoded=bool(encoding))

    def _stream(self, response: httpx.Response) -> bool:
        """True if it stopped early because more connections would be faster."""
        wall, cpu = time.monotonic(), time.process_time()
        for chunk in response.iter_raw():
            self._sink.write(chunk)
            if self._sink.is_full:
                break
            if (waited := time.monotonic() - wall) > 0.25:
                mostly_idle = time.process_time() - cpu < 0.7 * waited
                if mostly_idle and self._bytes_left_for_ranges() >= MIN_RANGED_SIZE:
                    return True
                wall, cpu = time.monotonic(), time.process_time()
        return False

    def _bytes_left_for_ranges(self) -> int:
        assert self._delivery
        offered = self._delivery.reply.headers.get("accept-ranges") == "bytes"
        usable = offered and self._etag and self._use_ranges
        return (self._delivery.length or 0) - self._sink.size if usable else 0

    def _fetch_rest_in_ranges(self, last_url: str) -> None:
        assert self._delivery and self._delivery.length
        self._mark_spliced()
        # Going straight to a redirect's target spares an API call for each range.
        same_place = public_url(last_url) == public_url(self._request.url)
        request = self._request if same_place else replace(self._request, url=last_url)
        starts = deque(range(self._sink.size, self._delivery.length, RANGE_SIZE))
        pending: deque[Future[list[bytes]]] = deque()
        try:
            while starts or pending:
                # Waiting for a slot only while holding none keeps downloads from deadlocking.
                while (
                    starts
                    and len(pending) < MAX_RANGES_PER_FILE
                    and _range_slots.acquire(blocking=not pending)
                ):
                    pending.append(Future())
                    arguments = (request, starts.popleft(), pending[-1])
                    threading.Thread(target=self._fetch_range, args=arguments, daemon=True).start()
                for chunk in pending[0].result():
                    self._sink.write(chunk)
                if self._sink.is_full:
                    return
                pending.popleft()
                _range_slots.release()
        except (LedgerError, TransientError, httpx.TransportError) as error:
            self._use_ranges = False  # Carry on with one stream, from the original URL.
            raise TransientError("a range of the file could not be had") from error
        finally:
            for future in pending:
                future.add_done_callback(lambda _: _range_slots.release())

    def _fetch_range(self, request: Request, start: int, future: Future[list[bytes]]) -> None:
        assert self._delivery and self._delivery.length
        size = min(RANGE_SIZE, self._delivery.length - start)
        try:
            headers = self._range_headers(f"{start}-{start + size - 1}")
            with self._session.open(request, headers) as response:
                is_sized = response.headers.get("content-length") == str(size)
                if not (is_sized and self._continues(response, start)):
                    raise TransientError("the host ignored a range")
                future.set_result(list(response.iter_raw()))
        except Exception as error:
            future.set_exception(error)

    def _range_headers(self, span: str) -> dict[str, str]:
        return {**self._headers, "range": f"bytes={span}", "if-range": self._etag or ""}

    def _continues(self, response: httpx.Response, offset: int) -> bool:
        assert self._delivery
        content_range = response.headers.get("content-range", "")
        length = self._delivery.length
        total = content_range.rpartition("/")[2]
        if length is None and (stated := byte_count(total)) is not None:
            self._delivery = replace(self._delivery, length=stated, framed=True)
        return (
            response.status_code == 206
            and content_range.startswith(f"bytes {offset}-")
            and total == str(self._delivery.length)
            and response.headers.get("etag", self._etag) == self._etag
        )

    def _mark_spliced(self) -> None:
        assert self._delivery
        self._delivery = replace(self._delivery, spliced=True)

    def _explain_refused_range(self, reply: Reply) -> LedgerError | None:
        if reply.status in (412, 416):
            self._etag = None
            raise TransientError("the host refused to resume")
        return self._request.explain(reply) if self._request.explain else None


def _compressions(content_encoding: str) -> str:
    """Object stores replay whatever an uploader wrote here, such as `UTF-8` or `aws-chunked`."""
    codings = (coding.strip() for coding in content_encoding.lower().split(","))
    return ",".join(coding for coding in codings if coding in _COMPRESSIONS)


def can_decode(encoding: str) -> bool:
    return all(coding in urllib3.HTTPResponse.CONTENT_DECODERS for coding in encoding.split(","))


def decoded(raw: IO[bytes], encoding: str) -> Iterator[bytes]:
    """The bytes that `raw` stands for under a Content-Encoding, in bounded chunks."""
    if not can_decode(encoding):
        raise UnreachableError(f"the host sent Content-Encoding {encoding}, which cannot be undone")
    response = urllib3.HTTPResponse(
        io.BufferedReader(_Borrowed(raw)),
        {"content-encoding": encoding},
        preload_content=False,
        auto_close=False,
    )
    try:
        while chunk := response.read(CHUNK_SIZE, decode_content=True):
            yield chunk
    except urllib3.exceptions.DecodeError as error:
        raise UnreachableError(f"the host's {encoding} encoding is damaged") from error


class _Borrowed(io.RawIOBase):
    """urllib3 closes what it has read to the end, and the raw bytes may still be needed."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


class _Document:
    """A sink for a listing or the like, which is wanted whole."""

    is_full = False

    def __init__(self, file: IO[bytes], limit: int) -> None:
        self.file, self.size, self._limit = file, 0, limit

    def restart(self, encoded: bool) -> None:
        self.size = self.file.seek(0)
        self.file.truncate()

    def write(self, chunk: bytes) -> None:
        self.size += len(chunk)
        if self.size > self._limit:
            raise UnreachableError(f"the host's reply is over the limit of {self._limit:,} bytes")
        with file_errors("write", "a temporary file (set TMPDIR)"):
            self.file.write(chunk)


def whole_reply(
    session: Session, request: Request, limit: int, new_file: Callable[[], IO[bytes]]
) -> tuple[Reply, IO[bytes]]:
    """The reply without its body, and the decoded body in one of the files from `new_file`."""
    document = _Document(new_file(), limit)
    delivery = Download(session, request, document, use_ranges=False).run()
    if delivery.encoding:
        raw, document = document.file, _Document(new_file(), limit)
        raw.seek(0)
        for chunk in decoded(raw, delivery.encoding):
            document.write(chunk)
    document.file.seek(0)
    return delivery.reply, document.file
