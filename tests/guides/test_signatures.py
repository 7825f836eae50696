"""The guides to signatures, followed as printed against a Sigstore on loopback."""

import json
import shutil
from pathlib import Path

import pytest

from tests.attesting.index import BYTES, COMMIT, WHEEL, Index, attestation
from tests.support.commands import write_files
from tests.support.conda import serve_folder
from tests.support.manual import blocks, write_demo
from tests.support.releases import configure, github_job
from tests.support.server import Server
from tests.support.sigstore_double import SigstoreDouble


@pytest.fixture
def sigstore(read):
    with SigstoreDouble() as double:
        double.write_trust_config(Path("trust-config.json"))
        double.write_trusted_root(Path("trusted-root.json"))
        yield double


def test_signing(cli, read, sigstore, monkeypatch):
    """tests/signing runs the page's later blocks: those for a token and for other tools."""
    cli.ok("collect", write_demo("dist"))
    site = Path("site").absolute()
    with Server(lambda incoming: serve_folder(site, incoming.path)) as host:
        reader = read("signing.md", hosts={"https://downloads.example": host.url})
        reader.through("ledger keygen")
        for folder in ("dist", "signed"):
            shutil.copytree(folder, site / "demo/1.0", dirs_exist_ok=True)
        reader.through("--complete")
    for name, value in sigstore.ambient_environment().items():
        monkeypatch.setenv(name, value)
    shutil.rmtree("signed")  # The ways to sign are alternatives, and one must not replace another.
    reader.through("--identity")
    reader.skip("pkcs11")
    reader.skip("sha256sum -c")


def test_attestations(cli, read, sigstore, monkeypatch):
    signed = attestation(sigstore)
    write_files(".", {WHEEL: BYTES, f"{WHEEL}.publish.attestation": json.dumps(signed).encode()})
    with github_job(commit=COMMIT):
        cli.ok("collect", WHEEL)
    with Server(index := Index()) as host:
        monkeypatch.setenv("PIP_INDEX_URL", f"{host.url}/simple/")
        index.serve(signed)
        read("attestations.md").finish()

        index.serve()
        check = ("check", "demo@1.0", "--trusted-root", "trusted-root.json")
        assert cli.json(*check).codes == ["unsigned"]
        configure(blocks("attestations.md", "toml")[0])
        cli.ok(*check)
