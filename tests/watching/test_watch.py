"""What a listing can and cannot tell."""

import shlex
import shutil
from pathlib import Path

import pytest

from tests.support.releases import (
    DEMO,
    LINUX,
    MACOS,
    MATRIX,
    WINDOWS,
    configure,
    decide,
    named_command,
    sign,
    verdict,
    wheel_name,
    write_wheels,
)
from tests.watching.conftest import smuggling

WHEEL = wheel_name(WINDOWS)


def untouched_by(run):
    before = Path("ledger.db").read_bytes()
    run()
    return Path("ledger.db").read_bytes() == before


def publish_codes(cli, release=DEMO):
    findings = cli.json("checklist", release).data["findings"]
    return sorted({each["code"] for each in findings if each["step"] == "publish"})


def test_a_quiet_watch_is_one_request_and_no_write(cli, index, published):
    assert untouched_by(lambda: cli.ok("watch"))
    assert index.paths_asked_for(lambda: cli.ok("watch", "Demo")) == ["/simple/demo/"]


@pytest.mark.parametrize("command", [["watch"], ["check", "--all"]])
@pytest.mark.parametrize(("version", "tag"), [("6.6", LINUX), ("0.1", LINUX), ("1.1", MACOS)])
def test_a_stranger_is_reported_with_evidence_that_outlasts_it(
    cli, index, published, command, version, tag
):
    [name] = stranger = smuggling(version, tag)
    index.files |= stranger
    result = cli.json(*command)
    assert (result.code, result.findings) == (1, [("unexpected", name)])
    [finding] = result.data["findings"]
    assert finding["release"] == f"demo@{version}"
    assert "uploaded 2030-01-02T03:04:05Z" in finding["message"]
    assert ": demo_init.pth added" in finding["message"]
    assert [each["name"] for each in cli.rows("strangers")] == [name]
    cli.ok("report", "-o", "report.html")
    assert "demo_init.pth" in Path("report.html").read_text("utf-8")

    asked = index.paths_asked_for(lambda: cli("watch"))
    assert (asked, untouched_by(lambda: cli("watch"))) == (["/simple/demo/"], True)
    assert cli.json("watch").data["findings"] == [finding]

    del index.files[name]
    cli.ok(*command)
    assert cli.rows("strangers") == cli.rows("select * from findings where step = 'publish'") == []
    assert [(each["name"], each["ended_by"]) for each in cli.rows("incidents")] == [
        (name, "removal")
    ]
    assert len(cli.rows("select * from members where path = 'demo_init.pth'")) == 1
    cli.ok("audit")
    cli.ok("merge", "ledger.db", "--db", "copy.db")
    assert cli.rows("incidents", "--db", "copy.db") == cli.rows("incidents")


@pytest.mark.parametrize(
    ("harm", "code"),
    [
        (lambda index: index.files.update(smuggling("1.0", WINDOWS)), "mismatch"),
        (lambda index: index.files.pop(WHEEL), "missing"),
        (lambda index: index.yanked.add(WHEEL), "yanked"),
    ],
)
def test_a_listing_raises_an_alarm_that_only_a_check_ends(cli, index, published, harm, code):
    harm(index)
    assert cli.json("watch").findings == [(code, WHEEL)]
    assert untouched_by(lambda: cli("watch"))
    index.upload("1.0")
    index.yanked.clear()
    assert cli.json("watch").codes == ["mismatch"] * (code == "mismatch")
    assert publish_codes(cli) == [code]
    cli.ok("check", DEMO)
    assert (publish_codes(cli), cli("watch").code) == ([], 0)


def test_a_yank_does_not_end_a_mismatch(cli, index, published):
    right, index.files[WHEEL] = index.files[WHEEL], b"swapped"
    cli("check", DEMO)
    index.files[WHEEL] = right
    index.yanked.add(WHEEL)
    assert (cli.json("watch").codes, publish_codes(cli)) == (["mismatch"], ["mismatch"])


def test_a_release_in_flight_is_no_alarm_and_not_checked(cli, index, published):
    cli.ok("collect", write_wheels("1.2", version="1.2"))
    for tag in (None, LINUX, WINDOWS):
        if name := tag and wheel_name(tag, "1.2"):
            index.files[name] = Path("1.2", name).read_bytes()
        assert untouched_by(lambda: cli.ok("watch"))
    assert publish_codes(cli, "demo@1.2") == ["unchecked"]


def test_a_copy_that_is_behind_its_home_catches_up_before_it_alarms(cli, index, published):
    configure('home = "home"\n' + MATRIX + index.location)
    shutil.copy("ledger.db", "behind.db")
    cli.ok("collect", write_wheels("1.2", version="1.2"))
    cli.ok("sync")
    index.upload("1.2")
    cli.ok("watch", "--db", "behind.db")
    assert cli.rows("incidents", "--db", "behind.db") == []


def test_when_and_ignore_narrow_what_is_watched(cli, index, published):
    index.files |= smuggling("0.1") | smuggling("1.1", MACOS) | smuggling("2.0.dev1")
    narrowed = 'when = { version = ">=1.0" }\nignore = ["*macosx*", "*.dev*"]\n'
    configure(MATRIX + index.location + narrowed)
    cli.ok("watch")


def test_a_stranger_can_be_waived_for_those_bytes_alone(cli, index, published):
    [name] = stranger = smuggling("6.6")
    index.files |= stranger
    cli.ok(*named_command(cli.json("watch").data["findings"][0]["message"]))
    assert [each["name"] for each in cli.ok("watch")["waived"]] == [name]
    index.files[name] += b"other bytes"
    assert cli.json("watch").findings == [("unexpected", name)]


