"""When to ask a host again, and when to give up."""

import random
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz

import httpx

from ledger.core.errors import UnreachableError

MAX_FAILURES = 5
"""In a row; a transfer that advances starts the count again."""
MAX_ATTEMPTS = 100
MAX_RATE_LIMITS = 10
MAX_PAUSE = 300.0
"""Seconds that one request may spend waiting out rate limits."""
SECONDARY_LIMIT_PAUSE = 60.0
UNSTATED_PAUSE = 1.0
FIRST_DELAY, MAX_DELAY, JITTER = 0.2, 3.0, 0.1


class TransientError(Exception):
    """Asking again may help. `pause` is how long the host asked to be left alone."""

    def __init__(self, message: str, pause: float | None = None) -> None:
        super().__init__(message)
        self.pause = pause


class NoAnswerError(TransientError):
    """`origin` sent no reply. If it `is_refusal`, there was not even a connection."""

    def __init__(self, origin: str, cause: object, is_refusal: bool) -> None:
        super().__init__(f"{origin}: {cause}")
        self.origin = origin
        self.is_refusal = is_refusal


_TRANSIENT = (TransientError, httpx.TransportError)


def requested_pause(status: int, headers: Mapping[str, str], body: bytes) -> float | None:
    """Seconds to wait by `Retry-After` or by GitHub's rules; None if none were asked for."""
    if status not in (403, 429) and status < 500:
        return None
    retry_after = headers.get("retry-after", "").strip()
    if retry_after.isdecimal():
        return float(retry_after)
    if date := parsedate_tz(retry_after):
        with suppress(ValueError, OverflowError):
            return max(0.0, mktime_tz(date) - time.time())
    reset = headers.get("x-ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(1.0, float(reset) - time.time())
    if b"secondary rate limit" in body.lower():
        return SECONDARY_LIMIT_PAUSE
    return UNSTATED_PAUSE if status == 429 else None


class RetryPolicy:
    """The retry budget of one request.

    If that ends with no answer, `give_up` is told the failure, its message, and when it all began.
    """

    def __init__(
        self,
        seconds: float,
        progress: Callable[[], int],
        give_up: Callable[[NoAnswerError, str, float], None],
    ) -> None:
        self._seconds = seconds
        self._progress = progress
        self._give_up = give_up
        self._furthest = 0
        self._attempts = self._failures = 0
        self._began = self._failing_since = time.monotonic()
        self._pauses: list[float] = []

    def run[T](self, attempt: Callable[[], T]) -> T:
        while True:
            try:
                return attempt()
            except _TRANSIENT as error:
                if (delay := self._delay_after(error)) is None:
                    message = f"{error}. Try again later"
                    if isinstance(error, NoAnswerError):
                        self._give_up(error, message, self._began)
                    raise UnreachableError(message) from error
            time.sleep(delay)

    def _delay_after(self, error: Exception) -> float | None:
        """Seconds until the next attempt, or None if there is to be none."""
        self._attempts += 1
        if isinstance(error, TransientError) and error.pause is not None:
            self._pauses.append(error.pause)
            self._failing_since = time.monotonic() + error.pause
            is_spent = len(self._pauses) > MAX_RATE_LIMITS or sum(self._pauses) > MAX_PAUSE
            return None if is_spent else _backoff(self._attempts)
        if has_advanced := self._progress() > self._furthest:
            self._furthest, self._failures = self._progress(), 0
            self._failing_since = time.monotonic()
        self._failures += 1
        # A first failure is always retried: a long download or a long pause may have led up to it.
        is_late = self._failures > 1 and time.monotonic() - self._failing_since > self._seconds
        if is_late or self._failures >= MAX_FAILURES or self._attempts >= MAX_ATTEMPTS:
            return None
        return 0.0 if has_advanced else _backoff(self._failures)


def _backoff(failures: int) -> float:
    return min(FIRST_DELAY * 2.0 ** (failures - 1), MAX_DELAY) + random.uniform(0, JITTER)
