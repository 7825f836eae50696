"""From what a user wrote to a source."""

import os
import re
from collections.abc import Collection
from urllib.parse import quote

from ledger.core.addresses import (
    HIDDEN_QUERY,
    SERVICES,
    VARIABLE,
    as_written,
    conceal,
    fill_variables,
    is_url,
    resembles_address,
    without_tokens,
)
from ledger.core.errors import LedgerError, did_you_mean
from ledger.core.model import Release
from ledger.sources.hosted import open_hosted
from ledger.sources.local import File, Folder, Matches
from ledger.sources.protocol import Indexes, Source
from ledger.sources.web import open_web
from ledger.transfer.client import Http

_SCHEMES = (*SERVICES, "https")
_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_SCHEME = re.compile(r"([A-Za-z][\w+-]+):")


def fill_in(spec: str, release: Release | None) -> str:
    """Replace `{project}`, as it was written, and `{version}`."""
    if os.path.lexists(spec):
        return spec
    values = {"project": release.written, "version": release.version} if release else {}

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


def is_relative_path(spec: str) -> bool:
    is_other = _SCHEME.match(spec) or spec.startswith(("{env:", "~")) or resembles_address(spec)
    return not (is_other or os.path.isabs(spec))


def open_source(spec: str, http: Http, indexes: Indexes, own_files: Collection[str] = ()) -> Source:
    """A path that does not exist is a folder that cannot be listed; see `require_present`."""
    if not spec or os.path.lexists(spec):
        return open_local(spec, own_files)
    filled = fill_variables(spec)
    opened = filled_indexes(indexes)
    if source := open_hosted(filled, http, opened) or (is_url(filled) and open_web(filled)):
        _hide_secrets(source, spec, indexes)
        return source
    if os.path.lexists(filled):
        return open_local(filled, own_files)
    if scheme := not resembles_address(filled) and _SCHEME.match(filled):
        hint = did_you_mean(scheme[1], _SCHEMES) or f" Known: {', '.join(_SCHEMES)}"
        raise LedgerError(f"{scheme[0]} is not a kind of source.{hint}")
    return open_local(os.path.expanduser(filled.removesuffix("{name}") or "."), own_files)


def filled_indexes(indexes: Indexes) -> Indexes:
    return Indexes(*(each and fill_variables(each) for each in indexes))


def open_local(spec: str, own_files: Collection[str] = ()) -> Source:
    if not spec:
        raise LedgerError("a source is empty. Is a variable not set?")
    if os.path.lexists(spec):
        return Folder(spec, own_files) if os.path.isdir(spec) else File(spec)
    refuse_mistyped_address(spec)
    return Matches(spec, own_files) if re.search(r"[*?[]", spec) else Folder(spec, own_files)


def refuse_mistyped_address(path: str) -> None:
    """Taken for a path, it would be stored and printed with whatever secret it holds."""
    if not os.path.lexists(path) and resembles_address(path):
        raise LedgerError(
            "an argument looks like an address, and is none of a known kind. It is not shown, as "
            "it may hold a secret. Begin it with https://, with no space or quotes around it; "
            f"the other kinds are {', '.join(SERVICES)}. Begin a folder with ./"
        )


def require_present(source: Source) -> None:
    """A typing mistake in a path is wrong usage, not something to record."""
    if absence := source.absence():
        raise LedgerError(absence)


def label_as_written(spec: str) -> str | None:
    """The label of an address with `{env:NAME}`. It needs none of their values."""
    if not VARIABLE.search(spec):
        return None
    return re.sub(r"(?<=/)\{name\}(?=\?|$)", "", as_written(spec))


def _hide_secrets(source: Source, written: str, indexes: Indexes) -> None:
    """What a source calls itself is stored, so it keeps `{env:NAME}` and loses any token."""
    is_index_filled = any(VARIABLE.search(each or "") for each in indexes)
    index = source.index and (conceal if is_index_filled else without_tokens)(source.index)
    plain = label_as_written(written)
    if plain is None:
        plain = source.spec or source.label
        plain = without_tokens(plain) if "://" in plain else plain
        plain += ("&" if "?" in plain else "?") + HIDDEN_QUERY if source.query else ""
    source.spec, source.index = source.spec and plain, index
    source.label = f"{plain} at {index}" if index else plain
