"""The views: their columns, their agreement with the tool, and their use of indexes."""

import json
import re
import sqlite3
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ledger.core.artifacts import conflicts
from ledger.core.clock import now
from ledger.core.entries import ArchiveEntry, Check, MemberEntry, Record, Round
from ledger.core.items import MemberItem, Sighting, Visit
from ledger.core.model import Release
from ledger.judge.inventory import Inventory
from ledger.store.batches import ItemList
from ledger.store.database import writing
from tests.store.ledgers import LINUX, RELEASE, query

PAGE = (Path(__file__).parents[2] / "docs/views.md").read_text("utf-8")
PROMISED = {
    "artifacts": "project version name size sha256 os arch libc python cuda measured",
    "build_inputs": "name version sha256",
    "members": "archive_sha256 path size sha256",
    "checks": "project version name location outcome checked_at",
}


def columns():
    views = query("SELECT name FROM sqlite_master WHERE type = 'view'")
    return {view: [row[1] for row in query(f"PRAGMA table_info({view})")] for (view,) in views}


def test_the_promised_columns_come_first(past):
    for view, promised in PROMISED.items():
        assert " ".join(columns()[view]).startswith(promised)


def test_every_view_and_column_is_documented(past):
    for view, names in columns().items():
        section = PAGE.partition(f"### `{view}`")[2].partition("\n##")[0]
        assert set(names) <= set(re.findall(r"`(\w+)`", section)), view


def test_the_stock_program_reads_every_view_as_the_tool_does(past, program):
    Path("next.txt").write_text("another content")
    assert past.json("collect", "next.txt", "--release", "demo@2.0").codes == ["conflict"]
    for view in columns():
        select = f"SELECT * FROM {view}"
        command = [program("sqlite3"), "-readonly", "-json", "ledger.db", select]
        rows = json.loads(subprocess.run(command, capture_output=True, check=True).stdout or "[]")
        assert rows == past.rows(select)


@st.composite
def records(draw):
    measured = draw(st.booleans())
    algorithms = draw(st.sets(st.sampled_from(["sha256", "sha512", "md5", "sha1"])))
    values = st.sampled_from(["aa", "aa", "aa", "bb"])
    labels = draw(st.sampled_from([{}, {"cuda": "12"}, {"cuda": "13"}]))
    return Record(
        project="a",
        version="1",
        name=draw(st.sampled_from("xxy")),
        size=draw(st.sampled_from([1, 1, 2] if measured else [None, None, 1, 2])),
        digests={a: draw(values) for a in sorted(algorithms | ({"sha256"} if measured else set()))},
        measured=measured,
        variant=labels,
        labels=labels,
        wrapper=draw(st.sampled_from([False, False, True])),
    )


class Undo(Exception):
    pass


@settings(max_examples=300)
@given(st.lists(st.lists(records(), min_size=1, max_size=4), min_size=1, max_size=3))
def test_the_views_and_the_tool_see_the_same_artifacts_and_conflicts(tmp_path_factory, batches):
    # Eight others go first, so that line numbers cross from one digit to two.
    padding = [ArchiveEntry(sha256="00", complete=True)] * 8
    path = tmp_path_factory.getbasetemp() / "agreement.db"
    with pytest.raises(Undo), writing(path, create=True) as store:
        for batch in batches:
            store.append("import", padding + batch)
        store.finish()
        inventory, select = Inventory(store.history(Release("a", "1"))), store.connection.execute
        assert Counter(select("SELECT name, size, sha256, measured, cuda FROM artifacts")) == (
            Counter(
                (each.name, each.size, each.sha256, each.measured, each.variant.get("cuda"))
                for each in inventory.artifacts
            )
        )
        conflicted = {name for (name,) in select("SELECT name FROM conflicts")}
        assert conflicted == {one.name for one, _ in conflicts(e.entry for e in inventory.current)}
        raise Undo


