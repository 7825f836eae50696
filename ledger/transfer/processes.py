"""Reading files in several processes. Threads would share one interpreter, and wait for it."""

import gc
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
from ledger.transfer.parallel import CORES, COST_OF_A_FILE, own_cores, reuse_memory_up_to

assert sys.platform == "linux"

_MAX_STEPS = 1000
"""Their numbers must fit in a pipe, which may hold as little as 4,096 bytes."""
_NUMBER = struct.Struct("H")


@contextmanager
def in_processes[Item, Outcome](
    work: Callable[[Item], Outcome], files: Sequence[tuple[int, str, Item]], count: int
) -> Iterator[Iterator[Outcome]]:
    """Start at once, and give the outcomes as they finish. Leaving ends the processes.

    `files` are sizes, names and items, the largest first. Each process takes a share of
    neighbours, and then helps the others.
    """
    fork = multiprocessing.get_context("fork")
    total = sum(each[0] for each in files) + COST_OF_A_FILE * len(files)
    # An outsize file must come first, and is still read when other processes have left their cores.
    is_even = 2 * count * files[0][0] <= total
    cores_each = CORES // count if is_even else CORES
    if is_even:  # Names end in a platform, and the wheels of one platform share the most members.
        files = sorted(files, key=lambda each: each[1].rpartition("-")[2])
    costs = [*accumulate((each[0] + COST_OF_A_FILE for each in files), initial=0)]
    by_place = groupby(range(len(files)), lambda n: costs[n] * _MAX_STEPS // total)
    steps = {place: [files[n][2] for n in numbers] for place, numbers in by_place}
    shares = [[n for n in steps if n * count // _MAX_STEPS == share] for share in range(count)]
    for numbers in shares[1::2] if is_even else ():
        numbers.reverse()  # Two work towards each other, so what one helps with is like its own.
    with ExitStack() as running:
        queues = [running.enter_context(_queue(numbers)) for numbers in shares]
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


def _serve[Item, Outcome](
    work: Callable[[Item], Outcome],
    steps: dict[int, list[Item]],
    queues: Sequence[int],
    answers: Connection,
    inherited: Sequence[Connection],
    cores: int,
) -> None:
    own_cores.count = cores
    gc.freeze()  # A search for cycles would copy every page that is shared with the parent.
    reuse_memory_up_to(16 * 2**20)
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
            except EOFError, OSError:
                living.remove(each)
                continue
            if isinstance(answer, Exception):
                raise answer
            steps -= 1
            yield from answer
