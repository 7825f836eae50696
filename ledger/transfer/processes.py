"""Reading files in several processes. Threads would share one interpreter, and wait for it."""

import multiprocessing
import os
import signal
import struct
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import accumulate, groupby
from multiprocessing.connection import Connection, wait
from typing import Any

from ledger.core.errors import LedgerError
from ledger.transfer.parallel import CORES, COST_OF_A_FILE, Item, Outcome, own_cores

assert sys.platform == "linux"

_MAX_STEPS = 1000
"""Their numbers must fit in a pipe, which may hold as little as 4,096 bytes."""
_NUMBER = struct.Struct("H")


@contextmanager
def in_processes(
    work: Callable[[Item], Outcome], sized: Sequence[tuple[int, Item]], count: int
) -> Iterator[Iterator[Outcome]]:
    """Start at once, and give the outcomes as they finish. Leaving ends the processes.

    Each takes neighbouring items, since wheels of like size share members, and then helps others.
    """
    fork = multiprocessing.get_context("fork")
    costs = [*accumulate((size + COST_OF_A_FILE for size, _ in sized), initial=0)]
    by_place = groupby(range(len(sized)), lambda n: costs[n] * _MAX_STEPS // costs[-1])
    steps = {place: [sized[n][1] for n in numbers] for place, numbers in by_place}
    # One outsize file would still be read when the other processes have left their cores.
    is_even = 2 * count * max(size for size, _ in sized) <= costs[-1]
    cores_each = CORES // count if is_even else CORES
    with ExitStack() as running:
        queues = [
            running.enter_context(_queue([n for n in steps if n * count // _MAX_STEPS == share]))
            for share in range(count)
        ]
        answers: list[Connection] = []
        for share in range(count):
            reading, writing = fork.Pipe(duplex=False)
            answers.append(running.enter_context(reading))
            arguments = (work, steps, queues[share:] + queues[:share], writing, answers, cores_each)
            with writing:
                process = fork.Process(target=_serve, args=arguments, daemon=True)
                process.start()
            running.callback(process.join)
            running.callback(process.kill)
        yield _outcomes(answers, len(steps))


@contextmanager
def _queue(numbers: Sequence[int]) -> Iterator[int]:
    """A pipe to read the numbers from. Each goes to one reader only."""
    reading, writing = os.pipe()
    os.write(writing, b"".join(map(_NUMBER.pack, numbers)))
    os.close(writing)
    try:
        yield reading
    finally:
        os.close(reading)


def _serve(
    work: Callable[[Item], Outcome],
    steps: dict[int, list[Item]],
    queues: Sequence[int],
    answers: Connection,
    inherited: Sequence[Connection],
    cores: int,
) -> None:
    own_cores.count = cores
    # It ends without a word when it is interrupted, or when its parent is gone.
    for each in (signal.SIGINT, signal.SIGTERM, signal.SIGPIPE):
        signal.signal(each, signal.SIG_DFL)
    for connection in inherited:
        connection.close()
    try:
        for queue in queues:
            while number := os.read(queue, _NUMBER.size):
                answers.send([*map(work, steps[_NUMBER.unpack(number)[0]])])
    except Exception as error:
        answers.send(error)


def _outcomes(answers: Sequence[Connection], steps: int) -> Iterator[Any]:
    living = list(answers)
    while steps:
        if not living:
            raise LedgerError("a process that was reading the files was killed. Is memory short?")
        ready = wait(living)
        for each in [one for one in living if one in ready]:
            try:
                answer = each.recv()
            except (EOFError, OSError):
                living.remove(each)
                continue
            if isinstance(answer, Exception):
                raise answer
            steps -= 1
            yield from answer
