import os
import random
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support.archives import tar_bytes, wheel_bytes, wheel_files, zip_bytes
from tests.support.commands import write_files


def two(old, new, suffix=".zip"):
    write_files(".", {f"old{suffix}": old, f"new{suffix}": new})
    return f"old{suffix}", f"new{suffix}"


def members(data):
    (pair,) = data["pairs"]
    return {each["path"]: each for each in pair["members"]}


def lines(member):
    return member["lines_added"], member["lines_removed"]


def test_json_lists_each_kind_of_change_and_no_database_appears(cli):
    old = {"same": b"s", "text": b"a\nb\n", "gone": b"g\n", "here": b"moved", "bin": b"\0"}
    new = {"same": b"s", "text": b"a\nc\nd\n", "come": b"c\n", "there": b"moved", "bin": b"\0\0"}
    data = cli.ok("diff", *two(zip_bytes(old), zip_bytes(new)))
    assert (data["ok"], data["findings"], data["added"], data["removed"]) == (True, [], [], [])
    assert (data["pairs"][0]["old"], data["pairs"][0]["new"]) == ("old.zip", "new.zip")
    found = members(data)
    assert {path: each["change"] for path, each in found.items()} == {
        "bin": "changed",
        "come": "added",
        "gone": "removed",
        "text": "changed",
        "there": "renamed",
    }
    assert lines(found["text"]) == (2, 1) and "old_path" not in found["text"]
    assert found["there"]["old_path"] == "here"
    assert found["bin"] == {"path": "bin", "change": "changed", "old_size": 1, "new_size": 2}
    assert sorted(os.listdir()) == ["new.zip", "old.zip"]


def test_a_tarballs_top_folder_is_seen_through(cli):
    old = tar_bytes({"demo-1.0/a.py": b"1\n", "demo-1.0/b.py": b"b\n"})
    new = tar_bytes({"demo-1.1/a.py": b"2\n", "demo-1.1/b.py": b"b\n"}, "xz")
    found = members(cli.ok("diff", *two(old, new, ".tar.gz")))
    assert [(each["change"], each["old_path"]) for each in found.values()] == [
        ("changed", "demo-1.0/a.py"),
        ("renamed", "demo-1.0/b.py"),
    ]


def test_text_and_markdown(cli):
    name = "a|<b>.txt"
    sides = two(zip_bytes({name: b"```\nold\n"}), zip_bytes({name: b"```\nnew \x1b[2J\n"}))
    text = cli("diff", *sides).out
    assert "Members: 1 changed" in text and "@@ -1,2 +1,2 @@\n ```\n-old\n+new \\x1b[2J\n" in text
    markdown = cli("diff", *sides, "--format", "markdown").out
    assert "| changed | a\\|&lt;b&gt;.txt | +1 -1 |" in markdown and "\n````diff\n" in markdown
    assert "@@" not in cli("diff", *sides, "--no-patches").out
    assert members(cli.ok("diff", *sides, "--no-contents")) == {}


def test_only_exit_code_makes_a_difference_1(cli):
    old, new = two(zip_bytes({"a": b"1"}), zip_bytes({"a": b"2"}))
    assert cli("diff", old, new).code == 0
    assert cli("diff", old, new, "--exit-code").code == 1
    assert cli("diff", old, shutil.copy(old, "copy.zip"), "--exit-code").code == 0


def test_equal_members_are_repackaged_which_is_still_a_difference(cli):
    files = {"a": b"1" * 99, "b": b"2"}
    sides = two(zip_bytes(files), zip_bytes(files, zipfile.ZIP_STORED))
    (pair,) = cli.ok("diff", *sides)["pairs"]
    assert (pair["repackaged"], pair["identical"], pair["members"]) == (True, False, [])
    result = cli("diff", *sides, "--exit-code")
    assert result.code == 1 and "repackaged" in result.out


