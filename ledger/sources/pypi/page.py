"""A project's page on a Python index, in the JSON or the HTML form of the simple API."""

import hashlib
import re
import warnings
from collections.abc import Mapping
from typing import Annotated
from urllib.parse import unquote, urlsplit

from msgspec import Meta, Struct, field

from ledger.core.errors import UnreachableError
from ledger.sources.replies import Size, decode, malformed, media_type
from ledger.transfer.request import Reply

JSON_TYPE = "application/vnd.pypi.simple.v1+json"
HTML_TYPE = "application/vnd.pypi.simple.v1+html"
ACCEPT = f"{JSON_TYPE}, {HTML_TYPE};q=0.2, text/html;q=0.1"

_HASH_NAMES = hashlib.algorithms_guaranteed | {"blake2b_256"}
_SUFFIX = re.compile(r"\.(whl|egg|zip|tar(\.\w+)?|tgz|tbz|txz|exe|msi|rpm|dmg)$", re.IGNORECASE)
# What follows the version in the name of an old binary distribution.
_OLD_PLATFORM = re.compile(r"[.-](win32|win-|linux-|macosx-|py\d)|-\d+\.(noarch|src|i\d86|x86_64)$")


class File(Struct):
    """One link. `url` may be relative to the page."""

    filename: str
    url: str
    hashes: dict[str, str] = {}
    size: Size | None = None
    yanked: bool | str | None = False
    provenance: str | None = None


class _Api(Struct):
    version: Annotated[str, Meta(pattern=r"^1(\.\d+)*$")] = field(name="api-version", default="1")


class _Status(Struct):
    status: str | None = None


class Page(Struct):
    files: list[File]
    meta: _Api = field(default_factory=_Api)
    project_status: _Status | None = field(name="project-status", default=None)


def read_page(reply: Reply, what: str) -> Page:
    kind = media_type(reply.headers.get("content-type", ""))
    if kind in (JSON_TYPE, "application/json"):
        return decode(reply.body, Page, what)
    if kind in (HTML_TYPE, "text/html"):
        return _read_html(reply, what)
    raise malformed(what, f"its content type is {kind[:80]!a}, neither JSON nor HTML")


def version_in(filename: str, project: str) -> str | None:
    """The version in the name of a file of `project`, whose own name must be normalised.

    Knowing the project settles old names with several hyphens, such as `a-b-1.0-1.tar.gz`.
    """
    suffix = _SUFFIX.search(filename)
    prefix = re.match(project.replace("-", "[-_.]+") + "-", filename, re.IGNORECASE)
    if not suffix or not prefix:
        return None
    rest = filename[prefix.end() : suffix.start()]
    if suffix[1].lower() in ("whl", "egg"):
        return rest.partition("-")[0]
    return _OLD_PLATFORM.split(rest)[0]


def _read_html(reply: Reply, what: str) -> Page:
    # Imported here because it takes longer than fetching and reading a JSON page.
    from pypi_simple import RepositoryPage, UnsupportedRepoVersionError

    text = reply.body.lower()
    has_length = reply.headers.keys() & {"content-length", "transfer-encoding"}
    if not has_length and b"<html" in text and b"</html>" not in text:
        raise malformed(what, "it breaks off before its end")
    try:
        with warnings.catch_warnings(action="ignore"):
            page = RepositoryPage.from_html(reply.body, reply.url)
        files = [_file(link.text, link.url, link.attrs) for link in page.links]
    except UnsupportedRepoVersionError as error:
        raise malformed(what, "it is not in version 1 of the simple API") from error
    except (ValueError, AssertionError) as error:
        raise malformed(what, "its HTML cannot be read") from error
    # A proxy's login or maintenance page also arrives as HTML with status 200.
    is_index = page.repository_version or b"links for" in text
    if not is_index and not any(_SUFFIX.search(file.filename) for file in files):
        raise UnreachableError(
            f"{what} links to no distribution, and may be a login or error page. "
            "Check the index's address, which usually ends in /simple/, and its password"
        )
    return Page(files, project_status=_Status(page.pypi_meta.get("project-status", [None])[0]))


def _file(text: str, url: str, attributes: Mapping[str, object]) -> File:
    parts, yanked = urlsplit(url), attributes.get("data-yanked")
    # Installers go by the URL, and servers that list a folder shorten the text.
    name = unquote(parts.path.rpartition("/")[2])
    stated = (pair.partition("=") for pair in parts.fragment.split("&"))
    return File(
        name if _SUFFIX.search(name) else text,
        url,
        {key: value for key, _, value in stated if _is_meant_as_digest(key, value)},
        yanked=yanked is not None and (str(yanked) or True),
        provenance=str(attributes.get("data-provenance") or "") or None,
    )


def _is_meant_as_digest(key: str, value: str) -> bool:
    """A fragment may say other things too, such as `egg=NAME`."""
    return key.lower() in _HASH_NAMES or bool(re.fullmatch("[0-9a-fA-F]{32,}", value))
