"""Key files, and signing and verifying with them, both ways with cosign."""

import base64
import hashlib
import json
import subprocess
import sys
from dataclasses import replace

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed448, ed25519, rsa
from cryptography.hazmat.primitives.serialization import Encoding, PrivateFormat, PublicFormat
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from ledger.core.errors import BadSignatureError, LedgerError
from ledger.core.meter import sha256_hex
from ledger.core.model import Release
from ledger.signing import keyed
from ledger.signing.keys import generate_key_pair
from ledger.signing.signer import Signing
from ledger.signing.verifier import Subject, Trust, verify_bundle
from tests.signing.single import sign

KINDS = {
    "p256": lambda: ec.generate_private_key(ec.SECP256R1()),
    "p384": lambda: ec.generate_private_key(ec.SECP384R1()),
    "p521": lambda: ec.generate_private_key(ec.SECP521R1()),
    "ed25519": ed25519.Ed25519PrivateKey.generate,
    "rsa": lambda: rsa.generate_private_key(65537, 2048),
}
LOCAL_ONLY = "--signing-config no-services.json --trusted-root empty-root.json --yes"


def write_pem(folder, key, password=None, layout=PrivateFormat.PKCS8):
    encryption = (
        serialization.BestAvailableEncryption(password)
        if password
        else serialization.NoEncryption()
    )
    private, public = folder / "pem.key", folder / "pem.pub"
    private.write_bytes(key.private_bytes(Encoding.PEM, layout, encryption))
    public.write_bytes(
        key.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
    )
    return private, public


def never_asked():
    pytest.fail("a password was asked for")


@pytest.fixture(scope="module")
def bundle(statement, key_pair):
    return sign(statement, key_pair.signing).bundle


@pytest.fixture
def wheel(tmp_path):
    """A file for cosign to sign, beside a configuration that names no service."""
    (tmp_path / "no-services.json").write_text(
        '{"mediaType":"application/vnd.dev.sigstore.signingconfig.v0.2+json"}'
    )
    (tmp_path / "demo.whl").write_bytes(b"wheel")
    return Subject(None, None, {"sha256": sha256_hex(b"wheel")})


def test_a_generated_key_signs_and_verifies_with_no_connection(statement, key_pair, no_connections):
    signed = sign(statement, key_pair.signing)
    verified = verify_bundle(signed.bundle, Trust(key=key_pair.public))
    encoded_key = base64.b64decode("".join(key_pair.public.read_text().splitlines()[1:-1]))
    assert signed.signer == verified.signer == {"key": f"sha256:{sha256_hex(encoded_key)}"}
    assert (verified.release, verified.lists_artifacts) == (Release("demo", "1.0"), True)
    assert no_connections == []


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_key_satisfies_us_and_cosign(kind, statement, cosign, wheel, tmp_path):
    private, public = write_pem(tmp_path, KINDS[kind]())
    signed = sign(statement, Signing(key=private, password=never_asked))
    assert verify_bundle(signed.bundle, Trust(key=public)).signer == signed.signer
    (tmp_path / "bundle.json").write_bytes(signed.bundle)
    cosign(
        "verify-blob --bundle bundle.json --key pem.pub --insecure-ignore-tlog "
        "--trusted-root empty-root.json demo.whl"
    )


@pytest.mark.parametrize("kind", KINDS)
def test_another_key_of_any_kind_is_refused(kind, bundle, tmp_path):
    _, public = write_pem(tmp_path, KINDS[kind]())
    with pytest.raises(BadSignatureError, match="does not hold for the key sha256:"):
        verify_bundle(bundle, Trust(key=public))


@pytest.mark.parametrize("password", ["", "s\u00e9same"])
def test_cosign_opens_our_key(password, cosign, tmp_path):
    private, public = generate_key_pair(password)
    (tmp_path / "ours.key").write_bytes(private)
    assert cosign("public-key --key ours.key", password) == public


@pytest.mark.parametrize(("label", "password"), [("SIGSTORE", ""), ("COSIGN", "s\u00e9same")])
def test_we_open_cosigns_key(label, password, statement, cosign, tmp_path):
    cosign("generate-key-pair", password)
    private = tmp_path / "cosign.key"
    private.write_text(private.read_text().replace("SIGSTORE", label))
    signed = sign(statement, Signing(key=private, password=lambda: password))
    assert verify_bundle(signed.bundle, Trust(key=tmp_path / "cosign.pub")).signer == signed.signer


