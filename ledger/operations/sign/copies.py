"""Where a copy of an export lies: in a folder, or at a URL."""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from msgspec import Struct

from ledger.core.addresses import SERVICES, as_written, fill_variables, is_url
from ledger.core.errors import LedgerError, NotThereError
from ledger.core.manifest import BUNDLE, MANIFEST
from ledger.core.text import StrPath, read_bounded
from ledger.sources.local import Folder
from ledger.sources.protocol import Source
from ledger.sources.resolve import refuse_mistyped_address
from ledger.sources.web import Template, require_url
from ledger.transfer.client import Http
from ledger.transfer.request import Request

_BUNDLE_ENDINGS = (".sigstore.json", ".jsonl", ".sigstore", ".bundle", ".attestation", "provenance")
_BUNDLE_KEYS = re.compile(
    rb'dev\.sigstore\.bundle|"(?:verification_?material|(?:dsse_?)?envelope|message_?signature'
    rb'|attestation_bundles)"',
    re.IGNORECASE,
)


class Copy(Struct, frozen=True):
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
        refuse_address(url, "verify takes an export from a folder or an http(s) URL")
    return local_copy(Path(text))


def refuse_address(text: str, rule: str, advice: str = "Download it first") -> None:
    """Of a kind that other commands take. Only its scheme is shown: the rest may be secret."""
    scheme, colon, _ = text.lower().partition(":")
    if colon and scheme in (*SERVICES, "http", "https") and not os.path.lexists(text):
        raise LedgerError(f"{rule}, and an argument begins with {scheme}:. {advice}")


def refuse_swapped(export: str, files: Sequence[str]) -> None:
    """An artifact in the export's place would be reported as a bad signature."""
    if not _resembles_export(export) and (meant := next(filter(_resembles_export, files), None)):
        raise LedgerError(
            f"{export} is not a signed export, but {as_written(meant) if is_url(meant) else meant} "
            "looks like one. Name the export first, and then the files to check"
        )


def _resembles_export(text: str) -> bool:
    """A name is enough, so that a damaged bundle is still a bad signature."""
    if os.path.isdir(text):
        return os.path.lexists(os.path.join(text, BUNDLE))
    if text.endswith(_BUNDLE_ENDINGS) or os.path.basename(text) == MANIFEST:
        return True
    if not os.path.isfile(text):
        return is_url(fill_variables(text))
    with suppress(OSError), open(text, "rb") as file:
        start = file.read(4096).replace(b"\0", b"")  # As UTF-16 has them.
        return b"{" in start[:64] and _BUNDLE_KEYS.search(start) is not None
    return False


def local_copy(given: Path) -> Copy:
    """Given the bundle, its folder, or the manifest beside it."""
    bundle = given / BUNDLE if given.is_dir() else given
    bundle = bundle.with_name(BUNDLE) if bundle.name == MANIFEST else bundle
    if not bundle.is_file():
        refuse_address(str(given), "the export must be on this machine")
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
    # A URL does not show whether it is a folder's, and people leave out the last slash.
    is_named = last.endswith((".json", *_BUNDLE_ENDINGS)) and last != MANIFEST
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
