"""What a file without members is, and whether a compressed one is whole."""

import os
import struct
from collections.abc import Iterator
from functools import partial
from typing import IO

from ledger.contents import limits, streams
from ledger.contents.limits import ArchiveError
from ledger.contents.programs import rpm
from ledger.contents.programs.program import MAX_HEADERS, Program
from ledger.contents.programs.read import is_signable, read_program
from ledger.contents.streams import Cursor, StreamError
from ledger.contents.zip_directory import read_directory
from ledger.core.formats import COMPRESSIONS, START_SIZE, format_of
from ledger.core.meter import CHUNK_SIZE
from ledger.core.traits import Binary, Traits

_SEVEN_ZIP = struct.Struct("<12x2Q4x")


def needs_all_bytes(start: bytes) -> bool:
    """Otherwise `read_plain` can be given the start of the file alone."""
    format = format_of(start)
    return is_signable(format) or format in (*COMPRESSIONS, "zip", "7z")


def read_plain(file: IO[bytes]) -> tuple[Traits, tuple[str, ...]]:
    """Its traits, and what is wrong with it."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    cursor = Cursor(iter(partial(file.read, CHUNK_SIZE), b""))
    start = cursor.peek(START_SIZE)
    format = format_of(start)
    try:
        if format in COMPRESSIONS:
            inner = _compressed_program(cursor.rest(), start)
            return Traits(format=format, programs=_binaries(inner)), ()
        if format == "zip":
            read_directory(file)
            return Traits(format=format), ()
        if _is_cut_off(format, cursor, size):
            raise StreamError("is cut off")
        program = read_program(cursor, size)
    except ArchiveError as error:
        return Traits(format=format), (f"it {error}" if type(error) is StreamError else str(error),)
    unsigned = program.unsigned if program else None
    return Traits(format=format, programs=_binaries(program), unsigned=unsigned), ()


def _is_cut_off(format: str, cursor: Cursor, size: int) -> bool:
    if format == "7z":
        header = cursor.peek(_SEVEN_ZIP.size)
        return len(header) < _SEVEN_ZIP.size or len(header) + sum(_SEVEN_ZIP.unpack(header)) > size
    return format == "rpm" and rpm.is_cut_off(cursor, size)


def _compressed_program(chunks: Iterator[bytes], start: bytes) -> Program | None:
    """Its size is known only at its end, so it is read as far as its headers."""
    expanded = streams.expanded(chunks, start)
    head = Cursor(expanded).peek(MAX_HEADERS)
    size = len(head)
    for chunk in expanded:
        size += len(chunk)
        limits.require_size(size, limits.MAX_EXPANDED, "the expanded size")
    return read_program(Cursor(iter([head])), len(head))


def _binaries(program: Program | None) -> tuple[Binary, ...]:
    if not (program and program.machines):
        return ()
    return (Binary(program.format, program.machines, program.system, "", program.has_payload),)
