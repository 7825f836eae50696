"""What a sync takes and adds, in every kind of home."""

import random
import shutil
from pathlib import Path

import pytest

from ledger.store import packs
from tests.support.commands import write_files
from tests.support.releases import configure
from tests.syncing.copies import batches, grow, rebuilt, record
from tests.syncing.homes import Folder, git

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format-1" / "ledger.db"


def counts(data):
    return data["pulled"], data["pushed"], data["batches"]


def test_two_copies_meet_in_their_home(cli, home):
    record(cli, "a.db", "1.0")
    record(cli, "b.db", "2.0")
    assert counts(cli.ok("sync", home.name, "--db", "a.db")) == (0, 1, 1)
    assert counts(cli.ok("sync", home.name, "--db", "b.db")) == (1, 1, 2)
    assert counts(cli.ok("sync", home.name, "--db", "a.db")) == (1, 0, 2)
    assert batches("a.db") == batches("b.db") == rebuilt(cli, home)
    query = "SELECT * FROM members ORDER BY 1, 2, 3, 4, 5"
    assert cli.rows(query, "--db", "fresh.db") == cli.rows(query, "--db", "a.db") != []


def test_with_nothing_new_nothing_is_written_or_read(cli, home, monkeypatch):
    grow(cli, home, "ledger.db", "1.0")
    before = home.files(), Path("ledger.db").read_bytes()
    monkeypatch.delattr(packs, "read_pack")
    assert counts(cli.ok("sync", home.name)) == (0, 0, 1)
    assert (home.files(), Path("ledger.db").read_bytes()) == before


def test_pull_only_takes(cli, home):
    grow(cli, home, "a.db", "1.0")
    record(cli, "b.db", "2.0")
    before = home.files()
    assert counts(cli.ok("sync", home.name, "--pull", "--db", "b.db")) == (1, 0, 2)
    assert home.files() == before


def test_an_empty_home_is_said_to_be_empty(cli, home):
    assert "held nothing" in cli.ok("sync", home.name)["notes"][0]
    assert (home.files(), Path("ledger.db").exists()) == ({}, False)


def test_a_place_with_other_files_is_refused(cli, home):
    home.change({"src/main.py": b"print()", "README.md": b"Demo"})
    record(cli, "ledger.db", "1.0")
    for options in ([], ["--pull"]):
        result = cli("sync", home.name, *options)
        assert (result.code, "holds src, and" in result.err) == (2, True)
    assert set(home.files()) == {"src/main.py", "README.md"}


def test_a_home_may_have_a_readme_and_gain_other_files(cli, home):
    home.change({"README.md": b"Keep this"})
    grow(cli, home, "ledger.db", "1.0")
    home.change({"notes.txt": b"Really", "packs/.DS_Store": b"?"})
    grow(cli, home, "ledger.db", "2.0")
    assert rebuilt(cli, home) == batches("ledger.db")
    assert home.files()["notes.txt"] == b"Really"


def test_a_database_of_format_1_is_taken_in_and_can_then_go(cli, home):
    old = batches(shutil.copy(FORMAT_1, "old.db"))
    home.change({"ledger.db": FORMAT_1.read_bytes()})
    assert rebuilt(cli, home) == old
    assert counts(cli.ok("sync", home.name)) == (len(old),) * 3
    assert home.files()["ledger.db"] == FORMAT_1.read_bytes()
    home.change({"ledger.db": None})
    assert counts(cli.ok("sync", home.name)) == (0, 0, len(old))
    assert rebuilt(cli, home) == old


def test_a_database_that_an_old_workflow_still_writes_is_read_again(cli, folder):
    for version in ("1.0", "2.0"):
        record(cli, folder.folder / "ledger.db", version)
        assert counts(cli.ok("sync", folder.name))[:2] == (1, 1)


def test_the_home_of_the_settings_starts_from_their_folder(cli, monkeypatch, tmp_path):
    git("init")
    write_files(".", {"ledger.toml": b'home = "kept"', "sub/file": b""})
    record(cli, "ledger.db", "1.0")
    monkeypatch.chdir("sub")
    cli.ok("sync")
    assert rebuilt(cli, Folder(tmp_path / "kept")) == batches(tmp_path / "ledger.db")


