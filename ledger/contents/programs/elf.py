"""ELF, by its first 20 bytes."""

import struct

from ledger.contents.programs.program import Program

_EXECUTABLE, _SHARED = 2, 3
# By machine number: 32-bit big-endian, 32-bit little-endian, then the same for 64 bits.
_MACHINES = {
    3: (None, "i686", None, None),
    8: ("mips", "mipsle", "mips64", "mips64le"),
    20: ("ppc", None, None, None),
    21: (None, None, "ppc64", "ppc64le"),
    22: ("s390", None, "s390x", None),
    40: (None, "arm", None, None),
    43: (None, None, "sparc64", None),
    62: (None, None, None, "x86_64"),
    183: (None, None, None, "aarch64"),
    243: (None, "riscv32", None, "riscv64"),
    258: (None, None, None, "loongarch64"),
}
# Linux and several other systems leave this byte at zero.
_SYSTEMS = {2: "netbsd", 6: "solaris", 9: "freebsd", 12: "openbsd"}


def read_elf(start: bytes) -> Program:
    width, order, _, system, kind, machine = struct.unpack_from(
        "<4x4B8x2H" if start[5:6] == b"\1" else ">4x4B8x2H", start
    )
    name = machine in _MACHINES and _MACHINES[machine][2 * (width == 2) + (order == 1)]
    if not name or kind not in (_EXECUTABLE, _SHARED):
        return Program("elf")
    return Program("elf", (name,), _SYSTEMS.get(system, ""))
