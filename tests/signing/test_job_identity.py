"""A CI job on a Google Cloud machine. The machine's metadata service is a stand-in on loopback."""

import shlex
from dataclasses import replace

import pytest
from id._internal.oidc import ambient
from sigstore.oidc import detect_credential

from ledger.core.errors import LedgerError
from tests.signing.single import sign
from tests.support.server import Answer, Server

SYSTEMS = pytest.mark.parametrize(
    ("variable", "name", "arguments"),
    [
        ("BUILDKITE", "buildkite-agent", "oidc request-token --audience sigstore"),
        ("CIRCLECI", "circleci", 'run oidc get --claims {"aud": "sigstore"} --root-issuer'),
    ],
)


@pytest.fixture
def machine(sigstore, tmp_path, monkeypatch):
    token = sigstore.token(job_workflow_ref="the/machine")
    (tmp_path / "product").write_text("Google Compute Engine")
    with Server(lambda incoming: Answer(token.encode())) as server:
        monkeypatch.setattr(ambient, "_GCP_PRODUCT_NAME_FILE", str(tmp_path / "product"))
        for name in vars(ambient):
            if name.startswith("_GCP_") and name.endswith("_URL"):
                monkeypatch.setattr(ambient, name, server.url)
        monkeypatch.setenv("PATH", str(tmp_path))
        yield server


@SYSTEMS
def test_the_job_signs_and_the_machine_is_not_asked(
    variable, name, arguments, machine, sigstore, statement, keyless_signing, tmp_path, monkeypatch
):
    monkeypatch.setenv(variable, "true")
    script = f'#!/bin/sh\n[ "$*" = {shlex.quote(arguments)} ] && echo {sigstore.token()}\n'
    (tmp_path / name).write_text(script)
    (tmp_path / name).chmod(0o755)
    signed = sign(statement, replace(keyless_signing, identity_token=None))
    assert (signed.signer["identity"], machine.requests) == (sigstore.identity, [])
    # The stand-in is one that the client's own detection does prefer.
    detect_credential()
    assert len(machine.requests) == 1


@SYSTEMS
def test_a_job_with_no_token_does_not_fall_back_on_the_machine(
    variable, name, arguments, machine, statement, keyless_signing, monkeypatch
):
    monkeypatch.setenv(variable, "true")
    with pytest.raises(LedgerError, match=f"cannot run {name}.*--identity-token"):
        sign(statement, replace(keyless_signing, identity_token=None))
    assert machine.requests == []
