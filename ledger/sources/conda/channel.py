"""Finding one package in all the subdirs of a channel. Each index is read once."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial

from msgspec import Struct

from ledger.core.addresses import conceal
from ledger.core.errors import LedgerError, NotThereError, UnreachableError
from ledger.core.meter import sha256_hex
from ledger.core.names.conda import SUBDIRS
from ledger.sources.conda.login import with_stored_token
from ledger.sources.conda.repodata import (
    MAX_REPODATA,
    MAX_SHARD,
    Repodata,
    ShardIndex,
    read_repodata,
    read_shard,
    read_shard_index,
)
from ledger.sources.links import Links
from ledger.sources.replies import MIB, decode, malformed, refused_at, resolve_link
from ledger.transfer.client import Http
from ledger.transfer.parallel import in_parallel
from ledger.transfer.request import FixedCredential, Reply, Request, origin_of
from ledger.transfer.spool import spooled

MAX_SUBDIRS = 100
MAX_CHANNELDATA = 128 * MIB

_COMPRESSED = {"Accept-Encoding": "gzip"}


class _Summary(Struct):
    subdirs: list[str] | None = None


class _ForbiddenError(UnreachableError):
    """A bucket answers 403 for what it lacks, and conda takes that for a subdir with nothing."""


class Subdir(Struct, frozen=True):
    """One subdir's index, or its shard for one package. `links` leads to its files."""

    name: str
    title: str
    repodata: Repodata
    links: Links


@dataclass(frozen=True)
class Channel:
    """`address` ends in a slash. It has no password, and may have a token."""

    http: Http
    address: str = field(repr=False)
    login: FixedCredential | None

    @property
    def title(self) -> str:
        return conceal(self.address)

    def subdirs(self, package: str) -> list[Subdir]:
        def read(subdir: str | None) -> list[Subdir | LedgerError | None]:
            try:
                names = [subdir] if subdir else self._once("subdirs", self._further_subdirs)
                return [self._subdir(each, package) for each in names]
            except LedgerError as error:
                return [error]

        # All are asked for, since a channel's own list may be absent or stale.
        asked = (*SUBDIRS, None)
        with in_parallel(lambda each: (each, read(each)), asked, len(asked)) as done:
            answers = dict(done)
        found = [each for subdir in asked for each in answers[subdir]]
        # In a fixed order, so that a night like the last one is recorded like it.
        if error := next((each for each in found if isinstance(each, LedgerError)), None):
            raise error
        return [each for each in found if isinstance(each, Subdir)]

    @cached_property
    def _url(self) -> str:
        return with_stored_token(self.address)

    def _once[Found](self, part: str, fetch: Callable[[], Found]) -> Found:
        return self.http.once(("conda", self.address, self.login, part), fetch)

    def _further_subdirs(self) -> list[str]:
        what = f"{self.title}channeldata.json"
        try:
            request = Request(
                f"{self._url}channeldata.json", _COMPRESSED, self.login, self._explain
            )
            stated = decode(self.http.get(request, MAX_CHANNELDATA).body, _Summary, what).subdirs
        except NotThereError, _ForbiddenError:
            return []
        further = sorted({*(stated or ())} - {*SUBDIRS})
        if len(further) > MAX_SUBDIRS or not all(re.fullmatch(r"[\w-]+", e) for e in further):
            raise malformed(what, "its subdirs are no names of platforms")
        return further

    def _subdir(self, subdir: str, package: str) -> Subdir | None:
        what, url = f"the index of {self.title}{subdir}", f"{self._url}{subdir}/"
        index = self._once(f"{subdir}/", partial(self._index, subdir, url, what))
        if isinstance(index, ShardIndex):
            index = self._shard(index, package, url, what)
        if index is None:
            return None
        return Subdir(subdir, what, index, self._links(url, index.info.base_url, what))

    def _index(self, subdir: str, url: str, what: str) -> ShardIndex | Repodata | None:
        """The first of the three forms that is there, in the order in which installers ask."""
        with suppress(NotThereError, _ForbiddenError):
            request = Request(f"{url}repodata_shards.msgpack.zst", {}, self.login, self._explain)
            return read_shard_index(self.http.get(request, MAX_SHARD).body, what)
        with suppress(NotThereError, _ForbiddenError):
            return self._repodata(f"{url}repodata.json.zst", what)
        try:
            return self._repodata(f"{url}repodata.json", what)
        except (NotThereError, _ForbiddenError) as error:
            if subdir != "noarch":
                return None
            if isinstance(error, _ForbiddenError):
                raise
            raise UnreachableError(
                f"{self.title} has no noarch/repodata.json, so it is no conda channel. "
                "Check its address and, if it is private, the login"
            ) from error

    def _repodata(self, url: str, what: str) -> Repodata:
        is_packed = url.endswith(".zst")
        request = Request(url, {} if is_packed else _COMPRESSED, self.login, self._explain)
        with spooled(self.http, request, MAX_REPODATA) as file:
            return read_repodata(file, what, is_packed=is_packed)

    def _shard(self, index: ShardIndex, package: str, url: str, what: str) -> Repodata | None:
        if not (digest := index.shards.get(package, b"").hex()):
            return None
        request = self._links(url, index.info.shards_base_url, what).request(
            f"{digest}.msgpack.zst"
        )
        try:
            body = self.http.get(request, MAX_SHARD).body
        except NotThereError as error:
            raise malformed(what, f"the shard of {package} is not served") from error
        if sha256_hex(body) != digest:
            raise malformed(what, f"the shard of {package} has other bytes than its name says")
        return read_shard(body, index.info, what)

    def _links(self, url: str, base: str | None, what: str) -> Links:
        folder = resolve_link(url, base.rstrip("/") + "/", what) if base else url
        return Links(folder, Request("", {}, self.login, self._explain), what)

    def _explain(self, reply: Reply) -> LedgerError | None:
        if reply.status == 403 or refused_at(reply, origin_of(self.address)):
            return (_ForbiddenError if reply.status == 403 else UnreachableError)(
                f"{self.title} refused access (HTTP {reply.status}). Give a valid login in netrc, "
                "or a token in the channel's URL as /t/{env:NAME}/"
            )
        return None
