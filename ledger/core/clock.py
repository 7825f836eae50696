"""Times and durations. A time is UTC text, spelt so that later sorts after earlier."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime, timedelta

from ledger.core.errors import LedgerError
from ledger.core.model import plural

DAY = 86400
_UNITS = (7 * DAY, DAY, 3600, 60, 1)
_clock = ContextVar[Callable[[], datetime]]("clock", default=lambda: datetime.now(UTC))


def now() -> str:
    return _spelt(_clock.get()())


@contextmanager
def using_clock(clock: Callable[[], datetime]) -> Iterator[None]:
    """Operations inside take the time from `clock`."""
    token = _clock.set(clock)
    try:
        yield
    finally:
        _clock.reset(token)


def shifted(moment: str, seconds: float) -> str | None:
    """None for a date that no calendar has, which format 1 let into a ledger."""
    try:
        return _spelt(datetime.fromisoformat(moment) + timedelta(seconds=seconds))
    except ValueError, OverflowError:
        return None


def to_the_second(moment: str) -> str:
    return f"{moment[:19]}Z"


def age(moment: str, present: str) -> str:
    if shifted(moment, 0) is None:
        return "at an unknown time"
    seconds = (datetime.fromisoformat(present) - datetime.fromisoformat(moment)).total_seconds()
    return f"{duration_text(max(0, seconds))} ago"


def duration_text(seconds: float) -> str:
    for unit, length in (("day", DAY), ("hour", 3600), ("minute", 60)):
        if seconds >= length:
            return plural(int(seconds // length), unit)
    return plural(int(seconds), "second")


def parse_duration(text: str, what: str) -> float:
    """In seconds."""
    number = r"(\d{1,9}(?:\.\d+)?)"
    pattern = f"(?:{number}w)?(?:{number}d)?(?:{number}h)?(?:{number}m(?:in)?)?(?:{number}s?)?"
    parts = re.fullmatch(pattern, text.lower())
    if not (parts and text):
        raise LedgerError(f"{what} {text} is not a duration, such as 90s, 1h30m or 30d")
    return sum(float(n or 0) * unit for n, unit in zip(parts.groups(), _UNITS, strict=True))


def _spelt(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")
