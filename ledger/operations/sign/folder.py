"""The folder of an export: what may be replaced there, and doing that all at once."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from ledger.core.errors import LedgerError, file_errors
from ledger.core.files import temporary_sibling, write_new
from ledger.core.manifest import (
    BUNDLE,
    EXPORT_FILES,
    MANIFEST,
    MAX_DOCUMENT_SIZE,
    SUMS,
    Manifest,
    decode_manifest,
    sums_of,
)
from ledger.core.meter import sha256_hex
from ledger.core.model import Release
from ledger.core.text import read_bounded

_UNFIT_FOR_A_NAME = re.compile(r'[/\\:*?"<>|\x00-\x1f\x7f]|[. ]$')
"""On some system. A project may be OWNER/REPO, and a version is any text."""


def subfolders(parent: Path, releases: Sequence[Release]) -> list[Path]:
    """`PROJECT-VERSION` for each."""
    names = [_UNFIT_FOR_A_NAME.sub("-", f"{each.project}-{each.version}") for each in releases]
    owners: dict[str, Release] = {}
    for name, release in zip(names, releases, strict=True):
        if (other := owners.setdefault(name.casefold(), release)) != release:
            raise LedgerError(
                f"{other} and {release} would share {parent / name}. Export them one at a time"
            )
    return [parent / name for name in names]


def require_room(folder: Path, manifest: Manifest) -> None:
    """Found out before signing, since a keyless signature is public for good."""
    nearest = next(
        each for each in (folder.absolute(), *folder.absolute().parents) if os.path.lexists(each)
    )
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise LedgerError(f"cannot write into {folder}. Name another folder with -o")
    for name in EXPORT_FILES:
        if (folder / name).is_dir():
            raise LedgerError(f"{folder / name} is a folder. Name another folder with -o")
    found = {
        name: read_bounded(folder / name, MAX_DOCUMENT_SIZE)
        for name in EXPORT_FILES
        if (folder / name).exists()
    }
    earlier = None
    with suppress(LedgerError):
        earlier = decode_manifest(found.get(MANIFEST, b""))
    if earlier and earlier.release != manifest.release:
        raise LedgerError(f"{folder} holds the export of {earlier.release}. Name another with -o")
    sums = [sums_of(each) for each in (manifest, earlier) if each]
    for name, data in found.items():
        if not (data in sums if name == SUMS else earlier):
            raise LedgerError(f"{folder / name} is not from an export. Remove it, or change -o")


def export_in(folder: Path) -> str | None:
    """The SHA-256 of the manifest of the export that lies there."""
    if not all((folder / name).is_file() for name in (MANIFEST, BUNDLE)):
        return None
    return sha256_hex(read_bounded(folder / MANIFEST, MAX_DOCUMENT_SIZE))


@contextmanager
def staged(folder: Path, files: Mapping[str, bytes]) -> Iterator[None]:
    """Writes the files aside, and moves them into place if the block succeeds."""
    is_new = not folder.exists()
    stage = temporary_sibling(folder.absolute() if is_new else folder / "export")
    try:
        with file_errors("write into", folder):
            stage.mkdir(parents=True)
            for name, data in files.items():
                write_new(stage / name, data)
        yield
        with file_errors("write into", folder):
            if is_new:
                stage.rename(folder)
            else:
                _replace_files(stage, folder, list(files))
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def _replace_files(stage: Path, folder: Path, names: Sequence[str]) -> None:
    """The bundle goes first and comes last, so a mixture is never taken for an export."""
    (folder / BUNDLE).unlink(missing_ok=True)
    for name in sorted(names, key=lambda name: name == BUNDLE):
        (stage / name).replace(folder / name)
