import html
import os
import re
import shutil
import sqlite3
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path

import pytest

import ledger
from ledger.core.history import Occasions, RepeatedVisit
from ledger.core.items import Sighting, Visit
from ledger.operations.report import gather
from ledger.operations.report.charts import timeline
from ledger.store.derived import tables
from tests.reporting.sample import ABSENT, ALTERED, PREVIOUS, RELEASE
from tests.support.archives import wheel_bytes
from tests.support.commands import write_files
from tests.support.releases import days_ago
from tests.support.server import Server, static


@pytest.fixture
def copied(cli, sample):
    for name in ("ledger.db", "ledger.toml"):
        shutil.copy(sample / name, name)


def above_the_legend(path="report.html"):
    return Path(path).read_text("utf-8").partition("<body>")[2].partition("<footer")[0]


def words(path="report.html"):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", above_the_legend(path))).split())


def is_green_anywhere():
    return bool(re.search(r'class="[^"]*\bgood\b', above_the_legend()))


def collect_demo(cli, version, *options):
    wheel = {f"demo-{version}-py3-none-any.whl": wheel_bytes("demo", version)}
    cli.ok("collect", write_files(version, wheel), *options)


def test_the_page_tells_the_whole_story_with_findings_first(sample):
    story = [
        "Something is wrong with 1 of 2 releases",
        f"Newest recorded release {RELEASE} ✕ failed All releases ✕ 1 failed ✓ 1 ok",
        f"✕ mismatch {RELEASE} {ALTERED} at mirror/2.4.0/",
        f"✕ missing {RELEASE} {ABSENT} at mirror/2.4.0/",
        "Excused by release-job: the macOS runner has no Python 3.14 yet",
        f"{PREVIOUS} ✓ ok",
        "Incidents 2 open, 0 ended",
        "publish ✕ failed",
        "As built ✓ passed",
        "At mirror ✕ not passed 13 of 15 match",
        "At downloads ✓ passed 15 of 15 match",
        "each day with checks",
        f"Changes since {PREVIOUS} 1 variant lost: os=macos arch=aarch64 python=3.14",
        "added tensorkit/_core.pdb tensorkit-2.4.0-cp313-cp313-win_amd64.whl",
        "changed tensorkit/_core.bin tensorkit-2.4.0-cp311-cp311-macosx_14_0_arm64.whl and 14 more",
        "sharp +5",
        "github-actions 4388, attempt 1 wheels cibuildwheel 3.2 15",
        "key sha256:",
        "waived missing os=macos python=3.14",
        "run 4388, job wheels",
    ]
    rest = words(sample / "report.html")
    for part in story:
        assert part in rest
        rest = rest.partition(part)[2]


def test_a_failed_release_exits_0_and_leaves_the_ledger_alone(cli, copied):
    before = Path("ledger.db").read_bytes()
    assert Path(cli.ok("report", RELEASE, "-o", "out/r.html")["path"]) == Path("out/r.html")
    assert f"{RELEASE} ✕ failed" in words("out/r.html")
    assert f"{PREVIOUS} ✓" not in words("out/r.html")
    assert Path("ledger.db").read_bytes() == before and os.listdir("out") == ["r.html"]


def test_the_page_holds_no_absolute_path(cli, copied):
    here = Path.cwd()
    cli.ok("report", "-o", "r.html", "--db", here / "ledger.db", "--config", here / "ledger.toml")
    assert "Next: ledger check" in words("r.html")
    assert str(here) not in Path("r.html").read_text("utf-8")


@pytest.mark.parametrize("output", ["ledger.db", "link", "other.db", "ledger.db-journal", "."])
def test_it_never_writes_over_a_ledger(cli, copied, output):
    os.link("ledger.db", "link")
    before = Path(shutil.copy("ledger.db", "other.db")).read_bytes()
    assert cli("report", "-o", output).code == 2
    assert {path.read_bytes() for path in Path().iterdir() if path.suffix != ".toml"} == {before}


@pytest.mark.parametrize("arguments", [["tensorkit@9"], ["--db", "no.db"], ["--config", "no.toml"]])
def test_wrong_usage_writes_nothing(cli, copied, arguments):
    assert cli("report", "-o", "report.html", *arguments).code == 2
    assert sorted(os.listdir()) == ["ledger.db", "ledger.toml"]


@pytest.mark.parametrize(
    "damage",
    [
        "DROP TRIGGER entries_are_never_deleted; DELETE FROM entries WHERE kind = 'check'",
        "DROP VIEW records",
        "DROP TABLE entries",
    ],
)
def test_a_damaged_ledger_is_said_first_and_nothing_is_green(cli, copied, damage):
    with closing(sqlite3.connect("ledger.db")) as connection:
        connection.executescript(damage)
    result = cli.json("report", "-o", "report.html")
    assert (result.code, set(result.codes)) == (1, {"tampered"})
    assert words().startswith("✕ This ledger fails its audit")
    assert not is_green_anywhere()


def test_a_matrix_that_needs_a_variable_says_so_until_it_is_given(cli):
    collect_demo(cli, "1.0")
    Path("ledger.toml").write_text(
        '[[project.demo.expect]]\nname = "*.whl"\nwhen = { toolkit = ">=13" }\n'
    )
    assert "toolkit" in cli.ok("report", "-o", "report.html")["notes"][0]
    assert re.search(r"Findings \? not evaluated demo@1.0 .*toolkit", words())
    assert "Nothing can be said of 1 of 1 release" in words() and not is_green_anywhere()
    cli.ok("report", "-o", "report.html", "--var", "toolkit=13")
    assert "toolkit=13" in words() and "build ✓ passed" in words()
    assert "demo@1.0 ? not established" in words()


