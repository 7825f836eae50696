"""Sigstore's own verification vectors."""

import hashlib

import pytest

from ledger.core.errors import BadSignatureError, LedgerError
from ledger.signing.verifier import Trust, verify_bundle

IDENTITY = (
    "https://github.com/sigstore-conformance/extremely-dangerous-public-oidc-beacon"
    "/.github/workflows/extremely-dangerous-oidc-beacon.yml@refs/heads/main"
)
ISSUER = "https://token.actions.githubusercontent.com"


def existing(path):
    return path if path.exists() else None


def trust_for(vector):
    root = existing(vector / "trusted_root.json") or vector.parents[1] / "public-trusted-root.json"
    if key := existing(vector / "key.pub"):
        return Trust(key=key, trusted_root=root, offline=True)
    identity, issuer = (
        path.read_text().strip() if (path := existing(vector / name)) else default
        for name, default in (("identity", IDENTITY), ("issuer", ISSUER))
    )
    return Trust(identity=identity, issuer=issuer, trusted_root=root, offline=True)


def outcome(vector):
    artifact = existing(vector / "artifact") or vector.parent / "a.txt"
    sha256 = hashlib.sha256(artifact.read_bytes()).hexdigest()
    bundle = (vector / "bundle.sigstore.json").read_bytes()
    try:
        verified = verify_bundle(bundle, trust_for(vector), sha256)
    except BadSignatureError:
        return "bad signature"
    except LedgerError:
        return "unusable trust"
    signed = {subject.digests.get("sha256") for subject in verified.subjects}
    return "accepted" if sha256 in signed else "signs another file"


@pytest.fixture(scope="module")
def outcomes(corpus):
    bundles = (corpus / "sigstore" / "conformance").glob("*/bundle.sigstore.json")
    return {bundle.parent.name: outcome(bundle.parent) for bundle in bundles}


def test_every_bad_vector_is_refused(outcomes):
    bad = {name: result for name, result in outcomes.items() if name.endswith("_fail")}
    assert len(bad) == 49
    assert {name: result for name, result in bad.items() if result != "bad signature"} == {
        "managed-key-wrong-key_fail": "unusable trust",
        "trust-root-tlog-missing-validity-start_fail": "unusable trust",
        "wrong-material_fail": "signs another file",
    }


def test_good_vectors_are_accepted_but_for_the_retired_kind_of_log_entry(outcomes):
    good = {name: result for name, result in outcomes.items() if not name.endswith("_fail")}
    assert len(good) == 21
    refused = [name for name, result in good.items() if result != "accepted"]
    assert refused == ["intoto-with-custom-trust-root"]


@pytest.mark.parametrize("name", ["managed-key-happy-path", "happy-path-v0.3"])
def test_a_genuine_log_entry_does_not_stand_in_for_the_key(corpus, key_pair, name):
    bundle = corpus / "sigstore" / "conformance" / name / "bundle.sigstore.json"
    with pytest.raises(BadSignatureError, match="does not hold for the key"):
        verify_bundle(bundle.read_bytes(), Trust(key=key_pair.public))


def test_offline_uses_the_public_root_that_comes_with_the_client(corpus, no_connections):
    bundle = corpus / "sigstore" / "conformance" / "happy-path-v0.3" / "bundle.sigstore.json"
    trust = Trust(identity=IDENTITY, issuer=ISSUER, offline=True)
    assert verify_bundle(bundle.read_bytes(), trust).signer["identity"] == IDENTITY
    assert no_connections == []