# cosign 3.0.4 cannot attest with Ed25519: it fails its own check of the signature.
@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "ed25519"])
def test_cosigns_attestation_verifies(kind, cosign, wheel, tmp_path):
    _, public = write_pem(tmp_path, KINDS[kind]())
    (tmp_path / "predicate.json").write_text("{}")
    cosign("import-key-pair --key pem.key --output-key-prefix imported")
    cosign(
        f"attest-blob {LOCAL_ONLY} --key imported.key --bundle bundle.json "
        "--predicate predicate.json --type https://example.test/built demo.whl"
    )
    verified = verify_bundle((tmp_path / "bundle.json").read_bytes(), Trust(key=public))
    assert verified.subjects == (structs.replace(wheel, name="demo.whl"),)
    assert (verified.predicate_type, verified.release) == ("https://example.test/built", None)


@pytest.mark.parametrize("kind", ["p256", "rsa"])
def test_cosigns_message_signature_verifies_with_or_without_its_digest(
    kind, cosign, wheel, tmp_path
):
    trust = Trust(key=write_pem(tmp_path, KINDS[kind]())[1])
    cosign("import-key-pair --key pem.key --output-key-prefix imported")
    cosign(f"sign-blob {LOCAL_ONLY} --key imported.key --bundle bundle.json demo.whl")
    whole = (tmp_path / "bundle.json").read_bytes()
    other = sha256_hex(b"other")
    assert verify_bundle(whole, trust, other).subjects == (wheel,)

    document = json.loads(whole)
    del document["messageSignature"]["messageDigest"]
    bare = json.dumps(document).encode()
    assert verify_bundle(bare, trust, wheel.digests["sha256"]).subjects == (wheel,)
    with pytest.raises(BadSignatureError):
        verify_bundle(bare, trust, other)
    with pytest.raises(LedgerError, match="which digest"):
        verify_bundle(bare, trust)


@pytest.mark.parametrize("layout", [PrivateFormat.PKCS8, PrivateFormat.TraditionalOpenSSL])
def test_an_encrypted_pem_key_signs(layout, statement, tmp_path):
    private, public = write_pem(tmp_path, KINDS["p256"](), b"secret", layout)
    signed = sign(statement, Signing(key=private, password=lambda: "secret"))
    assert verify_bundle(signed.bundle, Trust(key=public)).signer == signed.signer


@pytest.mark.parametrize("password", [None, lambda: "", lambda: "wrong"])
def test_a_missing_or_wrong_password_names_the_variable(password, statement, key_pair, tmp_path):
    for private in (key_pair.private, write_pem(tmp_path, KINDS["p256"](), b"secret")[0]):
        with pytest.raises(LedgerError, match="LEDGER_KEY_PASSWORD"):
            sign(statement, Signing(key=private, password=password))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_work(encoding, statement, key_pair, tmp_path):
    for path in (key_pair.private, key_pair.public):
        (tmp_path / path.name).write_text(path.read_text(), encoding, newline="\r\n")
    signed = sign(statement, replace(key_pair.signing, key=tmp_path / "release.key"))
    saved = signed.bundle.decode().encode(encoding)
    assert verify_bundle(saved, Trust(key=tmp_path / "release.pub")).signer == signed.signer


@pytest.mark.parametrize("cost", [{"N": 2**30}, {"r": 2**20}, {"p": 2**20}, {"N": -1}])
def test_an_outlandish_scrypt_cost_is_refused_before_any_work(cost, statement, key_pair, tmp_path):
    first, *body, last = key_pair.private.read_text().splitlines()
    sealed = json.loads(base64.b64decode("".join(body)))
    sealed["kdf"]["params"] |= cost
    private = tmp_path / "costly.key"
    private.write_text(f"{first}\n{base64.b64encode(json.dumps(sealed).encode()).decode()}\n{last}")
    with pytest.raises(LedgerError, match="the limits are"):
        sign(statement, Signing(key=private, password=never_asked))


@pytest.mark.parametrize(
    "generate",
    [
        ed448.Ed448PrivateKey.generate,
        lambda: ec.generate_private_key(ec.SECP256K1()),
        lambda: rsa.generate_private_key(65537, 1024),
    ],
)
def test_an_unsupported_key_is_named_as_such(generate, statement, bundle, tmp_path):
    private, public = write_pem(tmp_path, generate())
    with pytest.raises(LedgerError, match="unsupported kind"):
        sign(statement, Signing(key=private))
    with pytest.raises(LedgerError, match="unsupported kind"):
        verify_bundle(bundle, Trust(key=public))


