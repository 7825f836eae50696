"""Collecting from a GitHub Actions run, and checking at one."""

import json
import logging
from pathlib import Path
from zipfile import ZIP_STORED

import pytest

from tests.support.archives import wheel_bytes, zip_bytes
from tests.support.commands import write_files
from tests.support.github import COMMIT, SIGNATURE_PREFIX
from tests.support.server import Answer

BUILD = f"octo/demo@{COMMIT}"
MATRIX = """
[project."octo/demo"]
ignore = ["*-tests", "numpy-*", "cuda_core-*", "*-wheel"]
[[project."octo/demo".expect]]
os = "linux"
arch = ["x86_64", "aarch64"]
python = {pythons}
[[project."octo/demo".expect]]
os = "windows"
arch = "x86_64"
python = {pythons}
""".format(pythons=["3.10", "3.11", "3.12", "3.13", "3.14", "3.14t", "3.15", "3.15t"])


@pytest.fixture
def run(github):
    return github.add_run("octo/demo", 7)


def upload_like(entry):
    """The zip that the real run's artifact of this name would be."""
    name, variant = entry["name"], entry["variant"]
    if name.endswith(("-tests", "-wheel")):
        return zip_bytes({"about.txt": name.encode()})
    project = name.partition("-python")[0].replace("-", "_")
    abi = "cp" + variant["python"].replace(".", "")
    platform = "win_amd64" if variant["os"] == "windows" else f"manylinux_2_28_{variant['arch']}"
    tag = f"{abi.removesuffix('t')}-{abi}-{platform}"
    return zip_bytes({f"{project}-13.3.0-{tag}.whl": wheel_bytes(project, "13.3.0", tag)})


def unmet(cli):
    return [f"{e['step']} {e['code']}" for e in cli.json("checklist", BUILD).data["findings"]]


def test_a_run_of_104_is_collected_whole_through_a_rate_limit(cli, github, run, corpus):
    entries = json.loads((corpus / "actions/run-page.txt.expected.json").read_text())
    for entry in entries:
        run.add(entry["name"], upload_like(entry))
    Path("ledger.toml").write_text(MATRIX)
    github.rate_limit(after=2)
    result = cli.json("collect", run.spec)
    assert result.code == 0
    assert "rate limit: waiting" in result.err
    assert any(each.query.get("page") == "2" for each in github.requests)
    measured = {each["name"] for each in cli.ok("list", BUILD)["artifacts"] if each["measured"]}
    assert len(entries) == 104
    assert {name for name in measured if not name.endswith(".whl")} == {e["name"] for e in entries}
    cli.ok("checklist", BUILD, "--until", "build", "--commit", COMMIT)
    assert cli.ok("check", BUILD)["locations"][0]["matched"] == len(measured) == 104 + 54


def test_a_list_short_of_its_count_records_nothing(cli, github, run):
    run.add("one", b"1", raw=True)
    run.add("two", b"2", raw=True)
    github.withheld = 1
    assert cli.json("collect", run.spec).code == 3
    assert not Path("ledger.db").exists()


def test_a_wrapper_is_not_expected_elsewhere(cli, run, wheels):
    run.add("wheels", zip_bytes({**wheels, "log.txt": b"log"}))
    cli.ok("collect", run.spec)
    assert [each["name"] for each in cli.ok("list", BUILD)["artifacts"]] == [*wheels, "wheels"]
    report = cli.ok("check", BUILD, "--at", write_files("mirror", wheels))["locations"][0]
    assert report["matched"] == 3


def test_a_flag_selects_what_is_taken_out(cli, run):
    run.add("tool-linux", zip_bytes({"bin/tool": b"program", "log.txt": b"log"}))
    cli.ok("collect", run.spec, "--unpack", "tool")
    assert cli.ok("check", BUILD)["locations"][0]["matched"] == 2


def test_a_wrapper_named_like_its_wheel_is_never_compared_with_it(cli, run, wheels):
    for name, body in wheels.items():
        run.add(name, zip_bytes({name: body}))
    cli.ok("collect", run.spec)
    assert cli.ok("check", BUILD)["locations"][0]["matched"] == 6
    cli.ok("check", BUILD, "--at", write_files("mirror", wheels))
    assert unmet(cli) == ["build unchecked", "sign unsigned"]


