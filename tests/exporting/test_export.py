import hashlib
import json
import os
import stat
from importlib.resources import files
from pathlib import Path

import jsonschema
import pytest

from ledger.core.manifest import Manifest
from ledger.core.model import Build
from tests.support.commands import write_files

SCHEMA = json.loads(files("ledger").joinpath("schemas/manifest-1.schema.json").read_text())


def manifest(folder="signed"):
    return json.loads(Path(folder, "manifest.json").read_bytes())


def test_three_files_are_written_and_the_manifest_is_recorded(cli, export):
    result = export()
    assert result.code == 0
    assert sorted(os.listdir("signed")) == ["SHA256SUMS", "manifest.json", "manifest.sigstore.json"]
    digest = hashlib.sha256(Path("signed/manifest.json").read_bytes()).hexdigest()
    assert cli.rows("select sha256, artifacts from manifests") == [
        {"sha256": digest, "artifacts": 3}
    ]
    assert not [name for name in os.listdir() if name.startswith(".")]


def test_the_schema_describes_a_manifest_with_everything_in_it(cli, export, monkeypatch):
    Path("ledger.toml").write_text(
        '[project.demo]\nignore = ["doc/*"]\n'
        '[[project.demo.expect]]\nos = ["linux", "windows", "macos"]\n'
    )
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_SHA", "a" * 40)
    cli.ok("waive", "demo@1", "missing", "--variant", "os=macos", "--reason", "no runner")
    assert export().code == 0
    cli.ok("withdraw", "demo@1", "demo-linux-x86_64.bin", "--reason", "stale")
    write_files("dist", {"demo-linux-x86_64.bin": b"new"})
    cli.ok("collect", "dist", "--release", "demo@1", "--digest", "sha512", "--image", "debian:12")
    assert export("--supersede", "rebuilt", "--commit", "a" * 40).code == 0

    document = manifest()
    jsonschema.Draft202012Validator.check_schema(SCHEMA)
    jsonschema.validate(document, SCHEMA)
    assert all(document.values())
    assert document["unfilled"] == [{"os": "macos"}]
    assert [each["name"] for each in document["artifacts"]] == [
        "demo-linux-x86_64.bin",
        "demo-windows-x86_64.bin",
    ]
    assert tuple(SCHEMA["properties"]) == Manifest.__struct_fields__
    assert tuple(SCHEMA["$defs"]["build"]["properties"]) == Build.__struct_fields__


def test_a_claimed_digest_is_never_signed(cli, export):
    sha256 = hashlib.sha256(b"linux").hexdigest()
    Path("list.csv").write_text(f"name,sha256,sha512\ndemo-linux-x86_64.bin,{sha256},{'0' * 128}\n")
    cli.ok("import", "list.csv", "--release", "demo@1")
    assert export().code == 0
    assert manifest()["artifacts"][0]["digests"] == {"sha256": sha256}


def test_a_conflict_is_refused(cli, export):
    write_files("other", {"demo-linux-x86_64.bin": b"other"})
    cli("collect", "other", "--release", "demo@1")
    result = export()
    assert (result.code, result.codes) == (1, ["conflict"])
    assert not Path("signed").exists()


def test_an_unmeasured_artifact_is_refused(cli, export):
    cli.ok("import", "-", "--release", "demo@1", stdin=b"1" * 64 + b"  promised.bin\n")
    result = export()
    assert (result.code, result.findings) == (3, [("unmeasured", "promised.bin")])
    assert not Path("signed").exists()


def test_an_empty_or_unknown_release_is_refused(cli, export):
    for artifact in cli.ok("list", "demo@1")["artifacts"]:
        cli.ok("withdraw", "demo@1", artifact["name"], "--reason", "gone")
    assert export().code == 3
    unknown = cli("export", "demo@11", "-o", "signed", "--key", "release.key")
    assert unknown.code == 2
    assert "Did you mean demo@1?" in unknown.err
    assert not Path("signed").exists()


def test_a_changed_release_needs_supersede_and_names_the_old_manifest(cli, export):
    first = export().data["manifest"]
    cli.ok("collect", write_files("late", {"late.bin": b"late"}), "--release", "demo@1")
    refused = export()
    assert refused.code == 2
    assert "added late.bin" in refused.err
    assert "--supersede" in refused.err
    assert len(manifest()["artifacts"]) == 3
    assert export("--supersede", " ").code == 2

    assert export("--supersede", "one was late").code == 0
    assert manifest()["supersedes"] == [{"sha256": first, "reason": "one was late"}]
    assert export().code == 0


@pytest.mark.parametrize("password", ["wrong", None])
def test_without_the_password_nothing_is_written(cli, export, monkeypatch, password):
    monkeypatch.delenv("LEDGER_KEY_PASSWORD")
    if password:
        monkeypatch.setenv("LEDGER_KEY_PASSWORD", password)
    result = export()
    assert result.code == 2
    assert "password" in result.err
    assert not Path("signed").exists()
    assert cli.rows("select * from manifests") == []


def test_it_never_falls_back_to_unsigned(cli, collected):
    result = cli("export", "demo@1", "-o", "signed")
    assert result.code == 2
    assert "--key" in result.err
    assert not Path("signed").exists()


def test_exporting_beside_the_artifacts_changes_no_verdict(cli, export):
    assert export(to="dist").code == 0
    assert cli.ok("collect", "dist", "--release", "demo@1")["added"] == 0
    cli.ok("check", "demo@1", "--at", "dist")
    assert cli.ok("verify", "dist", "--key", "release.pub", "--complete")["seen"] == 3


@pytest.mark.parametrize("name", ["manifest.json", "SHA256SUMS"])
def test_files_that_are_no_earlier_export_are_not_overwritten(export, name):
    write_files("signed", {name: b"somebody's own"})
    assert export().code == 2
    assert os.listdir("signed") == [name]
    assert Path("signed", name).read_bytes() == b"somebody's own"


def test_the_same_checksums_may_already_lie_there(cli, export):
    write_files(
        "signed", {"SHA256SUMS": cli("list", "demo@1", "--format", "sha256sums").out.encode()}
    )
    assert export().code == 0


def test_more_than_1024_files(cli, export):
    write_files("dist", {f"part/{number}": b"%d" % number for number in range(1100)})
    cli.ok("collect", "dist", "--release", "demo@1")
    assert export().data["signed"] == 1103
    verify = ("verify", "signed", "dist", "--key", "release.pub", "--complete")
    assert cli.ok(*verify)["seen"] == 1103
    Path("dist/part/7").write_bytes(b"x")
    assert cli.json(*verify).findings == [("mismatch", "part/7")]
    Path("signed/manifest.json").unlink()
    alone = cli.json("verify", "signed/manifest.sigstore.json", "dist", "--key", "release.pub")
    assert alone.findings == [("missing", "manifest.json")]


def test_keygen_is_owner_only_and_never_overwrites(cli):
    cli.ok("keygen", "release")
    key = Path("release.key").read_bytes()
    assert b"ENCRYPTED SIGSTORE PRIVATE KEY" in key
    assert os.name == "nt" or stat.S_IMODE(os.stat("release.key").st_mode) == 0o600
    assert cli("keygen", "release").code == 2
    assert Path("release.key").read_bytes() == key
    Path("release.key").unlink()
    assert cli("keygen", "release").code == 2
    assert not Path("release.key").exists()
