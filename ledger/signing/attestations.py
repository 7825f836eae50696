"""PEP 740 attestations: reading them, and holding them against a file.

Sigstore is loaded only when one is verified, so telling old ones from new ones is cheap.
"""

import json
import threading
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal
lazy from importlib import metadata

import msgspec
from msgspec import Meta, Struct
lazy from packaging.utils import parse_sdist_filename, parse_wheel_filename
lazy from sigstore.verify import Verifier

from ledger.core.attestations import Certificate
from ledger.core.errors import BadSignatureError, LedgerError
from ledger.core.meter import sha256_hex
from ledger.core.text import read_bounded
from ledger.core.version import VERSION
from ledger.signing.bundle import MEDIA_TYPE, UnverifiableError
from ledger.signing.client_calls import cause
from ledger.signing.libraries import signing_libraries
from ledger.signing.root_files import MAX_TRUST_FILE, read_roots
from ledger.signing.statement import PAYLOAD_TYPE, Statement
lazy from ledger.signing.certificates import verify_for_any_signer

MAX_PROVENANCE_SIZE = 4 * 2**20
MAX_ATTESTATIONS = 64

# The first is published under the host of an index. Either will do: the certificate has the facts.
_PREDICATES = ("/attestations/publish/v1", "//slsa.dev/provenance/v1")
_MALFORMED = (ValueError, RecursionError)


class _Material(Struct):
    certificate: str
    transparency_entries: Annotated[list[dict[str, Any]], Meta(min_length=1)]


class _Envelope(Struct):
    statement: str
    signature: str


class _Attestation(Struct):
    version: Literal[1]
    verification_material: _Material
    envelope: _Envelope


class _Group(Struct):
    """Its `publisher` is not signed, and so is not read."""

    attestations: list[Any]


class Unverified(Struct, frozen=True, dict=True):
    """One attestation as it was served, in canonical JSON."""

    text: bytes

    @cached_property
    def id(self) -> str:
        return sha256_hex(self.text)

    def as_bundle(self) -> str:
        try:
            attestation = msgspec.json.decode(self.text, type=_Attestation)
        except _MALFORMED as error:
            raise BadSignatureError(f"it is malformed: {cause(error)}") from error
        material, envelope = attestation.verification_material, attestation.envelope
        entries = material.transparency_entries
        dated = next((each for each in entries if each.get("inclusionPromise")), entries[0])
        bundle = {
            "mediaType": MEDIA_TYPE,
            "verificationMaterial": {
                "certificate": {"rawBytes": material.certificate},
                "tlogEntries": [dated],
            },
            "dsseEnvelope": {
                "payloadType": PAYLOAD_TYPE,
                "payload": envelope.statement,
                "signatures": [{"sig": envelope.signature}],
            },
        }
        return msgspec.json.encode(bundle).decode()


class Attested(Struct, frozen=True):
    """The one file that an attestation covers, and who vouches for it, if it `is_dated`."""

    name: str
    sha256: str
    certificate: Certificate
    statement: Statement
    is_dated: bool

    def require_date(self) -> None:
        """Asked last, so that whatever else is wrong with it is still a bad signature."""
        if not self.is_dated:
            raise UnverifiableError(
                "an attestation is logged in Rekor v2, which states no time, so nothing shows that "
                "its certificate was valid when it signed. Have it attested with Rekor v1"
            )


def holds_attestations(data: bytes) -> bool:
    """Whether this is meant as a provenance object or an attestation, sound or not."""
    return not _document(data).keys().isdisjoint({"attestation_bundles", "verification_material"})


