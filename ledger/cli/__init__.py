"""The command line: a thin layer over the Python API, and the only code that prints or exits."""

import gc
import signal
import sys
from contextlib import suppress
from importlib import import_module
from itertools import takewhile

INTERRUPTED = 130


def main() -> None:
    # Large releases make many objects and almost no cycles, so frequent collections only cost time.
    gc.set_threshold(200_000, 10, 10)
    # CI systems cancel a job with SIGTERM; the checks that have finished should outlive that.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if sys.argv[1:2] == ["collect"]:
            _load_collect(sys.argv[2:])
        from ledger.cli.app import run
        from ledger.cli.output.terminal import flush_streams
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)

    code = run(sys.argv[1:])
    flush_streams()
    # On its way out, the interpreter would search every object for cycles, several times over.
    gc.freeze()
    sys.exit(code)


def _load_collect(words: list[str]) -> None:
    from ledger.transfer.head_start import hashing_meanwhile

    # A word after an option may be its value.
    sources = takewhile(lambda word: not word.startswith("-"), words)
    # What fails to load fails again when the command runs, and is reported there.
    with suppress(Exception), hashing_meanwhile(sources):
        for module in ("cli.app", "cli.commands.collect", "operations.record.collect"):
            import_module(f"ledger.{module}")
