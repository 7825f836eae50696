"""`gh-release:OWNER/REPO@TAG`: the assets of one GitHub release, published or draft."""

import re
from functools import partial
from urllib.parse import quote

from msgspec import Struct

from ledger.core.errors import LedgerError, NotThereError, UnreachableError
from ledger.core.model import Claim, Release
from ledger.core.names.globs import VERSION_MARK
from ledger.core.names.versions import without_v
from ledger.sources.github.api import REPOSITORY, Repository, site_origins
from ledger.sources.listed import ListedSource, by_name
from ledger.sources.protocol import Indexes, Listing, Offer
from ledger.sources.replies import Size, moment, prefixed_digest, resolve_link
from ledger.sources.tags import versions_in
from ledger.transfer.client import Http
from ledger.transfer.request import Request, origin_of

# Git allows no space, control character or leading dot in a tag.
_SPEC = re.compile(rf"{REPOSITORY}@(?P<tag>(?!\.)[^\0- \x7f]+)", re.ASCII)
_DEFAULT_PAGE_SIZE = 30


class _Asset(Struct):
    id: int
    name: str
    state: str = "uploaded"
    size: Size | None = None
    digest: str | None = None
    browser_download_url: str | None = None
    created_at: object = None
    updated_at: object = None


class _Release(Struct):
    id: int
    tag_name: str | None = None
    draft: bool = False
    html_url: str | None = None
    assets: list[_Asset] = []


class _Listed(Struct):
    """A published release in the list of releases, and whether that shows all of its assets."""

    release: _Release
    is_whole: bool


def open_source(text: str, http: Http, indexes: Indexes) -> ListedSource:
    repository, tag = _parse(text, http)
    key = ("gh-release", repository.url, repository.token, tag)
    fetch = partial(_list, repository, tag)
    return ListedSource(f"gh-release:{text}", lambda: http.once(key, fetch))


def template_ending(text: str) -> str | None:
    return f"@{VERSION_MARK}" if re.fullmatch(REPOSITORY, text, re.ASCII) else None


def list_versions(text: str, http: Http, indexes: Indexes) -> list[str] | None:
    if VERSION_MARK in text.partition("@")[0]:
        return None
    repository, pattern = _parse(text, http)
    key = ("gh-tags", repository.url, repository.token)
    tags = http.once(key, partial(_published_tags, repository))
    return versions_in(pattern, (tag for tag in tags if _SPEC.fullmatch(f"o/r@{tag}")))


def _parse(text: str, http: Http) -> tuple[Repository, str]:
    parts = _SPEC.fullmatch(text)
    if not parts:
        raise LedgerError(
            "a GitHub release is written gh-release:OWNER/REPO@TAG, "
            "as in gh-release:octo/demo@v1.2.0, or as its browser URL"
        )
    return Repository.open(http, parts["repository"], "contents: read"), parts["tag"]


def _listed(repository: Repository) -> dict[str, _Listed]:
    """By tag. Empty until all releases were asked for: one is cheaper to ask for by itself."""
    return repository.http.once(("gh-listed", repository.url, repository.token), dict)


def _published_tags(repository: Repository) -> list[str]:
    what = f"the list of releases of {repository.name}"
    try:
        pages = [*repository.pages("releases", list[_Release], what)]
    except UnreachableError as error:
        if isinstance(error.__cause__, NotThereError):
            repository.require_visible("releases")
        raise
    most = max((len(release.assets) for page in pages for release in page), default=0)
    published = {
        release.tag_name: _Listed(release, not _may_be_cut(len(release.assets), most))
        for page in pages
        for release in page
        if release.tag_name and not release.draft
    }
    _listed(repository).update(published)
    # Asked now, so that listing a release needs no request of its own.
    repository.is_public()
    return [*published]


def _may_be_cut(count: int, most: int) -> bool:
    """GitHub promises nothing of the assets inside a release. If it cuts them off, then at a round
    number, no smaller than a page, that no other release exceeds.
    """
    return count == most >= _DEFAULT_PAGE_SIZE and (count % 5 == 0 or count % 32 == 0)


def _find(repository: Repository, tag: str, title: str) -> _Listed:
    if listed := _listed(repository).get(tag):
        return listed
    try:
        release = repository.get(f"releases/tags/{quote(tag, safe='')}", _Release, title)
    except NotThereError:
        release = _find_draft(repository, tag)
    return _Listed(release, is_whole=False)


def _list(repository: Repository, tag: str) -> Listing:
    title = f"release {tag} of {repository.name}"
    found = _find(repository, tag, title)
    release, what = found.release, f"the list of assets of {title}"
    path = f"releases/{release.id}/assets"
    pages = [release.assets] if found.is_whole else repository.pages(path, list[_Asset], what)
    assets = {asset.id: asset for page in pages for asset in page}
    # The list has no count of its own, but the release names at least its first assets.
    if lacking := [asset.name for asset in release.assets if asset.id not in assets]:
        raise UnreachableError(
            f"{what} lacks {lacking[0]}, which the release names. Try again once uploads are over"
        )
    sites = site_origins() if not release.draft and repository.is_public() else set()
    ranked = sorted(assets.values(), key=lambda asset: (asset.state == "uploaded", asset.id))
    best = {asset.name: asset for asset in ranked}
    version = without_v(release.tag_name or tag)
    return Listing(
        by_name((_offer(repository, asset, sites, what) for asset in best.values()), what),
        Release(repository.name.partition("/")[2], version),
        notes=(f"{title} is a draft, which the public cannot see yet",) if release.draft else (),
        is_draft=release.draft,
    )


def _find_draft(repository: Repository, tag: str) -> _Release:
    """The newest draft for `tag`. Only the list of releases shows drafts, and only to a token."""
    repository.require_visible("releases")
    if repository.token:
        what = f"the list of releases of {repository.name}"
        for page in repository.pages("releases", list[_Release], what):
            # A draft's browser URL ends in a made-up name in place of its tag.
            drafts = [
                release
                for release in page
                if release.tag_name == tag or (release.html_url or "").endswith(f"/tag/{tag}")
            ]
            if drafts:
                return max(drafts, key=lambda release: release.id)
    raise NotThereError(
        f"{repository.name} has no release with the tag {tag}. Check the tag; "
        "to see a draft, set GH_TOKEN to a token with `contents: write`"
    )


def _offer(repository: Repository, asset: _Asset, sites: set[str], what: str) -> Offer:
    """`sites` are the origins at which anyone may download the asset."""
    if asset.state != "uploaded":
        failure = NotThereError(
            f"the upload of {asset.name} failed or has not finished (its state is {asset.state}). "
            "Delete the asset and upload it again"
        )
        return Offer(Claim(asset.name), failure)
    claim = Claim(asset.name, asset.size, prefixed_digest(asset.digest, what))
    uploaded_at = moment(asset.created_at) or moment(asset.updated_at)
    # The API allows 60 requests an hour, or 1,000 to a job; the browser's link costs none of them.
    if sites and asset.browser_download_url:
        link = resolve_link(repository.url, asset.browser_download_url, what)
        if origin_of(link) in sites:
            return Offer(claim, Request(link), uploaded_at=uploaded_at)
    url = f"{repository.url}/releases/assets/{asset.id}"
    headers = {"Accept": "application/octet-stream"}
    request = Request(url, headers, repository.token, repository.explain)
    return Offer(claim, request, uploaded_at=uploaded_at)
