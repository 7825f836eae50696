"""What every kind of home can do."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from msgspec import Struct


class HomeFile(Struct, frozen=True):
    """`path` has `/`. `stamp` is one word that changes when the bytes do; empty if unknown."""

    path: str
    size: int
    stamp: str


@dataclass(frozen=True)
class Upload:
    """It replaces an existing file only if it `mends` damage."""

    path: str
    data: bytes = field(repr=False)
    mends: bool = False


class Home(Protocol):
    @property
    def identity(self) -> str:
        """Equal for the spellings of one place. It may hold an absolute path, but no secret."""

    def files(self) -> list[HomeFile]:
        """The files of `layout`, as they are now. Raises if the place is something else."""

    def read(self, files: Sequence[HomeFile]) -> Iterator[tuple[HomeFile, bytes]]:
        """In any order."""

    def add(self, uploads: Iterable[Upload]) -> dict[str, str]:
        """Store files, each whole and none before an earlier one. Gives their stamps by path."""

    def require_plausible(self) -> None:
        """For a home with no files: raise if there is a sign that its name is mistyped."""
