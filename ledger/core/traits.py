"""What a file really is, as noted while it was hashed. This is the stored format: docs/formats.md.

These are facts only. The judge holds them against the file's name, so that no bytes are needed.
"""

from msgspec import Struct


class Binary(Struct, frozen=True, omit_defaults=True, order=True):
    """Machine code. `path` is the first member of this kind, and empty for the file itself."""

    format: str
    machines: tuple[str, ...]
    """More than one for the slices of a Mach-O file."""
    system: str = ""
    """Where the header names one that the format does not imply."""
    python: str = ""
    """Of an extension module: the tag in its suffix, or else the Python DLL that it needs."""
    has_payload: bool = False
    """Data follows the program, as in an installer."""
    path: str = ""


class Package(Struct, frozen=True, omit_defaults=True):
    """What an archive's own metadata says. `kind` is wheel, sdist, npm, conda or deb."""

    kind: str
    project: str
    version: str
    tags: tuple[str, ...] = ()
    requires: tuple[str, ...] = ()
    requires_python: str = ""
    subdir: str = ""
    """The platform that a conda package is for."""


class Listed(Struct, frozen=True, omit_defaults=True):
    """One line of a checksum file."""

    name: str
    digests: dict[str, str]
    size: int | None = None


class Traits(Struct, frozen=True, kw_only=True, omit_defaults=True):
    format: str
    """What its first bytes show it to be."""
    unsigned: str | None = None
    """Of a PE, Mach-O or RPM file: a SHA-256 that code signing does not change."""
    package: Package | None = None
    modules: tuple[tuple[Binary, ...], ...] = ()
    """A wheel's extension modules, each with all its builds. Those that are alike come once."""
    programs: tuple[Binary, ...] = ()
    """One of each kind among the other binaries."""
    has_archives: bool = False
    """It holds archives, whose binaries were not seen."""
    macos: dict[str, str] = {}
    """By machine, the newest macOS that one of its binaries demands."""
    credentials: tuple[str, ...] = ()
    """The members that are named like a file of credentials."""
    same_but_for_case: tuple[str, ...] = ()
    """The first two members whose paths differ in letter case alone."""
    listed: tuple[Listed, ...] = ()
    """Of a checksum file."""
