"""Keys, a statement and a Sigstore instance for the signing tests."""

import os
import socket
import subprocess
from types import SimpleNamespace

import pytest

from ledger.core.meter import sha256_hex
from ledger.core.model import Release
from ledger.signing.keys import generate_key_pair
from ledger.signing.signer import Signing
from ledger.signing.statement import release_statement
from ledger.signing.verifier import Trust
from tests.support.sigstore_double import SigstoreDouble


@pytest.fixture(autouse=True)
def empty_home(tmp_path, monkeypatch):
    """The clients cache trust roots under the home folder."""
    for name in ("HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home"))


@pytest.fixture
def no_connections(monkeypatch):
    """Stops every look-up and connection before it is made, and lists the attempts."""
    attempts = []

    def refuse(*arguments, **options):
        attempts.append(arguments)
        raise OSError("no connections in this test")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    return attempts


@pytest.fixture(scope="session")
def statement():
    return release_statement(
        Release("demo", "1.0"),
        {"demo.whl": (5, sha256_hex(b"wheel"))},
        {"manifest.json": b"{}", "SHA256SUMS": b"sums"},
    )


@pytest.fixture(scope="session")
def key_pair(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    private, public, password = folder / "release.key", folder / "release.pub", "s\u00e9same"
    for path, content in zip((private, public), generate_key_pair(password), strict=True):
        path.write_bytes(content)
    signing = Signing(key=private, password=lambda: password)
    return SimpleNamespace(private=private, public=public, password=password, signing=signing)


@pytest.fixture
def sigstore(request):
    with SigstoreDouble(rekor_version=getattr(request, "param", 1)) as double:
        yield double


@pytest.fixture
def keyless_signing(sigstore, tmp_path):
    config = sigstore.write_trust_config(tmp_path / "trust-config.json")
    return Signing(identity_token=sigstore.token(), trust_config=config)


@pytest.fixture
def keyless_trust(sigstore, tmp_path):
    root = sigstore.write_trusted_root(tmp_path / "trusted-root.jsonl")
    return Trust(identity=sigstore.identity, issuer=sigstore.issuer, trusted_root=root)


@pytest.fixture
def cosign(program, tmp_path):
    """Runs cosign in the test's folder, which holds an empty root to keep it off the network."""
    (tmp_path / "empty-root.json").write_text(
        '{"mediaType":"application/vnd.dev.sigstore.trustedroot+json;version=0.1"}'
    )

    def run(arguments, password=""):
        done = subprocess.run(
            [program("cosign"), *arguments.split()],
            cwd=tmp_path,
            env=os.environ | {"COSIGN_PASSWORD": password},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=60,
        )
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout

    return run
