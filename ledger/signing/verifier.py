"""Verifying anyone's Sigstore bundle. The heavy libraries load only when used."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct, field

from ledger.core.errors import BadSignatureError, LedgerError
from ledger.core.model import Release
from ledger.core.signers import Signer, describe_signer
from ledger.signing.attestations import (
    AttestationVerifier,
    holds_attestations,
    is_same_distribution,
    read_attestations,
)
from ledger.signing.bundle import read_bundle
from ledger.signing.libraries import signing_libraries
from ledger.signing.statement import Subject

__all__ = ["Subject", "Trust", "Verified", "verify_bundle"]


class Trust(Struct, frozen=True):
    """Who must have signed: the holder of `key`, or `identity` as vouched for by `issuer`.

    `trusted_root` replaces the public Sigstore root; `offline` uses the cached copy of that root.
    A key needs neither.
    """

    key: Path | None = None
    identity: str | None = None
    issuer: str | None = None
    trusted_root: Path | None = None
    offline: bool = False

    def require(self) -> None:
        """Raise unless exactly one signer is named in full."""
        if self.key is not None:
            if self.identity is not None or self.issuer is not None:
                raise LedgerError(
                    "both a key and an identity are named as the signer. "
                    "Give --key alone, or --identity with --issuer"
                )
        # The sigstore client takes an empty issuer to mean any issuer.
        elif not (self.identity or "").strip() or not (self.issuer or "").strip():
            raise LedgerError(
                "a signature proves nothing without an expected signer. "
                "Give --key PUB, or both --identity and --issuer"
            )


class Verified(Struct, frozen=True):
    """What the expected signer signed. No file has been compared with the subjects yet.

    `release` is set only for this tool's own statements, and `lists_artifacts` says whether such
    a statement has the artifacts among its subjects, besides the two documents.
    """

    signer: Signer
    subjects: tuple[Subject, ...]
    predicate_type: str | None
    release: Release | None
    lists_artifacts: bool
    is_attestation: bool = False
    """Of PEP 740, which binds its one subject's name as well as its bytes."""
    indexes: Mapping[str, Sequence[str]] = field(default_factory=dict)


def verify_bundle(bundle: bytes, trust: Trust, sha256: str | None = None) -> Verified:
    """What `bundle` vouches for, or BadSignatureError.

    `sha256` is used only for a message signature that does not name the digest that it signs.
    """
    trust.require()
    if holds_attestations(bundle):
        return _verify_attestations(bundle, trust)
    if trust.key is not None:
        with signing_libraries():
            from ledger.signing.keyed import verify_with_key
            from ledger.signing.keys import fingerprint, load_public_key

        key = load_public_key(trust.key)
        signer = {"key": fingerprint(key)}
        statement = verify_with_key(read_bundle(bundle, sha256), key)
    else:
        with signing_libraries():
            from ledger.signing.keyless import verify_keyless

        assert trust.identity and trust.issuer
        signer = {"identity": trust.identity, "issuer": trust.issuer}
        statement = verify_keyless(
            read_bundle(bundle, sha256),
            trust.identity,
            trust.issuer,
            trust.trusted_root,
            offline=trust.offline,
        )
    return Verified(
        signer=signer,
        subjects=statement.subjects,
        predicate_type=statement.predicate_type,
        release=statement.release,
        lists_artifacts=statement.lists_artifacts,
        indexes=statement.indexes,
    )


def _verify_attestations(data: bytes, trust: Trust) -> Verified:
    """All must hold and cover the same file, and one must be the expected signer's."""
    if trust.key is not None:
        raise LedgerError("an attestation is signed with no key. Give --identity and --issuer")
    verifier = AttestationVerifier(trust.trusted_root, offline=trust.offline)
    opened = [verifier.open(each) for each in read_attestations(data)]
    for each in opened:
        if each.sha256 != opened[0].sha256 or not is_same_distribution(each.name, opened[0].name):
            raise BadSignatureError("its attestations cover different files")
    signers = [{"identity": e.certificate.identity, "issuer": e.certificate.issuer} for e in opened]
    signer = {"identity": trust.identity or "", "issuer": trust.issuer or ""}
    if signer not in signers:
        found = " and ".join(dict.fromkeys(map(describe_signer, signers))) or "nobody"
        raise BadSignatureError(f"it is signed by {found}, not by {describe_signer(signer)}")
    for each in opened:
        each.require_date()
    statement = opened[signers.index(signer)].statement
    return Verified(signer, statement.subjects, statement.predicate_type, None, False, True)
