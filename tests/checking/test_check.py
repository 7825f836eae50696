"""Locations, explanations, `--wait`, `--all`, `--shard` and interrupts."""

import hashlib
import io
import json
import signal
import subprocess
import sys
import threading
import zipfile
from pathlib import Path

import pytest

from tests.support.archives import zip_bytes
from tests.support.commands import LEDGER, write_files
from tests.support.server import Answer, Server, in_turn, static


def outcomes(cli):
    return [row["outcome"] for row in cli.rows("select outcome from latest_checks order by name")]


def test_a_folder_gives_each_finding_once(cli, built):
    first, second, third = built
    served = {first: built[first][:-1] + b"!", "moved/a.whl": built[second], "new.txt": b"new"}
    result = cli.json("check", "demo@1.0", "--at", write_files("mirror", served))
    assert result.findings == [
        ("mismatch", first),
        ("missing", third),
        ("renamed", second),
        ("unexpected", "new.txt"),
    ]
    assert outcomes(cli) == ["mismatch", "renamed", "missing", "unexpected"]


@pytest.mark.parametrize("location", ["/demo/1.0/", "/{project}/{version}/{name}"])
def test_awkward_names_reach_a_web_host(cli, location):
    files = {"a b#1?.txt": b"1", "sub/ü+%41.txt": b"2", "empty": b""}
    files = {
        name.replace("?", "") if sys.platform == "win32" else name: files[name] for name in files
    }
    cli.ok("collect", write_files("dist", files), "--release", "demo@1.0")
    with Server(static({f"demo/1.0/{name}": body for name, body in files.items()})) as host:
        assert (
            cli.ok("check", "demo@1.0", "--at", host.url + location)["locations"][0]["matched"] == 3
        )


def test_collected_urls_are_the_default_location(cli, wheels):
    first, *_ = wheels
    with Server(static(wheels)) as host:
        cli.ok("collect", *(f"{host.url}/{name}" for name in wheels))
        cli.ok("check", "demo@1.0")
        del wheels[first]
        assert cli.json("check", "demo@1.0").findings == [("missing", first)]
        assert cli.json("collect", f"{host.url}/{first}").code == 2


def test_an_artifact_with_no_known_location_is_unchecked(cli, built):
    with Server(static(built)) as host:
        cli.ok("collect", f"{host.url}/{min(built)}")
        result = cli.json("check", "demo@1.0")
    assert (result.code, result.codes) == (3, ["unchecked"])
    assert max(built) in result.data["findings"][0]["message"]


def test_locations_that_differ_in_their_query_are_not_taken_for_one(cli, built):
    with Server(static(built)) as host:
        result = cli("check", "demo@1.0", *(f"--at={host.url}/?ref={ref}" for ref in "ab"))
    assert (result.code, host.requests) == (2, [])
    assert "differ only in their query" in result.err


def test_a_location_at_which_nothing_belongs_proves_nothing(cli, built):
    Path("ledger.toml").write_text('[location.debs]\nsource = "dist"\ninclude = ["*.deb"]\n')
    assert cli.json("check", "demo@1.0").codes == ["unchecked"]


def test_a_withdrawn_file_that_is_still_served(cli, built):
    cli.ok("withdraw", "demo@1.0", min(built), "--reason", "it crashes")
    result = cli.json("check", "demo@1.0", "--at", "dist")
    assert result.findings == [("unexpected", min(built))]
    assert "it crashes" in result.out


def test_missing_says_when_it_was_last_seen_and_where_it_still_matches(cli, built):
    both = ("check", "demo@1.0", "--at", write_files("mirror", built), "--at", "dist")
    cli.ok(*both)
    Path("mirror", min(built)).unlink()
    [finding] = cli.json(*both).data["findings"]
    assert "Last seen here at 2" in finding["message"]
    assert "still matches at dist/" in finding["message"]


def test_a_repackaged_wheel_is_explained_and_stays_a_mismatch(cli, built):
    first, *_ = built
    with zipfile.ZipFile(io.BytesIO(built[first])) as wheel:
        members = {name: wheel.read(name) for name in wheel.namelist()}
    with Server(static({**built, first: zip_bytes(members, zipfile.ZIP_STORED)})) as host:
        result = cli.json("check", "demo@1.0", "--at", f"{host.url}/")
    assert (result.code, result.findings) == (1, [("mismatch", first)])
    assert "repackaged" in result.out


def test_a_web_page_in_place_of_a_file_is_pointed_out(cli, built):
    with Server(lambda each: Answer(b"Log in", headers={"Content-Type": "text/html"})) as host:
        result = cli.json("check", "demo@1.0", "--at", f"{host.url}/")
    assert result.codes == ["mismatch"] * 3
    assert "a login or an error page" in result.out


