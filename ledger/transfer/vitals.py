"""Whether a host is dead, so that thousands of requests do not each wait to find that out."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ledger.core.errors import UnreachableError


class Vitals:
    """The signs of life of one origin. Safe to share between threads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._probing = threading.Lock()
        self._last_sign = float("-inf")
        self._open_replies = 0
        self._failure: str | None = None
        self._is_certain = False

    def revive(self) -> None:
        with self._lock:
            self._last_sign, self._failure, self._is_certain = time.monotonic(), None, False

    @contextmanager
    def replying(self) -> Iterator[None]:
        """A host with few workers keeps others waiting for as long as it sends one file."""
        with self._lock:
            self._open_replies += 1
        try:
            yield
            self.revive()
        finally:
            with self._lock:
                self._open_replies -= 1

    def give_up(self, failure: str, since: float, is_certain: bool) -> None:
        """A request that began at `since` has used up its retries, and never had an answer."""
        with self._lock:
            if self._last_sign <= since and not self._open_replies and not self._is_certain:
                self._failure, self._is_certain = failure, is_certain

    def require_alive(self, answers: Callable[[], bool]) -> None:
        """Silence may be that of one file, so the host is asked for something else, once."""
        if self._failure is None:
            return
        with self._probing:
            if self._failure and not self._is_certain and answers():
                self.revive()
            with self._lock:
                if self._failure:
                    self._is_certain = True
                    raise UnreachableError(self._failure)
