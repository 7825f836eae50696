"""The real sigstore client, against an instance on loopback."""

import base64
import json
import subprocess
import sys
import threading
import time
import traceback
import urllib.request
import webbrowser
from dataclasses import replace
from pathlib import Path

import pytest
from msgspec import structs
from sigstore.errors import TUFError
from sigstore.models import ClientTrustConfig
from sigstore.oidc import IdentityToken
from sigstore.sign import SigningContext

from ledger.core.errors import BadSignatureError, LedgerError, UnreachableError
from ledger.core.meter import sha256_hex
from ledger.core.model import Release
from ledger.signing import client_calls, identity
from ledger.signing.signer import Signing
from ledger.signing.verifier import Subject, Trust, verify_bundle
from tests.signing.single import sign
from tests.support.sigstore_double import Reply, SigstoreDouble


@pytest.fixture
def bundle(statement, keyless_signing):
    return sign(statement, keyless_signing).bundle


@pytest.fixture
def tokenless(keyless_signing):
    return replace(keyless_signing, identity_token=None)


@pytest.fixture
def github_job(sigstore, monkeypatch):
    for name, value in sigstore.ambient_environment().items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def no_detection(monkeypatch):
    monkeypatch.setattr(identity, "detect_credential", lambda: pytest.fail("detection ran"))


def failure(statement, signing, kind):
    """The error of a signing that must fail, as a traceback would show it."""
    with pytest.raises(LedgerError) as raised:
        sign(statement, signing)
    assert type(raised.value) is kind, raised.value
    return "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize("sigstore", [1, 2], indirect=True, ids=["rekor v1", "rekor v2"])
def test_a_token_signs_as_the_certified_identity(
    statement, sigstore, keyless_signing, keyless_trust
):
    # Several entries, so that the log's proofs are not all trivial.
    for _ in range(5):
        signed = sign(statement, keyless_signing)
    verified = verify_bundle(signed.bundle, keyless_trust)
    assert signed.signer == {"identity": sigstore.identity, "issuer": sigstore.issuer}
    assert (verified.signer, verified.release) == (signed.signer, Release("demo", "1.0"))
    assert sigstore.requests == ["fulcio", "timestamp", "rekor"] * 5


def test_a_github_job_signs(statement, sigstore, tokenless, github_job):
    assert sign(statement, tokenless).signer["identity"] == sigstore.identity


def test_a_given_token_wins_over_the_jobs(statement, sigstore, keyless_signing, github_job):
    sign(statement, replace(keyless_signing, identity_token=f"{sigstore.token()}\r\n"))
    assert "oidc" not in sigstore.requests


def test_a_gitlab_job_signs(statement, sigstore, tokenless, no_detection, monkeypatch):
    monkeypatch.setenv("GITLAB_CI", "true")
    assert "id_tokens" in failure(statement, tokenless, LedgerError)
    monkeypatch.setenv("SIGSTORE_ID_TOKEN", sigstore.token())
    assert sign(statement, tokenless).signer["identity"] == sigstore.identity


def test_a_job_without_permission_is_told_which(statement, tokenless, github_job, monkeypatch):
    monkeypatch.delenv("ACTIONS_ID_TOKEN_REQUEST_TOKEN")
    assert "id-token: write" in failure(statement, tokenless, LedgerError)


