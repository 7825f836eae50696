import hashlib
import json
import shutil
from pathlib import Path

import pytest

from tests.support.archives import tar_bytes, wheel_bytes, zip_bytes
from tests.support.commands import write_files
from tests.support.server import Answer, Server, static

RELEASES = ("demo@1.0", "demo@1.1")
OLD, NEW = "demo-1.0-py3-none-any.whl", "demo-1.1-py3-none-any.whl"
WHEELS = {OLD: wheel_bytes("demo", "1.0"), NEW: wheel_bytes("demo", "1.1")}
PATCH = '-__version__ = "1.0"\n+__version__ = "1.1"\n'
FORGED = wheel_bytes("demo", "1.1", files={"demo/__init__.py": b'__version__ = "6.6"\n'})


def wheels(version, *tags):
    return {f"demo-{version}-{tag}.whl": wheel_bytes("demo", version, tag) for tag in tags}


def collect(cli, version, files, *options):
    cli.ok("collect", write_files(version, files), "--release", f"demo@{version}", *options)


def collect_and_delete(cli, *options):
    for version, name in (("1.0", OLD), ("1.1", NEW)):
        collect(cli, version, {name: WHEELS[name]}, *options)
        shutil.rmtree(version)


def paired(data):
    return [(pair["old"], pair["new"]) for pair in data["pairs"]]


def index_of(files, claimed):
    """A package index that lists the digests of `claimed`, and serves `files`."""
    listed = [
        {"filename": name, "url": f"/{name}", "hashes": {"sha256": hashlib.sha256(b).hexdigest()}}
        for name, b in claimed.items()
    ]
    page = json.dumps({"meta": {"api-version": "1.0"}, "name": "demo", "files": listed}).encode()
    listing = Answer(page, headers={"Content-Type": "application/vnd.pypi.simple.v1+json"})
    return lambda asked: listing if asked.path == "/simple/demo/" else static(files)(asked)


@pytest.mark.parametrize(
    "sides", [RELEASES, ("1.0", "1.1"), ("demo@1.0", "1.1/*"), ("1.0", "demo@1.1")]
)
def test_artifacts_pair_by_variant_and_by_name_less_the_version(cli, sides):
    for version, tags in (
        ("1.0", ["cp312-cp312-manylinux2014_x86_64", "cp312-cp312-win_amd64", "cp39-cp39-win32"]),
        (
            "1.1",
            ["cp312-cp312-manylinux_2_28_x86_64", "cp312-cp312-win_amd64", "cp313-cp313-win32"],
        ),
    ):
        others = {
            f"demo-{version}.tar.gz": tar_bytes({f"demo-{version}/setup.py": b""}),
            f"notes-{version}.txt": version.encode(),
            "LICENSE": b"the same",
        }
        collect(cli, version, wheels(version, *tags) | others)
    data = cli.ok("diff", *sides)
    assert paired(data) == [
        ("LICENSE", "LICENSE"),
        (
            "demo-1.0-cp312-cp312-manylinux2014_x86_64.whl",
            "demo-1.1-cp312-cp312-manylinux_2_28_x86_64.whl",
        ),
        ("demo-1.0-cp312-cp312-win_amd64.whl", "demo-1.1-cp312-cp312-win_amd64.whl"),
        ("demo-1.0.tar.gz", "demo-1.1.tar.gz"),
        ("notes-1.0.txt", "notes-1.1.txt"),
    ]
    assert data["added"] == ["demo-1.1-cp313-cp313-win32.whl"]
    assert data["removed"] == ["demo-1.0-cp39-cp39-win32.whl"]
    assert [each["python"] for each in data["variants_gained"]] == ["3.13"]
    assert [each["python"] for each in data["variants_lost"]] == ["3.9"]
    text = cli("diff", *sides).out
    assert "4 changed, 1 added, 1 removed, 1 identical" in text and "variant lost: os=win" in text


def test_labels_tell_releases_apart_but_are_not_asked_of_a_source(cli):
    collect(cli, "1.0", {OLD: WHEELS[OLD]}, "--label", "flavor=cpu")
    collect(cli, "1.1", {NEW: WHEELS[NEW]}, "--label", "flavor=gpu")
    assert cli.ok("diff", *RELEASES)["variants_lost"][0]["flavor"] == "cpu"
    data = cli.ok("diff", "demo@1.0", "1.1")
    assert paired(data) == [(OLD, NEW)] and data["variants_lost"] == data["variants_gained"] == []
    assert cli("diff", "demo@1.0", f"1.0/{OLD}", "--exit-code").code == 0


def test_text_diffs_come_from_where_the_files_were_collected(cli):
    collect(cli, "1.0", {OLD: WHEELS[OLD]})
    collect(cli, "1.1", {NEW: WHEELS[NEW]})
    before = Path("ledger.db").read_bytes()
    assert PATCH in cli("diff", *RELEASES).out
    assert PATCH not in cli("diff", *RELEASES, "--no-fetch").out
    Path("1.1", NEW).write_bytes(FORGED)
    result = cli("diff", *RELEASES)
    assert result.code == 0 and "6.6" not in result.out and "no text diffs" in result.out
    assert Path("ledger.db").read_bytes() == before


