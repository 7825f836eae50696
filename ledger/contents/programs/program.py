"""What the readers of all formats give, and what they share."""

from msgspec import Struct

from ledger.contents.streams import Cursor
from ledger.core.meter import Meter

MAX_HEADERS = 2**20
MAX_SIGNATURE = 64 * 2**20


class Program(Struct, frozen=True, gc=False):
    """Without `machines` it says nothing about a platform, as a .NET assembly or firmware does."""

    format: str
    machines: tuple[str, ...] = ()
    system: str = ""
    has_payload: bool = False
    macos: tuple[tuple[str, str], ...] = ()
    """For each machine, the oldest macOS that it runs on."""
    unsigned: str | None = None
    """None where the signature is not at the end and well formed, and so could hide something."""


def masked_digest(cursor: Cursor, masked: bytes | bytearray, size: int, alignment: int) -> str:
    """Of the next `size` bytes, with `masked` for the first of them, and padded as signers do."""
    meter = Meter()
    meter.update(bytes(masked))
    cursor.read(len(masked))
    for piece in cursor.take(size - len(masked)):
        meter.update(piece)
    meter.update(bytes(-size % alignment))
    return meter.digests["sha256"]


def are_zeros(data: bytes) -> bool:
    return data.count(0) == len(data)
