"""Random stories of a project's life, held against a plain model.

`LEDGER_STORIES` asks for more of them.
"""

import os
import re
import shutil
from contextlib import chdir
from datetime import datetime
from hashlib import sha256
from pathlib import Path

import pytest

from ledger.core.clock import using_clock
from tests.stories.world import ADDRESSES, SYSTEMS, VERSIONS, World
from tests.support.releases import named_command
from tests.support.server import Server

STEPS = 40
ACTIONS = {
    **dict.fromkeys(["damage", "delete", "waive", "mend", "mend_all", "deliver", "export"], 4),
    **dict.fromkeys(["fork", "merge", "outage", "check_by_a_wrong_clock", "fill_a_cell"], 3),
    **dict.fromkeys(["withdraw", "rerun", "revoke", "change_settings", "pass_time", "relapse"], 2),
    **dict.fromkeys(["build_elsewhere", "collect_again", "retire", "switch_version"], 1),
    "build_late": 1,
}


@pytest.mark.parametrize("seed", range(int(os.environ.get("LEDGER_STORIES", 12))))
def test_a_story(cli, seed):
    with Server(None) as server:
        world = World(cli, server, seed)
        try:
            live(world)
        except AssertionError as error:
            error.add_note("\n".join(world.log))
            raise


def live(world):
    for world.version in VERSIONS:
        for system in SYSTEMS:
            world.build(system)
        world.export("release")
        world.mend_all()
        assert world.run("checklist", world.release).code == 0
    for step in range(STEPS):
        action = world.chance.choices(list(ACTIONS), list(ACTIONS.values()))[0]
        world.log.append(f"# {action}")
        getattr(world, action)()
        hold_against_the_model(world)
        if step % 10 == 9:
            hold_the_answers_together(world)
            try_a_fast_clock(world)
    merge_in_two_orders(world)
    for world.version in VERSIONS:
        end_every_alarm(world)
    assert world.run("audit").code == 0


def passed_steps(result):
    return {each["name"]: each["ok"] for each in result.data["steps"]}


def hold_against_the_model(world):
    """Step by step, and both ways: a pass must be earned, and what is earned must pass."""
    result, model = world.run("checklist", world.release), world.model()
    previous = world.model(VERSIONS[0]) if world.version != VERSIONS[0] else None
    passed = passed_steps(result)
    assert (result.code == 0) == all(passed.values())
    assert passed["build"] in {model.is_built(each) for each in model.matrices()}, result.out
    assert passed["sign"] == model.is_signed(previous), result.out
    is_published = model.is_published(SYSTEMS, ADDRESSES)
    # The model leaves out what a conflict or a withdrawn file adds to a verdict that fails anyway.
    is_plain = all(
        each["code"] not in ("conflict", "unexpected") for each in result.data["findings"]
    )
    assert passed["publish"] == is_published or (is_published and not is_plain), result.out


def try_a_fast_clock(world):
    """Matches that are dated a year ahead decide only where nothing else is wrong.

    Chance seldom leads there, so every host is mended by such a clock, in a copy of the ledger.
    """
    before = world.db, dict(world.served), world.day
    world.ledgers["fast.db"] = world.ledgers[world.db]
    world.db, world.skew = shutil.copy(world.db, "fast.db"), 365
    world.mend_all()
    world.skew = 0.0
    hold_against_the_model(world)
    del world.ledgers["fast.db"]
    world.db, world.served, world.day = before


def hold_the_answers_together(world):
    """With the settings, and from the ledger alone as of its last write."""
    assert_agreement(world.run, world)
    Path("alone").mkdir(exist_ok=True)
    shutil.copy(world.db, "alone/ledger.db")
    with chdir("alone"):
        of_release = f"where version = '{world.version}'"
        status = world.cli.rows(f"select step, state, judged_at from status {of_release}")
        with using_clock(lambda: datetime.fromisoformat(status[0]["judged_at"])):
            result = assert_agreement(world.cli.json, world)
        assert {each["step"]: each["state"] == "passed" for each in status} == passed_steps(result)
        stored = world.cli.rows(f"select code, message from findings {of_release}")
        assert stored == [
            {key: e[key] for key in ("code", "message")} for e in result.data["findings"]
        ]


