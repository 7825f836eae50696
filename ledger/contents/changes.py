"""What differs between the members of two archives, from their digests alone."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Literal

from ledger.core.model import Member

VERSION_ONLY = "only the version in the path differs"
"""The note on renames that every new version brings, which a report may fold into a count."""

_VERSION = re.compile(r"[-_]v?\d.*", re.DOTALL)
_VERSIONED_FOLDERS = (".dist-info", ".data", ".egg-info")

_Key = Callable[[Member], Hashable]


@dataclass(frozen=True)
class MemberChange:
    """`path` is the new one, unless removed. `old_path` is set only where it differs."""

    path: str
    change: Literal["added", "removed", "changed", "renamed"]
    old_path: str | None = None
    old_size: int | None = None
    new_size: int | None = None
    lines_added: int | None = None
    lines_removed: int | None = None
    patch: str | None = None
    note: str | None = None


def compare_members(old: Sequence[Member], new: Sequence[Member]) -> tuple[MemberChange, ...]:
    """The differences, sorted by path. None at all means that the members are equal."""
    skip_top = _has_top_folder(old) and _has_top_folder(new)
    # From the surest evidence that two members are one to the weakest, with a rename's note.
    rounds: list[tuple[_Key, str | None]] = [
        (lambda member: (member.path, _content(member)), None),
        (lambda member: member.path, None),
        (lambda member: _versionless(member.path, skip_top), VERSION_ONLY),
        (lambda member: (member.path.rpartition("/")[2], _content(member)), None),
        # All empty files have the same bytes, which says nothing about where one went.
        (lambda member: _content(member) if member.size else object(), None),
    ]
    changes = []
    for key, rename_note in rounds:
        pairs, old, new = _pair(old, new, key)
        changes += [_change(*pair, rename_note) for pair in pairs if pair[0] != pair[1]]
    changes += [MemberChange(member.path, "removed", old_size=member.size) for member in old]
    changes += [MemberChange(member.path, "added", new_size=member.size) for member in new]
    return tuple(sorted(changes, key=lambda change: (change.path, change.change)))


def count_changes(changes: Sequence[MemberChange]) -> str:
    """As in `15 changed, 3 renamed`."""
    counts = Counter[str](each.change for each in changes)
    kinds = ("changed", "added", "removed", "renamed")
    return ", ".join(f"{counts[kind]:,} {kind}" for kind in kinds if counts[kind])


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
    old_path = old.path if old.path != new.path else None
    if _content(old) == _content(new):
        return MemberChange(new.path, "renamed", old_path, old.size, new.size, note=rename_note)
    note = None
    if old.type != new.type:
        note = f"its type changed from {old.type} to {new.type}"
    elif new.type != "file":
        note = "the link has another target"
    return MemberChange(new.path, "changed", old_path, old.size, new.size, note=note)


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
