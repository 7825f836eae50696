"""Signing statements, with a key or by identity. The heavy libraries load only when used."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from msgspec import Struct

from ledger.core.errors import BadSignatureError, LedgerError
from ledger.core.signers import Signer
from ledger.signing.external import ExternalSigner
from ledger.signing.libraries import signing_libraries
from ledger.signing.statement import PAYLOAD_TYPE, read_statement


@dataclass(frozen=True)
class Signing:
    """How to sign: with `key` or with `external`, else keyless.

    `password` is called only if the key is encrypted. Keyless signing uses `identity_token`, else
    the CI job's identity, else a browser login if `interactive`. `trust_config` names a private
    Sigstore instance. `announce` is told who is about to sign, where that is known beforehand.
    """

    key: Path | None = None
    password: Callable[[], str] | None = field(default=None, repr=False)
    external: ExternalSigner | None = field(default=None, repr=False)
    identity_token: str | None = field(default=None, repr=False)
    trust_config: Path | None = None
    interactive: bool = False
    announce: Callable[[Signer], None] = lambda signer: None


class Signed(Struct, frozen=True):
    """A Sigstore bundle, and its signer: `key`, or `identity` and `issuer`."""

    bundle: bytes
    signer: Signer


def sign_all(statements: Sequence[bytes], signing: Signing) -> list[Signed]:
    """Sign in-toto statements, on one password or login. Each bundle has been verified."""
    try:
        for statement in statements:
            read_statement(PAYLOAD_TYPE, statement)
    except BadSignatureError as error:
        raise LedgerError(f"nothing was signed, because it would not verify: {error}") from error
    if signing.key is not None and signing.external is not None:
        raise LedgerError("there are two keys to sign with. Drop --key, or --sign-command")
    if signing.key is not None or signing.external is not None:
        if signing.identity_token is not None or signing.trust_config is not None:
            raise LedgerError(
                "--identity-token and --trust-config are for signing without a key. "
                f"Drop them, or drop {'--key' if signing.key else '--sign-command'}"
            )
        return _sign_with_key(statements, signing)

    with signing_libraries():
        from ledger.signing.keyless import sign_keyless

    signed = sign_keyless(
        statements,
        signing.identity_token,
        signing.trust_config,
        signing.announce,
        interactive=signing.interactive,
    )
    return [Signed(*each) for each in signed]


def _sign_with_key(statements: Sequence[bytes], signing: Signing) -> list[Signed]:
    with signing_libraries():
        from ledger.signing import keyed, keys

    sign: Callable[[bytes], bytes]
    if signing.external is not None:
        public = keys.parse_public_key(signing.external.public_key(), "the signer's public key")
        sign = signing.external.sign
        advice = "It must be what `openssl dgst -sha256 -sign` writes, by that public key"
    else:
        assert signing.key is not None
        private = keys.load_private_key(signing.key, signing.password)
        public, sign = private.public_key(), partial(keyed.signature_by, private)
        advice = f"Restore {signing.key} from a good copy"
    signer = {"key": keys.fingerprint(public)}
    signing.announce(signer)
    try:
        return [Signed(keyed.keyed_bundle(each, public, sign), signer) for each in statements]
    except BadSignatureError as error:
        raise LedgerError(
            f"nothing was written, because the signature does not verify: {error}. {advice}"
        ) from error
