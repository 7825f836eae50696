"""Damage and loss are found, never pass, and can be ended in the way that the message names."""

import shutil
from pathlib import Path

import pytest

from ledger.homes.folder import FolderHome
from ledger.homes.layout import pack_path
from ledger.store import packs
from ledger.store.batches import Batch, ItemList, seal
from tests.syncing.copies import batches, grow, rebuilt, record


def alarm(cli, home, db, *options):
    """The messages of a sync that must find the home tampered with."""
    result = cli.json("sync", home.name, "--db", db, *options)
    assert (result.code, set(result.codes)) == (1, {"tampered"}), result.text
    return " ".join(each["message"] for each in result.data["findings"])


def flipped(data):
    middle = len(data) // 2
    return data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]


def test_a_damaged_pack_is_written_anew_by_a_copy_that_read_it(cli, home):
    first, _ = grow(cli, home, "whole.db", "1.0", "2.0")
    home.change({first: flipped(home.files()[first])})
    for _ in range(2):
        assert f"{first} in {home.name} is damaged" in alarm(cli, home, "new.db")
    assert "without --pull writes it anew" in alarm(cli, home, "whole.db", "--pull")
    assert "has written it anew" in alarm(cli, home, "whole.db")
    for db in ("whole.db", "new.db"):
        assert cli.ok("sync", home.name, "--db", db)["pushed"] == 0
    assert batches("new.db") == batches("whole.db") == rebuilt(cli, home)


def test_a_lost_pack_that_others_cite_is_put_back(cli, home):
    first, _ = grow(cli, home, "whole.db", "1.0", "2.0")
    home.change({first: None})
    record(cli, "new.db", "3.0")
    for _ in range(2):
        assert "its other batches cite" in alarm(cli, home, "new.db")
    assert "without --pull puts it back" in alarm(cli, home, "whole.db", "--pull")
    assert "has put it back" in alarm(cli, home, "whole.db")
    cli.ok("sync", home.name, "--db", "whole.db")
    assert len(rebuilt(cli, home)) == cli.ok("sync", home.name, "--db", "new.db")["batches"] == 3


def test_only_a_copy_that_saw_more_can_tell_that_a_home_was_rewound(cli, home):
    _, last = grow(cli, home, "writer.db", "1.0", "2.0")
    cli.ok("sync", home.name, "--pull", "--db", "reader.db")
    home.change({last: None})
    assert len(rebuilt(cli, home)) == 1
    assert f"this copy saw in {last}" in alarm(cli, home, "writer.db", "--pull")
    assert "has put it back" in alarm(cli, home, "reader.db")
    cli.ok("sync", home.name, "--db", "writer.db")
    assert len(rebuilt(cli, home)) == 2


def test_a_home_that_has_vanished_is_a_loss(cli, folder):
    grow(cli, folder, "ledger.db", "1.0", "2.0")
    shutil.rmtree(folder.folder)
    alarm(cli, folder, "ledger.db", "--pull")
    alarm(cli, folder, "ledger.db")
    cli.ok("sync", folder.name)
    assert rebuilt(cli, folder) == batches("ledger.db")


@pytest.mark.parametrize("mender", ["ledger.db", "merged.db"])
@pytest.mark.parametrize("fate", [None, b""])
def test_each_single_part_is_missed_and_mended(cli, folder, monkeypatch, mender, fate):
    """Also lists whose batch is still there, and also by a copy that never saw the home."""
    monkeypatch.setattr(packs, "FULL_STREAM", 1)
    record(cli, "ledger.db", "1.0")
    cli.ok("check", "demo@1.0", "--at", "dist-1.0")
    cli.ok("sync", folder.name)
    files = folder.files()
    record(cli, "ledger.db", "2.0")
    cli.ok("sync", folder.name)
    assert len(files) >= 5
    for path in files:
        Path("merged.db").unlink(missing_ok=True)
        cli.ok("merge", "ledger.db", "--db", "merged.db")
        folder.change({path: fate})
        alarm(cli, folder, "new.db", "--pull")
        alarm(cli, folder, mender)
        assert rebuilt(cli, folder) == batches("ledger.db")
        Path("new.db").unlink(missing_ok=True)


