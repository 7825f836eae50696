"""Telling a run's wrappers from its files, and wrappers that are unread or zipped anew."""

from pathlib import Path

import pytest

from tests.support.archives import tar_bytes, wheel_bytes, zip_bytes
from tests.support.commands import write_files
from tests.support.github import COMMIT
from tests.support.server import Answer

BUILD = f"octo/demo@{COMMIT}"


@pytest.fixture
def run(github):
    return github.add_run("octo/demo", 7)


def names(cli):
    return [each["name"] for each in cli.ok("list", BUILD)["artifacts"]]


@pytest.mark.parametrize("label", ["application/zip", "application/octet-stream"])
def test_a_store_that_labels_all_downloads_alike_loses_no_file(cli, github, run, wheels, label):
    first, second, third = wheels
    files = {**wheels, "demo-1.0.tar.gz": tar_bytes({"demo-1.0/a": b"a"}), "a.exe": b"MZ"}
    run.add("wheels-3.11", zip_bytes({first: wheels[first]}))
    run.add(second, zip_bytes({second: wheels[second]}))
    for name in (third, "demo-1.0.tar.gz", "a.exe"):
        run.add(name, files[name])
    bodies = {f"{each.id}/zip": each.body for each in run.uploads}

    def serve(incoming):
        body = bodies.get(incoming.path.rpartition("/artifacts/")[2])
        return body and Answer(body, headers={"Content-Type": label})

    github.intercept = serve
    cli.ok("collect", run.spec)
    cli.ok("check", BUILD)
    report = cli.ok("check", BUILD, "--at", write_files("mirror", files))["locations"][0]
    assert report["matched"] == 5


def test_an_unzipped_upload_of_a_zip_format_is_not_opened(cli, run, wheels):
    run.add("tool.pex", zip_bytes(wheels), raw=True)
    cli.ok("collect", run.spec)
    assert names(cli) == ["tool.pex"]


@pytest.mark.parametrize("how", ["expired", "refused"])
def test_an_unread_upload_is_neither_missing_elsewhere_nor_ok(cli, github, run, wheels, how):
    first, second, _ = wheels
    run.add("read", zip_bytes({first: wheels[first]}))
    upload = run.add("unread", zip_bytes({second: wheels[second]}), expired=how == "expired")
    github.intercept = lambda each: Answer(status=403) if f"/{upload.id}/" in each.path else None
    assert cli.json("collect", run.spec).code == 3
    at = ("check", BUILD, "--at", write_files("mirror", {first: wheels[first]}))
    result = cli.json(*at)
    assert (result.code, result.findings) == (3, [("unmeasured", "unread")])
    assert "unmeasured" in cli.json("checklist", BUILD, "--until", "build").codes
    Path("ledger.toml").write_text('[project."octo/demo"]\nignore = ["unread"]')
    cli.ok(*at)


def test_a_zip_that_is_made_anew_conflicts_only_by_what_it_holds(cli, run, wheels):
    first, *_ = wheels
    upload = run.add("wheels", zip_bytes(wheels), digest=None)
    cli.ok("collect", run.spec)
    upload.body = zip_bytes(dict(reversed(wheels.items())))
    assert cli.ok("collect", run.spec, "--toolchain", "gcc")["added"] == 0
    assert names(cli) == [*wheels, "wheels"]
    upload.body = zip_bytes(
        {**wheels, first: wheel_bytes("demo", "1.0", first[9:-4], {"a.py": b""})}
    )
    assert cli.json("collect", run.spec).findings == [("conflict", first)]


def test_a_zip_that_is_itself_the_release_conflicts_when_it_changes(cli, run):
    upload = run.add("site", zip_bytes({"a": b"a"}), digest=None)
    cli.ok("collect", run.spec)
    upload.body = zip_bytes({"a": b"b"})
    assert cli.json("collect", run.spec).findings == [("conflict", "site")]


def test_an_upload_that_gave_nothing_is_pointed_out(cli, run, wheels):
    run.add("wheels", zip_bytes(wheels))
    run.add("tool", zip_bytes({"tool": b"program"}))
    [note] = cli.ok("collect", run.spec)["notes"]
    assert "nothing was taken out of tool," in note


@pytest.mark.parametrize("flags", [(), ("--no-download",)])
def test_exclude_reaches_inside_a_wrapper(cli, run, wheels, flags):
    run.add("wheels", zip_bytes(wheels))
    assert "--unpack" in cli("collect", run.spec, "--include", "*.whl").err
    cli.ok("collect", run.spec, "--exclude", "*cp311*", *flags)
    cli.ok("check", BUILD)
    assert names(cli) == [*list(wheels)[1:], "wheels"]