def test_absurd_claimed_sizes_do_not_break_the_list_of_releases(cli):
    Path("sums.csv").write_text(
        "name,size,sha256\n" + "".join(f"{name},{9 * 10**17},{'a' * 64}\n" for name in range(11))
    )
    cli.json("import", "sums.csv", "--release", "a@1")
    assert cli.ok("list")["releases"][0]["artifacts"] == 11


def crowd(size):
    """Entries of every bulky kind, in a release of its own."""
    release = {"project": "crowd", "version": "1"}
    for n in range(size):
        digest, name = f"{n:064x}", f"file-{n}"
        yield Record(**release, name=name, size=n, digests={"sha256": digest}, measured=True)
        yield ArchiveEntry(sha256=digest, complete=True)
        yield MemberEntry(archive=digest, name=f"in/{name}", size=n, type="file", sha256=digest)
        yield Check(**release, name=name, location="here", outcome="ok", at=now(), sha256=digest)


def listed_crowd(size):
    """The same members and checks, as the entries and lists of format 2."""
    files = [(f"file-{n}", f"{n:064x}") for n in range(size)]
    members = ItemList.of(MemberItem(f"in/{name}", 1, "file", digest) for name, digest in files)
    sightings = ItemList.of(Sighting(name=name, sha256=digest) for name, digest in files)
    visits = ItemList.of([Visit(project="crowd", version="1", location="here", list=sightings.id)])
    archive = ArchiveEntry(sha256="ab", complete=True, list=members.id)
    return [archive, Round(at=now(), list=visits.id)], [members, sightings, visits]


def test_questions_about_one_release_name_or_digest_never_scan(past, monkeypatch):
    """Counts SQLite's own steps, so it sees every statement of a command and needs no clock."""
    ((digest,),) = query("SELECT sha256 FROM artifacts WHERE name = ?", LINUX)
    of_release = "project = 'demo' and version = '1.0'"
    by_release = ["files", "gaps", "strangers", "two-contents", "agreement", "last-match"]
    commands = [
        *(("show", each) for each in (LINUX, f"dist/{LINUX}", digest, digest[:8], "demo/core.py")),
        ("checklist", RELEASE),
        ("list", RELEASE),
        ("collect", "dist"),
        ("collect", "next.txt", "--release", "other@2"),
        ("check", RELEASE, "--at", "west"),
        *(("sql", each, "--release", RELEASE) for each in [*by_release, "incidents", "decisions"]),
        ("sql", "origin", "--param", f"digest={digest}"),
        ("sql", "uses", "--param", "name=demo/core.py"),
        ("sql", f"select * from artifacts where sha256 = '{digest}'"),
        ("sql", f"select * from artifacts where name = '{LINUX}'"),
        ("sql", f"select * from members where archive_sha256 = '{digest}'"),
        ("sql", f"select * from members where sha256 = '{digest}'"),
        ("sql", f"select * from checks where sha256 = '{digest}'"),
        ("sql", f"select * from checks where name = '{LINUX}'"),
        ("sql", "select * from members where path = 'demo/core.py'"),
        *(
            ("sql", f"select * from {view} where {of_release}")
            for view in columns().keys() - {"members", "build_inputs", "namesakes"}
        ),
    ]
    size = 10_000
    with writing(Path("ledger.db")) as store:
        store.append("collect", list(crowd(size)))
        store.append("check", *listed_crowd(size))
    thousands = Counter()

    class Counting(sqlite3.Connection):
        def execute(self, *arguments):
            self.set_progress_handler(lambda: thousands.update([command]), 1000)
            return super().execute(*arguments)

    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda *a, **k: connect(*a, **k, factory=Counting))
    scan = ("sql", "select count(*) from records where name like '%?'")
    for command in [*commands, scan]:
        assert past(*command).code in (0, 1), command
    assert [each for each, count in thousands.items() if count * 1000 > 2 * size] == [scan]
