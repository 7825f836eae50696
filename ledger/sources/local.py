"""Files, folders and globs on this machine."""

import glob
import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path

from ledger.core.errors import LedgerError, UnreachableError
from ledger.core.manifest import BUNDLE, EXPORT_FILES
from ledger.core.meter import sha256_hex
from ledger.core.model import Claim, escapes, some_of
from ledger.core.settings.search import project_folder
from ledger.sources.protocol import Listing, Offer, Source

_RECEIPT = re.compile(r"[0-9a-f]{64}\.jsonl")
_NONE: dict[str, str] = {}
"""Shared, where each claim would make its own: a folder may have very many files."""


class Folder(Source):
    """Every file below a folder, named by its relative path.

    `own_files` are the real paths of the ledger and its companions, which are no artifacts.
    """

    is_local = True

    def __init__(self, path: str, own_files: Collection[str] = ()) -> None:
        self._path = path
        self._root = os.path.realpath(path)
        self._own_files = own_files
        self._offers: dict[str, Offer] = {}
        self.label = path_label(path) + "/"

    def absence(self) -> str | None:
        return None if os.path.isdir(self._root) else f"there is no file or folder {self._path}"

    def list(self) -> Listing:
        self._offers = {}
        passed_over: dict[str, list[str]] = {}
        waiting = [(self._root, "")]
        while waiting:
            folder, prefix = waiting.pop()
            entries = self._entries(folder, prefix)
            holds_export = os.path.exists(os.path.join(folder, BUNDLE))
            for entry in entries:
                name = prefix + entry.name
                if reason := self._reason_to_pass_over(entry, holds_export):
                    passed_over.setdefault(reason, []).append(name)
                elif entry.is_symlink():
                    self._offers[name] = self._guarded(name)
                elif entry.is_dir():
                    waiting.append((entry.path, f"{name}/"))
                else:
                    self._offers[name] = Offer(Claim(name, None, _NONE, None, _NONE), entry.path)
        notes = (f"passed over ({why}): {some_of(names)}" for why, names in passed_over.items())
        return Listing(self._offers, notes=tuple(sorted(notes)))

    def locate(self, name: str) -> Offer:
        """Also finds what `list` passes over: a hidden file may have been collected by name."""
        return self._offers.get(name) or self._guarded(name)

    def _entries(self, folder: str, prefix: str) -> Collection[os.DirEntry[str]]:
        try:
            with os.scandir(folder) as entries:
                return [*entries]
        except OSError as error:
            raise UnreachableError(f"cannot list {self.label}{prefix}: {error.strerror}") from error

    def _reason_to_pass_over(self, entry: os.DirEntry[str], holds_export: bool) -> str | None:
        if entry.name.startswith("."):
            return "hidden"
        if entry.path in self._own_files:
            return "the ledger's own"
        if _is_receipt(entry.name):
            return "a receipt"
        if holds_export and entry.name in EXPORT_FILES:
            return "an exported manifest"
        if entry.is_symlink():
            is_inner_folder = os.path.isdir(entry.path) and self._holds(entry.path)
            return "a link to a folder that is read anyway" if is_inner_folder else None
        return None if entry.is_file() or entry.is_dir() else "not a regular file"

    def _holds(self, path: str) -> bool:
        return Path(os.path.realpath(path)).is_relative_to(self._root)

    def _guarded(self, name: str) -> Offer:
        path = os.path.join(self._root, name)
        if escapes(name):
            return Offer(Claim(name), LedgerError("its name leads out of the folder"))
        if not self._holds(path):
            refusal = "it is a symlink that leads out of the folder. Copy the file, or exclude it"
            return Offer(Claim(name), LedgerError(refusal))
        return Offer(Claim(name), path)


class File(Source):
    """One file that the user named. It is taken even if hidden, and followed if it is a link."""

    is_local = True

    def __init__(self, path: str) -> None:
        self.file_name = os.path.basename(path)
        self._offer = Offer(Claim(self.file_name), path)
        self.label = path_label(path)

    def list(self) -> Listing:
        return Listing({self._offer.claim.name: self._offer})

    def locate(self, name: str) -> Offer | None:
        return self._offer if name == self._offer.claim.name else None


class Matches(Source):
    """What a glob matches, named as if a shell had expanded it."""

    is_local = True

    def __init__(self, pattern: str, own_files: Collection[str] = ()) -> None:
        self._pattern = pattern
        self._own_files = own_files
        self._offers: dict[str, Offer] = {}
        self.label = path_label(pattern)

    def absence(self) -> str | None:
        return None if self.parts() else f"no file matches {self._pattern}"

    def parts(self) -> Sequence[Source]:
        paths = sorted(glob.glob(self._pattern, recursive=True))
        if "**" in self._pattern:  # It matches the files of each folder too.
            paths = [path for path in paths if not os.path.isdir(path)]
        paths = [path for path in paths if not is_no_artifact(path, self._own_files)]
        return [
            Folder(path, self._own_files) if os.path.isdir(path) else File(path) for path in paths
        ]

    def list(self) -> Listing:
        self._offers = {}
        for source in self.parts():
            offers = listing.offers if (listing := source.list()) else {}
            if twice := offers.keys() & self._offers.keys():
                raise UnreachableError(f"{self.label} matches two files named {min(twice)}")
            self._offers.update(offers)
        return Listing(self._offers)

    def locate(self, name: str) -> Offer | None:
        return self._offers.get(name)


def _is_receipt(name: str) -> bool:
    return name.endswith(".jsonl") and bool(_RECEIPT.fullmatch(name))


def is_no_artifact(path: str, own_files: Collection[str]) -> bool:
    """Whether it is the ledger or a receipt, which a glob or the shell may have swept in."""
    return os.path.realpath(path) in own_files or _is_receipt(os.path.basename(path))


def relative_path(path: str) -> str | None:
    """With `/`, and only for a path below the folder of the settings, or else the working one."""
    absolute = Path(os.path.abspath(path))
    here = Path(os.path.abspath(project_folder()))
    return absolute.relative_to(here).as_posix() if absolute.is_relative_to(here) else None


def path_label(path: str) -> str:
    """A ledger is handed on, so it holds no absolute path. The digest keeps two paths apart."""
    absolute = os.path.abspath(path)
    label = relative_path(path) or (
        f"local:{sha256_hex(os.fsencode(absolute))[:8]}/{os.path.basename(absolute)}"
    )
    return label.encode(errors="backslashreplace").decode()
