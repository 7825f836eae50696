"""What a ledger costs as it grows, counted in bytes and calls. The benchmark has the times."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

import ledger
from ledger.store import integrity
from tests.support.archives import wheel_bytes
from tests.support.commands import write_files
from tests.support.releases import DEMO, configure, sign, write_wheels

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits and signals")


def count(cli, table):
    return cli.rows(f"select count(*) as n from {table}")[0]["n"]


def test_a_night_like_the_last_is_one_entry_and_still_a_row_for_each_file(cli):
    configure('[location.all]\nsource = "host/"\n')
    for version in range(1, 41):
        files = {f"demo-{version}.0-part{n}.bin": os.urandom(8) for n in range(5)}
        ledger.collect(write_files(f"dist/{version}", files), release=f"demo@{version}.0")
        write_files("host", files)
    assert cli.ok("check", "--all")["findings"] == []
    entries, items = count(cli, "entries"), count(cli, "items")
    cli.ok("check", "--all")
    assert (count(cli, "entries"), count(cli, "items")) == (entries + 1, items)
    assert (count(cli, "checks"), items) == (2 * 200, 200 + 40)


@pytest.mark.parametrize("as_receipts", [False, True])
def test_a_member_of_many_wheels_is_stored_once(cli, as_receipts):
    shared = {f"demo/{n}.py": os.urandom(8) for n in range(200)}
    for tag in (f"cp3{n}-cp3{n}-win_amd64" for n in range(10, 20)):
        files = {f"demo-1.0-{tag}.whl": wheel_bytes("demo", "1.0", tag, shared)}
        cli.ok("collect", write_files(tag, files), *["--receipt", "receipts"] * as_receipts)
    if as_receipts:
        cli.ok("merge", "receipts")
    assert count(cli, "members") == 10 * 203
    assert count(cli, "items") <= 200 + 10 * 3


@pytest.mark.parametrize("copying", ["backup", "VACUUM INTO 'copy.db'"])
def test_a_copy_costs_one_audit_for_a_command(cli, monkeypatch, copying):
    for version in ("1.0", "1.1", "1.2"):
        cli.ok("collect", write_wheels(version, version=version))
    with closing(sqlite3.connect("ledger.db")) as source, closing(sqlite3.connect("copy.db")) as to:
        source.backup(to) if copying == "backup" else source.execute(copying)
    audits, audit = [], integrity._damage
    monkeypatch.setattr(integrity, "_damage", lambda *given: audits.append(1) or audit(*given))
    cli.ok("report", "-o", "report.html", "--db", "copy.db")
    assert audits == [1]


def test_merged_receipts_do_not_swell_the_manifest(cli):
    for number in range(50):
        folder = write_files(str(number), {f"part{number}.bin": b"x"})
        ledger.collect(folder, release=DEMO, receipt="receipts")
    cli.ok("merge", "receipts")
    assert sign(cli).code == 0
    assert len(json.loads(Path("signed/manifest.json").read_bytes())["heads"]) == 1
    cli.ok("audit", "--against", "signed", "--key", "signer.pub")


def test_a_long_listing_is_imported_in_parts_as_a_short_one_is_whole(cli, monkeypatch):
    names = [f"{n % 7}/part{n}.bin" for n in range(3_000)]
    for file, size in (("SHA256SUMS", 32), ("SHA512SUMS", 64)):
        lines = (
            f"{os.urandom(size).hex()}  {name}\n" for name in [*names, *names[:1] * (size == 32)]
        )
        Path(file).write_text("".join(lines))

    def imported(db):
        result = cli.json("import", "SHA256SUMS", "SHA512SUMS", "--release", DEMO, "--db", db)
        assert cli.ok("audit", "--db", db)["entries"] == 6_001
        return result.findings, result.data["added"], result.data["artifacts"]

    whole = imported("whole.db")
    for module in ("import_listings", "save"):
        monkeypatch.setattr(f"ledger.operations.record.{module}.ROOM", 10)
    monkeypatch.setattr("ledger.operations.record.import_listings._PART", 500)
    assert imported("parts.db") == whole
    assert whole[0] == [("conflict", names[0])]
    assert len(cli.rows("select * from batches", "--db", "parts.db")) > 10


@on_linux
def test_a_tiny_receipt_merges_in_little_address_space(cli):
    import resource

    cli.ok("collect", write_wheels("dist"), "--receipt", "receipts")
    limit = (900_000 * 1024,) * 2
    merged = cli.process(
        "merge", "receipts", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, limit)
    )
    assert (merged.code, count(cli, "artifacts")) == (0, 2)


@on_linux
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("busy_with", ["a lock", "a query"])
def test_a_signal_ends_a_command_that_is_inside_sqlite(cli, number, busy_with):
    cli.ok("collect", write_wheels("dist"))
    endless = "with recursive n(i) as (select 1 union all select i + 1 from n) select max(i) from n"
    words = ["collect", "dist"] if busy_with == "a lock" else ["sql", endless]
    with closing(sqlite3.connect("ledger.db", isolation_level=None)) as other:
        other.execute("BEGIN EXCLUSIVE" if busy_with == "a lock" else "BEGIN")
        with subprocess.Popen([sys.executable, "-m", "ledger", *words]) as process:
            time.sleep(2)
            process.send_signal(number)
            try:
                assert process.wait(10) == 130
            finally:
                process.kill()


def test_a_huge_release_is_never_passed_unjudged_and_is_judged_once_signed(cli, monkeypatch):
    def states():
        return [each["state"] for each in cli.rows("select state from status")]

    monkeypatch.setattr("ledger.store.derived.tables.MAX_JUDGED_EARLY", 1)
    cli.ok("collect", write_files("dist", {"a.txt": b"a", "b.txt": b"b"}), "--release", DEMO)
    assert states() == ["unproved"] * 3
    assert sign(cli).code == 0
    assert states() == ["passed", "passed", "unproved"]
    cli.ok("audit")
