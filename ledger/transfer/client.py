"""The one HTTP client. It loads its libraries on first use, so local work does not pay for them."""

import sys
import threading
from collections.abc import Callable, Hashable
from dataclasses import replace
from importlib import import_module
from io import BytesIO
from typing import Self

from ledger.transfer.memo import Memo
from ledger.transfer.request import Reply, Request
lazy from ledger.transfer.download import whole_reply
lazy from ledger.transfer.session import Session
lazy from ledger.transfer.upload import upload

DEFAULT_TIMEOUT = 20.0


class Http:
    """Safe to share between threads. `notify` is told of pauses, which would look like hangs."""

    def __init__(
        self, timeout: float = DEFAULT_TIMEOUT, notify: Callable[[str], None] = lambda message: None
    ) -> None:
        self._timeout = timeout
        self._notify = notify
        self._lock = threading.Lock()
        self._session: Session | None = None
        self._memo = Memo()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._session:
            self._session.close()

    @property
    def session(self) -> Session:
        with self._lock:
            if self._session is None:
                _load_httpx()
                self._session = Session(self._timeout, self._notify)
            return self._session

    def once[T](self, key: Hashable, fetch: Callable[[], T]) -> T:
        """What `fetch` gave, or the `LedgerError` that it raised, when `key` was first asked for.

        Threads that ask meanwhile wait for that one call.
        """
        return self._memo.once(key, fetch)

    def forget(self) -> None:
        """Read listings afresh from now on, and try dead hosts again."""
        self._memo.clear()
        if self._session:
            self._session.hosts.revive()

    def get(self, request: Request, limit: int) -> Reply:
        """A whole 2xx reply of at most `limit` bytes, with any Content-Encoding undone."""
        session = self.session  # First, so that httpx is loaded without its command line.
        reply, body = whole_reply(session, request, limit, BytesIO)
        return replace(reply, body=body.read())

    def put(self, request: Request) -> Reply | None:
        """Send `request.body`. None if a condition such as `If-None-Match` did not hold."""
        return upload(self.session, request)


def _load_httpx() -> None:
    """Without its optional command line, whose libraries are half of the time that it takes."""
    if "httpx" in sys.modules:
        return
    sys.modules["httpx._main"] = None  # type: ignore[assignment]
    try:
        import_module("httpx")
    finally:
        sys.modules.pop("httpx._main", None)
