"""Running the system's git so that it never asks, never hangs and never shows a secret."""

import os
import re
import signal
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from ledger.core.addresses import conceal
from ledger.core.errors import LedgerError, UnreachableError

MAX_SECONDS = 1800.0
_NO_PROMPTS = {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never", "LC_ALL": "C"}
_NOISE = re.compile(r"hint:|To |Done$|warning: redirecting|\d\d:\d\d:\d\d\.\d+ |remote:$")
"""A line that begins with a time comes from GIT_TRACE, and may quote headers."""


class GitError(UnreachableError):
    """Git ran, and failed. The text is what it said."""


@dataclass(frozen=True)
class Git:
    folder: Path
    environment: Mapping[str, str] = field(repr=False)
    secrets: tuple[str, ...] = field(default=(), repr=False)

    def run(
        self,
        *arguments: str,
        stdin: IO[bytes] | None = None,
        stdout: IO[bytes] | None = None,
        seconds: float = MAX_SECONDS,
    ) -> str:
        """What it printed, unless that went to `stdout`."""
        try:
            process = subprocess.Popen(
                ["git", *arguments],
                cwd=self.folder,
                env={**self.environment, **_NO_PROMPTS},
                stdin=stdin or subprocess.DEVNULL,
                stdout=stdout or subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,  # Without a terminal, ssh cannot ask either.
            )
        except OSError as error:
            raise LedgerError(f"cannot run git: {error.strerror}. A git home needs it") from error
        try:
            printed, complaint = process.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            raise UnreachableError(
                f"git {arguments[0]} did not end within {seconds:.0f} s. Try again later"
            ) from None
        finally:
            if process.returncode is None:
                _kill(process)
        if process.returncode:
            raise GitError(self._fit_to_show(complaint) or f"git {arguments[0]} failed")
        return os.fsdecode(printed or b"")

    def _fit_to_show(self, complaint: bytes) -> str:
        lines = (" ".join(line.split()) for line in complaint.decode(errors="replace").splitlines())
        text = "; ".join([line.rstrip(".") for line in lines if line and not _NOISE.match(line)])
        for secret in self.secrets:
            text = text.replace(secret, "***")
        return conceal(text)[-600:]


def _kill(process: subprocess.Popen[bytes]) -> None:
    """Also the programs that git started, such as ssh, which hold the connection."""
    with suppress(OSError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()
