"""The members of an archive, what it is, and whether it is sound. Nothing is ever extracted."""

from collections.abc import Callable, Iterator
from typing import IO

from ledger.contents.limits import ArchiveError
from ledger.contents.metadata import MAX_METADATA, is_metadata, package_of
from ledger.contents.repeats import Repeats
from ledger.contents.streams import as_file
from ledger.contents.survey import Contents, Survey, path_problem
from ledger.contents.tarballs import survey_tar, tar_files
from ledger.contents.zips import survey_zip, zip_files
from ledger.core.errors import LedgerError
from ledger.core.formats import START_SIZE, format_of
from ledger.core.names.kinds import Kind, kind_of
from ledger.core.traits import Package

__all__ = ["Contents", "Repeats", "open_members", "own_package", "read_contents"]


def read_contents(file: IO[bytes], name: str, repeats: Repeats | None = None) -> Contents:
    """Hash every member. Bad bytes give problems, never an exception."""
    kind = _require_kind(name)
    survey = Survey(is_wheel=kind == "wheel")
    file.seek(0)
    format = format_of(file.read(START_SIZE))
    try:
        if kind in ("wheel", "zip"):
            survey_zip(file, name if kind == "wheel" else None, survey, repeats)
        else:
            survey_tar(file, kind, survey)
    except ArchiveError as error:
        survey.complete = False
        survey.problems.add_fatal(str(error))
    return survey.contents(format)


def open_members(
    file: IO[bytes], name: str, wanted: Callable[[str], bool]
) -> Iterator[tuple[str, IO[bytes]]]:
    """The wanted regular members in archive order, each readable until the next is asked for.

    Damage raises `ArchiveError`, here or from a stream. A zip member is verified by reading it to
    its end, a tarball by exhausting this iterator. RECORD is not consulted.
    """
    kind = _require_kind(name)
    found = zip_files(file, wanted) if kind in ("wheel", "zip") else tar_files(file, kind, wanted)
    for path, chunks in found:
        if problem := path_problem(path):
            raise ArchiveError(problem)
        with as_file(chunks) as stream:
            yield path, stream


def own_package(file: IO[bytes], name: str) -> Package | None:
    """What a package says of itself, read no further than that. Damage raises `ArchiveError`."""
    for path, stream in open_members(file, name, is_metadata):
        return package_of({path: stream.read(MAX_METADATA)})
    return None


def _require_kind(name: str) -> Kind:
    if kind := kind_of(name):
        return kind
    raise LedgerError(f"{name} is not named like a wheel, a zip or a tarball")
