"""Does a manifest cover today's artifacts, and does every location serve them?"""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.commands import write_files
from tests.support.releases import (
    DEMO,
    LINUX,
    MATRIX,
    WINDOWS,
    configure,
    sign,
    wheel_name,
    write_wheels,
)
from tests.support.server import Server, static

WHEEL = wheel_name(LINUX)
MIRROR = MATRIX + '[location.main]\nsource = "mirror"\n'


@pytest.fixture(autouse=True)
def signed_release(cli):
    configure(MIRROR)
    cli.ok("collect", write_wheels("dist"))
    assert sign(cli).code == 0
    write_wheels("mirror")


def codes(cli):
    return cli.json("checklist", DEMO).codes


def check(cli, *options, at="mirror"):
    return cli.json("check", DEMO, "--at", at, *options)


def test_a_release_passes_once_it_is_checked_and_nothing_is_written(cli):
    assert (cli("checklist", DEMO).code, codes(cli)) == (3, ["unchecked"])
    check(cli)
    before = Path("ledger.db").read_bytes()
    steps = cli.ok("checklist", DEMO)["steps"]
    assert [(step["ok"], step["next"]) for step in steps] == [(True, None)] * 3
    assert steps[2]["summary"].startswith("main: 2 of 2 match, ")
    assert steps[2]["summary"].endswith(" ago")
    assert Path("ledger.db").read_bytes() == before


def test_replacing_a_signed_artifact_takes_a_superseding_manifest_and_a_check(cli):
    check(cli)
    cli.ok("withdraw", DEMO, WHEEL, "--reason", "crashes")
    assert "unsigned" in codes(cli)
    cli.ok("collect", write_wheels("dist", [LINUX], code=b"fixed"))
    assert codes(cli) == ["unchecked", "unsigned"]
    write_wheels("mirror", [LINUX], code=b"fixed")
    assert check(cli).code == 0
    assert "--supersede" in sign(cli).data["error"]
    assert codes(cli) == ["unsigned"]
    assert sign(cli, "--supersede", "a crash was fixed").code == 0
    assert codes(cli) == []
    manifest = json.loads(Path("signed/manifest.json").read_bytes())
    assert manifest["withdrawals"][0]["reason"] == "crashes"
    assert manifest["supersedes"][0]["reason"] == "a crash was fixed"


def test_a_manifest_from_another_ledger_does_not_supersede(cli):
    write_wheels("dist", [LINUX], code=b"other")
    cli.ok("collect", "dist", "--db", "other.db")
    assert sign(cli, "--db", "other.db").code == 0
    cli.ok("withdraw", DEMO, WHEEL, "--reason", "crashes")
    cli.ok("merge", "other.db")
    assert cli.json("checklist", DEMO, "--until", "sign").codes == ["unsigned"]


def test_ignoring_or_adding_a_file_unsigns(cli):
    configure('[project.demo]\nignore = ["*win*"]')
    assert "unsigned" in codes(cli)
    configure("")
    cli.ok("collect", write_files("more", {"notes.txt": b"x"}), "--release", DEMO)
    assert "unsigned" in codes(cli)


@pytest.mark.parametrize(
    ("code", "damage"),
    [
        ("mismatch", lambda wheel: wheel.write_bytes(b"other")),
        ("missing", lambda wheel: wheel.unlink()),
        ("renamed", lambda wheel: wheel.rename("mirror/other.whl")),
        ("unexpected", lambda wheel: wheel.with_name("extra").write_bytes(b"x")),
    ],
)
def test_the_latest_check_decides(cli, code, damage):
    check(cli)
    damage(Path("mirror", WHEEL))
    check(cli)
    assert codes(cli) == [code]
    shutil.rmtree("mirror")
    check(cli, at=write_wheels("mirror"))
    assert codes(cli) == []


def test_a_good_location_does_not_hide_a_bad_one(cli):
    configure(MIRROR + '[location.second]\nsource = "second"')
    write_wheels("second", [LINUX])
    cli("check", DEMO)
    assert codes(cli) == ["missing"]


def test_a_check_elsewhere_does_not_stand_for_a_configured_location(cli):
    check(cli, at="dist")
    assert codes(cli) == ["unchecked"]
    cli.ok("check", DEMO)
    assert codes(cli) == []


def test_a_location_that_includes_nothing_proves_nothing(cli):
    configure(f'{MIRROR}include = ["*.exe"]')
    cli("check", DEMO)
    assert codes(cli) == ["unchecked"] * 2


def test_single_files_must_add_up_to_the_release(cli):
    configure(MATRIX)
    with Server(static({p.name: p.read_bytes() for p in Path("dist").iterdir()})) as host:
        check(cli, at=f"{host.url}/{WHEEL}")
        assert codes(cli) == ["unchecked"]
        check(cli, at=f"{host.url}/{wheel_name(WINDOWS)}")
    assert codes(cli) == []


def test_every_shard_must_be_merged(cli):
    receipts = [check(cli, "--shard", f"{n}/2", "--receipt", "r").data["receipts"] for n in (1, 2)]
    cli.ok("merge", *receipts[0])
    assert codes(cli) == ["unchecked"]
    cli.ok("merge", *receipts[1])
    assert codes(cli) == []


def test_an_old_pass_merged_late_does_not_hide_a_failure(cli):
    check(cli, "--receipt", "old")
    Path("mirror", WHEEL).write_bytes(b"other")
    check(cli)
    cli.ok("merge", "old")
    assert codes(cli) == ["mismatch"]


def test_waivers_cannot_pass_a_location_that_serves_nothing(cli):
    Path("mirror", WHEEL).unlink()
    waive = ("waive", DEMO, "missing", "--name", "*", "--reason", "over the host's quota")
    check(cli)
    cli.ok(*waive)
    assert cli.ok("checklist", DEMO)["waived"][0]["name"] == WHEEL
    Path("mirror", wheel_name(WINDOWS)).unlink()
    check(cli)
    cli.ok(*waive)
    assert codes(cli) == ["unchecked"]


def test_a_withdrawn_file_must_leave_the_location(cli):
    check(cli)
    cli.ok("withdraw", DEMO, WHEEL, "--reason", "crashes")
    cli.ok("waive", DEMO, "missing", "--variant", "os=linux", "--reason", "it crashed")
    sign(cli, "--supersede", "one wheel less")
    assert codes(cli) == ["unchecked"]
    check(cli)
    assert codes(cli) == ["unexpected"]
    Path("mirror", WHEEL).unlink()
    check(cli)
    assert codes(cli) == []


def test_waiting_rides_out_a_publishing_delay(cli):
    configure(MATRIX)
    serve = static({path.name: path.read_bytes() for path in Path("dist").iterdir()})
    with Server(
        lambda incoming: (serve if len(host.requests) > 2 else static({}))(incoming)
    ) as host:
        assert check(cli, "--wait", "30s", at=f"{host.url}/").code == 0
    assert codes(cli) == []
