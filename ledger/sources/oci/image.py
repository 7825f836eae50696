"""`oci:REGISTRY/REPO:TAG` or `@DIGEST`: an image, as one artifact for each platform."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from ledger.core.errors import LedgerError, NotThereError, UnreachableError
from ledger.core.meter import sha256_hex
from ledger.core.names.globs import VERSION_MARK
from ledger.core.names.variants import canonical_value
from ledger.sources.listed import ListedSource, by_name
from ledger.sources.logins import is_loopback
from ledger.sources.oci.registry import (
    INDEX_TYPES,
    Descriptor,
    ImageManifest,
    Index,
    Platform,
    Registry,
)
from ledger.sources.protocol import Indexes, Listing, Offer
from ledger.sources.replies import decode, malformed
from ledger.sources.tags import versions_in, without_floating
from ledger.transfer.client import Http

MAX_NESTING = 4
MAX_MANIFESTS = 500

_TAG = r"\w[\w.-]{0,127}"
_SPEC = re.compile(
    r"(?:(?P<scheme>https?)://)?"
    r"(?P<registry>(?P<host>[\w-]+(?:\.[\w-]+)+|localhost|\[[\da-fA-F:]+\]|[\w-]+(?=:))(?::\d+)?)/"
    r"(?P<repository>[a-z0-9][a-z0-9._-]*(?:/[a-z0-9][a-z0-9._-]*)*)"
    rf"(?::(?P<tag>{_TAG}))?"
    r"(?:@(?P<digest>sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128}))?",
    re.ASCII,
)
_IMAGE_CONFIG_TYPES = (
    "application/vnd.oci.image.config.v1+json",
    "application/vnd.docker.container.image.v1+json",
)


class _Top(Struct):
    """Only an index has `manifests`. Unlike a content type, that is covered by the digest."""

    manifests: list[Descriptor] | None = None
    layers: list[Descriptor] | None = None


def open_source(text: str, http: Http, indexes: Indexes) -> ListedSource:
    registry, reference = _parse(text, http)
    key, fetch = ("oci", registry.title), partial(_list, registry, reference)
    return ListedSource(f"oci:{registry.title}", lambda: http.once(key, fetch))


def template_ending(text: str) -> str | None:
    parts = _SPEC.fullmatch(text)
    return f":{VERSION_MARK}" if parts and not (parts["tag"] or parts["digest"]) else None


def list_versions(text: str, http: Http, indexes: Indexes) -> list[str] | None:
    repository, _, pattern = text.rpartition(":")
    if VERSION_MARK in repository or "@" in text or "/" in pattern:
        return None
    registry, _ = _parse(f"{repository}:{pattern.replace(VERSION_MARK, '0')}", http)
    tags = http.once(("oci-tags", registry.url), registry.tags)
    usable = (tag for tag in tags if re.fullmatch(_TAG, tag, re.ASCII))
    return without_floating(versions_in(pattern, usable))


def _parse(text: str, http: Http) -> tuple[Registry, str]:
    """The repository, and the digest or else the tag."""
    parts = _SPEC.fullmatch(text)
    if not parts or not (parts["tag"] or parts["digest"]):
        raise LedgerError(
            "an image is written oci:REGISTRY/REPO:TAG or oci:REGISTRY/REPO@sha256:HEX, "
            "with REPO in lower case, as in oci:registry.example.org/team/demo:1.2.0"
        )
    host, repository = parts["registry"].lower(), parts["repository"]
    is_local = is_loopback(parts["host"].lower().strip("[]"))
    scheme = parts["scheme"] or ("http" if is_local else "https")
    if scheme == "http" and not is_local:
        raise LedgerError(f"plain HTTP is used on loopback only. Serve {host} over HTTPS")
    prefix = "https://" if is_local and scheme == "https" else ""
    title = prefix + host + text[parts.end("registry") :]
    return Registry(http, f"{scheme}://{host}", repository, title), parts["digest"] or parts["tag"]


def _list(registry: Registry, reference: str) -> Listing:
    body = registry.top(reference).body
    pin = f"sha256:{sha256_hex(body)}"
    registry.http.once(_key(registry, Descriptor(pin, len(body))), lambda: body)
    what = f"the manifest of {registry.title}"
    top = decode(body, _Top, what)
    if (top.manifests is None) == (top.layers is None):
        raise malformed(what, "it must have either manifests or layers")
    entries = [Descriptor(pin, len(body))] if top.manifests is None else top.manifests
    try:
        entries = _flatten(registry, entries)
        images, attestations = _separate(entries)
        placed = {(image.digest, _platform(registry, image)): image for image in images}
    except NotThereError as error:
        # The image is there, but which platforms it has cannot be told.
        raise UnreachableError(str(error)) from error
    if not placed:
        raise malformed(what, "it names no image")
    names = _names(registry.url.rpartition("/")[2], list(placed))
    offers = (
        _offer(registry, name, image, platform, attestations.get(digest, []))
        for name, ((digest, platform), image) in zip(names, placed.items(), strict=True)
    )
    return Listing(by_name(offers, what), pin=pin)


def _flatten(registry: Registry, entries: list[Descriptor]) -> list[Descriptor]:
    """The manifests among `entries`, and in the indexes among them."""
    what = f"the index of {registry.title}"
    manifests: list[Descriptor] = []
    count = len(entries)
    for _ in range(MAX_NESTING):
        nested: list[Descriptor] = []
        for entry in entries:
            if count > MAX_MANIFESTS:
                raise malformed(what, f"it names over {MAX_MANIFESTS} manifests")
            if entry.media_type in INDEX_TYPES:
                children = decode(_fetch(registry, entry), Index, what).manifests
                nested += children
                count += len(children)
            else:
                manifests.append(entry)
        if not nested:
            return manifests
        entries = nested
    raise malformed(what, f"its indexes nest more than {MAX_NESTING} deep")


def _separate(entries: list[Descriptor]) -> tuple[list[Descriptor], dict[str, list[Descriptor]]]:
    """The images, and the attestations by the digest of their image.

    An attestation of no image here counts as an image, so that nothing goes unverified.
    """
    digests = {entry.digest for entry in entries if not _subject(entry)}
    images = []
    attestations: dict[str, list[Descriptor]] = {}
    for entry in entries:
        if (subject := _subject(entry)) and subject in digests:
            attestations.setdefault(subject, []).append(entry)
        else:
            images.append(entry)
    return images, attestations


def _subject(entry: Descriptor) -> str | None:
    annotations = entry.annotations or {}
    if annotations.get("vnd.docker.reference.type") != "attestation-manifest":
        return None
    return annotations.get("vnd.docker.reference.digest")


def _fetch(registry: Registry, entry: Descriptor) -> bytes:
    """Once, since a registry may count each manifest as a pull."""
    claim, request = (
        entry.claim(f"manifest {entry.digest}"),
        registry.manifest_request(entry.digest),
    )
    return registry.http.once(_key(registry, entry), partial(registry.document, request, claim))


def _key(registry: Registry, manifest: Descriptor) -> tuple[object, ...]:
    return "oci-manifest", registry.url, manifest.digest, manifest.size


def _manifest(registry: Registry, entry: Descriptor) -> ImageManifest:
    return decode(
        _fetch(registry, entry), ImageManifest, f"manifest {entry.digest} of {registry.title}"
    )


def _platform(registry: Registry, image: Descriptor) -> Platform:
    if image.platform:
        return image.platform
    config = _manifest(registry, image).config
    if config.media_type not in _IMAGE_CONFIG_TYPES:
        return Platform()
    claim = config.claim(f"config {config.digest}")
    body = registry.document(registry.blob_request(config), claim)
    return decode(body, Platform, f"{claim.name} of {registry.title}")


def _names(prefix: str, images: list[tuple[str, Platform]]) -> list[str]:
    """A name for each digest and platform, whatever their order. Namesakes get a suffix."""
    names = []
    for _, platform in images:
        words = (platform.os or "unknown", platform.architecture or "unknown", platform.variant)
        names.append(f"{prefix}/{'-'.join(filter(None, words))}")
    for suffixes in (
        [platform.os_version for _, platform in images],
        [digest.partition(":")[2][:12] for digest, _ in images],
    ):
        uses = Counter(names)
        names = [
            f"{name}-{suffix}" if suffix and uses[name] > 1 else name
            for name, suffix in zip(names, suffixes, strict=True)
        ]
    return names


def _variant(platform: Platform) -> dict[str, str]:
    arch = platform.architecture
    stated = {"os": platform.os, "arch": f"arm{platform.variant or ''}" if arch == "arm" else arch}
    return {
        axis: canonical_value(axis, value)
        for axis, value in stated.items()
        if value and value != "unknown"
    }


def _offer(
    registry: Registry,
    name: str,
    image: Descriptor,
    platform: Platform,
    attestations: list[Descriptor],
) -> Offer:
    offer = _manifest_offer(registry, name, image)
    parts = {part.claim.name: part for part in offer.parts}
    for entry in attestations:
        attestation = _manifest_offer(registry, f"attestation {entry.digest}", entry)
        # Its own bytes are proven by now, unless that failed.
        for part in attestation.parts or [attestation]:
            parts.setdefault(part.claim.name, part)
    return replace(offer, variant=_variant(platform), parts=tuple(parts.values()))


def _manifest_offer(registry: Registry, name: str, entry: Descriptor) -> Offer:
    """A manifest with its blobs as parts. Its failure leaves the other platforms standing."""
    claim = entry.claim(name)
    try:
        parts = tuple(_blobs(registry, _manifest(registry, entry)))
    except LedgerError as error:
        return Offer(claim, error)
    return Offer(claim, _fetch(registry, entry), parts=parts)


def _blobs(registry: Registry, manifest: ImageManifest) -> Iterator[Offer]:
    layers = (("layer", layer) for layer in manifest.layers or ())
    for role, blob in (("config", manifest.config), *layers):
        yield Offer(blob.claim(f"{role} {blob.digest}"), registry.blob_request(blob))
