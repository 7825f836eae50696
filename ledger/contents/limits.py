"""How much an archive may ask of memory and time, and the errors of reading one."""

from ledger.core.errors import LedgerError

MIB = 2**20
GIB = 2**30

MAX_ENTRIES = 250_000
MAX_EXPANDED = 32 * GIB
MAX_INDEX = 64 * MIB
"""For a zip's central directory, a RECORD, and a tarball's names and extended headers together."""
MAX_HEADER = 1 * MIB
MAX_WINDOW = 256 * MIB
"""The history that an xz, LZMA or zstd stream may make its reader keep."""
MAX_PROBLEMS = 20
REMEMBERED_PATHS = 2**15
"""The wheels of a release have nearly the same, so each is parsed once. Large ones have 20,000."""

SKIP_ADVICE = "pass --no-contents to record the archive without its members"


class ArchiveError(LedgerError):
    """An archive is damaged, or cannot be read to its end."""

    code = "bad-archive"


class LimitError(ArchiveError):
    """An archive may be sound, but reading it would pass a limit."""

    def __init__(self, what: str, limit: str) -> None:
        super().__init__(f"{what} is over the limit of {limit}; {SKIP_ADVICE}")


def require_count(count: int, what: str = "the archive") -> None:
    if count > MAX_ENTRIES:
        raise LimitError(what, f"{MAX_ENTRIES:,} members")


def require_size(size: int, limit: int, what: str) -> None:
    if size > limit:
        raise LimitError(what, describe_limit(limit))


def describe_limit(limit: int) -> str:
    return f"{limit / GIB:g} GiB" if limit >= GIB else f"{limit / MIB:g} MiB"


class Problems:
    """Keeps the first few problems and counts the rest, so that damage cannot fill memory."""

    def __init__(self) -> None:
        self._kept: list[str] = []
        self._more = 0

    def add(self, problem: str) -> None:
        if len(self._kept) < MAX_PROBLEMS:
            self._kept.append(problem)
        else:
            self._more += 1

    def add_fatal(self, problem: str) -> None:
        """The reason why reading stopped is kept however many problems came before it."""
        self._kept.append(problem)

    def sentences(self) -> tuple[str, ...]:
        return (*self._kept, f"and {self._more:,} more") if self._more else tuple(self._kept)
