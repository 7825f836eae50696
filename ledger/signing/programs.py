"""Running a program that holds a key or an identity, for the few bytes that it prints."""

import os
import subprocess
import tempfile
import time
from collections.abc import Sequence

from ledger.core.errors import LedgerError, UnreachableError
from ledger.signing import client_calls

MAX_OUTPUT = 64 * 1024
_QUOTED_TWICE = "The program's name has a blank in it, as when the whole command is quoted twice"


def up_to_a_blank(word: str) -> str:
    """What may be printed of a command's first word, which wrong quoting makes the whole of it."""
    return "".join(word.split(maxsplit=1)[:1])


def output_of(words: Sequence[str], data: bytes = b"") -> bytes:
    """Without a shell. Its standard error is ours, since it may ask for a PIN or a touch.

    Errors name the program alone: its arguments may hold a secret.
    """
    shown, limit = up_to_a_blank(words[0]), client_calls.DEADLINE_SECONDS
    name = shown if shown == words[0] else f"{shown} ..."
    # Not pipes: some tools ask for the size of their input, and some leave an agent behind that
    # would hold the output open.
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as printed:
        given.write(data)
        given.seek(0)
        try:
            process = subprocess.Popen(words, stdin=given, stdout=printed)
        except OSError as error:
            hint = "" if name == words[0] else f". {_QUOTED_TWICE}"
            raise LedgerError(f"cannot run {name}: {error.strerror}{hint}") from None
        deadline = time.monotonic() + limit
        try:
            while True:
                time.sleep(0.001)  # `wait` would double its pauses, and outlast a quick program.
                has_ended = process.poll() is not None
                if os.fstat(printed.fileno()).st_size > MAX_OUTPUT:
                    raise LedgerError(f"{name} printed over {MAX_OUTPUT // 1024} KiB")
                if has_ended:
                    break
                if time.monotonic() > deadline:
                    raise UnreachableError(f"{name} did not end within {limit:g} seconds")
        finally:
            process.kill()
            process.wait()
        if process.returncode:
            raise LedgerError(f"{name} failed with exit code {process.returncode}")
        printed.seek(0)
        return printed.read(MAX_OUTPUT)