def test_a_damaged_pack_that_no_copy_has_can_be_given_up(cli, folder):
    grow(cli, folder, "ledger.db", "1.0")
    [path] = grow(cli, folder, "gone.db", "2.0")
    folder.change({path: b"rot"})
    assert "delete the file" in alarm(cli, folder, "ledger.db")
    folder.change({path: None})
    assert cli.ok("sync", folder.name)["batches"] == 1


def test_history_that_no_copy_has_is_left_behind_in_a_new_home(cli, folder):
    grow(cli, folder, "gone.db", "1.0")
    cli.ok("sync", folder.name)
    path, _ = grow(cli, folder, "gone.db", "2.0", "3.0")
    folder.change({path: None})
    assert "a new home" in alarm(cli, folder, "ledger.db")
    assert cli.ok("sync", "new-home")["pushed"] == 1


def test_a_pack_under_another_name_is_not_passed_over(cli, folder):
    [path] = grow(cli, folder, "a.db", "1.0")
    folder.change({path: None, f"{path}.bak": folder.files()[path]})
    assert "Give it its name back" in alarm(cli, folder, "new.db")


def test_packs_may_be_joined_and_compressed_again(cli, folder):
    paths = grow(cli, folder, "ledger.db", "1.0", "2.0")
    files = folder.files()
    joined = packs.one_pack(
        part for path in paths for part in packs.read_pack(files[path], Path(path).name[:64])
    )
    folder.change({**dict.fromkeys(paths), pack_path(joined.digest): joined.data})
    assert cli.ok("sync", folder.name)["pushed"] == 0
    folder.change(
        {pack_path(joined.digest): packs.zstd.compress(packs.zstd.decompress(joined.data), 1)}
    )
    assert cli.ok("sync", folder.name)["pushed"] == 0


def test_a_newer_format_is_no_damage(cli, folder):
    header = seal("collect", []).header.replace(b'"format":2', b'"format":99')
    pack = packs.one_pack([Batch(header, [])])
    folder.change({pack_path(pack.digest): pack.data})
    result = cli("sync", folder.name)
    assert (result.code, "Upgrade release-ledger" in result.err) == (2, True)


@pytest.mark.parametrize("spoil", [lambda data: b"", lambda data: data.replace(b"1.0", b"1.1")])
def test_a_damaged_database_in_the_home_is_an_alarm(cli, folder, spoil):
    record(cli, "old.db", "1.0")
    folder.change({"ledger.db": spoil(Path("old.db").read_bytes())})
    assert "Restore it from a copy" in alarm(cli, folder, "ledger.db")


def test_a_database_that_was_replaced_by_an_older_one_is_a_loss(cli, folder):
    record(cli, folder.folder / "ledger.db", "1.0")
    older = folder.files()
    record(cli, folder.folder / "ledger.db", "2.0")
    cli.ok("sync", folder.name, "--pull")
    folder.change(older)
    for options in (["--pull"], ["--pull"], []):
        alarm(cli, folder, "ledger.db", *options)
    cli.ok("sync", folder.name)
    assert len(rebuilt(cli, folder)) == 2


def test_a_damaged_copy_spreads_nothing(cli, folder):
    record(cli, "ledger.db", "1.0")
    db = Path("ledger.db")
    db.write_bytes(db.read_bytes().replace(b'"measured":true', b'"measured":null'))
    assert "ledger audit" in alarm(cli, folder, "ledger.db")
    assert folder.files() == {}


def test_a_pack_that_a_listing_just_missed_is_no_loss(cli, folder, monkeypatch):
    first, _ = grow(cli, folder, "a.db", "1.0", "2.0")
    files, missed = FolderHome.files, [first]

    def overtaken_once(home):
        absent = missed.pop() if missed else None
        return [file for file in files(home) if file.path != absent]

    monkeypatch.setattr(FolderHome, "files", overtaken_once)
    assert rebuilt(cli, folder) == batches("a.db")


def test_a_list_of_the_wrong_kind_names_its_pack(cli, folder):
    members = ItemList([b'{"name":1}'])
    entry = {"kind": "archive", "sha256": "0" * 64, "complete": True, "list": members.id}
    pack = packs.one_pack([members, seal("collect", [entry])])
    folder.change({pack_path(pack.digest): pack.data})
    assert pack.digest in alarm(cli, folder, "ledger.db")