@pytest.mark.parametrize("content", [None, b"", b"\x80\x81\x82", b"-----BEGIN PUBLIC KEY-----\n"])
def test_an_unreadable_key_is_wrong_usage(content, statement, bundle, tmp_path):
    path = tmp_path / "odd.key"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(LedgerError, match=r"odd\.key") as signing:
        sign(statement, Signing(key=path))
    with pytest.raises(LedgerError, match=r"odd\.key") as verifying:
        verify_bundle(bundle, Trust(key=path))
    assert signing.value.code is verifying.value.code is None


def test_swapped_halves_of_a_pair_are_explained(statement, bundle, key_pair):
    with pytest.raises(LedgerError, match="is a public key"):
        sign(statement, Signing(key=key_pair.public))
    with pytest.raises(LedgerError, match="is a private key"):
        verify_bundle(bundle, Trust(key=key_pair.private))


def test_a_key_does_not_mix_with_keyless_options(statement, key_pair):
    with pytest.raises(LedgerError, match="drop --key"):
        sign(statement, replace(key_pair.signing, identity_token="a.b.c"))


def test_a_bundle_that_does_not_verify_is_never_returned(statement, key_pair, monkeypatch):
    genuine = keyed.signature_by
    monkeypatch.setattr(keyed, "signature_by", lambda _, data: genuine(KINDS["p256"](), data))
    with pytest.raises(LedgerError, match="does not verify"):
        sign(statement, key_pair.signing)


@given(st.data())
def test_a_damaged_bundle_is_refused_or_says_the_same(bundle, key_pair, data):
    trust = Trust(key=key_pair.public)
    damaged = bytearray(bundle)
    damaged[data.draw(st.integers(0, len(bundle) - 1))] ^= data.draw(st.integers(1, 255))
    try:
        verified = verify_bundle(bytes(damaged), trust)
    except BadSignatureError:
        return
    assert verified == verify_bundle(bundle, trust)


@pytest.mark.parametrize(
    "change",
    [
        lambda bundle: bundle.update(mediaType="application/json"),
        lambda bundle: bundle.pop("dsseEnvelope"),
        lambda bundle: bundle.update(messageSignature={"signature": "AA=="}),
        lambda bundle: bundle["dsseEnvelope"].update(signatures=[]),
        lambda bundle: bundle["dsseEnvelope"].update(signatures=[{"sig": ""}]),
        lambda bundle: bundle["dsseEnvelope"].update(payloadType="text/plain"),
        lambda bundle: bundle["dsseEnvelope"].update(payload="e30="),
    ],
)
def test_an_edited_bundle_is_refused(change, bundle, key_pair):
    document = json.loads(bundle)
    change(document)
    with pytest.raises(BadSignatureError):
        verify_bundle(json.dumps(document).encode(), Trust(key=key_pair.public))


@pytest.mark.parametrize(
    "content",
    [b"", b"[]", b"\xff\xfe\x00", b'{"a":' * 100_000, hashlib.sha512().digest()],
    ids=["empty", "list", "cut utf-16", "deep", "binary"],
)
def test_what_is_no_bundle_is_refused(content, key_pair):
    with pytest.raises(BadSignatureError, match="well-formed"):
        verify_bundle(content, Trust(key=key_pair.public))


def test_heavy_libraries_load_only_when_needed(statement, tmp_path):
    private, public = write_pem(tmp_path, KINDS["p256"]())
    script = f"""
import sys
from pathlib import Path
from ledger.signing.signer import Signing, sign_all
from ledger.signing.verifier import Trust, verify_bundle
print(sorted({{"sigstore", "cryptography", "nacl"}} & set(sys.modules)))
(signed,) = sign_all([{statement!r}], Signing(key=Path({str(private)!r})))
verify_bundle(signed.bundle, Trust(key=Path({str(public)!r})))
print("sigstore" in sys.modules)
"""
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert output.split() == ["[]", "False"]


def test_secrets_stay_out_of_the_repr():
    shown = repr(Signing(password=never_asked, identity_token="hunter2"))
    assert "hunter2" not in shown
    assert "never_asked" not in shown
