"""Signing and verifying by identity, through the sigstore client."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from cryptography import x509
from sigstore import dsse, models
from sigstore.errors import MetadataError, VerificationError
from sigstore.hashes import HashAlgorithm, Hashed  # type: ignore[attr-defined]
from sigstore.oidc import ExpiredIdentity, IdentityToken
from sigstore.sign import SigningContext
from sigstore.verify import Verifier, policy

from ledger.core.errors import BadSignatureError, LedgerError, UnreachableError
from ledger.core.signers import Signer
from ledger.signing import log_entries
from ledger.signing.bundle import Bundle, Envelope, read_bundle
from ledger.signing.certificates import identities_in, telling_failure
from ledger.signing.client_calls import cause, within_deadline
from ledger.signing.identity import ambient_token, browser_token, likely_signer, parse_token
from ledger.signing.instances import load_trust_config, load_verifiers
from ledger.signing.statement import Statement, read_statement

# The client drops the status of Fulcio's answer, which leaves only its words to go by.
_TOKEN_REFUSAL = re.compile(r"identity token|Fulcio.* HTTP 40[013]", re.IGNORECASE)


def sign_keyless(
    statements: Sequence[bytes],
    identity_token: str | None,
    trust_config: Path | None,
    announce: Callable[[Signer], None],
    *,
    interactive: bool,
) -> list[tuple[bytes, Signer]]:
    """For each, a bundle that has been verified, and the identity and issuer that verify it."""
    if identity_token is None:
        token = ambient_token()
    else:
        token = parse_token(identity_token, "--identity-token")
    if token is None and not interactive:
        raise LedgerError(
            "there is nothing to sign with. Give --key FILE (`ledger keygen PREFIX` makes one) "
            "or --identity-token, run in CI with an identity, or log in from a terminal"
        )
    config = load_trust_config(trust_config)
    token = token or browser_token(config)
    if signer := likely_signer(token):
        announce(signer)
    # The first that fails stops the rest, as each leaves an entry in a log for good.
    return [_verified(each, config) for each in _request_bundles(statements, token, config)]


def _verified(signed: models.Bundle, config: models.ClientTrustConfig) -> tuple[bytes, Signer]:
    bundle = signed.to_json().encode() + b"\n"
    identity, issuer = _certified_signer(signed.signing_certificate)
    try:
        verifier = Verifier(trusted_root=config.trusted_root)
        _verify(read_bundle(bundle), [verifier], identity, issuer)
    except BadSignatureError as error:
        raise LedgerError(f"the new bundle was discarded, because {error}") from error
    return bundle, {"identity": identity, "issuer": issuer}


def verify_keyless(
    bundle: Bundle, identity: str, issuer: str, trusted_root: Path | None, *, offline: bool
) -> Statement:
    if not bundle.has_certificate:
        raise BadSignatureError(
            f"the bundle holds no certificate, so it does not show that {identity} signed it. "
            "If it was signed with a key, verify it with --key"
        )
    return _verify(bundle, load_verifiers(trusted_root, offline=offline), identity, issuer)


def _request_bundles(
    statements: Sequence[bytes], token: IdentityToken, config: models.ClientTrustConfig
) -> Iterator[models.Bundle]:
    """All under one certificate."""
    payloads = [dsse.Statement(each) for each in statements]
    try:
        # Without the cache, the client signs with another key than the one that it certifies.
        opening = SigningContext.from_trust_config(config).signer(token, cache=True)
        with ExitStack() as stack:
            signer = within_deadline(partial(stack.enter_context, opening))
            for payload in payloads:
                yield within_deadline(partial(signer.sign_dsse, payload))
    except Exception as error:
        # Not chained: a server's answer may hold the token.
        raise _signing_error(error) from None


def _signing_error(error: Exception) -> LedgerError:
    if isinstance(error, ExpiredIdentity):
        return LedgerError("the identity token expired before it was used. Get a fresh one")
    if isinstance(error, VerificationError | MetadataError):
        return LedgerError(
            f"the trust root does not vouch for the signing services: {cause(error)}. "
            "Check --trust-config"
        )
    if _TOKEN_REFUSAL.search(str(error)):
        return LedgerError(
            f"the certificate authority refused the identity token: {cause(error)}. "
            "Get a fresh one from an issuer that this Sigstore instance accepts"
        )
    return UnreachableError(
        f"the Sigstore services did not complete the signing: {cause(error)}. "
        "Try again, or sign with --key"
    )


def _certified_signer(certificate: x509.Certificate) -> tuple[str, str]:
    """The identity and issuer that verifiers will see, which need not be the token's subject."""
    try:
        identity, *_ = identities_in(certificate)
        issuer = certificate.extensions.get_extension_for_oid(policy.OIDCIssuer.oid).value
        return identity, issuer.public_bytes().decode()
    except (x509.ExtensionNotFound, ValueError) as error:
        raise LedgerError(
            "the signing certificate lacks an issuer, or a URL or e-mail address as its "
            "identity, so the bundle could not be verified. Use another identity, or --key"
        ) from error


def _verify(bundle: Bundle, verifiers: list[Verifier], identity: str, issuer: str) -> Statement:
    expected = policy.Identity(identity=identity, issuer=issuer)
    failures: list[Exception] = []
    for verifier in verifiers:
        try:
            return _verify_under_root(bundle, verifier, expected)
        except LedgerError:
            raise
        except Exception as error:
            # A malformed bundle surfaces as an error of whichever parser met it first.
            failures.append(error)
    failure = telling_failure(failures)
    raise BadSignatureError(
        f"the bundle does not verify as signed by {identity} (issuer {issuer}): "
        f"{cause(failure)}. Check the identity, the issuer and the trust root"
    ) from failure


def _verify_under_root(bundle: Bundle, verifier: Verifier, expected: policy.Identity) -> Statement:
    content = bundle.content
    if isinstance(content, Envelope) and log_entries.is_intoto(bundle.text):
        log_entries.verify_intoto(bundle.text, content, verifier, expected)
        return read_statement(content.payload_type, content.payload)
    parsed = models.Bundle.from_json(bundle.text)
    if isinstance(content, Envelope):
        # Read the payload that the client verified, not our own parse of the same text.
        return read_statement(*verifier.verify_dsse(parsed, expected))
    if content.algorithm != "sha256":
        raise VerificationError(f"it signs a {content.algorithm} digest; only sha256 is supported")
    digest = Hashed(algorithm=HashAlgorithm.SHA2_256, digest=content.digest)
    verifier.verify_artifact(digest, parsed, expected)
    return content.statement()
