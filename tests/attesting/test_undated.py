"""Attestations that are logged in Rekor v2, which states no time."""

from pathlib import Path

import pytest

from tests.attesting.index import WHEEL, attestation, provenance
from tests.support.sigstore_double import SigstoreDouble


@pytest.fixture(scope="module")
def sigstore():
    with SigstoreDouble(rekor_version=2) as double:
        yield double


@pytest.fixture
def verify(cli, project, sigstore):
    project.build()

    def run(served):
        Path("given").write_bytes(provenance(served))
        signer = ("--identity", sigstore.identity, "--issuer", sigstore.issuer)
        return cli.json("verify", "given", f"dist/{WHEEL}", *signer, "--trusted-root", "root.json")

    return run


def test_a_sound_one_is_neither_bad_nor_good(verify, sigstore):
    run = verify(attestation(sigstore))
    assert (run.code, run.codes, "Rekor v2" in run.text) == (3, ["unchecked"], True)


@pytest.mark.parametrize(("setting", "codes"), [("", []), ("attested = true", ["unsigned"])])
def test_it_fails_a_check_only_where_one_is_demanded(project, sigstore, setting, codes):
    project.build(setting)
    project.index.serve(attestation(sigstore))
    run = project.check()
    assert (run.codes, project.standing(), "Rekor v2" in run.text) == (codes, codes, True)


def test_one_that_is_wrong_in_another_way_is_bad(project, verify, sigstore):
    def with_part_of_another(part, key):
        served = attestation(sigstore)
        served[part][key] = attestation(sigstore, data=b"other")[part][key]
        return served

    with SigstoreDouble(rekor_version=2) as stranger:
        foreign = attestation(stranger)
    for served in (
        foreign,
        with_part_of_another("envelope", "signature"),
        with_part_of_another("verification_material", "transparency_entries"),
        attestation(sigstore, job_workflow_ref="other/demo/x.yml@v1"),
    ):
        assert verify(served).codes == ["bad-signature"]
    project.index.serve(attestation(sigstore, data=b"other"))
    assert project.check().codes == ["bad-signature"]
