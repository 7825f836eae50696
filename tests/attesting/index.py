"""A Python index on loopback that serves provenance, signed by the Sigstore double."""

import json

from sigstore import dsse
from sigstore.models import ClientTrustConfig
from sigstore.oidc import IdentityToken
from sigstore.sign import SigningContext

from ledger.core.meter import sha256_hex
from tests.support.archives import wheel_bytes
from tests.support.server import Answer

WHEEL = "demo-1.0-py3-none-any.whl"
BYTES = wheel_bytes("demo", "1.0")
COMMIT, OTHER_COMMIT = "a" * 40, "b" * 40
PUBLISH = "https://index.example/attestations/publish/v1"


def attestation(sigstore, name=WHEEL, data=BYTES, predicate=PUBLISH, subjects=1, **claims):
    statement = {
        "_type": "https://in-toto.io/Statement/v1",
        "subject": [{"name": name, "digest": {"sha256": sha256_hex(data)}}] * subjects,
        "predicateType": predicate,
        "predicate": None,
    }
    run = "https://github.com/acme/demo/actions/runs/77/attempts/2"
    token = IdentityToken(sigstore.token(**{"sha": COMMIT, "run_url": run} | claims))
    config = ClientTrustConfig.from_json(json.dumps(sigstore.trust_config()))
    with SigningContext.from_trust_config(config).signer(token, cache=True) as signer:
        signed = signer.sign_dsse(dsse.Statement(json.dumps(statement).encode()))
    bundle = json.loads(signed.to_json())
    material, envelope = bundle["verificationMaterial"], bundle["dsseEnvelope"]
    return {
        "version": 1,
        "verification_material": {
            "certificate": material["certificate"]["rawBytes"],
            "transparency_entries": material["tlogEntries"],
        },
        "envelope": {
            "statement": envelope["payload"],
            "signature": envelope["signatures"][0]["sig"],
        },
    }


def provenance(*attestations):
    group = {"publisher": {"repository": "not/signed"}, "attestations": attestations}
    return json.dumps({"version": 1, "attestation_bundles": [group]}).encode()


class Index:
    """Serves one wheel. `answer` is that for its provenance, which is not listed without one."""

    answer = None

    def serve(self, *attestations):
        self.answer = Answer(provenance(*attestations)) if attestations else None

    def __call__(self, incoming):
        if incoming.path == "/simple/demo/":
            file = {"filename": WHEEL, "url": f"/{WHEEL}", "hashes": {"sha256": sha256_hex(BYTES)}}
            file["provenance"] = self.answer and "/provenance?token=hunter2"
            page = json.dumps({"files": [file]}).encode()
            return Answer(page, headers={"Content-Type": "application/json"})
        answers = {f"/{WHEEL}": Answer(BYTES), "/provenance": self.answer}
        return answers.get(incoming.path) or Answer(status=404)