def read_attestations(data: bytes) -> list[Unverified]:
    """Those of a provenance object, or the one given; each once, sorted by id.

    What is neither, such as a login page, says nothing about a file: that is a plain LedgerError.
    """
    document = _document(data)
    found: list[Any] = [document]
    if "attestation_bundles" in document:
        if document.get("version", 1) != 1:
            raise LedgerError("the provenance is not of version 1. Upgrade release-ledger")
        try:
            groups = msgspec.convert(document["attestation_bundles"], list[_Group])
        except _MALFORMED as error:
            raise BadSignatureError(f"the provenance is malformed: {cause(error)}") from error
        found = [each for group in groups for each in group.attestations]
    elif "verification_material" not in document:
        raise LedgerError("what was served is no provenance object")
    if len(found) > MAX_ATTESTATIONS:
        raise BadSignatureError(f"the provenance has over {MAX_ATTESTATIONS} attestations")
    try:
        distinct = {Unverified(msgspec.json.encode(each, order="sorted")) for each in found}
    except _MALFORMED as error:
        raise BadSignatureError(f"the provenance is malformed: {cause(error)}") from error
    return sorted(distinct, key=lambda each: each.id)


class AttestationVerifier:
    """Safe to share between threads. The trusted root is loaded once, when it is first needed.

    BadSignatureError says that an attestation fails; any other LedgerError, that nothing is known.
    """

    def __init__(self, trusted_root: Path | None = None, *, offline: bool = False) -> None:
        self._path, self._offline = trusted_root, offline
        self.root = "cached" if offline else "public"
        """Names the trusted root, without loading it."""
        if trusted_root:
            read_roots(trusted_root)  # The wrong file is a mistake to mend, and no outage.
            self.root = f"sha256:{sha256_hex(read_bounded(trusted_root, MAX_TRUST_FILE))}"
        self._lock = threading.Lock()
        self._loaded: Sequence[Verifier] | LedgerError | None = None

    @cached_property
    def versions(self) -> str:
        """Of the code that verifies. A newer one may know a log or a predicate that this lacks."""
        try:
            return f"release-ledger {VERSION}, sigstore {metadata.version('sigstore')}"
        except metadata.PackageNotFoundError:
            return f"release-ledger {VERSION}"

    def open(self, attestation: Unverified) -> Attested:
        """Whoever signed it. Left to do: `require_date`, and judging the certificate."""
        bundle = attestation.as_bundle()
        with self._lock:  # The client does not promise to be safe on threads.
            verifiers = self._verifiers()
            statement, certificate, is_dated = verify_for_any_signer(bundle, verifiers)
        if not (statement.predicate_type or "").endswith(_PREDICATES):
            kind = (statement.predicate_type or "")[:200]
            raise BadSignatureError(f"its predicate {kind!a} is none that PEP 740 allows")
        subject, *others = statement.subjects
        if others or not subject.name or "sha256" not in subject.digests:
            raise BadSignatureError("it does not name exactly one file with its SHA-256")
        return Attested(subject.name, subject.digests["sha256"], certificate, statement, is_dated)

    def verify(self, attestation: Unverified, name: str, sha256: str) -> Certificate:
        attested = self.open(attestation)
        if attested.sha256 != sha256:
            raise BadSignatureError(f"it covers other bytes, with SHA-256 {attested.sha256[:64]!a}")
        if not is_same_distribution(attested.name, name):
            raise BadSignatureError(f"it covers another name, {attested.name[:255]!a}")
        attested.require_date()
        return attested.certificate

    def _verifiers(self) -> Sequence[Verifier]:
        if self._loaded is None:
            try:
                with signing_libraries():
                    from ledger.signing.instances import load_verifiers

                self._loaded = load_verifiers(self._path, offline=self._offline)
            except LedgerError as error:
                self._loaded = error
        if isinstance(self._loaded, LedgerError):
            raise type(self._loaded)(str(self._loaded))
        return self._loaded


def is_same_distribution(one: str, other: str) -> bool:
    """An index may respell a name: `Foo.Bar-1.0.tar.gz` is `foo_bar-1.0.tar.gz`."""
    return one == other or _parsed(one) == _parsed(other)


def _parsed(name: str) -> object:
    try:
        if name.endswith(".whl"):
            return parse_wheel_filename(name)
        return parse_sdist_filename(name), name.endswith(".zip")
    except ValueError:
        return name


def _document(data: bytes) -> dict[str, Any]:
    try:
        return msgspec.json.decode(data.decode(json.detect_encoding(data)), type=dict)
    except _MALFORMED:
        return {}
