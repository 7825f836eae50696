"""How many requests a host can take at a time.

A small server, such as pypiserver, lets only a few connections wait. It drops the others without
a word, and they would time out and be called unreachable while it serves their neighbours.
"""

import threading
import time
from collections import deque

RESENT_AFTER = 0.9
"""Seconds. TCP asks again after one second, so a connection that takes this much longer than the
quickest was dropped."""
FEWEST = 4
CALM = 30.0
"""Seconds without a drop, after which twice as many turns are tried."""


class Crowding:
    """Holds a turn for the length of a `with` block. Safe to share between threads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._limit = self._quickest = float("inf")
        self._calm_since = 0.0
        self._asking = 0
        self._waiting: deque[threading.Event] = deque()

    def __enter__(self) -> None:
        with self._lock:
            if not self._waiting and self._asking < self._limit:
                self._asking += 1
                return
            self._waiting.append(turn := threading.Event())
        turn.wait()

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._asking -= 1
            if self._waiting and time.monotonic() - self._calm_since > CALM:
                self._limit, self._calm_since = 2 * self._limit, time.monotonic()
            while self._waiting and self._asking < self._limit:
                self._asking += 1
                self._waiting.popleft().set()

    def connected(self, seconds: float) -> None:
        with self._lock:
            self._quickest = min(self._quickest, seconds)
        if seconds > self._quickest + RESENT_AFTER:
            self.dropped()

    def dropped(self) -> None:
        """One turn fewer for each request that found no room leaves as many as did."""
        with self._lock:
            if self._asking > FEWEST:
                self._limit = max(FEWEST, min(self._limit, self._asking) - 1)
                self._calm_since = time.monotonic()
