"""Choosing the Python, Cargo or npm index, and keeping its password apart from its address."""

import os
import re
from contextlib import suppress
from urllib.parse import urlsplit

from ledger.core.addresses import VARIABLE
from ledger.core.errors import LedgerError
from ledger.sources.protocol import Indexes
from ledger.transfer.request import public_url

DEFAULT_INDEX = ""
"""In `Indexes`: the default index, whatever the environment says. None leaves the choice open."""

PYTHON_VARIABLES = ("PIP_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL")


def python_indexes(given: Indexes) -> list[str]:
    """Every Python index that the user named, the one to use first."""
    # uv lets a name precede the address: NAME=URL.
    values = (
        re.sub(r"^[\w.-]+=", "", os.environ.get(name, "").strip()) for name in PYTHON_VARIABLES
    )
    return [*([] if given.python is None else [given.python]), *filter(None, values)]


def public_index(index: str, flag: str) -> str:
    """The one spelling of an index's address: no password, no `sparse+`, a slash at the end."""
    with suppress(LedgerError):
        url = public_url(index.removeprefix("sparse+"))
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname:
            return f"{parts.scheme}://{parts.netloc.lower()}{parts.path.rstrip('/')}/"
    raise LedgerError(f"the index is not an http(s) URL. Write {flag} https://HOST/PATH/")


def remembered_indexes(index: str | None, given: Indexes) -> Indexes:
    """The indexes with which to reopen a source that was stored with `index`.

    The stored index wins. A flag or variable that names the same one supplies its password.
    Only the default index gives way, and only to a flag: that is how a mirror of it is named.
    """
    if index is None:
        return Indexes(*(each or DEFAULT_INDEX for each in given))
    return Indexes(
        python=_with_password(index, python_indexes(given)),
        crates=_with_password(index, [given.crates or ""]),
        npm=index,
    )


def configured_indexes(index: str | None, given: Indexes) -> Indexes:
    """The indexes for a location whose `index` is set, or else those that were given."""
    if index is None:
        return given
    public = public_index(index, "index =") if not VARIABLE.search(index) else None
    if public is None or "@" in index:
        return Indexes(index, index, index)
    return remembered_indexes(public, given)


def same_index(public: str, other: str) -> bool:
    """Whether `other`, which may be any text, names the index that `public_index` gave."""
    try:
        return public_index(other, "") == public
    except LedgerError:
        return False


def _with_password(index: str, candidates: list[str]) -> str:
    same = (candidate for candidate in candidates if same_index(index, candidate))
    return next((url for url in same if "@" in urlsplit(url).netloc), index)
