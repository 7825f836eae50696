"""A folder as a home. It needs no locks, so it may lie on a network share."""

import hashlib
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from ledger.core.errors import LedgerError, UnreachableError, did_you_mean
from ledger.core.files import write_atomically
from ledger.core.meter import sha256_hex
from ledger.homes import layout
from ledger.homes.protocol import HomeFile, Upload


class FolderHome:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.identity = os.path.normcase(os.path.realpath(folder))

    def files(self) -> list[HomeFile]:
        with self._disk_errors("list"):
            if not self._folder.parent.is_dir():
                raise LedgerError(
                    f"there is no folder {self._folder.parent} to hold the home. "
                    "Check its spelling, or mount or create it"
                )
            if not os.path.lexists(self._folder):
                return []
            if self._folder.is_file():
                raise LedgerError(f"{self._folder} is a file, and no home. Use ledger merge on it")
            top_names = os.listdir(self._folder)
            paths = [layout.DATABASE] if layout.DATABASE in top_names else []
            paths += self._below(layout.PACKS) if layout.PACKS in top_names else []
            layout.require_home(str(self._folder), paths, top_names, "Name a new or empty folder")
            return list(map(self._described, paths))

    def read(self, files: Sequence[HomeFile]) -> Iterator[tuple[HomeFile, bytes]]:
        for file in files:
            with self._disk_errors("read"):
                data = (self._folder / file.path).read_bytes() if file.size else b""
            yield file, data

    def add(self, uploads: Iterable[Upload]) -> dict[str, str]:
        stamps = {}
        for upload in uploads:
            path = self._folder / upload.path
            try:
                if upload.mends or not os.path.isfile(path):
                    write_atomically(path, upload.data)
            except LedgerError as error:
                raise UnreachableError(str(error)) from error
            # After a power cut, a later pack must not be there without this one.
            for folder in path.parents[:3]:
                _force_to_disk(folder)
            stamps[upload.path] = sha256_hex(upload.data)
        return stamps

    def require_plausible(self) -> None:
        if not self._folder.exists():
            with self._disk_errors("list"):
                hint = did_you_mean(self._folder.name, os.listdir(self._folder.parent))
            raise LedgerError(
                f"there is no folder {self._folder} to take from.{hint} "
                "If the home is new, create the folder"
            )

    def _below(self, folder: str) -> Iterator[str]:
        with os.scandir(self._folder / folder) as entries:
            found = [(f"{folder}/{entry.name}", entry.is_dir()) for entry in entries]
        for path, is_folder in found:
            if layout.belongs(path):
                yield from self._below(path) if is_folder else [path]

    def _described(self, path: str) -> HomeFile:
        """A disk can rot without changing a size or a date, so the stamp is a digest."""
        if not (self._folder / path).is_file():
            return HomeFile(path, 0, "")  # Opening a pipe would hang.
        with open(self._folder / path, "rb") as file:
            stamp = hashlib.file_digest(file, "sha256").hexdigest()
            return HomeFile(path, file.tell(), stamp)

    @contextmanager
    def _disk_errors(self, action: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            place = error.filename or self._folder
            raise UnreachableError(f"cannot {action} {place}: {error.strerror}") from error


def _force_to_disk(folder: Path) -> None:
    if sys.platform != "win32":
        with suppress(OSError):  # Some network file systems cannot.
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
