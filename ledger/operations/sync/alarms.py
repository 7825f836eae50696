"""Saying what is wrong with a home, what this run did about it, and what is left to do."""

from collections.abc import Iterator, Set

from ledger.core.findings import Finding
from ledger.core.model import plural, some_of
from ledger.homes import layout
from ledger.operations.sync.give import Given
from ledger.operations.sync.holdings import Holdings

MAX_FILES_NAMED = 100
_MENDED = "so the next sync passes. Find out who or what changed the home"


def alarms(label: str, holdings: Holdings, here: Set[str], given: Given) -> Iterator[Finding]:
    """`here` is the part of what the home has lost that this copy holds."""
    lost = holdings.lost()
    for number, (path, fault) in enumerate(sorted(holdings.damage.items())):
        if seen := holdings.remembered.get(path):
            lost.difference_update(seen.ids)
        if number < MAX_FILES_NAMED:
            message = f"{path} in {label} is damaged: {fault}. {_cure(path, holdings, given)}"
            yield Finding("tampered", message, path, label)
    if (more := len(holdings.damage) - MAX_FILES_NAMED) > 0:
        yield Finding("tampered", f"{label} has {plural(more, 'more damaged file')}", None, label)
    if lost:
        yield Finding("tampered", _loss(label, holdings, lost, here, given), None, label)


def _cure(path: str, holdings: Holdings, given: Given) -> str:
    seen = holdings.remembered.get(path)
    if path in given.files:
        return f"This copy has written it anew, {_MENDED}"
    if path == layout.DATABASE:
        return "Restore it from a copy, or delete it once its batches are in packs"
    if not layout.digest_in(path):
        return f"Give it its name back, or move it out of {layout.PACKS}/"
    if seen and seen.stamp:
        return "This copy has what it held: ledger sync without --pull writes it anew"
    return (
        "Restore the file, or run ledger sync from a copy that has read it. Failing that, "
        "delete the file, and sync from the most complete copy"
    )


def _loss(label: str, holdings: Holdings, lost: Set[str], here: Set[str], given: Given) -> str:
    files = [path for path, seen in holdings.remembered.items() if not lost.isdisjoint(seen.ids)]
    evidence = (
        f"this copy saw in {some_of(files, 2)}"
        if files
        else f"its other batches cite ({some_of([each[:12] for each in lost], 3)})"
    )
    if not lost <= here:
        cure = (
            "What follows from it was not taken. Restore the missing packs, or run ledger sync "
            "from a copy that has them. If none is left, sync this copy to a new home"
        )
    elif given.files:
        cure = f"This copy has put it back, {_MENDED}"
    else:
        cure = "This copy has it: ledger sync without --pull puts it back"
    return f"{label} has lost history that {evidence}. {cure}"
