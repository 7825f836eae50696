"""Collecting files from this machine."""

import hashlib
import os
import shlex
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import ledger
from tests.support.archives import tar_bytes, wheel_files, zip_bytes
from tests.support.commands import write_files
from tests.support.releases import DEMO, LINUX, WINDOWS, artifacts, names, wheel_name, write_wheels
from tests.support.server import Server, static

posix_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's file system")


def refused(cli, *arguments):
    """The message of a collection that must fail without writing."""
    result = cli("collect", *arguments)
    assert result.code == 2, result.text
    assert not Path("ledger.db").exists()
    return result.err


@posix_only
def test_digests_are_those_of_sha256sum(cli, program):
    files = {"empty": b"", "sub/é x": b"a", "back\\slash\nline": b"b", "big": b"c" * (2**21 + 1)}
    write_files("dist", files)
    cli.ok("collect", "dist", "--release", DEMO)
    judge = subprocess.check_output([program("sha256sum"), *sorted(files)], cwd="dist")
    assert cli("list", DEMO, "--format", "sha256sums").out == judge.decode()
    assert {a["name"]: a["size"] for a in artifacts(cli)} == {n: len(b) for n, b in files.items()}


def test_further_digests_join_the_same_artifact(cli):
    write_files("dist", {"a": b"abc"})
    cli.ok("collect", "dist", "--release", DEMO)
    assert "collect --digest" in cli("list", DEMO, "--format", "gentoo").err
    again = cli.ok("collect", "dist", "--release", DEMO, "--digest", "SHA-512")
    assert again["added"] == 0
    assert [each["digests"] for each in artifacts(cli)] == [
        {name: hashlib.new(name, b"abc").hexdigest() for name in ("sha256", "sha512")}
    ]


def test_wheels_name_the_release_for_the_files_beside_them(cli):
    write_files(write_wheels("dist", [WINDOWS]), {"notes.txt": b"notes"})
    assert cli.ok("collect", "dist")["releases"] == [DEMO]
    assert [each["variant"] for each in artifacts(cli)] == [
        {"os": "windows", "arch": "x86_64", "python": "3.12"},
        {},
    ]


@pytest.mark.parametrize("versions", [(), ("1.0", "2.0")])
def test_a_file_without_one_release_shows_the_flag(cli, versions):
    write_files("dist", {"notes.txt": b"notes"})
    for version in versions:
        write_wheels("dist", version=version)
    assert "--release" in refused(cli, "dist")


def test_collecting_again_writes_nothing(cli):
    write_wheels("dist")
    assert cli.ok("collect", "dist")["added"] == 2
    before = Path("ledger.db").read_bytes()
    assert cli.ok("collect", "dist")["added"] == 0
    assert Path("ledger.db").read_bytes() == before


def test_other_bytes_conflict_and_both_are_kept(cli):
    cli.ok("collect", write_wheels("one", [LINUX]))
    result = cli.json("collect", write_wheels("two", [LINUX], code=b"other"))
    assert (result.code, result.findings) == (1, [("conflict", wheel_name(LINUX))])
    assert names(cli) == [wheel_name(LINUX)] * 2
    assert cli("list", DEMO, "--format", "sha256sums").code == 2


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["dist/*.bin"], ["a.bin"]),
        (["dist/**/*.bin"], ["a.bin", "c.bin"]),
        (["dist", "--include", "*.bin"], ["a.bin", "sub/c.bin"]),
        (["dist", "--exclude", "sub/*"], ["a.bin", "b[1].txt"]),
        (["dist/b[1].txt"], ["b[1].txt"]),
        (["dist/.hidden"], [".hidden"]),
        (["dist/a.bin", "dist/a.bin"], ["a.bin"]),
    ],
)
def test_choosing_files(cli, arguments, expected):
    write_files("dist", dict.fromkeys(["a.bin", "b[1].txt", "sub/c.bin", ".hidden"], b"x"))
    cli.ok("collect", *arguments, "--release", DEMO)
    assert names(cli) == expected


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["dist/*.exe"], "no file matches dist/*.exe"),
        (["empty"], "empty has no files"),
        (["absent"], "no file or folder absent"),
        ([""], "source is empty"),
        (["--include", "*.exe"], "--include"),
        (["--digest", "crc"], "cannot compute"),
        (["--label", "cuda"], "KEY=VALUE"),
        (["--inputs", "absent.lock"], "absent.lock"),
    ],
)
def test_one_bad_argument_stops_all(cli, arguments, cause):
    os.mkdir("empty")
    assert cause in refused(cli, write_wheels("dist"), *arguments)


