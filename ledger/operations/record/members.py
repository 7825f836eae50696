"""The members of archives, as the entries and lists that record them."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

from ledger.core.entries import ArchiveEntry, canonical
from ledger.core.items import MemberItem
from ledger.core.model import PLAIN_MODE, Member, Members
from ledger.store.batches import ItemList
from ledger.store.reader import Reader
lazy from ledger.contents.read import Contents


def archive_entries(archives: Mapping[str, Contents], store: Reader | None) -> list[ArchiveEntry]:
    """For the archives whose members the ledger does not have yet."""
    return [
        ArchiveEntry(sha256=digest, complete=contents.complete, list=_listed(contents).id)
        for digest, contents in sorted(archives.items())
        if not (store and (known := store.archive(digest))) or _adds_to(known, contents)
    ]


def _adds_to(known: ArchiveEntry, contents: Contents) -> bool:
    """Format 1 has no list, and knew no modes."""
    return (contents.complete, True) > (known.complete, bool(known.list))


def members_in(archives: Mapping[str, Contents]) -> Members:
    """For judging what is not in a ledger."""
    return {digest: each.members for digest, each in archives.items() if each.complete}.get


def member_lists(
    archives: Mapping[str, Contents], entries: Sequence[ArchiveEntry]
) -> Iterator[ItemList]:
    """Made anew one at a time, since all of a large release's would not fit in memory."""
    for entry in {each.list: each for each in entries}.values():
        yield _listed(archives[entry.sha256])


def _listed(contents: Contents) -> ItemList:
    return ItemList(list(map(_line, contents.members)))


@lru_cache(maxsize=2**15)
def _line(member: Member) -> bytes:
    """Most members are the same in every wheel of a release."""
    # msgspec leaves out a default only if it is that very object.
    mode = member.mode if member.mode and member.mode != PLAIN_MODE else PLAIN_MODE
    return canonical(
        MemberItem(member.path, member.size, member.type, member.sha256, mode, member.unsigned)
    )
