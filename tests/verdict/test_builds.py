"""What fills a cell, which files belong, and which plan judges."""

import os
import shutil
import subprocess
from contextlib import chdir

import pytest

from tests.support.commands import write_files
from tests.support.releases import (
    COMMIT,
    DEMO,
    LINUX,
    MACOS,
    MATRIX,
    OTHER_COMMIT,
    THREE_CELLS,
    WINDOWS,
    built,
    configure,
    decide,
    github_job,
    named_command,
    sign,
    verdict,
    wheel_name,
    write_wheels,
)

WHEEL = wheel_name(WINDOWS)


@pytest.mark.parametrize("has_commit", [True, False])
def test_a_late_wheel_is_of_another_commit_and_can_be_waived(cli, has_commit):
    configure(THREE_CELLS)
    with github_job():
        cli.ok("collect", write_wheels("dist", [LINUX, MACOS]))
    with github_job(run=8, commit=OTHER_COMMIT) if has_commit else chdir("."):
        cli.ok("collect", write_wheels("late", [WINDOWS]))
    refused = sign(cli)
    assert (refused.code, refused.findings) == (1, [("other-commit", WHEEL)])
    cli.ok(*named_command(refused.data["findings"][0]["message"]))
    assert sign(cli).code == 0


def test_in_a_tie_the_first_commit_is_the_releases(cli):
    configure(MATRIX)
    for tag, commit in ((WINDOWS, OTHER_COMMIT), (LINUX, COMMIT)):
        with github_job(commit=commit):
            cli.ok("collect", write_wheels(tag, [tag]))
    assert cli.json("checklist", DEMO, "--until", "build").findings == [
        ("other-commit", wheel_name(LINUX))
    ]


def test_a_dirty_tree_is_not_the_commit(cli, program):
    git = [
        program("git"),
        "-c",
        "user.name=A",
        "-c",
        "user.email=a@example.org",
        "-c",
        "commit.gpgsign=false",
    ]
    configure(MATRIX)
    for words in (["init", "-q"], ["add", "ledger.toml"], ["commit", "-qm", "First"]):
        subprocess.run([*git, *words], check=True)
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    configure(MATRIX + "# changed")
    cli.ok("collect", write_wheels("dist"))
    assert (built(cli), built(cli, "--commit", commit)) == ((0,), (3, "unchecked"))
    configure(MATRIX)
    cli.ok("collect", "dist")
    assert built(cli, "--commit", commit) == (0,)


def test_settings_and_ledger_are_found_from_a_subfolder(cli):
    configure(THREE_CELLS + '[location.main]\nsource = "dist"')
    write_files(".", {".git/HEAD": b"", "sub/inner/x": b""})
    write_wheels("dist", [LINUX])
    with chdir("sub/inner"):
        cli.ok("collect", "../../dist")
        assert set(sign(cli).codes) == {"missing"}
        cli.ok("check", DEMO)
        assert cli("init").code == 2
    assert cli.json("checklist", DEMO).data["locations"][0]["matched"] == 1
    shutil.rmtree(".git")
    with chdir("sub"):
        assert "there is no ledger" in cli("list").err


def test_without_a_matrix_a_lost_platform_stays_lost(cli):
    cli.ok("collect", write_wheels("dist"))
    assert (built(cli), sign(cli).code) == ((3, "unchecked"), 0)
    later = ["1.1.1", "1.2.0-nightly.5", "1.1"]
    for version in later:
        files = {f"demo-{version}-linux-x86_64.bin": b"x"}
        cli.ok("collect", write_files(version, files), "--release", f"demo@{version}")
    for version in later:
        assert built(cli, release=f"demo@{version}") == (1, "missing")
    assert len(cli.rows("select distinct version from findings where code = 'missing'")) == 3
    decide(cli, "waive", "demo@1.1", "missing", "--variant", "python=3.12")
    assert cli.rows("select * from findings where code = 'missing'") == []
    cli.ok("audit")


@pytest.mark.parametrize(
    ("named", "release", "code"),
    [
        ("2.0.0b1", "2.0.0", 1),
        ("2.0.0", "2.0.0rc1", 0),
        ("2.0.0", "nightly-20261001", 0),
        ("2.0", "v2.0.0+cpu", 0),
        ("2.1", "2.0", 1),
    ],
)
def test_files_must_name_their_release(cli, named, release, code):
    configure(MATRIX)
    cli.ok("collect", write_wheels("dist", version=named))
    cli.ok("promote", f"demo@{named}", f"demo@{release}")
    exported = sign(cli, release=f"demo@{release}")
    assert (exported.code, set(exported.codes)) == (code, {"unexpected"} if code else set())


def test_cells_may_name_files_of_another_version(cli):
    cli.ok("collect", write_wheels("dist"), "--release", "demo@2026.10")
    configure('[[project.demo.expect]]\nname = "*.whl"')
    assert built(cli, release="demo@2026.10") == (1, "unexpected")
    configure('[[project.demo.expect]]\nname = "demo-*.whl"')
    assert built(cli, release="demo@2026.10") == (0,)