def test_the_ledger_keeps_no_path_of_its_homes(cli, folder, branch, tmp_path):
    grow(cli, folder, "ledger.db", "1.0")
    grow(cli, branch, "ledger.db", "2.0")
    assert tmp_path.name.encode() not in Path("ledger.db").read_bytes()
    assert cli.ok("sync", folder.name)["pushed"] == 1


def test_a_night_without_change_costs_little(cli, folder):
    grow(cli, folder, "ledger.db", "1.0")
    configure('[location.mirror]\nsource = "dist-1.0/"')
    sizes = []
    for _ in range(21):
        cli.ok("check", "demo@1.0")
        cli.ok("sync", folder.name)
        sizes.append((Path("ledger.db").stat().st_size, sum(map(len, folder.files().values()))))
    assert sizes[-1][0] - sizes[0][0] < 20 * 5000
    assert sizes[-1][1] - sizes[0][1] < 20 * 1000


@pytest.mark.parametrize("seed", range(3))
def test_any_order_of_writing_and_syncing_gives_the_union(cli, monkeypatch, seed):
    chance = random.Random(seed)
    copies, homes = ["a.db", "b.db", "c.db"], [Folder(Path("one")), Folder(Path("two"))]
    write_files(".", {"one/README": b"", "two/README": b""})
    written = set()
    for step in range(20):
        monkeypatch.setattr(packs, "FULL_STREAM", chance.choice([1, 2**20]))
        db = chance.choice(copies)
        if chance.random() < 0.5:
            record(cli, db, f"{step}.0")
            written |= batches(db)
        else:
            cli.ok("sync", chance.choice(homes).name, "--db", db, *chance.choice([[], ["--pull"]]))
    for db in copies * 2:
        for home in chance.sample(homes, 2):
            cli.ok("sync", home.name, "--db", db)
    assert [*map(batches, copies), *(rebuilt(cli, home) for home in homes)] == [written] * 5


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([], "there is no home"),
        ([""], "is empty"),
        (["https://user:s3cret@127.0.0.1/x.git"], "no kind of home"),
        (["s3:/bucket"], "no kind of home"),
        (["s3://user:s3cret@bucket/x"], "no name of a bucket"),
        (["s3://bucket/a/../b"], "cannot have"),
        (["s3://bucket/"], "AWS_ENDPOINT_URL"),
        (["git:"], "git:REMOTE"),
        (["git:./x#"], "git:REMOTE"),
        (["git:./x#a..b"], "cannot be a branch's name"),
        (["git:origin"], "no git remote origin here"),
        (["unmounted/home"], "no folder unmounted"),
        (["dist-1.1", "--pull"], "Did you mean dist-1.0?"),
        (["origin"], "did you mean git:origin?"),
        (["origin#ledger", "--pull"], "did you mean git:origin#ledger?"),
        (["ledger.db"], "is a file"),
        (["."], "its own home"),
        (["home", "--timeout", "soon"], "not a duration"),
    ],
)
def test_a_home_that_cannot_be_meant_is_an_error(cli, arguments, said):
    record(cli, "ledger.db", "1.0")
    result = cli("sync", *arguments)
    assert (result.code, said in result.err, "s3cret" in result.text) == (2, True, False)


def test_a_check_that_could_not_be_saved_reaches_the_home(cli, folder):
    grow(cli, folder, "ledger.db", "1.0")
    cli("check", "demo@1.0", "--at", "dist-1.0", "--receipt", "ledger.db-receipts")
    assert cli.ok("sync", folder.name)["pushed"] == 1
    rebuilt(cli, folder)
    assert cli.rows("SELECT outcome FROM checks", "--db", "fresh.db") == [{"outcome": "ok"}]


def test_a_ledger_of_format_1_can_be_given_a_home(cli, folder):
    shutil.copy(FORMAT_1, "ledger.db")
    cli.ok("sync", folder.name)
    assert rebuilt(cli, folder) == batches("ledger.db") != set()
