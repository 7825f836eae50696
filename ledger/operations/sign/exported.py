"""Opening an export, or anyone's bundle, and trusting no byte of it before its signature holds."""

import json
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct, field

from ledger.core.entries import ManifestEntry
from ledger.core.errors import BadSignatureError, LedgerError
from ledger.core.manifest import (
    BUNDLE,
    MANIFEST,
    MAX_DOCUMENT_SIZE,
    SUMS,
    Manifest,
    decode_manifest,
    sums_of,
)
from ledger.core.meter import sha256_hex
from ledger.core.text import StrPath
from ledger.operations.sign.copies import Copy, local_copy
from ledger.signing.verifier import Trust, Verified, verify_bundle

MAX_BUNDLE_SIZE = 64 * 2**20


class Export(Struct, frozen=True):
    """`manifest` is None for another tool's bundle, or for ours without its manifest beside it."""

    bundle: str
    verified: Verified
    manifest: Manifest | None
    manifest_sha256: str | None
    absent: tuple[str, ...] = ()
    texts: Mapping[str, bytes] = field(default_factory=dict)


class SignedManifest(Struct, frozen=True):
    """A verified export, and the entry that records it in a ledger which did not make it."""

    manifest: Manifest
    entry: ManifestEntry


def trust_in(
    key: StrPath | None,
    identity: str | None,
    issuer: str | None,
    trusted_root: StrPath | None,
    offline: bool,
) -> Trust:
    root = None if trusted_root is None else Path(trusted_root)
    trust = Trust(None if key is None else Path(key), identity, issuer, root, offline)
    trust.require()
    return trust


def open_export(copy: Copy, trust: Trust, sha256: str | None = None) -> Export:
    """Raises BadSignatureError if the signature, or a document under it, does not hold."""
    bundle, data = copy.bundle_label, copy.read(copy.bundle, MAX_BUNDLE_SIZE)
    if data is None:
        raise LedgerError(f"there is no {bundle}. Name an export's folder, or a bundle")
    try:
        verified = verify_bundle(data, trust, sha256)
    except BadSignatureError as error:
        raise BadSignatureError(f"{bundle}: {error}") from error
    if verified.release is None:
        if copy.bundle == BUNDLE:
            kind = verified.predicate_type or "a plain signature"
            raise BadSignatureError(f"{bundle} is signed, but is no release statement: {kind}")
        return Export(bundle, verified, None, None)
    signed = {subject.name: subject.digests.get("sha256") for subject in verified.subjects}
    documents = {
        name: document
        for name in (MANIFEST, SUMS)
        if (document := copy.read(name, MAX_DOCUMENT_SIZE)) is not None
    }
    for name, document in documents.items():
        if sha256_hex(document) != signed.get(name):
            raise BadSignatureError(
                f"{copy.label(name)} is not the file that was signed. Get it again, as bytes"
            )
    manifest = decode_manifest(documents[MANIFEST]) if MANIFEST in documents else None
    if manifest:
        listed = {pair for pair in signed.items() if pair[0] not in (MANIFEST, SUMS)}
        if (
            manifest.release != verified.release
            or (verified.lists_artifacts and listed != manifest.contents)
            or sha256_hex(sums_of(manifest)) != signed.get(SUMS)
        ):
            raise BadSignatureError(f"{bundle}, {MANIFEST} and {SUMS} contradict one another")
    absent = tuple(name for name in (MANIFEST, SUMS) if name not in documents)
    return Export(
        bundle, verified, manifest, signed.get(MANIFEST), absent, documents | {BUNDLE: data}
    )


def open_manifest(given: Path, trust: Trust) -> SignedManifest:
    export = open_export(local_copy(given), trust)
    if not export.verified.release:
        raise BadSignatureError(f"{export.bundle} is signed, but is no release statement")
    if not (export.manifest and export.manifest_sha256):
        raise LedgerError(f"{export.bundle} needs its {MANIFEST} beside it")
    bundle = export.texts[BUNDLE]
    entry = ManifestEntry(
        project=export.manifest.project,
        version=export.manifest.version,
        sha256=export.manifest_sha256,
        text=export.texts[MANIFEST].decode(),
        bundle=bundle.decode(json.detect_encoding(bundle)),
        signer=export.verified.signer,
        imported=True,
    )
    return SignedManifest(export.manifest, entry)
