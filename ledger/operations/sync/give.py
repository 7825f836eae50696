"""Adding to a home what it lacks, which also puts back what it has lost."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct, field

from ledger.core.errors import LedgerError, TamperedError
from ledger.homes import layout
from ledger.homes.protocol import Home, Upload
from ledger.operations.sync.holdings import Holdings
from ledger.operations.sync.memory import Seen, remember
from ledger.store.batches import Part, cited_lists
from ledger.store.database import reading, writing
from ledger.store.packs import MAX_SIZE, Pack, one_pack, packs_of, read_pack
from ledger.store.reader import Reader
from ledger.store.spool import Spool


class Given(Struct, frozen=True):
    batches: int = 0
    files: dict[str, Seen] = field(default_factory=dict)


def give(ledger: Path, home: Home, holdings: Holdings) -> Given:
    """Each pack follows all that it cites, so a home is whole wherever a writer is killed."""
    contents: dict[str, tuple[str, ...]] = {}
    with Spool[Upload]() as uploads:
        with reading(ledger) as reader:
            lacking = set(reader.batch_ids()) - holdings.packed()
            for pack in _packs(reader, holdings):
                _require_readable(pack, ledger)
                path = layout.pack_path(pack.digest)
                contents[path] = pack.ids
                uploads[path] = Upload(path, pack.data, mends=path in holdings.damage)
        if not contents:
            return Given()
        stamps = home.add(uploads[path] for path in contents)
    return Given(len(lacking), {path: Seen(stamps[path], ids) for path, ids in contents.items()})


def remember_given(ledger: Path, home: Home, given: Given) -> None:
    if given.files:
        with writing(ledger) as writer:
            remember(writer, home, given.files)


def _packs(reader: Reader, holdings: Holdings) -> Iterator[Pack]:
    there = holdings.packed()
    for path in sorted(holdings.damage.keys() & holdings.remembered.keys() - {layout.DATABASE}):
        pack = one_pack(_part(reader, each) for each in holdings.remembered[path].ids)
        if layout.pack_path(pack.digest) == path:
            there.update(pack.ids)
            yield pack
    # A home can lose a list and keep the batch that cites it.
    lost_lists = sorted(filter(reader.has_list, holdings.lost()))
    yield from packs_of(_absent_lists(reader, lost_lists, there))
    lacking = [each for each in reader.batch_ids() if each not in there]
    yield from packs_of(reader.parts(lacking, skip_lists=there))


def _part(reader: Reader, part_id: str) -> Part:
    return reader.batch(part_id) if reader.has_batch(part_id) else reader.item_list(part_id)


def _absent_lists(reader: Reader, list_ids: Iterable[str], there: set[str]) -> Iterator[Part]:
    """Each after the absent ones that it cites. They are added to `there`."""
    for list_id in list_ids:
        if list_id not in there:
            there.add(list_id)
            items = reader.item_list(list_id)
            yield from _absent_lists(reader, sorted(cited_lists(items.lines)), there)
            yield items


def _require_readable(pack: Pack, ledger: Path) -> None:
    """What enters a home stays there, and one bad pack would alarm every copy."""
    if len(pack.data) > MAX_SIZE:
        raise LedgerError(f"batch {pack.ids[-1]} is too large for a pack. Nothing was added")
    try:
        if tuple(part.id for part in read_pack(pack.data, pack.digest)) != pack.ids:
            raise TamperedError("a part is not what its id says")
    except TamperedError as error:
        raise TamperedError(
            f"{ledger} holds a damaged batch: {error}. Nothing was added. "
            "Run ledger audit on it. To rebuild it from the home, sync with a new --db"
        ) from error
