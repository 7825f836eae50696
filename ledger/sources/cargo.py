"""`crate:NAME@VERSION`: one crate in a sparse Cargo index."""

import os
import re
from functools import partial
from urllib.parse import quote

from msgspec import Struct, field

from ledger.core.errors import LedgerError, NotThereError, UnreachableError
from ledger.core.model import Claim, Release
from ledger.core.names.globs import VERSION_MARK
from ledger.core.registries import DEFAULT_CRATE_INDEX
from ledger.sources.indexes import public_index, same_index
from ledger.sources.listed import ListedSource, by_name, no_such_version
from ledger.sources.logins import token_in
from ledger.sources.protocol import Indexes, Listing, Offer
from ledger.sources.replies import (
    MIB,
    checked_digests,
    decode,
    malformed,
    moment,
    refused_at,
    resolve_link,
)
from ledger.sources.tags import values_in
from ledger.transfer.client import Http
from ledger.transfer.logins import credential_in
from ledger.transfer.request import FixedCredential, Reply, Request, origin_of

MAX_CRATE_PAGE = 64 * MIB

_NAME = re.compile(r"\w[\w-]*", re.ASCII)
_VERSION = re.compile(r"\d[\w.+-]*", re.ASCII)


class _Config(Struct):
    dl: str
    auth_required: bool = field(name="auth-required", default=False)


class _CrateVersion(Struct):
    name: str
    vers: str
    cksum: str
    yanked: bool | None = False
    pubtime: object = None


class _Crate(Struct):
    """`versions` is keyed by what precedes any "+": an index holds that once."""

    title: str
    config: _Config
    login: FixedCredential | None
    versions: dict[str, list[_CrateVersion]]

    def spellings(self) -> list[str]:
        return [entry.vers for entries in self.versions.values() for entry in entries]


def open_source(text: str, http: Http, indexes: Indexes) -> ListedSource:
    name, version = _parse(text)
    base, login = _chosen(indexes)
    fetch = partial(_list, http, name, version, base, login)
    return ListedSource(f"crate:{text}", fetch, None if base == DEFAULT_CRATE_INDEX else base)


def template_ending(text: str) -> str | None:
    return f"@{VERSION_MARK}" if _NAME.fullmatch(text) else None


def list_versions(text: str, http: Http, indexes: Indexes) -> list[str] | None:
    name, _, pattern = text.partition("@")
    _parse(text.replace(VERSION_MARK, "0"))
    if VERSION_MARK in name:
        return None
    crate = _crate(http, name, *_chosen(indexes))
    if odd := [each for each in crate.spellings() if not _VERSION.fullmatch(each)]:
        raise malformed(crate.title, f"{odd[0][:80]!a} is not a version")
    return values_in(pattern, crate.spellings())


def _parse(text: str) -> tuple[str, str]:
    name, _, version = text.partition("@")
    if not (_NAME.fullmatch(name) and _VERSION.fullmatch(version)):
        raise LedgerError("a crate is written crate:NAME@VERSION, as in crate:demo@1.2.0")
    return name, version


def _chosen(indexes: Indexes) -> tuple[str, FixedCredential | None]:
    named = indexes.crates or DEFAULT_CRATE_INDEX
    base = public_index(named, "--crate-index")
    return base, credential_in(named.removeprefix("sparse+")) or _token_for(base)


def _token_for(base: str) -> FixedCredential | None:
    """The token that Cargo would use. `CARGO_REGISTRY_TOKEN` can publish to the default index."""
    variables = [
        name.removesuffix("INDEX") + "TOKEN"
        for name, value in sorted(os.environ.items())
        if re.fullmatch(r"CARGO_REGISTRIES_\w+_INDEX", name) and same_index(base, value)
    ]
    if base == DEFAULT_CRATE_INDEX:
        variables.append("CARGO_REGISTRY_TOKEN")
    token = token_in(*variables)
    return FixedCredential(origin_of(base), token) if token else None


def _crate(http: Http, name: str, base: str, login: FixedCredential | None) -> _Crate:
    return http.once(("crate", base, name.lower(), login), partial(_read, http, name, base, login))


