"""A project's page on a Python index, in the JSON or the HTML form of the simple API."""

import hashlib
import re
from collections import defaultdict
from typing import Annotated
from urllib.parse import unquote, urljoin, urlsplit

from msgspec import Meta, Struct, field
from packaging.utils import canonicalize_name

from ledger.core.errors import UnreachableError
from ledger.core.names.variants import is_sidecar
from ledger.sources.links import split_plain
from ledger.sources.pypi.anchors import Anchor, UnsupportedVersionError, read_anchors
from ledger.sources.replies import SHA256, Size, decode, malformed, media_type
from ledger.transfer.request import Reply

JSON_TYPE = "application/vnd.pypi.simple.v1+json"
HTML_TYPE = "application/vnd.pypi.simple.v1+html"
ACCEPT = f"{JSON_TYPE}, {HTML_TYPE};q=0.2, text/html;q=0.1"

_HASH_NAMES = hashlib.algorithms_guaranteed | {"blake2b_256"}
_SUFFIX = re.compile(r"\.(whl|egg|zip|tar(\.\w+)?|tgz|tbz|tlz|txz|exe|msi|rpm|dmg)$", re.IGNORECASE)
# The platform that distutils puts after the version in the name of an installer or a dumb archive.
_OLD_PLATFORM = re.compile(
    r"[.-](?:win32|py\d|(?:win|linux|macosx|darwin|cygwin|[a-z]+bsd|solaris|aix|hp-ux|irix\d*)-)"
)


class File(Struct, gc=False):
    """One link. `url` may be relative to the page. The last two fields may hold anything."""

    filename: str
    url: str
    hashes: dict[str, str] = {}
    size: Size | None = None
    yanked: bool | str | None = False
    provenance: object = None
    upload_time: object = field(name="upload-time", default=None)


class _Api(Struct):
    version: Annotated[str, Meta(pattern=r"^1(\.\d+)*$")] = field(name="api-version", default="1")


class _Status(Struct):
    status: str | None = None


class Page(Struct):
    files: list[File]
    meta: _Api = field(default_factory=_Api)
    project_status: _Status | None = field(name="project-status", default=None)


def read_page(reply: Reply, project: str, what: str) -> Page:
    kind = media_type(reply.headers.get("content-type", ""))
    if kind in (JSON_TYPE, "application/json"):
        return decode(reply.body, Page, what)
    if kind in (HTML_TYPE, "text/html"):
        return _read_html(reply, project, what)
    raise malformed(what, f"its content type is {kind[:80]!a}, neither JSON nor HTML")


def by_spelling(files: list[File], project: str) -> dict[str, list[File]]:
    """The files by the version in their names, which is empty if they give none of `project`.

    Knowing the project, whose name must be normalised, settles old names with several hyphens,
    such as `a-b-1.0-1.tar.gz`.
    """
    start = re.compile(f"({project.replace('-', '[-_.]+')}-)(?:([^-]*)-)?", re.IGNORECASE)
    grouped = defaultdict(list)
    for file in files:
        name = file.filename
        found = start.match(name)
        if found and found[2] and name.endswith(".whl"):
            grouped[found[2]].append(file)
        else:
            grouped[_version_in(name[found.end(1) :]) if found else ""].append(file)
    return grouped


def _version_in(ending: str) -> str:
    suffix = _SUFFIX.search(ending)
    if not suffix:
        return ""
    rest = ending[: suffix.start()]
    if suffix[1].lower() in ("whl", "egg"):
        return rest.partition("-")[0]
    if suffix[1].lower() == "rpm":  # VERSION-RELEASE.ARCHITECTURE
        return rest.rsplit("-", 1)[0]
    return _OLD_PLATFORM.split(rest)[0]


def _read_html(reply: Reply, project: str, what: str) -> Page:
    has_length = reply.headers.keys() & {"content-length", "transfer-encoding"}
    if not has_length and b"<html" in (text := reply.body.lower()) and b"</html>" not in text:
        raise malformed(what, "it breaks off before its end")
    try:
        anchors, meta = read_anchors(reply.body, reply.url)
        files = [file for anchor in anchors if (file := _file(anchor, reply.url, project))]
    except UnsupportedVersionError as error:
        raise malformed(what, "it is not in version 1 of the simple API") from error
    except (ValueError, AssertionError) as error:
        raise malformed(what, "its HTML cannot be read") from error
    # A proxy's login or maintenance page also arrives as HTML with status 200.
    is_index = meta.get("repository-version") or any(_is_distribution(e.filename) for e in files)
    if not is_index and b"links for" not in reply.body.lower():
        raise UnreachableError(
            f"{what} links to no distribution, and may be a login or error page. "
            "Check the index's address, which usually ends in /simple/, and its password"
        )
    return Page(files, project_status=_Status(meta.get("project-status")))


def _file(anchor: Anchor, page_url: str, project: str) -> File | None:
    """None for a link that only leads around the site."""
    link, yanked, provenance, upload_time, text = anchor
    url, _, fragment = link.partition("#")
    if fragment.startswith("sha256=") and SHA256.fullmatch(fragment, 7) and split_plain(url):
        path, hashes = url, {"sha256": fragment[7:]}
    elif not fragment and split_plain(url):
        path, hashes = url, {}
    else:
        url = urljoin(page_url, link)
        _, _, path, _, fragment = urlsplit(url)
        stated = (pair.partition("=") for pair in fragment.split("&"))
        hashes = {key: value for key, _, value in stated if _is_meant_as_digest(key, value)}
    # Installers go by the URL, and servers that list a folder shorten the text.
    name = unquote(path.rpartition("/")[2])
    if not _is_distribution(name):
        if hashes or _is_distribution(text):
            name = text or name
        elif not _is_other_file(name, url, page_url, project):
            return None
    is_yanked = yanked is not None and (yanked or True)
    return File(name, url, hashes, None, is_yanked, provenance, upload_time)


def _is_distribution(name: str) -> bool:
    return name.endswith(".whl") or _SUFFIX.search(name) is not None


def _is_other_file(name: str, url: str, page_url: str, project: str) -> bool:
    """Whether a link without a digest is to a file of the project, such as a `.deb` or a `.pyz`.

    A server that lists a folder also links to each file's signature and metadata.
    """
    stem, _, suffix = name.rpartition(".")
    if project not in canonicalize_name(stem) or suffix in ("htm", "html") or is_sidecar(name):
        return False
    return urlsplit(urljoin(page_url, url)).netloc == urlsplit(page_url).netloc


def _is_meant_as_digest(key: str, value: str) -> bool:
    """A fragment may say other things too, such as `egg=NAME`."""
    return key.lower() in _HASH_NAMES or bool(re.fullmatch("[0-9a-fA-F]{32,}", value))
