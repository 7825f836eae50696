"""Several releases at once: named, or all that a commit built."""

import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import ledger
from tests.support.commands import write_files
from tests.support.releases import (
    COMMIT,
    LINUX,
    OTHER_COMMIT,
    WINDOWS,
    configure,
    decide,
    github_job,
    wheel_name,
    write_key,
    write_wheels,
)
from tests.support.sigstore_double import Reply, SigstoreDouble

CORE, TOOLS = "core@1.0", "tools@2.0"
BY_COMMIT, KEY = ("--commit", COMMIT), ("--key", "release.key")
MIRROR = '[location.mirror]\nsource = "mirror"\n'
FORMS = pytest.mark.parametrize("which", [BY_COMMIT, (CORE, TOOLS)], ids=["commit", "named"])


def matrix(*projects):
    return "".join(f'[[project.{each}.expect]]\nos = ["linux", "windows"]\n' for each in projects)


def build(cli, *arguments, commit=COMMIT):
    with github_job(commit=commit):
        cli.ok("collect", *arguments)


def found(run):
    return [(each["code"], each["release"]) for each in run.data["findings"]]


def manifests(cli):
    return cli.rows("select count(*) n from manifests")[0]["n"]


@pytest.fixture(autouse=True)
def monorepo(cli):
    """One commit built core and tools, and an earlier one built docs."""
    configure(matrix("core", "tools") + MIRROR)
    write_key("release")
    build(cli, write_wheels("old", project="docs"), commit=OTHER_COMMIT)
    write_wheels("dist", project="core")
    build(cli, write_wheels("dist", version="2.0", project="tools"))
    shutil.copytree("dist", "mirror")


@pytest.fixture
def incomplete(cli):
    decide(cli, "withdraw", TOOLS, wheel_name(WINDOWS, "2.0", "tools"))


@FORMS
def test_one_command_each(cli, which):
    assert cli.ok("checklist", *which, "--until", "build")["releases"] == [CORE, TOOLS]
    results = cli.ok("export", *which, "-o", "signed", *KEY)["results"]
    assert [(each["release"], each["signed"]) for each in results] == [(CORE, 2), (TOOLS, 2)]
    assert cli.ok("check", *which)["releases"] == [CORE, TOOLS]
    cli.ok("checklist", *which)
    for release in (CORE, TOOLS):
        folder, trust = f"signed/{release.replace('@', '-')}", ("--key", "release.pub")
        files = f"dist/{release.partition('@')[0]}-*"
        cli.ok("verify", folder, files, *trust, "--complete", "--release", release)
        cli.ok("audit", "--against", folder, *trust)


@FORMS
def test_each_finding_names_its_release(cli, which, incomplete, monkeypatch):
    run = cli.json("checklist", *which, "--until", "sign")
    assert found(run) == [("unsigned", CORE), ("missing", TOOLS), ("unsigned", TOOLS)]
    assert (run.code, [each["ok"] for each in run.data["results"]]) == (1, [False, False])
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    shown = cli("checklist", *which, "--until", "build").out
    assert f"\nmissing: {TOOLS}: " in shown
    assert f"::error title=ledger missing::{TOOLS}: " in shown


@FORMS
def test_none_is_signed_if_one_is_incomplete(cli, which, incomplete):
    run = cli.json("export", *which, "-o", "signed", *KEY)
    assert (run.code, found(run)) == (1, [("missing", TOOLS)])
    assert f"{CORE} was not signed, since" in cli("export", *which, "-o", "signed", *KEY).out
    assert (Path("signed").exists(), manifests(cli)) == (False, 0)


@FORMS
def test_none_is_signed_from_a_ledger_that_was_edited(cli, which):
    with closing(sqlite3.connect("ledger.db", isolation_level=None)) as connection:
        connection.execute("DROP VIEW artifacts")
    run = cli.json("export", *which, "-o", "signed", *KEY)
    assert (run.code, set(run.codes), Path("signed").exists()) == (1, {"tampered"}, False)


def test_none_is_signed_if_a_folder_is_taken(cli):
    write_files("signed", {"tools-2.0/manifest.json": b"mine"})
    assert cli("export", *BY_COMMIT, "-o", "signed", *KEY).code == 2
    assert ([each.name for each in Path("signed").iterdir()], manifests(cli)) == (["tools-2.0"], 0)


