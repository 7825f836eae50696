"""Key files: cosign's encrypted format, and PEM.

cosign's private key is PEM armour around JSON. scrypt turns the password into the key of a NaCl
secretbox, which holds the private key as PKCS#8.
"""

import base64
import hashlib
import os
import re
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Literal

import msgspec
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.serialization import Encoding, PrivateFormat, PublicFormat
from msgspec import Struct
from nacl.exceptions import CryptoError
from nacl.secret import SecretBox

from ledger.core.errors import LedgerError
from ledger.core.text import read_unicode

PrivateKey = ec.EllipticCurvePrivateKey | ed25519.Ed25519PrivateKey | rsa.RSAPrivateKey
PublicKey = ec.EllipticCurvePublicKey | ed25519.Ed25519PublicKey | rsa.RSAPublicKey

_MAX_FILE_SIZE = 2**20
_CURVES = ("secp256r1", "secp384r1", "secp521r1")
_MIN_RSA_BITS = 2048
_SUPPORTED = "Use ECDSA (P-256, P-384, P-521), Ed25519, or RSA of 2,048 bits or more"

_LABEL = "ENCRYPTED SIGSTORE PRIVATE KEY"
_COSIGN_KEY = re.compile(
    r"-----BEGIN (ENCRYPTED (?:SIGSTORE|COSIGN) PRIVATE KEY)-----([^-]*)-----END \1-----"
)


class _Cost(Struct, frozen=True, rename={"n": "N"}):
    n: int
    r: int
    p: int


class _Derivation(Struct):
    name: Literal["scrypt"]
    params: _Cost
    salt: bytes


class _Cipher(Struct):
    name: Literal["nacl/secretbox"]
    nonce: bytes


class _SealedKey(Struct):
    kdf: _Derivation
    cipher: _Cipher
    ciphertext: bytes


_COST = _Cost(n=2**16, r=8, p=1)
# The file chooses the cost, so without a ceiling it could take any time and memory.
_MAX_COST = _Cost(n=2**18, r=8, p=4)


def generate_key_pair(password: str) -> tuple[bytes, bytes]:
    """A new ECDSA P-256 key as cosign writes it: the encrypted private PEM, the public PEM."""
    key = ec.generate_private_key(ec.SECP256R1())
    plain = key.private_bytes(Encoding.DER, PrivateFormat.PKCS8, serialization.NoEncryption())
    derivation = _Derivation("scrypt", _COST, os.urandom(32))
    box = _secret_box(_password_bytes(password), derivation).encrypt(plain)
    sealed = _SealedKey(derivation, _Cipher("nacl/secretbox", box.nonce), box.ciphertext)
    body = textwrap.fill(base64.b64encode(msgspec.json.encode(sealed)).decode(), 64)
    return (
        f"-----BEGIN {_LABEL}-----\n{body}\n-----END {_LABEL}-----\n".encode(),
        public_pem(key.public_key()),
    )


def load_private_key(path: Path, password: Callable[[], str] | None) -> PrivateKey:
    """Read a signing key. `password` is called only if the key is encrypted."""
    text = read_unicode(path, _MAX_FILE_SIZE)
    if "PRIVATE KEY-----" not in text and "PUBLIC KEY-----" in text:
        raise LedgerError(f"{path} is a public key. Signing needs the private one (PREFIX.key)")
    try:
        if armoured := _COSIGN_KEY.search(text):
            key = _open_cosign_key(path, armoured[2], password)
        else:
            key = _open_pem_key(path, text.encode(), password)
    except ValueError, UnsupportedAlgorithm:
        # The parsers' messages can quote the file, and the file is a secret.
        raise LedgerError(
            f"{path} is not a private key in cosign's format or PEM, or is damaged. "
            "`ledger keygen PREFIX` makes one"
        ) from None
    if not isinstance(key, PrivateKey) or not _is_supported(key.public_key()):
        raise LedgerError(f"{path} holds an unsupported kind of key. {_SUPPORTED}")
    return key


