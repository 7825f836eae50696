"""Finding the names that fit a glob, for many globs over the same names."""

import re
from collections import defaultdict
from collections.abc import Sequence
from fnmatch import fnmatchcase

from ledger.core.model import matches

VERSION_MARK = "{version}"
TOP_FOLDER = "./"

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


def fits(name: str, glob: str) -> bool:
    """`model.matches`, and besides: `./` pins a glob to the top folder, and `{version}` in an
    otherwise plain name stands for any version."""
    if name == glob:
        return True
    pinned = glob.startswith(TOP_FOLDER)
    texts = (name,) if pinned else (name, name.rpartition("/")[2])
    glob = glob.removeprefix(TOP_FOLDER)
    if "[" in glob or "?" in glob:
        return fnmatchcase(name, glob) if pinned else matches(name, (glob,))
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