def test_a_withdrawn_file_is_an_alarm_until_it_is_yanked(cli, index, published):
    decide(cli, "withdraw", DEMO, WHEEL)
    assert cli.json("watch").findings == [("unexpected", WHEEL)]
    index.yanked.add(WHEEL)
    cli.ok("watch")


def test_a_host_that_is_down_or_cannot_be_listed_is_never_ok(cli, index, published):
    index.status = 403
    assert (cli("watch").code, untouched_by(lambda: cli("watch"))) == (3, True)
    index.status, base = None, f'[location.base]\nsource = "{index.url}/"\n'
    configure(MATRIX + index.location + base)
    assert any("base cannot be listed" in each for each in cli.ok("watch")["notes"])
    decide(cli, "retire", "--at", "index")
    assert cli.json("watch").codes == ["unchecked"]
    assert cli("watch", "dmeo").code == 2


def test_the_first_watch_names_the_command_that_adopts_the_past(cli, index):
    configure(MATRIX + index.location)
    for version in ("0.8", "0.9"):
        index.upload(write_wheels(version, version=version))
    first = cli.json("watch")
    assert first.codes == ["unexpected"] * 4
    [note] = first.data["notes"]
    command = shlex.split(note[note.index("ledger collect") :])[1:]
    assert cli(*command[:-2]).code == 2
    assert cli.ok(*command)["releases"] == ["demo@0.8", "demo@0.9"]
    cli.ok("watch")
    cli.ok("check", "--all")
    assert [each["decision"] for each in cli.rows("decisions")] == ["adopted"] * 4
    assert index.paths_asked_for(lambda: cli.ok(*command)) == ["/simple/demo/"]


def test_a_project_with_no_settings_is_watched_where_it_was_adopted(cli, index):
    index.upload(write_wheels("dist"))
    cli.ok("collect", "pypi:demo", *index.option)
    cli.ok("watch")
    index.files |= smuggling("1.1")
    del index.files[WHEEL]
    assert sorted(cli.json("watch").codes) == ["missing", "unexpected"]
    assert len(cli.rows("strangers")) == 1


@pytest.mark.parametrize("is_signed", [False, True])
def test_a_host_adds_to_our_release_only_by_a_decision(cli, index, published, is_signed):
    configure(MATRIX.replace('"windows"', '"windows", "macos"') * (not is_signed) + index.location)
    assert not is_signed or sign(cli).code == 0
    index.files |= smuggling("1.0", MACOS)
    collect = ("collect", "pypi:demo==1.0", *index.option)
    assert untouched_by(lambda: cli(*collect)) and "--adopt" in cli(*collect).err
    assert cli.ok(*collect, "--adopt", "built by hand")["added"] == 1
    cli.ok("watch")


@pytest.mark.parametrize("way", ["receipt", "listing"])
def test_a_stranger_is_not_laundered_past_the_refusal(cli, index, published, way):
    [name] = stranger = smuggling("6.6")
    index.files |= stranger
    [finding] = cli.json("watch").data["findings"]
    if way == "receipt":
        cli.ok("collect", "pypi:demo==6.6", *index.option, "--receipt", "receipts")
        cli.ok("merge", "receipts")
    else:
        Path("SUMS").write_text(f"{finding['sha256']}  {name}\n")
        cli.ok("import", "SUMS", "--release", "demo@6.6")
    assert cli.json("check", "demo@6.6").codes == cli.json("watch").codes == ["unexpected"]
    cli.ok("collect", "pypi:demo", *index.option, "--adopt", "a colleague's")
    cli.ok("check", "demo@6.6")
    cli.ok("watch")


def test_a_checksum_file_of_a_host_makes_nothing_built(cli, index):
    folder = write_wheels("dist")
    cli.ok("collect", folder, "--db", "other.db")
    index.upload(folder)
    index.files["SUMS"] = cli(
        "list", DEMO, "--format", "sha256sums", "--db", "other.db"
    ).out.encode()
    cli.ok("import", f"{index.url}/SUMS", "--release", DEMO)
    cli.ok("check", DEMO, "--at", f"{index.url}/")
    assert "2 artifacts came from a host" in cli("checklist", DEMO).out
    assert verdict(cli)[0] == 3


@pytest.mark.parametrize("command", [["watch"], ["check", "--all", "--at", "index"]])
@pytest.mark.parametrize(("version", "tag"), [("6.6", LINUX), ("1.1", MACOS)])
def test_a_yanked_stranger_is_still_one(cli, index, published, command, version, tag):
    [name] = stranger = smuggling(version, tag)
    index.files |= stranger
    index.yanked.add(name)
    assert cli.json(*command).findings == [("unexpected", name)]


def test_an_adoption_that_is_undone_leaves_no_alarm(cli, index, published):
    index.files |= (stranger := smuggling("6.6"))
    cli.ok("collect", "pypi:demo", *index.option)
    decide(cli, "withdraw", "demo@6.6", "*")
    assert cli.json("watch").codes == ["unexpected"]
    del index.files[min(stranger)]
    cli.ok("check", "--all")
    cli.ok("watch")


def test_the_build_of_a_commit_is_no_project_to_watch(cli, index, published):
    cli.ok("collect", "1.0", "--release", "acme/demo@4f2a9c1e")
    cli.ok("check", "--all")
    assert [each["project"] for each in cli.ok("watch")["hosts"]] == ["demo"]
