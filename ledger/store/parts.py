"""Batches and lists as JSON Lines, which is how they travel: in receipts, and in packs."""

from collections.abc import Iterable, Iterator
from itertools import islice

import msgspec

from ledger.core.entries import Count, Hex, canonical
from ledger.core.errors import TamperedError
from ledger.store.batches import (
    MALFORMED,
    Batch,
    ItemList,
    Part,
    joined,
    parse_header,
    require_sound,
)


class _ListHeader(msgspec.Struct):
    items: Count
    sha256: Hex


def encode_parts(parts: Iterable[Part]) -> Iterator[bytes]:
    """Whole lines, many to a piece."""
    for part in parts:
        if isinstance(part, Batch):
            yield part.header + b"\n"
        else:
            yield canonical(_ListHeader(len(part.lines), part.id)) + b"\n"
        yield from joined(part.lines)


def decode_parts(lines: Iterable[bytes]) -> Iterator[Part]:
    """One at a time, each verified."""
    # Canonical JSON has no raw line end or outer space, so dropping those changes no line.
    rest = filter(None, map(bytes.strip, lines))
    for header in rest:
        part: Part
        if header.startswith(b'{"items":'):
            part = _list(header, rest)
        else:
            part = Batch(header, list(islice(rest, parse_header(header).entries)))
        require_sound(part)
        yield part


def _list(header: bytes, rest: Iterator[bytes]) -> ItemList:
    try:
        stated = msgspec.json.decode(header, type=_ListHeader)
    except MALFORMED as error:
        raise TamperedError(f"the header of a list is malformed ({error})") from error
    items = ItemList(list(islice(rest, stated.items)))
    if items.id != stated.sha256:
        raise TamperedError(f"the items of list {stated.sha256} are not the ones that were written")
    return items
