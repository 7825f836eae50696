"""`npm:NAME@VERSION`: the tarball of one version in an npm registry."""

import re
from base64 import b64decode
from dataclasses import dataclass, field
from functools import partial
from urllib.parse import quote

from msgspec import Raw, Struct

from ledger.core.errors import LedgerError, NotThereError, UnreachableError
from ledger.core.model import Claim, Release
from ledger.core.names.globs import VERSION_MARK
from ledger.core.names.npm import registry_name
from ledger.core.names.versions import recorded_spelling
from ledger.core.registries import DEFAULT_NPM_REGISTRY
from ledger.sources.fallbacks import aside, get_own_page
from ledger.sources.indexes import public_index
from ledger.sources.links import Links
from ledger.sources.listed import ListedSource, no_such_version
from ledger.sources.npm.settings import NpmSettings
from ledger.sources.protocol import Indexes, Listing, Offer
from ledger.sources.replies import MIB, checked_digests, decode, malformed, refused_at
from ledger.sources.tags import values_in
from ledger.transfer.client import Http
from ledger.transfer.logins import credential_in
from ledger.transfer.request import Reply, Request, origin_of

MAX_PAGE = 128 * MIB

_NAME = r"(?:@[\w~-][\w.~-]*/)?[\w~-][\w.~-]*"
_VERSION = re.compile(r"v?\d[\w.+-]{0,255}", re.ASCII)
_HEADERS = {
    "Accept": "application/vnd.npm.install-v1+json, application/json;q=0.8",
    "Accept-Encoding": "gzip",
}


class _Dist(Struct):
    tarball: str
    shasum: str | None = None
    integrity: str | None = None


class _Version(Struct):
    dist: _Dist
    deprecated: object = None


class _Page(Struct):
    """A version is read only when it is wanted, so that an odd one spoils no other."""

    name: str
    versions: dict[str, Raw] = {}


@dataclass(frozen=True)
class _Package:
    """`named` is the registry as the user wrote it, which may be with a password."""

    http: Http
    name: str
    registry: str
    named: str = field(repr=False)

    @property
    def title(self) -> str:
        return f"the page of {self.name} at {self.registry}"

    def page(self) -> tuple[dict[str, Raw], Links]:
        return self.http.once(("npm", self.named, self.name), self._read)

    def _read(self) -> tuple[dict[str, Raw], Links]:
        login = credential_in(self.named) or _settings(self.http).login_for(self.registry)
        request = Request(self.registry + quote(self.name, "@"), _HEADERS, login, self._explain)
        try:
            reply = get_own_page(self.http, request, self.name, MAX_PAGE)
        except NotThereError as error:
            raise NotThereError(
                f"{self.registry} has no package {self.name}{aside(error)}. Check the name and "
                "the registry; a private package needs a login in .npmrc"
            ) from error
        page = decode(reply.body, _Page, self.title)
        if page.name.lower() != self.name.lower():
            raise malformed(self.title, "it describes another package")
        return page.versions, Links(reply.url, Request("", {}, login, self._explain), self.title)

    def _explain(self, reply: Reply) -> LedgerError | None:
        if not refused_at(reply, origin_of(self.registry)):
            return None
        return UnreachableError(
            f"{self.registry} refused access (HTTP {reply.status}). Run npm login, or put a "
            f"valid {self.registry.partition(':')[2]}:_authToken in .npmrc"
        )


def open_source(text: str, http: Http, indexes: Indexes) -> ListedSource:
    name, version = _parse(text)
    package = _package(name, http, indexes)
    index = None if package.registry == DEFAULT_NPM_REGISTRY else package.registry
    return ListedSource(f"npm:{text}", partial(_list, package, version), index)


def template_ending(text: str) -> str | None:
    return f"@{VERSION_MARK}" if re.fullmatch(_NAME, text, re.ASCII) else None


def list_versions(text: str, http: Http, indexes: Indexes) -> list[str] | None:
    name, _, pattern = text.rpartition("@")
    _parse(text.replace(VERSION_MARK, "0"))
    if VERSION_MARK in name:
        return None
    package = _package(name, http, indexes)
    versions, _ = package.page()
    if odd := [each for each in versions if not _VERSION.fullmatch(each)]:
        raise malformed(package.title, f"{odd[0][:80]!a} is not a version")
    return values_in(pattern, versions)


def _parse(text: str) -> tuple[str, str]:
    name, _, version = text.rpartition("@")
    if not (re.fullmatch(_NAME, name, re.ASCII) and _VERSION.fullmatch(version)):
        raise LedgerError(
            "an npm package is written npm:NAME@VERSION, with one exact version, "
            "as in npm:demo@1.2.0 or npm:@acme/demo@1.2.0"
        )
    return name, version


def _settings(http: Http) -> NpmSettings:
    return http.once("npm-settings", NpmSettings.read)


def _package(name: str, http: Http, indexes: Indexes) -> _Package:
    chosen = _settings(http).registry_of(name) if indexes.npm is None else indexes.npm
    named = chosen or DEFAULT_NPM_REGISTRY
    return _Package(http, name, public_index(named, "registry="), named)


def _list(package: _Package, wanted: str) -> Listing:
    versions, links = package.page()
    version = recorded_spelling(wanted, versions)
    if version not in versions:  # `npm publish` drops the build metadata of `1.0.0+b5`.
        version = recorded_spelling(wanted.partition("+")[0], versions)
    if version not in versions:
        raise no_such_version(package.registry, package.name, wanted, versions)
    entry = decode(bytes(versions[version]), _Version, package.title)
    # Not from the link, which some registries end with a digest.
    served = f"{package.name.rpartition('/')[2]}-{version}.tgz"
    bare = registry_name(served, package.name)  # A registry may keep the build metadata.
    claim = Claim(served, digests=_digests(entry.dist, package.title))
    deprecation = f"the registry marks {package.name} {version} as deprecated"
    return Listing(
        {served: Offer(claim, links.request(entry.dist.tarball))},
        Release(package.name, version),
        notes=(deprecation,) if entry.deprecated else (),
        other_names=lambda name: [served] if registry_name(name, package.name) == bare else [],
    )


def _digests(dist: _Dist, what: str) -> dict[str, str]:
    """`integrity` holds any number of `ALGORITHM-BASE64?OPTIONS`."""
    digests = {"sha1": dist.shasum} if dist.shasum else {}
    for each in (dist.integrity or "").split():
        algorithm, _, encoded = each.partition("?")[0].partition("-")
        try:
            digests[algorithm] = b64decode(encoded, validate=True).hex()
        except ValueError as error:
            raise malformed(what, f"{each[:150]!a} is not a digest") from error
    return checked_digests(digests, what)
