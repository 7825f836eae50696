"""Ending reads that take too long. A host that sends a byte now and then trips no time-out."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

TIMEOUTS_PER_READ = 3


class TooSlowError(TimeoutError):
    pass


class Watchdog:
    """Safe to share between threads."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._reading: dict[Callable[[], None], float] = {}
        self._closed = threading.Event()
        threading.Thread(target=self._patrol, daemon=True).start()

    def watch[T](self, read: Callable[[], T], cut: Callable[[], None]) -> T:
        """The result of `read`, unless `cut` had to be called to make it return."""
        self._reading[cut] = time.monotonic()
        try:
            return read()
        finally:
            if self._reading.pop(cut, None) is None:
                raise TooSlowError

    def close(self) -> None:
        self._closed.set()
        self._cut_reads_begun_before(float("inf"))

    def _patrol(self) -> None:
        while not self._closed.wait(self._timeout / 2):
            self._cut_reads_begun_before(time.monotonic() - TIMEOUTS_PER_READ * self._timeout)

    def _cut_reads_begun_before(self, moment: float) -> None:
        for cut, begun in self._reading.copy().items():
            if begun < moment and self._reading.pop(cut, None) is not None:
                with suppress(ValueError, RuntimeError, OSError):  # The read has just ended.
                    cut()
