"""A branch as a home: logins, races, and leaving the user's repository alone."""

import time
from pathlib import Path

import pytest

from ledger.homes.git import branch as git_home
from tests.support.commands import write_files
from tests.support.gitea import AUTHORIZATION, PASSWORD, USER, with_login
from tests.support.server import Answer, Server
from tests.syncing.copies import batches, grow, rebuilt, record
from tests.syncing.homes import files_below, git


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(git_home, "MAX_PAUSE", 0.01)


def script(path, text):
    write_files(".", {path: f"#!/bin/sh\n{text}\n".encode()})
    Path(path).chmod(0o755)
    return Path(path).absolute()


def test_a_shallow_checkout_lends_its_login_and_stays_as_it_is(
    cli, gitea, hosted_url, hosted_branch, tmp_path, monkeypatch
):
    git("clone", "--depth=1", with_login(hosted_url), "work")
    git("remote", "set-url", "origin", hosted_url, folder="work")
    login = tmp_path / "login"
    git("config", "-f", login, f"http.{gitea.url}/.extraheader", f"AUTHORIZATION: {AUTHORIZATION}")
    git("config", f"includeIf.gitdir:{tmp_path}/work/.git.path", login, folder="work")
    script("hooks/pre-push", "exit 1")
    strict = {"commit.gpgsign": "true", "push.gpgsign": "true", "user.useConfigOnly": "true"}
    for key, value in {**strict, "core.hooksPath": tmp_path / "hooks"}.items():
        git("config", "--global", key, value)
    write_files("work", {"ledger.toml": b'home = "git:origin#ledger"', "staged": b"1"})
    git("add", "staged", folder="work")
    before, db = files_below("work"), tmp_path / "ledger.db"
    for version in ("1.0", "2.0"):
        record(cli, db, version)
        with monkeypatch.context() as patch:
            patch.chdir("work")
            cli.ok("sync", "--pull", "--db", db)
            assert cli.ok("sync", "--db", db)["pushed"] == 1
    assert files_below(tmp_path / "work") == before
    assert rebuilt(cli, hosted_branch) == batches(db)
    hosted_branch.files()
    assert git("rev-list", "--count", "HEAD", folder=hosted_branch.clone) == "2"


@pytest.mark.parametrize("way", ["url", "helper", "insteadOf", "environment"])
def test_each_way_of_logging_in_works_and_leaves_no_secret(cli, hosted_url, monkeypatch, way):
    git("init")
    git("remote", "add", "origin", with_login(hosted_url) if way == "url" else hosted_url)
    if way == "helper":
        git("config", "credential.helper", f"!echo username={USER}; echo password={PASSWORD} #")
    if way == "insteadOf":
        git("config", f"url.{with_login(hosted_url)}.insteadOf", hosted_url)
    if way == "environment":
        monkeypatch.setenv("GIT_CONFIG_COUNT", "1")
        monkeypatch.setenv("GIT_CONFIG_KEY_0", "http.extraheader")
        monkeypatch.setenv("GIT_CONFIG_VALUE_0", f"Authorization: {AUTHORIZATION}")
    record(cli, "ledger.db", "1.0")
    assert cli.ok("sync", "git:origin")["pushed"] == 1
    result = cli("sync", f"git:{with_login(hosted_url)}")
    assert (result.code, PASSWORD in result.text) == (0, False)
    assert PASSWORD.encode() not in Path("ledger.db").read_bytes()
    assert cli.rows("SELECT count(DISTINCT home) AS homes FROM homes") == [{"homes": 1}]


def test_a_refusal_is_no_empty_home(cli, hosted_url):
    mistyped = with_login(hosted_url).replace(".git", "x.git")
    for url in (hosted_url, with_login(hosted_url, "wrong-s3cret"), mistyped, "./nowhere.git"):
        result = cli.json("sync", f"git:{url}", "--pull")
        assert (result.code, result.codes, "s3cret" in result.text) == (3, ["unreachable"], False)


def test_a_public_home_is_read_without_a_login(cli, gitea):
    url = gitea.repository("public", private=False)
    record(cli, "a.db", "1.0")
    cli.ok("sync", f"git:{with_login(url)}", "--db", "a.db")
    assert cli.ok("sync", f"git:{url}")["pulled"] == 1
    record(cli, "ledger.db", "2.0")
    result = cli("sync", f"git:{url}")
    assert (result.code, "right to push" in result.out) == (3, True)


def test_a_header_is_sent_once_and_never_shown(cli):
    git("init")
    git("config", "--global", "http.extraheader", "X-Site: everywhere")
    git("config", "http.extraheader", "Authorization: Bearer s3cret-token")
    echo = Answer(b"s3cret-token is not welcome", 403, {"Content-Type": "text/plain"})
    with Server(lambda incoming: echo) as server:
        result = cli("sync", f"git:{server.url}/demo.git")
    assert "*** is not welcome" in result.err
    headers = server.requests[0].headers
    assert [len(headers.get_all(name)) for name in ("X-Site", "Authorization")] == [1, 1]


