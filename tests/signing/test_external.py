"""Signing by a command or an object: with keys in SoftHSM, and with commands that go wrong."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric import ed25519
from hypothesis import given
from hypothesis import strategies as st

import ledger
from ledger.signing import client_calls, external
from ledger.signing.keys import public_pem
from tests.conftest import unavailable
from tests.support.commands import write_files
from tests.support.releases import write_key

MANUAL = (Path(__file__).parents[2] / "docs" / "signing.md").read_text("utf-8")
ENGINE_COMMAND = re.search(r"'(openssl dgst .*pkcs11.*)'", MANUAL)[1]
MODULE = Path("/usr/lib/softhsm/libsofthsm2.so")
PIN = "hunter2"
OPENSSL = "openssl dgst -sha256 -sign release.key"


@pytest.fixture
def export(cli, program):
    program("openssl")
    cli.ok("collect", write_files("dist", {"demo.txt": b"demo"}), "--release", "demo@1.0")
    write_key("release")

    def run(command, *more):
        options = ("--sign-command", command, "--public-key", "release.pub", *more)
        return cli.json("export", "demo@1.0", "-o", "signed", *options)

    return run


@pytest.fixture
def token(export, program, tmp_path, monkeypatch):
    """Makes a key that cannot leave a new token, and gives the command that signs with it."""
    if not MODULE.exists():
        unavailable("SoftHSM is not installed")
    (tmp_path / "tokens").mkdir()
    files = {
        "SOFTHSM2_CONF": f"directories.tokendir = {tmp_path / 'tokens'}\n",
        "OPENSSL_CONF": f"openssl_conf = a\n[a]\nengines = b\n[b]\npkcs11 = c\n[c]\nPIN = {PIN}\n",
    }
    for variable, text in files.items():
        (tmp_path / variable).write_text(text)
        monkeypatch.setenv(variable, str(tmp_path / variable))
    monkeypatch.setenv("PKCS11_MODULE_PATH", str(MODULE))
    tool = f"pkcs11-tool --module {MODULE} --login --pin {PIN} --id 01"

    def run(command):
        name, *words = command.split()
        subprocess.run([program(name), *words], check=True, capture_output=True)

    def make(kind):
        run(f"softhsm2-util --init-token --free --label release --pin {PIN} --so-pin {PIN}")
        run(f"{tool} --keypairgen --key-type {kind} --label key")
        if kind == "EC:edwards25519":
            # OpenSSL's engine has no Ed25519. This tool has, for the 1 KiB of a small release.
            run(f"{tool} --read-object --type pubkey --output-file release.pub")
            return f"{tool} --sign --mechanism EDDSA"
        key = ENGINE_COMMAND.split()[-1]
        run(f"openssl pkey -engine pkcs11 -inform engine -pubin -in {key} -pubout -out release.pub")
        return ENGINE_COMMAND

    return make


def assert_nothing_signed(cli):
    assert not Path("signed").exists()
    assert cli.rows("select * from manifests") == []


@pytest.mark.parametrize(
    "kind", ["EC:prime256v1", "EC:secp384r1", "EC:secp521r1", "rsa:2048", "EC:edwards25519"]
)
def test_a_key_in_a_token_satisfies_us_and_cosign(cli, export, token, cosign, kind):
    run = export(token(kind))
    assert run.code == 0, run.text
    verified = cli.ok("verify", "signed", "dist", "--key", "release.pub", "--complete")
    assert verified["signer"] == run.data["signer"]
    cosign(
        "verify-blob-attestation --bundle signed/manifest.sigstore.json --key release.pub "
        "--insecure-ignore-tlog --trusted-root empty-root.json "
        "--type https://in-toto.io/attestation/release/v0.2 dist/demo.txt"
    )
    assert PIN.encode() not in Path("ledger.db").read_bytes()


def test_a_wrong_pin_signs_nothing_and_is_not_shown(cli, export, token, capfd):
    run = export(token("EC:edwards25519").replace(PIN, "swordfish"))
    shown = run.text + capfd.readouterr().err
    assert (run.code, "CKR_PIN_INCORRECT" in shown, "swordfish" in shown) == (2, True, False)
    assert_nothing_signed(cli)


def test_the_bundle_is_that_of_a_key_file(cli, export):
    def bundle():
        document = json.loads(Path("signed/manifest.sigstore.json").read_text())
        return document | {"dsseEnvelope": list(document["dsseEnvelope"])}

    signer = export(OPENSSL).data["signer"]
    by_command = bundle()
    assert cli.ok("export", "demo@1.0", "-o", "signed", "--key", "release.key")["signer"] == signer
    assert bundle() == by_command


def test_any_object_may_sign(export):
    class Vault:
        _key = ed25519.Ed25519PrivateKey.generate()
        sign = _key.sign

        def public_key(self):
            return public_pem(self._key.public_key())

    Path("vault.pub").write_bytes(Vault().public_key())
    assert ledger.export("demo@1.0", "signed", signer=Vault()).ok
    assert ledger.verify("signed", "dist", key="vault.pub").seen == 1


def python(code):
    return shlex.join([sys.executable, "-c", code])


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("", "is empty"),
        (f"sign '{PIN}", "cannot be split"),
        (f"PIN={PIN} sign", "no shell"),
        (f"no-such-signer {PIN}", "cannot run no-such-signer"),
        (f"{OPENSSL} > elsewhere", "failed with exit code"),
        (f"sh -c '{OPENSSL}; exit 7' {PIN}", "exit code 7"),
        ("true", "it is empty"),
        (f"{OPENSSL} -hex", "it is text"),
        (OPENSSL.replace("sha256", "sha384"), "not SHA-256"),
        (OPENSSL.replace("release", "other"), "not by the key"),
        (python("import os; os.write(1, bytes(range(128, 192)))"), "in place of DER"),
        (python("print('y' * 100_000)"), "printed over"),
    ],
)
def test_a_command_that_goes_wrong_is_explained(cli, export, command, cause):
    write_key("other")
    run = export(command)
    assert (run.code, cause in run.err, PIN in run.text) == (2, True, False), run.err
    assert not Path("elsewhere").exists()
    assert_nothing_signed(cli)


def test_a_command_that_hangs_is_ended(cli, export, monkeypatch):
    monkeypatch.setattr(client_calls, "DEADLINE_SECONDS", 0.1)
    assert export("sleep 600").codes == ["unreachable"]
    assert_nothing_signed(cli)


@pytest.mark.parametrize(
    "options",
    [
        ["--sign-command", "touch ran"],
        ["--public-key", "release.pub"],
        ["--sign-command", "touch ran", "--public-key", "release.key"],
        ["--sign-command", "touch ran", "--public-key", "absent.pub"],
        ["--sign-command", "touch ran", "--public-key", "release.pub", "--key", "release.key"],
        ["--sign-command", "touch ran", "--public-key", "release.pub", "--identity-token", "a.b.c"],
    ],
)
def test_wrong_options_run_nothing(cli, export, options):
    assert cli("export", "demo@1.0", "-o", "signed", *options).code == 2
    assert not Path("ran").exists()


@given(st.lists(st.text(), min_size=1))
def test_quoted_words_come_back_as_they_were(words):
    assert external._split(shlex.join(words)) == words
