"""Windows programs. Signing sets a checksum and one directory entry, and appends a table."""

import struct

from ledger.contents.programs.program import MAX_SIGNATURE, Program, are_zeros, masked_digest
from ledger.contents.streams import Cursor

_HEADERS = 64 * 1024
_MACHINES = {
    0x14C: "i686",
    0x1C4: "arm",
    0x8664: "x86_64",
    0xA641: "aarch64",
    0xA64E: "aarch64",
    0xAA64: "aarch64",
}
_DIRECTORIES_AT = {0x10B: 96, 0x20B: 112}
_CERTIFICATES, _DOTNET = 4, 14
_EFI_SUBSYSTEMS = range(10, 14)
_RUNS_ANYWHERE = b"MZqFpD"
"""An Actually Portable Executable is also a program for Linux and macOS."""
_CERTIFICATE = struct.Struct("<IHH")
_SIGNED_DATA = (0x200, 2)


def read_pe(cursor: Cursor, size: int) -> Program | None:
    head = bytearray(cursor.peek(min(size, _HEADERS)))
    (at,) = struct.unpack_from("<I", head, 60)
    mark, machine, sections, symbols_at, optional_size = struct.unpack_from("<4s2H4xI4xH", head, at)
    optional = at + 24
    width, subsystem = struct.unpack_from("<H66xH", head, optional)
    if mark != b"PE\0\0" or width not in _DIRECTORIES_AT:
        return None
    directories = optional + _DIRECTORIES_AT[width]
    (count,) = struct.unpack_from("<I", head, directories - 4)

    def directory(number: int) -> tuple[int, ...]:
        return (
            struct.unpack_from("<2I", head, directories + 8 * number) if number < count else (0, 0)
        )

    table = optional + optional_size
    spans = (struct.unpack_from("<16x2I", head, table + 40 * each) for each in range(sections))
    end = max([table + 40 * sections, *(start + length for length, start in spans if length)])
    signature_at, signature_size = directory(_CERTIFICATES)
    is_neutral = directory(_DOTNET)[0] or subsystem in _EFI_SUBSYSTEMS
    name = None if is_neutral or head.startswith(_RUNS_ANYWHERE) else _MACHINES.get(machine)
    program_size = signature_at if signature_size else size
    entry = directories + 8 * _CERTIFICATES
    unsigned = None
    if count > _CERTIFICATES and max(end, entry + 8) <= program_size == size - signature_size:
        head[optional + 64 : optional + 68] = bytes(4)
        head[entry : entry + 8] = bytes(8)
        digest = masked_digest(cursor, head[: entry + 8], program_size, 8)
        if signature_size <= MAX_SIGNATURE and _is_certificate_table(cursor.read(signature_size)):
            unsigned = digest
    has_payload = not symbols_at and program_size - end >= 8
    return Program("pe", (name,) if name else (), has_payload=has_payload, unsigned=unsigned)


def _is_certificate_table(table: bytes) -> bool:
    """Each entry is one DER value, with nothing after it but padding."""
    at = 0
    while at < len(table):
        if len(table) - at < _CERTIFICATE.size + 2:
            return False
        length, *kind = _CERTIFICATE.unpack_from(table, at)
        value = at + _CERTIFICATE.size
        digits = table[value + 1] - 0x80
        if tuple(kind) != _SIGNED_DATA or table[value] != 0x30 or not 0 < digits <= 4:
            return False
        end = value + 2 + digits + int.from_bytes(table[value + 2 : value + 2 + digits])
        following = at + length + -length % 8
        if not (end <= at + length <= len(table) and are_zeros(table[end:following])):
            return False
        at = following
    return True