def test_a_refused_job_secret_is_not_shown(statement, tokenless, github_job, monkeypatch):
    monkeypatch.setenv("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "hunter2")
    shown = failure(statement, tokenless, LedgerError)
    assert "unknown job [token]" in shown
    assert "hunter2" not in shown


def test_a_terminal_logs_in_with_the_browser(statement, sigstore, tokenless, monkeypatch):
    def browse(url):
        threading.Thread(target=lambda: urllib.request.urlopen(url).close()).start()
        return True

    monkeypatch.setattr(webbrowser, "open", browse)
    signed = sign(statement, replace(tokenless, interactive=True))
    assert signed.signer["identity"] == sigstore.identity


def test_with_nothing_to_sign_with_the_options_are_named(statement, no_detection, no_connections):
    shown = failure(statement, Signing(), LedgerError)
    assert "--key" in shown
    assert "--identity-token" in shown
    assert no_connections == []


@pytest.mark.parametrize(
    ("make_token", "cause"),
    [
        (lambda sigstore: "", "not a JSON Web Token"),
        (lambda sigstore: f"Bearer {sigstore.token()}", "not a JSON Web Token"),
        (lambda sigstore: sigstore.token(exp=1), "expired"),
        (lambda sigstore: sigstore.token(aud="other"), "Audience"),
        (lambda sigstore: SigstoreDouble().token(), "refused the identity token"),
    ],
)
def test_a_bad_token_is_wrong_usage(make_token, cause, statement, sigstore, tokenless, github_job):
    shown = failure(statement, replace(tokenless, identity_token=make_token(sigstore)), LedgerError)
    assert cause in shown
    assert "eyJ" not in shown


@pytest.mark.parametrize("service", ["oidc", "fulcio", "rekor"])
@pytest.mark.parametrize("reply", [Reply({}, 501), Reply(b"<html>")], ids=["error", "nonsense"])
def test_a_failing_service_is_unreachable(
    service, reply, statement, sigstore, tokenless, github_job
):
    sigstore.failures[service] = reply
    assert "again" in failure(statement, tokenless, UnreachableError)


def test_a_token_that_a_server_echoes_is_not_shown(statement, sigstore, keyless_signing):
    sigstore.failures["fulcio"] = Reply({"message": f"lost {keyless_signing.identity_token}"}, 501)
    shown = failure(statement, keyless_signing, UnreachableError)
    assert "lost [token]" in shown
    assert "eyJ" not in shown


@pytest.mark.parametrize("service", ["oidc", "fulcio", "rekor"])
def test_a_stalled_service_is_given_up(
    service, statement, sigstore, tokenless, github_job, monkeypatch
):
    monkeypatch.setattr(client_calls, "DEADLINE_SECONDS", 0.5)
    sigstore.stalled.add(service)
    start = time.monotonic()
    assert "no answer within 0.5 seconds" in failure(statement, tokenless, UnreachableError)
    assert time.monotonic() - start < 10


@pytest.mark.parametrize("sigstore", [2], indirect=True)
def test_a_bundle_that_nothing_dates_is_not_returned(statement, sigstore, keyless_signing):
    sigstore.failures["timestamp"] = Reply({}, 501)
    assert "timestamp" in failure(statement, keyless_signing, UnreachableError)


def test_library_warnings_stay_off_standard_error(statement, sigstore, keyless_signing):
    sigstore.failures["timestamp"] = Reply({}, 501)
    script = f"""
from pathlib import Path
from ledger.signing.signer import Signing, sign_all
config = Path({str(keyless_signing.trust_config)!r})
sign_all([{statement!r}], Signing(identity_token=input(), trust_config=config))
"""
    done = subprocess.run(
        [sys.executable, "-c", script], input=sigstore.token(), capture_output=True, text=True
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.parametrize("part", ["tlogs", "ctlogs", "certificateAuthorities"])
def test_a_config_that_distrusts_its_services_gives_no_bundle(
    part, statement, sigstore, keyless_signing
):
    config = sigstore.trust_config()
    with SigstoreDouble() as other:
        config["trustedRoot"][part] = other.trusted_root()[part]
    keyless_signing.trust_config.write_text(json.dumps(config))
    assert "trust root" in failure(statement, keyless_signing, LedgerError)


@pytest.mark.parametrize("text", ["", "[]", "{}", "not json", '{"tlogs": [{}]}'])
def test_an_unusable_config_or_root_is_wrong_usage(
    text, statement, bundle, keyless_signing, keyless_trust
):
    keyless_signing.trust_config.write_text(text)
    assert "trust-config.json is not a usable" in failure(statement, keyless_signing, LedgerError)
    keyless_trust.trusted_root.write_text(text)
    with pytest.raises(LedgerError, match=r"trusted-root\.jsonl is not a usable") as raised:
        verify_bundle(bundle, keyless_trust)
    assert raised.value.code is None
    assert "pydantic" not in str(raised.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_trust_config_also_serves_as_the_root(
    encoding, statement, keyless_signing, keyless_trust
):
    config = keyless_signing.trust_config
    config.write_text(config.read_text(), encoding, newline="\r\n")
    signed = sign(statement, keyless_signing)
    trust = structs.replace(keyless_trust, trusted_root=config)
    assert verify_bundle(signed.bundle, trust).signer == signed.signer


def test_any_one_of_several_roots_may_vouch(bundle, sigstore, keyless_trust, no_connections):
    with SigstoreDouble() as other:
        others = [other.trusted_root(), other.trusted_root() | {"tlogs": []}]
    root = keyless_trust.trusted_root
    root.write_text("\n".join(map(json.dumps, others)))
    with pytest.raises(BadSignatureError, match=r"certificate chain|verified time"):
        verify_bundle(bundle, keyless_trust)

    root.write_text("\n".join(map(json.dumps, [*others, sigstore.trusted_root()])))
    assert verify_bundle(bundle, keyless_trust).release == Release("demo", "1.0")
    assert no_connections == []


@pytest.mark.parametrize("field", ["identity", "issuer"])
def test_another_signer_is_refused_and_the_real_one_named(field, bundle, keyless_trust):
    real = getattr(keyless_trust, field)
    with pytest.raises(BadSignatureError) as raised:
        verify_bundle(bundle, structs.replace(keyless_trust, **{field: real[:-1]}))
    assert real in str(raised.value)


def test_an_edited_statement_is_refused(statement, bundle, keyless_trust):
    edited = base64.b64encode(statement.replace(b"1.0", b"2.0"))
    with pytest.raises(BadSignatureError, match="invalid signature"):
        verify_bundle(bundle.replace(base64.b64encode(statement), edited), keyless_trust)


def test_a_message_signature_without_a_digest_is_checked_against_the_given_one(
    sigstore, keyless_trust
):
    config = ClientTrustConfig.from_json(json.dumps(sigstore.trust_config()))
    with SigningContext.from_trust_config(config).signer(IdentityToken(sigstore.token())) as signer:
        document = json.loads(signer.sign_artifact(b"wheel").to_json())
    del document["messageSignature"]["messageDigest"]
    bare, sha256 = json.dumps(document).encode(), sha256_hex(b"wheel")
    verified = verify_bundle(bare, keyless_trust, sha256)
    assert verified.subjects == (Subject(None, None, {"sha256": sha256}),)
    with pytest.raises(BadSignatureError):
        verify_bundle(bare, keyless_trust, sha256_hex(b"other"))


def test_the_wrong_way_of_trusting_points_to_the_other(statement, bundle, key_pair, keyless_trust):
    with pytest.raises(BadSignatureError, match="--identity and --issuer"):
        verify_bundle(bundle, Trust(key=key_pair.public))
    with pytest.raises(BadSignatureError, match="with --key"):
        verify_bundle(sign(statement, key_pair.signing).bundle, keyless_trust)


def test_a_public_root_out_of_reach_is_unreachable(
    statement, bundle, keyless_signing, keyless_trust, monkeypatch
):
    def out_of_reach():
        raise TUFError("Failed to refresh TUF metadata") from OSError("no route")

    monkeypatch.setattr(ClientTrustConfig, "production", out_of_reach)
    with pytest.raises(UnreachableError, match=r"no route.*--offline.*--trusted-root"):
        verify_bundle(bundle, structs.replace(keyless_trust, trusted_root=None))
    public = replace(keyless_signing, trust_config=None)
    assert "--trust-config" in failure(statement, public, UnreachableError)


@pytest.mark.parametrize(
    "trust",
    [
        Trust(),
        Trust(identity="me"),
        Trust(issuer="them"),
        Trust(identity="me", issuer=""),
        Trust(identity=" ", issuer="them"),
        Trust(key=Path("release.pub"), identity="me"),
        Trust(key=Path("release.pub"), identity="me", issuer="them"),
    ],
)
def test_exactly_one_whole_signer_is_demanded(trust):
    with pytest.raises(LedgerError, match="--issuer"):
        verify_bundle(b"{}", trust)
