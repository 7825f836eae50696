"""Ways in which `watch` could be calm about a host that has changed, or be calmed too easily."""

import hashlib
import re
import shlex
import shutil
from pathlib import Path

import pytest

import ledger
from tests.support.commands import write_files
from tests.support.releases import (
    DEMO,
    MACOS,
    MATRIX,
    WINDOWS,
    configure,
    decide,
    named_command,
    sign,
    wheel_name,
    write_wheels,
)
from tests.watching.conftest import smuggling

BOTH = pytest.mark.parametrize("command", [["watch"], ["check", "--all"]])


def commands_in(run):
    notes = (each for each in run.data["notes"] if "--adopt" in each)
    return [shlex.split(each[each.index("ledger collect") :])[1:] for each in notes]


@pytest.fixture
def synced(cli, index, published):
    """`behind.db` lacks 1.2, which the home has, checked."""
    configure('home = "home"\n' + MATRIX + index.location)
    shutil.copy("ledger.db", "behind.db")
    cli.ok("collect", write_wheels("1.2", version="1.2"))
    index.upload("1.2")
    cli.ok("check", "demo@1.2")
    cli.ok("sync")


@BOTH
@pytest.mark.parametrize("copy", ["fresh.db", "behind.db"])
def test_a_lost_file_is_reported_by_the_run_that_pulls_it(cli, index, synced, command, copy):
    del index.files[name := wheel_name(WINDOWS, "1.2")]
    run = cli.json(*command, "--db", copy)
    assert (run.code, run.findings) == (1, [("missing", name)])


def test_a_fresh_copy_sees_that_everything_is_gone(cli, index, synced):
    index.files.clear()
    assert cli.json("watch", "--db", "fresh.db").codes == ["missing"] * 6


def test_a_fresh_copy_without_its_home_knows_nothing(cli, index, synced):
    index.files.clear()
    shutil.rmtree("home")
    Path("home").write_text("no folder")
    assert cli.json("watch", "--db", "fresh.db").codes == ["unchecked"]


def test_a_quiet_watch_does_not_ask_the_home(cli, index, synced):
    shutil.rmtree("home")
    Path("home").write_text("no folder")
    assert cli.ok("watch")["notes"] == []


@pytest.fixture
def pinned(cli, index):
    configure(MATRIX + index.location.replace("{version}", "1.0"))
    cli.ok("collect", write_wheels("dist"))
    index.upload("dist")
    cli.ok("check", DEMO)


@BOTH
def test_a_source_that_names_one_version_hides_no_other(cli, index, pinned, command):
    assert any("Write {version}" in each for each in cli.ok(*command)["notes"])
    [name] = stranger = smuggling("1.0.1")
    index.files |= stranger
    for _ in range(2):
        run = cli.json(*command)
        assert (run.code, run.findings) == (1, [("unexpected", name)])
    assert [each[1] for each in commands_in(run)] == ["pypi:demo==1.0.1"]
    assert "demo at index: 2 versions, 3 files" in cli("watch").out
    cli.ok(*named_command(run.data["findings"][0]["message"]))
    cli.ok(*command)
    index.files[name] += b"other bytes"
    assert cli.json(*command).codes == ["unexpected"]
    del index.files[name]
    cli.ok(*command)
    assert {each["name"] for each in cli.rows("incidents")} == {name}
    del index.files[wheel_name(WINDOWS)]
    assert cli.json(*command).codes == ["missing"]


def test_a_tag_that_names_one_version_hides_no_other(cli, github):
    configure('[location.main]\nsource = "gh-release:acme/repo@v1.0"\n')
    cli.ok("collect", write_files("dist", {"a.bin": b"a"}), "--release", DEMO)
    github.add_release("acme/repo", "v1.0", {"a.bin": b"a"})
    cli.ok("watch")
    github.add_release("acme/repo", "v1.1", {"b.bin": b"b"})
    assert cli.json("watch").findings == [("unexpected", "b.bin")]


@BOTH
def test_a_source_that_is_kept_to_one_version_is_named_as_blind(cli, index, pinned, command):
    configure(MATRIX + index.location.replace("{version}", "1.0") + 'when = { version = "1.0" }')
    assert any("a new one would not show" in each for each in cli.ok(*command)["notes"])


