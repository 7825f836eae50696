"""Sound log entries that the sigstore client refuses, which must not be called bad signatures.

The client's checks are reached here through its private names. If it changes one, such a bundle is
refused, as the client itself refuses it.
"""

import base64
import json
from datetime import datetime
from typing import Any

from cryptography import x509
from msgspec import Struct
from sigstore import models
from sigstore.errors import VerificationError
from sigstore.verify import Verifier, policy

from ledger.core.meter import sha256_hex
from ledger.signing.bundle import Envelope, UnverifiableError
from ledger.signing.keyed import signs_envelope
from ledger.signing.keys import PublicKey

_INTOTO = {"kind": "intoto", "version": "0.0.2"}
_TILED = {"kind": "hashedrekord", "version": "0.0.2"}


def is_intoto(text: str) -> bool:
    return _entry(json.loads(text)).get("kindVersion") == _INTOTO


def verify_intoto(
    text: str, envelope: Envelope, verifier: Verifier, expected: policy.VerificationPolicy
) -> None:
    """As `verify_dsse` does, for the kind of entry that came before `dsse`."""
    document = json.loads(text)
    entry = _entry(document)
    has_proof = (entry.get("inclusionProof") or {}).get("checkpoint")
    if document["mediaType"].endswith("=0.1") and entry.get("inclusionPromise") and not has_proof:
        raise UnverifiableError(
            "the bundle is of version 0.1, and holds a log's promise in place of its proof, which "
            "cannot be verified here. Verify it with the tool that made it"
        )
    # The client takes the time from no other kind. This label is not signed; the body is.
    entry["kindVersion"] = {"kind": "dsse", "version": "0.0.1"}
    bundle = models.Bundle.from_json(json.dumps(document))
    verifier._verify_common_signing_cert(bundle, expected)
    key = bundle.signing_certificate.public_key()
    if not (isinstance(key, PublicKey) and signs_envelope(key, envelope)):
        raise VerificationError("its envelope has an invalid signature")
    body = json.loads(bundle.log_entry._inner.canonicalized_body)
    content = body["spec"]["content"]
    (logged,) = content["envelope"]["signatures"]
    if not (
        {"kind": body["kind"], "version": body["apiVersion"]} == _INTOTO
        and content["payloadHash"] == {"algorithm": "sha256", "value": sha256_hex(envelope.payload)}
        # The log encodes the envelope's base64 once more.
        and base64.b64decode(base64.b64decode(logged["sig"])) == envelope.signature
        and x509.load_pem_x509_certificate(base64.b64decode(logged["publicKey"]))
        == bundle.signing_certificate
    ):
        raise VerificationError("its log entry is that of another signature")


def is_undated(text: str) -> bool:
    """Rekor v2 states no time, and a PEP 740 attestation has no room for a timestamp."""
    return _entry(json.loads(text)).get("kindVersion") == _TILED


def verify_all_but_the_time(
    text: str, verifier: Verifier, expected: policy.VerificationPolicy
) -> tuple[models.Bundle, tuple[str, bytes]]:
    """Passing this proves nothing: the key may have been used after its certificate ran out."""
    document = json.loads(text)
    entry = _entry(document)
    # The client parses no bundle without a source of time, and reads no promise without a time.
    entry["inclusionPromise"] = {"signedEntryTimestamp": "AA=="}
    entry.pop("integratedTime", None)
    bundle = models.Bundle.from_json(json.dumps(document))
    timeless = _Timeless(trusted_root=verifier._trusted_root)
    return bundle, timeless.verify_dsse(bundle, expected)


class _Moment(Struct, frozen=True):
    time: datetime


class _Timeless(Verifier):
    def _establish_time(self, bundle: models.Bundle) -> list[Any]:
        return [_Moment(bundle.signing_certificate.not_valid_before_utc)]


def _entry(document: dict[str, Any]) -> dict[str, Any]:
    entries = document["verificationMaterial"].get("tlogEntries") or [{}]
    entry: dict[str, Any] = entries[0]
    return entry
