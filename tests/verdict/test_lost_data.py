"""No finding is lost, no stranger's file is overwritten, and no short write passes."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from tests.store.ledgers import contents_of, on_linux
from tests.support.commands import LEDGER, write_files
from tests.support.releases import (
    DEMO,
    MATRIX,
    THREE,
    WINDOWS,
    built,
    named_command,
    sign,
    verdict,
    wheel_name,
    write_wheels,
)

WHEEL = wheel_name(WINDOWS)


def no_file_over(size):
    import resource

    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    return limit


@pytest.mark.parametrize("lock", ["IMMEDIATE", "EXCLUSIVE"])
def test_a_mismatch_outlives_a_locked_ledger(cli, served, host, monkeypatch, lock):
    for module in ("lookup", "recording"):
        monkeypatch.setattr(f"ledger.operations.check.{module}.PATIENCE", 0.1)
    host.files[WHEEL] = b"swapped"
    answer = host.handler
    with closing(
        sqlite3.connect("ledger.db", isolation_level=None, check_same_thread=False)
    ) as other:
        host.handler = lambda incoming: (
            (other.in_transaction or other.execute(f"BEGIN {lock}")) and answer(incoming)
        )
        checked = cli.json("check", DEMO, "--connections", "1")
    host.handler = answer
    assert (checked.code, checked.findings) == (1, [("mismatch", WHEEL)])
    assert verdict(cli) == (1, "mismatch")
    assert cli.rows("select name from findings") == [{"name": WHEEL}]
    cli.ok("audit")
    cli.ok("collect", "dist")
    assert cli.ok("merge", *checked.data["receipts"])["added"] == 0
    host.upload()
    assert (cli("check", DEMO).code, verdict(cli)) == (0, (0,))


@on_linux
@pytest.mark.parametrize(("room", "receipts"), [(8000, 1), (10, 0)])
def test_a_mismatch_is_printed_on_a_full_disk(cli, served, host, room, receipts):
    assert cli.process("check", DEMO, preexec_fn=no_file_over(10)).code == 2
    host.files[WHEEL] = b"swapped"
    checked = cli.process("check", DEMO, "--json", preexec_fn=no_file_over(room))
    assert (checked.code, checked.findings) == (1, [("mismatch", WHEEL)])
    assert len(checked.data["receipts"]) == receipts
    assert verdict(cli) == ((1, "mismatch") if receipts else (0,))


@pytest.mark.parametrize("name", [None, "manifest.json", "SHA256SUMS", "manifest.sigstore.json"])
def test_export_replaces_only_its_own_earlier_output(cli, signed, name):
    cli.ok("collect", write_wheels("next", THREE, version="1.1"))
    if name:
        shutil.rmtree("signed")
        write_files("signed", {name: b'{"tool": "release-ledger or so"}'})
    before = contents_of()
    assert sign(cli, release="demo@1.1").code == 2
    assert contents_of() == before


@pytest.mark.parametrize(
    "name", ["signer.key", "ledger.toml", "signed/manifest.json", "index.html"]
)
def test_report_replaces_only_a_report(cli, signed, name):
    write_files(".", {"index.html": b"<!DOCTYPE html><title>Home</title>"})
    before = contents_of()
    assert cli("report", "-o", name).code == 2
    assert contents_of() == before
    assert [cli("report", "-o", "report.html").code for _ in range(2)] == [0, 0]


@on_linux
@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("options", [("--format", "sha256sums"), ("--json",), ()])
@pytest.mark.parametrize("target", ["out", "/dev/full"])
def test_a_short_write_is_an_error(cli, unbuffered, options, target):
    listing = "".join(f"{n:064x}  file-{n}\n" for n in range(300))
    cli.ok("import", "-", "--release", DEMO, stdin=listing.encode())
    with open(target, "wb") as out:
        done = subprocess.run(
            [*LEDGER, "list", DEMO, *options],
            stdout=out,
            stderr=subprocess.PIPE,
            env=os.environ | {"PYTHONUNBUFFERED": unbuffered},
            preexec_fn=no_file_over(8000),
        )
    assert (done.returncode, done.stderr.count(b"\n")) == (2, 1), done.stderr


def test_init_takes_several_releases(cli):
    cli.ok("collect", write_wheels(write_wheels("dist"), version="2", project="helper"))
    assert cli("init", "--from", DEMO, "--from", "demo@2").code == 2
    cli.ok("init", "--from", DEMO, "--from", "helper@2")
    assert built(cli) == built(cli, release="helper@2") == (0,)


def test_the_next_command_names_the_same_files(cli):
    Path("my.toml").write_text(MATRIX)
    shown = cli("collect", write_wheels("dist"), "--db", "my other.db", "--config", "my.toml").out
    cli.ok(*named_command(shown), "--until", "build")


@on_linux
def test_a_mismatch_outlives_an_interrupted_wait_for_the_lock(cli, served, host):
    host.files[WHEEL] = b"swapped"
    asked = len(host.requests)
    with closing(sqlite3.connect("ledger.db", isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        command = [sys.executable, "-m", "ledger", "check", DEMO]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            while len(host.requests) < asked + len(host.files):
                time.sleep(0.05)
            time.sleep(2)
            process.terminate()
            said = process.communicate()[1]
    assert (process.returncode, f"mismatch: {WHEEL}" in said) == (130, True)
    os.mkdir("elsewhere")
    os.symlink("../ledger.db", "elsewhere/link.db")
    assert verdict(cli) == verdict(cli, "--db", "elsewhere/link.db") == (1, "mismatch")


@on_linux
@pytest.mark.parametrize("stream", [1, 2])
def test_a_closed_stream_changes_no_exit_code(cli, signed, stream):
    assert cli.process("list", preexec_fn=lambda: os.close(stream)).code == 0
