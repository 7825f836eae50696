"""`ledger verify` on attestations and provenance objects, with files."""

import json
from pathlib import Path

import pytest

from tests.attesting.index import BYTES, WHEEL, attestation, provenance
from tests.support.commands import write_files


@pytest.fixture
def verify(cli, sigstore):
    root = sigstore.write_trusted_root(Path("root.json"))
    trust = ("--identity", sigstore.identity, "--issuer", sigstore.issuer, "--trusted-root", root)
    write_files("dist", {WHEEL: BYTES, "demo-1.0.tar.gz": b"sdist"})

    def run(data, *files):
        Path("dist/given").write_bytes(data)
        return cli.json("verify", "dist/given", *files, *trust)

    return run


@pytest.mark.parametrize("files", [[], ["dist"], [f"dist/{WHEEL}"]])
def test_the_file_is_named_or_found(verify, sigstore, files):
    run = verify(json.dumps(attestation(sigstore)).encode(), *files)
    assert (run.code, run.data["seen"]) == (0, 1)


def test_the_name_is_signed_too(verify, sigstore):
    Path("demo-2.0-py3-none-any.whl").write_bytes(BYTES)
    run = verify(provenance(attestation(sigstore)), "demo-2.0-py3-none-any.whl")
    assert run.codes == ["bad-signature"]


def test_all_must_hold_and_one_must_be_the_signers(verify, sigstore):
    ours = attestation(sigstore)
    theirs = attestation(sigstore, job_workflow_ref="other/demo/x.yml@v1")
    assert verify(provenance(theirs, ours)).code == 0
    for wrong in ([theirs], [], [ours, {}], [ours, attestation(sigstore, data=b"other")]):
        assert verify(provenance(*wrong)).codes == ["bad-signature"]
