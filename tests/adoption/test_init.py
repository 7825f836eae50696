"""`ledger init --github` and `--gitlab`."""

import json
import subprocess
import tomllib
from pathlib import Path

import pytest

from tests.support.act import TOOL
from tests.support.commands import write_files
from tests.support.releases import DEMO, write_wheels

RELEASE, WATCH = (Path(".github/workflows", name) for name in ("release.yml", "watch.yml"))
SETTINGS = Path("ledger.toml")


@pytest.fixture
def clone(cli, program):
    def make(remote="https://git.example/acme/demo.git", name="demo"):
        for command in (["init", "--quiet"], ["remote", "add", "origin", remote]):
            subprocess.run([program("git"), *command], check=True)
        Path("pyproject.toml").write_text(f"[project]\nname = {json.dumps(name)}\n")

    return make


def everything():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "remote",
    [
        "git@git.example:acme/my.tool.git",
        "ssh://git@git.example:2222/acme/my.tool",
        "https://me:SECRET@git.example/acme/my.tool.git/",
    ],
)
def test_the_names_are_filled_in_and_the_files_lie_at_the_top(cli, clone, monkeypatch, remote):
    clone(remote, name="My.Tool")
    with monkeypatch.context() as patch:
        patch.chdir(write_files("src", {"a.py": b""}))
        assert cli.ok("init", "--github", "--tool", TOOL)["notes"] == []
    settings = tomllib.loads(SETTINGS.read_text())
    assert settings["project"]["my-tool"]["expect"][-1] == {"name": "my_tool-{version}.tar.gz"}
    assert settings["location"]["github"]["source"] == "gh-release:acme/my.tool@v{version}"
    assert "RELEASE: my-tool@" in RELEASE.read_text()
    assert f"uses: {TOOL}\n" in WATCH.read_text()
    text = "".join(path.read_text() for path in (SETTINGS, RELEASE, WATCH))
    assert [word for word in ("demo", "OWNER", "COMMIT", "SECRET") if word in text] == []


def test_what_is_not_known_is_asked_for(cli, clone):
    clone(remote="/a/folder", name="a\nrun: b")
    asked = [note.split()[1] for note in cli.ok("init", "--github")["notes"]]
    assert asked == ["demo", "OWNER/REPO", "OWNER/release-ledger"]


@pytest.mark.parametrize(("host", "is_used"), [("git.example", True), ("other.example", False)])
def test_the_action_is_the_commit_that_was_installed(cli, clone, monkeypatch, host, is_used):
    clone()
    source = {"url": f"https://{host}/acme/tool.git", "vcs_info": {"commit_id": "abc123"}}
    files = {"METADATA": b"Name: release-ledger", "direct_url.json": json.dumps(source).encode()}
    monkeypatch.syspath_prepend(write_files("site/release_ledger-1.dist-info", files).parent)
    cli.ok("init", "--github")
    assert ("uses: acme/tool@abc123\n" in RELEASE.read_text()) == is_used


def test_the_matrix_can_come_from_a_release(cli, clone):
    clone(name="other")
    cli.ok("collect", write_wheels("dist"))
    cli.ok("init", "--github", "--from", DEMO)
    settings = tomllib.loads(SETTINGS.read_text())
    assert (settings["home"], set(settings["location"])) == (
        "git:origin#ledger",
        {"index", "github"},
    )
    assert "RELEASE: demo@" in RELEASE.read_text()
    assert cli("checklist", DEMO, "--until", "build").code == 0


def test_settings_that_exist_are_kept_and_what_they_lack_is_named(cli, clone):
    clone()
    SETTINGS.write_text(own := '[location.index]\nsource = "pypi:{project}=={version}"\n')
    notes = cli.ok("init", "--github", "--tool", TOOL)["notes"]
    assert SETTINGS.read_text() == own
    assert RELEASE.exists()
    for lacking in ('home = "git:origin#ledger"', "[[project.demo.expect]]", "[location.github]"):
        assert sum(lacking in note for note in notes) == 1
    assert "location.index" not in "".join(notes)


@pytest.mark.parametrize(
    ("present", "options"),
    [
        (WATCH, ["--github"]),
        (".github/workflows", ["--github"]),
        (".gitlab-ci.yml", ["--gitlab"]),
        (SETTINGS, ["--github", "--from", DEMO]),
        ("a", ["--github", "--gitlab"]),
        ("a", ["--tool", TOOL]),
        ("a", ["--gitlab", "--tool", TOOL]),
        ("a", ["--github", "--tool", "acme/tool@v1\n      - run: b"]),
        ("a", ["--gitlab", "--tool", "https://me:SECRET@git.example/acme/tool@v1"]),
        ("a", ["--github", "--config", "other.toml"]),
    ],
)
def test_a_refusal_writes_nothing(cli, clone, present, options):
    clone()
    cli.ok("collect", write_wheels("dist"))
    write_files(".", {present: b"# mine\n"})
    before = everything()
    result = cli("init", *options)
    assert (result.code, "SECRET" in result.text) == (2, False)
    assert everything() == before
