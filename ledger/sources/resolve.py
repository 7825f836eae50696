"""From what a user wrote to a source."""

import os
import re
from collections.abc import Collection
from urllib.parse import quote

from ledger.core.errors import LedgerError, did_you_mean
from ledger.core.model import Release
from ledger.sources.hosted import MODULES, open_hosted
from ledger.sources.local import File, Folder, Matches
from ledger.sources.protocol import Indexes, Source
from ledger.sources.web import open_web
from ledger.transfer.client import Http

_SCHEMES = (*MODULES, "https")
_PLACEHOLDER = re.compile(r"\{(\w+)\}")


def is_url(spec: str) -> bool:
    return spec.lower().startswith(("http://", "https://"))


def fill_in(spec: str, release: Release | None) -> str:
    """Replace `{project}` and `{version}`."""
    if os.path.lexists(spec):
        return spec
    values = {"project": release.project, "version": release.version} if release else {}

    def value(placeholder: re.Match[str]) -> str:
        key = placeholder[1]
        if key in values:
            return quote(values[key]) if is_url(spec) else values[key]
        if key == "name":
            return placeholder[0]
        if key in ("project", "version"):
            raise LedgerError(f"a source with {placeholder[0]} needs --release PROJECT@VERSION")
        hint = did_you_mean(key, ("project", "version", "name"))
        raise LedgerError(f"a source has the unknown placeholder {placeholder[0]}.{hint}")

    return _PLACEHOLDER.sub(value, spec)


def open_source(spec: str, http: Http, indexes: Indexes, own_files: Collection[str] = ()) -> Source:
    """A path that does not exist is a folder that cannot be listed; see `require_present`."""
    if spec and not os.path.lexists(spec):
        if hosted := open_hosted(spec, http, indexes):
            return hosted
        if is_url(spec):
            return open_web(spec)
        if scheme := re.match(r"([A-Za-z][\w+-]+):", spec):
            hint = did_you_mean(scheme[1], _SCHEMES) or f" Known: {', '.join(_SCHEMES)}"
            raise LedgerError(f"{scheme[0]} is not a kind of source.{hint}")
        spec = os.path.expanduser(spec.removesuffix("{name}") or ".")
    return open_local(spec, own_files)


def open_local(spec: str, own_files: Collection[str] = ()) -> Source:
    if not spec:
        raise LedgerError("a source is empty. Is a variable not set?")
    if os.path.lexists(spec):
        return Folder(spec, own_files) if os.path.isdir(spec) else File(spec)
    return Matches(spec, own_files) if re.search(r"[*?[]", spec) else Folder(spec, own_files)


def require_present(source: Source) -> None:
    """A typing mistake in a path is wrong usage, not something to record."""
    if absence := source.absence():
        raise LedgerError(absence)
