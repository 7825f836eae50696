"""Waivers, withdrawals and retirements cover what they were given for, and no more."""

import json
from pathlib import Path

import pytest

from tests.support.commands import write_files
from tests.support.releases import (
    COMMIT,
    DEMO,
    LINUX,
    MACOS,
    MATRIX,
    OTHER_COMMIT,
    THREE,
    THREE_CELLS,
    WINDOWS,
    built,
    configure,
    days_ago,
    decide,
    github_job,
    named_command,
    sign,
    verdict,
    wheel_name,
    write_wheels,
)

WHEEL = wheel_name(WINDOWS)


def test_a_withdrawn_wheel_is_still_asked_for(cli, served, host):
    decide(cli, "withdraw", DEMO, WHEEL)
    decide(cli, "waive", DEMO, "missing", "--variant", "os=windows")
    sign(cli, "--supersede", "one less")
    assert cli.json("check", DEMO).findings == [("unexpected", WHEEL)]
    assert verdict(cli) == (1, "unexpected")
    decide(cli, "waive", DEMO, "unexpected", "--name", WHEEL)
    assert (cli("check", DEMO).code, verdict(cli)) == (0, (0,))
    host.files[WHEEL] = b"swapped"
    assert (cli("check", DEMO).code, verdict(cli)) == (1, (1, "mismatch"))
    del host.files[WHEEL]
    assert (cli("check", DEMO).code, verdict(cli)) == (0, (0,))
    gaps = cli.rows("gaps", "--release", DEMO)
    assert [(row["gap"], row["excused"]) for row in gaps] == [("withdrawn", "a test")]


def test_a_waiver_for_a_cell_ends_when_the_cell_is_built(cli, host):
    configure(THREE_CELLS + host.upload(write_wheels("dist", [LINUX, MACOS])).location())
    cli.ok("collect", "dist")
    decide(cli, "waive", DEMO, "missing", "--variant", "os=windows")
    cli.ok("collect", write_wheels("dist", THREE))
    sign(cli)
    assert (cli("check", DEMO).code, verdict(cli)) == (1, (1, "missing"))
    decide(cli, "withdraw", DEMO, WHEEL)
    assert built(cli) == (1, "missing")


def test_a_waiver_covers_one_host_until_the_file_is_there(cli, served, host, other_host):
    configure(THREE_CELLS + host.location() + other_host.upload().location("mirror"))
    del other_host.files[WHEEL]
    cli("check", DEMO)
    decide(cli, "waive", DEMO, "missing", "--name", WHEEL)
    assert (cli("check", DEMO).code, verdict(cli)) == (0, (0,))
    del host.files[WHEEL]
    assert [each["location"] for each in cli.json("check", DEMO).data["findings"]] == [host.base]
    host.upload(), other_host.upload()
    cli.ok("check", DEMO)
    del other_host.files[WHEEL]
    assert (cli("check", DEMO).code, verdict(cli)) == (1, (1, "missing"))


def test_a_waiver_for_a_stranger_covers_those_bytes(cli, signed):
    configure(THREE_CELLS + '[location.main]\nsource = "dist"')
    write_files("dist", {"notes.txt": b"notes"})
    cli.ok(*named_command(cli.json("check", DEMO).data["findings"][0]["message"]))
    cli.ok("check", DEMO)
    write_files("dist", {"notes.txt": b"other"})
    assert cli.json("check", DEMO).findings == [("unexpected", "notes.txt")]


@pytest.mark.parametrize("choice", [("--name", "*"), ("--variant", "os=windows"), ("--at", "main")])
def test_a_waiver_that_fits_no_finding_is_refused(cli, served, choice):
    before = Path("ledger.db").read_bytes()
    assert cli("waive", DEMO, "missing", *choice, "--reason", "just in case").code == 2
    assert Path("ledger.db").read_bytes() == before


def test_withdrawn_bytes_stay_out(cli, signed):
    decide(cli, "withdraw", DEMO, WHEEL)
    assert "--revoke" in cli("collect", "dist").out
    cli.ok("collect", "dist", "--receipt", "receipts", "--digest", "sha512")
    cli.ok("merge", "receipts")
    decide(cli, "waive", DEMO, "missing", "--variant", "os=windows")
    sign(cli, "--supersede", "one less")
    manifest = json.loads(Path("signed/manifest.json").read_bytes())
    assert WHEEL not in [each["name"] for each in manifest["artifacts"]]
    assert [each["name"] for each in manifest["withdrawals"]] == [WHEEL]