def assert_agreement(run, world):
    result = run("checklist", world.release)
    passed, findings = passed_steps(result), result.data["findings"]
    assert run("report", world.release, "-o", "report.html").code == 0
    shown = re.search(r'class="verdict">.*?</b> ([\w ]+)<', Path("report.html").read_text("utf-8"))
    assert shown[1] == {0: "ok", 1: "failed", 3: "not established"}[result.code]

    def ask(question):
        return run("sql", question, "--release", world.release).data["rows"]

    def named(rows):
        return {(each["name"], each["location"]) for each in rows}

    at_hosts = [
        each for each in findings if each["step"] == "publish" and each["code"] != "unchecked"
    ]
    assert named(each for each in ask("incidents") if not each["mended_at"]) == named(at_hosts)
    assert named(each for each in ask("strangers") if not each["excused"]) <= named(at_hosts)
    gaps = [each for each in ask("gaps") if not each["excused"]]
    assert sum(e["code"] == "missing" for e in gaps) == sum(
        e["code"] == "missing" for e in findings
    )
    if passed["publish"]:
        assert not any(each["name"] for each in gaps)
        exceptions = "; ".join(each["exceptions"] or "waived" for each in ask("agreement"))
        assert all(each.startswith("waived") for each in exceptions.split("; ") if each)
    return result


def merge_in_two_orders(world):
    parts = [*world.ledgers, *(path for _, path, _ in world.receipts)]
    answers = []
    for db in ("first.db", "second.db"):
        world.chance.shuffle(parts)
        for part in parts:
            world.run("merge", part, db=db)
        select = "select * from findings order by version, step, code, name, location, message"
        asked = [("checklist", f"demo@{version}") for version in VERSIONS]
        answers.append([world.run(*each, db=db).data["findings"] for each in asked])
        answers[-1].append(world.run("sql", select, db=db).data["rows"])
    assert answers[0] == answers[1]
    events = [event for _, _, each in world.receipts for event in each]
    world.ledgers["first.db"] = frozenset(events).union(*world.ledgers.values())
    world.db = "first.db"
    for world.version in VERSIONS:
        hold_against_the_model(world)


def end_every_alarm(world):
    """By a repair, or by the command that its message names, as chance has it."""
    for _ in range(25):
        findings = world.run("checklist", world.release).data["findings"]
        if not findings:
            return
        finding = findings[0]
        command = named_command(finding["message"]) if "--reason" in finding["message"] else None
        if command and (not finding.get("location") or world.chance.random() < 0.5):
            assert world.run(*command).code == 0
        else:
            repair(world, finding)
    raise AssertionError(f"cannot be ended: {findings}")


def repair(world, finding):
    if finding["code"] == "conflict":
        wrong = re.search(r"sha256:\w+", finding["message"])[0]
        world.run(
            "withdraw", world.release, finding["name"], "--sha256", wrong, "--reason", "stale"
        )
    elif finding["code"] == "unmeasured":
        world.build(commit="f" * 40)
    elif finding["code"] == "unsigned":
        for key in ("release.key", "throwaway.key"):  # One of them signed the previous release.
            options = ("-o", f"last/{world.version}", "--key", key, "--supersede", "mended")
            assert world.run("export", world.release, *options).code == 0
            if passed_steps(world.run("checklist", world.release))["sign"]:
                break
    else:
        listed = world.run("list", world.release).data["artifacts"]
        built = {sha256(path.read_bytes()).hexdigest(): path for path in Path("dist").glob("*/*")}
        host = finding["location"].split("/")[3]
        world.served = {
            k: v for k, v in world.served.items() if k[0] != host or world.version not in k[1]
        }
        world.served |= {
            (host, e["name"]): built[e["digests"]["sha256"]].read_text() for e in listed
        }
        world.run("check", world.release, "--at", finding["location"])
