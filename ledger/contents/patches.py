"""Line counts and unified diffs for the text members of two archives.

Work is bounded by counting bytes, lines and steps, never by the clock, so the same archives always
give the same result.
"""

import io
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from enum import Enum
from typing import IO

from msgspec import Struct

from ledger.contents.changes import MemberChange
from ledger.contents.limits import MIB, ArchiveError, describe_limit
from ledger.contents.lines import find_edits, unified
from ledger.contents.paths import shown
from ledger.contents.read import open_members

MAX_TEXT = 16 * MIB
MAX_LINES = 400_000
MAX_STEPS = 2_000_000
# For all the members of one archive, or of one pair, together.
MAX_TOTAL_TEXT = 64 * MIB
MAX_TOTAL_STEPS = 12_000_000
MAX_TOTAL_PATCHES = 16 * MIB

_PEEK = 8192
_EXHAUSTED = "lines not compared: the limit on text for one pair of archives was reached"


class _Unread(Enum):
    BINARY = "binary"
    LINK = "link"


class _Skipped(Struct, frozen=True):
    note: str


_Text = bytes | _Skipped | _Unread


class _Budget(Struct):
    steps: int
    patch_size: int


def with_patches(
    changes: Sequence[MemberChange], old: tuple[IO[bytes], str], new: tuple[IO[bytes], str]
) -> tuple[MemberChange, ...]:
    """`changes` with line counts and patches. Text that had to be left out says why in `note`."""
    # A note at this stage is about a link, which has no lines.
    sought = [change for change in changes if change.change != "renamed" and not change.note]
    in_old = [(one.old_path or one.path, one.old_size) for one in sought if one.change != "added"]
    in_new = [(one.path, one.new_size) for one in sought if one.change != "removed"]
    old_texts, new_texts = dict(_read_texts(old, in_old)), dict(_read_texts(new, in_new))
    budget = _Budget(MAX_TOTAL_STEPS, MAX_TOTAL_PATCHES)

    def describe(change: MemberChange) -> MemberChange:
        if change.change == "renamed" or change.note:
            return change
        before = b"" if change.change == "added" else old_texts[change.old_path or change.path]
        after = b"" if change.change == "removed" else new_texts[change.path]
        if isinstance(before, _Unread) or isinstance(after, _Unread):
            return change
        if isinstance(before, _Skipped):
            return replace(change, note=before.note)
        if isinstance(after, _Skipped):
            return replace(change, note=after.note)
        if change.change == "changed":
            return _with_patch(change, before, after, budget)
        return replace(change, lines_added=_count_lines(after), lines_removed=_count_lines(before))

    # Small members go first, so that a few large ones cannot use up the budget of all.
    order = sorted(range(len(changes)), key=lambda index: changes[index].new_size or 0)
    described = {index: describe(changes[index]) for index in order}
    return tuple(described[index] for index in range(len(changes)))


def _read_texts(
    archive: tuple[IO[bytes], str], members: Sequence[tuple[str, int | None]]
) -> Iterator[tuple[str, _Text]]:
    """One result for each of `members`, which are paths and sizes, in one pass."""
    sizes, uses = dict(members), Counter(path for path, _ in members)
    waiting = {path for path in sizes if uses[path] == 1}
    for path in sizes.keys() - waiting:
        yield path, _Skipped("lines not compared: the path is in the archive more than once")
    room = MAX_TOTAL_TEXT
    unread: _Text = _Unread.LINK
    try:
        for path, stream in open_members(*archive, waiting.__contains__) if waiting else ():
            text = _read_text(stream, sizes[path] or 0, room)
            room -= len(text) if isinstance(text, bytes) else 0
            yield path, text
            waiting.remove(path)
            if not waiting:
                break
    except ArchiveError as error:
        unread = _Skipped(f"lines not compared: {error}")
    for path in waiting:
        yield path, unread


def _read_text(stream: IO[bytes], size: int, room: int) -> _Text:
    start = stream.read(_PEEK)
    if b"\0" in start:
        return _Unread.BINARY
    if size > MAX_TEXT:
        return _Skipped(f"lines not compared: over the limit of {describe_limit(MAX_TEXT)}")
    if size > room:
        return _Skipped(_EXHAUSTED)
    text = start + stream.read(max(size - len(start), 0) + 1)
    if len(text) != size:
        return _Skipped("lines not compared: the member is not of the recorded size")
    return _Unread.BINARY if b"\0" in text else text


def _count_lines(text: bytes) -> int:
    return text.count(b"\n") + (bool(text) and not text.endswith(b"\n"))


def _with_patch(change: MemberChange, old: bytes, new: bytes, budget: _Budget) -> MemberChange:
    counts = _count_lines(old), _count_lines(new)
    if max(counts) > MAX_LINES:
        return replace(change, note=f"lines not compared: over the limit of {MAX_LINES:,} lines")
    if sum(counts) > budget.steps:
        return replace(change, note=_EXHAUSTED)
    budget.steps -= sum(counts)
    # Unlike splitlines, this ends a line at a line feed only, as diff does.
    old_lines, new_lines = io.BytesIO(old).readlines(), io.BytesIO(new).readlines()
    allowed = min(MAX_STEPS, budget.steps)
    edits, steps = find_edits(old_lines, new_lines, allowed)
    budget.steps -= steps
    if edits is None:
        tangled = f"lines not compared: matching them is over the limit of {MAX_STEPS:,} steps"
        return replace(change, note=tangled if allowed == MAX_STEPS else _EXHAUSTED)
    change = replace(
        change,
        lines_added=sum(edit.new_end - edit.new_start for edit in edits),
        lines_removed=sum(edit.old_end - edit.old_start for edit in edits),
    )
    hunks = b"".join(unified(old_lines, new_lines, edits))
    if len(hunks) > budget.patch_size:
        limit = describe_limit(MAX_TOTAL_PATCHES)
        return replace(change, note=f"patch left out: over the limit of {limit} for all patches")
    budget.patch_size -= len(hunks)
    old_name, new_name = shown(f"a/{change.old_path or change.path}"), shown(f"b/{change.path}")
    text = hunks.decode("utf-8", "backslashreplace")
    return replace(change, patch=f"--- {old_name}\n+++ {new_name}\n{text}")
