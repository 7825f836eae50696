"""Signing a statement, with a key or by identity. The heavy libraries load only when used."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from ledger.core.errors import BadSignatureError, LedgerError
from ledger.core.signers import Signer
from ledger.signing.bundle import read_bundle
from ledger.signing.libraries import signing_libraries
from ledger.signing.statement import PAYLOAD_TYPE, read_statement


@dataclass(frozen=True)
class Signing:
    """How to sign: with `key`, else keyless.

    `password` is called only if the key is encrypted. Keyless signing uses `identity_token`, else
    the CI job's identity, else a browser login if `interactive`. `trust_config` names a private
    Sigstore instance. `announce` is told who is about to sign, where that is known beforehand.
    """

    key: Path | None = None
    password: Callable[[], str] | None = field(default=None, repr=False)
    identity_token: str | None = field(default=None, repr=False)
    trust_config: Path | None = None
    interactive: bool = False
    announce: Callable[[Signer], None] = lambda signer: None


@dataclass(frozen=True)
class Signed:
    """A Sigstore bundle, and its signer: `key`, or `identity` and `issuer`."""

    bundle: bytes
    signer: dict[str, str]


def sign(statement: bytes, signing: Signing) -> Signed:
    """Sign an in-toto statement. A bundle is returned only after it has been verified."""
    try:
        read_statement(PAYLOAD_TYPE, statement)
    except BadSignatureError as error:
        raise LedgerError(f"nothing was signed, because it would not verify: {error}") from error
    if signing.key is not None:
        if signing.identity_token is not None or signing.trust_config is not None:
            raise LedgerError(
                "--identity-token and --trust-config are for signing without a key. "
                "Drop them, or drop --key"
            )
        return _sign_with_key_file(statement, signing.key, signing)

    with signing_libraries():
        from ledger.signing.keyless import sign_keyless

    bundle, signer = sign_keyless(
        statement,
        signing.identity_token,
        signing.trust_config,
        signing.announce,
        interactive=signing.interactive,
    )
    return Signed(bundle, signer)


def _sign_with_key_file(statement: bytes, path: Path, signing: Signing) -> Signed:
    with signing_libraries():
        from ledger.signing import keyed, keys

    key = keys.load_private_key(path, signing.password)
    signer = {"key": keys.fingerprint(key.public_key())}
    signing.announce(signer)
    bundle = keyed.sign_with_key(statement, key)
    try:
        keyed.verify_with_key(read_bundle(bundle), key.public_key())
    except BadSignatureError as error:
        raise LedgerError(
            f"a signature made with {path} does not verify. Restore the key from a good copy"
        ) from error
    return Signed(bundle, signer)