@pytest.mark.parametrize("choice", [("--commit", COMMIT[:8]), ("--run", "7")])
def test_one_command_withdraws_a_rebuilt_release_but_keeps_shared_bytes(cli, choice):
    configure(MATRIX + '[[project.demo.expect]]\nname = "notes.txt"')
    for run, commit in ((7, COMMIT), (8, OTHER_COMMIT)):
        with github_job(run=run, commit=commit):
            cli("collect", write_files(write_wheels("dist", code=b"%d" % run), {"notes.txt": b"x"}))
    assert "conflict" in built(cli)
    assert cli("withdraw", DEMO, "*", "--reason", "which?").code == 2
    assert len(decide(cli, "withdraw", DEMO, "*", *choice)["subjects"]) == 2
    assert built(cli, "--commit", OTHER_COMMIT) == (0,)
    decide(cli, "withdraw", DEMO, "*", *choice, "--revoke")
    assert "conflict" in built(cli)


def test_withdrawing_a_missing_file_closes_its_incident(cli, served, host):
    del host.files[WHEEL]
    cli("check", DEMO)
    assert [row["mended_at"] for row in cli.rows("incidents")] == [None]
    decide(cli, "withdraw", DEMO, WHEEL)
    assert [(bool(e["mended_at"]), e["ended_by"]) for e in cli.rows("incidents")] == [
        (True, "decision")
    ]


def test_a_retired_release_may_vanish_but_not_change(cli, served, host):
    decide(cli, "retire", DEMO)
    host.files = {WHEEL: b"swapped"}
    assert cli.json("check", "--all").findings == [("mismatch", WHEEL)]
    assert verdict(cli) == (1, "mismatch")
    host.files = {}
    assert {each["reason"] for each in cli.ok("check", "--all")["waived"]} == {"retired: a test"}
    with days_ago(-400):
        assert verdict(cli) == (0,)


def test_a_retired_host_is_not_visited_nor_owed_later_releases(cli, served, host, other_host):
    settings = (
        THREE_CELLS + host.location() + f'[location.old]\nsource = "{other_host.base}{{version}}/"'
    )
    configure(settings)
    decide(cli, "retire", "--at", "old")
    cli.ok("collect", write_wheels("next", THREE, version="1.1"))
    host.upload("next")
    cli.ok("check", "--all")
    assert other_host.requests == []
    decide(cli, "retire", "--at", "old", "--revoke")
    assert verdict(cli) == (3, "unchecked")


def test_retiring_the_only_host_publishes_nothing(cli, served):
    decide(cli, "retire", "--at", "main")
    assert verdict(cli) == (3, "unchecked")
    cli.ok(*named_command(cli.json("checklist", DEMO).data["findings"][0]["message"]))
    assert verdict(cli) == (0,)


@pytest.mark.parametrize(
    "arguments", [(), ("--at", "mian"), (DEMO, "--at", "https://example.org/"), (DEMO, "--revoke")]
)
def test_a_retirement_that_fits_nothing_is_refused(cli, served, arguments):
    assert cli("retire", *arguments, "--reason", "a slip").code == 2


@pytest.mark.parametrize(
    ("decision", "view"),
    [
        (("waive", DEMO, "missing", "--name", WHEEL), "waivers"),
        (("retire", DEMO), "retirements"),
        (("withdraw", DEMO, WHEEL), "withdrawals"),
    ],
)
def test_each_decision_can_be_revoked_and_stays_on_record(cli, served, host, decision, view):
    del host.files[WHEEL]
    cli("check", DEMO)
    at_host = "select name from findings where step = 'publish'"
    decide(cli, *decision, "--by", "Ann")
    assert (cli.rows(at_host), len(cli.rows(f"select * from {view}"))) == ([], 1)
    decide(cli, *decision, "--revoke", "--by", "Bob")
    assert (cli.rows(at_host), cli.rows(f"select * from {view}")) == ([{"name": WHEEL}], [])
    assert [row["who"] for row in cli.rows("decisions")][1:] == ["Ann", "Bob"]
    assert cli(*decision, "--revoke", "--reason", "again").code == 2


def test_a_waived_file_is_an_exception_to_agreement_and_fails_no_shard(cli, served, host):
    name = min(host.files)
    del host.files[name]
    cli.ok(*named_command(cli.json("check", DEMO).data["findings"][0]["message"]))
    assert [cli("check", DEMO, "--shard", f"{each}/3").code for each in (1, 2, 3)] == [0, 0, 0]
    first = cli.rows("agreement")[0]
    assert (first["name"], first["all_agree"]) == (name, 0)
    assert first["exceptions"] == f"waived missing at {host.base}"


def test_a_file_that_is_wrong_and_then_gone_is_not_offered_a_waiver(cli, served, host):
    name = min(host.files)
    host.files[name] = b"swapped"
    cli("check", DEMO)
    del host.files[name]
    checked = cli("check", DEMO)
    assert ("missing: " in checked.text, "ledger waive" in checked.text) == (True, False)
