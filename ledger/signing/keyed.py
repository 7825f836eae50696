"""Signing and verifying with a key of one's own, which sigstore-python does not do.

The key is the whole of the trust. Certificates, log entries and timestamps in a bundle are not
consulted, so they can never make up for a signature.
"""

import hashlib
from collections.abc import Callable, Iterable

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, padding, rsa
from cryptography.hazmat.primitives.asymmetric.utils import Prehashed

from ledger.core.errors import BadSignatureError, LedgerError
from ledger.signing.bundle import (
    Bundle,
    Envelope,
    MessageSignature,
    signed_bytes,
    write_keyed_bundle,
)
from ledger.signing.keys import PrivateKey, PublicKey, fingerprint, key_digest
from ledger.signing.statement import PAYLOAD_TYPE, Statement, read_statement

_HASHES: dict[str, hashes.HashAlgorithm] = {
    "sha256": hashes.SHA256(),
    "sha384": hashes.SHA384(),
    "sha512": hashes.SHA512(),
}


def signature_by(key: PrivateKey, message: bytes) -> bytes:
    if isinstance(key, ed25519.Ed25519PrivateKey):
        return key.sign(message)
    if isinstance(key, rsa.RSAPrivateKey):
        return key.sign(message, padding.PKCS1v15(), hashes.SHA256())
    return key.sign(message, ec.ECDSA(hashes.SHA256()))


def keyed_bundle(statement: bytes, key: PublicKey, sign: Callable[[bytes], bytes]) -> bytes:
    """Raises BadSignatureError, with the likely cause, unless what `sign` gives holds for `key`."""
    envelope = Envelope(PAYLOAD_TYPE, statement, sign(signed_bytes(PAYLOAD_TYPE, statement)))
    # Whatever the key's size: cosign takes no other hash.
    if not signs_envelope(key, envelope, ["sha256"]):
        raise BadSignatureError(_likely_cause(envelope, key))
    return write_keyed_bundle(envelope, key_digest(key))


def _likely_cause(envelope: Envelope, key: PublicKey) -> str:
    signature = envelope.signature
    if not signature:
        return "it is empty"
    if signs_envelope(key, envelope):
        return "its hash is not SHA-256, the only one that cosign takes"
    if signature.isascii():
        return "it is text, such as base64 or hex, in place of the bytes themselves"
    if isinstance(key, ec.EllipticCurvePublicKey) and len(signature) == 2 * -(-key.key_size // 8):
        return "it is the bare numbers r and s, in place of DER"
    return f"it is not by the key {fingerprint(key)}, or has another padding"


def verify_with_key(bundle: Bundle, key: PublicKey) -> Statement:
    content = bundle.content
    if isinstance(content, Envelope):
        if signs_envelope(key, content):
            return read_statement(content.payload_type, content.payload)
    elif _signs_digest(key, content):
        return content.statement()
    advice = (
        "The bundle holds a certificate: verify it with --identity and --issuer"
        if bundle.has_certificate
        else "Either another key signed it, or it was altered. Check that this is the signer's key"
    )
    raise BadSignatureError(
        f"the bundle's signature does not hold for the key {fingerprint(key)}. {advice}"
    )


def signs_envelope(key: PublicKey, envelope: Envelope, algorithms: Iterable[str] = _HASHES) -> bool:
    message = signed_bytes(envelope.payload_type, envelope.payload)
    if isinstance(key, ed25519.Ed25519PublicKey):
        try:
            key.verify(envelope.signature, message)
        except InvalidSignature:
            return False
        return True
    # An envelope does not name its hash, and signers differ on the one for the larger keys.
    digests = ((algorithm, hashlib.new(algorithm, message).digest()) for algorithm in algorithms)
    return any(
        _signs_digest(key, MessageSignature(algorithm, digest, envelope.signature))
        for algorithm, digest in digests
    )


def _signs_digest(key: PublicKey, message: MessageSignature) -> bool:
    if isinstance(key, ed25519.Ed25519PublicKey):
        raise LedgerError(
            "the bundle signs a file directly, and with an Ed25519 key that cannot be checked "
            "from a digest. Use `cosign verify-blob`"
        )
    prehashed = Prehashed(_HASHES[message.algorithm])
    try:
        if isinstance(key, rsa.RSAPublicKey):
            key.verify(message.signature, message.digest, padding.PKCS1v15(), prehashed)
        else:
            key.verify(message.signature, message.digest, ec.ECDSA(prehashed))
    except InvalidSignature:
        return False
    return True
