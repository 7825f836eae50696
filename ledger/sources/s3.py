"""`s3://BUCKET/PREFIX/`: the objects below a prefix, or without the last slash one object."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial

from msgspec import structs

from ledger.core.errors import LedgerError, NotThereError, UnreachableError
from ledger.core.model import Claim
from ledger.core.names.globs import VERSION_MARK
from ledger.sources.listed import by_name
from ledger.sources.protocol import Indexes, Listing, NotListedError, Offer, Source
from ledger.sources.replies import moment
from ledger.sources.tags import versions_in
from ledger.transfer.buckets import Bucket, DeniedError, StoredObject, is_addressable, split_address
from ledger.transfer.client import Http
from ledger.transfer.request import Reply, Request


class Objects(Source):
    def __init__(self, text: str, http: Http) -> None:
        address = text.removesuffix("{name}") if text.endswith("/{name}") else text
        if not address.startswith("//") or "{name}" in address or "?" in address:
            raise LedgerError("a place in a bucket is written s3://BUCKET/PREFIX/")
        self._name, steps = split_address(address[2:])
        self.file_name = steps.pop() if steps and not address.endswith("/") else None
        self._prefix = "".join(f"{step}/" for step in steps)
        self.spec = self.label = f"s3://{self._name}/{self._prefix}{self.file_name or ''}"
        self._http = http
        self._listing: Listing | None = None

    def list(self) -> Listing:
        self._listing = None
        key = ("s3", self._name, self._prefix, self.file_name)
        self._listing = self._http.once(key, self._read)
        return self._listing

    def locate(self, name: str) -> Offer | None:
        if self._listing:
            return self._listing.offers.get(name)
        address = self._address(name)
        if isinstance(address, Request):
            address = replace(address, explain=partial(_explain_unlisted, address))
        return Offer(Claim(name), address) if self.file_name in (None, name) else None

    def objects(self, start: str, *, deep: bool) -> Sequence[StoredObject]:
        """Those whose names begin with `start`, with their keys less the prefix."""
        try:
            found = self._bucket.objects(self._prefix + start, deep=deep)
            return [
                structs.replace(each, key=each.key.removeprefix(self._prefix)) for each in found
            ]
        except DeniedError as error:
            raise NotListedError(f"the listing was denied: {error}") from error

    @cached_property
    def _bucket(self) -> Bucket:
        """Not before it is needed: a build job names the place, and has no keys for it."""
        return Bucket(self._name, self._http)

    def _read(self) -> Listing:
        offers = [
            Offer(Claim(e.key, e.size), self._address(e.key), uploaded_at=moment(e.modified))
            for e in self.objects(self.file_name or "", deep=not self.file_name)
            # A console stands an empty object in for each folder that it creates.
            if e.key and (e.size or not e.key.endswith("/")) and self.file_name in (None, e.key)
        ]
        if self.file_name and not offers:
            raise NotThereError(f"there is no object {self.label}. End a prefix with /")
        return Listing(by_name(offers, f"the listing of {self.label}"))

    def _address(self, name: str) -> Request | LedgerError:
        if not is_addressable(name):
            return LedgerError("its key has . or .. as a folder, so no URL leads to it")
        return self._bucket.request_for(self._prefix + name)


def open_source(text: str, http: Http, indexes: Indexes) -> Objects:
    return Objects(text, http)


def list_versions(text: str, http: Http, indexes: Indexes) -> list[str] | None:
    before, _, after = text.partition(VERSION_MARK)
    parent, _, start = before.rpartition("/")
    if not parent.strip("/"):  # The version is in the bucket's name.
        return None
    pattern = start + VERSION_MARK + "".join(after.partition("/")[:2])
    found = Objects(f"{parent}/", http).objects(start, deep=False)
    names = (e.key for e in found if e.key.endswith("/") == pattern.endswith("/"))
    return versions_in(pattern.rstrip("/"), (name.rstrip("/") for name in names))


def _explain_unlisted(request: Request, refusal: Reply) -> LedgerError | None:
    error = request.explain(refusal) if request.explain else None
    if isinstance(error, DeniedError):
        return UnreachableError(
            f"it is absent or private, which only the right to list would tell apart: {error}"
        )
    return error
