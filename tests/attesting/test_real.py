"""Real attestations, against the root that the sigstore package ships."""

import base64
import json
from pathlib import Path

import pytest

from ledger.core.errors import BadSignatureError
from ledger.signing.attestations import AttestationVerifier, read_attestations

NAME = "pypi_attestations-0.0.19.tar.gz"
SHA256 = "9bb1add04b1b4e182be6b0b80931593f7a291eb49d69b4fd728a5d4cbcdc4bd3"
GITLAB_NAME = "gitlab_oidc_project-0.0.3.tar.gz"
GITLAB_SHA256 = "c1ca9b0d85df1606451098233018534497bf584362e10e4a8c21dfaea92c02a8"
REPOSITORY = "https://github.com/trailofbits/pypi-attestations"
IDENTITY = f"{REPOSITORY}/.github/workflows/release.yml@refs/tags/v0.0.19"
ISSUER = "https://token.actions.githubusercontent.com"
KINDS = ["provenance", "publish.attestation", "slsa.attestation"]


@pytest.fixture
def real(corpus):
    return lambda kind, name=NAME: corpus / "attestations" / f"{name}.{kind}"


def verified(data, name=NAME, sha256=SHA256):
    (attestation,) = read_attestations(data)
    return AttestationVerifier(offline=True).verify(attestation, name, sha256)


@pytest.mark.parametrize("kind", KINDS)
def test_a_github_certificate_gives_the_build(real, kind):
    found = verified(real(kind).read_bytes(), "PyPI.Attestations-0.0.19.tar.gz")
    assert (found.system, found.repository) == ("github-actions", REPOSITORY)
    assert found.commit == "08802efe1f8e5fec4ad842d6b8ce97656092ee72"
    assert (found.run, found.attempt, found.ref) == ("12169989787", 1, "refs/tags/v0.0.19")
    assert (found.identity, found.workflow, found.issuer) == (IDENTITY, IDENTITY, ISSUER)


def test_a_gitlab_certificate_gives_the_job(real):
    data = real("publish.attestation", GITLAB_NAME).read_bytes()
    found = verified(data, GITLAB_NAME, GITLAB_SHA256)
    assert (found.system, found.run, found.attempt) == ("gitlab-ci", "8415754949", None)
    assert found.commit == "72f7c63b75eb55ea80864962f0e645c93414da34"


@pytest.mark.parametrize(
    ("name", "sha256"),
    [
        (NAME, GITLAB_SHA256),
        ("pypi_attestations-0.0.20.tar.gz", SHA256),
        ("pypi_attestations-0.0.19.zip", SHA256),
        ("pypi_attestations-0.0.19-py3-none-any.whl", SHA256),
        ("other", SHA256),
    ],
)
def test_it_covers_one_name_and_content(real, name, sha256):
    with pytest.raises(BadSignatureError, match="it covers"):
        verified(real("provenance").read_bytes(), name, sha256)


def flipped(text):
    data = base64.b64decode(text)
    return base64.b64encode(data[:-5] + bytes([data[-5] ^ 1]) + data[-4:]).decode()


LOG = "verification_material.transparency_entries"


@pytest.mark.parametrize("how", ["changed", "swapped", "emptied", "removed"])
@pytest.mark.parametrize(
    "path",
    [
        "envelope.statement",
        "envelope.signature",
        "verification_material.certificate",
        LOG,
        f"{LOG}.0.canonicalizedBody",
        f"{LOG}.0.integratedTime",
        f"{LOG}.0.inclusionPromise.signedEntryTimestamp",
        f"{LOG}.0.inclusionProof.rootHash",
        f"{LOG}.0.inclusionProof.hashes.0",
        f"{LOG}.0.inclusionProof.checkpoint",
    ],
)
def test_each_way_of_breaking_one_is_caught(real, path, how):
    whole = part = json.loads(real("publish.attestation").read_bytes())
    other = json.loads(real("publish.attestation", GITLAB_NAME).read_bytes())
    *parents, last = (int(key) if key.isdecimal() else key for key in path.split("."))
    for key in parents:
        part, other = part[key], other[key]
    value = part[last]
    if how == "removed":
        del part[last]
    elif how == "changed":
        part[last] = flipped(value) if isinstance(value, str) and not value.isdecimal() else "1"
    else:
        part[last] = other[last] if how == "swapped" else type(value)()
    with pytest.raises(BadSignatureError):
        verified(json.dumps(whole).encode())


@pytest.mark.parametrize("kind", KINDS)
def test_verify_takes_them(cli, real, kind):
    def verify(*arguments, identity=IDENTITY, issuer=ISSUER):
        trust = ("--identity", identity, "--issuer", issuer, "--offline")
        return cli.json("verify", real(kind), *arguments, *trust)

    digest = f"sha256:{SHA256}"
    assert verify(digest, "--release", "pypi-attestations@0.0.19").code == 0
    assert verify("--signature-only").code == 0
    assert verify().codes == ["unchecked"]
    Path(NAME).write_bytes(b"other")
    for run in (
        verify(NAME),
        verify(digest, identity=f"{IDENTITY}0"),
        verify(digest, issuer="https://gitlab.com"),
        verify(digest, "--release", "pypi-attestations@0.0.20"),
    ):
        assert (run.code, run.codes) == (1, ["bad-signature"])
