import io
import random
import subprocess
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ledger.contents import patches
from ledger.contents.changes import compare_members
from ledger.contents.lines import find_edits
from ledger.contents.patches import with_patches
from ledger.contents.read import read_contents
from tests.support.archives import tar_bytes, zip_bytes


def diff_archives(old, new):
    changes = compare_members(read_contents(*old).members, read_contents(*new).members)
    return {change.path: change for change in with_patches(changes, old, new)}


def diff(old, new):
    return diff_archives(
        (io.BytesIO(zip_bytes(old)), "a.zip"), (io.BytesIO(tar_bytes(new)), "b.tgz")
    )


def counts(change):
    return change.lines_added, change.lines_removed


def numbered(numbers):
    return b"".join(b"%d\n" % number for number in numbers)


def test_the_cudnn_wheels(real_wheels):
    old, new = sorted((real_wheels / "cudnn").glob("*.whl"))
    with old.open("rb") as old_file, new.open("rb") as new_file:
        assert len(read_contents(new_file, new.name).members) == 22
        changes = diff_archives((old_file, old.name), (new_file, new.name))
    by_name = {path.rpartition("/")[2]: change for path, change in changes.items()}
    assert Counter(one.change for one in changes.values()) == {"changed": 15, "renamed": 3}
    assert counts(by_name["cudnn_graph.h"]) == (12, 7)
    assert counts(by_name["METADATA"]) == (1, 1)
    assert counts(by_name["libcudnn.so.9"]) == (None, None)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"a\nb\n", b"a\nb"),
        (b"a\nb", b"x\nb"),
        (b"a\r\nb\r\n", b"a\nb\r\n"),
        (b"a\rb\x0cc\n", b"a\rB\x0cc\n"),
        (b"", b"a\n"),
        (b"a\n", b""),
        (numbered(range(40)), numbered(n for n in range(42) if n not in (3, 10, 18, 30))),
    ],
)
def test_a_patch_is_what_diff_writes(old, new, program, tmp_path):
    (tmp_path / "old").write_bytes(old)
    (tmp_path / "new").write_bytes(new)
    command = [program("diff"), "-u", "-L", "a/f", "-L", "b/f", "old", "new"]
    expected = subprocess.run(command, cwd=tmp_path, capture_output=True).stdout.decode()
    change = diff({"f": old}, {"f": new})["f"]
    assert change.patch == expected
    marks = Counter(line[:1] for line in expected.split("\n")[2:])
    assert counts(change) == (marks["+"], marks["-"])


lines = st.lists(st.sampled_from([b"a", b"b", b"c", b"d"]), max_size=25)


@given(lines, lines)
def test_edits_are_right_and_as_few_as_can_be(old, new):
    edits, _ = find_edits(old, new, 10**6)
    result = list(old)
    for edit in reversed(edits):
        result[edit.old_start : edit.old_end] = new[edit.new_start : edit.new_end]
    assert result == new
    longest = [0] * (len(new) + 1)
    for line in old:
        above = list(longest)
        for at, other in enumerate(new):
            longest[at + 1] = above[at] + 1 if line == other else max(above[at + 1], longest[at])
    assert sum(edit.old_end - edit.old_start for edit in edits) == len(old) - longest[-1]


def test_added_and_removed_text_is_counted_and_binaries_are_not():
    changes = diff(
        {"gone": b"1\n2\n3", "bin": b"\0a", "late": b"a\n"},
        {"new": b"1\n", "bin": b"\0bc", "late": b"a\n" * 9000 + b"\0"},
    )
    assert (counts(changes["gone"]), counts(changes["new"])) == ((0, 3), (1, 0))
    assert counts(changes["bin"]) == counts(changes["late"]) == (None, None)
    assert (changes["bin"].new_size, changes["bin"].note) == (3, None)


def test_text_that_is_not_utf8_is_escaped():
    assert diff({"f": b"caf\xe9\n"}, {"f": b"x\n"})["f"].patch.endswith("-caf\\xe9\n+x\n")


def test_a_long_file_with_few_changes_or_no_common_line_is_compared():
    old = numbered(range(100_000))
    changes = diff(
        {"few": old, "all": old},
        {"few": old.replace(b"\n500\n", b"\n7\n"), "all": old.replace(b"\n", b"!\n")},
    )
    assert (counts(changes["few"]), counts(changes["all"])) == ((1, 1), (100_000, 100_000))


@pytest.mark.parametrize(
    ("limit", "value", "note"),
    [
        ("MAX_TEXT", 1000, "over the limit"),
        ("MAX_LINES", 1000, "1,000 lines"),
        ("MAX_STEPS", 1000, "1,000 steps"),
        ("MAX_TOTAL_TEXT", 1000, "one pair of archives"),
        ("MAX_TOTAL_STEPS", 5000, "one pair of archives"),
        ("MAX_TOTAL_PATCHES", 1000, "patch left out"),
    ],
)
def test_past_a_limit_a_note_says_so_and_small_files_go_on(limit, value, note, monkeypatch):
    monkeypatch.setattr(patches, limit, value)
    old, new = (numbered(random.Random(seed).choices(range(3), k=1100)) for seed in (1, 2))
    changes = diff({"big": old, "small": b"a\n"}, {"big": new, "small": b"b\n"})
    assert note in changes["big"].note
    assert changes["big"].patch is None
    assert counts(changes["small"]) == (1, 1)


def test_damage_becomes_a_note():
    old, new = zip_bytes({"f": b"a\n"}), zip_bytes({"f": b"b\n"})
    changes = compare_members(*(read_contents(io.BytesIO(z), "a.zip").members for z in (old, new)))
    (change,) = with_patches(changes, (io.BytesIO(old), "a.zip"), (io.BytesIO(new[:-1]), "a.zip"))
    assert "cut off" in change.note
