"""The shortest line diff of two texts within a budget of steps, and its unified form.

`difflib` would not do: its time has no bound, and its counts are often above those of `diff`.
"""

from array import array
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_CONTEXT = 3


class Edit(NamedTuple):
    """`old[old_start:old_end]` becomes `new[new_start:new_end]`."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


def find_edits(
    old: Sequence[bytes], new: Sequence[bytes], budget: int
) -> tuple[list[Edit] | None, int]:
    """The edits, or None if finding them takes more than `budget` steps; and the steps taken."""
    # A line that only one side has is in no match. Without those, most searches are short.
    shared = set(old) & set(new)
    old_kept = [index for index, line in enumerate(old) if line in shared]
    new_kept = [index for index, line in enumerate(new) if line in shared]
    matches, steps = _match([old[i] for i in old_kept], [new[i] for i in new_kept], budget)
    if matches is None:
        return None, steps
    edits = []
    old_at = new_at = 0
    for x, y in [*((old_kept[x], new_kept[y]) for x, y in matches), (len(old), len(new))]:
        if x > old_at or y > new_at:
            edits.append(Edit(old_at, x, new_at, y))
        old_at, new_at = x + 1, y + 1
    return edits, steps


def unified(old: Sequence[bytes], new: Sequence[bytes], edits: list[Edit]) -> Iterator[bytes]:
    """The hunks, as `diff -u` writes them."""
    hunks: list[list[Edit]] = []
    for edit in edits:
        if hunks and edit.old_start - hunks[-1][-1].old_end <= 2 * _CONTEXT:
            hunks[-1].append(edit)
        else:
            hunks.append([edit])
    for hunk in hunks:
        first, last = hunk[0], hunk[-1]
        before, after = min(_CONTEXT, first.old_start), min(_CONTEXT, len(old) - last.old_end)
        old_range = _range(first.old_start - before, last.old_end + after)
        new_range = _range(first.new_start - before, last.new_end + after)
        yield b"@@ -%b +%b @@\n" % (old_range, new_range)
        at = first.old_start - before
        for edit in hunk:
            yield from _marked(b" ", old[at : edit.old_start])
            yield from _marked(b"-", old[edit.old_start : edit.old_end])
            yield from _marked(b"+", new[edit.new_start : edit.new_end])
            at = edit.old_end
        yield from _marked(b" ", old[at : at + after])


def _match(
    old: list[bytes], new: list[bytes], budget: int
) -> tuple[list[tuple[int, int]] | None, int]:
    """Myers's greedy search for a longest common subsequence.

    `rows[d][i]` is how far into `old` a path gets with `d` edits, of which `i` are removals.
    """
    rows: list[array[int]] = []
    old_size, new_size, steps = len(old), len(new), 0
    while True:
        edits, row = len(rows), array("i")
        for removals in range(edits + 1):
            x = start = _last_edit(rows[-1], removals)[1] if edits else 0
            y = x + edits - 2 * removals
            while x < old_size and y < new_size and old[x] == new[y]:
                x += 1
                y += 1
            steps += 1 + x - start
            if x >= old_size and y >= new_size:
                return _trace_back(rows, removals, x), steps
            if steps > budget:
                return None, steps
            row.append(x)
        rows.append(row)


def _last_edit(previous: array[int], removals: int) -> tuple[int, int]:
    """The place in the previous row that the best path comes from, and where its edit leads."""
    if removals == 0 or (removals < len(previous) and previous[removals - 1] < previous[removals]):
        return removals, previous[removals]
    return removals - 1, previous[removals - 1] + 1


def _trace_back(rows: list[array[int]], removals: int, end: int) -> list[tuple[int, int]]:
    matches: list[tuple[int, int]] = []
    for edits in range(len(rows), 0, -1):
        shift = edits - 2 * removals
        removals, start = _last_edit(rows[edits - 1], removals)
        matches += [(x, x + shift) for x in range(end - 1, start - 1, -1)]
        end = rows[edits - 1][removals]
    matches += [(x, x) for x in range(end - 1, -1, -1)]
    return matches[::-1]


def _range(start: int, end: int) -> bytes:
    if end - start == 1:
        return b"%d" % end
    return b"%d,%d" % (start + 1 if end > start else start, end - start)


def _marked(mark: bytes, lines: Sequence[bytes]) -> Iterator[bytes]:
    for line in lines:
        yield mark + line + (b"" if line.endswith(b"\n") else b"\n\\ No newline at end of file\n")
