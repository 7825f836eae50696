"""Running work on threads, such that an interrupt never waits for a stalled download."""

import os
import queue
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
DEFAULT_CONNECTIONS = 64


@contextmanager
def in_parallel(
    work: Callable[[Item], Outcome], items: Sequence[Item], workers: int
) -> Iterator[Iterator[Outcome]]:
    """Start at once, and give the outcomes as they finish. Leaving abandons what is left.

    The standard executor joins its threads at exit, which is why it is not used.
    """
    waiting = iter(items)
    lock = threading.Lock()
    abandoned = threading.Event()
    finished: queue.SimpleQueue[tuple[Outcome] | BaseException] = queue.SimpleQueue()

    def serve() -> None:
        while not abandoned.is_set():
            try:
                with lock:
                    item = next(waiting)
            except StopIteration:
                return
            try:
                finished.put((work(item),))
            except BaseException as error:
                finished.put(error)

    def outcomes() -> Iterator[Outcome]:
        left = len(items)
        while left:
            try:
                # On Windows, only a wait with a time-out can be interrupted.
                outcome = finished.get(timeout=0.5)
            except queue.Empty:
                continue
            if isinstance(outcome, BaseException):
                raise outcome
            left -= 1
            yield outcome[0]

    try:
        for _ in range(min(workers, len(items))):
            threading.Thread(target=serve, daemon=True).start()
        yield outcomes()
    finally:
        abandoned.set()
