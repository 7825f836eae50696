"""Who must have signed, and what a signature is taken to show."""

import json
import os
import shutil
from pathlib import Path

import pytest

import ledger
from ledger.signing import signer as signing
from ledger.signing.statement import release_statement
from tests.support.commands import write_files
from tests.support.releases import (
    DEMO,
    LINUX,
    MATRIX,
    THREE,
    THREE_CELLS,
    configure,
    sign,
    verdict,
    wheel_name,
    write_wheels,
)
from tests.support.sigstore_double import SigstoreDouble


def release(cli, version, *options):
    cli.ok("collect", write_wheels(version, THREE, version=version))
    return cli.json("export", f"demo@{version}", "-o", f"signed-{version}", *options)


def signed_step(cli, version):
    return verdict(cli, "--until", "sign", release=f"demo@{version}")


def test_a_throwaway_key_does_not_sign_a_release(cli, signed):
    cli.ok("keygen", "throwaway")
    for version in ("1.1", "1.2"):
        exported = release(cli, version, "--key", "throwaway.key")
        assert (exported.code, "will count as unsigned" in exported.err) == (0, True)
        assert signed_step(cli, version) == (3, "unsigned")
    assert release(cli, "1.3", "--key", "signer.key").err == ""
    assert signed_step(cli, "1.3") == (0,)
    message = cli.json("checklist", "demo@1.1", "--until", "sign").data["findings"][0]["message"]
    configure(f"[project.demo]\n{message[message.index('signer = [') :]}\n{THREE_CELLS}")
    assert [signed_step(cli, each) for each in ("1.0", "1.1", "1.2")] == [(0,)] * 3


def test_the_plan_names_the_signer_from_the_first_release_on(cli, signed):
    cli.ok("keygen", "release")
    configure(f'[project.demo]\nsigner = {{ key = "release.pub" }}\n{THREE_CELLS}')
    assert signed_step(cli, "1.0") == (3, "unsigned")
    cli.ok("export", DEMO, "-o", "signed", "--key", "release.key")
    os.remove("ledger.toml")
    assert signed_step(cli, "1.0") == (0,)


def test_an_identity_may_differ_in_its_tag_alone(cli):
    configure(THREE_CELLS)
    with SigstoreDouble() as sigstore:
        keyless = (
            "--trust-config",
            sigstore.write_trust_config(Path("trust.json")) or "trust.json",
        )
        for version, workflow, code in [
            ("1.0", "release", 0),
            ("1.1", "release", 0),
            ("1.2", "test", 3),
        ]:
            ref = f"acme/demo/.github/workflows/{workflow}.yml@refs/tags/v{version}"
            exported = release(
                cli, version, *keyless, "--identity-token", sigstore.token(job_workflow_ref=ref)
            )
            assert ("will count as unsigned" in exported.err) == bool(code), exported.text
            assert signed_step(cli, version)[0] == code


def test_seeing_no_file_verifies_no_release(cli, signed):
    verify = ("verify", "signed", "--key", "signer.pub")
    assert (cli(*verify).code, cli(*verify, "--signature-only").code) == (3, 0)
    assert cli(*verify, "dist", "--signature-only").code == 2


def test_a_lost_ledger_is_signed_again_by_importing_the_export(cli, served):
    os.remove("ledger.db")
    cli.ok("import", "signed", "--key", "signer.pub")
    assert cli.rows("select state from status where step = 'sign'") == [{"state": "passed"}]
    cli.ok("check", DEMO)
    assert (verdict(cli), cli("audit").code) == ((0,), 0)


def test_audit_wants_the_record_of_that_very_export(cli, signed):
    shutil.copy("ledger.db", "before.db")
    sign(cli)
    trust = ("--key", "signer.pub", "--db", "before.db")
    assert cli.json("audit", "--against", "signed", *trust).codes == ["unsigned"]
    cli.ok("import", "signed", *trust)
    cli.ok("audit", "--against", "signed", *trust)


@pytest.mark.parametrize("lie", ["release", "artifacts", "sums"])
def test_a_signer_who_contradicts_itself_is_refused(cli, signed, lie):
    """Each document is signed as it is, yet they tell different stories."""
    documents = {
        name: Path("signed", name).read_bytes() for name in ("manifest.json", "SHA256SUMS")
    }
    listed = json.loads(documents["manifest.json"])["artifacts"]
    subjects = {each["name"]: (each["size"], each["digests"]["sha256"]) for each in listed}
    if lie == "artifacts":
        subjects[listed[0]["name"]] = (1, "0" * 64)
    if lie == "sums":
        documents["SHA256SUMS"] = documents["SHA256SUMS"].partition(b"\n")[2]
    statement = release_statement(
        ledger.Release("demo", "2.0" if lie == "release" else "1.0"), subjects, documents
    )
    bundle = signing.sign_all([statement], signing.Signing(Path("signer.key")))[0].bundle
    write_files("signed", documents | {"manifest.sigstore.json": bundle})
    for command in (
        ("verify", "signed", "dist"),
        ("import", "signed"),
        ("audit", "--against", "signed"),
    ):
        run = cli.json(*command, "--key", "signer.pub")
        assert (run.codes, "contradict one another" in run.out) == (["bad-signature"], True)


@pytest.mark.parametrize(
    "change",
    [
        ("withdraw", DEMO, wheel_name(LINUX), "--reason", "meanwhile"),
        ("collect", "ledger.toml", "--release", DEMO),
    ],
)
def test_a_release_that_changes_while_it_is_signed_is_not_exported(cli, change):
    configure(MATRIX)
    cli.ok("collect", write_wheels("dist"))
    cli.ok("keygen", "release")

    def password():
        cli.ok(*change)
        return ""

    with pytest.raises(ledger.LedgerError, match="changed while it was being signed"):
        ledger.export(DEMO, "signed", key="release.key", password=password)
    assert (Path("signed").exists(), cli.rows("select * from manifests")) == (False, [])


def test_a_stray_export_of_the_first_release_does_not_change_who_must_sign(cli, signed):
    cli.ok("keygen", "throwaway")
    release(cli, "1.1", "--key", "throwaway.key")
    stray = cli.json("export", DEMO, "-o", "stray", "--key", "throwaway.key")
    assert any("will not count" in each for each in stray.data["notes"])
    assert [signed_step(cli, each) for each in ("1.0", "1.1")] == [(0,), (3, "unsigned")]


def test_signing_an_older_version_as_somebody_else_is_warned_of(cli, signed):
    cli.ok("keygen", "throwaway")
    notes = release(cli, "0.9", "--key", "throwaway.key").data["notes"]
    assert any("1.0 has another signer" in each for each in notes)


@pytest.mark.parametrize("versions", [("2026-09-01", "2026-10-01"), ("1.0.0", "1.0.0+build.2")])
def test_dates_and_build_numbers_have_a_previous_signer(cli, versions):
    for version, key in zip(versions, ("right", "wrong"), strict=True):
        cli.ok("keygen", key)
        cli.ok("collect", write_files(version, {"notes.txt": b"x"}), "--release", f"demo@{version}")
        cli.ok("export", f"demo@{version}", "-o", key, "--key", f"{key}.key")
    assert [signed_step(cli, each) for each in versions] == [(0,), (3, "unsigned")]


def test_an_imported_export_is_the_one_that_its_host_serves(cli, served, host):
    host.upload("signed")
    os.remove("ledger.db")
    cli.ok("import", "signed", "--key", "signer.pub")
    assert (cli("check", DEMO).code, verdict(cli)) == (0, (0,))
