"""`pylock.toml` (PEP 751) and `uv.lock`.

Only the fields that pin files are checked. `packaging.pylock` would refuse a whole lock for
one file whose name it cannot parse, such as a `.tar.bz2` sdist or a variant wheel.
"""

import re
from collections.abc import Iterator
from typing import Annotated
from urllib.parse import unquote

from msgspec import Meta, Struct

from ledger.core.addresses import is_url
from ledger.core.errors import LedgerError
from ledger.core.model import Claim
from ledger.listings.document import Document
from ledger.listings.locks import pins as locks
from ledger.listings.locks.pins import Locked


class _File(Struct):
    """PEP 751 has `name` and `hashes`, where uv has `filename` and `hash`."""

    name: str = ""
    filename: str = ""
    url: str = ""
    path: str = ""
    size: Annotated[int, Meta(ge=0, lt=10**18)] | None = None
    hashes: dict[str, str] = {}
    hash: str | None = None


class _Vcs(Struct, rename="kebab"):
    type: str
    commit_id: str
    url: str = ""


class _Source(Struct):
    registry: str = ""
    git: str = ""
    url: str = ""
    path: str = ""


class _Package(Struct):
    name: str
    version: str | None = None
    sdist: _File | None = None
    archive: _File | None = None
    wheels: list[_File] = []
    vcs: _Vcs | None = None
    source: _Source | None = None


class _Pylock(Struct, rename="kebab"):
    lock_version: str
    packages: list[_Package] = []


class _UvLock(Struct):
    version: int
    package: list[_Package] = []
    distribution: list[_Package] = []  # The name of `package` before uv 0.3.


def pylock_packages(document: Document) -> Iterator[Locked]:
    lock = locks.load(document, _Pylock, "pylock.toml")
    return _packages(document, lock.lock_version, lock.packages)


def uv_packages(document: Document) -> Iterator[Locked]:
    lock = locks.load(document, _UvLock, "uv.lock")
    return _packages(document, str(lock.version), lock.package + lock.distribution)


def _packages(document: Document, version: str, packages: list[_Package]) -> Iterator[Locked]:
    """Every package but the project's own folders."""
    if version.partition(".")[0] != "1":
        raise LedgerError(
            f"{document.label} has lock version {version}, and only version 1 is known. "
            "Upgrade release-ledger"
        )
    for package in packages:
        source = package.source or _Source()
        listed = filter(None, (package.sdist, package.archive, *package.wheels))
        files = tuple(_claim(document, file, source) for file in listed)
        origin = {}
        if vcs := package.vcs:
            origin = locks.vcs_qualifier(vcs.type, vcs.url, vcs.commit_id)
        elif source.git:
            origin = locks.vcs_qualifier("git", source.git, source.git.partition("#")[2])
        if files or vcs or source.git or source.registry:
            yield Locked("pypi", package.name, package.version, files, origin)


def _claim(document: Document, file: _File, source: _Source) -> Claim:
    # For a direct dependency, uv gives the place once, in the package's source.
    url = file.url or ("" if file.path else source.url)
    in_url = unquote(re.split("[?#]", url)[0].rpartition("/")[2])
    in_path = re.split(r"[/\\]", file.path or source.path)[-1]
    hashes = dict(file.hashes)
    if file.hash is not None:
        tag, _, digest = file.hash.rpartition(":")
        hashes[tag] = digest
    # A query may be a credential, and the URL may not work without it.
    fetchable = is_url(url) and "?" not in url
    return Claim(
        file.name or file.filename or in_url or in_path,
        file.size,
        locks.checked_digests(document, hashes),
        locks.public_url(url) if fetchable else None,
    )
