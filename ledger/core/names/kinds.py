"""Which files are archives, by name alone."""

from typing import Literal

Kind = Literal["wheel", "zip", "tar", "conda", "deb"]

_ZIPS = ("zip", "jar", "war", "ear", "aar", "egg", "nupkg", "snupkg", "vsix", "xpi")
_TARS = ("tar", "tgz", "tbz", "tbz2", "txz", "tzst", "crate")
_COMPRESSIONS = frozenset({"gz", "bz2", "xz", "lzma", "zst", "zstd"})
_KINDS: dict[str, Kind] = {
    "whl": "wheel",
    "conda": "conda",
    **dict.fromkeys(("deb", "udeb", "ddeb"), "deb"),
    **dict.fromkeys(_ZIPS, "zip"),
    **dict.fromkeys(_TARS, "tar"),
}


def kind_of(name: str) -> Kind | None:
    """The kind of archive that a file's suffix promises, in any letter case."""
    stem, dot, suffix = name.lower().rpartition(".")
    if suffix in _COMPRESSIONS:
        return "tar" if stem.endswith(".tar") else None
    return _KINDS.get(suffix) if dot else None
