"""The names of conda packages: `SUBDIR/NAME-VERSION-BUILD.conda`, or `.tar.bz2`."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ledger.core.names.words import platform_in

_PLATFORMS = {
    "emscripten": "wasm32",
    "freebsd": "64",
    "linux": "32 64 aarch64 armv6l armv7l ppc64 ppc64le riscv64 s390x",
    "osx": "64 arm64",
    "wasi": "wasm32",
    "win": "32 64 arm64",
    "zos": "z",
}
SUBDIRS = ("noarch", *(f"{os}-{arch}" for os, each in _PLATFORMS.items() for arch in each.split()))
"""All that conda knows."""
SUFFIXES = (".conda", ".tar.bz2")
INDEX = "info/index.json"
"""The member that every package has."""

_HASH = r"h[0-9a-f]{7}(?![0-9a-f])"
# The last number that stands alone, as in `h1a2b3c4_0_cpython`.
_BUILD_NUMBER = r"(^|_)\d+(?=(?:_[a-z][^_]*)*$)"


class CondaFields(NamedTuple):
    """`subdir` is empty where the package lies in none."""

    subdir: str
    package: str
    build: str
    suffix: str


def conda_fields(name: str) -> CondaFields | None:
    """The parts of a name that would fit a conda package. It may still be another archive's."""
    if not name.endswith(SUFFIXES):
        return None
    folder, file_name = f"/{name}".split("/")[-2:]
    found = re.fullmatch(r"(.+)-[^-]*\d[^-]*-([^-]+)(\.conda|\.tar\.bz2)", file_name)
    if not found:
        return None
    return CondaFields(folder if folder in SUBDIRS else "", found[1], found[2], found[3])


def is_surely_conda(fields: CondaFields) -> bool:
    """Anything may be a .tar.bz2. In a subdir it is a package, unless its last part says more."""
    if fields.suffix == ".conda":
        return True
    is_build = re.fullmatch(r"(?!(?:src|sources?|orig)$)\w+", fields.build)
    return bool(fields.subdir and is_build) and not platform_in(fields.build.lower())


def has_build_string(fields: CondaFields) -> bool:
    """Whether it is surely a package, or ends as conda's tools end one."""
    is_usual = re.search(r"(^|_)\d+$|^py\d", fields.build) and not platform_in(fields.build)
    return is_surely_conda(fields) or bool(is_usual)


def names_in_channel(subdirs: Sequence[str], name: str) -> list[str]:
    """A build may be recorded below any folder. If that is a subdir, it belongs in no other."""
    folder, file = f"/{name}".split("/")[-2:]
    return [f"{each}/{file}" for each in ([folder] if folder in subdirs else subdirs)]


def build_globs(build: str) -> list[str]:
    """Globs for a build string that outlast a new hash or build number, the widest first."""
    if not re.fullmatch(r"[\w.+]+", build):
        return []
    # A glob cannot say "digits", only that the first or the last character is one.
    numbered = [re.sub(_BUILD_NUMBER, rf"\1{e}", build, count=1) for e in ("[0-9]*", "*[0-9]")]
    widest = re.sub(_HASH, "*", re.sub(_BUILD_NUMBER, "*", build, count=1)).replace("**", "*")
    return [widest, *(re.sub(_HASH, "h???????", each) for each in numbered), *numbered]
