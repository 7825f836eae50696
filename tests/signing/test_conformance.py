"""Sigstore's own verification vectors."""

import base64
import hashlib
import json
from functools import reduce
from operator import getitem

import pytest
from msgspec import structs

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


def test_good_vectors_are_accepted(outcomes):
    good = {name: result for name, result in outcomes.items() if not name.endswith("_fail")}
    assert len(good) == 21
    assert [name for name, result in good.items() if result != "accepted"] == []


@pytest.fixture
def intoto(corpus):
    """A good bundle whose log entry is of that kind, and whom to trust for it."""
    vector = corpus / "sigstore" / "conformance" / "intoto-with-custom-trust-root"
    return json.loads((vector / "bundle.sigstore.json").read_text()), trust_for(vector)


@pytest.mark.parametrize(
    "path",
    [
        ("dsseEnvelope", "payload"),
        ("dsseEnvelope", "signatures", 0, "sig"),
        ("verificationMaterial", "tlogEntries", 0, "canonicalizedBody"),
        ("verificationMaterial", "tlogEntries", 0, "inclusionProof", "rootHash"),
        ("verificationMaterial", "tlogEntries", 0, "inclusionPromise", "signedEntryTimestamp"),
    ],
)
def test_an_altered_bundle_with_an_intoto_entry_is_refused(intoto, path):
    bundle, trust = intoto
    holder = reduce(getitem, path[:-1], bundle)
    data = base64.b64decode(holder[path[-1]])
    holder[path[-1]] = base64.b64encode(data[:-1] + bytes([data[-1] ^ 1])).decode()
    with pytest.raises(BadSignatureError):
        verify_bundle(json.dumps(bundle).encode(), trust)


def test_an_intoto_entry_does_not_excuse_another_signer(intoto):
    bundle, trust = intoto
    with pytest.raises(BadSignatureError):
        verify_bundle(
            json.dumps(bundle).encode(), structs.replace(trust, identity="someone@else.example")
        )


def test_another_kind_of_entry_does_not_pass_as_intoto(corpus):
    vector = corpus / "sigstore" / "conformance" / "dsse-mismatch-envelope_fail"
    bundle = json.loads((vector / "bundle.sigstore.json").read_text())
    (entry,) = bundle["verificationMaterial"]["tlogEntries"]
    entry["kindVersion"] = {"kind": "intoto", "version": "0.0.2"}
    with pytest.raises(BadSignatureError):
        verify_bundle(json.dumps(bundle).encode(), trust_for(vector))


def test_an_intoto_entry_from_before_proofs_is_not_called_bad(intoto):
    bundle, trust = intoto
    bundle["mediaType"] = "application/vnd.dev.sigstore.bundle+json;version=0.1"
    del bundle["verificationMaterial"]["tlogEntries"][0]["inclusionProof"]
    with pytest.raises(LedgerError) as raised:
        verify_bundle(json.dumps(bundle).encode(), trust)
    assert raised.value.code == "unchecked"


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


def test_offline_needs_no_home_to_write_to(cli, corpus, no_connections, tmp_path):
    # Nothing can be made below a file, even by root, whom no mode would stop.
    (tmp_path / "home").touch(0o444)
    vectors = corpus / "sigstore" / "conformance"
    files = (vectors / "happy-path-v0.3" / "bundle.sigstore.json", vectors / "a.txt")
    trust = ("--issuer", ISSUER, "--offline", "--identity")
    assert cli.ok("verify", *files, *trust, IDENTITY)["seen"] == 1
    assert cli.json("verify", *files, *trust, "someone@else.example").codes == ["bad-signature"]
    assert no_connections == []
