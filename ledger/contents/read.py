"""The members of an archive, and whether it is sound. Nothing is ever extracted."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import IO

from ledger.contents import limits, tars
from ledger.contents.kinds import Kind, kind_of
from ledger.contents.limits import ArchiveError, LimitError, Problems
from ledger.contents.paths import leads_outside, shown, tar_path
from ledger.contents.streams import as_file
from ledger.contents.wheel_record import WheelRecord, find_record, parse_record
from ledger.contents.zip_data import DEFLATED, STORED, ZipData
from ledger.contents.zip_directory import Directory, ZipItem, read_directory
from ledger.core.digests import Meter
from ledger.core.errors import LedgerError
from ledger.core.model import MAX_NAME_LENGTH, Member, escapes

# Below this size, handing a member to a thread costs more than it saves.
_THREADED_SIZE = 2 * limits.MIB
_MAX_THREADS = 4


@dataclass(frozen=True)
class Contents:
    """Members in archive order. Unless `complete`, there are others, which could not be read."""

    members: tuple[Member, ...]
    problems: tuple[str, ...]
    complete: bool


def read_contents(file: IO[bytes], name: str) -> Contents:
    """Hash every member. Bad bytes give problems, never an exception."""
    kind = _require_kind(name)
    survey = _Survey()
    try:
        if kind == "tar":
            _survey_tar(file, survey)
        else:
            _survey_zip(file, name if kind == "wheel" else None, survey)
    except ArchiveError as error:
        survey.complete = False
        survey.problems.add_fatal(str(error))
    survey.check_links()
    return Contents(tuple(survey.members), survey.problems.sentences(), survey.complete)


def open_members(
    file: IO[bytes], name: str, wanted: Callable[[str], bool]
) -> Iterator[tuple[str, IO[bytes]]]:
    """The wanted regular members in archive order, each readable until the next is asked for.

    Damage raises `ArchiveError`, here or from a stream. A zip member is verified by reading it to
    its end, a tarball by exhausting this iterator. RECORD is not consulted.
    """
    find = _tar_files if _require_kind(name) == "tar" else _zip_files
    for path, chunks in find(file, wanted):
        if problem := _path_problem(path):
            raise ArchiveError(problem)
        with as_file(chunks) as stream:
            yield path, stream


class _Survey:
    """What has been learnt about one archive so far."""

    def __init__(self) -> None:
        self.members: list[Member] = []
        self.problems = Problems()
        self.complete = True
        self._outward_links: list[str] = []

    def report(self, problem: str | None) -> None:
        if problem:
            self.problems.add(problem)

    def note_link(self, path: str, target: bytes) -> None:
        if leads_outside(path, target.decode("utf-8", "backslashreplace")):
            self._outward_links.append(path)

    def check_links(self) -> None:
        """A link may point anywhere, as those of toolchains do, but nothing may lie beneath it."""
        if not self._outward_links:
            return
        # In sorted order, whatever lies beneath a folder comes straight after it.
        folders = {f"{link}/" for link in self._outward_links}
        beneath = None
        for path in sorted([*folders, *(member.path for member in self.members)]):
            if beneath and path.startswith(beneath):
                if path not in folders:
                    self.report(f"{shown(path)} escapes through the link {shown(beneath[:-1])}")
            elif path in folders:
                beneath = path


def _require_kind(name: str) -> Kind:
    if kind := kind_of(name):
        return kind
    raise LedgerError(f"{name} is not named like a wheel, a zip or a tarball")


def _path_problem(path: str) -> str | None:
    if not path:
        return "a member has no name"
    return f"{shown(path)} is a path that escapes the archive's folder" if escapes(path) else None


def _duplicate(path: str) -> str:
    return f"{shown(path)} is a duplicate entry"


def _measure(chunks: Iterable[bytes], algorithms: Iterable[str] = ()) -> Meter:
    meter = Meter(algorithms)
    for chunk in chunks:
        meter.update(chunk)
    return meter


def _tar_files(
    file: IO[bytes], wanted: Callable[[str], bool]
) -> Iterator[tuple[str, Iterator[bytes]]]:
    for entry in tars.read_entries(file):
        if entry.type == "file" and wanted(entry.path):
            yield entry.path, entry.chunks


def _survey_tar(file: IO[bytes], survey: _Survey) -> None:
    seen: dict[str, Member] = {}
    for entry in tars.read_entries(file):
        path, chunks = entry.path, entry.chunks
        if path or entry.type != "folder":
            survey.report(_path_problem(path))
        if entry.type == "folder":
            continue
        if entry.type == "symlink":
            survey.note_link(path, entry.target)
            chunks = iter([entry.target])
        elif entry.type == "hardlink":
            target = tar_path(entry.target)
            if target not in seen:
                survey.report(f"{shown(path)} links to {shown(target)}, which is no earlier member")
            elif target == path:
                continue
            chunks = iter([target.encode()])
        meter = _measure(chunks)
        member = Member(path, meter.size, entry.type, meter.digests["sha256"])
        # Naming a file twice to tar stores it twice, or as a link to itself. Both are harmless.
        if (earlier := seen.get(path)) != member:
            survey.report(_duplicate(path) if earlier else None)
            survey.members.append(member)
            seen[path] = member


def _zip_files(
    file: IO[bytes], wanted: Callable[[str], bool]
) -> Iterator[tuple[str, Iterator[bytes]]]:
    directory, data = read_directory(file), ZipData(file, allow_gaps=True)
    if problem := _start_problem(directory, data):
        raise ArchiveError(problem)
    seen = set()
    for entry, boundary in directory.spans():
        if entry.is_folder or entry.is_symlink or not wanted(entry.path):
            data.check_header(entry, boundary)
        elif entry.path in seen:
            raise ArchiveError(_duplicate(entry.path))
        else:
            seen.add(entry.path)
            yield entry.path, data.chunks(entry, boundary)


def _start_problem(directory: Directory, data: ZipData) -> str | None:
    first = min(directory.entries[0].offset if directory.entries else 2**64, directory.offset)
    if data.hides_data(0, first):
        return "the archive begins with data that the central directory does not list"
    return None


def _survey_zip(file: IO[bytes], wheel_name: str | None, survey: _Survey) -> None:
    directory, data = read_directory(file), ZipData(file, allow_gaps=not wheel_name)
    survey.report(_start_problem(directory, data))
    paths = _check_zip_names(directory, survey, is_wheel=bool(wheel_name))
    record = _read_record(directory, data, paths, wheel_name, survey) if wheel_name else None

    def measure(entry: ZipItem, boundary: int) -> Meter | str:
        try:
            algorithms = record.algorithms(entry.path) if record else ()
            return _measure(data.chunks(entry, boundary), algorithms)
        except LimitError as error:
            return f"in {shown(entry.path)}, {error}"
        except ArchiveError as error:
            return str(error)

    for entry, boundary, measured in _measure_all(directory, measure):
        if isinstance(measured, str):
            survey.complete = False
            survey.report(measured)
        elif not entry.is_folder:
            sha256 = measured.digests["sha256"]
            survey.members.append(
                Member(entry.path, entry.size, "symlink" if entry.is_symlink else "file", sha256)
            )
            survey.report(record.objection(entry.path, measured) if record else None)
            if entry.is_symlink and entry.size <= MAX_NAME_LENGTH:
                survey.note_link(entry.path, b"".join(data.chunks(entry, boundary)))
    for problem in record.absent(paths) if record else ():
        survey.report(problem)


def _check_zip_names(directory: Directory, survey: _Survey, *, is_wheel: bool) -> set[str]:
    """Report what the names alone show, and return the paths of the members."""
    paths: set[str] = set()
    for entry in directory.entries:
        if entry.path or not entry.is_folder:
            survey.report(_path_problem(entry.path))
        if is_wheel and b"\0" in entry.raw_name:
            survey.report(f"{shown(entry.path)} has a NUL in its name, where installers cut it off")
        # Python 3.12 began to prefer the second name, so installers would disagree.
        if entry.second_path and (is_wheel or escapes(entry.second_path)):
            survey.report(f"{shown(entry.path)} is also named {shown(entry.second_path)}")
        if entry.is_folder:
            survey.report(
                f"{shown(entry.path)} is a folder, yet holds data" if entry.size else None
            )
        elif entry.path in paths:
            survey.report(_duplicate(entry.path))
        else:
            paths.add(entry.path)
    return paths


def _read_record(
    directory: Directory, data: ZipData, paths: set[str], wheel_name: str, survey: _Survey
) -> WheelRecord | None:
    try:
        path = find_record(paths, wheel_name)
        entry, boundary = next(
            span for span in directory.spans() if span[0].path == path and not span[0].is_folder
        )
        limits.require_size(entry.size, limits.MAX_INDEX, shown(path))
        try:
            text = b"".join(data.chunks(entry, boundary))
        except ArchiveError:
            # It is reported with the other members that cannot be read.
            return None
        return parse_record(path, text, survey.problems)
    except LimitError:
        raise
    except ArchiveError as error:
        survey.report(str(error))
        return None


def _measure_all(
    directory: Directory, measure: Callable[[ZipItem, int], Meter | str]
) -> Iterator[tuple[ZipItem, int, Meter | str]]:
    """Results in archive order. Large members are measured on threads meanwhile."""
    # The other methods keep a large window each, which threads would multiply.
    large = {
        index: (entry, boundary)
        for index, (entry, boundary) in enumerate(directory.spans())
        if entry.size >= _THREADED_SIZE and entry.method in (STORED, DEFLATED)
    }
    threads = min(_MAX_THREADS, os.cpu_count() or 1)
    if not large or threads == 1:
        yield from ((*span, measure(*span)) for span in directory.spans())
        return
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(threads)
    try:
        largest_first = sorted(large, key=lambda index: -large[index][0].size)
        futures = {index: pool.submit(measure, *large[index]) for index in largest_first}
        for index, span in enumerate(directory.spans()):
            yield *span, futures[index].result() if index in futures else measure(*span)
    finally:
        pool.shutdown(cancel_futures=True)