def test_a_cut_off_archive_is_a_finding_and_never_repackaged(cli):
    whole = tar_bytes({"a": random.Random(0).randbytes(9000)})
    result = cli.json("diff", *two(whole, whole[:-4], ".tgz"))
    assert (result.code, result.findings) == (1, [("bad-archive", "new.tgz")])
    assert not result.data["pairs"][0]["repackaged"]


def test_a_wheel_that_disagrees_with_its_record_is_compared_and_remarked_on(cli):
    name, edited = "demo-1.0-py3-none-any.whl", {"demo/__init__.py": b"edited\n"}
    write_files("a", {name: wheel_bytes("demo", "1.0")})
    write_files("b", {name: zip_bytes(wheel_files("demo", "1.0") | edited)})
    data = cli.ok("diff", f"a/{name}", f"b/{name}")
    assert list(members(data)) == ["demo/__init__.py"] and "RECORD" in data["notes"][0]


@pytest.mark.parametrize(
    ("old", "new", "sharp"),
    [(8000, 10000, True), (10000, 8000, True), (8000, 9999, False), (10, 900, False)],
)
def test_a_sharp_change_of_size(cli, old, new, sharp):
    sides = two(bytes(old), bytes(new), ".bin")
    assert cli.ok("diff", *sides)["pairs"][0]["sharp"] is sharp
    assert ("a sharp change" in cli("diff", *sides).out) is sharp


def test_huge_and_tangled_texts_are_listed_with_a_note(cli):
    rows = [b"%d\n" % n for n in range(20_000)]
    old = {"huge": b"a\n" * 9_000_000, "tangled": b"".join(rows), "small": b"1\n"}
    new = {"huge": b"b\n" * 9_000_000, "tangled": b"".join(reversed(rows)), "small": b"2\n"}
    found = members(cli.ok("diff", *two(zip_bytes(old), zip_bytes(new))))
    assert "16 MiB" in found["huge"]["note"] and "steps" in found["tangled"]["note"]
    assert lines(found["small"]) == (1, 1)


@pytest.mark.parametrize(
    "other", [["absent.zip"], ["demo@1.0"], ["empty"], ["new.zip", "--at", "."]]
)
def test_wrong_usage_creates_nothing(cli, other):
    old, _ = two(zip_bytes({}), zip_bytes({}))
    os.mkdir("empty")
    assert cli("diff", old, *other).code == 2
    assert not Path("ledger.db").exists()


def test_two_files_load_neither_the_store_nor_the_network(cli):
    two(zip_bytes({"a": b"1"}), zip_bytes({"a": b"2"}))
    script = "import sys, ledger; ledger.diff('old.zip', 'new.zip'); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "ledger.contents.patches" in loaded
    assert not loaded & {"sqlite3", "httpx", "urllib3", "rich", "ledger.core.settings.load"}


def test_the_cudnn_wheels_from_files_and_then_from_the_ledger_alone(cli, real_wheels):
    wheels = sorted(shutil.copytree(real_wheels / "cudnn", Path("dist")).iterdir())
    from_files = members(cli.ok("diff", *wheels))
    changes = [each["change"] for each in from_files.values()]
    assert (changes.count("changed"), changes.count("renamed"), len(changes)) == (15, 3, 18)
    assert lines(from_files["nvidia/cudnn_jit/include/cudnn_graph.h"]) == (12, 7)
    assert lines(from_files["nvidia_cudnn_jit_cu12-9.18.0.77.dist-info/METADATA"]) == (1, 1)
    for wheel in wheels:
        cli.ok("collect", wheel)
    assert cli.rows("SELECT count(*) AS n FROM members GROUP BY archive_sha256") == [{"n": 22}] * 2
    releases = [f"nvidia-cudnn-jit-cu12@{each}" for each in ("9.17.1.4", "9.18.0.77")]
    assert members(cli.ok("diff", *releases)) == from_files
    shutil.rmtree("dist")
    needing_bytes = ("lines_added", "lines_removed", "patch")
    assert members(cli.ok("diff", *releases)) == {
        path: {key: value for key, value in each.items() if key not in needing_bytes}
        for path, each in from_files.items()
    }