@pytest.mark.parametrize("is_claim", [False, True])
def test_local_wheels_are_found_in_wrappers_of_their_name(cli, run, built, is_claim):
    for name, body in built.items():
        run.add(name, zip_bytes({name: body}))
    listing = cli("list", "demo@1.0", "--format", "sha256sums").out.encode()
    cli.ok("import", "-", "--release", "demo@2.0", stdin=listing)
    report = cli.ok("check", "demo@2.0" if is_claim else "demo@1.0", "--at", run.spec)
    assert report["locations"][0]["matched"] == 3


@pytest.mark.parametrize("fault", ["swapped", "dropped", "added", "renamed", "other upload"])
def test_faults_inside_a_wrapper(cli, run, built, fault):
    first, *_ = built
    stranger, rest = "demo-1.0-py3-none-any.whl", {n: b for n, b in built.items() if n != first}
    inside, finding = {
        "swapped": ({**rest, first: b"other"}, ("mismatch", first)),
        "dropped": (rest, ("missing", first)),
        "added": ({**built, stranger: b"other"}, ("unexpected", stranger)),
        "renamed": ({**rest, stranger: built[first]}, ("renamed", first)),
        "other upload": (built, ("unexpected", "logs")),
    }[fault]
    run.add("wheels", zip_bytes(inside))
    if fault == "other upload":
        run.add("logs", zip_bytes({"log.txt": b"log"}))
    assert cli.json("check", "demo@1.0", "--at", run.spec).findings == [finding]
    shares = [cli.json("check", "demo@1.0", "--at", run.spec, "--shard", f"{n}/3") for n in "123"]
    assert [each for share in shares for each in share.findings if each[1]] == [finding]


@pytest.mark.parametrize("larger", ["right", "wrong"])
def test_a_wrong_copy_counts_beside_a_right_one(cli, run, built, larger):
    first, *_ = built
    # One connection takes the larger upload first.
    for name, files in {"right": built, "wrong": {first: b"other"}}.items():
        run.add(name, zip_bytes({**files, "padding": bytes(9000 * (name == larger))}, ZIP_STORED))
    result = cli.json("check", "demo@1.0", "--at", run.spec, "--connections", "1")
    assert result.findings == [("mismatch", first)]


def test_an_unread_wrapper_is_not_unexpected_nor_its_wheels_missing(cli, github, run, built):
    run.add("wheels", zip_bytes(built))
    github.intercept = lambda each: Answer(status=403) if each.path.endswith("/zip") else None
    result = cli.json("check", "demo@1.0", "--at", run.spec)
    assert (result.code, set(result.codes)) == (3, {"unreachable"})
    assert "actions: read" in result.out


def test_githubs_digest_is_held_against_the_download(cli, run, built):
    run.add("wheels", zip_bytes(built), digest="sha256:" + "0" * 64)
    assert cli.json("check", "demo@1.0", "--at", run.spec).findings == [("mismatch", "wheels")]
    assert cli.json("collect", run.spec).findings == [("mismatch", "wheels")]


def test_an_unzipped_upload_is_the_file_itself(cli, run, wheels):
    for name, body in wheels.items():
        run.add(name, body, raw=True)
    assert len(cli.ok("collect", run.spec)["artifacts"]) == 3
    cli.ok("check", BUILD, "--at", run.spec, "--at", write_files("mirror", wheels))


def test_an_upload_without_a_digest_is_judged_by_what_it_holds(cli, run, wheels):
    first, *_ = wheels
    upload = run.add("wheels", zip_bytes(wheels), digest=None)
    cli.ok("collect", run.spec)
    upload.body = zip_bytes(dict(reversed(wheels.items())))
    assert "zipped anew" in cli.ok("check", BUILD)["notes"][0]
    upload.body = zip_bytes({**wheels, first: b"other"})
    assert cli.json("check", BUILD).findings == [("mismatch", first)]


