"""Where artifacts came from, and what they were made of."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.support.releases import (
    COMMIT,
    DEMO,
    LINUX,
    MATRIX,
    THREE,
    built,
    configure,
    github_job,
    named_command,
    sign,
    wheel_name,
    write_wheels,
)

BUILDS = "SELECT system, repository, commit_sha, run, attempt, job, dirty FROM builds"
FAILED_LOG = "   Compiling demo v1.0.0\nerror: could not compile `demo` (lib)\n"


@pytest.fixture
def git(cli, program):
    def run(*arguments):
        identity = ["-c", "user.name=Ann", "-c", "user.email=ann@example.org"]
        command = [program("git"), *identity, "-c", "commit.gpgsign=false", *arguments]
        return subprocess.check_output(command, text=True).strip()

    run("init", "--quiet")
    Path("source.txt").write_text("one")
    run("add", "source.txt")
    run("commit", "--message", "First")
    return run


def collected_build(cli):
    cli.ok("collect", write_wheels("dist"))
    (build,) = cli.rows(BUILDS)
    return list(build.values())


def test_github_actions(cli):
    with github_job(run=7, attempt=2):
        assert collected_build(cli) == ["github-actions", "acme/demo", COMMIT, "7", 2, "build", 0]


def test_a_build_by_hand_names_the_person_and_no_manifest_does(cli, git):
    git("config", "user.email", "builder@example.org")
    configure(MATRIX)
    digest = cli.ok("collect", write_wheels("dist"))["artifacts"][0]["digests"]["sha256"]
    (row,) = cli.rows("origin", f"--param=digest={digest}")
    assert row["collected_by"] == "builder@example.org"
    assert "builder@example.org" in cli("show", digest).out
    assert sign(cli).code == 0
    assert "builder@" not in Path("signed/manifest.json").read_text()


def test_the_same_files_are_no_news_from_another_person(cli):
    for person in ("first", "second"):
        cli.ok("collect", write_wheels("dist"), "--by", person)
    assert cli.rows("SELECT collected_by FROM records") == [{"collected_by": "first"}] * 2


def test_a_job_is_no_person(cli):
    with github_job():
        cli.ok("collect", write_wheels("dist"))
    assert cli.rows("SELECT DISTINCT collected_by FROM records") == [{"collected_by": None}]


def test_gitlab_ci_where_a_retry_supersedes(cli, monkeypatch):
    variables = {"PROJECT_PATH": "acme/demo", "COMMIT_SHA": COMMIT, "PIPELINE_ID": "9"}
    for name, value in (variables | {"JOB_ID": "41", "JOB_NAME": "build"}).items():
        monkeypatch.setenv(f"CI_{name}", value)
    monkeypatch.setenv("GITLAB_CI", "true")
    assert collected_build(cli) == ["gitlab-ci", "acme/demo", COMMIT, "9", 41, "build", 0]
    monkeypatch.setenv("CI_JOB_ID", "57")
    assert "superseded" in cli.ok("collect", write_wheels("dist", code=b"retry"))["notes"][0]


@pytest.mark.parametrize("dirty", [False, True])
def test_git(cli, git, dirty):
    if dirty:
        Path("source.txt").write_text("two")
    assert collected_build(cli) == ["git", None, git("rev-parse", "HEAD"), None, None, None, dirty]
    assert ("dirty" in cli("checklist", DEMO).out) == dirty


@pytest.mark.parametrize(
    ("remote", "stored"),
    [
        ("https://ann:s3cret@git.example/a/b.git", "https://git.example/a/b.git"),
        ("https://ann:s3cret/x@git.example/a/b.git", "https://git.example/a/b.git"),
        ("https://git.example/a/b.git?token=s3cret", "https://git.example/a/b.git"),
        ("s3cret@git.example:a/b.git", "git.example:a/b.git"),
        ("ann:s3cret@git.example/a/b.git", None),
        ("/home/s3cret/b", None),
    ],
)
def test_a_remote_loses_its_login(cli, git, remote, stored):
    git("remote", "add", "origin", remote)
    assert collected_build(cli)[1] == stored
    assert b"s3cret" not in Path("ledger.db").read_bytes()


def test_a_stale_file_keeps_its_commit(cli, git):
    cli.ok("collect", write_wheels("dist", [LINUX]))
    git("commit", "--allow-empty", "--message", "Second")
    assert "earlier commit" in cli("collect", write_wheels("dist")).out
    judge = ("checklist", DEMO, "--until", "build", "--commit", git("rev-parse", "HEAD"))
    cli.ok("init", "--from", DEMO)
    assert cli.json(*judge).findings == [("other-commit", wheel_name(LINUX))]
    waived = ("--name", wheel_name(LINUX), "--reason", "rebuilt to the same bytes")
    cli.ok("waive", DEMO, "other-commit", *waived, *judge[-2:])
    cli.ok(*judge)


def test_the_advice_on_stale_files_leads_to_an_export(cli, git):
    cli.ok("collect", write_wheels("dist", THREE[:2]))
    git("commit", "--allow-empty", "--message", "Second")
    notes = cli.ok("collect", write_wheels("dist", THREE))["notes"]
    assert sign(cli).codes == ["other-commit"]
    cli.ok(*named_command(next(each for each in notes if "earlier commit" in each)))
    assert sign(cli).code == 0
    cli.ok("import", "signed", "--key", "signer.pub", "--db", "rebuilt.db")
    assert "other-commit" not in built(cli, "--db", "rebuilt.db")
    git("commit", "--allow-empty", "--message", "Third")
    cli.ok("collect", write_wheels("late", ["cp313-cp313-win_amd64"]))
    assert sign(cli).findings == [("other-commit", wheel_name("cp313-cp313-win_amd64"))]


def test_a_failed_log_is_not_lost_with_a_stale_file(cli, git):
    cli.ok("collect", write_wheels("dist"))
    git("commit", "--allow-empty", "--message", "Second")
    Path("build.log").write_text(FAILED_LOG)
    cli.ok("collect", "dist", "--inputs", "build.log")
    assert cli.json("checklist", DEMO, "--until", "build").codes == ["failed-build", "unchecked"]


def test_a_passing_rerun_clears_a_failed_build(cli):
    Path("build.log").write_text(FAILED_LOG)
    with github_job():
        cli.ok("collect", write_wheels("dist"), "--inputs", "build.log")
    assert cli.json("checklist", DEMO, "--until", "build").codes == ["failed-build", "unchecked"]
    with github_job(attempt=2):
        cli.ok("collect", "dist")
    cli.ok("init", "--from", DEMO)
    cli.ok("checklist", DEMO, "--until", "build")


def test_a_crater_log_answers_who_used_a_crate_and_fails_the_release(cli, corpus):
    log = corpus / "crater" / "burn-cuda-0.21.0-pre.2.log"
    configure(MATRIX)
    cli.ok("collect", write_wheels("dist"), "--inputs", log)
    query = "SELECT project, release_version, purl FROM build_inputs"
    assert cli.rows(f"{query} WHERE name = 'cudarc' AND version = '0.19.3'") == [
        {"project": "demo", "release_version": "1.0", "purl": "pkg:cargo/cudarc@0.19.3"}
    ]
    (build,) = cli.rows("SELECT * FROM builds")
    assert build["toolchain"] == "d933cf483edf1605142ac6899ff32536c0ad8b22"
    assert "@sha256:d429b63d" in build["image"]
    assert (build["build_passed"], build["tests_passed"]) == (1, 0)
    for result in (cli.json("checklist", DEMO, "--until", "build"), sign(cli)):
        assert (result.code, result.codes) == (1, ["failed-build"])


def test_inputs_travel_through_a_receipt_into_the_manifest(cli, corpus):
    lock = corpus / "listings" / "v4.Cargo.lock"
    stated = ("--inputs", lock, "--toolchain", "rustc 1.85", "--image", "builder:3")
    cli.ok("collect", write_wheels("dist"), *stated, "--receipt", "receipts")
    cli.ok("merge", "receipts")
    assert sign(cli).code == 0
    (build,) = json.loads(Path("signed/manifest.json").read_bytes())["builds"].values()
    assert (build["toolchain"], build["image"]) == ("rustc 1.85", "builder:3")
    pinned = json.loads(Path(f"{lock}.expected.json").read_bytes())
    assert {each["digests"]["sha256"] for each in build["inputs"] if "digests" in each} == {
        each["digests"]["sha256"] for each in pinned
    }
