"""The layout of a Sigstore bundle. Nothing that is read here has been verified yet."""

import base64
import json
from typing import Any

import msgspec
from msgspec import Struct

from ledger.core.errors import BadSignatureError, LedgerError
from ledger.core.text import from_base64
from ledger.signing.statement import Statement, Subject

MEDIA_TYPE = "application/vnd.dev.sigstore.bundle.v0.3+json"
_MEDIA_TYPES = {
    MEDIA_TYPE,
    *(f"application/vnd.dev.sigstore.bundle+json;version=0.{minor}" for minor in (1, 2, 3)),
}
_DIGESTS = {"SHA2_256": ("sha256", 32), "SHA2_384": ("sha384", 48), "SHA2_512": ("sha512", 64)}


class UnverifiableError(LedgerError):
    """A signature may be good, and there is no way to tell."""

    code = "unchecked"


class Envelope(Struct, frozen=True):
    """A DSSE envelope: a signature over a typed payload."""

    payload_type: str
    payload: bytes
    signature: bytes


class MessageSignature(Struct, frozen=True):
    """A signature over one file, which is known by its digest."""

    algorithm: str
    digest: bytes
    signature: bytes

    def statement(self) -> Statement:
        return Statement((Subject(None, None, {self.algorithm: self.digest.hex()}),))


class Bundle(Struct, frozen=True):
    text: str
    content: Envelope | MessageSignature
    has_certificate: bool


class _Signature(Struct):
    sig: str


class _Envelope(Struct, rename="camel"):
    payload_type: str
    payload: str
    signatures: tuple[_Signature]


class _Digest(Struct):
    algorithm: str
    digest: str


class _MessageSignature(Struct, rename="camel"):
    signature: str
    message_digest: _Digest | None = None


class _Bundle(Struct, rename="camel", omit_defaults=True):
    media_type: str
    verification_material: dict[str, Any]
    dsse_envelope: _Envelope | None = None
    message_signature: _MessageSignature | None = None


def signed_bytes(payload_type: str, payload: bytes) -> bytes:
    """DSSE's pre-authentication encoding, which binds a payload to its type."""
    kind = payload_type.encode()
    return b"DSSEv1 %d %b %d %b" % (len(kind), kind, len(payload), payload)


def write_keyed_bundle(envelope: Envelope, key_digest: bytes) -> bytes:
    """A bundle with no certificate and no log entry; `key_digest` hints at the key to use."""
    bundle = _Bundle(
        media_type=MEDIA_TYPE,
        verification_material={"publicKey": {"hint": _encode(key_digest)}, "tlogEntries": []},
        dsse_envelope=_Envelope(
            envelope.payload_type,
            _encode(envelope.payload),
            (_Signature(_encode(envelope.signature)),),
        ),
    )
    return msgspec.json.encode(bundle) + b"\n"


def read_bundle(data: bytes, sha256: str | None = None) -> Bundle:
    """Parse a bundle. `sha256` stands in where a message signature names no digest."""
    try:
        text = data.decode(json.detect_encoding(data))
        bundle = msgspec.json.decode(text, type=_Bundle)
        if bundle.media_type not in _MEDIA_TYPES:
            raise ValueError(f"its media type {bundle.media_type[:100]!a} is unknown")
        content = _read_content(bundle, sha256)
    except (ValueError, RecursionError) as error:
        raise BadSignatureError(
            f"the bundle is not a well-formed Sigstore bundle: {error}. Fetch it again"
        ) from error
    material = bundle.verification_material
    return Bundle(text, content, "certificate" in material or "x509CertificateChain" in material)


def _read_content(bundle: _Bundle, sha256: str | None) -> Envelope | MessageSignature:
    envelope, message = bundle.dsse_envelope, bundle.message_signature
    if envelope and not message:
        signature = _decode(envelope.signatures[0].sig)
        return Envelope(envelope.payload_type, _decode(envelope.payload), signature)
    if message and not envelope:
        algorithm, digest = _read_digest(message.message_digest, sha256)
        return MessageSignature(algorithm, digest, _decode(message.signature))
    raise ValueError("it must hold either an envelope or a message signature")


def _read_digest(claimed: _Digest | None, sha256: str | None) -> tuple[str, bytes]:
    if claimed is None:
        if sha256 is None:
            raise LedgerError(
                "the bundle does not say which digest it signs. Name the one file that it is "
                "for, or its sha256: digest"
            )
        name, digest = "SHA2_256", bytes.fromhex(sha256)
    else:
        name, digest = claimed.algorithm, _decode(claimed.digest)
    if name not in _DIGESTS:
        raise ValueError(f"its digest algorithm {name[:100]!a} is unknown")
    algorithm, length = _DIGESTS[name]
    if len(digest) != length:
        raise ValueError(f"its {algorithm} digest has {len(digest)} bytes, not {length}")
    return algorithm, digest


def _encode(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _decode(text: str) -> bytes:
    """Protobuf's JSON allows both alphabets, padded or not, and some signers wrap lines."""
    return from_base64("".join(text.split()))
