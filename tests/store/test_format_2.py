"""What format 2 wrote still opens whole. `scripts/make-fixture` made these files."""

import shutil
from pathlib import Path

import pytest

from tests.store.ledgers import AGAINST, RELEASE

ROWS = {
    "artifacts": 3,
    "members": 25,
    "checks": 13,
    "latest_checks": 5,
    "manifests": 2,
    "withdrawals": 2,
    "waivers": 2,
    "retirements": 0,
    "status": 6,
    "build_inputs": 2,
}


@pytest.fixture(autouse=True)
def format_2(cli):
    shutil.copytree(Path(__file__).parents[1] / "fixtures" / "format-2", ".", dirs_exist_ok=True)


def rows(cli, *options):
    return {view: len(cli.rows(f"select * from {view}", *options)) for view in ROWS}


def test_the_ledger_is_read_whole_and_left_as_it_is(cli):
    before = Path("ledger.db").read_bytes()
    cli.ok("audit", *AGAINST)
    cli.ok("checklist", RELEASE, "--until", "sign")
    assert {"mismatch", "unexpected"} <= set(cli.json("checklist", RELEASE).codes)
    assert (rows(cli), Path("ledger.db").read_bytes()) == (ROWS, before)


def test_the_home_rebuilds_it(cli):
    cli.ok("sync", "home", "--pull", "--db", "new.db")
    cli.ok("audit", *AGAINST, "--db", "new.db")
    assert rows(cli, "--db", "new.db") == ROWS
    assert cli.ok("sync", "home")["pushed"] == 0


def test_the_ledger_takes_the_receipts_and_goes_on(cli):
    assert cli.ok("merge", "receipts")["added"] == 2
    assert [each["name"] for each in cli.ok("list", "demo-tool@2.1")["artifacts"]] == ["résumé.txt"]
    assert rows(cli)["checks"] == ROWS["checks"] + 2
    cli.ok("audit", *AGAINST)
    assert cli.ok("verify", "signed", "dist", "--complete", "--key", "release.pub")["seen"] == 2
