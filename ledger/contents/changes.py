"""What differs between the members of two archives, from their digests alone."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Literal

from ledger.core.model import Member, plural

VERSION_ONLY = "only the version in the path differs"
"""The note on renames that every new version brings, which a report may fold into a count."""

FROM_SOURCE = "only its place in the source tree differs"
MODE_ONLY = "only the mode differs"
SHARP_RATIO = 1.25
SHARP_BYTES = 1024

_ADDED_FIRST = ("added", "changed", "removed", "renamed")
_VERSION = re.compile(r"[-_]v?\d.*", re.DOTALL)
_VERSIONED_FOLDERS = (".dist-info", ".data", ".egg-info")

_WHEEL_FILE = re.compile(r"[^/]+\.dist-info/WHEEL")
_DEEPEST_ROOT = 4

_path = attrgetter("path")
_Key = Callable[[Member], Hashable]


@dataclass(frozen=True)
class MemberChange:
    """`path` is the new one, unless removed. `old_path` and the modes are set where they differ."""

    path: str
    change: Literal["added", "removed", "changed", "renamed"]
    old_path: str | None = None
    old_size: int | None = None
    new_size: int | None = None
    lines_added: int | None = None
    lines_removed: int | None = None
    patch: str | None = None
    note: str | None = None
    old_mode: str | None = None
    new_mode: str | None = None


def compare_members(old: Sequence[Member], new: Sequence[Member]) -> tuple[MemberChange, ...]:
    """The differences, sorted by path. None at all means that the members are equal."""
    skip_top = _has_top_folder(old) and _has_top_folder(new)
    source_root = _source_root(old, new)
    shared = set(old).intersection(new)
    if len(set(map(_path, old))) == len(old) and len(set(map(_path, new))) == len(new):
        old, new = ([each for each in side if each not in shared] for side in (old, new))
    # From the surest evidence that two members are one to the weakest, with a rename's note.
    rounds: list[tuple[_Key, str | None]] = [
        (lambda member: (member.path, _content(member)), None),
        (lambda member: member.path, None),
        (lambda member: _versionless(member.path, skip_top), VERSION_ONLY),
        (lambda member: _in_wheel(member.path, source_root), FROM_SOURCE),
        (lambda member: (member.path.rpartition("/")[2], _content(member)), None),
        # All empty files have the same bytes, which says nothing about where one went.
        (lambda member: _content(member) if member.size else object(), None),
    ]
    changes = []
    for key, rename_note in rounds:
        pairs, old, new = _pair(old, new, key)
        changes += [_change(*pair, rename_note) for pair in pairs if _differ(*pair)]
    changes += [MemberChange(member.path, "removed", old_size=member.size) for member in old]
    changes += [MemberChange(member.path, "added", new_size=member.size) for member in new]
    return tuple(sorted(changes, key=lambda change: (change.path, change.change)))


def count_changes(changes: Sequence[MemberChange]) -> str:
    """As in `15 changed, 3 renamed`."""
    counts = Counter[str](each.change for each in changes)
    kinds = ("changed", "added", "removed", "renamed")
    return ", ".join(f"{counts[kind]:,} {kind}" for kind in kinds if counts[kind])


def changes_in_words(old: Sequence[Member], new: Sequence[Member], most: int) -> str:
    """Added ones first, and of those the ones that Python runs at every start."""
    changes = compare_members(old, new)
    if not changes:
        return "it was repackaged: all of its members are the same"
    listed = [each for each in changes if each.note != VERSION_ONLY]
    listed.sort(key=lambda e: (_ADDED_FIRST.index(e.change), not e.path.endswith(".pth")))
    shown = ", ".join(map(_in_words, listed[:most]))
    more = ", ..." if len(listed) > most else ""
    return f"it differs in {plural(len(listed), 'member')}{': ' if shown else ''}{shown}{more}"


def _in_words(change: MemberChange) -> str:
    mode = f" (mode {change.old_mode} to {change.new_mode})" if change.old_mode else ""
    return f"{change.path} {change.change}{mode}"


def is_sharp(old_size: int | None, new_size: int | None) -> bool:
    if old_size is None or new_size is None:
        return False
    smaller, larger = sorted((old_size, new_size))
    return larger >= SHARP_RATIO * smaller and larger - smaller >= SHARP_BYTES


def _differ(old: Member, new: Member) -> bool:
    return (old.path, _content(old)) != (new.path, _content(new)) or bool(_modes(old, new))


def _modes(old: Member, new: Member) -> dict[str, str]:
    """Only where both are known, and differ."""
    if old.mode is None or new.mode is None or old.mode == new.mode or old.type != new.type:
        return {}
    return {"old_mode": f"{old.mode:o}", "new_mode": f"{new.mode:o}"}


def _content(member: Member) -> tuple[str, int, str]:
    return member.type, member.size, member.sha256


def _pair(
    old: Sequence[Member], new: Sequence[Member], key: _Key
) -> tuple[list[tuple[Member, Member]], list[Member], list[Member]]:
    """Pairs with equal keys, then the old and the new members that are left."""
    # Sorted, so that the result does not depend on the order within an archive.
    waiting: defaultdict[Hashable, deque[Member]] = defaultdict(deque)
    for member in sorted(old, key=lambda member: member.path):
        waiting[key(member)].append(member)
    pairs, unpaired = [], []
    for member in sorted(new, key=lambda member: member.path):
        if candidates := waiting.get(key(member)):
            pairs.append((candidates.popleft(), member))
        else:
            unpaired.append(member)
    return pairs, [member for members in waiting.values() for member in members], unpaired


def _change(old: Member, new: Member, rename_note: str | None) -> MemberChange:
    old_path, modes = old.path if old.path != new.path else None, _modes(old, new)
    note = None
    if _content(old) == _content(new):
        # A build sets modes of its own.
        if old_path and (not modes or rename_note == FROM_SOURCE):
            return MemberChange(new.path, "renamed", old_path, old.size, new.size, note=rename_note)
        note = MODE_ONLY
    elif old.type != new.type:
        note = f"its type changed from {old.type} to {new.type}"
    elif new.type != "file":
        note = "the link has another target"
    change = MemberChange(new.path, "changed", old_path, old.size, new.size, note=note)
    return replace(change, old_mode=modes.get("old_mode"), new_mode=modes.get("new_mode"))


def _source_root(old: Sequence[Member], new: Sequence[Member]) -> dict[str, str]:
    """Where one side is a wheel and the other is not: the source's path of each top name."""
    wheels = [
        any(_WHEEL_FILE.fullmatch(each.path) for each in side if each.path.endswith("/WHEEL"))
        for side in (old, new)
    ]
    if wheels[0] == wheels[1]:
        return {}
    wheel, source = (old, new) if wheels[0] else (new, old)
    paths = set(map(_path, wheel))
    votes: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for parts in (each.path.split("/") for each in source):
        for depth in range(1, min(len(parts), _DEEPEST_ROOT + 1)):
            if "/".join(parts[depth:]) in paths:
                votes[parts[depth]]["/".join(parts[:depth])] += 1
    best = {
        top: min(e, key=lambda root: (-e[root], root.count("/"), root)) for top, e in votes.items()
    }
    return {f"{root}/{top}": top for top, root in best.items()}


def _in_wheel(path: str, source_root: dict[str, str]) -> str:
    parts = path.split("/") if source_root else []
    for depth in range(2, min(len(parts), _DEEPEST_ROOT + 1) + 1):
        if top := source_root.get("/".join(parts[:depth])):
            return "/".join([top, *parts[depth:]])
    return path


def _has_top_folder(members: Sequence[Member]) -> bool:
    if not members:
        return False
    top = members[0].path.partition("/")[0] + "/"
    return all(member.path.startswith(top) for member in members)


def _versionless(path: str, skip_top: bool) -> str:
    parts = path.split("/")
    for index, part in enumerate(parts):
        is_folder = index < len(parts) - 1
        if part.endswith(_VERSIONED_FOLDERS if is_folder else ".egg-info"):
            stem, _, suffix = part.rpartition(".")
            # Build tools have changed how they spell the project here.
            parts[index] = f"{stem.partition('-')[0].lower().replace('.', '_')}.{suffix}"
        elif index == 0 and is_folder:
            parts[0] = _VERSION.sub("-", part)
    return "/".join(parts[1:] if skip_top else parts)
