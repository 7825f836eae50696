"""When to ask a host again, and when to give up."""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from typing import TYPE_CHECKING, TypeVar

import httpx

from ledger.core.errors import UnreachableError

if TYPE_CHECKING:
    from tenacity import RetryCallState

T = TypeVar("T")

MAX_FAILURES = 5
"""In a row; a transfer that advances starts the count again."""
MAX_ATTEMPTS = 100
MAX_RATE_LIMITS = 10
MAX_PAUSE = 300.0
"""Seconds that one request may spend waiting out rate limits."""
SECONDARY_LIMIT_PAUSE = 60.0
UNSTATED_PAUSE = 1.0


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


def _backoff(state: "RetryCallState") -> float:
    from tenacity import wait_exponential, wait_random

    return (wait_exponential(multiplier=0.2, max=3) + wait_random(0, 0.1))(state)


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
        self._failures = 0
        self._began = self._failing_since = time.monotonic()
        self._pauses: list[float] = []

    def run(self, attempt: Callable[[], T]) -> T:
        try:
            return attempt()
        except _TRANSIENT as error:
            return self._retry(attempt, error)

    def _retry(self, attempt: Callable[[], T], first_failure: Exception) -> T:
        """Most requests never get here, and so do not pay for the library."""
        import tenacity

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_TRANSIENT),
            stop=self._is_spent,
            wait=lambda state: 0.0 if self._progress() > self._furthest else _backoff(state),
            reraise=True,
        )
        failures = [first_failure]

        def next_attempt() -> T:
            if failures:
                raise failures.pop()
            return attempt()

        try:
            return retrying(next_attempt)
        except _TRANSIENT as error:
            message = f"{error}. Try again later"
            if isinstance(error, NoAnswerError):
                self._give_up(error, message, self._began)
            raise UnreachableError(message) from error

    def _is_spent(self, state: "RetryCallState") -> bool:
        pause = getattr(state.outcome and state.outcome.exception(), "pause", None)
        if pause is not None:
            self._pauses.append(pause)
            self._failing_since = time.monotonic() + pause
            return len(self._pauses) > MAX_RATE_LIMITS or sum(self._pauses) > MAX_PAUSE
        if self._progress() > self._furthest:
            self._furthest, self._failures = self._progress(), 0
            self._failing_since = time.monotonic()
        self._failures += 1
        # A first failure is always retried: a long download or a long pause may have led up to it.
        is_late = self._failures > 1 and time.monotonic() - self._failing_since > self._seconds
        return is_late or self._failures >= MAX_FAILURES or state.attempt_number >= MAX_ATTEMPTS
