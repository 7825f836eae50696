"""The pairs of a comparison. A change that several of them share is printed once."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from ledger.cli.output.page import Element, Line, Patch, Table, size_text
from ledger.contents.changes import FROM_SOURCE, VERSION_ONLY, MemberChange, count_changes
lazy from ledger.operations.diff.compare import Pair

_MOST_MOVES_LISTED = 10

_Shown = tuple[tuple[str, str, str], str | None]
"""A row of the table, and its patch."""


def pair_sections(pairs: Sequence[Pair], patches: bool) -> Iterator[Element]:
    holders: dict[Hashable, tuple[_Shown, list[int]]] = {}
    for number, pair in enumerate(pairs, 1):
        # Each archive may have a top folder that is named for its platform.
        has_top = len({each.path.partition("/")[0] for each in pair.members}) == 1
        for each in _listed(pair):
            row, patch = _row(each), each.patch if patches else None
            path = each.path.partition("/")[2] if has_top and "/" in each.path else each.path
            key = (row[0], path, row[2], patch and patch.split("\n", 2)[2])
            numbers = holders.setdefault(key, ((row, patch), []))[1]
            numbers += [] if number in numbers[-1:] else [number]
    groups: dict[tuple[int, ...], list[_Shown]] = defaultdict(list)
    for shown, numbers in holders.values():
        groups[tuple(numbers)].append(shown)
    shared = sorted((each for each in groups if each[1:]), key=lambda each: (-len(each), each))
    for number, pair in enumerate(pairs, 1):
        yield from _heading(pair, f"{number}. " if shared else "")
        yield from _changes(groups.get((number,), ()))
        yield from (
            Line(f"and {n:,} renamed, where {why}", "faint") for why, n in _folded(pair).items()
        )
    for several in shared:
        which = (
            f"all {len(pairs):,} pairs"
            if len(several) == len(pairs)
            else f"pairs {', '.join(map(str, several))}"
        )
        yield Line("")
        yield Line(f"Alike in {which}", "heading")
        yield from _changes(groups[several])


def _heading(pair: Pair, number: str) -> Iterator[Element]:
    yield Line("")
    yield Line(
        number + (pair.new if pair.old == pair.new else f"{pair.new} (was {pair.old})"), "heading"
    )
    sizes = f"{size_text(pair.old_size)} to {size_text(pair.new_size)} bytes"
    yield Line(f"{sizes}: a sharp change of size", "unknown") if pair.sharp else Line(sizes)
    if pair.repackaged:
        yield Line("repackaged: other bytes, but all members are the same")
    if pair.note:
        yield Line(pair.note, "faint")
    if pair.members:
        yield Line(f"Members: {count_changes(pair.members)}")


def _changes(changes: Sequence[_Shown]) -> Iterator[Element]:
    if changes:
        yield Table(("change", "member", "detail"), [row for row, _ in changes])
    yield from (Patch(patch) for _, patch in changes if patch)


def _folded(pair: Pair) -> dict[str, int]:
    """The moves that are only counted, by their note."""
    counts = {why: sum(e.note == why for e in pair.members) for why in (VERSION_ONLY, FROM_SOURCE)}
    return {why: count for why, count in counts.items() if count > _MOST_MOVES_LISTED}


def _listed(pair: Pair) -> list[MemberChange]:
    folded = _folded(pair)
    return [each for each in pair.members if each.note not in folded]


def _row(member: MemberChange) -> tuple[str, str, str]:
    if member.change == "renamed":
        detail = f"from {member.old_path}"
    elif member.lines_added is not None:
        detail = f"+{member.lines_added} -{member.lines_removed}"
    else:
        sizes = (size for size in (member.old_size, member.new_size) if size is not None)
        detail = " to ".join(map(size_text, sizes)) + " bytes"
    if member.old_mode:
        detail += f", mode {member.old_mode} to {member.new_mode}"
    is_remark = member.note and member.change != "renamed"
    return member.change, member.path, f"{detail} ({member.note})" if is_remark else detail
