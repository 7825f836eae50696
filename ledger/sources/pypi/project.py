"""All that a Python index lists of one project, read once and grouped by version."""

import re
from functools import partial

from msgspec import Struct, field
from packaging.version import Version

from ledger.core.errors import LedgerError, NotThereError, UnreachableError
from ledger.core.names.versions import UNVERSIONED, parse_version
from ledger.sources.fallbacks import aside, get_own_page
from ledger.sources.links import Links
from ledger.sources.pypi.page import ACCEPT, File, by_spelling, read_page
from ledger.sources.replies import MIB, refused_at
from ledger.transfer.client import Http
from ledger.transfer.request import FixedCredential, Reply, Request, origin_of

MAX_PAGE = 128 * MIB
VERSION = r"\w[\w.!+~-]{0,255}"


class Group(Struct):
    """The files of one version, and the ways in which they spell it."""

    spellings: list[str] = field(default_factory=list)
    files: list[File] = field(default_factory=list)

    def spelt(self, wanted: str = "") -> str:
        """As the files spell it, so that they join a release collected from the files."""
        spelling = wanted if wanted in self.spellings else min(self.spellings)
        return str(parse_version(spelling) or spelling)


class Project(Struct, frozen=True):
    title: str
    status: str | None
    groups: dict[Version | str, Group]
    links: Links


def read_project(http: Http, base: str, name: str, login: FixedCredential | None) -> Project:
    return http.once(("pypi", base, name, login), partial(_read, http, base, name, login))


def _read(http: Http, base: str, name: str, login: FixedCredential | None) -> Project:
    what = f"the page of {name} at {base}"
    explain = partial(_explain, base)
    request = Request(f"{base}{name}/", {"Accept": ACCEPT}, login, explain)
    try:
        reply = get_own_page(http, request, name, MAX_PAGE)
    except NotThereError as error:
        raise NotThereError(
            f"{base} has no project {name}{aside(error)}. "
            "Check the name, or name another index with --index-url"
        ) from error
    page = read_page(reply, name, what)
    groups: dict[Version | str, Group] = {}
    for text, files in by_spelling(page.files, name).items():
        is_usable = re.fullmatch(VERSION, str(parse_version(text) or text))
        spelling = text if is_usable else UNVERSIONED
        group = groups.setdefault(parse_version(spelling) or spelling, Group())
        group.spellings.append(spelling)
        group.files += files
    status = page.project_status.status if page.project_status else None
    return Project(what, status, groups, Links(reply.url, Request("", {}, login, explain), what))


def _explain(base: str, reply: Reply) -> LedgerError | None:
    if not refused_at(reply, origin_of(base)):
        return None
    return UnreachableError(
        f"{base} refused access (HTTP {reply.status}). Give a valid user and password in netrc, "
        "or in the URL in --index-url or PIP_INDEX_URL"
    )
