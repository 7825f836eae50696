"""Real wheels from end to end, with other tools as judges of what comes out."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.signing.test_conformance import trust_for
from tests.signing.test_manual import COMMANDS, KEYED, run_from_manual
from tests.support.server import Server, static
from tests.support.sigstore_double import SigstoreDouble

RELEASE = "cuda-bindings@13.4.1"
VICTIM = "cuda_bindings-13.4.1-cp312-cp312-win_amd64.whl"


@pytest.fixture
def wheels(cli, real_wheels):
    shutil.copytree(real_wheels / "cuda-bindings", "dist")
    assert cli.ok("collect", "dist")["releases"] == [RELEASE]
    return {path.name: path.read_bytes() for path in Path("dist").iterdir()}


@pytest.fixture
def sigstore(cli):
    with SigstoreDouble() as double:
        double.write_trust_config(Path("trust-config.json"))
        double.write_trusted_root(Path("trusted-root.jsonl"))
        yield double


def flipped(data):
    return data[:1000] + bytes([data[1000] ^ 1]) + data[1001:]


def test_a_host_is_checked(cli, wheels):
    with Server(static(wheels)) as host:
        check = ("check", RELEASE, "--at", host.url + "/")
        assert cli.ok(*check)["locations"][0]["matched"] == 6
        wheels[VICTIM] = flipped(wheels[VICTIM])
        altered = cli.json(*check)
        del wheels[VICTIM]
        lost = cli.json(*check)
    assert (altered.code, altered.findings) == (1, [("mismatch", VICTIM)])
    assert (lost.code, lost.findings) == (1, [("mismatch", VICTIM), ("missing", VICTIM)])


def test_a_keyed_export(cli, wheels, program, sigstore):
    cli.ok("keygen", "release")
    cli.ok("keygen", "stranger")
    cli.ok("export", RELEASE, "-o", "dist", "--key", "release.key")
    shutil.copy("release.pub", "dist")
    assert cli.ok("verify", "dist", "--key", "release.pub", "--complete")["seen"] == 6
    subprocess.run([program("sha256sum"), "--strict", "-c", "SHA256SUMS"], cwd="dist", check=True)
    assert run_from_manual(KEYED, VICTIM, "dist", program, sigstore).returncode == 0

    wrong_key = cli.json("verify", "dist", "--key", "stranger.pub")
    assert (wrong_key.code, wrong_key.codes) == (1, ["bad-signature"])
    Path("dist", VICTIM).write_bytes(flipped(wheels[VICTIM]))
    altered = cli.json("verify", "dist", "--key", "release.pub")
    assert (altered.code, altered.findings) == (1, [("mismatch", VICTIM)])


@pytest.mark.parametrize("credentials", ["token", "ambient"])
def test_a_keyless_export(cli, wheels, program, sigstore, monkeypatch, credentials):
    token = sigstore.token()
    with monkeypatch.context() as job:
        for name, value in (
            sigstore.ambient_environment().items() if credentials == "ambient" else ()
        ):
            job.setenv(name, value)
        given = ["--identity-token", token] if credentials == "token" else []
        signed = cli.json(
            "export", RELEASE, "-o", "dist", "--trust-config", "trust-config.json", *given
        )
    assert signed.data["signer"] == {"identity": sigstore.identity, "issuer": sigstore.issuer}
    assert token not in signed.text
    assert token.encode() not in Path("ledger.db").read_bytes()

    def verify(identity, issuer):
        trust = ("--identity", identity, "--issuer", issuer, "--trusted-root", "trusted-root.jsonl")
        return cli.json("verify", "dist", "--complete", "--offline", *trust)

    assert verify(sigstore.identity, sigstore.issuer).code == 0
    assert verify(sigstore.identity + "0", sigstore.issuer).codes == ["bad-signature"]
    assert verify(sigstore.identity, "https://issuer.example").codes == ["bad-signature"]
    for name in ("trust-config.json", "trusted-root.jsonl"):
        shutil.copy(name, "dist")
    for heading in COMMANDS.keys() - {KEYED}:
        judged = run_from_manual(heading, VICTIM, "dist", program, sigstore)
        assert judged.returncode == 0, (heading, judged.stderr)


def test_sigstores_conformance_vectors(cli, corpus):
    accepted = {}
    for bundle in (corpus / "sigstore" / "conformance").glob("*/bundle.sigstore.json"):
        vector, trust = bundle.parent, trust_for(bundle.parent)
        artifact = next(p for p in (vector / "artifact", vector.parent / "a.txt") if p.exists())
        signer = (
            ["--key", trust.key]
            if trust.key
            else ["--identity", trust.identity, "--issuer", trust.issuer]
        )
        result = cli.json(
            "verify", bundle, artifact, *signer, "--trusted-root", trust.trusted_root, "--offline"
        )
        assert result.data["ok"] == (result.code == 0)
        accepted[vector.name] = result.code == 0
    assert [ok for name, ok in accepted.items() if name.endswith("_fail")] == [False] * 49
    assert sum(accepted.values()) == 21