@pytest.mark.parametrize(
    "pattern", ["demo-{}-windows-x64.zip", "Setup-{}.exe", "demo_{}_windows_amd64.msi"]
)
def test_last_versions_file_does_not_fill_this_versions_cell(cli, pattern):
    configure('[[project.demo.expect]]\nos = ["linux", "windows"]')
    old = {pattern.format("0.9"): b"old"}
    cli.ok("collect", write_files("old", old), "--release", "demo@0.9", "--no-contents")
    write_files("dist", old | {"demo-1.0-linux-x64.bin": b"new"})
    cli.ok("collect", "dist", "--release", DEMO, "--no-contents")
    assert built(cli) == (1, "missing", "unexpected")


@pytest.mark.parametrize(
    ("name", "body"),
    [
        ("demo-linux-arm64.bin", b""),
        ("build-linux-arm64.log", b"x"),
        ("demo-linux-arm64.tar.gz.dgst", b"x"),
        ("latest-linux-arm64.yml", b"x"),
        ("checksums-linux-arm64.txt", b"x"),
        ("SHA256SUMS-linux-arm64", b"x"),
        ("demo-linux-arm64-sbom.json", b"x"),
    ],
)
def test_only_a_build_fills_a_cell_unless_it_is_asked_for(cli, name, body):
    cell = '[[project.demo.expect]]\nos = "linux"\narch = "aarch64"\n'
    cli.ok("collect", write_files("dist", {name: body}), "--release", DEMO)
    for narrower in ("", 'name = "*linux*"'):
        configure(cell + narrower)
        assert built(cli) == (1, "missing")
    os.remove("ledger.toml")
    cli.ok("init", "--from", DEMO)
    assert built(cli) == (0,)


def test_a_wheel_for_two_platforms_fills_both(cli):
    configure('[[project.demo.expect]]\nos = "linux"\nlibc = ["glibc", "musl"]')
    cli.ok("collect", write_wheels("dist", ["py3-none-manylinux_2_17_x86_64.musllinux_1_1_x86_64"]))
    assert built(cli) == (0,)


def test_a_signed_release_is_judged_by_the_matrix_that_it_was_signed_with(cli, served, host):
    configure(THREE_CELLS.replace('"3.12"', '["3.12", "3.14"]') + host.location())
    assert verdict(cli) == (0,)
    decide(cli, "withdraw", DEMO, WHEEL)
    assert len(cli.json("checklist", DEMO, "--until", "build").findings) == 4


def test_the_ledger_alone_gives_the_same_verdict(cli, served, host):
    configure(MATRIX + host.location())
    cli.ok("collect", write_wheels("next", [LINUX], version="1.1"))
    os.remove("ledger.toml")
    assert verdict(cli) == (0,)
    [finding] = cli.json("checklist", "demo@1.1", "--until", "build").data["findings"]
    assert finding["variant"]["os"] == "windows"


def test_variables_are_recorded_and_slips_are_refused(cli):
    configure(f'{MATRIX}[[project.demo.expect]]\nos = "macos"\nwhen = {{ tier = "stable" }}')
    cli.ok("collect", write_wheels("dist"))
    for slip in ("", " ", "Stable", "stabel", "stable "):
        assert cli("checklist", DEMO, "--var", f"tier={slip}").code == 2
    assert cli.rows("select state from status where step = 'build'") == [{"state": "unproved"}]
    assert sign(cli, "--var", "tier=nightly").code == 0
    assert cli.rows("select state from status where step = 'build'") == [{"state": "passed"}]


@pytest.mark.parametrize("spelling", ["v1.0", "1.0.0"])
def test_another_spelling_means_the_recorded_version(cli, served, spelling):
    assert cli.ok("checklist", f"demo@{spelling}")["release"] == DEMO
    assert cli.ok("collect", "dist", "--release", f"demo@{spelling}")["releases"] == [DEMO]
    assert len(cli.rows("files", "--release", f"demo@{spelling}")) == 3


def test_all_agree_about_an_ignored_file_with_two_contents(cli, host):
    configure(f'[project.demo]\nignore = ["*.txt"]\n{MATRIX}[location.main]\nsource = "dist"')
    for text in (b"one", b"two"):
        cli.ok("collect", write_files(write_wheels("dist"), {"build.txt": text}))
    assert (sign(cli).code, cli("check", DEMO).code, verdict(cli)) == (0, 0, (0,))
    assert cli.rows("select * from conflicts") == cli.rows("gaps", "--release", DEMO) == []


def test_a_wheel_that_the_matrix_lacks_points_to_the_settings(cli):
    configure(MATRIX)
    cli.ok("collect", write_wheels("dist", [LINUX, WINDOWS, "cp314-cp314-win_amd64"]))
    shown = cli("checklist", DEMO, "--until", "build").out
    assert "Next, to build: edit ledger.toml" in shown
    assert "withdraw" not in shown


@pytest.mark.parametrize("first_attempt", [("linux", "windows"), ("linux",)])
def test_a_rerun_does_not_settle_what_two_legs_contest(cli, first_attempt):
    def leg(system, attempt):
        files = {f"tool-{system}": b"x", "notes.txt": f"{system} {attempt}".encode()}
        with github_job(attempt=attempt):
            cli.ok("collect", write_files(system, files), "--release", DEMO, "--receipt", "r")

    for system in first_attempt:
        leg(system, 1)
    leg("windows", 2)
    assert cli.json("merge", "r").findings == [("conflict", "notes.txt")]
