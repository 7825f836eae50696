"""What format 1 wrote still opens whole. These files are never regenerated."""

import os
import shutil
from pathlib import Path

import pytest

from tests.store.ledgers import query
from tests.support.releases import DEMO, LINUX, WINDOWS, wheel_name

NAMES = [wheel_name(LINUX), wheel_name(WINDOWS), "résumé.txt"]
TRUST = ("--key", "signer.pub")


@pytest.fixture(autouse=True)
def format_1(cli):
    shutil.copytree(Path(__file__).parents[1] / "fixtures" / "format-1", ".", dirs_exist_ok=True)


def test_the_ledger_is_read_whole_and_left_as_it_is(cli):
    before = Path("ledger.db").read_bytes()
    assert cli.ok("audit", "--against", "signed", *TRUST)["newer_batches"] == 1
    assert [each["name"] for each in cli.ok("list", DEMO)["artifacts"]] == NAMES
    assert [each["reason"] for each in cli.ok("checklist", DEMO, "--until", "sign")["waived"]] == [
        "no runner"
    ]
    rows = {
        "artifacts": 4,
        "releases": 2,
        "digests": 7,
        "builds": 3,
        "build_inputs": 1,
        "members": 12,
        "checks": 7,
        "latest_checks": 3,
        "conflicts": 0,
        "withdrawals": 1,
        "waivers": 1,
        "manifests": 2,
        "records where state = 'superseded'": 1,
    }
    assert {view: len(cli.rows(f"select * from {view}")) for view in rows} == rows
    assert Path("ledger.db").read_bytes() == before


def test_the_ledger_takes_the_receipt_and_goes_on(cli):
    assert cli.ok("merge", "receipts")["releases"] == ["demo@1.1"]
    assert len(cli.ok("diff", DEMO, "demo@1.1", "--no-fetch")["pairs"]) == 2
    cli.ok("check", DEMO, "--at", "dist")
    cli.ok("audit", "--against", "signed", *TRUST)
    cli.ok("merge", "ledger.db", "--db", "copy.db")
    cli.ok("audit", "--against", "signed", *TRUST, "--db", "copy.db")


def test_the_export_verifies_and_rebuilds_its_release(cli):
    assert cli.ok("verify", "signed", "dist", "--complete", *TRUST)["seen"] == 3
    rebuilt = cli.ok("import", "signed", *TRUST, "--db", "new.db")
    assert [each["name"] for each in rebuilt["artifacts"]] == NAMES


def test_the_new_views_answer_as_the_checklist_does_before_and_after_the_first_write(cli):
    def answers():
        steps = cli.json("checklist", DEMO).data["steps"]
        status = cli.rows("select step, state from status where version = '1.0'")
        assert [e["state"] == "passed" for e in status] == [each["ok"] for each in steps]
        return status, cli.rows("select * from checks"), cli.rows("select * from members")

    os.remove("ledger.toml")
    before = answers()
    cli.ok("collect", "signer.pub", "--release", "other@1")
    assert (query("pragma user_version"), answers()) == ([(2,)], before)
