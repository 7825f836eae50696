"""The cryptography of a Sigstore instance: Fulcio, a timestamp authority and Rekor.

Everything is signed for real, with keys made for the occasion. There is no HTTP here.
"""

import base64
import hashlib
import json
import struct
import time
from datetime import UTC, datetime, timedelta

import asn1crypto.x509
from asn1crypto import cms, core, tsp
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from cryptography.x509.oid import ExtendedKeyUsageOID, ExtensionOID, NameOID

ECDSA = ec.ECDSA(hashes.SHA256())
SIGSTORE_ARC = "1.3.6.1.4.1.57264"
LOG_ORIGIN = "127.0.0.1"


def b64(data):
    return base64.b64encode(data).decode()


def sha256(data):
    return hashlib.sha256(data).digest()


def canonical_json(value):
    return json.dumps(value, sort_keys=True, separators=(",", ":")).encode()


def new_key():
    return ec.generate_private_key(ec.SECP256R1())


def public_der(key):
    return key.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)


def distinguished_name(common_name):
    return x509.Name(
        [
            x509.NameAttribute(NameOID.ORGANIZATION_NAME, "ledger.test"),
            x509.NameAttribute(NameOID.COMMON_NAME, common_name),
        ]
    )


class Root:
    """A self-signed certificate authority."""

    def __init__(self, common_name):
        self.key = new_key()
        self.name = distinguished_name(common_name)
        draft = self.draft(self.name, self.key.public_key(), is_authority=True)
        self.certificate = self.sign(draft.add_extension(x509.BasicConstraints(True, 1), True))

    def draft(self, subject, public_key, is_authority=False):
        now = datetime.now(UTC)
        usage = x509.KeyUsage(
            digital_signature=not is_authority,
            content_commitment=False,
            key_encipherment=False,
            data_encipherment=False,
            key_agreement=False,
            key_cert_sign=is_authority,
            crl_sign=is_authority,
            encipher_only=False,
            decipher_only=False,
        )
        issuer_id = x509.AuthorityKeyIdentifier.from_issuer_public_key(self.key.public_key())
        return (
            x509.CertificateBuilder()
            .subject_name(subject)
            .issuer_name(self.name)
            .public_key(public_key)
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - timedelta(minutes=1))
            .not_valid_after(now + timedelta(days=1))
            .add_extension(usage, critical=True)
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(public_key), critical=False)
            .add_extension(issuer_id, critical=False)
        )

    def sign(self, draft):
        return draft.sign(self.key, hashes.SHA256())


