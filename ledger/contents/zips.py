"""The members of a zip or a wheel."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import IO

from ledger.contents import limits
from ledger.contents.limits import ArchiveError, LimitError
from ledger.contents.members import Measured, clue_for, measure_member
from ledger.contents.metadata import MAX_METADATA, wheel_package
from ledger.contents.paths import shown
from ledger.contents.repeats import Repeats
from ledger.contents.survey import Survey, duplicate, file_member, path_problem
from ledger.contents.wheel_record import WheelRecord, find_record, parse_record
from ledger.contents.zip_data import DEFLATED, STORED, ZipData
from ledger.contents.zip_directory import Directory, ZipItem, read_directory
from ledger.core.model import MAX_NAME_LENGTH, Member, escapes
from ledger.transfer.parallel import in_parallel, own_cores

# Below this size, handing a member to a thread costs more than it saves.
_THREADED_SIZE = 2 * limits.MIB
_MAX_THREADS = 4

Later = Callable[[], Measured]
Spans = dict[str, tuple[ZipItem, int]]


def zip_files(
    file: IO[bytes], wanted: Callable[[str], bool]
) -> Iterator[tuple[str, Iterator[bytes]]]:
    directory, data = read_directory(file), ZipData(file, allow_gaps=True)
    if problem := _start_problem(directory, data):
        raise ArchiveError(problem)
    seen = set()
    for entry, boundary in directory.spans:
        if entry.is_folder or entry.is_symlink or not wanted(entry.path):
            data.check_header(entry, boundary)
        elif entry.path in seen:
            raise ArchiveError(duplicate(entry.path))
        else:
            seen.add(entry.path)
            yield entry.path, data.chunks(entry, boundary)


def survey_zip(
    file: IO[bytes], wheel_name: str | None, survey: Survey, repeats: Repeats | None
) -> None:
    directory, data = read_directory(file), ZipData(file, allow_gaps=not wheel_name)
    survey.report(_start_problem(directory, data))
    spans = _check_names(directory, survey, is_wheel=bool(wheel_name))
    record = _read_record(data, spans, wheel_name, survey) if wheel_name else None

    def measure(entry: ZipItem, boundary: int) -> Measured | Later:
        algorithms = record.algorithms(entry.path) if record else ()
        clue = clue_for(entry.path) if wheel_name else None

        def afresh() -> Measured:
            return measure_member(data.chunks(entry, boundary), entry.size, algorithms, clue)

        if repeats and not algorithms:
            return repeats.measured(data, entry, boundary, clue, afresh)
        return afresh()

    for (entry, boundary), measured in zip(
        directory.spans, _measure_all(directory, measure), strict=True
    ):
        if isinstance(measured, str):
            survey.complete = False
            survey.report(measured)
        elif not entry.is_folder:
            if entry.is_symlink:
                member = Member(entry.path, entry.size, "symlink", measured.digests["sha256"])
                if entry.size <= MAX_NAME_LENGTH:
                    survey.note_link(entry.path, b"".join(data.chunks(entry, boundary)))
            else:
                member = file_member(entry.path, measured, entry.mode)
            survey.add(member, measured)
            if record and (objection := record.objection(entry.path, measured)):
                survey.report(objection)
    for problem in record.absent(spans) if record else ():
        survey.report(problem)
    with suppress(ArchiveError):  # It has been reported with the other members.
        _read_texts(data, spans, wheel_name, survey)


def _start_problem(directory: Directory, data: ZipData) -> str | None:
    first = min(directory.entries[0].offset if directory.entries else 2**64, directory.offset)
    if data.hides_data(0, first):
        return "the archive begins with data that the central directory does not list"
    return None


def _check_names(directory: Directory, survey: Survey, *, is_wheel: bool) -> Spans:
    """Report what the names alone show, and return the members by path."""
    spans: Spans = {}
    for span in directory.spans:
        entry = span[0]
        if (entry.path or not entry.is_folder) and (problem := path_problem(entry.path)):
            survey.report(problem)
        if is_wheel and b"\0" in entry.raw_name:
            survey.report(f"{shown(entry.path)} has a NUL in its name, where installers cut it off")
        # Python 3.12 began to prefer the second name, so installers would disagree.
        if entry.second_path and (is_wheel or escapes(entry.second_path)):
            survey.report(f"{shown(entry.path)} is also named {shown(entry.second_path)}")
        if entry.is_folder:
            survey.report(
                f"{shown(entry.path)} is a folder, yet holds data" if entry.size else None
            )
        elif spans.setdefault(entry.path, span) is not span:
            survey.report(duplicate(entry.path))
    return spans


def _read_record(
    data: ZipData, spans: Spans, wheel_name: str, survey: Survey
) -> WheelRecord | None:
    try:
        path = find_record(spans, wheel_name)
        limits.require_size(spans[path][0].size, limits.MAX_INDEX, shown(path))
        try:
            text = b"".join(data.chunks(*spans[path]))
        except ArchiveError:
            # It is reported with the other members that cannot be read.
            return None
        return parse_record(path, text, survey.problems)
    except LimitError:
        raise
    except ArchiveError as error:
        survey.report(str(error))
        return None


def _read_texts(data: ZipData, spans: Spans, wheel_name: str | None, survey: Survey) -> None:
    def text_of(path: str) -> bytes:
        if path not in spans:
            return b""
        limits.require_size(spans[path][0].size, MAX_METADATA, path)
        return b"".join(data.chunks(*spans[path]))

    for path in spans:
        if survey.wants_text(path, spans[path][0].size):
            survey.texts[path] = text_of(path)
    if wheel_name:
        folder = find_record(spans, wheel_name).removesuffix("RECORD")
        survey.package = wheel_package(text_of(f"{folder}METADATA"), text_of(f"{folder}WHEEL"))


def _measure_all(
    directory: Directory, measure: Callable[[ZipItem, int], Measured | Later]
) -> Iterator[Measured | str]:
    """In archive order, each measurement or else the problem. Idle cores take the large members."""
    spans = directory.spans

    def attempt(index: int, later: Later | None = None) -> Measured | Later | str:
        try:
            return later() if later else measure(*spans[index])
        except LimitError as error:
            return f"in {shown(spans[index][0].path)}, {error}"
        except ArchiveError as error:
            return str(error)

    with own_cores.share() as cores:
        threads = min(_MAX_THREADS, cores)
        # The other methods keep a large window each, which threads would multiply.
        sizes = {
            index: entry.size
            for index, (entry, _) in enumerate(spans if threads > 1 else ())
            if entry.size >= _THREADED_SIZE and entry.method in (STORED, DEFLATED)
        }
        largest_first = sorted(sizes, key=sizes.__getitem__, reverse=True)
        with in_parallel(lambda n: (n, attempt(n)), largest_first, threads) as finished:
            # The small ones come first, so that this thread does not wait while it has work.
            done = {n: attempt(n) for n in range(len(spans)) if n not in sizes}
            done.update(finished)
    for index in range(len(spans)):
        outcome = done.pop(index)
        while callable(outcome):
            outcome = attempt(index, outcome)
        yield outcome