def test_adopting_everything_warns_of_what_is_no_past_and_can_be_undone(cli, index, published):
    index.files |= smuggling("0.9") | smuggling("1.0.1")
    run = cli.json("watch")
    past, newer = commands_in(run)
    assert (past[1], newer[1]) == ("pypi:demo", "pypi:demo==1.0.1")
    assert sum("from before the ledger" in each for each in run.data["notes"]) == 1

    index.files |= smuggling("1.0.2") | smuggling("1.0", MACOS)
    adopted = cli.json(*past)
    assert (adopted.code, adopted.data["added"]) == (0, 4)
    cli.ok("watch")
    warnings = [each for each in adopted.data["notes"] if "may have been stolen" in each]
    for each in warnings:
        cli.ok(*shlex.split(each[each.index("ledger withdraw") :])[1:])
    alarms = [(each["code"], each["release"]) for each in cli.json("watch").data["findings"]]
    assert sorted(alarms) == [("unexpected", f"demo@{e}") for e in ("1.0", "1.0.1", "1.0.2")]


def test_a_newer_stranger_is_never_called_a_past(cli, index, published):
    index.files |= smuggling("1.2")
    shown = cli("watch").out
    assert "pypi:demo==1.2 --index-url" in shown
    assert "before the ledger" not in shown


@pytest.mark.parametrize("source", ["pypi:demo", "pypi:demo==1.2"])
def test_a_plain_collect_says_that_it_adopted_a_newer_version(cli, index, published, source):
    index.files |= smuggling("0.9") | smuggling("1.2")
    *before, warning, last = cli("collect", source, *index.option).out.splitlines()
    assert any(each.endswith("new, adopted") for each in before)
    assert "adopted demo@1.2, which is newer than demo@1.0" in warning
    assert not any("newer than" in each for each in before)
    assert last == "Next: ledger check --all"
    cli.ok(*shlex.split(warning[warning.index("ledger withdraw") :])[1:])
    assert cli.json("watch").findings.count(("unexpected", *smuggling("1.2"))) == 1


def test_python_gets_that_warning_too(cli, index, published):
    index.files |= smuggling("0.9") | smuggling("1.2")
    result = ledger.collect("pypi:demo", network=ledger.Network(index_url=index.option[1]))
    assert list(map(str, result.adopted)) == ["demo@0.9", "demo@1.2"]
    (warning,) = (each for each in result.notes if "stolen" in each)
    assert warning.startswith("adopted demo@1.2, which is newer than demo@1.0")


def test_one_adopted_file_does_not_make_a_release_adopted(cli, index, published):
    index.files |= smuggling("1.0", MACOS)
    only = ("--include", "*macosx*", "--adopt", "by hand")
    shown = cli("collect", "pypi:demo==1.0", *index.option, *only).out
    assert shown.endswith("Next: ledger checklist demo@1.0\n")


def test_a_mismatch_states_each_digest_once(cli, index, published):
    index.files |= smuggling("1.0", WINDOWS)
    [finding] = cli.json("watch").data["findings"]
    assert finding["message"].count(f"sha256:{finding['sha256']}") == 1


def test_a_retired_release_is_one_line_and_lacks_nothing(cli, index, published):
    configure(MATRIX.replace('"windows"', '"windows", "macos"') + index.location)
    decide(cli, "retire", DEMO)
    index.files = {name: body for name, body in index.files.items() if "-1.0-" not in name}
    [line] = (each for each in cli("watch").out.splitlines() if each.startswith("waived"))
    assert "2 files of demo@1.0" in line
    assert len(cli.ok("watch")["waived"]) == 2
    lacking = [each for each in cli.ok("check", "--all")["notes"] if "lacks" in each]
    assert [each.split()[0] for each in lacking] == ["demo@1.1"]


def test_a_host_that_lists_only_other_digests_is_named(cli, index):
    configure(MATRIX + index.location)
    cli.ok("collect", write_wheels("dist"))
    index.upload("dist")
    index.algorithm = "sha512"
    [note] = cli.ok("watch")["notes"]
    assert note.startswith("index lists no digest that the ledger has")
    cli.ok("collect", "dist", *note.partition("Collect with ")[2].split())
    assert cli.ok("watch")["notes"] == []
    index.files[wheel_name(WINDOWS)] = index.files[wheel_name(WINDOWS)][::-1]
    assert cli.json("watch").codes == ["mismatch"]


@pytest.fixture
def adopted(cli, index, published):
    """Version 0.9 is from before the ledger."""
    index.upload(write_wheels("0.9", version="0.9"))
    assert warnings_of(cli.ok("collect", "pypi:demo", *index.option)) == []


