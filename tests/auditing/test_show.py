"""`ledger show`: the story of a file, a digest or a name."""

import hashlib
import shutil
from pathlib import Path

import pytest

from ledger.store import search
from tests.store.ledgers import COMMIT, LINUX, MODULE, OLD, WINDOWS, wheel
from tests.support.commands import write_files

SHA256 = hashlib.sha256(wheel(LINUX)).hexdigest()
SHA512 = hashlib.sha512(wheel(LINUX)).hexdigest()


def stories(data):
    return [(each["name"], each["state"]) for each in data["artifacts"]]


def test_a_file_a_digest_and_a_prefix_tell_one_story(past):
    shutil.copy(f"dist/{LINUX}", "mystery")
    (story,) = past.ok("show", "mystery")["artifacts"]
    assert (story["name"], story["build"]["commit"]) == (LINUX, COMMIT)
    assert [each["superseded"] for each in story["signatures"]] == [True, False]
    assert [each["outcome"] for each in story["checks"]].count("mismatch") == 2
    for subject in (SHA256, f"sha256:{SHA256}", SHA256[:6].upper(), SHA512, f"sha512:{SHA512[:9]}"):
        assert past.ok("show", subject)["artifacts"] == [story]
    text = past("show", "mystery").out
    for fact in ("run 77 attempt 2 job wheels", "since superseded", "mismatch at", "2 times"):
        assert fact in text


def test_a_name_has_all_its_contents_oldest_first(past):
    assert stories(past.ok("show", LINUX)) == [(LINUX, "superseded"), (LINUX, "current")]
    text = past("show", OLD).out
    assert "by ada: crashes" in text
    assert "no release has this artifact today" in text


def test_a_name_is_found_in_any_folder(past):
    write_files("tree", {"linux/tool": b"tool"})
    past.ok("collect", "tree", "--release", "tool@1")
    assert stories(past.ok("show", "tool")) == [("linux/tool", "current")]


def test_a_member_is_found_by_file_digest_path_and_name(past):
    Path("snippet").write_bytes(MODULE)
    for subject in ("snippet", hashlib.sha256(MODULE).hexdigest()[:10], "demo/core.py", "core.py"):
        members = past.ok("show", subject)["members"]
        today = [(m["path"], m["artifact"]) for m in members if m["state"] == "current"]
        assert today == [("demo/core.py", LINUX), ("demo/core.py", WINDOWS)]


def test_a_list_of_members_that_is_cut_short_says_so(past, monkeypatch):
    monkeypatch.setattr(search, "MAX_MEMBERSHIPS", 2)
    assert "only 2 members" in past("show", "core.py").out


@pytest.mark.parametrize(
    "subject", ["nothing", "", "%", "f" * 64, f"md5:{SHA256[:8]}", f"sha256:{SHA512[:12]}"]
)
def test_what_is_unknown_is_never_ok(past, subject):
    run = past.json("show", subject)
    assert (run.code, run.codes) == (1, ["missing"])


def test_an_unknown_an_altered_and_a_swapped_file(past):
    assert past.json("show", "west/demo-1.0.exe").codes == ["unexpected"]
    assert past.json("show", f"west/{WINDOWS}").codes == ["mismatch"]
    shutil.copy(f"dist/{LINUX}", f"west/{WINDOWS}")
    swapped = past.json("show", f"west/{WINDOWS}")
    assert (swapped.codes, stories(swapped.data)) == (["mismatch"], [(LINUX, "current")])


@pytest.mark.parametrize(("algorithm", "code"), [("sha512", 0), ("md5", 3)])
def test_a_file_known_by_a_claim_alone(cli, algorithm, code):
    digest = hashlib.new(algorithm, b"data").hexdigest()
    write_files(".", {"file": b"data", "sums": f"{algorithm.upper()} (file) = {digest}\n".encode()})
    cli("import", "sums", "--release", "a@1")
    run = cli.json("show", "file")
    assert (run.code, stories(run.data)) == (code, [("file", "current")])
