"""Finding out what a home holds, by reading the files that this copy has not read yet."""

import tempfile
from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path

from ledger.core.errors import LedgerError, TamperedError, file_errors
from ledger.homes import layout
from ledger.homes.protocol import Home, HomeFile
from ledger.operations.shared.context import Progress
from ledger.operations.sync.memory import Seen
from ledger.store import packs
from ledger.store.batches import Batch, Part, cited_lists, require_sound
from ledger.store.database import is_database, reading
from ledger.store.integrity import require_intact
from ledger.store.spool import Spool

MAX_LISTINGS = 10


class Holdings:
    """Parts are known by their ids, batches and lists alike."""

    def __init__(self, remembered: Mapping[str, Seen], parts: Spool[Part]) -> None:
        self.remembered = remembered
        self.files: dict[str, HomeFile] = {}
        self.contents: dict[str, tuple[str, ...]] = {}
        """Of the sound files."""
        self.damage: dict[str, str] = {}
        """What is wrong with each of the others."""
        self.parts = parts
        self.citations: dict[str, tuple[str, ...]] = {}
        """The parents and lists of each part that was read in this run."""
        self.batches: set[str] = set()
        """Which of those parts are batches."""

    def packed(self) -> set[str]:
        in_packs = (ids for path, ids in self.contents.items() if path != layout.DATABASE)
        return set(chain.from_iterable(in_packs))

    def held(self) -> set[str]:
        return self.packed().union(self.contents.get(layout.DATABASE, ()))

    def needed(self) -> set[str]:
        """The batches that were read and all that they cite, but no list that waits for a batch."""
        reached, waiting = set(self.batches), list(self.batches)
        while waiting:
            further = set(self.citations.get(waiting.pop(), ())) - reached
            reached |= further
            waiting += further
        return reached

    def lost(self) -> set[str]:
        """What was once seen in the home, or is cited there, and is in no sound file."""
        once_seen = (seen.ids for seen in self.remembered.values())
        return self.needed().union(*once_seen) - self.held()

    def read(self, home: Home, progress: Progress) -> None:
        # A listing is no snapshot: it can show a pack, yet miss one written just before it.
        for _ in range(MAX_LISTINGS):
            listed = {file.path: file for file in home.files()}
            changed = [file for path, file in listed.items() if self.files.get(path) != file]
            for path in self.files.keys() - listed.keys() | {file.path for file in changed}:
                self.contents.pop(path, None)
                self.damage.pop(path, None)
            self.files = listed
            unread = [file for file in changed if not self._is_known(file)]
            progress.start("Reading the home", len(unread))
            for file, data in home.read(unread):
                self._read_file(file, data)
                progress.advance(1)
            if not (changed and self.needed() - self.held()):
                return

    def _is_known(self, file: HomeFile) -> bool:
        """Settles the files that need not be read."""
        seen = self.remembered.get(file.path)
        if seen and file.stamp and seen.stamp == file.stamp:
            self.contents[file.path] = seen.ids
        elif file.path == layout.DATABASE:
            return False
        elif not layout.digest_in(file.path):
            self.damage[file.path] = "no pack has such a name"
        elif file.size > packs.MAX_SIZE:
            self.damage[file.path] = f"it is larger than {packs.MAX_SIZE // 2**20} MiB"
        else:
            return False
        return True

    def _read_file(self, file: HomeFile, data: bytes) -> None:
        digest = layout.digest_in(file.path)
        ids, citations, batches = [], {}, set()
        try:
            for part in packs.read_pack(data, digest) if digest else _parts_of_database(data):
                ids.append(part.id)
                if part.id not in self.citations:
                    self.parts[part.id] = part
                    citations[part.id] = tuple(cited_lists(part.lines))
                    if isinstance(part, Batch):
                        citations[part.id] += tuple(part.parents)
                        batches.add(part.id)
        except TamperedError as error:
            self.damage[file.path] = str(error)
        except LedgerError as error:
            raise type(error)(f"the home's {file.path} cannot be used: {error}") from error
        else:
            self.contents[file.path] = tuple(ids)
            self.citations |= citations
            self.batches |= batches


def _parts_of_database(data: bytes) -> Iterator[Part]:
    with tempfile.TemporaryDirectory(prefix="ledger-") as folder:
        copy = Path(folder, layout.DATABASE)
        with file_errors("write", copy):
            copy.write_bytes(data)
        try:
            if not is_database(copy):
                raise TamperedError("it is no database")
            with reading(copy, even_if_edited=True) as other:
                require_intact(other)
                for part in other.parts(other.batch_ids()):
                    require_sound(part)
                    yield part
        except LedgerError as error:
            raise type(error)(str(error).replace(str(copy), "it")) from error
