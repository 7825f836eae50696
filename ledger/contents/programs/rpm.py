"""RPM packages. Signing rewrites only the header that follows the first 96 bytes."""

import struct

from ledger.contents.programs.program import MAX_HEADERS, Program
from ledger.contents.streams import Cursor
from ledger.core.meter import Meter

_LEAD = 96
_HEADER = struct.Struct(">8s2I")
_MARK = b"\x8e\xad\xe8\x01\0\0\0\0"
_ENTRY = struct.Struct(">4I")
_SIGNATURE_TAGS = frozenset({62, *range(256, 300), *range(999, 1010)})
_SIZE_TAGS = {1000: 4, 270: 8}


def read_rpm(cursor: Cursor, size: int) -> Program | None:
    end, entries, _ = _signature_header(cursor, size)
    if not entries or not entries.keys() <= _SIGNATURE_TAGS:
        return None
    meter = Meter()
    meter.update(cursor.read(end)[:_LEAD])
    for piece in cursor.take(size - end):
        meter.update(piece)
    return Program("rpm", unsigned=meter.digests["sha256"])


def is_cut_off(cursor: Cursor, size: int) -> bool:
    """The signature header says how much follows it. From RPM 6 on it need not."""
    try:
        end, entries, data = _signature_header(cursor, size)
    except struct.error:
        return True
    spans = ((entries[tag], width) for tag, width in _SIZE_TAGS.items() if tag in entries)
    stated = (int.from_bytes(data[at : at + width]) for at, width in spans)
    return end + max(stated, default=0) > size


def _signature_header(cursor: Cursor, size: int) -> tuple[int, dict[int, int], bytes]:
    """Where it ends, the offset of each tag's value, and the values. No tags if it is malformed."""
    start = _LEAD + _HEADER.size
    mark, count, data_size = _HEADER.unpack_from(cursor.peek(start), _LEAD)
    data_at = start + count * _ENTRY.size
    end = data_at + data_size + -data_size % 8
    if mark != _MARK or end > min(size, MAX_HEADERS):
        return end if mark == _MARK else 0, {}, b""
    head = cursor.peek(end)
    entries = {tag: offset for tag, _, offset, _ in _ENTRY.iter_unpack(head[start:data_at])}
    return end, entries if max(entries.values(), default=0) < data_size else {}, head[data_at:]