def test_none_is_recorded_if_one_changes_meanwhile(cli):
    class Meddler(ledger.CommandSigner):
        def sign(self, data):
            ledger.collect(write_files("late", {"notes.txt": b"late"}), release=TOOLS)
            return super().sign(data)

    signer = Meddler("openssl dgst -sha256 -sign release.key", "release.pub")
    with pytest.raises(ledger.LedgerError, match=f"{TOOLS} changed while"):
        ledger.export([CORE, TOOLS], "signed", signer=signer)
    assert (list(Path("signed").iterdir()), manifests(cli)) == ([], 0)


def test_keyless_signing_takes_one_certificate_and_is_all_or_none(cli):
    with SigstoreDouble() as sigstore:
        trust = sigstore.write_trust_config(Path("trust.json"))
        keyless = ("--identity-token", sigstore.token(), "--trust-config", trust)
        sigstore.failures["rekor"] = Reply({}, 501)
        assert cli("export", *BY_COMMIT, "-o", "signed", *keyless).code == 3
        assert (Path("signed").exists(), manifests(cli)) == (False, 0)
        sigstore.failures.clear()
        sigstore.requests.clear()
        cli.ok("export", *BY_COMMIT, "-o", "signed", *keyless)
    assert [sigstore.requests.count(each) for each in ("fulcio", "rekor")] == [1, 2]
    signer = ("--identity", sigstore.identity, "--issuer", sigstore.issuer, "--trusted-root", trust)
    cli.ok("verify", "signed/tools-2.0", "dist/tools-*", *signer)


def test_a_password_is_asked_for_once(cli):
    cli.ok("keygen", "locked")
    asked = []
    result = ledger.export(
        None, "signed", commit=COMMIT, key="locked.key", password=lambda: asked.append(1) or ""
    )
    assert (result.ok, len(result.results), asked) == (True, 2, [1])


def test_the_form_of_the_call_decides_the_folders(cli):
    cli.ok("export", "--commit", OTHER_COMMIT[:7].upper(), "-o", "a", *KEY)
    assert ledger.export([CORE], "b", key="release.key").results[0].signed == 2
    assert cli.ok("export", CORE, *BY_COMMIT, "-o", "c", *KEY)["release"] == CORE
    assert cli.ok("export", CORE, "Core@v1.0", "-o", "d", *KEY)["releases"] == [CORE]
    folders = sorted(each.parent.as_posix() for each in Path().rglob("manifest.json"))
    assert folders == ["a/docs-1.0", "b/core-1.0", "c", "d/core-1.0"]


def test_a_folder_stays_inside_and_is_not_shared(cli):
    for release in ("@acme/x@../../1", "a@1-2", "a-1@2"):
        cli.ok("collect", write_files("plain", {"notes.txt": b"n"}), "--release", release)
    assert "would share" in cli("export", "a@1-2", "a-1@2", "-o", "signed", *KEY).err
    cli.ok("export", "@acme/x@../../1", "a@1-2", "-o", "signed", *KEY)
    assert sorted(each.name for each in Path("signed").iterdir()) == ["@acme-x-..-..-1", "a-1-2"]


def test_superseding_spares_the_unchanged(cli):
    cli.ok("export", *BY_COMMIT, "-o", "signed", *KEY)
    decide(cli, "withdraw", TOOLS, wheel_name(WINDOWS, "2.0", "tools"))
    decide(cli, "waive", TOOLS, "missing", "--variant", "os=windows")
    assert cli("export", *BY_COMMIT, "-o", "signed", *KEY).code == 2
    assert manifests(cli) == 2
    cli.ok("export", *BY_COMMIT, "-o", "signed", *KEY, "--supersede", "it crashed")
    saying = [e.parent.name for e in Path().rglob("manifest.json") if "it crashed" in e.read_text()]
    assert saying == ["tools-2.0"]


@pytest.mark.parametrize("command", [["checklist"], ["check"], ["export", "-o", "signed", *KEY]])
def test_a_planned_project_that_the_commit_did_not_build_is_named(cli, command):
    configure(matrix("core", "tools", "docs") + MIRROR)
    notes = cli.json(*command, *BY_COMMIT).data["notes"]
    assert f"docs is in ledger.toml, and commit {COMMIT} built no release of it" in notes
    assert "docs" not in str(cli.json(*command, CORE, TOOLS).data["notes"])


