"""`Cargo.lock`, versions 1 to 4.

It names a registry's index, and only that index knows the download URL. So these claims have
no URL: `origin.source` and `origin.index` in their details say where to ask for one.
"""

import re
from collections.abc import Iterator

from msgspec import Struct

from ledger.core.model import Claim
from ledger.core.registries import DEFAULT_CRATE_REPOSITORY
from ledger.listings.document import Document
from ledger.listings.locks import pins as locks
from ledger.listings.locks.pins import Locked


class _Package(Struct):
    name: str
    version: str
    source: str | None = None
    checksum: str | None = None


class _Lock(Struct):
    package: list[_Package]
    metadata: dict[str, str] = {}


def packages(document: Document) -> Iterator[Locked]:
    """Every dependency. The workspace's own crates have no source, and are not among them."""
    lock = locks.load(document, _Lock, "Cargo.lock")
    for package in lock.package:
        name, version, source = package.name, package.version, package.source
        checksum = package.checksum
        if checksum is None:
            checksum = lock.metadata.get(f"checksum {name} {version} ({source})", "<none>")
        files: tuple[Claim, ...] = ()
        if checksum != "<none>":
            digests = locks.checked_digests(document, {"sha256": checksum})
            files = (Claim(f"{name}-{version}.crate", None, digests, None, _served_by(package)),)
        if source or files:
            yield Locked("cargo", name, version, files, _origin(source or ""))


def _served_by(package: _Package) -> dict[str, str]:
    """Empty for an index that is a git repository, which only Cargo can read."""
    crate = f"{package.name}@{package.version}"
    kind, _, url = (package.source or "").partition("+")
    index = locks.public_url(url) or ""
    if not re.fullmatch(r"\w[\w-]*@\d[\w.+-]*", crate, re.ASCII):
        return {}
    if kind == "registry" and index.endswith(DEFAULT_CRATE_REPOSITORY):
        return {"origin.source": f"crate:{crate}"}
    if kind == "sparse" and re.match(r"https?://[\w\[]", index):
        return {"origin.source": f"crate:{crate}", "origin.index": index.rstrip("/") + "/"}
    return {}


def _origin(source: str) -> dict[str, str]:
    kind, _, url = source.partition("+")
    if kind == "git":
        return locks.vcs_qualifier("git", url, url.partition("#")[2])
    index = locks.public_url(url)
    return (
        {"repository_url": index} if index and not index.endswith(DEFAULT_CRATE_REPOSITORY) else {}
    )
