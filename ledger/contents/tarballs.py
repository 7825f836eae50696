"""The members of a tarball, and of the packages that are tarballs in a wrapping."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO

from msgspec import structs

from ledger.contents import streams, tars
from ledger.contents.limits import ArchiveError
from ledger.contents.members import measure_member
from ledger.contents.metadata import MAX_METADATA
from ledger.contents.paths import shown, tar_path
from ledger.contents.streams import Cursor, StreamError
from ledger.contents.survey import Survey, duplicate, file_member, path_problem
from ledger.contents.tars import TarItem
from ledger.contents.zips import zip_files
from ledger.core.meter import sha256_hex
from ledger.core.model import Member
from ledger.core.names.kinds import Kind

_AR_MARK = b"!<arch>\n"
_AR_HEADER = re.compile(rb"(?s)(.{16}).{32}(?=[\d ]{10}`\n\Z)(\d+)")
_CONDA_PART = re.compile(r"(info|pkg)-.*\.tar\.zst")
_DEB_PART = re.compile(r"(control|data)\.tar(?:\.\w+)?")
_MAX_PARTS = 16

Parts = Iterator[tuple[str, Iterator[bytes]]]


def tar_files(file: IO[bytes], kind: Kind, wanted: Callable[[str], bool]) -> Parts:
    for entry in _entries(file, kind):
        if entry.type == "file" and wanted(entry.path):
            yield entry.path, entry.chunks


def survey_tar(file: IO[bytes], kind: Kind, survey: Survey) -> None:
    seen: dict[str, Member] = {}
    for entry in _entries(file, kind):
        path, chunks = entry.path, entry.chunks
        if path or entry.type != "folder":
            survey.report(path_problem(path))
        if entry.type == "folder" or (entry.type == "hardlink" and _is_self_link(entry, seen)):
            continue
        if survey.wants_text(path, entry.size):
            survey.texts[path] = b"".join(chunks)
            chunks = iter([survey.texts[path]])
        measured = measure_member(chunks, entry.size)
        if entry.type == "file":
            member = file_member(path, measured, entry.mode)
        else:
            target = _target(entry, seen, survey)
            member = Member(path, len(target), entry.type, sha256_hex(target))
        # Naming a file twice to tar stores it twice, or as a link to itself. Both are harmless.
        if (earlier := seen.get(path)) != member:
            survey.report(duplicate(path) if earlier else None)
            survey.add(member, measured)
            seen[path] = member


def _is_self_link(entry: TarItem, seen: dict[str, Member]) -> bool:
    return entry.path in seen and tar_path(entry.target) == entry.path


def _target(entry: TarItem, seen: dict[str, Member], survey: Survey) -> bytes:
    if entry.type == "symlink":
        survey.note_link(entry.path, entry.target)
        return entry.target
    if entry.type != "hardlink":
        return b""
    if (target := tar_path(entry.target)) not in seen:
        survey.report(f"{shown(entry.path)} links to {shown(target)}, which is no earlier member")
    return target.encode()


def _entries(file: IO[bytes], kind: Kind) -> Iterator[TarItem]:
    file.seek(0)
    chunks = iter(partial(file.read, streams.READ_SIZE), b"")
    if kind == "conda":
        return _unpacked(zip_files(file, bool), _CONDA_PART, {"info": "", "pkg": ""})
    if kind == "deb":
        return _unpacked(_ar_files(Cursor(chunks)), _DEB_PART, {"control": "DEBIAN/", "data": ""})
    return tars.read_entries(chunks)


def _unpacked(parts: Parts, pattern: re.Pattern[str], due: dict[str, str]) -> Iterator[TarItem]:
    """Laid out as the package's own tool extracts it. `due` has the folder of each tarball."""
    for count, (name, chunks) in enumerate(parts, 1):
        found = pattern.fullmatch(name)
        if count > _MAX_PARTS or (found and found[1] not in due):
            raise ArchiveError(f"the package has a part too many: {shown(name)}")
        if found:
            folder = due.pop(found[1])
            for entry in tars.read_entries(chunks):
                yield (
                    structs.replace(entry, path=folder + entry.path)
                    if folder and entry.path
                    else entry
                )
        else:
            text = Cursor(chunks).peek(MAX_METADATA + 1)
            if len(text) > MAX_METADATA:
                raise ArchiveError(f"the package has a large part of no known use: {shown(name)}")
            yield TarItem(name, "file", b"", len(text), 0, iter([text]))
    if due:
        raise ArchiveError(f"the package is cut off, or lacks its {min(due)} tarball")


def _ar_files(cursor: Cursor) -> Parts:
    if cursor.peek(len(_AR_MARK)) != _AR_MARK:
        raise ArchiveError("it is not a Debian package: it does not begin as an ar archive")
    cursor.read(len(_AR_MARK))
    while header := cursor.peek(60):
        if not (fields := _AR_HEADER.match(header)):
            raise ArchiveError("the package is cut off, or has a damaged header")
        cursor.read(60)
        name, size = tar_path(fields[1].rstrip(b" /")), int(fields[2])
        yield name, _part(cursor, name, size)
        cursor.read(len(cursor.peek(size % 2)))


def _part(cursor: Cursor, name: str, size: int) -> Iterator[bytes]:
    try:
        yield from cursor.take(size)
    except StreamError as error:
        raise ArchiveError(f"the package {error} in {shown(name)}") from error