def test_hidden_files_and_the_ledger_are_passed_over_aloud(cli):
    write_files(".", {"a.bin": b"a", ".env": b"secret"})
    cli.ok("collect", ".", "--release", DEMO)
    notes = " ".join(cli.ok("collect", ".", "--release", DEMO)["notes"])
    assert ".env" in notes
    assert "ledger.db" in notes
    cli.ok("collect", "*", "ledger.db", "--release", DEMO)
    assert names(cli) == ["a.bin"]


@posix_only
def test_a_link_is_followed_only_inside_the_folder(cli):
    write_files(".", {"dist/a": b"a", "secret": b"secret"})
    os.symlink("a", "dist/inner")
    os.symlink("../secret", "dist/outer")
    assert "outer: it is a symlink" in refused(cli, "dist", "--release", DEMO)
    cli.ok("collect", "dist", "--release", DEMO, "--exclude", "outer")
    assert names(cli) == ["a", "inner"]


@posix_only
def test_a_pipe_does_not_hang(cli):
    write_wheels("dist")
    os.mkfifo("dist/pipe")
    assert "not a regular file" in refused(cli, "dist/pipe", "--release", DEMO)
    assert "pipe" in " ".join(cli.ok("collect", "dist")["notes"])


@posix_only
def test_a_name_that_is_not_utf8_is_refused(cli):
    write_files(write_wheels("dist"), {os.fsdecode(b"caf\xe9"): b"x"})
    assert "not valid UTF-8" in refused(cli, "dist")


def test_an_unreadable_file_stops_all(cli, monkeypatch):
    write_files(write_wheels("dist"), {"locked": b"x"})
    real_open = os.open

    def guarded_open(path, *arguments, **options):  # File modes do not stop root.
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied")
        return real_open(path, *arguments, **options)

    monkeypatch.setattr(os, "open", guarded_open)
    assert "cannot read locked: Permission denied" in refused(cli, "dist")


def test_a_file_that_changes_while_read_stops_all(cli, monkeypatch):
    write_files(write_wheels("dist"), {"growing": b"start"})
    real_read = os.read

    def read_then_append(descriptor, size):
        if (data := real_read(descriptor, size)) == b"start":
            Path("dist/growing").write_bytes(b"start, and more")
        return data

    monkeypatch.setattr(os, "read", read_then_append)
    assert "growing changed while it was read" in refused(cli, "dist")


def test_a_url_is_collected_and_then_checked_where_it_was(cli):
    with Server(static({"a.bin": b"a"})) as server:
        cli.ok("collect", f"{server.url}/a.bin", "--release", DEMO)
        assert cli.ok("check", DEMO)["locations"][0]["matched"] == 1


def test_the_last_labels_win_even_if_given_before(cli):
    write_files("dist", {"a": b"a"})
    for flavor in ("slim", "full", "slim"):
        cli.ok("collect", "dist", "--release", DEMO, "--label", f"flavor={flavor}")
        assert [each["variant"] for each in artifacts(cli)] == [{"flavor": flavor}]