def load_public_key(path: Path) -> PublicKey:
    return parse_public_key(read_unicode(path, _MAX_FILE_SIZE).encode(), str(path))


def parse_public_key(pem: bytes, what: str) -> PublicKey:
    if b"PRIVATE KEY-----" in pem:
        raise LedgerError(f"{what} is a private key. Verifying needs the public one (PREFIX.pub)")
    try:
        key = serialization.load_pem_public_key(pem)
    except (ValueError, UnsupportedAlgorithm) as error:
        raise LedgerError(
            f"{what} is not a public key in PEM, or is damaged. Get the signer's .pub file again"
        ) from error
    if not isinstance(key, PublicKey) or not _is_supported(key):
        raise LedgerError(f"{what} holds an unsupported kind of key. {_SUPPORTED}")
    return key


def public_pem(key: PublicKey) -> bytes:
    return key.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)


def key_digest(key: PublicKey) -> bytes:
    """The SHA-256 of a key's SubjectPublicKeyInfo."""
    encoded = key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
    return hashlib.sha256(encoded).digest()


def fingerprint(key: PublicKey) -> str:
    return f"sha256:{key_digest(key).hex()}"


def _is_supported(key: PublicKey) -> bool:
    if isinstance(key, ec.EllipticCurvePublicKey):
        return key.curve.name in _CURVES
    return not isinstance(key, rsa.RSAPublicKey) or key.key_size >= _MIN_RSA_BITS


def _open_cosign_key(path: Path, body: str, password: Callable[[], str] | None) -> object:
    sealed = msgspec.json.decode(base64.b64decode(body), type=_SealedKey)
    cost, most = sealed.kdf.params, _MAX_COST
    if not (1 < cost.n <= most.n and 0 < cost.r <= most.r and 0 < cost.p <= most.p):
        raise LedgerError(
            f"{path} asks for scrypt with N={cost.n}, r={cost.r}, p={cost.p}; the limits are "
            f"N={most.n}, r={most.r}, p={most.p}. Restore the key from a good copy"
        )
    box = _secret_box(_ask(path, password), sealed.kdf)
    try:
        plain = box.decrypt(sealed.ciphertext, sealed.cipher.nonce)
    except CryptoError:
        raise _wrong_password(path) from None
    return serialization.load_der_private_key(plain, None)


def _open_pem_key(path: Path, pem: bytes, password: Callable[[], str] | None) -> object:
    try:
        return serialization.load_pem_private_key(pem, None)
    except TypeError:
        # This is how cryptography says that the key is encrypted.
        secret = _ask(path, password)
    try:
        return serialization.load_pem_private_key(pem, secret)
    except TypeError, ValueError:
        raise _wrong_password(path) from None


def _secret_box(password: bytes, derivation: _Derivation) -> SecretBox:
    cost = derivation.params
    return SecretBox(
        hashlib.scrypt(
            password,
            salt=derivation.salt,
            n=cost.n,
            r=cost.r,
            p=cost.p,
            maxmem=2 * 128 * _MAX_COST.n * _MAX_COST.r,
            dklen=SecretBox.KEY_SIZE,
        )
    )


def _ask(path: Path, password: Callable[[], str] | None) -> bytes:
    if password is None:
        raise LedgerError(
            f"{path} is encrypted, and no password was given. "
            "Set LEDGER_KEY_PASSWORD (it may be empty)"
        )
    return _password_bytes(password())


def _password_bytes(password: str) -> bytes:
    # cosign uses the environment's bytes as they are, whether or not they are UTF-8.
    return password.encode(errors="surrogateescape")


def _wrong_password(path: Path) -> LedgerError:
    return LedgerError(
        f"cannot decrypt {path}: the password is wrong, or the file is damaged. "
        "Check LEDGER_KEY_PASSWORD"
    )
