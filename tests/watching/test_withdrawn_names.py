"""What a host does with a name that was withdrawn, and what `collect` then makes of it."""

import pytest

from tests.support.archives import wheel_bytes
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
