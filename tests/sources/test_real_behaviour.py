"""What real hosts and clients do that their documents do not make plain."""

import json
import sys
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from unicodedata import normalize

import pytest

from ledger.sources.oci.login import RegistryLogin
from ledger.transfer.logins import basic
from ledger.transfer.request import Reply
from tests.support.archives import wheel_bytes, zip_bytes
from tests.support.commands import write_files
from tests.support.github import COMMIT
from tests.support.registry import docker_registry
from tests.support.releases import DEMO, configure, decide, names
from tests.support.server import Answer, Server, redirect, static

BUILD = f"octo/demo@{COMMIT}"
WHEEL = "demo-1.0-py3-none-any.whl"
WHEELS = {WHEEL: wheel_bytes("demo", "1.0")}
OTHER = wheel_bytes("demo", "1.0", files={"other.py": b""})
NFC, NFD = (normalize(form, "café.pdf") for form in ("NFC", "NFD"))


@pytest.fixture
def run(github):
    return github.add_run("octo/demo", 7)


def test_the_upload_of_a_re_run_may_have_the_lower_id(run, hosted, fetch):
    run.add("a", b"stale", id=20, created_at="2026-03-01T12:00:00Z")
    run.add("a", b"fresh", id=10, created_at="2026-03-01T11:30:00-01:00")
    run.add("a", b"undated", id=30, created_at=None)
    assert fetch(hosted(run.spec).list().offers["a"]).body == b"fresh"


@pytest.mark.parametrize("how", ["deleted", "expired"])
def test_retention_is_no_alarm_once_the_release_has_another_host(cli, github, run, how):
    upload = run.add("wheels", zip_bytes(WHEELS))
    cli.ok("collect", run.spec, "--release", DEMO)
    cli.ok("check", DEMO)
    github.delete_run(run) if how == "deleted" else setattr(upload, "expired", True)
    result = cli.json("check", DEMO)
    assert (result.code, result.codes) == (3, ["expired"] * 2)
    cli.ok("check", DEMO, "--at", github.add_release("octo/demo", "v1.0", WHEELS).spec)
    assert "has other hosts" in cli.ok("check", "--all")["notes"][0]
    assert cli.json("check", DEMO, "--at", run.spec).codes == ["expired"] * 2
    assert cli.rows("select code from findings where step = 'publish'") == []
    assert cli.json("check", DEMO, "--at", "gh-run:octo/demo/99").codes == ["missing"]


def test_retention_does_not_end_a_mismatch(cli, github, run):
    upload = run.add(WHEEL, WHEELS[WHEEL], raw=True)
    cli.ok("collect", run.spec, "--release", DEMO)
    cli.ok("check", DEMO, "--at", github.add_release("octo/demo", "v1.0", WHEELS).spec)
    upload.body = OTHER
    assert cli.json("check", DEMO).codes == ["mismatch"]
    github.delete_run(run)
    assert "mismatch" in cli.json("check", DEMO).codes


@pytest.mark.parametrize("is_changed", [False, True])
def test_two_receipts_of_an_upload_that_is_zipped_anew(cli, run, is_changed):
    upload = run.add("wheels", zip_bytes({**WHEELS, "log": b""}), digest=None)
    cli.ok("collect", run.spec, "--receipt", "one")
    upload.body = zip_bytes({"log": b"", WHEEL: OTHER if is_changed else WHEELS[WHEEL]})
    cli.ok("collect", run.spec, "--receipt", "two")
    result = cli.json("merge", "one", "two")
    assert result.findings == [("conflict", WHEEL)] * is_changed
    assert result.data["notes"] == []
    cli("merge", "two", "one", "--db", "other.db")
    assert cli("list", BUILD).out == cli("list", BUILD, "--db", "other.db").out
    cli.ok("audit")
    if not is_changed:
        assert names(cli, release=BUILD) == [WHEEL, "wheels"]
        cli.ok("check", BUILD)
        run.attempt, upload.body = 2, zip_bytes({WHEEL: OTHER})
        cli.ok("collect", run.spec)


@pytest.mark.parametrize(("inside", "digest"), [({"a": b"a"}, None), (WHEELS, "")])
def test_two_receipts_conflict_where_the_zip_itself_counts(cli, run, inside, digest):
    for receipt in ("one", "two"):
        run.remove("site")
        run.add("site", zip_bytes({**inside, receipt: b""}), digest=digest)
        cli.ok("collect", run.spec, "--receipt", receipt)
    assert cli.json("merge", "one", "two").findings == [("conflict", "site")]


def test_a_raw_zip_is_a_file_of_the_release(cli, run):
    tool = zip_bytes({"bin/tool": b"program", "NOTICE": b"another notice"})
    files = {"tool.zip": tool, "NOTICE": b"notice", **WHEELS}
    run.add("tool.zip", tool, raw=True)
    run.add("NOTICE", b"notice", raw=True)
    run.add("wheels.zip", zip_bytes(WHEELS))
    assert cli.ok("collect", run.spec)["notes"] == []
    cli.ok("check", BUILD)
    assert cli.ok("check", BUILD, "--at", write_files("all", files))["locations"][0]["matched"] == 3
    Path("all/tool.zip").unlink()
    assert cli.json("check", BUILD, "--at", "all").findings == [("missing", "tool.zip")]


def test_each_manifest_of_an_image_is_asked_for_once(cli, program, tmp_path):
    with docker_registry(tmp_path / "registry", program("docker-registry")) as registry:
        image = registry.push_image(
            "team/demo", "1", [f"linux/a{n}" for n in range(8)], attest=True
        )
        cli.ok("collect", image.spec, "--release", DEMO)
        assert cli.ok("check", DEMO)["locations"][0]["matched"] == 8
        assert Counter(Counter(registry.manifest_requests()).values()) == {2: 1 + 8 + 8}


