"""Member names: one spelling for each, and which of them leave the archive's folder."""

import posixpath
from functools import lru_cache

from ledger.contents.limits import REMEMBERED_PATHS, LimitError
from ledger.core.model import MAX_NAME_LENGTH, escapes


def tar_path(raw: bytes) -> str:
    """Storable text for a name, without `./`, doubled slashes or a final slash."""
    path = raw.decode("utf-8", "backslashreplace").replace("\0", r"\x00")
    if len(path) > MAX_NAME_LENGTH:
        raise LimitError(f"the name {path[:60]!r}...", f"{MAX_NAME_LENGTH:,} characters")
    if path.endswith(("/", ".")) or "./" in path or "//" in path:
        root = "/" if path.startswith("/") else ""
        return root + "/".join(part for part in path.split("/") if part not in ("", "."))
    return path


@lru_cache(maxsize=REMEMBERED_PATHS)
def zip_path(raw: bytes) -> str:
    """As `tar_path`, but a backslash separates folders, as some Windows programs write it."""
    return tar_path(raw.replace(b"\\", b"/"))


def leads_outside(link: str, target: str) -> bool:
    """Whether a symbolic link points out of the archive's folder."""
    return escapes(posixpath.normpath(posixpath.join(posixpath.dirname(link), target)))


def shown(path: str) -> str:
    """A path for a one-line message, in which it must not act on the terminal."""
    return path if path and path.isprintable() else repr(path)
