"""Apple's programs. Signing adds one load command, and a blob at the end of the last segment."""

import struct
from collections.abc import Iterator

from ledger.contents.programs.program import (
    MAX_HEADERS,
    MAX_SIGNATURE,
    Program,
    are_zeros,
    masked_digest,
)
from ledger.contents.streams import Cursor
from ledger.core.formats import FAT_MARKS
from ledger.core.meter import sha256_hex

_MACHINES = {
    7: "i686",
    12: "arm",
    18: "ppc",
    0x1000007: "x86_64",
    0x100000C: "aarch64",
    0x1000012: "ppc64",
}
_RUNNABLE = (2, 6, 8)
"""A program, a library and a bundle, as against object files and debug symbols."""
_SEGMENTS = {0x1: "I", 0x19: "Q"}
_SIGNATURE, _MINIMUM_MACOS, _MINIMUM_IOS, _BUILD_VERSION = 0x1D, 0x24, 0x25, 0x32
_PLATFORMS = {1: "macos", 2: "ios", 7: "ios"}
_BLOB = struct.Struct(">3I")


def read_mach_o(cursor: Cursor, size: int) -> Program | None:
    is_fat = cursor.peek(4) in FAT_MARKS
    return _read_fat(cursor, size) if is_fat else _read_slice(cursor, size)


def _read_fat(cursor: Cursor, size: int) -> Program | None:
    mark, count = struct.unpack(">4sI", cursor.peek(8))
    row = struct.Struct(">2I2I4x" if mark == FAT_MARKS[0] else ">2I2Q8x")
    at = 8 + count * row.size
    rows = sorted(row.iter_unpack(cursor.peek(at)[8:]), key=lambda each: each[2])
    if len(rows) != count:
        return None
    cursor.read(at)
    slices: list[Program | None] = []
    is_gapless = True
    for _, _, offset, length in rows:
        if not at <= offset <= size - length:
            return Program("mach-o", _names(each[0] for each in rows))
        is_gapless &= all([*map(are_zeros, cursor.take(offset - at))])
        data = cursor.take(length)
        slices.append(_read_slice(Cursor(data), length))
        for _ in data:
            pass
        at = offset + length
    read = [each for each in slices if each]
    digests = [each.unsigned for each in read if each.unsigned]
    is_whole = is_gapless and at == size and len(digests) == count
    # Signing may reorder the slices, and aligns them anew.
    labelled = sorted(f"{r[0]} {r[1]} {each}\n" for r, each in zip(rows, digests, strict=False))
    return Program(
        "mach-o",
        tuple(sorted({machine for each in read for machine in each.machines})),
        next((each.system for each in read if each.system), ""),
        macos=tuple(pair for each in read for pair in each.macos),
        unsigned=sha256_hex("".join(labelled).encode()) if is_whole else None,
    )


def _names(machines: Iterator[int]) -> tuple[str, ...]:
    return tuple(sorted({_MACHINES[each] for each in machines if each in _MACHINES}))


def _read_slice(cursor: Cursor, size: int) -> Program | None:
    start = cursor.peek(28)
    order = ">" if start.startswith(b"\xfe\xed\xfa") else "<"
    mark, machine, _, kind, count, commands_size, _ = struct.unpack(f"{order}7I", start)
    if mark not in (0xFEEDFACE, 0xFEEDFACF):
        return None
    machines = _names(iter([machine])) if kind in _RUNNABLE else ()
    first = 32 if mark == 0xFEEDFACF else 28
    if first + commands_size > min(size, MAX_HEADERS):
        return Program("mach-o", machines)
    head = cursor.peek(first + commands_size)
    commands = _split(head[first:], count, order)
    system, minimum = _platform(commands, order)
    return Program(
        "mach-o",
        machines,
        system,
        macos=tuple((each, minimum) for each in machines if system == "macos"),
        unsigned=_unsigned(cursor, size, bytearray(head[:first]), commands, order),
    )


def _split(data: bytes, count: int, order: str) -> list[tuple[int, bytes]]:
    """Each load command with its type. None at all unless they fill `data` exactly."""
    commands, at = [], 0
    while at + 8 <= len(data):
        kind, length = struct.unpack_from(f"{order}2I", data, at)
        if length < 8:
            return []
        commands.append((kind, data[at : at + length]))
        at += length
    return commands if (at, len(commands)) == (len(data), count) else []


def _platform(commands: list[tuple[int, bytes]], order: str) -> tuple[str, str]:
    for kind, command in commands:
        if kind == _BUILD_VERSION:
            platform, version = struct.unpack_from(f"{order}2I", command, 8)
        elif kind in (_MINIMUM_MACOS, _MINIMUM_IOS):
            (version,) = struct.unpack_from(f"{order}I", command, 8)
            platform = 1 if kind == _MINIMUM_MACOS else 2
        else:
            continue
        return _PLATFORMS.get(platform, ""), f"{version >> 16}.{version >> 8 & 0xFF}"
    return "", ""


def _unsigned(
    cursor: Cursor, size: int, header: bytearray, commands: list[tuple[int, bytes]], order: str
) -> str | None:
    """The digest of a slice as if it had no signature, and its last segment no size."""
    signatures = [command for kind, command in commands if kind == _SIGNATURE]
    if [len(each) for each in signatures] not in ([], [16]):
        return None
    end, length = struct.unpack_from(f"{order}2I", signatures[0], 8) if signatures else (size, 0)
    kept, last_segment = [], (size + 1, 0)
    for kind, command in commands:
        if kind in _SEGMENTS and command[8:24].rstrip(b"\0") == b"__LINKEDIT":
            extent = struct.Struct(order + 4 * _SEGMENTS[kind])
            address, _, *last = extent.unpack_from(command, 24)
            last_segment = (last[0], last[1])
            masked = extent.pack(address, 0, last[0], 0)
            command = command[:24] + masked + command[24 + extent.size :]
        if kind != _SIGNATURE:
            kept.append(command)
    struct.pack_into(f"{order}2I", header, 16, len(kept), sum(map(len, kept)))
    head = b"".join([header, *kept, bytes(16 * len(signatures))])
    is_at_end = len(head) <= last_segment[0] <= end and sum(last_segment) == end + length == size
    if not is_at_end or length > MAX_SIGNATURE:
        return None
    digest = masked_digest(cursor, head, end, 16)
    return digest if not signatures or _is_signature(cursor.read(length)) else None


def _is_signature(data: bytes) -> bool:
    """An index of blobs that lie within it, with nothing around them but zeros."""
    if len(data) < _BLOB.size:
        return False
    mark, length, count = _BLOB.unpack_from(data)
    at = _BLOB.size + 8 * count
    if mark != 0xFADE0CC0 or not at <= length <= len(data):
        return False
    for offset in sorted(each for (each,) in struct.iter_unpack(">4xI", data[_BLOB.size : at])):
        if (
            offset < at
            or data[offset : offset + 2] != b"\xfa\xde"
            or not are_zeros(data[at:offset])
        ):
            return False
        at = offset + max(8, int.from_bytes(data[offset + 4 : offset + 8]))
    return at <= length and are_zeros(data[at:])
