"""One repository of an OCI registry: its documents, each proven against its digest."""

from functools import partial
from typing import Annotated
from urllib.parse import quote

from msgspec import Meta, Struct, field

from ledger.core.digests import Comparison, compare, describe
from ledger.core.errors import LedgerError, MismatchError, NotThereError, UnreachableError
from ledger.core.meter import Meter, computable
from ledger.core.model import Claim
from ledger.sources.oci.login import RegistryLogin
from ledger.sources.replies import (
    MIB,
    Size,
    decode,
    malformed,
    media_type,
    next_page,
    prefixed_digest,
    refused_at,
    resolve_link,
)
from ledger.transfer.client import Http
from ledger.transfer.request import Reply, Request

INDEX_TYPES = (
    "application/vnd.oci.image.index.v1+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
)
MANIFEST_TYPES = (
    "application/vnd.oci.image.manifest.v1+json",
    "application/vnd.docker.distribution.manifest.v2+json",
)
MAX_DOCUMENT = 8 * MIB
MAX_LAYERS = 4096
TAGS_PER_PAGE = 1000
MAX_TAG_PAGES = 1000

# Asked for fewer types, a registry substitutes one platform for the index, or converts it.
_ACCEPT = {"Accept": ", ".join(INDEX_TYPES + MANIFEST_TYPES)}
_Word = Annotated[str, Meta(pattern=r"^[\w.+-]*\Z", max_length=64)]


class Platform(Struct, frozen=True):
    """As an index states it, and as the top level of an image's config does."""

    os: _Word | None = None
    architecture: _Word | None = None
    variant: _Word | None = None
    os_version: _Word | None = field(name="os.version", default=None)


class Descriptor(Struct, rename="camel"):
    digest: Annotated[str, Meta(pattern=r"^[a-z0-9]+:[0-9a-f]+\Z")]
    size: Size
    media_type: str = ""
    platform: Platform | None = None
    annotations: dict[str, str] | None = None
    urls: list[str] | None = None

    def claim(self, name: str) -> Claim:
        return Claim(name, self.size, prefixed_digest(self.digest, f"the descriptor of {name}"))


class Index(Struct):
    manifests: list[Descriptor]


class ImageManifest(Struct):
    config: Descriptor
    layers: Annotated[list[Descriptor], Meta(max_length=MAX_LAYERS)] | None


class _Tags(Struct):
    tags: list[str] | None


class Registry(Struct, frozen=True):
    """`title` names the image in messages."""

    http: Http
    site: str
    repository: str
    title: str

    @property
    def url(self) -> str:
        return f"{self.site}/v2/{self.repository}"

    @property
    def login(self) -> RegistryLogin:
        """Shared, so that one token serves all tags."""
        new = partial(RegistryLogin, self.http, self.site, self.repository)
        return self.http.once(("oci-login", self.url), new)

    def manifest_request(self, reference: str) -> Request:
        return Request(f"{self.url}/manifests/{reference}", _ACCEPT, self.login, self._explain)

    def blob_request(self, blob: Descriptor) -> Request:
        # Registries may not hold the base layers of Windows images.
        if blob.urls and ("foreign" in blob.media_type or "nondistributable" in blob.media_type):
            return Request(resolve_link(self.url, blob.urls[0], f"a manifest of {self.title}"))
        return Request(f"{self.url}/blobs/{blob.digest}", {}, self.login, self._explain)

    def tags(self) -> list[str]:
        name = f"{self.site.partition('://')[2]}/{self.repository}"
        what = f"the list of tags of {name}"
        url = first = f"{self.url}/tags/list?n={TAGS_PER_PAGE}"
        tags: dict[str, None] = {}
        seen: set[str] = set()
        while url not in seen and len(seen) < MAX_TAG_PAGES:
            seen.add(url)
            try:
                reply = self.http.get(Request(url, {}, self.login, self._explain), 8 * MAX_DOCUMENT)
            except NotThereError as error:
                if url == first:
                    raise NotThereError(f"the registry has no {name}. Check its name") from error
                raise UnreachableError(
                    f"the registry did not serve page {len(seen)} of {what}. Try again"
                ) from error
            page, known = decode(reply.body, _Tags, what).tags or [], len(tags)
            tags.update(dict.fromkeys(page))
            following = next_page(reply, what)
            # A registry need not link to the page that follows a full one.
            if not following and len(page) == TAGS_PER_PAGE and len(tags) > known:
                following = f"{first}&last={quote(page[-1], safe='')}"
            if not following:
                return [*tags]
            url = following
        raise malformed(what, f"its pages go round in a loop, or number over {MAX_TAG_PAGES}")

    def top(self, reference: str) -> Reply:
        """The index or manifest that a tag or digest stands for."""
        try:
            reply = self.http.get(self.manifest_request(reference), MAX_DOCUMENT)
        except NotThereError as error:
            raise NotThereError(
                f"the registry has no image {self.title}. Check its name and its tag or digest"
            ) from error
        if "distribution.manifest.v1" in media_type(reply.headers.get("content-type", "")):
            raise UnreachableError(
                f"{self.title} is in Docker's retired schema 1. Push it again with a current tool"
            )
        name = "the top manifest"
        if ":" in reference:
            self._prove(reply.body, Claim(name, digests=prefixed_digest(reference, self.title)))
        stated = prefixed_digest(reply.headers.get("docker-content-digest"), self.title)
        if computable(stated):
            self._prove(reply.body, Claim(name, digests=stated))
        return reply

    def document(self, request: Request, claim: Claim) -> bytes:
        """An index, manifest or config that another document names."""
        try:
            body = self.http.get(request, MAX_DOCUMENT).body
        except NotThereError as error:
            raise NotThereError(
                f"the registry lacks {claim.name} of {self.title}. Push the image again"
            ) from error
        self._prove(body, claim)
        return body

    def _prove(self, body: bytes, claim: Claim) -> None:
        meter = Meter(claim.digests)
        meter.update(body)
        comparison = compare(claim, meter)
        if comparison is Comparison.DIFFER:
            raise MismatchError(
                f"{claim.name} of {self.title} should be {describe(claim)}, "
                f"yet the registry serves {describe(meter)}. Push the image again"
            )
        if comparison is Comparison.INCOMPARABLE:
            raise malformed(f"{claim.name} of {self.title}", "its digest cannot prove it")

    def _explain(self, reply: Reply) -> LedgerError | None:
        return self.login.refused(reply.status) if refused_at(reply, self.login.origin) else None