def warnings_of(result):
    return [each for each in result["notes"] if "ledger withdraw" in each]


def undo(cli, warning):
    cli.ok(*shlex.split(warning[warning.index("ledger withdraw") :])[1:])


@pytest.mark.parametrize("reason", [[], ["--adopt", "our past"]])
@pytest.mark.parametrize("foreign", [smuggling("0.9", MACOS), smuggling("0.9.1")])
def test_what_joins_the_past_later_is_not_adopted_in_silence(cli, index, adopted, foreign, reason):
    index.files |= foreign
    (warning,) = warnings_of(cli.ok("collect", "pypi:demo", *index.option, *reason))
    assert "a token may have been stolen" in warning
    undo(cli, warning)
    assert cli.json("watch").findings == [("unexpected", *foreign)]


def test_a_file_that_joins_an_adopted_folder_is_named(cli):
    write_wheels("host/0.9", version="0.9")
    words = ("collect", "host/{version}/", "--release", "demo@{version}", "--adopt", "our past")
    assert warnings_of(cli.ok(*words)) == []
    write_files("host/0.9", foreign := smuggling("0.9", MACOS))
    (warning,) = warnings_of(cli.ok(*words))
    assert warning.startswith("adopted {} into demo@0.9".format(*foreign))


def test_the_advice_says_that_its_command_would_end_another_alarm(cli, index, adopted):
    index.files |= smuggling("0.9", MACOS) | smuggling("0.8")
    (note,) = (each for each in cli.json("watch").data["notes"] if "--adopt" in each)
    assert "First end the other alarms" in note


def test_a_downloaded_stranger_does_not_become_a_build_in_silence(cli, index, published):
    index.files |= (foreign := smuggling("1.2"))
    assert cli.json("watch").code == 1
    (warning,) = warnings_of(cli.ok("collect", write_files("evidence", foreign)))
    assert "was a stranger at" in warning
    undo(cli, warning)
    assert cli.json("watch").findings == [("unexpected", *foreign)]


@pytest.mark.parametrize("version", ["0.9", "1.0"])
def test_collecting_a_changed_file_does_not_calm_the_watch(cli, index, adopted, version):
    index.files |= (changed := smuggling(version))
    assert cli.json("collect", "pypi:demo", *index.option).codes == ["conflict"]
    assert cli.json("watch").findings == [("conflict", *changed)]
    foreign = hashlib.sha256(*changed.values()).hexdigest()
    decide(cli, "withdraw", f"demo@{version}", *changed, "--sha256", foreign)
    assert cli.json("watch").findings == [("mismatch", *changed)]


def test_an_undone_adoption_leaves_no_failed_release_in_the_report(cli, index, published):
    for version in ("1.0", "1.1"):
        assert sign(cli, release=f"demo@{version}").code == 0
        shutil.rmtree("signed")
    index.files |= (foreign := smuggling("1.2"))
    undo(cli, *warnings_of(cli.ok("collect", "pypi:demo", *index.option)))

    def report(*release):
        cli("report", *release, "-o", "report.html")
        return Path("report.html").read_text()

    assert cli.json("watch").code == 1
    assert "Something is wrong with 1 of 3 releases" in report()
    del index.files[next(iter(foreign))]
    cli.ok("watch")
    assert re.search(r"<h2>.*?</b>\s*(.*)", report())[1] == "Nothing is wrong"
    assert "This release has no file left" in report("demo@1.2")


def test_show_knows_a_stranger_after_the_host_has_removed_it(cli, index, published):
    index.files |= (foreign := smuggling("1.2"))
    ((name, body),) = foreign.items()
    assert cli.json("watch").code == 1
    del index.files[name]
    cli.ok("watch")
    digest, copy = hashlib.sha256(body).hexdigest(), write_files("copy", {"x.whl": body}) / "x.whl"
    for subject in (name, digest[:8], "demo_init.pth", copy):
        run = cli.json("show", subject)
        (note,) = run.data["notes"]
        assert run.code == 1 and digest in note and note.endswith("--release demo@1.2")
    assert cli.json("show", "other.pth").data["notes"] == []


def test_an_adopted_file_is_told_of_once(cli, index, adopted):
    digest = hashlib.sha256(index.files[wheel_name(WINDOWS, "0.9")]).hexdigest()
    assert [each["measured"] for each in cli.ok("show", digest)["artifacts"]] == [True]
    assert len(cli.rows("origin", f"--param=digest={digest}")) == 1
