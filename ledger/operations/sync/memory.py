"""What a copy remembers of a home: for each file, its stamp and the parts that were in it.

Only parts that the copy holds are remembered, so it can put back whatever it finds lost.
"""

from collections.abc import Mapping

from msgspec import Struct

from ledger.core.meter import sha256_hex
from ledger.homes.protocol import Home
from ledger.store.reader import Reader
from ledger.store.writer import Writer

_KIND = "file"


class Seen(Struct, frozen=True):
    """With an empty `stamp` the file is read again: some of it could not be taken."""

    stamp: str
    ids: tuple[str, ...]


def recall(reader: Reader, home: Home) -> dict[str, Seen]:
    notes = reader.home_notes(_key(home), _KIND)
    words = {path: note.split(" ") for path, note in notes.items()}
    return {path: Seen(stamp, tuple(ids)) for path, (stamp, *ids) in words.items()}


def remember(writer: Writer, home: Home, files: Mapping[str, Seen]) -> None:
    notes = {path: " ".join([seen.stamp, *seen.ids]) for path, seen in files.items()}
    writer.note_home(_key(home), _KIND, notes)


def _key(home: Home) -> str:
    """A digest, since the ledger may be published and the home may be a private path."""
    return sha256_hex(home.identity.encode(errors="backslashreplace"))[:16]