def test_a_commit_that_the_matrix_cannot_place_is_not_evaluated(cli):
    collect_demo(cli, "1.0", "--release", "demo@0123abcd0123abcd")
    Path("ledger.toml").write_text(
        '[[project.demo.expect]]\nname = "*.whl"\nwhen = { version = ">=1" }\n'
    )
    cli.ok("report", "-o", "report.html")
    assert "? 1 not evaluated" in words() and not is_green_anywhere()


def test_a_release_with_everything_withdrawn_is_still_shown(cli):
    collect_demo(cli, "1.0")
    collect_demo(cli, "1.1")
    cli.ok("withdraw", "demo@1.1", "demo-1.1-py3-none-any.whl", "--reason", "built by mistake")
    cli.ok("report", "-o", "report.html")
    assert "demo@1.1 ✕ failed" in words() and "built by mistake" in words()
    cli.ok("retire", "demo@1.1", "--reason", "it will not be rebuilt")
    cli.ok("report", "-o", "report.html")
    assert "✕ failed" not in words().partition("About this page")[0]
    assert "withdrawn retired" in words() and "built by mistake" in words()


def test_no_host_is_asked(cli):
    files = {f"demo-{v}-py3-none-any.whl": wheel_bytes("demo", v) for v in ("1.0", "1.1")}
    with Server(static(files)) as server:
        for name in files:
            cli.ok("collect", f"{server.url}/{name}")
        Path("ledger.toml").write_text(f'[location.host]\nsource = "{server.url}/"\n')
        server.requests.clear()
        cli.ok("report", "-o", "report.html")
    assert server.requests == []
    assert "changed demo/__init__.py" in words() and "0 of 1 match; never checked" in words()


def test_a_write_in_the_meantime_is_admitted(cli, monkeypatch):
    collect_demo(cli, "1.0")

    def audit_then_write(db):
        audited = ledger.audit(db=db)
        ledger.retire("demo@1.0", reason="meanwhile")
        return audited

    monkeypatch.setattr(gather, "audit", audit_then_write)
    cli.ok("report", "-o", "report.html")
    assert words().startswith("? The ledger was written to")


def test_caps_are_stated_and_cut_integrity_findings_last(cli):
    Path("sums").write_text("".join(f"{n:064x}  file-{n}\n" for n in range(999)))
    Path("other").write_text(f"{'f' * 64}  file-998\n")
    for listing in ("sums", "other"):
        cli("import", listing, "--release", "big@1")
    cli.ok("import", "other", "--release", "big@0")
    for version in range(13):
        cli.ok("import", "other", "--release", f"small@{version}")
    cli.ok("report", "-o", "report.html")
    assert "Findings ✕ conflict big@1" in words()
    assert re.search(r"Showing \d+ of 1,0\d\d findings", words())
    assert "Showing 200 of 1,000 files. For all: ledger list big@1" in words()
    assert "These are 8 of 15 releases" in words()
    assert Path("report.html").stat().st_size < 700_000


def test_commits_are_no_versions_so_the_last_recorded_is_the_newest(cli):
    for commit in ("fedcba9876", "abcdef0123"):
        cli.ok("collect", write_files(commit, {"a.txt": b"a"}), "--release", f"demo@{commit}")
    cli.ok("report", "-o", "report.html")
    assert "Newest recorded release demo@abcdef0123" in words()


@pytest.mark.parametrize("change", ["nothing", "time", "settings", "no settings", "rules"])
def test_a_stored_verdict_is_shown_only_while_it_is_the_judges(cli, copied, monkeypatch, change):
    settings = Path("ledger.toml")
    if change == "settings":
        settings.write_text(settings.read_text() + '[location.new]\nsource = "new/{version}/"')
    elif change == "no settings":
        settings.unlink()
    elif change == "rules":
        monkeypatch.setattr(tables, "RULES", "later")
    read, stored_steps = [], gather.stored_steps
    monkeypatch.setattr(gather, "stored_steps", lambda *e: read.append(e) or stored_steps(*e))
    with days_ago(-40 if change == "time" else 0):
        for each in gather.gather(None, None, None, None).standings:
            judged = ledger.checklist(each.release)
            assert sorted(each.every_finding, key=repr) == sorted(
                judged.findings + judged.waived, key=repr
            )
    assert bool(read) == (change not in ("time", "rules"))


def test_a_long_history_is_coarser_and_hides_no_failure():
    days = [date(2024, 1, 1) + timedelta(days=n) for n in range(366)]
    outcomes = {date(2024, 2, 3): "mismatch", date(2024, 2, 4): "unreachable"}
    visit = Visit(project="demo", version="1", location="host", list="")

    def visits(outcome):
        times = {str(d): f"{d}T01:00:00.000000Z" for d in days if outcomes.get(d) == outcome}
        return RepeatedVisit(visit, [Sighting(name="a", outcome=outcome)], Occasions(times, None))

    drawn = timeline([visits(each) for each in (None, *outcomes.values())])
    (track,) = drawn.tracks
    assert (drawn.unit, track.checks, track.failures) == ("month", 366, 2)
    assert [mark.outcome for mark in track.marks] == ["ok", "mismatch", *["ok"] * 10]
