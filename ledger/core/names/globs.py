"""The one dialect of globs.

A glob fits a whole name or its last part, and its `*` also crosses `/`. A leading `./` pins it to
the whole name. `{version}` is the release's version or, where that is not known yet, any version.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

VERSION_MARK = "{version}"
TOP_FOLDER = "./"

_SHORTENED = ("alpha|a", "beta|b")
# No `-1` at the end: that is a build tag or a revision, which tells two files apart.
_ANY_VERSION = (
    r"(?i)v?\d++(?:[.!]?\d++|[-.~]?(?:alpha|beta|rc|pre|post|dev|next|snapshot|a|b))*+"
    r"(?:\+[0-9a-z.]+)?|[0-9a-f]{7,64}"
)


class NameIndex:
    """Names by their words, so that a glob is tried only on those with the words it spells out."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._positions: dict[str, set[int]] = defaultdict(set)
        for position, name in enumerate(names):
            for word in re.findall(r"[^\W_]+", name):
                self._positions[word].add(position)

    def find(self, glob: str) -> set[int]:
        """The positions of the names that fit `glob`."""
        # What follows a bracket may be a set of characters, and not text that the name holds.
        plain = re.sub(r"\[.*\]|\?|\{version\}", "*", glob, flags=re.DOTALL)
        words = [word for word in re.findall(r"(?:[^\W_]|\*)+", plain) if "*" not in word]
        rarest = min((self._positions.get(word, set()) for word in words), key=len, default=None)
        candidates = range(len(self._names)) if rarest is None else rarest
        for piece in sorted(plain.removeprefix(TOP_FOLDER).split("*"), key=len, reverse=True):
            candidates = {position for position in candidates if piece in self._names[position]}
        return {position for position in candidates if fits(self._names[position], glob)}


def matches(name: str, globs: Iterable[str], version: str | None = None) -> bool:
    return any(
        fits_as_spelt(name, with_version(glob, version) if version else glob, version)
        for glob in globs
    )


def fits_as_spelt(name: str, glob: str, version: str | None) -> bool:
    return fits(name, glob) or ((other := respelt(name, version)) != name and fits(other, glob))


def respelt(name: str, version: str | None) -> str:
    """With the version as the release spells it. Each package format has its own way."""
    pattern = label_spellings(version) if version else None
    return re.sub(pattern, lambda _: (version or "").removeprefix("v"), name) if pattern else name


@lru_cache(maxsize=64)
def label_spellings(version: str) -> str | None:
    """For `1.2-rc.1`, a pattern that also finds `1.2rc1` and `1.2~rc.1`. None with no label."""
    found = re.fullmatch(r"v?(\d+(?:\.\d+)+)[-_.~]?([A-Za-z]+)[-_.]?(\d+)", version)
    if not found:
        return None
    word = next((each for each in _SHORTENED if found[2] in each.split("|")), found[2])
    return rf"(?<!\d){re.escape(found[1])}[-_.~]?(?:{word})[-_.]?{found[3]}(?!\d)"


def selected(
    name: str, include: Sequence[str], exclude: Sequence[str] = (), version: str | None = None
) -> bool:
    """Whether a name passes the filters. No `include` means everything."""
    is_included = not include or matches(name, include, version)
    return is_included and not (exclude and matches(name, exclude, version))


def with_version(glob: str, version: str) -> str:
    return glob.replace(VERSION_MARK, escape_glob(version)) if VERSION_MARK in glob else glob


def escape_glob(text: str) -> str:
    """A glob that matches `text` alone. A brace is escaped lest it begin `{version}`."""
    return re.sub(r"[*?[{]", r"[\g<0>]", text)


def fits(name: str, glob: str) -> bool:
    if name == glob:
        return True
    texts = (name,) if glob.startswith(TOP_FOLDER) else (name, name.rpartition("/")[2])
    glob = glob.removeprefix(TOP_FOLDER)
    if "[" in glob or "?" in glob or (VERSION_MARK in glob and "*" in glob):
        return any(fnmatchcase(text, glob.replace(VERSION_MARK, "[0-9]*")) for text in texts)
    # fnmatch compiles each glob, which for a thousand cells takes longer than all other work.
    if VERSION_MARK in glob:
        return any(_fits_versions(text, glob.split(VERSION_MARK)) for text in texts)
    return any(_fits_stars(text, glob.split("*")) for text in texts)


def _fits_stars(text: str, pieces: list[str]) -> bool:
    if len(pieces) == 1:
        return text == pieces[0]
    start, end = len(pieces[0]), len(text) - len(pieces[-1])
    if start > end or not text.startswith(pieces[0]) or not text.endswith(pieces[-1]):
        return False
    for piece in pieces[1:-1]:
        start = text.find(piece, start, end)
        if start < 0:
            return False
        start += len(piece)
    return True


def _fits_versions(text: str, pieces: list[str]) -> bool:
    length = (len(text) - sum(map(len, pieces))) // (len(pieces) - 1)
    version = text[len(pieces[0]) :][:length]
    return version.join(pieces) == text and bool(re.fullmatch(_ANY_VERSION, version))
