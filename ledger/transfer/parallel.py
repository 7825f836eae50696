"""Running work on threads, such that an interrupt never waits for a stalled download."""

import os
import queue
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Self
lazy from multiprocessing import current_process

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
DEFAULT_CONNECTIONS = 64
COST_OF_A_FILE = 32 * 1024
"""Opening and naming one takes as long as hashing this many bytes."""
_WORTH_A_PROCESS = 16 * 2**20
_SHORT_TURN = 0.0005


class _Cores:
    """Those that this process can count on, shared among its long pieces of work."""

    def __init__(self) -> None:
        self.count = CORES
        self._users: list[None] = []

    @contextmanager
    def share(self) -> Iterator[int]:
        self._users.append(None)
        try:
            yield self.count // len(self._users)
        finally:
            self._users.pop()


own_cores = _Cores()


def processes_for(files: int, sizes_to_unpack: Iterable[int]) -> int:
    """How many are worth starting to read these files. With 0, threads will do.

    Only a fork starts quickly enough, and it is safe only on Linux, with no other thread.
    """
    wanted = min(CORES, files, (sum(sizes_to_unpack) + COST_OF_A_FILE * files) // _WORTH_A_PROCESS)
    threads = "/proc/self/task"
    if wanted < 2 or not os.path.isdir(threads) or len(os.listdir(threads)) > 1:
        return 0
    return 0 if current_process().daemon else wanted


def reuse_memory_up_to(size: int) -> None:
    """Once it has freed so large a block, glibc reuses the memory of smaller ones.

    Until then it asks the system for each afresh: see M_MMAP_THRESHOLD in mallopt(3).
    """
    bytes(size)


@contextmanager
def giving_way() -> Iterator[None]:
    """For running Python beside threads that hash.

    They need the interpreter between any two reads, and would otherwise wait 5 ms for it.
    """
    usual = sys.getswitchinterval()
    sys.setswitchinterval(min(usual, _SHORT_TURN))
    try:
        yield
    finally:
        if usual > 2 * _SHORT_TURN:  # Or else another thread is giving way, and restores it.
            sys.setswitchinterval(usual)


class Pool:
    """At most `size` pieces of work at a time, whichever threads hand them in.

    The standard executor joins its threads at exit, which is why it is not used.
    """

    def __init__(self, size: int) -> None:
        self._size, self._started = size, 0
        self._waiting: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._is_closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._is_closed = True
            for _ in range(self._started):
                self._waiting.put(None)

    @contextmanager
    def map[Item, Outcome](
        self, work: Callable[[Item], Outcome], items: Sequence[Item]
    ) -> Iterator[Iterator[Outcome]]:
        """Start at once, and give the outcomes as they finish. Leaving abandons what is left."""
        abandoned = threading.Event()
        finished: queue.SimpleQueue[tuple[Outcome] | BaseException] = queue.SimpleQueue()

        def do(item: Item) -> None:
            try:
                if not (abandoned.is_set() or self._is_closed):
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
                    if self._is_closed:
                        raise KeyboardInterrupt from None  # The thread that owns the pool has left.
                    continue
                if isinstance(outcome, BaseException):
                    raise outcome
                left -= 1
                yield outcome[0]

        try:
            for each in items:
                self._waiting.put(partial(do, each))
            self._add_threads(len(items))
            yield outcomes()
        finally:
            abandoned.set()

    def _add_threads(self, wanted: int) -> None:
        with self._lock:
            for _ in range(0 if self._is_closed else min(wanted, self._size - self._started)):
                threading.Thread(target=self._serve, daemon=True).start()
                self._started += 1

    def _serve(self) -> None:
        for task in iter(self._waiting.get, None):
            task()


@contextmanager
def in_parallel[Item, Outcome](
    work: Callable[[Item], Outcome], items: Sequence[Item], workers: int
) -> Iterator[Iterator[Outcome]]:
    with Pool(workers) as pool, pool.map(work, items) as outcomes:
        yield outcomes


def in_order[Item, Outcome](
    work: Callable[[Item], Outcome], items: Sequence[Item], ahead: int
) -> Iterator[Callable[[], Outcome]]:
    """For each item in turn, a function that waits for its outcome, or raises its error."""
    with Pool(ahead) as pool:
        started: deque[tuple[ExitStack, Iterator[Outcome]]] = deque()
        for number in range(len(items)):
            for item in items[number + len(started) : number + ahead]:
                running = ExitStack()
                started.append((running, running.enter_context(pool.map(work, [item]))))
            running, outcomes = started.popleft()
            with running:
                yield partial(next, outcomes)
