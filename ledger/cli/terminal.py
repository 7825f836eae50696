"""Writing to the standard streams: colour and rich tables on a terminal, plain text in a pipe."""

import io
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from ledger.cli.page import Block, Line, Patch, Table, Tone, patch_lines, printable
from ledger.core.findings import EXIT_CODES

if TYPE_CHECKING:
    from rich.console import RenderableType

_STYLES: dict[Tone, str] = {
    "plain": "",
    "good": "green",
    "bad": "bold red",
    "unknown": "yellow",
    "faint": "dim",
    "heading": "bold",
}
_MAX_RICH_ROWS = 1000
"""Rich takes about a millisecond for a row."""
_MAX_PADDING = 120


def prepare_streams() -> None:
    """A name that the console's code page lacks is escaped, not a crash."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def write(text: str) -> None:
    try:
        sys.stdout.write(text)
        sys.stdout.flush()
    except BrokenPipeError:
        _drop_further_output()


def write_data(text: str) -> None:
    """Exact UTF-8 for a file or a pipe. On a terminal it is only to be read, so it is made safe."""
    if sys.stdout.isatty():
        write("".join(f"{printable(line)}\n" for line in text.splitlines()))
        return
    try:
        sys.stdout.buffer.write(text.encode())
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        _drop_further_output()


def is_redirected_to_file() -> bool:
    try:
        return stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode)
    except OSError:
        return False


def warn(text: str) -> None:
    sys.stderr.write(text)
    sys.stderr.flush()


def show(blocks: Iterable[Block]) -> None:
    if not sys.stdout.isatty():
        write("".join(f"{line}\n" for block in blocks for line in _plain(block)))
        return
    from rich.console import Console

    console = Console(highlight=False, markup=False, emoji=False)
    for block in blocks:
        console.print(_rich(block), soft_wrap=not _is_small_table(block))


def tone_of(state: str) -> Tone:
    if state in ("ok", "passed"):
        return "good"
    if state in ("unbuilt", "failed") or EXIT_CODES.get(state) == 1:
        return "bad"
    return "unknown" if state == "waived" or state in EXIT_CODES else "plain"


def _drop_further_output() -> None:
    """The reader has gone, as `head` does. The exit code still gives the verdict."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _plain(block: Block) -> Iterator[str]:
    if isinstance(block, Line):
        yield printable(block.text)
    elif isinstance(block, Patch):
        yield from patch_lines(block)
    else:
        rows = [list(map(printable, row)) for row in (block.headers, *block.rows)]
        widths = [min(max(map(len, column)), _MAX_PADDING) for column in zip(*rows, strict=True)]
        yield from ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _is_small_table(block: Block) -> bool:
    return isinstance(block, Table) and len(block.rows) <= _MAX_RICH_ROWS


def _rich(block: Block) -> "RenderableType":
    from rich import box, table
    from rich.text import Text

    if isinstance(block, Line):
        return Text(printable(block.text), _STYLES[block.tone])
    if isinstance(block, Patch):
        colours = {"+": "green", "-": "red", "@": "cyan"}
        return Text("\n").join(Text(line, colours.get(line[:1], "")) for line in patch_lines(block))
    if not _is_small_table(block):
        return Text("\n".join(_plain(block)))
    drawn = table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for header in block.headers:
        drawn.add_column(Text(printable(header)), overflow="fold")
    for row in block.rows:
        drawn.add_row(
            *(
                Text(printable(cell), _STYLES[tone_of(cell)] if block.of_states and column else "")
                for column, cell in enumerate(row)
            )
        )
    return drawn