def test_a_zip_that_is_itself_the_release_must_keep_its_bytes(cli, run):
    upload = run.add("site", zip_bytes({"a": b"a", "b": b"b"}), digest=None)
    cli.ok("collect", run.spec)
    upload.body = zip_bytes({"b": b"b", "a": b"a"})
    result = cli.json("check", BUILD)
    assert result.findings == [("mismatch", "site")]
    assert "repackaged" in result.out


def test_expired_uploads_and_their_wheels_are_not_missing(cli, run, wheels):
    upload = run.add("wheels", zip_bytes(wheels))
    cli.ok("collect", run.spec)
    upload.expired = True
    result = cli.json("check", BUILD)
    assert (result.code, result.codes) == (3, ["expired"] * 4)
    assert cli.json("collect", run.spec, "--db", "late.db").findings == [("expired", "wheels")]


def test_of_duplicates_the_newest_counts_and_an_older_attempt_is_recognised(cli, run, wheels):
    first, *_ = wheels
    run.add("wheels", zip_bytes({first: wheels[first]}))
    cli.ok("collect", run.spec)
    run.attempt = 2
    run.add("wheels", zip_bytes({first: wheel_bytes("demo", "1.0", first[9:-4], {"a.py": b""})}))
    assert any("2 uploads" in note for note in cli.ok("collect", run.spec)["notes"])
    cli.ok("check", BUILD)
    result = cli.json("check", BUILD, "--at", write_files("mirror", {first: wheels[first]}))
    assert result.findings == [("mismatch", first)]
    assert "an earlier attempt" in result.out


def test_claims_alone_are_measured_by_the_next_check(cli, github, run, wheels):
    run.add("wheels", zip_bytes(wheels))
    [claim] = cli.ok("collect", run.spec, "--no-download")["artifacts"]
    assert (claim["measured"], github.storage.requests) == (False, [])
    cli.ok("check", BUILD)
    assert [each["measured"] for each in cli.ok("list", BUILD)["artifacts"]] == [True] * 4
    assert unmet(cli) == ["build unchecked", "sign unsigned"]


def test_no_token_or_signed_url_gets_out(cli, github, run, wheels, caplog):
    caplog.set_level(logging.DEBUG)
    for number, (name, body) in enumerate(wheels.items()):
        run.add(f"wheel-{number}", zip_bytes({name: body}))
    release = github.add_release("octo/demo", "v1.0", wheels)
    github.page_size, github.foreign_links, github.stale_signatures = 2, True, 2
    both = ("check", BUILD, "--at", run.spec, "--at", release.spec)
    results = [
        cli("collect", run.spec),
        cli("collect", release.spec, "--receipt", "receipts"),
        cli.json(*both, "--receipt", "receipts"),
    ]
    release.uploads[0].body = b"other"
    results.append(cli(*both))
    github.stale_signatures = 1000
    results += [cli.json(*both, "--timeout", "0.3s"), cli("collect", run.spec, "--timeout", "0.3s")]
    assert [each.code for each in results] == [0, 0, 0, 1, 1, 3]
    stored = [path.read_text("latin-1") for path in Path().rglob("*") if path.is_file()]
    for text in (*stored, *(each.text for each in results), caplog.text):
        assert github.token not in text
        assert SIGNATURE_PREFIX not in text
    assert any("page" in each.query for each in github.storage.requests)
    assert not any(github.token in f"{r.headers}{r.target}" for r in github.storage.requests)


def test_claims_alone_of_a_wrapper_named_like_its_wheel(cli, run, wheels):
    for name, body in wheels.items():
        run.add(name, zip_bytes({name: body}))
    cli.ok("collect", run.spec, "--no-download")
    cli.ok("check", BUILD)
    cli.ok("check", BUILD)


def test_claims_alone_of_an_unzipped_upload(cli, run, wheels):
    run.add("wheels", zip_bytes(wheels))
    run.add("tool.exe", b"MZ program", raw=True)
    cli.ok("collect", run.spec, "--no-download")
    cli.ok("check", BUILD)
    result = cli.json("check", BUILD, "--at", write_files("mirror", wheels))
    assert result.findings == [("missing", "tool.exe")]
