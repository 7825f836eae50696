"""What a job is: one piece of work, done by each interface and by each peer."""

import os
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Peer:
    """A shell command. `target` is how many times faster the command line should be.

    Below 1, the peer is a yardstick that does less, and 0.5 means "at most twice as long".
    """

    name: str
    command: str
    target: float | None = None


@dataclass(frozen=True)
class Job:
    """`api` is a Python expression on `ledger` that must be true, where the API can do it.

    `reset` runs before each run, and `proof` is given the output after each run of ours. Neither
    is timed. Any command that exits with another code than 0 ends the benchmark.
    """

    name: str
    cli: str
    api: str | None
    peers: list[Peer]
    proof: Callable[[str], bool]
    reset: str = "true"
    rest: float = 0.0
    """Seconds between `reset` and a run: the kernel is busy for a while after a large deletion."""
    memory_limit: int = 100
    environment: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Size:
    """Bytes on disk, which need no timing."""

    name: str
    size: int
    target: int | None = None


def shell(command: str) -> str:
    return subprocess.run(command, shell=True, check=True, stdout=subprocess.PIPE, text=True).stdout


def says(text: str) -> Callable[[str], bool]:
    """A proof for work whose result is its output. An API run asserts for itself."""
    return lambda output: not output or text in output


def query(sql: str, db: str = "ledger.db") -> str:
    return subprocess.check_output(["sqlite3", "-readonly", db, sql], text=True)


def made(path: Path, make: Callable[[Path], object]) -> Path:
    """A folder of inputs, which is made once and then kept."""
    if not path.exists():
        draft = path.with_name(f"{path.name}.{os.getpid()}")
        draft.mkdir(parents=True)
        make(draft)
        draft.rename(path)
    return path