def test_a_remote_that_stalls_is_given_up(cli, monkeypatch):
    monkeypatch.setenv("GIT_SSH_COMMAND", str(script("ssh", "sleep 60")))
    started = time.monotonic()
    result = cli("sync", "git:git@127.0.0.1:demo.git", "--timeout", "0.2s")
    assert (result.code, "did not end" in result.err) == (3, True)
    assert time.monotonic() - started < 20


def test_mistyped_names_get_a_hint(cli, branch):
    grow(cli, branch, "a.db", "1.0")
    git("init")
    git("remote", "add", "origin", branch.url)
    for home, meant in (("git:orign", "origin"), ("git:origin#legder", "ledger")):
        result = cli("sync", home, "--pull")
        assert (result.code, f"Did you mean {meant}?" in result.err) == (2, True)


def test_a_hook_in_a_subfolder_finds_a_relative_remote(cli, branch, monkeypatch, tmp_path):
    record(cli, "a.db", "1.0")
    git("init", "work")
    git("remote", "add", "origin", "../remote.git", folder="work")
    before = files_below(write_files("work", {"sub/file": b""}))
    with monkeypatch.context() as patch:
        patch.chdir("work/sub")
        patch.setenv("GIT_INDEX_FILE", str(tmp_path / "work/.git/index"))
        patch.setenv("GIT_OBJECT_DIRECTORY", str(tmp_path / "work/.git/objects"))
        cli.ok("sync", "git:origin", "--db", tmp_path / "a.db")
    assert (files_below("work"), rebuilt(cli, branch)) == (before, batches("a.db"))


def test_a_repository_with_sha256_names_will_do(cli):
    git("init", "--object-format=sha256", "remote")
    git("commit", "--allow-empty", "--message=Start", folder="remote")
    for version in ("1.0", "2.0"):
        record(cli, "a.db", version)
        cli.ok("sync", "git:remote#kept/ledger", "--db", "a.db")
    assert cli.ok("sync", "git:remote#kept/ledger")["pulled"] == 2


def test_a_deleted_branch_is_a_loss_even_if_it_cannot_be_mended(cli, branch):
    grow(cli, branch, "ledger.db", "1.0")
    git("branch", "-D", "ledger", folder=branch.url)
    hook = script("remote.git/hooks/pre-receive", "echo protected; exit 1")
    result = cli.json("sync", branch.name)
    assert (result.code, result.codes) == (1, ["tampered", "unreachable"])
    assert ("protected" in result.out, "has put it back" in result.out) == (True, False)
    hook.unlink()
    assert [cli("sync", branch.name).code for _ in range(2)] == [1, 0]


@pytest.mark.parametrize("deletes", [False, True])
def test_a_lost_race_is_retried_unless_the_winner_deleted_packs(cli, branch, monkeypatch, deletes):
    [path] = grow(cli, branch, "ledger.db", "1.0")
    record(cli, "ledger.db", "2.0")
    commit, rivals = git_home.BranchHome._commit, [{"README": b"%d" % n} for n in range(5)]

    def overtaken(home, blobs):
        commit(home, blobs)
        if rivals:
            branch.change({path: None} if deletes else rivals.pop())

    with monkeypatch.context() as patch:
        patch.setattr(git_home.BranchHome, "_commit", overtaken)
        assert cli("sync", branch.name).code == deletes
    assert cli("sync", branch.name).code == deletes
    assert rebuilt(cli, branch) == batches("ledger.db")
    assert deletes or branch.files()["README"] == b"0"


def test_nothing_new_makes_no_commit(cli, branch):
    grow(cli, branch, "ledger.db", "1.0")
    tip = branch.tip()
    cli.ok("sync", branch.name)
    cli.ok("sync", branch.name, "--db", "new.db")
    assert branch.tip() == tip


def test_a_pack_that_a_host_would_refuse_is_not_pushed(cli, branch, monkeypatch):
    monkeypatch.setattr(git_home, "MAX_FILE_SIZE", 100)
    record(cli, "ledger.db", "1.0")
    result = cli("sync", branch.name)
    assert (result.code, "in a folder or in S3" in result.err, branch.tip()) == (2, True, "")


def test_without_git_the_error_says_so(cli, monkeypatch):
    monkeypatch.setenv("PATH", "nowhere")
    result = cli("sync", "git:origin")
    assert (result.code, "cannot run git" in result.err) == (2, True)


def test_a_push_that_lands_in_another_repository_is_no_success(cli, branch):
    git("init")
    git("init", "--bare", "fork.git")
    git("remote", "add", "origin", branch.url)
    git("remote", "set-url", "--push", "origin", "fork.git")
    record(cli, "ledger.db", "1.0")
    result = cli("sync", "git:origin")
    assert (result.code, "pushurl" in result.out) == (3, True)


def test_a_password_that_was_not_escaped_is_not_shown(cli):
    record(cli, "ledger.db", "1.0")
    result = cli("sync", "git:http://127.0.0.1:bad/s3cret@127.0.0.1:1/demo.git")
    assert (result.code, "s3cret" in result.text) == (3, False)
