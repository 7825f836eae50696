"""What a host does with a name that was withdrawn, and what `collect` then makes of it."""

import hashlib
import shlex
from pathlib import Path

import pytest

from tests.support.archives import wheel_bytes
from tests.support.commands import write_files
from tests.support.releases import DEMO, LINUX, WINDOWS, decide, wheel_name
from tests.watching.conftest import smuggling

NAME = wheel_name(WINDOWS)
SOURCES = pytest.mark.parametrize("source", ["pypi:demo", "pypi:demo==1.0"])


@pytest.fixture
def withdrawn(cli, published):
    decide(cli, "withdraw", DEMO, NAME)


@SOURCES
@pytest.mark.parametrize("algorithm", ["sha256", "sha512"])
def test_other_bytes_under_it_join_a_built_release_only_by_adoption(
    cli, index, withdrawn, source, algorithm
):
    index.files |= smuggling("1.0", WINDOWS)
    index.algorithm = algorithm
    refused = cli("collect", source, *index.option)
    assert (refused.code, "--adopt REASON" in refused.err) == (2, True)
    assert cli.json("check", "--all").findings == [("mismatch", NAME)]
    assert cli.ok("collect", source, *index.option, "--adopt", "by hand")["added"] == 1
    cli.ok("check", "--all")


@SOURCES
@pytest.mark.parametrize("algorithm", ["sha256", "sha512"])
def test_the_old_bytes_stay_out(cli, index, withdrawn, source, algorithm):
    index.algorithm = algorithm
    assert cli.ok("collect", source, *index.option)["added"] == 0
    assert cli.json("check", "--all").findings == [("unexpected", NAME)]


def test_other_bytes_do_not_end_the_alarm_of_an_undone_adoption(cli, index, published):
    index.files |= (foreign := smuggling("1.2"))
    cli.ok("collect", "pypi:demo", *index.option)
    decide(cli, "withdraw", "demo@1.2", "*")
    [name] = foreign
    index.files[name] = wheel_bytes("demo", "1.2", LINUX, {"other.py": b""})
    assert cli.json("watch").codes == ["mismatch"]
    assert "an alarm was raised" in cli("collect", "pypi:demo==1.2", *index.option).err
    assert cli.json("watch").codes == ["mismatch"]


@pytest.mark.parametrize("command", [["watch"], ["check", DEMO]])
def test_a_yank_in_good_time_is_no_incident(cli, index, withdrawn, command):
    index.yanked.add(NAME)
    cli.ok(*command)
    assert cli.rows("incidents") == []


@pytest.mark.parametrize("command", [["watch"], ["check", DEMO]])
def test_a_late_yank_ends_the_incident_when_it_is_seen(cli, index, withdrawn, command):
    assert cli.json(*command).code == 1
    index.yanked.add(NAME)
    cli.ok(*command)
    [incident] = cli.rows("incidents")
    assert incident["ended_by"] == "removal"
    assert incident["first_bad_at"] < incident["mended_at"]
    cli.ok("check", DEMO)
    assert cli.rows("incidents") == [incident]


def test_an_incident_that_was_excused_beforehand_does_not_end_before_it_began(
    cli, index, published
):
    decide(cli, "retire", DEMO)
    del index.files[NAME]
    cli.ok("check", DEMO)
    [incident] = cli.rows("incidents")
    assert (incident["ended_by"], incident["mended_at"]) == ("decision", incident["first_bad_at"])


@pytest.fixture(params=[["watch"], ["check", "--all"]], ids=["watch", "check"])
def swapped(request, cli, index, withdrawn):
    """The host has other bytes under the name, and an alarm was raised."""
    index.files |= smuggling("1.0", WINDOWS)
    assert cli.json(*request.param).findings == [("mismatch", NAME)]


def by_receipt(cli, index):
    cli.ok("collect", "pypi:demo==1.0", *index.option, "--receipt", "receipts")
    cli("merge", "receipts")


def by_checksum_file(cli, index):
    Path("SUMS").write_text(f"{hashlib.sha256(index.files[NAME]).hexdigest()}  {NAME}\n")
    cli.ok("import", "SUMS", "--release", DEMO)


@SOURCES
@pytest.mark.parametrize("record", [by_receipt, by_checksum_file])
def test_the_hosts_word_does_not_end_that_alarm(cli, index, swapped, record, source):
    record(cli, index)
    for command in (["watch"], ["check", "--all"], ["watch"]):
        assert cli.json(*command).findings == [("unexpected", NAME)]
    assert [each["ended_by"] for each in cli.rows("incidents")].count(None) == 1
    cli.ok("collect", source, *index.option, "--adopt", "by hand")
    cli.ok("check", "--all")


def test_our_own_rebuild_ends_it(cli, index, swapped):
    cli.ok("collect", write_files("rebuilt", {NAME: index.files[NAME]}))
    cli.ok("check", "--all")


def test_the_way_back_names_which_of_two_withdrawn_contents(cli, index, swapped):
    cli.ok("collect", "pypi:demo==1.0", *index.option, "--adopt", "by hand")
    decide(cli, "withdraw", DEMO, NAME)
    [note] = (e for e in cli.ok("collect", "1.0")["notes"] if "--revoke" in e)
    cli.ok(*shlex.split(note[note.index("ledger withdraw") :])[1:])
    assert cli.json("check", DEMO).findings == [("mismatch", NAME)]


def test_a_conflict_does_not_credit_our_build_to_the_host(cli, index, published):
    cli.ok("collect", "pypi:demo==1.0", *index.option)
    run = cli.json("collect", write_files("rebuilt", smuggling("1.0", WINDOWS)))
    [conflict] = run.data["findings"]
    assert conflict["message"].count("from a local file") == 2


def test_an_earlier_waiver_does_not_date_the_end_of_a_mismatch(cli, index, withdrawn):
    assert cli.json("check", DEMO).code == 1
    decide(cli, "waive", DEMO, "unexpected", "--name", NAME, "--at", "index")
    ours = index.files[NAME]
    index.files |= smuggling("1.0", WINDOWS)
    assert cli.json("check", DEMO).codes == ["mismatch"]
    index.files[NAME] = ours
    cli.ok("check", DEMO)
    [incident] = cli.rows("incidents")
    assert [{"at": incident["mended_at"]}] == cli.rows("SELECT max(checked_at) AS at FROM checks")
