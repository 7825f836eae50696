"""`gh-release:OWNER/REPO@TAG`: the assets of one GitHub release, published or draft."""

import re
from functools import partial
from urllib.parse import quote

from msgspec import Struct

from ledger.core.errors import LedgerError, NotThereError, UnreachableError
from ledger.core.model import Claim, Release
from ledger.sources.github.api import REPOSITORY, Repository, site_origins
from ledger.sources.listed import ListedSource, by_name
from ledger.sources.protocol import Indexes, Listing, Offer
from ledger.sources.replies import Size, prefixed_digest, resolve_link
from ledger.transfer.client import Http
from ledger.transfer.request import Request, origin_of

# Git allows no space, control character or leading dot in a tag.
_SPEC = re.compile(rf"{REPOSITORY}@(?P<tag>(?!\.)[^\0- \x7f]+)", re.ASCII)


class _Asset(Struct):
    id: int
    name: str
    state: str = "uploaded"
    size: Size | None = None
    digest: str | None = None
    browser_download_url: str | None = None


class _Release(Struct):
    id: int
    tag_name: str | None = None
    draft: bool = False
    html_url: str | None = None
    assets: list[_Asset] = []


def open_source(text: str, http: Http, indexes: Indexes) -> ListedSource:
    parts = _SPEC.fullmatch(text)
    if not parts:
        raise LedgerError(
            "a GitHub release is written gh-release:OWNER/REPO@TAG, "
            "as in gh-release:octo/demo@v1.2.0, or as its browser URL"
        )
    repository = Repository.open(http, parts["repository"], "contents: read")
    return ListedSource(f"gh-release:{text}", partial(_list, repository, parts["tag"]))


def _list(repository: Repository, tag: str) -> Listing:
    title = f"release {tag} of {repository.name}"
    try:
        release = repository.get(f"releases/tags/{quote(tag, safe='')}", _Release, title)
    except NotThereError:
        release = _find_draft(repository, tag)
    what = f"the list of assets of {title}"
    pages = repository.pages(f"releases/{release.id}/assets", list[_Asset], what)
    assets = {asset.id: asset for page in pages for asset in page}
    # The list has no count of its own, but the release names at least its first assets.
    if lacking := [asset.name for asset in release.assets if asset.id not in assets]:
        raise UnreachableError(
            f"{what} lacks {lacking[0]}, which the release names. Try again once uploads are over"
        )
    ranked = sorted(assets.values(), key=lambda asset: (asset.state == "uploaded", asset.id))
    best = {asset.name: asset for asset in ranked}
    version = re.sub(r"^v(?=\d)", "", release.tag_name or tag)
    return Listing(
        by_name((_offer(repository, asset, what) for asset in best.values()), what),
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


def _offer(repository: Repository, asset: _Asset, what: str) -> Offer:
    if asset.state != "uploaded":
        failure = NotThereError(
            f"the upload of {asset.name} failed or has not finished (its state is {asset.state}). "
            "Delete the asset and upload it again"
        )
        return Offer(Claim(asset.name), failure)
    claim = Claim(asset.name, asset.size, prefixed_digest(asset.digest, what))
    # The API allows 60 requests an hour without a token; the browser's link costs none of them.
    if not repository.token and asset.browser_download_url:
        link = resolve_link(repository.url, asset.browser_download_url, what)
        if origin_of(link) in site_origins():
            return Offer(claim, Request(link))
    url = f"{repository.url}/releases/assets/{asset.id}"
    headers = {"Accept": "application/octet-stream"}
    return Offer(claim, Request(url, headers, repository.token, repository.explain))
