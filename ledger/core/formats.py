"""The kinds of file: what a suffix promises, and what the first bytes show."""

import re

from ledger.core.names.kinds import kind_of
from ledger.core.names.variants import variant_of

START_SIZE = 512
"""How many bytes `format_of` needs."""

LFS_POINTER, WEB_PAGE, TEXT, OTHER = "lfs-pointer", "html", "text", "other"
UNREAD_CHECKSUMS = "unread-checksums"
"""Named like a checksum file, and in no form that is read."""
COMPRESSIONS = ("gzip", "bzip2", "xz", "lzma", "zstd")
PROGRAMS = ("elf", "pe", "mach-o", "wasm")

_MARKS = {
    "elf": (b"\x7fELF",),
    "pe": (b"MZ",),
    "mach-o": (b"\xcf\xfa\xed\xfe", b"\xce\xfa\xed\xfe", b"\xfe\xed\xfa\xce", b"\xfe\xed\xfa\xcf"),
    "wasm": (b"\0asm",),
    "zip": (b"PK\3\4", b"PK\5\6"),
    "gzip": (b"\x1f\x8b",),
    "bzip2": (b"BZh",),
    "xz": (b"\xfd7zXZ\0",),
    "lzma": (b"\x5d\0\0",),
    # The others begin a skippable frame, as pzstd does.
    "zstd": (b"\x28\xb5\x2f\xfd", *(bytes([0x50 + n]) + b"\x2a\x4d\x18" for n in range(16))),
    "7z": (b"7z\xbc\xaf\x27\x1c",),
    "ar": (b"!<arch>\n",),
    "rpm": (b"\xed\xab\xee\xdb",),
    "ole": (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",),
    "cab": (b"MSCF",),
    "adb": (b"ADB.", b"ADBd", b"ADBc"),
    "squashfs": (b"hsqs",),
    LFS_POINTER: (b"version https://git-lfs.", b"version https://hawser."),
}
FAT_MARKS = (b"\xca\xfe\xba\xbe", b"\xca\xfe\xba\xbf")
MAX_SLICES = 30
"""A Java class has the same mark, and its version, from 45 up, where the count would be."""
PROGRAM_MARKS = (*(mark for each in PROGRAMS for mark in _MARKS[each]), *FAT_MARKS, *_MARKS["rpm"])
_TELLING_MARKS = (*PROGRAM_MARKS, *_MARKS[LFS_POINTER])

_PROMISED = {
    suffix: formats
    for suffixes, formats in {
        "exe dll pyd efi": ("pe",),
        "dylib": ("mach-o",),
        "appimage": ("elf",),
        "wasm": ("wasm",),
        "msi msp msm": ("ole",),
        "cab": ("cab",),
        "msix msixbundle appx appxbundle ipa aab": ("zip",),
        "whl conda": ("zip",),
        "apk": ("zip", "gzip", "adb"),
        "deb udeb ddeb": ("ar",),
        "rpm": ("rpm",),
        "snap": ("squashfs",),
        "7z": ("7z",),
        "gem": ("tar",),
        "gz tgz crate": ("gzip",),
        "bz2 tbz tbz2": ("bzip2",),
        "xz txz": ("xz",),
        "lzma": ("lzma",),
        "zst zstd tzst": ("zstd",),
    }.items()
    for suffix in suffixes.split()
}
_BINARY_SUFFIXES = frozenset(
    {"dmg", "pkg", "iso", "img", "bin", "so", "a", "lib", "node", "pdf", "flatpak", "ipk", "run"}
)
"""These may be of several formats, though never a web page."""
_PAGE = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html|error>)", re.I)
_DESCRIPTIONS = {
    "elf": "an ELF program",
    "pe": "a Windows program",
    "mach-o": "a Mach-O program",
    "wasm": "WebAssembly",
    "ar": "an ar archive",
    "rpm": "an RPM package",
    "ole": "an OLE file",
    "tar": "an uncompressed tarball",
    LFS_POINTER: "a Git LFS pointer",
    WEB_PAGE: "a web page",
    TEXT: "plain text",
    OTHER: "data of no known format",
}


def format_of(start: bytes) -> str:
    # A tarball begins with a name, which may look like any other mark.
    if start[257:262] == b"ustar":
        return "tar"
    for name, marks in _MARKS.items():
        if start.startswith(marks):
            return name
    if start.startswith(FAT_MARKS) and 0 < int.from_bytes(start[4:8]) <= MAX_SLICES:
        return "mach-o"
    if _PAGE.match(start):
        return WEB_PAGE
    return TEXT if start.isascii() and b"\0" not in start else OTHER


def suffix_of(name: str) -> str:
    _, dot, suffix = name.rpartition(".")
    return suffix.lower() if dot else ""


def promised_by(name: str) -> tuple[str, ...]:
    """The formats that a file of this name may have. Empty if its suffix promises none."""
    return _PROMISED.get(suffix_of(name), ())


def is_named_as_compressed(name: str) -> bool:
    return not {*COMPRESSIONS, "zip", "7z", "rpm"}.isdisjoint(promised_by(name))


def belies(name: str, format: str) -> bool:
    """Whether a file of this format cannot be what its name says."""
    if promised := promised_by(name):
        return format not in promised
    return format == LFS_POINTER or (format == WEB_PAGE and _is_no_page(name))


def _is_no_page(name: str) -> bool:
    """Whether the name is that of an archive or a program. Without a suffix, it names a system."""
    suffix = suffix_of(name.rpartition("/")[2])
    if suffix in _BINARY_SUFFIXES or kind_of(name):
        return True
    return not suffix.isalpha() and "os" in variant_of(name.rpartition("/")[2])


def is_worth_noting(name: str, start: bytes) -> bool:
    """Quick, since it is asked of every file, and of most there is nothing to say."""
    if start.startswith(_TELLING_MARKS):
        return True
    if b"<" in start and _PAGE.match(start) and _is_no_page(name):
        return True
    return suffix_of(name) in _PROMISED and bool(start)


def describe_format(format: str) -> str:
    return _DESCRIPTIONS.get(format, f"a {format} file")
