"""Reading a program of any format, as its bytes go by."""

import struct

from ledger.contents.programs.elf import read_elf
from ledger.contents.programs.mach_o import read_mach_o
from ledger.contents.programs.pe import read_pe
from ledger.contents.programs.program import Program
from ledger.contents.programs.rpm import read_rpm
from ledger.contents.streams import Cursor
from ledger.core.formats import START_SIZE, format_of

_SIGNABLE = {"pe": read_pe, "mach-o": read_mach_o, "rpm": read_rpm}


def read_program(cursor: Cursor, size: int) -> Program | None:
    """None for anything else. It may leave the cursor anywhere, and never passes `size`."""
    start = cursor.peek(min(size, START_SIZE))
    format = format_of(start)
    try:
        if format in _SIGNABLE:
            return _SIGNABLE[format](cursor, size)
        if format == "elf":
            return read_elf(start)
    except struct.error:  # A header that ends too soon is none.
        return None
    return Program("wasm", ("wasm32",)) if format == "wasm" else None


def is_signable(format: str) -> bool:
    """Whether reading one takes all of its bytes."""
    return format in _SIGNABLE