class Fulcio:
    """Certifies a key for a GitHub Actions workflow, with its own certificate log."""

    def __init__(self):
        self.root = Root("fulcio")
        self.log_key = new_key()
        self.log_id = sha256(public_der(self.log_key))

    def certify(self, public_key, claims):
        """The certificate chain, leaf first, for the claims of a token."""
        workflow = f"https://github.com/{claims['job_workflow_ref']}"
        draft = (
            self.root.draft(x509.Name([]), public_key)
            .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CODE_SIGNING]), False)
            .add_extension(
                x509.SubjectAlternativeName([x509.UniformResourceIdentifier(workflow)]), True
            )
        )
        for number, value in self._extensions(claims, workflow).items():
            identifier = x509.ObjectIdentifier(f"{SIGSTORE_ARC}.1.{number}")
            draft = draft.add_extension(x509.UnrecognizedExtension(identifier, value), False)
        receipt = self._log_receipt(self.root.sign(draft).tbs_certificate_bytes)
        return [self.root.sign(draft.add_extension(receipt, False)), self.root.certificate]

    @staticmethod
    def _extensions(claims, workflow):
        def der(text):
            return core.UTF8String(text).dump()

        repository = claims["repository"]
        stated = {13: claims.get("sha"), 21: claims.get("run_url")}
        return {number: der(text) for number, text in stated.items() if text} | {
            1: claims["iss"].encode(),  # the issuer, in its older form
            5: repository.encode(),
            8: der(claims["iss"]),
            9: der(workflow),  # the signing workflow
            12: der(f"https://github.com/{repository}"),
            16: der(f"https://github.com/{repository.partition('/')[0]}"),  # the owner
            18: der(workflow),  # the workflow that started the run
        }

    def _log_receipt(self, unsigned_certificate):
        """The signed certificate timestamp of RFC 6962, section 3.2, as an extension."""

        def prefixed(data, width=2):
            return len(data).to_bytes(width, "big") + data

        version, certificate_timestamp, precertificate, sha256_ecdsa = 0, 0, 1, b"\x04\x03"
        milliseconds = int(time.time()) * 1000
        no_extensions = prefixed(b"")
        signed = (
            struct.pack("!BBQH", version, certificate_timestamp, milliseconds, precertificate)
            + sha256(public_der(self.root.key))
            + prefixed(unsigned_certificate, 3)
            + no_extensions
        )
        receipt = (
            struct.pack("!B32sQ", version, self.log_id, milliseconds)
            + no_extensions
            + sha256_ecdsa
            + prefixed(self.log_key.sign(signed, ECDSA))
        )
        return x509.UnrecognizedExtension(
            ExtensionOID.PRECERT_SIGNED_CERTIFICATE_TIMESTAMPS,
            core.OctetString(prefixed(prefixed(receipt))).dump(),
        )


class TimestampAuthority:
    """Answers RFC 3161 requests."""

    def __init__(self):
        self.root = Root("timestamp root")
        self.key = new_key()
        draft = self.root.draft(distinguished_name("timestamps"), self.key.public_key())
        purpose = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.TIME_STAMPING])
        self.certificate = self.root.sign(draft.add_extension(purpose, critical=True))

    def stamp(self, request_der):
        request = tsp.TimeStampReq.load(request_der)
        certificate = asn1crypto.x509.Certificate.load(self.certificate.public_bytes(Encoding.DER))
        info = tsp.TSTInfo(
            {
                "version": "v1",
                "policy": f"{SIGSTORE_ARC}.2",
                "message_imprint": request["message_imprint"],
                "serial_number": x509.random_serial_number(),
                "gen_time": datetime.now(UTC).replace(microsecond=0),
                "nonce": request["nonce"],
                "tsa": {"directory_name": certificate.subject},
            }
        )
        signed = {
            "version": "v3",
            "digest_algorithms": [{"algorithm": "sha256"}],
            "encap_content_info": {"content_type": "tst_info", "content": info},
            "certificates": [certificate],
            "signer_infos": [self._signer_info(info, certificate)],
        }
        token = {"content_type": "signed_data", "content": signed}
        response = {"status": {"status": "granted"}, "time_stamp_token": token}
        return tsp.TimeStampResp(response).dump()

    def _signer_info(self, info, certificate):
        signer = {"certs": [{"cert_hash": certificate.sha256}]}
        attributes = cms.CMSAttributes(
            [
                {"type": "content_type", "values": ["tst_info"]},
                {"type": "message_digest", "values": [sha256(info.dump())]},
                {"type": "signing_certificate_v2", "values": [signer]},
            ]
        )
        name = {"issuer": certificate.issuer, "serial_number": certificate.serial_number}
        return {
            "version": "v1",
            "sid": {"issuer_and_serial_number": name},
            "digest_algorithm": {"algorithm": "sha256"},
            "signed_attrs": attributes,
            "signature_algorithm": {"algorithm": "sha256_ecdsa"},
            "signature": self.key.sign(attributes.dump(), ECDSA),
        }


