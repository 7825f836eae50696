"""Each message says what happened, and names the gentlest way to end it."""

import re
import shlex

import pytest

from tests.support.archives import wheel_bytes
from tests.support.commands import write_files
from tests.support.releases import (
    DEMO,
    LINUX,
    THREE_CELLS,
    WINDOWS,
    configure,
    decide,
    verdict,
    wheel_name,
    write_wheels,
)
from tests.support.server import Answer, Server


@pytest.fixture
def indexed(cli, signed, host):
    configure(THREE_CELLS + host.upload().index_location())
    cli.ok("check", DEMO)


def messages(cli, *words):
    return [each["message"] for each in cli.json(*words).data["findings"]]


def follow(cli, message, command):
    cli.ok(*shlex.split(re.search(rf"ledger ({command} .*?TEXT)", message)[1]))


def test_a_yank_that_is_meant_is_ended_by_withdrawing(cli, indexed, host):
    host.yanked = {wheel_name(WINDOWS)}
    [message] = messages(cli, "check", DEMO)
    assert "the host has yanked it. Undo that" in message
    follow(cli, message, "withdraw")
    cli.ok("check", DEMO)
    [gap] = messages(cli, "checklist", DEMO, "--until", "build")
    assert gap.startswith("the file for os=windows python=3.12 was withdrawn.")
    follow(cli, gap, "waive")
    [waived] = cli.ok("checklist", DEMO, "--until", "build")["waived"]
    assert waived["message"] == "the file for os=windows python=3.12 was withdrawn"


@pytest.mark.parametrize("how", ["yanked", "deleted"])
def test_a_version_that_has_gone_is_ended_by_retiring(cli, indexed, host, how):
    host.yanked = set(host.files)
    if how == "deleted":
        host.status = 404
    found = cli.json("check", DEMO)
    assert set(found.codes) == {"missing" if how == "deleted" else how}
    follow(cli, found.data["findings"][0]["message"], "retire")
    assert verdict(cli) == (0,)


def test_it_is_retired_only_at_the_host_that_it_left(cli, served, host, other_host):
    configure(THREE_CELLS + host.location() + other_host.upload().location("other"))
    del host.files[wheel_name(LINUX)]
    assert "retire" not in messages(cli, "check", DEMO)[0]
    host.files.clear()
    assert f"ledger retire {DEMO} --at main " in messages(cli, "check", DEMO)[0]


def test_a_yank_is_enough_for_a_withdrawn_file(cli, indexed):
    decide(cli, "withdraw", DEMO, wheel_name(WINDOWS))
    assert "Yank or remove it" in messages(cli, "check", DEMO)[0]


def test_a_stranger_calls_for_revoking_tokens_first(cli, indexed, host):
    host.upload(write_wheels("evil", version="1.1"))
    assert all("first revoke your tokens" in each for each in messages(cli, "watch"))
    refusal = cli("collect", "pypi:demo==1.1", "--index-url", host.index)
    assert (refusal.code, "an alarm was raised about demo-1.1-" in refusal.text) == (2, True)


def test_what_a_host_says_of_every_file_is_printed_once(cli, signed, host):
    configure(THREE_CELLS + host.index_location())
    names = list(host.upload().files)
    host.status = 404
    shown = cli("check", DEMO).out
    assert (shown.count("has no project demo"), "ledger retire" in shown) == (1, False)
    assert all(name in shown for name in names)
    assert cli.json("check", DEMO).codes == ["missing"] * 3


def test_the_checklist_tells_unproved_from_failed(cli, signed):
    def states():
        shown = cli("checklist", DEMO, "--timeout", "5s", "--connections", "2").out
        return re.findall(r"(?m)^(?:build|sign|publish) +(\w+)", shown)

    assert states() == ["passed", "passed", "unproved"]
    decide(cli, "withdraw", DEMO, wheel_name(WINDOWS))
    assert states() == ["failed", "unproved", "unproved"]
    assert set(cli.json("checklist", DEMO).data["steps"][0]) == {"name", "ok", "summary", "next"}


def test_ignored_files_are_not_called_withdrawn(cli):
    cli.ok("collect", write_wheels("dist"))
    configure('[project.demo]\nignore = ["*"]\n')
    for command in (("init", "--from", DEMO), ("checklist", DEMO)):
        assert f"every file of {DEMO} is ignored" in cli(*command).text


def test_diff_blames_the_host_for_a_file_that_it_lists_and_lacks(cli, signed, host):
    listing = host.upload()._answer
    lost = wheel_name(LINUX)
    with Server(lambda each: Answer(status=404) if lost in each.path else listing(each)) as index:
        run = cli.json("diff", "dist", "pypi:demo==1.0", "--index-url", f"{index.url}/simple/")
    assert (run.code, run.codes, lost in run.err) == (1, ["missing"], True)


def test_a_mismatch_after_our_own_rebuild_is_ended_by_replacing(cli, served, host):
    host.upload(write_wheels("rebuilt", [LINUX], code=b"fixed"))
    [message] = messages(cli, "check", DEMO)
    assert "only if you built the served bytes yourself" in message and "--replace" in message
    cli.ok("collect", "rebuilt", "--replace", "rebuilt")
    cli.ok("check", DEMO)


def test_a_file_that_must_be_rebuilt_is_to_be_replaced(cli):
    leaky = wheel_bytes("demo", "1.0", LINUX, {"secret.txt": b"x"})
    configure('[project.demo]\nforbid = ["secret.txt"]\n')
    write_files("dist", {wheel_name(LINUX): leaky, wheel_name(WINDOWS): b"no zip"})
    run = cli.json("collect", "dist")
    assert run.codes == ["bad-archive", "forbidden"]
    assert all("collect it with --replace" in each["message"] for each in run.data["findings"])
    cli.ok("collect", write_wheels("dist"), "--replace", "rebuilt")
