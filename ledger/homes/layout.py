"""Which files make up a home, and which show that a place is meant for something else."""

import re
from collections.abc import Iterable

from ledger.core.errors import LedgerError
from ledger.core.model import some_of

PACKS = "packs"
DATABASE = "ledger.db"
"""A whole ledger that was put there by other means. It is read, and never written."""

_PACK = re.compile(rf"{PACKS}/([0-9a-f]{{2}})/(\1[0-9a-f]{{62}})\.jsonl\.zst")
_HIDDEN = re.compile(r"(?:^|/)(?:\.|thumbs\.db$|desktop\.ini$)", re.I)
_HARMLESS = re.compile(r"(readme|licen[cs]e)(\.\w+)?|lost\+found|ledger\.db-journal", re.I)


def pack_path(digest: str) -> str:
    return f"{PACKS}/{digest[:2]}/{digest}.jsonl.zst"


def digest_in(path: str) -> str | None:
    """None if no pack has such a path."""
    named = _PACK.fullmatch(path)
    return named[2] if named else None


def belongs(path: str) -> bool:
    """Hidden files do not: they are what a killed writer or a file manager leaves."""
    return path == DATABASE or (path.startswith(f"{PACKS}/") and not _HIDDEN.search(path))


def require_home(place: str, paths: Iterable[str], top_names: Iterable[str], cure: str) -> None:
    """A place becomes a home only while it holds nothing else. Then it may gain other files."""
    if any(map(digest_in, paths)):
        return
    foreign = {
        name
        for name in top_names
        if name not in (PACKS, DATABASE) and not (_HIDDEN.match(name) or _HARMLESS.fullmatch(name))
    }
    if foreign:
        raise LedgerError(
            f"{place} is no home: it holds {some_of(foreign, 3)}, and is left untouched. {cure}"
        )