def test_members_are_stored_once_for_each_digest(cli):
    archive = tar_bytes({"a": b"a", "b": b"bb"})
    write_files("dist", {"one.tar.gz": archive, "two.tar.gz": archive})
    cli.ok("collect", "dist", "--release", DEMO, "--no-contents")
    assert cli.rows("SELECT * FROM members") == []
    for release in (DEMO, "demo@2.0"):
        cli.ok("collect", "dist", "--release", release)
    stored = cli.rows("SELECT name, sha256 FROM items")
    assert stored == [
        {"name": name, "sha256": hashlib.sha256(data).hexdigest()}
        for name, data in (("a", b"a"), ("b", b"bb"))
    ]


def test_a_wheel_that_belies_its_record_is_recorded_as_bad(cli):
    members = wheel_files("demo", "1.0", LINUX) | {"demo/__init__.py": b"altered"}
    result = cli.json("collect", write_files("dist", {wheel_name(LINUX): zip_bytes(members)}))
    assert (result.code, result.codes) == (1, ["bad-archive"])
    assert "demo/__init__.py" in result.out
    assert cli.json("collect", "dist", "--no-contents").codes == ["bad-archive"]
    assert cli.json("checklist", DEMO, "--until", "build").codes == ["bad-archive", "unchecked"]


def test_real_wheels_collect_without_a_finding(cli, real_wheels):
    wheels = list((real_wheels / "dependencies").glob("*.whl"))
    assert cli.ok("collect", *wheels)["added"] == len(wheels) > 20
    assert cli.rows("SELECT count(DISTINCT archive_sha256) n FROM members") == [{"n": len(wheels)}]


def test_a_file_that_grows_after_it_was_read_is_not_recorded(cli):
    folder = write_files("dist", {"demo.img": b"the first part"})

    class Writer(ledger.Progress):
        def advance(self, files):
            with (folder / "demo.img").open("ab") as file:
                file.write(b", and more")

    with pytest.raises(ledger.LedgerError, match=r"demo\.img changed while it was read"):
        ledger.collect(folder, release="demo@1.0", progress=Writer())
    assert not Path("ledger.db").exists()


def test_a_path_that_would_exclude_nothing_is_refused(cli):
    write_files("dist", {"a.txt": b"a", "logs/b.txt": b"b"})
    words = ("collect", "dist", "--release", "demo@1.0", "--exclude")
    for typed in ("dist/logs/b.txt", "./dist/logs/*", "logs", "logs/", "dist/logs/"):
        run = cli(*words, typed)
        assert run.code == 2
        [meant] = shlex.split(run.err.partition("Write ")[2])
        assert [each["name"] for each in cli.ok(*words, meant)["artifacts"]] == ["a.txt"]
    assert len(cli.ok(*words, "*.log")["artifacts"]) == 2


def test_a_receipt_is_no_artifact(cli):
    words = ("collect", write_files("dist", {"a.txt": b"a"}), "--release", "demo@1.0")
    cli.ok(*words, "--receipt", "dist/receipts")
    result = cli.ok(*words)
    assert [each["name"] for each in result["artifacts"]] == ["a.txt"]
    assert "passed over (a receipt)" in result["notes"][0]
    for sources in (["dist/**"], ["dist/a.txt", *Path("dist/receipts").iterdir()]):
        assert cli.ok("collect", *sources, "--release", "demo@1.0")["added"] == 0


def test_the_usual_mode_is_not_stored(cli):
    Path("dist").mkdir()
    with zipfile.ZipFile("dist/a.zip", "w") as archive:
        for mode in (0o644, 0o755):
            member = zipfile.ZipInfo(f"{mode:o}")
            member.external_attr = (0o100000 | mode) << 16
            archive.writestr(member, b"")
    cli.ok("collect", "dist", "--release", "demo@1.0")
    rows = cli.rows("SELECT name, json_extract(body, '$.mode') AS mode FROM items ORDER BY name")
    assert rows == [{"name": "644", "mode": None}, {"name": "755", "mode": 0o755}]
