import pytest
from hypothesis import given
from hypothesis import strategies as st

from ledger.contents.changes import VERSION_ONLY, MemberChange, compare_members
from ledger.core.meter import sha256_hex
from ledger.core.model import Member


def members(files, kind="file"):
    return [
        Member(path, len(text), kind, sha256_hex(text.encode())) for path, text in files.items()
    ]


def summary(old, new):
    changes = compare_members(members(old), members(new))
    return [(change.change, change.old_path, change.path) for change in changes]


def test_each_kind_of_change():
    old = members({"same": "1", "edited": "2", "gone": "3", "here": "4"})
    new = members({"same": "1", "edited": "22", "new": "5", "there": "4"})
    assert compare_members(old, new) == (
        MemberChange("edited", "changed", None, 1, 2),
        MemberChange("gone", "removed", None, 1, None),
        MemberChange("new", "added", None, None, 1),
        MemberChange("there", "renamed", "here", 1, 1),
    )


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("a-1.0.dist-info/METADATA", "a-2.0rc1+cu12.dist-info/METADATA"),
        ("My.App-1.dist-info/METADATA", "my_app-2.dist-info/METADATA"),
        ("a-1.0.data/scripts/run", "a-1.1.data/scripts/run"),
        ("a/_vendor/six-1.dist-info/RECORD", "a/_vendor/six-2.dist-info/RECORD"),
        ("a-1.0-py3.11.egg-info/PKG-INFO", "a-1.1-py3.11.egg-info/PKG-INFO"),
        ("a-1.0/setup.py", "a-1.1/setup.py"),
    ],
)
def test_versions_in_folders_are_seen_through(old, new):
    assert summary({old: "1", "x": ""}, {new: "2", "x": ""}) == [("changed", old, new)]
    (moved,) = compare_members(members({old: "", "x": ""}), members({new: "", "x": ""}))
    assert (moved.change, moved.note) == ("renamed", VERSION_ONLY)


def test_a_top_folder_may_be_named_after_a_commit():
    assert summary({"a-f00d/x": "1"}, {"a-beef/x": "2"}) == [("changed", "a-f00d/x", "a-beef/x")]


def test_other_projects_and_unrelated_empty_files_are_not_paired():
    changes = summary({"a-1.dist-info/M": "1", "x": ""}, {"b-1.dist-info/M": "2", "y": ""})
    assert [change for change, _, _ in changes] == ["removed", "added", "removed", "added"]


def test_a_rename_prefers_the_same_file_name():
    assert summary({"a/x": "1", "b/y": "1"}, {"c/y": "1", "d/x": "1"}) == [
        ("renamed", "b/y", "c/y"),
        ("renamed", "a/x", "d/x"),
    ]


def test_a_change_of_type_or_a_duplicate_is_a_difference():
    file = members({"a": "x"})
    (change,) = compare_members(file, members({"a": "x"}, "symlink"))
    assert change.note == "its type changed from file to symlink"
    assert [change.change for change in compare_members(file, file * 2)] == ["added"]


trees = st.dictionaries(
    st.sampled_from(["a", "b", "p-1/a", "p-2/a", "p-2/b", "p-1.data/a", "p-2.data/a"]),
    st.sampled_from(["", "1", "2"]),
)


@given(trees, trees)
def test_the_changes_turn_the_old_members_into_the_new(old, new):
    changes = compare_members(members(old), members(new))
    taken = {one.old_path or one.path for one in changes if one.change != "added"}
    result = {path: text for path, text in old.items() if path not in taken}
    for change in changes:
        if change.change != "removed":
            renamed = change.change == "renamed"
            result[change.path] = old[change.old_path] if renamed else new[change.path]
    assert result == new
    assert bool(changes) == (old != new)
    assert changes == compare_members(members(old)[::-1], members(new)[::-1])
