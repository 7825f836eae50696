"""`pypi:NAME==VERSION`: the files of one version on a Python index, public or private."""

import re
from contextlib import suppress
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urldefrag

from ledger.core.errors import LedgerError, NotThereError, UnreachableError
from ledger.core.model import Claim, Release, plural
from ledger.core.names.versions import parse_version, same_version
from ledger.sources.indexes import DEFAULT_INDEX, public_index, python_indexes
from ledger.sources.listed import ListedSource, by_name, no_such_version
from ledger.sources.protocol import Indexes, Listing, Offer
from ledger.sources.pypi.page import ACCEPT, File, read_page, version_in
from ledger.sources.replies import MIB, checked_digests, refused_at, resolve_link
from ledger.transfer.client import Http
from ledger.transfer.logins import credential_in
from ledger.transfer.request import Credential, Reply, Request, origin_of

MAX_PAGE = 128 * MIB

_SPEC = re.compile(r"\s*([A-Za-z0-9](?:[\w.-]*[A-Za-z0-9])?)\s*==\s*(\w[\w.!+-]*)\s*", re.ASCII)


def open_source(text: str, http: Http, indexes: Indexes) -> ListedSource:
    parts = _SPEC.fullmatch(text)
    if not parts:
        raise LedgerError(
            "a release on a Python index is written pypi:NAME==VERSION, with one exact version, "
            "as in pypi:demo==1.2.0"
        )
    wanted = Release(parts[1], parts[2])
    named = next(iter(python_indexes(indexes)), DEFAULT_INDEX)
    index = public_index(named, "--index-url") if named else None
    if index and index == _default_index():
        index = None
    fetch = partial(_list, http, wanted, index, credential_in(named))
    return ListedSource(f"pypi:{wanted.project}=={wanted.version}", fetch, index)


@cache
def _default_index() -> str:
    """pypi-simple's constant, read from its text: importing it takes longer than a checklist."""
    package = find_spec("pypi_simple")
    with suppress(OSError):
        text = Path(package.origin).read_bytes() if package and package.origin else b""
        if stated := re.search(rb'^PYPI_SIMPLE_ENDPOINT\b[^=\n]*= "(https://[^"]+)"', text, re.M):
            return stated[1].decode()
    from pypi_simple import PYPI_SIMPLE_ENDPOINT

    return PYPI_SIMPLE_ENDPOINT


def _list(http: Http, wanted: Release, index: str | None, login: Credential | None) -> Listing:
    base = index or _default_index()
    what = f"the page of {wanted.project} at {base}"
    explain = partial(_explain, base)
    request = Request(f"{base}{wanted.project}/", {"Accept": ACCEPT}, login, explain)
    try:
        reply = http.get(request, MAX_PAGE)
    except NotThereError as error:
        raise NotThereError(
            f"{base} has no project {wanted.project}. "
            "Check the name, or name another index with --index-url"
        ) from error
    page = read_page(reply, what)
    status = page.project_status.status if page.project_status else None
    versions = [version_in(file.filename, wanted.project) for file in page.files]
    spellings = [text for text in set(versions) if text and same_version(text, wanted.version)]
    if not spellings and status == "quarantined":
        raise NotThereError(f"{base} has quarantined {wanted.project}. Ask its operators why")
    if not spellings:
        raise no_such_version(base, wanted.project, wanted.version, filter(None, versions))

    def request_for(link: str) -> Request:
        url = urldefrag(resolve_link(reply.url, link, what)).url
        own_login = login if origin_of(url) == origin_of(base) else None
        return Request(url, credential=own_login, explain=explain)

    def offer(file: File) -> Offer:
        provenance = request_for(file.provenance) if file.provenance else None
        return Offer(_claim(file, what), request_for(file.url), provenance=provenance)

    files = [file for file, text in zip(page.files, versions, strict=True) if text in spellings]
    offers = by_name(map(offer, files), what)
    notes = _yank_notes([offer.claim for offer in offers.values()])
    if status not in (None, "active"):
        notes.append(f"the index marks {wanted.project} as {status}")
    # Spelt as the files spell it, so that they join a release collected from the files themselves.
    spelling = wanted.version if wanted.version in spellings else min(spellings)
    version = str(parse_version(spelling) or spelling)
    return Listing(offers, Release(wanted.project, version), notes=tuple(notes))


def _claim(file: File, what: str) -> Claim:
    reason = file.yanked if isinstance(file.yanked, str) else "yes"
    details = {"yanked": reason} if file.yanked else {}
    return Claim(file.filename, file.size, checked_digests(file.hashes, what), details=details)


def _yank_notes(claims: list[Claim]) -> list[str]:
    reasons = [claim.details["yanked"] for claim in claims if "yanked" in claim.details]
    if not reasons:
        return []
    stated = "; ".join(sorted(set(reasons) - {"yes"}))
    note = f"the index has yanked {len(reasons):,} of {plural(len(claims), 'file')}"
    return [f"{note}: {stated}" if stated else note]


def _explain(base: str, reply: Reply) -> LedgerError | None:
    if not refused_at(reply, origin_of(base)):
        return None
    return UnreachableError(
        f"{base} refused access (HTTP {reply.status}). Give a valid user and password in netrc, "
        "or in the URL in --index-url or PIP_INDEX_URL"
    )
