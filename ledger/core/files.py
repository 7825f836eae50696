"""Writing files so that each is whole or absent."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ledger.core.errors import file_errors


def temporary_sibling(path: Path) -> Path:
    """A hidden name, so that a leftover from a killed command is never collected or merged."""
    return path.with_name(f".{path.name[:100]}.{os.urandom(6).hex()}.tmp")


def write_new(path: Path, data: bytes | Iterable[bytes], mode: int = 0o666) -> None:
    """Create a file and force it to disk. An existing one is never touched."""
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        try:
            file.writelines([data] if isinstance(data, bytes) else data)
            file.flush()
            os.fsync(file.fileno())
        except BaseException:
            with suppress(OSError):
                file.close()
            path.unlink()
            raise


def write_atomically(path: Path, data: bytes | Iterable[bytes]) -> None:
    with file_errors("write", path):
        path.parent.mkdir(parents=True, exist_ok=True)
        staged = temporary_sibling(path.absolute())
        write_new(staged, data)
        try:
            staged.replace(path)
        finally:
            staged.unlink(missing_ok=True)
