"""`conda:CHANNEL_URL::NAME==VERSION`: the builds of one version, named `SUBDIR/FILE`."""

import re
from functools import partial
from urllib.parse import quote, unquote

from msgspec import Struct, field

from ledger.core.addresses import is_url
from ledger.core.errors import LedgerError, NotThereError
from ledger.core.model import Claim, Release
from ledger.core.names.conda import SUBDIRS, names_in_channel
from ledger.core.names.globs import VERSION_MARK
from ledger.core.names.versions import parse_version
from ledger.sources.conda.channel import Channel, Subdir
from ledger.sources.conda.repodata import Record
from ledger.sources.indexes import public_index
from ledger.sources.listed import ListedSource, by_name, no_such_version
from ledger.sources.protocol import Indexes, Listing, Offer
from ledger.sources.replies import checked_digests, malformed
from ledger.sources.tags import values_in
from ledger.sources.web import require_url
from ledger.transfer.client import Http
from ledger.transfer.logins import credential_in

_NAME = r"\w[\w.-]*"
_VERSION = re.compile(r"\w[\w.!+]{0,255}", re.ASCII)
_SPEC = re.compile(rf"([^?#\s]+)::({_NAME})==({_VERSION.pattern})", re.ASCII)


class _Builds(Struct):
    """Of one version. To conda as to pip, `1.0` and `1.0.0` are one."""

    spellings: set[str] = field(default_factory=set)
    listed: list[tuple[Subdir, str, Record]] = field(default_factory=list)
    removed: list[tuple[Subdir, str]] = field(default_factory=list)


def open_source(text: str, http: Http, indexes: Indexes) -> ListedSource:
    channel, name, version = _parse(text, http)
    spec = f"conda:{channel.address.rstrip('/')}::{name}=={version}"
    return ListedSource(spec, partial(_list, channel, name, version))


def template_ending(text: str) -> str | None:
    return f"=={VERSION_MARK}" if re.fullmatch(rf"\S+::{_NAME}", text, re.ASCII) else None


def list_versions(text: str, http: Http, indexes: Indexes) -> list[str] | None:
    package, _, pattern = text.rpartition("==")
    channel, name, _ = _parse(text.replace(VERSION_MARK, "0"), http)
    if VERSION_MARK in package:
        return None
    return values_in(pattern, _listed_versions(_versions(channel, name)))


def _parse(text: str, http: Http) -> tuple[Channel, str, str]:
    parts = _SPEC.fullmatch(text)
    if not (parts and is_url(parts[1])):
        raise LedgerError(
            "a conda package is written conda:CHANNEL_URL::NAME==VERSION, with a whole URL and "
            "one exact version, as in conda:https://conda.example.org/acme::demo==1.2.0"
        )
    require_url(url := parts[1])
    return (
        Channel(http, public_index(url, "conda:"), credential_in(url)),
        parts[2].lower(),
        parts[3],
    )


def _versions(channel: Channel, name: str) -> dict[object, _Builds]:
    key = ("conda-package", channel.address, channel.login, name)
    return channel.http.once(key, partial(_read, channel, name))


def _read(channel: Channel, name: str) -> dict[object, _Builds]:
    versions: dict[object, _Builds] = {}

    def builds_of(version: str) -> _Builds:
        return versions.setdefault(parse_version(version) or version, _Builds())

    for subdir in channel.subdirs(name):
        records = subdir.repodata.records_of(name)
        for file, record in records.items():
            if not (isinstance(record.version, str) and _VERSION.fullmatch(record.version)):
                raise malformed(subdir.title, f"{file[:80]!a} has no version")
            builds_of(record.version).spellings.add(record.version)
            builds_of(record.version).listed.append((subdir, file, record))
        for file in subdir.repodata.removed:
            if len(parts := file.rsplit("-", 2)) == 3 and parts[0] == name and file not in records:
                builds_of(parts[1]).removed.append((subdir, file))
    return versions


def _listed_versions(versions: dict[object, _Builds]) -> list[str]:
    return [min(each.spellings) for each in versions.values() if each.listed]


def _list(channel: Channel, name: str, wanted: str) -> Listing:
    versions = _versions(channel, name)
    if not versions:
        raise NotThereError(
            f"{channel.title} has no package {name}. Check the name and the channel"
        )
    if not (builds := versions.get(parse_version(wanted) or wanted)):
        raise no_such_version(channel.title, name, wanted, _listed_versions(versions))
    what = f"the index of {channel.title}"
    removed = by_name((_removed(*each) for each in builds.removed), what)
    subdirs = sorted({*SUBDIRS, *(subdir.name for subdir, _, _ in builds.listed)})
    return Listing(
        by_name((_offer(*each) for each in builds.listed), what),
        Release(name, wanted if wanted in builds.spellings else min(builds.spellings or [wanted])),
        notes=tuple(f"the channel has removed {each} from its index" for each in removed),
        other_names=partial(names_in_channel, subdirs),
        delisted=removed,
    )


def _offer(subdir: Subdir, file: str, record: Record) -> Offer:
    link = quote(file, safe="+!")
    if file.endswith(".whl") and isinstance(record.url, str):  # Its key is no wheel's name.
        link, file = record.url, unquote(record.url.partition("#")[0].rpartition("/")[2])
    if not (record.size is None or (type(record.size) is int and 0 <= record.size < 2**63)):
        raise malformed(subdir.title, f"the size of {file[:80]!a} is no number of bytes")
    # conda verifies the MD5 only where there is no SHA-256, and it is three times as slow.
    algorithm, stated = ("sha256", record.sha256) if record.sha256 else ("md5", record.md5)
    text = stated.hex() if isinstance(stated, bytes) else str(stated)
    digests = checked_digests({algorithm: text}, subdir.title) if stated else {}
    return Offer(Claim(f"{subdir.name}/{file}", record.size, digests), subdir.links.request(link))


def _removed(subdir: Subdir, file: str) -> Offer:
    """No solver finds it, and a lock file still does: that is a yank."""
    offer = _offer(subdir, file, Record())
    claim = Claim(offer.claim.name, details={"yanked": "removed from the channel's index"})
    return Offer(claim, offer.address)
