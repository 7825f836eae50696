"""A Sigstore instance and an identity provider on loopback, for the real client to talk to."""

import base64
import json
import secrets
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding

from tests.support.sigstore_authorities import (
    Fulcio,
    RekorV1,
    RekorV2,
    TimestampAuthority,
    b64,
    public_der,
)

ALWAYS = {"start": "2020-01-01T00:00:00Z"}


@dataclass(frozen=True)
class Request:
    query: dict
    bearer: str
    body: bytes


@dataclass(frozen=True)
class Reply:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


class SigstoreDouble:
    """Use as `with SigstoreDouble() as sigstore:`.

    The services are "fulcio", "rekor", "timestamp" and "oidc". `requests` lists those that were
    called. A service named in `failures` gives that `Reply`; one in `stalled` never answers.
    """

    # Labels that gh insists on. Nothing connects to them.
    issuer = "https://token.actions.githubusercontent.com"
    repository = "acme/demo"
    workflow = f"{repository}/.github/workflows/release.yml@refs/tags/v1"
    identity = f"https://github.com/{workflow}"

    def __init__(self, rekor_version=1):
        self.requests = []
        self.failures = {}
        self.stalled = set()
        self._rekor_version = rekor_version
        self._rekor = {1: RekorV1, 2: RekorV2}[rekor_version]()
        self._fulcio = Fulcio()
        self._timestamps = TimestampAuthority()
        self._token_key = jwt.Key.load(secrets.token_hex(32), "HS256")
        self._job_secret = secrets.token_hex(16)
        self._log_lock = threading.Lock()
        self._closing = threading.Event()
        self._routes = {
            "/api/v2/signingCert": ("fulcio", self._certify),
            f"/api/v{rekor_version}/log/entries": ("rekor", self._log),
            "/api/v1/timestamp": ("timestamp", self._stamp),
            "/actions/token": ("oidc", self._job_token),
            "/.well-known/openid-configuration": ("oidc", self._discover),
            "/login": ("oidc", self._log_in),
            "/token": ("oidc", lambda request: Reply({"access_token": self.token()})),
        }

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.answer = self._answer
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def token(self, **changed_claims):
        """An identity token. As on GitHub, its subject is not the identity that gets certified."""
        now = int(time.time())
        claims = {
            "iss": self.issuer,
            "sub": f"repo:{self.repository}:ref:refs/tags/v1",
            "aud": "sigstore",
            "iat": now,
            "exp": now + 600,
            "repository": self.repository,
            "job_workflow_ref": self.workflow,
        }
        return jwt.encode(claims | changed_claims, self._token_key)

    def ambient_environment(self):
        """The variables of a GitHub Actions job that has `id-token: write`."""
        return {
            "GITHUB_ACTIONS": "true",
            "ACTIONS_ID_TOKEN_REQUEST_TOKEN": self._job_secret,
            "ACTIONS_ID_TOKEN_REQUEST_URL": f"{self.url}/actions/token?api-version=2.0",
        }

    def write_trusted_root(self, path):
        """Write the root on one line, which suits cosign, gh and `--trusted-root` alike."""
        path.write_text(json.dumps(self.trusted_root()) + "\n")
        return path

    def write_trust_config(self, path):
        path.write_text(json.dumps(self.trust_config(), indent=2) + "\n")
        return path

    def trusted_root(self):
        def log(key, log_id, details):
            public_key = {"rawBytes": b64(public_der(key)), "keyDetails": details}
            return {
                "baseUrl": self.url,
                "hashAlgorithm": "SHA2_256",
                "publicKey": public_key | {"validFor": ALWAYS},
                "logId": {"keyId": b64(log_id)},
            }

        def authority(*chain):
            encoded = [{"rawBytes": b64(each.public_bytes(Encoding.DER))} for each in chain]
            return {
                "subject": {"organization": "ledger.test", "commonName": "double"},
                "uri": self.url,
                "certChain": {"certificates": encoded},
                "validFor": ALWAYS,
            }

        fulcio, rekor, timestamps = self._fulcio, self._rekor, self._timestamps
        return {
            "mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1",
            "tlogs": [log(rekor.key, rekor.log_id, rekor.key_details)],
            "certificateAuthorities": [authority(fulcio.root.certificate)],
            "ctlogs": [log(fulcio.log_key, fulcio.log_id, "PKIX_ECDSA_P256_SHA_256")],
            "timestampAuthorities": [
                authority(timestamps.certificate, timestamps.root.certificate)
            ],
        }

    def trust_config(self):
        def service(path="", version=1):
            where = {"url": self.url + path, "majorApiVersion": version}
            return [where | {"validFor": ALWAYS, "operator": "ledger.test"}]

        return {
            "mediaType": "application/vnd.dev.sigstore.clienttrustconfig.v0.1+json",
            "trustedRoot": self.trusted_root(),
            "signingConfig": {
                "mediaType": "application/vnd.dev.sigstore.signingconfig.v0.2+json",
                "caUrls": service(),
                "oidcUrls": service(),
                "rekorTlogUrls": service(version=self._rekor_version),
                "rekorTlogConfig": {"selector": "ANY"},
                "tsaUrls": service("/api/v1/timestamp"),
                "tsaConfig": {"selector": "ANY"},
            },
        }

    def _answer(self, path, request):
        if path not in self._routes:
            return Reply({"message": "no such path"}, 404)
        service, serve = self._routes[path]
        self.requests.append(service)
        if service in self.stalled:
            self._closing.wait()
            return Reply({"message": "closing"}, 410)
        return self.failures.get(service) or serve(request)

    def _certify(self, request):
        try:
            claims = jwt.decode(request.bearer, self._token_key, ["HS256"], audience="sigstore")
        except jwt.InvalidTokenError:
            return Reply({"message": "There was an error processing the identity token"}, 400)
        encoded = json.loads(request.body)["certificateSigningRequest"]
        signing_request = x509.load_pem_x509_csr(base64.b64decode(encoded))
        if not signing_request.is_signature_valid:
            return Reply({"message": "The signing request could not be verified"}, 400)
        chain = self._fulcio.certify(signing_request.public_key(), claims)
        certificates = [each.public_bytes(Encoding.PEM).decode() for each in chain]
        return Reply({"signedCertificateEmbeddedSct": {"chain": {"certificates": certificates}}})

    def _log(self, request):
        with self._log_lock:
            return Reply(self._rekor.add(json.loads(request.body)), 201)

    def _stamp(self, request):
        return Reply(self._timestamps.stamp(request.body), 201)

    def _job_token(self, request):
        if request.bearer != self._job_secret:
            return Reply({"message": f"unknown job {request.bearer}"}, 403)
        return Reply({"value": self.token(aud=request.query["audience"])})

    def _discover(self, request):
        return Reply(
            {"authorization_endpoint": f"{self.url}/login", "token_endpoint": f"{self.url}/token"}
        )

    def _log_in(self, request):
        answer = urlencode({"code": "granted", "state": request.query["state"]})
        return Reply(b"", 302, {"Location": f"{request.query['redirect_uri']}?{answer}"})


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        url = urlsplit(self.path)
        request = Request(
            query=dict(parse_qsl(url.query)),
            bearer=self.headers.get("Authorization", "").partition(" ")[2],
            body=self.rfile.read(int(self.headers.get("Content-Length", 0))),
        )
        reply = self.server.answer(url.path.rstrip("/"), request)
        body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        for name, value in (reply.headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST

    def log_message(self, *arguments):
        """Stay off standard error, which tests watch."""
