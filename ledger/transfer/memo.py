"""Doing a piece of work once, however many threads ask for it."""

import threading
from collections.abc import Callable, Hashable
from copy import copy
from typing import Any

from ledger.core.errors import LedgerError


class _Slot:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.is_filled = False
        self.value: Any = None
        self.error: LedgerError | None = None


class Memo:
    """Safe to share between threads. Work may ask for other keys, but not for its own."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._slots: dict[Hashable, _Slot] = {}

    def once[T](self, key: Hashable, fetch: Callable[[], T]) -> T:
        with self._lock:
            slot = self._slots.get(key) or self._slots.setdefault(key, _Slot())
        with slot.lock:
            if not slot.is_filled:
                try:
                    slot.value = fetch()
                except LedgerError as error:
                    slot.error = error
                slot.is_filled = True
        if slot.error:
            # One exception that is raised again and again gathers every caller's traceback.
            raise copy(slot.error) from slot.error
        value: T = slot.value
        return value

    def clear(self) -> None:
        with self._lock:
            self._slots.clear()
