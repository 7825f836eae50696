"""What the operations that move bytes have in common: options, progress, and scheduling."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from operator import itemgetter
from pathlib import Path

from msgspec import Struct, structs

from ledger.core.errors import LedgerError
from ledger.core.names.kinds import kind_of
from ledger.core.text import StrPath
from ledger.sources.protocol import Indexes, Offer
from ledger.transfer.client import DEFAULT_TIMEOUT, Http
from ledger.transfer.parallel import CORES, DEFAULT_CONNECTIONS, Pool, in_parallel, processes_for
from ledger.transfer.request import Request

SMALL_FILE = 64 * 1024
_SMALL_FILES_PER_STEP = 500
_SWARM = 10_000


@dataclass(frozen=True)
class Network:
    """How hosts are reached. `timeout` is the seconds that one may stay silent."""

    index_url: str | None = field(default=None, repr=False)
    crate_index: str | None = field(default=None, repr=False)
    timeout: float = DEFAULT_TIMEOUT
    connections: int = DEFAULT_CONNECTIONS

    def __post_init__(self) -> None:
        if not (0 < self.timeout <= 86400 and 1 <= self.connections <= 256):
            raise LedgerError("--timeout must be 0 to 86,400 seconds, and --connections 1 to 256")

    @property
    def indexes(self) -> Indexes:
        return Indexes(self.index_url, self.crate_index)


class Progress:
    """Is told how long work is going. This one keeps quiet; override what you want to hear."""

    def start(self, task: str, files: int) -> None:
        """A stage with this many files begins."""

    def advance(self, files: int) -> None:
        """This many more files of the stage are done."""

    def notify(self, message: str) -> None:
        """Work is pausing, and why. May be called from any thread."""


class _Quiet(Progress):
    def __init__(self, outer: Progress) -> None:
        self._outer = outer

    def notify(self, message: str) -> None:
        self._outer.notify(message)


class Fetcher(Struct, frozen=True):
    """Reads files for one operation, from disks and hosts."""

    http: Http
    network: Network
    progress: Progress
    pool: Pool
    """Of all the requests of one command."""

    def quiet(self) -> Fetcher:
        """One that tells only of pauses, since many releases cannot share one bar."""
        return structs.replace(self, progress=_Quiet(self.progress))

    def call[Outcome](self, request: Callable[[], Outcome]) -> Outcome:
        """In its turn among the others."""
        with self.pool.map(lambda ask: ask(), [request]) as outcomes:
            return next(outcomes)

    @contextmanager
    def each[Outcome, Item](
        self,
        task: str,
        work: Callable[[Item], Outcome],
        jobs: Sequence[tuple[Offer | None, Item]],
        *,
        apart: bool = False,
    ) -> Iterator[Iterator[Outcome]]:
        """Start `work` on every item, on as many threads as the items' offers are worth.

        Work that can be done `apart` changes nothing and has an outcome that can be pickled, so
        other processes may do it.
        """
        # Processes share out so many files evenly enough, and asking for each size takes long.
        is_swarm = apart and len(jobs) > _SWARM and processes_for(len(jobs), ())
        sized = [(0 if is_swarm else _size(e), e, item) for e, item in jobs]
        # The largest first, so that no core is left with a big file at the end.
        sized.sort(key=itemgetter(0), reverse=True)
        small: list[Item] = []
        # Hashing a plain file hardly needs the interpreter, so its size calls for no process.
        packed = (size for size, offer, _ in sized if size and offer and kind_of(offer.claim.name))
        if sys.platform == "linux" and apart and (count := processes_for(len(sized), packed)):
            from ledger.transfer.processes import in_processes

            files = [(size, e.claim.name if e else "", item) for size, e, item in sized]
            running = in_processes(work, files, count)
        else:
            large: list[Item] = []
            for size, offer, item in sized:
                is_small = offer and isinstance(offer.address, str) and size < SMALL_FILE
                (small if is_small else large).append(item)
            is_remote = any(e and isinstance(e.address, Request | bytes) for e, _ in jobs)
            running = self.pool.map(work, large) if is_remote else in_parallel(work, large, CORES)

        def outcomes(finished: Iterable[Outcome]) -> Iterator[Outcome]:
            # Small files are all interpreter time: on other threads they only fight for its lock.
            for start in range(0, len(small), _SMALL_FILES_PER_STEP):
                step = small[start : start + _SMALL_FILES_PER_STEP]
                yield from map(work, step)
                self.progress.advance(len(step))
            for outcome in finished:
                self.progress.advance(1)
                yield outcome

        with running as finished:
            self.progress.start(task, len(jobs))
            yield outcomes(finished)


@contextmanager
def fetching(network: Network | None, progress: Progress | None) -> Iterator[Fetcher]:
    network, progress = network or Network(), progress or Progress()
    with Http(network.timeout, progress.notify) as http, Pool(network.connections) as pool:
        yield Fetcher(http, network, progress, pool)


def several(values: StrPath | Iterable[StrPath]) -> tuple[str, ...]:
    """One value is as good as a list of one, and is never taken letter by letter."""
    if isinstance(values, str | os.PathLike):
        return (os.fspath(values),)
    return tuple(os.fspath(value) for value in values)


def file_options(db: StrPath | None, config: StrPath | None) -> list[str]:
    """What a suggested command needs in order to use the same files as this one."""
    named = {"--db": db, "--config": config}
    return [f"{flag}={os.fspath(path)}" for flag, path in named.items() if path]


def own_files(ledger: Path, receipts: StrPath | None = None) -> frozenset[str]:
    """Real paths that may lie among artifacts without being any."""
    real = os.path.realpath(ledger)
    return frozenset(
        {
            real,
            f"{real}-journal",
            f"{real}-receipts",
            *([os.path.realpath(receipts)] if receipts else []),
        }
    )


def _size(offer: Offer | None) -> int:
    if not (offer and isinstance(offer.address, str)):
        return (offer and offer.claim.size) or 0
    try:
        return os.stat(offer.address).st_size
    except OSError:
        return 0  # Reading it will say what is wrong.
