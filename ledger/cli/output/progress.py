"""Progress on standard error: a bar on a terminal, and pauses everywhere."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from ledger.cli.output import terminal
from ledger.cli.output.page import printable
from ledger.core.addresses import conceal
from ledger.operations.shared.context import Progress


class Notices(Progress):
    def notify(self, message: str) -> None:
        terminal.warn(printable(conceal(message)) + "\n")


class _Bar(Notices):
    def __init__(self) -> None:
        from rich import progress
        from rich.console import Console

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
        with progress.bar:
            yield progress
    else:
        yield Notices()
