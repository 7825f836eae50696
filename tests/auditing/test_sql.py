"""`ledger sql` reads, and does nothing else."""

import signal

import pytest

from tests.store.ledgers import RELEASE, Child, contents_of, on_linux


def test_nothing_can_be_written_attached_or_vacuumed(past):
    before = contents_of()
    for statement in [
        "delete from heads",
        "insert into heads values ('x') returning id",
        "with x as (select 1) update last_write set checksum = 1",
        "drop view artifacts",
        "create temp table t (x)",
        "attach 'other.db' as other",
        "vacuum main",
        "vacuum into 'copy.db'",
        "analyze main",
        "reindex entries",
        "commit transaction",
        "pragma query_only = off",
        "pragma journal_mode = wal",
        "pragma user_version = 7",
    ]:
        run = past("sql", statement)
        assert (run.code, run.err) == (2, "error: ledger sql only reads. Write a SELECT\n")
    assert past("sql", "select 1; delete from heads").code == 2
    assert contents_of() == before


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["select * from artefacts"], "artifacts"),
        (["select json('{')"], "malformed JSON"),
        (["select zeroblob(1e10)"], "too big"),
        (["select 1 limit 'a'"], "mismatch"),
        (["select cast(x'ff' as text)"], "UTF-8"),
        (["select '\udcff'"], "query failed"),
        (["select :x"], "query failed"),
        (["/* nothing */"], "no query"),
        (["incident"], "Did you mean incidents?"),
        (["files"], "--release"),
        (["files", "--param", "project=demo"], "--release"),
        (["origin", "--param", "digest="], "--param digest="),
        (["origin", "--release", RELEASE], "takes no project"),
        (["strangers", "--release", "demo@1.O"], "Did you mean demo@1.0?"),
        (["strangers", "--param", "project=dmeo"], "no release that fits dmeo"),
        (["files", "--param", "project=Demo", "--param", "version=9"], "fits Demo 9"),
    ],
)
def test_a_faulty_query_is_wrong_usage_and_no_damage(past, arguments, hint):
    run = past("sql", *arguments)
    assert run.code == 2
    assert hint in run.err


def test_table_csv_and_json_hold_every_kind_of_value(past):
    select = "select -1 as a, null as a, x'00ff' as blob, 9e999 as big, :word as word"
    command = ("sql", select, "--param", "word=x,y")
    assert past.ok(*command)["rows"] == [
        {"a": -1, "a_2": None, "blob": "00ff", "big": "inf", "word": "x,y"}
    ]
    assert past(*command, "--csv").out == 'a,a_2,blob,big,word\n-1,,00ff,inf,"x,y"\n'
    assert past(*command).out.splitlines()[1].split() == ["-1", "00ff", "inf", "x,y"]
    assert past("sql", "select 1 as a where 0", "--csv").out == "a\n"


@on_linux
def test_an_endless_query_can_be_interrupted(past):
    endless = "with recursive n(i) as (select 1 union all select i from n) select max(i) from n"

    def run():
        signal.signal(signal.SIGVTALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.5)
        return past("sql", endless).code

    assert Child(run).result() == 130


def test_the_columns_of_a_view_can_be_looked_up(past):
    assert past.rows("pragma table_info(members)")[0]["name"] == "archive_sha256"
