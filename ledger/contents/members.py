"""Measuring one member, and seeing what it is in the same pass."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

from msgspec import Struct

from ledger.contents.programs.program import Program
from ledger.contents.programs.read import read_program
from ledger.contents.streams import Cursor
from ledger.core.formats import PROGRAM_MARKS
from ledger.core.meter import Meter

_LONGEST_CLUE = 300
_PYTHON_DLL = re.compile(rb"python(3\d*t?)\.dll\0")


class Measured(Struct, frozen=True, gc=False):
    """`clues` are what the pattern of `clue_for` found in a program."""

    size: int
    digests: dict[str, str]
    program: Program | None = None
    clues: frozenset[bytes] = frozenset()


def clue_for(path: str) -> re.Pattern[bytes] | None:
    """For a wheel's member whose suffix leaves it open: what shows which Python it extends."""
    if not path.endswith((".so", ".pyd")):
        return None
    stem, _, suffix = path.rpartition("/")[2].partition(".")
    if suffix == "so" and stem.isidentifier() and stem.isascii() and len(stem) < 256:
        return re.compile(b"PyInit_%s" % stem.encode())
    return _PYTHON_DLL if suffix == "pyd" else None


def measure_member(
    chunks: Iterator[bytes],
    size: int,
    algorithms: Iterable[str] = (),
    clue: re.Pattern[bytes] | None = None,
) -> Measured:
    meter, first = Meter(algorithms), next(chunks, b"")
    # A tarball's member may begin just before the end of a chunk.
    while len(first) < 8 and (more := next(chunks, b"")):
        first += more
    if not first.startswith(PROGRAM_MARKS):
        meter.update(first)
        for chunk in chunks:
            meter.update(chunk)
        return Measured(meter.size, meter.digests)
    clues: set[bytes] = set()

    def metered() -> Iterator[bytes]:
        seam = b""
        for chunk in chain([first], chunks):
            meter.update(chunk)
            if clue:
                seam += chunk[:_LONGEST_CLUE]
                clues.update(clue.findall(seam), clue.findall(chunk))
                seam = chunk[-_LONGEST_CLUE:]
            yield chunk

    rest = metered()
    program = read_program(Cursor(rest), size)
    for _ in rest:
        pass
    return Measured(meter.size, meter.digests, program, frozenset(clues))