class MerkleTree:
    """An RFC 6962 tree that can prove the inclusion of its newest leaf."""

    def __init__(self):
        self.size = 0
        self._full_subtrees = []  # their roots, smallest first

    def append(self, body):
        """Add a leaf; give its index, the new root and the hashes that lead there."""
        index, path = self.size, list(self._full_subtrees)
        nodes = [sha256(b"\x00" + body)]
        for left in path:
            nodes.append(sha256(b"\x01" + left + nodes[-1]))
        self.size += 1
        # As in binary counting, the new leaf joins one subtree for each trailing zero of the size.
        joined = (self.size & -self.size).bit_length() - 1
        self._full_subtrees = [nodes[joined], *path[joined:]]
        return index, nodes[-1], path


def checkpoint(origin, size, root, log_id, sign):
    note = f"{origin}\n{size}\n{b64(root)}\n"
    return f"{note}\n\N{EM DASH} {LOG_ORIGIN} {b64(log_id[:4] + sign(note.encode()))}\n"


class RekorV1:
    """The log that the public instance signs with. It dates its entries itself."""

    key_details = "PKIX_ECDSA_P256_SHA_256"

    def __init__(self):
        self.key = new_key()
        self.log_id = sha256(public_der(self.key))
        self.tree = MerkleTree()

    def add(self, proposal):
        if proposal["kind"] == "dsse":
            proposal = proposal | {"spec": self._summarise(proposal["spec"]["proposedContent"])}
        body = canonical_json(proposal)
        index, root, path = self.tree.append(body)
        entry = {
            "body": b64(body),
            "integratedTime": int(time.time()),
            "logID": self.log_id.hex(),
            "logIndex": index,
        }
        proof = {
            "logIndex": index,
            "treeSize": index + 1,
            "rootHash": root.hex(),
            "hashes": [node.hex() for node in path],
            "checkpoint": checkpoint(f"{LOG_ORIGIN} - 1", index + 1, root, self.log_id, self._sign),
        }
        promise = b64(self._sign(canonical_json(entry)))
        verification = {"signedEntryTimestamp": promise, "inclusionProof": proof}
        return {sha256(b"\x00" + body).hex(): entry | {"verification": verification}}

    def _sign(self, message):
        return self.key.sign(message, ECDSA)

    @staticmethod
    def _summarise(content):
        """The log keeps an envelope's digests and signature, not the envelope."""
        envelope = json.loads(content["envelope"])
        signature = envelope["signatures"][0]["sig"]
        hashed = {
            "envelopeHash": content["envelope"].encode(),
            "payloadHash": base64.b64decode(envelope["payload"]),
        }
        return {
            field: {"algorithm": "sha256", "value": sha256(data).hex()}
            for field, data in hashed.items()
        } | {"signatures": [{"signature": signature, "verifier": content["verifiers"][0]}]}


class RekorV2:
    """The tiled log. It leaves dating to a timestamp authority."""

    key_details = "PKIX_ED25519"

    def __init__(self):
        self.key = ed25519.Ed25519PrivateKey.generate()
        raw_key = self.key.public_key().public_bytes_raw()
        self.log_id = sha256(LOG_ORIGIN.encode() + b"\n\x01" + raw_key)
        self.tree = MerkleTree()

    def add(self, proposal):
        request = proposal["hashedRekordRequestV002"]
        record = {
            "data": {"algorithm": "SHA2_256", "digest": request["digest"]},
            "signature": request["signature"],
        }
        body = canonical_json(
            {"apiVersion": "0.0.2", "kind": "hashedrekord", "spec": {"hashedRekordV002": record}}
        )
        index, root, path = self.tree.append(body)
        note = checkpoint(LOG_ORIGIN, index + 1, root, self.log_id, self.key.sign)
        return {
            "logIndex": str(index),
            "logId": {"keyId": b64(self.log_id)},
            "kindVersion": {"kind": "hashedrekord", "version": "0.0.2"},
            "canonicalizedBody": b64(body),
            "inclusionProof": {
                "logIndex": str(index),
                "treeSize": str(index + 1),
                "rootHash": b64(root),
                "hashes": [b64(node) for node in path],
                "checkpoint": {"envelope": note},
            },
        }
