"""`ledger init` with several releases, and with a settings file that exists."""

import codecs
import tomllib
from pathlib import Path

import pytest

from tests.support.releases import COMMIT, configure, github_job, write_wheels

SETTINGS = Path("ledger.toml")
OWN = '# Für uns\n[[project.core.expect]]\nos   = [ "linux",  "windows" ] # both'


@pytest.fixture(autouse=True)
def built(cli):
    write_wheels("dist", project="core")
    with github_job():
        cli.ok("collect", write_wheels("dist", project="tools"))


@pytest.mark.parametrize(
    "which",
    [
        ["core@1.0", "tools@1.0"],
        ["--from", "core@1.0", "tools@1.0"],
        ["--from", "core@1.0", "--from", "tools@1.0"],
        ["--commit", COMMIT],
    ],
)
def test_each_release_gets_its_matrix(cli, which):
    cli.ok("init", *which)
    assert list(tomllib.loads(SETTINGS.read_text())["project"]) == ["core", "tools"]
    cli.ok("checklist", "--commit", COMMIT, "--until", "build")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [
        (b"", "utf-8"),
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
    ],
)
def test_a_project_is_added_and_no_byte_changes(cli, mark, encoding, newline):
    SETTINGS.write_bytes(own := mark + OWN.replace("\n", newline).encode(encoding))
    (note,) = cli.ok("init", "--commit", COMMIT)["notes"]
    assert "a matrix for core already" in note
    assert SETTINGS.read_bytes().startswith(own)
    added = SETTINGS.read_bytes().removeprefix(own).decode(encoding)
    assert (added.count("\n"), "core" in added) == (added.count(newline), False)
    cli.ok("checklist", "--commit", COMMIT, "--until", "build")


def test_a_link_stays_a_link(cli):
    Path("shared.toml").write_text(OWN, "utf-8")
    SETTINGS.symlink_to("shared.toml")
    cli.ok("init", "--from", "tools@1.0")
    assert SETTINGS.is_symlink()
    assert "[project.tools]" in Path("shared.toml").read_text("utf-8")


def test_a_table_gains_its_matrix_under_its_own_spelling(cli):
    configure(
        '[project.Tools]\nignore = ["*win*"]\n[location.a]\nsource = "a"\nprojects = ["core"]'
    )
    (note,) = cli.ok("init", "--from", "tools@1.0")["notes"]
    assert "no location in ledger.toml is for tools" in note
    (block,) = tomllib.loads(SETTINGS.read_text())["project"]["Tools"]["expect"]
    assert block["os"] == "linux"


@pytest.mark.parametrize(
    ("own", "which"),
    [
        (OWN, ["core@1.0"]),
        (OWN, ["tools@1.0", "tools@9"]),
        (OWN, ["tools@1.0", "other@1"]),
        (OWN, ["tools@1.0", "--commit", COMMIT]),
        ('project = { core = { ignore = ["a"] } }\n', ["tools@1.0"]),
        ("not toml", ["tools@1.0"]),
    ],
)
def test_a_refusal_leaves_the_file_as_it_was(cli, own, which):
    SETTINGS.write_text(own, "utf-8")
    assert cli("init", *which).code == 2
    assert SETTINGS.read_text("utf-8") == own
