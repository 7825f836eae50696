"""Writing to the standard streams: colour and rich tables on a terminal, plain text in a pipe."""

import io
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

lazy from rich import box, table
lazy from rich.console import Console, RenderableType
lazy from rich.text import Text

from ledger.cli.output.page import Element, Line, Patch, Table, Tone, patch_lines, printable
from ledger.core.errors import LedgerError
lazy from ledger.core.findings import tone_of

_STYLES: dict[Tone, str] = {
    "plain": "",
    "good": "green",
    "bad": "bold red",
    "unknown": "yellow",
    "waived": "yellow",
    "faint": "dim",
    "heading": "bold",
}
_MAX_RICH_ROWS = 1000
"""Rich takes about a millisecond for a row."""
_MAX_PADDING = 120


def prepare_streams() -> None:
    """A name that the console's code page lacks is escaped, not a crash."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # The caller has closed it.
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8"))  # noqa: SIM115
    if isinstance(getattr(sys.stdout, "buffer", None), io.RawIOBase):
        # Unbuffered, Python drops whatever a full disk did not take, and says nothing.
        sys.stdout = open(sys.stdout.fileno(), "w", encoding=sys.stdout.encoding, closefd=False)  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def write(text: str) -> None:
    with _output():
        sys.stdout.write(text)


def write_data(text: str) -> None:
    """Exact UTF-8 for a file or a pipe. On a terminal it is only to be read, so it is made safe."""
    if sys.stdout.isatty():
        write("".join(f"{printable(line)}\n" for line in text.splitlines()))
        return
    with _output():
        sys.stdout.buffer.write(text.encode())


@contextmanager
def _output() -> Iterator[None]:
    try:
        yield
        sys.stdout.flush()
    except OSError as error:
        _discard(sys.stdout)
        # A reader that has gone, as `head` does, changes no verdict.
        if not isinstance(error, BrokenPipeError):
            raise LedgerError(
                f"cannot write the output, which is cut short: {error.strerror}"
            ) from error


def flush_streams() -> None:
    """Python would change the exit code to 120 if its own last flush failed."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            _discard(stream)


def _discard(stream: TextIO) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def is_redirected_to_file() -> bool:
    try:
        return stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode)
    except OSError:
        return False


def warn(text: str) -> None:
    with suppress(OSError):  # There is nowhere left to say so, and the exit code still tells.
        sys.stderr.write(text)
        sys.stderr.flush()


def show(elements: Iterable[Element]) -> None:
    if not sys.stdout.isatty():
        write("".join(f"{line}\n" for element in elements for line in _plain(element)))
        return
    console = Console(highlight=False, markup=False, emoji=False)
    for element in elements:
        console.print(_rich(element), soft_wrap=not _is_small_table(element))


def _plain(element: Element) -> Iterator[str]:
    if isinstance(element, Line):
        yield printable(element.text)
    elif isinstance(element, Patch):
        yield from patch_lines(element)
    else:
        rows = [list(map(printable, row)) for row in (element.headers, *element.rows)]
        widths = [min(max(map(len, column)), _MAX_PADDING) for column in zip(*rows, strict=True)]
        yield from ("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows)


def _is_small_table(element: Element) -> bool:
    return isinstance(element, Table) and len(element.rows) <= _MAX_RICH_ROWS


def _rich(element: Element) -> RenderableType:
    if isinstance(element, Line):
        return Text(printable(element.text), _STYLES[element.tone])
    if isinstance(element, Patch):
        colours = {"+": "green", "-": "red", "@": "cyan"}
        return Text("\n").join(
            Text(line, colours.get(line[:1], "")) for line in patch_lines(element)
        )
    if not _is_small_table(element):
        return Text("\n".join(_plain(element)))
    drawn = table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for header in element.headers:
        drawn.add_column(Text(printable(header)), overflow="fold")
    for row in element.rows:
        drawn.add_row(
            *(
                Text(printable(cell), _STYLES[tone_of(cell)] if column in element.states else "")
                for column, cell in enumerate(row)
            )
        )
    return drawn
