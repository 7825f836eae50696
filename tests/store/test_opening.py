"""What is opened, what is refused, and that neither leaves a trace."""

import ctypes
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from ledger.store import schema
from tests.store.ledgers import (
    AGAINST,
    LINUX,
    RELEASE,
    Child,
    contents_of,
    on_linux,
    query,
    run_script,
)
from tests.support.commands import write_files

READING = [
    ("list",),
    ("list", RELEASE),
    ("show", LINUX),
    ("audit",),
    ("sql", "select 1"),
    ("checklist", RELEASE, "--until", "sign"),
    ("diff", RELEASE, RELEASE),
]
COLLECT = ("collect", "next.txt", "--release", "demo@3.0")


def text_file():
    Path("other.db").write_text("Dear diary,\n" * 100)


def one_byte():
    Path("other.db").write_text("x")


def another_database():
    run_script("CREATE TABLE t (x); PRAGMA user_version = 1", "other.db")


def resting_wal_database():
    run_script("PRAGMA journal_mode = WAL; CREATE TABLE t (x)", "other.db")


def copy_while_open(script, companion):
    with closing(sqlite3.connect("live.db", isolation_level=None)) as live:
        live.executescript(script)
        for suffix in ("", companion):
            shutil.copy(f"live.db{suffix}", f"other.db{suffix}")


def crashed_wal_database():
    copy_while_open("PRAGMA journal_mode = WAL; CREATE TABLE t (x)", "-wal")


def crashed_database():
    spill = "PRAGMA cache_size = 1; BEGIN; INSERT INTO t VALUES (randomblob(500000))"
    copy_while_open(f"CREATE TABLE t (x); {spill}", "-journal")


def newer_ledger():
    shutil.copy("ledger.db", "other.db")
    run_script("PRAGMA user_version = 99", "other.db")


def newer_wal_ledger():
    newer_ledger()
    run_script("PRAGMA journal_mode = WAL", "other.db")


@pytest.mark.parametrize(
    "make",
    [
        text_file,
        one_byte,
        another_database,
        resting_wal_database,
        crashed_wal_database,
        crashed_database,
        newer_ledger,
        newer_wal_ledger,
    ],
)
def test_a_foreign_or_newer_file_is_refused_untouched(past, make):
    make()
    before = contents_of()
    for command in [*READING, COLLECT, ("merge", "ledger.db")]:
        run = past(*command, "--db", "other.db")
        assert run.code == 2, command
        assert ("Upgrade" if "newer" in make.__name__ else "is not a ledger") in run.err
    assert past("merge", "other.db").code == 2
    assert contents_of() == before


@on_linux
def test_a_folder_or_a_pipe_is_no_ledger(past):
    os.mkfifo("pipe")
    for path in ("dist", "pipe"):
        for command in (("audit",), COLLECT):
            assert "nor even a file" in past(*command, "--db", path).err


@pytest.mark.parametrize("command", READING)
def test_reading_neither_creates_nor_writes(past, command):
    before = contents_of()
    assert past(*command).code == 0
    assert past(*command, "--db", "absent/ledger.db").code == 2
    assert contents_of() == before
    assert not Path("absent").exists()


def test_a_path_is_never_taken_for_a_uri(cli):
    write_files(".", {"next.txt": b"1"})
    path = "a b/100% #1&mode=memory é.db"
    cli.ok(*COLLECT, "--db", path)
    assert os.listdir("a b") == [Path(path).name]
    assert cli.ok("audit", "--db", path)["entries"] == 1


def test_the_next_write_undoes_a_switch_to_wal(past):
    run_script("PRAGMA journal_mode = WAL")
    past.ok(*COLLECT)
    assert query("PRAGMA journal_mode") == [("delete",)]
    past.ok("audit")


@on_linux
def test_a_read_only_file_in_a_read_only_folder_is_audited_and_queried(past):
    commands = [*READING, ("audit", *AGAINST), COLLECT]

    def without_privileges():
        # Root obeys permissions once it has no capabilities, and can still import the product.
        version_3 = (ctypes.c_uint32 * 2)(0x20080522, 0)
        assert ctypes.CDLL(None).capset(version_3, (ctypes.c_uint32 * 6)()) == 0
        return [[run.code, run.err] for run in (past(*each) for each in commands)]

    os.chmod("ledger.db", 0o444)
    os.chmod(".", 0o555)
    try:
        *reads, (code, complaint) = Child(without_privileges).result()
    finally:
        os.chmod(".", 0o755)
    assert reads == [[0, ""]] * len(reads)
    assert code == 2
    assert "writable" in complaint


def add_format(monkeypatch, script):
    Path("format-3.sql").write_text(script)
    monkeypatch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, Path("format-3.sql")])


def test_a_write_migrates_and_leaves_the_hashed_bytes_alone(past, monkeypatch):
    hashed = "SELECT header, body FROM batches JOIN entries ON seq = batch ORDER BY seq, line"
    before, file = query(hashed), Path("ledger.db").read_bytes()
    with monkeypatch.context() as newer_tool:
        add_format(newer_tool, "DROP VIEW digests;\n\nCREATE VIEW digests AS SELECT 3 AS format;")
        for command in READING:
            past.ok(*command)
        assert Path("ledger.db").read_bytes() == file
        past.ok(*COLLECT)
        assert query("PRAGMA user_version") == [(3,)]
        assert past.rows("select * from digests") == [{"format": 3}]
        assert query(hashed)[: len(before)] == before
        past.ok("audit", *AGAINST)
        past.ok(*COLLECT, "--db", "new.db")
        assert query("SELECT * FROM digests", db="new.db") == [(3,)]
    assert "has format 3" in past("audit").err


def test_a_migration_that_fails_is_absent(past, monkeypatch):
    add_format(monkeypatch, "DROP VIEW digests;\n\nDROP VIEW no_such_view;")
    before = contents_of()
    assert past(*COLLECT).code != 0
    assert contents_of() == before