def test_an_index_that_forwards_a_project_lacks_its_files(cli):
    page = Answer(f'<a href="/{WHEEL}">a</a>'.encode(), headers={"Content-Type": "text/html"})
    with Server(lambda e: page if "simple" in e.path else Answer(WHEELS[WHEEL])) as public:
        forward = redirect(f"{public.url}/simple/demo/")
        with Server(lambda e: forward if "demo" in e.path else Answer(status=404)) as empty:
            cli.ok("collect", write_files("dist", WHEELS))
            result = cli.json("check", DEMO, "--at", "pypi:demo==1.0", "--index-url", empty.url)
    assert result.findings == [("missing", WHEEL)]


@pytest.mark.parametrize(
    ("served", "codes"),
    [
        ("rr", []),
        ("rw", ["mismatch"]),
        ("wr", ["mismatch"]),
        ("-r", ["missing"]),
        ("w-", ["mismatch"]),
    ],
)
def test_each_link_of_a_name_is_checked(cli, served, codes):
    bodies = {"r": WHEELS[WHEEL], "w": OTHER}
    files = static({f"{n}/{WHEEL}": bodies.get(each) for n, each in enumerate(served)})
    links = "".join(f'<a href="/{n}/{WHEEL}">{WHEEL}</a>' for n in (0, 1, 1))
    page = Answer(links.encode(), headers={"Content-Type": "text/html"})
    cli.ok("collect", write_files("dist", WHEELS))
    with Server(lambda each: page if each.path == "/demo/" else files(each)) as index:
        result = cli.json("check", DEMO, "--at", "pypi:demo==1.0", "--index-url", index.url)
    assert result.codes == codes
    assert codes or len(index.requests) == 3


def test_more_public_assets_than_a_job_has_requests(cli, github):
    files = {f"{number}.bin": b"%d" % number for number in range(1200)}
    release = github.add_release("octo/demo", "v1.0", files)
    github.rate_limit(after=1000, seconds=3600, primary=True)
    cli.ok("collect", write_files("dist", files), "--release", DEMO)
    assert cli.ok("check", DEMO, "--at", release.spec)["locations"][0]["matched"] == 1200
    assert sum(each.path.startswith("/repos/") for each in github.requests) == 14


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no limit on descriptors to set")
def test_twenty_storage_hosts_fit_in_256_descriptors(cli):
    import resource

    files = {f"{number:03}": b"%d" % number for number in range(600)}
    cli.ok("collect", write_files("dist", files), "--release", DEMO)

    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))

    with ExitStack() as servers:
        stores = [servers.enter_context(Server(static(files))) for _ in range(20)]
        front = Server(lambda e: redirect(stores[int(e.path[1:]) // 30].url + e.path))
        result = cli.process(
            "check", DEMO, "--at", servers.enter_context(front).url, preexec_fn=limit
        )
    assert result.code == 0, result.text
    assert len(front.requests) == 600


@pytest.mark.parametrize(
    ("host", "is_found"),
    [("registry-1.hub.example", True), ("other.hub.example", False), ("registry-1.example", False)],
)
def test_docker_keeps_a_login_under_its_legacy_key(http, tmp_path, monkeypatch, host, is_found):
    auths = {"https://index.hub.example/v1/": {"username": "me", "password": "pass"}}
    (tmp_path / "config.json").write_text(json.dumps({"auths": auths}))
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    login = RegistryLogin(http, f"https://{host}", "team/demo")
    login.renew(Reply(401, "", {"www-authenticate": "Basic"}, b""))
    assert login.authorization() == (basic("me", "pass") if is_found else None)


@pytest.mark.parametrize("name", [".netrc", "_netrc"])
def test_netrc_is_found_as_pip_finds_it(cli, tmp_path, monkeypatch, name):
    monkeypatch.delenv("NETRC")
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    Path(name).write_text("machine 127.0.0.1 login me password pass\n")
    Path(name).chmod(0o644)
    with Server(static(WHEELS)) as host:
        cli.ok("collect", f"{host.url}/{WHEEL}")
    assert host.requests[0].headers["Authorization"] == basic("me", "pass")


@pytest.mark.parametrize(("built", "served"), [(NFD, NFC), (NFC, NFD)], ids=["NFD", "NFC"])
@pytest.mark.parametrize("kind", ["folder", "release", "base URL"])
def test_a_name_may_be_served_in_its_other_form(cli, github, kind, built, served):
    cli.ok("collect", write_files("dist", {built: b"text", "a": b"a"}), "--release", DEMO)
    files, release = {"a": b"a"}, github.add_release("octo/demo", "v1.0", {"a": b"a"})

    def check(body):
        files[served] = body
        release.remove(served)
        release.add(served, body)
        at = {"folder": write_files("host", files), "release": release.spec, "base URL": host.url}
        return cli.json("check", DEMO, "--at", at[kind]).findings

    with Server(static(files)) as host:
        assert check(b"text") == []
        assert check(b"else") == [("mismatch", built)]
        assert check(b"text") == []
        decide(cli, "withdraw", DEMO, built)
        assert check(b"text") == [("unexpected", built)]


def test_a_name_in_its_other_form_is_no_stranger_to_watch_or_to_a_neighbour(cli):
    configure('[location.main]\nsource = "host/"\n')
    cli.ok("collect", write_files("1.0", {NFD: b"text"}), "--release", DEMO)
    cli.ok("collect", write_files("1.1", {"a": b"a"}), "--release", "demo@1.1")
    write_files("host", {NFC: b"text", "a": b"a"})
    cli.ok("check", "--all")
    cli.ok("watch")