@pytest.mark.parametrize(("served", "code"), [(b"built", "weak-digest"), (b"other", "mismatch")])
def test_a_weak_digest_can_refute_but_not_prove(cli, served, code):
    line = f"MD5 (a.bin) = {hashlib.md5(b'built').hexdigest()}\n"
    cli.ok("import", "-", "--release", "demo@1", stdin=line.encode())
    mirror = write_files("mirror", {"a.bin": served})
    assert cli.json("check", "demo@1", "--at", mirror).codes == [code]
    assert not cli.ok("list", "demo@1")["artifacts"][0]["measured"]


def test_wait_rides_out_a_delay_and_asks_only_for_what_was_absent(cli, built):
    with Server(in_turn(Answer(status=404), static(built))) as host:
        result = cli.json("check", "demo@1.0", "--at", f"{host.url}/", "--wait", "1m")
    assert (result.code, len(host.requests)) == (0, 4)
    assert "does not serve everything yet" in result.err
    assert cli.rows("select outcome from checks") == [{"outcome": "ok"}] * 3


def test_wait_rides_out_a_release_that_is_not_there_yet(cli, github, built):
    release = github.add_release("octo/demo", "v0", built)

    def publish_after_the_first_search(incoming):
        if incoming.query.get("per_page") == "1":
            release.tag, release.draft = "v1.0", False
        elif incoming.path.endswith("/releases"):
            return Answer(b"[]")
        return None

    github.intercept = publish_after_the_first_search
    result = cli.json("check", "demo@1.0", "--at", "gh-release:octo/demo@v1.0", "--wait", "1m")
    assert result.code == 0
    assert "does not serve everything yet" in result.err


def test_wait_ends_and_does_not_wait_for_other_bytes(cli, built):
    first, *_ = built
    Path("dist", first).write_bytes(b"other")
    result = cli.json("check", "demo@1.0", "--at", "dist", "--wait", "1h")
    assert (result.codes, result.err) == (["mismatch"], "")
    Path("dist", first).unlink()
    assert cli.json("check", "demo@1.0", "--at", "dist", "--wait", "0.2s").codes == ["missing"]


def test_all_checks_each_release_at_its_own_place(cli):
    for version in ("1", "2", "abcdef0"):
        cli.ok(
            "collect", write_files(version, {"a": version.encode()}), "--release", f"x@{version}"
        )
    assert cli.json("check", "--all").codes == ["unchecked"]
    Path("ledger.toml").write_text('[location.mirror]\nsource = "{version}"\n')
    assert [each["matched"] for each in cli.ok("check", "--all")["locations"]] == [1, 1]
    Path("2/a").write_bytes(b"1")
    result = cli.json("check", "--all")
    assert result.codes == ["mismatch"]
    assert "the bytes of a in x@1" in result.out


def test_all_goes_on_past_a_release_that_a_location_cannot_spell(cli, github):
    for version in ("1 beta", "2"):
        cli.ok("collect", write_files("dist", {"a": b"a"}), "--release", f"x@{version}")
    github.add_release("octo/demo", "v2", {"a": b"a"})
    result = cli.json("check", "--all", "--at", "gh-release:octo/demo@v{version}")
    assert (result.codes, outcomes(cli)) == (["unchecked"], ["ok"])


def test_shards_cover_everything_once_through_receipts(cli, built):
    Path("dist", min(built)).rename("dist/renamed.whl")
    Path("dist/new.txt").write_bytes(b"new")
    before = Path("ledger.db").read_bytes()
    for share in ("1/2", "2/2"):
        cli("check", "demo@1.0", "--at", "dist", "--shard", share, "--receipt", "receipts")
    assert Path("ledger.db").read_bytes() == before
    cli.ok("merge", "receipts")
    assert outcomes(cli) == ["renamed", "ok", "ok", "unexpected"]
    assert len(cli.rows("select * from checks")) == 4


def test_an_empty_shard_proves_nothing(cli, built):
    codes = [cli("check", "demo@1.0", "--at", "dist", "--shard", f"{n}/4").code for n in "1234"]
    assert sorted(codes) == [0, 0, 0, 3]
    assert cli("check", "demo@1.0", "--at", "dist", "--shard", "0/4").code == 2


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signals")
@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_keeps_the_finished_checks(cli, built, interrupt):
    asked, over = threading.Event(), threading.Event()

    def stall(incoming):
        asked.set()
        over.wait(60)
        return Answer(status=500)

    with Server(static(built)) as quick, Server(stall) as stalled:
        places = [f"--at={host.url}/" for host in (quick, stalled)]
        with subprocess.Popen(
            [*LEDGER, "check", "demo@1.0", *places, "--timeout", "10m", "--json"],
            stdout=subprocess.PIPE,
            # A shell's background job inherits an ignored SIGINT.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process:
            assert asked.wait(60)
            process.send_signal(interrupt)
            output = process.communicate(timeout=30)[0]
        over.set()
    assert (process.returncode, json.loads(output)["ok"]) == (130, False)
    assert outcomes(cli) == ["ok"] * 3
    cli.ok("audit")
