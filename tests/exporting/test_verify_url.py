"""`ledger verify` with the URL of an export."""

import base64
import itertools
from pathlib import Path

import pytest

from tests.exporting.conftest import FILES
from tests.support.server import Answer, Server, static

LINUX, WINDOWS, _ = FILES


@pytest.fixture
def host(verify):
    """Serves the export and its artifacts under `v1/`. `answers` replace some."""
    files = FILES | {each.name: each.read_bytes() for each in Path("signed").iterdir()}
    usual = static({f"v1/{name}": data for name, data in files.items()})
    answers = {}
    with Server(lambda each: answers.get(each.path[4:]) or usual(each)) as server:
        server.answers = answers
        yield server


@pytest.mark.parametrize(
    "path", ["v1/", "v1", "v1/manifest.json", "v1/manifest.sigstore.json", "v1/{name}"]
)
def test_the_files_beside_it_are_downloaded(verify, host, path):
    run = verify("--complete", of=f"{host.url}/{path}")
    assert (run.code, run.data["seen"], run.data["release"]) == (0, 3, "demo@1")


@pytest.mark.parametrize("more", ["dist", "--signature-only"])
def test_otherwise_only_the_export_is(verify, host, more):
    assert verify(more, of=f"{host.url}/v1/").code == 0
    assert len(host.requests) == 3


def test_each_fault_has_its_finding(verify, host):
    host.answers[LINUX] = Answer(b"linuz")
    host.answers[WINDOWS] = Answer(status=403)
    host.answers["doc/a b.txt"] = Answer(status=404)
    faults = [("mismatch", LINUX), ("unreachable", WINDOWS)]
    assert verify(of=f"{host.url}/v1/").findings == faults
    run = verify("--complete", of=f"{host.url}/v1/")
    assert (run.code, run.findings) == (1, sorted([*faults, ("missing", "doc/a b.txt")]))


def test_a_file_without_end_is_a_mismatch(verify, host):
    host.answers[LINUX] = Answer(itertools.repeat(b"x" * 65536))
    assert verify(of=f"{host.url}/v1/").findings == [("mismatch", LINUX)]


def test_seeing_no_file_proves_nothing(verify, host):
    host.answers.update(dict.fromkeys(FILES, Answer(status=404)))
    assert verify(of=f"{host.url}/v1/").codes == ["unchecked"]


@pytest.mark.parametrize(
    ("name", "answer", "code", "codes"),
    [
        ("manifest.json", Answer(b"{}"), 1, ["bad-signature"]),
        ("SHA256SUMS", Answer(status=404), 1, ["missing"]),
        ("SHA256SUMS", Answer(status=403), 3, ["unreachable"]),
        ("manifest.sigstore.json", Answer(status=403), 3, ["unreachable"]),
        ("manifest.sigstore.json", Answer(status=404), 2, []),
    ],
)
def test_a_fault_in_the_export_itself(verify, host, name, answer, code, codes):
    host.answers[name] = answer
    run = verify(of=f"{host.url}/v1/")
    assert (run.code, run.codes) == (code, codes)


@pytest.mark.parametrize("faulty", [LINUX, "manifest.json", "manifest.sigstore.json"])
@pytest.mark.parametrize("answer", [Answer(b"x"), Answer(status=403), Answer(status=404)])
def test_a_login_and_a_query_are_sent_and_never_shown(verify, host, faulty, answer, monkeypatch):
    monkeypatch.setenv("PART", "hunter3")
    host.answers[faulty] = answer
    url = host.url.replace("//", "//me:hunter2@") + "/v1/?sig={env:PART}&key=hunter4"
    run = verify("--complete", of=url)
    assert (run.code > 0, "hunter" in run.text) == (True, False)
    login = f"Basic {base64.b64encode(b'me:hunter2').decode()}"
    sent = {(e.headers["Authorization"], e.query["sig"], e.query["key"]) for e in host.requests}
    assert sent == {(login, "hunter3", "hunter4")}