def test_a_release_with_files_of_two_commits_fails(cli):
    build(cli, write_wheels("new", [LINUX], "1.1", "docs"))
    build(cli, write_wheels("newer", [WINDOWS], "1.1", "docs"), commit=OTHER_COMMIT)
    run = cli.json("export", *BY_COMMIT, "-o", "signed", *KEY)
    assert found(run) == [("other-commit", "docs@1.1")]


def test_what_was_withdrawn_selects_nothing(cli):
    with github_job():
        assert cli("collect", write_wheels("again", project="docs", code=b"other")).code == 1
    assert "docs@1.0" in cli.json("checklist", *BY_COMMIT).data["releases"]
    decide(cli, "withdraw", "docs@1.0", "*", *BY_COMMIT)
    assert cli.json("checklist", *BY_COMMIT).data["releases"] == [CORE, TOOLS]


def test_a_run_counts_until_it_is_promoted(cli):
    run = f"acme/demo@{COMMIT}"
    build(cli, write_files("run", {"app.txt": b"app"}), "--release", run)
    assert cli.json("checklist", *BY_COMMIT).data["releases"] == [run, CORE, TOOLS]
    cli.ok("promote", run, "app@3")
    data = cli.json("checklist", *BY_COMMIT).data
    assert data["releases"] == ["app@3", CORE, TOOLS]
    assert f"{run} is passed over: it was promoted to app@3" in data["notes"]


@pytest.mark.parametrize("command", [["checklist"], ["check"], ["export", "-o", "signed", *KEY]])
@pytest.mark.parametrize(
    ("which", "cause"),
    [
        ([], "--commit SHA"),
        (["--commit", ""], "not a commit's hash"),
        (["--commit", "main"], "not a commit's hash"),
        (["--commit", "abcdef"], "no release that was built from"),
        (["--commit", COMMIT[:6]], "fits both"),
        ([CORE, "tools@9"], "no release tools@9"),
    ],
)
def test_a_selection_that_means_nothing_is_wrong_usage(cli, command, which, cause):
    build(cli, write_wheels("twin", project="twin"), commit=COMMIT[:6] + "9" * 34)
    run = cli(*command, *which)
    assert (run.code, cause in run.err, Path("signed").exists()) == (2, True, False)


def test_a_match_of_one_release_proves_nothing_of_another(cli):
    for wheel in Path("mirror").glob("tools-*"):
        wheel.unlink()
    cli.json("check", TOOLS)
    decide(cli, "waive", TOOLS, "missing", "--at", "mirror")
    assert found(cli.json("check", *BY_COMMIT)) == [("unchecked", TOOLS)]
    decide(cli, "retire", TOOLS)
    cli.ok("check", *BY_COMMIT)


def test_a_release_with_no_host_does_not_stop_the_others(cli):
    configure(matrix("core", "tools") + MIRROR + 'projects = ["core"]\n')
    for which in (BY_COMMIT, (CORE, TOOLS), (CORE, TOOLS, "--at", "mirror")):
        run = cli.json("check", *which)
        assert (found(run), run.data["releases"]) == ([("unchecked", TOOLS)], [CORE])
    (note,) = (e for e in cli.ok("check", *BY_COMMIT, "--at", "mirror")["notes"] if TOOLS in e)
    assert "not checked" in note


def test_a_commit_may_build_what_is_never_published(cli):
    configure('[project.tools]\nunpublished = ["*"]\n' + matrix("core", "tools") + MIRROR)
    assert cli.ok("check", *BY_COMMIT)["releases"] == [CORE]


def test_the_example_in_the_manual_runs(cli):
    manual = (Path(__file__).parents[2] / "docs" / "api.md").read_text("utf-8")
    names = {"ledger": ledger, "sha": COMMIT}
    exec(re.search(r"## Several releases.*?```python\n(.*?)```", manual, re.DOTALL)[1], names)
    assert [str(each.release) for each in names["signed"].results if each.manifest] == [CORE, TOOLS]
