"""Signing leaves out no release, spoils no export and shows no secret."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.commands import write_files
from tests.support.releases import (
    COMMIT,
    OTHER_COMMIT,
    configure,
    decide,
    named_command,
    write_key,
    write_wheels,
)

ANY = ["py3-none-any"]


@pytest.fixture
def rebuilt(cli, program):
    """The second commit makes aa 1.1, and bb 1.0 again. Gives it, and the note about bb."""

    def git(*words):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@invalid"]
        return subprocess.check_output([program("git"), *identity, *words], text=True).strip()

    git("init", "--quiet")
    write_key("release")
    for folder, version in (("d", "1.0"), ("e", "1.1")):
        git("commit", "--allow-empty", "--no-gpg-sign", "--message", version)
        write_wheels(folder, ANY, version, "aa")
        notes = cli.ok("collect", write_wheels(folder, ANY, "1.0", "bb"))["notes"]
    return git("rev-parse", "HEAD"), next(each for each in notes if "same bytes" in each)


def releases_of(cli, commit):
    return cli.json("checklist", "--commit", commit).data["releases"]


def test_a_release_that_was_rebuilt_to_the_same_bytes_is_not_skipped(cli, rebuilt):
    commit, note = rebuilt
    passed_over = f"bb is in the ledger, and commit {commit} built no release of it"
    assert passed_over in cli.json("checklist", "--commit", commit).data["notes"]
    cli.ok(*named_command(note))
    signed = cli.ok("export", "--commit", commit, "-o", "signed", "--key", "release.key")
    assert (signed["releases"], passed_over in signed["notes"]) == (["aa@1.1", "bb@1.0"], False)
    write_wheels("host", ANY, "1.1", "aa")
    checked = cli.json("check", "--commit", commit[:8], "--at", "host")
    assert checked.findings == [("missing", "bb-1.0-py3-none-any.whl")]
    cli.ok(*named_command(note), "--revoke")
    assert releases_of(cli, commit) == ["aa@1.1"]


def test_each_commit_that_is_waived_for_gets_the_release(cli, rebuilt):
    waive = ("waive", "bb@1.0", "other-commit", "--name", "*", "--commit")
    for commit in (COMMIT, OTHER_COMMIT):
        assert decide(cli, *waive, commit[:10])["notes"] == []
        assert releases_of(cli, commit) == ["bb@1.0"]
    assert decide(cli, *waive, COMMIT)["notes"] == ["that is waived already"]
    assert releases_of(cli, rebuilt[0]) == ["aa@1.1"]


@pytest.mark.parametrize("command", ['"openssl dgst -passin pass:s3cret"', "' tool\t--pin=s3cret'"])
def test_a_command_that_is_quoted_twice_is_not_shown(cli, collected, command):
    signer = ("--sign-command", command, "--public-key", "release.pub")
    run = cli.json("export", "demo@1", "-o", "signed", *signer)
    assert (run.code, "s3cret" in run.text, "quoted twice" in run.err) == (2, False, True)


def test_an_export_that_counts_is_not_replaced_by_one_that_does_not(cli, export):
    def files():
        return {each.name: each.read_bytes() for each in Path("signed").iterdir()}

    assert export().code == 0
    write_key("wrong")
    before, wrong = files(), ("export", "demo@1", "--key", "wrong.key", "-o")
    run = cli(*wrong, "signed")
    assert (run.code, "is not the expected signer" in run.err, files()) == (2, True, before)
    assert len(cli.rows("select * from manifests")) == 1
    assert [cli(*wrong, "stray").code for _ in range(2)] == [0, 0]
    assert export(to="stray").code == 0


def test_the_hint_asks_for_a_key_where_one_is_expected(cli, export):
    def hint(release):
        return cli.json("checklist", release).data["steps"][1]["next"]

    assert hint("demo@1") == "ledger export demo@1 -o DIR"
    configure('[project.demo]\nsigner = { key = "release.pub" }\n')
    assert hint("demo@1") == "ledger export demo@1 -o DIR --key KEY"
    configure("[project.demo]\n")
    assert export().code == 0
    for release in ("demo@1", "demo@2"):
        cli.ok("collect", write_files("more", {"late.txt": b"late"}), "--release", release)
        assert hint(release).endswith(" --key KEY")
    configure('[project.demo]\nsigner = { identity = "ci", issuer = "https://id.example" }\n')
    assert hint("demo@2") == "ledger export demo@2 -o DIR"


@pytest.mark.parametrize(
    ("project", "signed", "given", "codes"),
    [
        ("@acme/demo", "acme-demo-1.0.0.tgz", "demo-1.0.0.tgz", []),
        ("@acme/demo", "demo-1.0.0.tgz", "acme-demo-1.0.0.tgz", []),
        ("acme-demo", "acme-demo-1.0.0.tgz", "demo-1.0.0.tgz", []),
        ("demo", "acme-demo-1.0.0.tgz", "demo-1.0.0.tgz", []),
        ("demo", "caf\u00e9.txt", "cafe\u0301.txt", []),
        ("demo", "demo-1.0.0.tgz", "evil-demo-1.0.0.tgz", ["renamed"]),
        ("demo", "demo-plugin-1.0.0.tgz", "plugin-1.0.0.tgz", ["renamed"]),
        ("@acme/demo", "other-demo-1.0.0.tgz", "demo-1.0.0.tgz", ["renamed"]),
    ],
)
def test_verify_knows_the_other_names_of_a_file(cli, project, signed, given, codes):
    release = f"{project}@1.0.0"
    write_key("release")
    write_files(".", {f"dist/{signed}": b"ours", f"got/{given}": b"ours"})
    cli.ok("collect", "dist", "--release", release, "--no-contents")
    cli.ok("export", release, "-o", "signed", "--key", "release.key")
    for path in ("got", f"got/{given}"):
        assert cli.json("verify", "signed", path, "--key", "release.pub").codes == codes
    write_files("got", {given: b"theirs"})
    assert cli("verify", "signed", "got", "--key", "release.pub").code == 1


def test_an_alias_never_stands_for_a_name_that_is_signed(cli):
    write_key("release")
    write_files("dist", {"acme-demo-1.tgz": b"one", "demo-1.tgz": b"other"})
    cli.ok("collect", "dist", "--release", "demo@1", "--no-contents")
    cli.ok("export", "demo@1", "-o", "signed", "--key", "release.key")
    shutil.copy("dist/acme-demo-1.tgz", "demo-1.tgz")
    assert cli.json("verify", "signed", "demo-1.tgz", "--key", "release.pub").codes == ["mismatch"]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["s3://ann:s3cret@rel/demo/"], "from a folder or an http(s) URL"),
        (["signed", "http://127.0.0.1:1/s3cret/file"], "must be on this machine"),
    ],
)
def test_verify_says_which_addresses_it_takes(cli, verify, arguments, said):
    run = cli("verify", *arguments, "--key", "release.pub")
    assert (run.code, said in run.err, "s3cret" in run.text) == (2, True, False)


def test_keygen_warns_against_committing_the_key(cli):
    assert "never commit it" in cli("keygen", "release").out
