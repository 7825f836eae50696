"""Hashing files while the program loads, which takes one core a tenth of a second.

It only prepares: a file counts once it is listed and measured, and then only if it is unchanged.
Importing this must stay cheap.
"""

import os
import stat
import threading
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from io import FileIO
from itertools import islice

from ledger.core.meter import Meter
from ledger.transfer.parallel import CORES, giving_way

READ_SIZE = 2**20
# Without O_NONBLOCK, opening a pipe waits for a writer.
OPEN_FLAGS = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
_MOST_FILES = 200

_begun: dict[tuple[int, ...], Meter] = {}


def state_of(status: os.stat_result) -> tuple[int, ...]:
    """Which file this is, with all that a write to it would change."""
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def take_begun(status: os.stat_result) -> Meter | None:
    """The SHA-256 of as much of this very file as was read."""
    return _begun.pop(state_of(status), None) if _begun else None


@contextmanager
def hashing_meanwhile(paths: Iterable[str]) -> Iterator[None]:
    """Of the large files among `paths` or directly in them. It stops when the block ends.

    Open no ledger inside: closing a file drops the locks that this process holds on it.
    """
    is_over = threading.Event()

    def hash_files() -> None:
        large = filter(_is_large, islice(_files(paths), _MOST_FILES))
        # One for each core, evenly: the work ends only when the slowest core does.
        while CORES > 1 and not is_over.is_set() and (some := [*islice(large, CORES)]):
            with suppress(OSError):  # Measuring them will say what is wrong.
                _begin(some, is_over)

    thread = threading.Thread(target=hash_files, daemon=True)
    with giving_way():
        thread.start()
        try:
            yield
        finally:
            is_over.set()
    thread.join()


def _files(paths: Iterable[str]) -> Iterator[str]:
    for path in paths:
        if not os.path.isdir(path):
            yield path
            continue
        with suppress(OSError), os.scandir(path) as entries:
            yield from (e.path for e in entries if not (e.name.startswith(".") or e.is_symlink()))


def _is_large(path: str) -> bool:
    try:
        status = os.stat(path)
    except OSError:
        return False
    # Some file systems number no file, and two could then look alike.
    return stat.S_ISREG(status.st_mode) and status.st_size >= READ_SIZE and status.st_ino != 0


def _begin(paths: Sequence[str], is_over: threading.Event) -> None:
    with ExitStack() as opened:
        files = [opened.enter_context(FileIO(os.open(each, OPEN_FLAGS))) for each in paths]
        meters = {each: Meter() for each in files}
        states = {each: state_of(os.fstat(each.fileno())) for each in files}
        waiting = deque(files)
        while waiting and not is_over.is_set():
            if chunk := (file := waiting.popleft()).read(READ_SIZE):
                meters[file].update(chunk)
                waiting.append(file)
    _begun.update((states[each], meters[each]) for each in files)
