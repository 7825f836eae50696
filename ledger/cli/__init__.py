"""The command line: a thin layer over the Python API, and the only code that prints or exits."""

import gc
import signal
import sys


def main() -> None:
    # Large releases make many objects and almost no cycles, so frequent collections only cost time.
    gc.set_threshold(200_000, 10, 10)
    # CI systems cancel a job with SIGTERM; the checks that have finished should outlive that.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    from ledger.cli.app import run
    from ledger.cli.output.terminal import flush_streams

    code = run(sys.argv[1:])
    flush_streams()
    # On its way out, the interpreter would search every object for cycles, several times over.
    gc.freeze()
    sys.exit(code)
