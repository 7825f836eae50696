"""Bad news stays, and history gives the order."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.support.commands import LEDGER
from tests.support.releases import (
    DEMO,
    THREE_CELLS,
    WINDOWS,
    configure,
    days_ago,
    decide,
    named_command,
    verdict,
    wheel_name,
    write_wheels,
)

WHEEL = wheel_name(WINDOWS)


def damage(host):
    host.files[WHEEL] = host.files[WHEEL][:-1] + b"!"


def test_a_slow_clock_does_not_hide_a_mismatch(cli, served, host):
    damage(host)
    with days_ago(2 / 1440):
        cli("check", DEMO)
    assert verdict(cli) == (1, "mismatch")


@pytest.mark.parametrize("is_damaged", [False, True])
def test_a_check_dated_next_year_hides_no_later_one(cli, served, host, is_damaged):
    with days_ago(-365):
        cli.ok("check", DEMO, "--receipt", "future")
    cli.ok("merge", "future")
    assert "clock" in cli("checklist", DEMO).out
    if is_damaged:
        damage(host)
    cli("check", DEMO)
    assert verdict(cli) == ((1, "mismatch") if is_damaged else (0,))


@pytest.mark.parametrize("order", [("bad", "good"), ("good", "bad")])
def test_of_two_checks_that_did_not_see_each_other_the_failure_wins(cli, served, host, order):
    damage(host)
    cli("check", DEMO, "--receipt", "bad")
    host.upload()
    cli.ok("check", DEMO, "--receipt", "good")
    for each in order:
        cli.ok("merge", each)
    assert verdict(cli) == (1, "mismatch")
    assert [row["mended_at"] for row in cli.rows("incidents")] == [None]
    cli.ok("check", DEMO, "--receipt", "later")
    cli.ok("merge", "later")
    assert verdict(cli) == (0,)
    assert [row["ended_by"] for row in cli.rows("incidents")] == ["match"]


def test_a_mismatch_found_during_a_slow_check_is_not_ended_by_it(cli, served, host):
    answer = host.handler

    def meanwhile(incoming):
        host.handler = answer
        bad = {**host.files, WHEEL: b"swapped"}
        good, host.files = host.files, bad
        subprocess.run([*LEDGER, "check", DEMO], capture_output=True)
        host.files = good
        return answer(incoming)

    host.handler = meanwhile
    cli.ok("check", DEMO, "--connections", "1")
    assert verdict(cli) == (1, "mismatch")


@pytest.mark.parametrize("then", ["refusal", "deletion", "other settings", "no settings", "ignore"])
def test_only_a_match_or_a_decision_ends_a_mismatch(cli, served, host, other_host, then):
    damage(host)
    cli("check", DEMO)
    if then == "refusal":
        host.status = 403
    elif then == "deletion":
        del host.files[WHEEL]
    elif then == "no settings":
        os.remove("ledger.toml")
    elif then == "ignore":
        configure(
            THREE_CELLS + host.location() + 'include = ["*linux*", "*macos*"]\nignore = ["*"]'
        )
    else:
        configure(THREE_CELLS + other_host.upload().location())
    cli("check", DEMO)
    assert verdict(cli)[:2] == (1, "mismatch")
    assert [row["name"] for row in cli.rows("strangers")] == [WHEEL]
    assert cli.rows("select name from findings where code = 'mismatch'") == [{"name": WHEEL}]
    cli.ok("report", "-o", "report.html")
    assert "but served as" in Path("report.html").read_text()


def test_an_outage_does_not_end_a_missing_file(cli, served, host):
    del host.files[WHEEL]
    cli("check", DEMO)
    host.status = 403
    assert ("missing", WHEEL) in cli.json("check", DEMO).findings
    assert verdict(cli) == (1, "missing", "unreachable")


@pytest.mark.parametrize("way", ["mend", "retire", "retire the host"])
def test_a_mismatch_at_an_address_that_is_no_host_stays(cli, served, other_host, way):
    damage(other_host.upload())
    cli("check", DEMO, "--at", other_host.base)
    cli.ok("check", DEMO)
    [finding] = cli.json("checklist", DEMO).data["findings"]
    assert (finding["code"], finding["release"]) == ("mismatch", DEMO)
    if way == "mend":
        cli.ok("check", DEMO, "--at", other_host.upload().base)
    elif way == "retire":
        cli.ok(*named_command(finding["message"]))
    else:
        decide(cli, "retire", "--at", other_host.base)
    assert verdict(cli) == (0,)


def test_a_match_says_nothing_of_other_bytes(cli, served):
    decide(cli, "withdraw", DEMO, WHEEL)
    cli.ok("collect", write_wheels("fixed", [WINDOWS], code=b"fixed"))
    [row] = [each for each in cli.rows("agreement") if each["name"] == WHEEL]
    assert (row["all_agree"], row["matching"], row["exceptions"][:9]) == (0, 0, "unchecked")


def test_a_match_does_not_come_back_with_a_revoked_withdrawal(cli, served, host):
    decide(cli, "withdraw", DEMO, WHEEL)
    del host.files[WHEEL]
    cli.ok("check", DEMO)
    decide(cli, "withdraw", DEMO, WHEEL, "--revoke")
    assert verdict(cli) == (3, "unchecked")
