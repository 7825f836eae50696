"""The command line: a thin layer over the Python API, and the only code that prints or exits."""

import gc
import os
import signal
import sys
from contextlib import suppress


def main() -> None:
    # Large releases make many objects and almost no cycles, so frequent collections only cost time.
    gc.set_threshold(50_000, 10, 10)
    # CI systems cancel a job with SIGTERM; the checks that have finished should outlive that.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Importing httpx would also load its own command line, with rich and pygments: 50 ms.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    from ledger.cli.app import run

    code = run(sys.argv[1:])
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):  # A reader that has gone changes no verdict.
            stream.flush()
    # Every file is closed by now, and taking the interpreter apart would only cost time.
    os._exit(code)
