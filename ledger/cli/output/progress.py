"""Progress on standard error: a bar on a terminal, and pauses everywhere."""

import sys
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager

lazy from rich import progress
lazy from rich.console import Console

from ledger.cli.output import terminal
from ledger.cli.output.page import printable
from ledger.core.addresses import conceal
from ledger.operations.shared.context import Progress


class Notices(Progress):
    def __init__(self) -> None:
        self._lock, self._is_closed = threading.Lock(), False

    def notify(self, message: str) -> None:
        with self._lock:
            if not self._is_closed:
                terminal.warn(printable(conceal(message)) + "\n")

    def close(self) -> None:
        """Python aborts if an abandoned download is still writing a notice when it exits."""
        with self._lock:
            self._is_closed = True


class _Bar(Notices):
    def __init__(self) -> None:
        super().__init__()
        self.bar = progress.Progress(
            progress.SpinnerColumn("line"),
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        self._task = self.bar.add_task("Listing", total=None)

    def start(self, task: str, files: int) -> None:
        self.bar.reset(self._task, total=files, description=printable(task)[-40:])

    def advance(self, files: int) -> None:
        self.bar.advance(self._task, files)


@contextmanager
def shown_progress() -> Iterator[Progress]:
    if sys.stderr.isatty():
        progress = _Bar()
        with progress.bar, closing(progress):
            yield progress
    else:
        with closing(Notices()) as notices:
            yield notices