def _read(http: Http, name: str, base: str, login: FixedCredential | None) -> _Crate:
    explain = partial(_explain, base)
    # The default index is open to all, and is not shown a token unless it asks for one.
    first_login = None if base == DEFAULT_CRATE_INDEX else login
    config = http.once(("cargo", base, first_login), partial(_config, http, base, first_login))
    login = login if config.auth_required else first_login

    what = f"the entry of {name} at {base}"
    url = base + f"{_prefix(name)}/{name}".lower()
    try:
        body = http.get(Request(url, {}, login, explain), MAX_CRATE_PAGE).body
    except NotThereError as error:
        raise NotThereError(
            f"{base} has no crate {name}. Check the name, or name another index with --crate-index"
        ) from error
    entries = [decode(line, _CrateVersion, what) for line in body.splitlines() if line.strip()]
    if not entries or any(entry.name.lower() != name.lower() for entry in entries):
        raise malformed(what, "it is empty, or describes another crate")
    versions: dict[str, list[_CrateVersion]] = {}
    for entry in entries:
        versions.setdefault(entry.vers.partition("+")[0], []).append(entry)
    return _Crate(what, config, login, versions)


def _list(http: Http, name: str, version: str, base: str, login: FixedCredential | None) -> Listing:
    crate = _crate(http, name, base, login)
    what, explain = crate.title, partial(_explain, base)
    alike = crate.versions.get(version.partition("+")[0], [])
    found = [entry for entry in alike if entry.vers == version] or ([] if "+" in version else alike)
    if not found:
        raise no_such_version(base, name, version, crate.spellings())

    def offer(entry: _CrateVersion) -> Offer:
        claim = Claim(
            f"{entry.name}-{entry.vers}.crate",
            digests=checked_digests({"sha256": entry.cksum}, what),
            details={"yanked": "yes"} if entry.yanked else {},
        )
        link = resolve_link(base, _download_url(crate.config.dl, entry), f"{base}config.json")
        own_login = crate.login if origin_of(link) == origin_of(base) else None
        request = Request(link, credential=own_login, explain=explain)
        return Offer(claim, request, uploaded_at=moment(entry.pubtime))

    return Listing(
        by_name(map(offer, found), what),
        Release(name, found[0].vers),
        notes=tuple(f"the index has yanked {name} {entry.vers}" for entry in found if entry.yanked),
    )


def _config(http: Http, base: str, login: FixedCredential | None) -> _Config:
    url = f"{base}config.json"
    try:
        reply = http.get(Request(url, {}, login, partial(_explain, base)), MIB)
    except NotThereError as error:
        raise UnreachableError(
            f"{base} has no config.json, so it is no sparse Cargo index. Check --crate-index"
        ) from error
    return decode(reply.body, _Config, url)


def _prefix(name: str) -> str:
    if len(name) <= 3:
        return f"3/{name[0]}" if len(name) == 3 else str(len(name))
    return f"{name[:2]}/{name[2:4]}"


def _download_url(template: str, entry: _CrateVersion) -> str:
    values = {
        "{crate}": entry.name,
        "{version}": entry.vers,
        "{prefix}": _prefix(entry.name),
        "{lowerprefix}": _prefix(entry.name).lower(),
        "{sha256-checksum}": entry.cksum,
    }
    if not any(marker in template for marker in values):
        template = template.rstrip("/") + "/{crate}/{version}/download"
    for marker, value in values.items():
        template = template.replace(marker, quote(value, safe="/+"))
    return template


def _explain(base: str, reply: Reply) -> LedgerError | None:
    if reply.status == 451:
        return NotThereError(f"{base} withholds this crate for legal reasons. Ask its operators")
    if refused_at(reply, origin_of(base)):
        return UnreachableError(
            f"{base} refused access (HTTP {reply.status}). Set CARGO_REGISTRIES_NAME_INDEX to it "
            "and CARGO_REGISTRIES_NAME_TOKEN to a valid token, with any NAME"
        )
    return None
