"""Where a copy of an export lies: in a folder, or at a URL."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from ledger.core.addresses import as_written, fill_variables, is_url
from ledger.core.errors import LedgerError, NotThereError
from ledger.core.manifest import BUNDLE, MANIFEST
from ledger.core.text import StrPath, read_bounded
from ledger.sources.local import Folder
from ledger.sources.protocol import Source
from ledger.sources.resolve import refuse_mistyped_address
from ledger.sources.web import Template, require_url
from ledger.transfer.client import Http
from ledger.transfer.request import Request

_BUNDLE_ENDINGS = (".json", ".jsonl", ".sigstore", ".bundle", ".attestation", "provenance")
"""A URL does not show whether it is a folder's, and people leave out the last slash."""


@dataclass(frozen=True)
class Copy:
    """A bundle, and what lies beside it. `is_named` if the user named the bundle itself."""

    bundle: str
    is_named: bool
    beside: Source
    label: Callable[[str], str]
    """For messages, a file of the copy by its name. It holds no secret."""
    read: Callable[[str, int], bytes | None]
    """A file by its name, up to a limit; None if there is no such file."""

    @property
    def bundle_label(self) -> str:
        return self.label(self.bundle)


def open_copy(given: StrPath, http: Http) -> Copy:
    text = os.fspath(given)
    if isinstance(given, str) and not os.path.lexists(text):
        url = fill_variables(text)
        if is_url(url):
            return _served_copy(url, as_written(text), http)
    return local_copy(Path(text))


def local_copy(given: Path) -> Copy:
    """Given the bundle, its folder, or the manifest beside it."""
    bundle = given / BUNDLE if given.is_dir() else given
    bundle = bundle.with_name(BUNDLE) if bundle.name == MANIFEST else bundle
    if not bundle.is_file():
        refuse_mistyped_address(str(given))
        raise LedgerError(f"there is no bundle {bundle}. Name an export's folder, or a bundle")

    def read(name: str, limit: int) -> bytes | None:
        path = bundle.with_name(name)
        return read_bounded(path, limit) if path.is_file() else None

    beside = Folder(str(bundle.parent))
    return Copy(bundle.name, bundle == given, beside, lambda n: str(bundle.with_name(n)), read)


def _served_copy(url: str, written: str, http: Http) -> Copy:
    """The login and the query of `url` go with every request, as for any base URL."""
    require_url(url)
    parts = urlsplit(url)._replace(fragment="")
    folder, _, last = parts.path.rpartition("/")
    is_named = last.endswith(_BUNDLE_ENDINGS) and last != MANIFEST
    if "{name}" in url:
        beside, is_named = Template(url), False
    else:
        folder = folder if is_named or last == MANIFEST else parts.path.rstrip("/")
        beside = Template(parts._replace(path=f"{folder}/").geturl())
    bundle = last if is_named else BUNDLE

    def label(name: str) -> str:
        return written if is_named and name == bundle else f"{name} of {written}"

    def read(name: str, limit: int) -> bytes | None:
        is_given = is_named and name == bundle
        request = Request(parts.geturl()) if is_given else beside.locate(name).address
        assert isinstance(request, Request)
        try:
            return http.get(request, limit).body
        except NotThereError:
            return None
        except LedgerError as error:
            raise type(error)(f"{label(name)}: {error}") from error

    return Copy(bundle, is_named, beside, label, read)