@pytest.mark.parametrize("known_by", ["--at", "settings", "a check", "its origin"])
def test_text_diffs_are_fetched_from_a_known_location(cli, known_by):
    with Server(static(WHEELS)) as server:
        base, options = f"{server.url}/", []
        if known_by == "its origin":
            for name in WHEELS:
                cli.ok("collect", base + name)
        else:
            collect_and_delete(cli)
        if known_by == "--at":
            options = ["--at", base]
        elif known_by == "settings":
            Path("ledger.toml").write_text(f'[location.host]\nsource = "{base}"\n')
        elif known_by == "a check":
            cli.ok("check", "--all", "--at", base)
        server.requests.clear()
        assert "changed  demo/__init__.py" in cli("diff", *RELEASES, "--no-fetch").out
        assert cli("diff", "demo@1.0", "demo@1.0", "--exit-code", *options).code == 0
        assert server.requests == []
        assert PATCH in cli("diff", *RELEASES, *options).out


@pytest.mark.parametrize("options", [[], ["--no-contents"]])
def test_altered_bytes_are_named_and_never_used(cli, options):
    collect_and_delete(cli, *options)
    with Server(static(WHEELS | {NEW: FORGED})) as bad, Server(static(WHEELS)) as good:
        alone = cli("diff", *RELEASES, "--at", f"{bad.url}/")
        both = cli("diff", *RELEASES, "--at", f"{bad.url}/", "--at", f"{good.url}/")
    assert f"{NEW} at {bad.url}/ was not used" in alone.out
    assert '"6.6"' not in alone.out + both.out and "@@" not in alone.out
    assert (alone.code, both.code) == (3 if options else 0, 0) and PATCH in both.out


def test_repackaging_is_told_from_the_ledger_without_a_download(cli):
    files = [("a", b"1"), ("b", b"2")]
    collect(cli, "1.0", {"tool.zip": zip_bytes(files)})
    collect(cli, "1.1", {"tool.zip": zip_bytes(files[::-1])})
    shutil.rmtree("1.0")
    with Server(static({})) as server:
        assert cli.ok("diff", *RELEASES, "--at", f"{server.url}/")["pairs"][0]["repackaged"]
    assert server.requests == []


def test_unrecorded_members_are_not_established_unless_not_asked_for(cli):
    collect_and_delete(cli, "--no-contents")
    result = cli.json("diff", *RELEASES)
    assert (result.code, result.findings) == (3, [("unmeasured", OLD), ("unmeasured", NEW)])
    assert result.data["different"] and cli.ok("diff", *RELEASES, "--no-contents")["different"]


def test_equal_weak_digests_prove_neither_sameness_nor_a_difference(cli):
    Path("MD5SUMS").write_text(f"{hashlib.md5(b'x').hexdigest()}  tool.bin\n")
    for release in RELEASES:
        cli("import", "MD5SUMS", "--release", release)
    result = cli("diff", *RELEASES, "--exit-code")
    assert result.code == 3 and "0 identical, 1 not compared" in result.out
    assert "demo@1.0: 1 artifact only claimed" in result.out


def test_a_conflict_is_reported_once(cli):
    collect(cli, "1.0", {"tool.bin": b"1"})
    cli("collect", write_files("again", {"tool.bin": b"2"}), "--release", "demo@1.0")
    result = cli.json("diff", "demo@1.0", "demo@1.0")
    assert (result.code, result.findings) == (1, [("conflict", "tool.bin")])


def test_comparing_nothing_does_not_exit_0(cli):
    collect(cli, "1.0", {"tool.bin": b"1"})
    cli.ok("withdraw", "demo@1.0", "tool.bin", "--reason", "a mistake")
    assert cli("diff", "demo@1.0", "demo@1.0").code == 3


def test_two_hosted_sources_need_no_ledger(cli):
    with Server(index_of(WHEELS, WHEELS)) as server:
        index = ("--index-url", f"{server.url}/simple/")
        assert PATCH in cli("diff", "pypi:demo==1.0", "pypi:demo==1.1", *index).out
        assert PATCH in cli("diff", f"{server.url}/{OLD}", f"{server.url}/{NEW}").out
        assert "cannot be listed" in cli("diff", f"{server.url}/", f"{server.url}/").err
    assert list(Path().iterdir()) == []


def test_a_host_that_lists_the_right_digest_and_serves_other_bytes_is_a_mismatch(cli):
    collect_and_delete(cli)
    with Server(index_of({NEW: FORGED}, WHEELS)) as server:
        result = cli.json(
            "diff", "demo@1.1", "pypi:demo==1.1", "--index-url", f"{server.url}/simple/"
        )
    assert (result.code, result.codes) == (1, ["mismatch"])


def test_a_variant_is_lost_though_its_checksum_file_remains(cli):
    sidecar = {"tool-linux-amd64.sha256": b"x"}
    old = write_files("old", {"tool-linux-amd64": b"tool", **sidecar})
    result = cli.ok("diff", old, write_files("new", sidecar))
    assert result["variants_lost"] == [{"os": "linux", "arch": "x86_64"}]
