"""Collecting from, and checking at, indexes, GitHub releases, registries and mirrors."""

import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from pypi_simple import PYPI_SIMPLE_ENDPOINT

from ledger.core.manifest import EXPORT_FILES
from ledger.core.meter import sha256_hex
from tests.support.archives import tar_bytes
from tests.support.cargo import CargoIndex
from tests.support.registry import docker_registry
from tests.support.server import Answer, Server, static


@pytest.fixture(scope="module")
def registry(tmp_path_factory, program):
    with docker_registry(tmp_path_factory.mktemp("registry"), program("docker-registry")) as real:
        yield real


@pytest.fixture
def image(cli, registry, tmp_path):
    pushed = registry.push_image("team/demo", tmp_path.name, attest=True)
    cli.ok("collect", pushed.spec, "--release", "demo@1")
    return pushed


@pytest.fixture
def index(wheels):
    """A JSON index of the wheels, the first of them yanked."""
    files = [
        {
            "filename": name,
            "url": f"/{name}",
            "hashes": {"sha256": hashlib.sha256(body).hexdigest()},
            "yanked": name == min(wheels) and "broken",
        }
        for name, body in wheels.items()
    ]
    page = Answer(json.dumps({"files": files}).encode(), 200, {"Content-Type": "application/json"})
    with Server(lambda each: page if each.path == "/demo/" else static(wheels)(each)) as server:
        yield server


def test_an_image_is_one_artifact_for_each_platform(cli, image):
    assert {each["name"]: each["variant"] for each in cli.ok("list", "demo@1")["artifacts"]} == {
        "demo/linux-amd64": {"os": "linux", "arch": "x86_64"},
        "demo/linux-arm64": {"os": "linux", "arch": "aarch64"},
    }
    assert cli.ok("check", "demo@1")["locations"][0]["matched"] == 2


@pytest.mark.parametrize("part", ["layers", "configs", "manifests"])
def test_a_corrupted_blob_is_found(cli, registry, image, part):
    digest = getattr(image, part)["linux/arm64"]
    registry.corrupt_blob(digest)
    result = cli.json("check", "demo@1")
    assert result.findings == [("mismatch", "demo/linux-arm64")]
    assert digest in result.out
    assert cli.json("collect", image.spec, "--release", "demo@2").findings == result.findings


def test_a_lost_layer_is_missing(cli, registry, image):
    registry.stored(image.layers["linux/amd64"]).unlink()
    assert cli.json("check", "demo@1").findings == [("missing", "demo/linux-amd64")]


@pytest.mark.parametrize("move", [{"content": "rebuilt"}, {"platforms": ["linux/amd64"]}])
def test_a_moved_tag_is_a_mismatch(cli, registry, image, move):
    registry.push_image("team/demo", image.spec.rpartition(":")[2], **move)
    result = cli.json("check", "demo@1")
    assert result.codes == ["mismatch"] * 2
    assert f"the tag has moved from {image.digest}" in result.out


def test_a_crate_is_checked_at_the_index_that_it_came_from(cli):
    with CargoIndex(dl="/{lowerprefix}/{crate}/{sha256-checksum}") as cargo:
        path = cargo.publish("demo", "1.2.0", tar_bytes({"demo-1.2.0/Cargo.toml": b"a"}))
        cli.ok("collect", "crate:demo@1.2.0", "--crate-index", cargo.index)
        cli.ok("check", "demo@1.2.0")
        cargo.files[path] = tar_bytes({"demo-1.2.0/Cargo.toml": b"b"})
        result = cli.json("check", "demo@1.2.0")
        assert result.findings == [("mismatch", "demo-1.2.0.crate")]
        assert "Cargo.toml changed" in result.out
        cargo.files["index/de/mo/demo"] = b"<html>"
        assert cli.json("check", "demo@1.2.0").codes == ["mismatch", "unreachable"]


def test_a_gentoo_mirror_measures_claims_without_sha256(cli):
    body = tar_bytes({"foo": b"source"})
    line = f"DIST foo-1.0.tar.gz {len(body)} BLAKE2B {hashlib.blake2b(body).hexdigest()}\n"
    cli.ok("import", "-", "--release", "distfiles@1", stdin=line.encode())
    files = {"distfiles/layout.conf": b"[structure]\n0=filename-hash BLAKE2B 8\n"}
    with Server(static(files)) as mirror:
        check = ("check", "distfiles@1", "--at", f"gentoo:{mirror.url}")
        assert cli.json(*check).codes == ["missing"]
        files["distfiles/4b/foo-1.0.tar.gz"] = body[::-1]
        assert cli.json(*check).codes == ["mismatch"]
        files["distfiles/4b/foo-1.0.tar.gz"] = body
        cli.ok(*check)
    [artifact] = cli.ok("list", "distfiles@1")["artifacts"]
    assert artifact["measured"]
    assert artifact["digests"]["sha256"] == hashlib.sha256(body).hexdigest()


def test_an_indexs_claims_are_measured_only_where_they_hold(cli, index, wheels):
    first, *_ = wheels
    collected = cli.ok("collect", "pypi:demo==1.0", "--index-url", index.url, "--no-download")
    assert len(index.requests) == 1
    assert "yanked 1 of 3 files: broken" in collected["notes"][0]
    wheels[first] = b"other"
    assert cli.json("check", "demo@1.0").findings == [("mismatch", first)]
    measured = [each["measured"] for each in cli.ok("list", "demo@1.0")["artifacts"]]
    assert measured == [False, True, True]


def test_what_a_host_served_is_not_shown_as_built_here(cli, index, monkeypatch):
    ambient = {"ACTIONS": "true", "REPOSITORY": "our/repo", "SHA": "a" * 40, "RUN_ID": "1"}
    for name, value in ambient.items():
        monkeypatch.setenv(f"GITHUB_{name}", value)
    cli.ok("collect", "pypi:demo==1.0", "--index-url", index.url)
    assert cli.rows("select * from builds") == []


def test_a_host_that_lists_other_bytes_than_it_serves(cli, github, built):
    first, *_ = built
    release = github.add_release("octo/demo", "v1.0", built)
    release[first].digest = "sha256:" + "0" * 64
    result = cli.json("check", "demo@1.0", "--at", release.spec)
    assert result.findings == [("mismatch", first)]
    assert "the bytes are right" in result.out


def test_a_private_draft_with_the_manifest_beside_it(cli, github, built):
    files = {**built, **dict.fromkeys(EXPORT_FILES, b"exported")}
    release = github.add_release("octo/demo", "v1.0", files, draft=True)
    github.private.add("octo/demo")
    github.page_size = 2
    assert "is a draft" in cli.ok("check", "demo@1.0", "--at", release.spec)["notes"][0]


def test_a_private_release_without_a_token_is_not_missing(cli, github, built, monkeypatch):
    release = github.add_release("octo/demo", "v1.0", built)
    github.private.add("octo/demo")
    monkeypatch.delenv("GH_TOKEN")
    result = cli.json("check", "demo@1.0", "--at", release.spec)
    assert result.codes == ["unreachable"] * 3
    assert "Set GH_TOKEN" in result.out


def test_a_failed_upload_is_not_served(cli, github, built):
    first, *_ = built
    release = github.add_release("octo/demo", "v1.0", built)
    release[first].state = "starter"
    release.add("notes.txt", b"", state="starter")
    assert cli.json("check", "demo@1.0", "--at", release.spec).findings == [("missing", first)]


@pytest.mark.parametrize("index_url", ["", PYPI_SIMPLE_ENDPOINT])
@pytest.mark.parametrize(
    "command", ["collect dist", "check demo@1.0 --at dist", "checklist demo@1.0"]
)
def test_local_work_loads_no_http_library(built, command, index_url):
    Path("ledger.toml").write_text('[location.index]\nsource = "pypi:{project}=={version}"\n')
    script = (
        f"import sys; from ledger.cli.app import run; code = run({command.split()}); "
        "print(code, *{'httpx', 'urllib3', 'pypi_simple'} & sys.modules.keys())"
    )
    environment = os.environ | {"PIP_INDEX_URL": index_url}
    output = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert output.splitlines()[-1] == ("3" if command.startswith("checklist") else "0")


def test_a_moved_tag_is_no_rename(cli):
    config = {"digest": f"sha256:{sha256_hex(b'{}')}", "size": 2}
    manifest = json.dumps({"config": config, "layers": []}).encode()
    child = {"digest": f"sha256:{sha256_hex(manifest)}", "size": len(manifest)}
    platform = {"os": "linux", "architecture": "amd64"}

    def answer(incoming):
        if incoming.path.endswith("/manifests/1"):
            return Answer(json.dumps({"manifests": [child | {"platform": platform}]}).encode())
        return Answer(manifest if "/manifests/" in incoming.path else b"{}")

    with Server(answer) as server:
        cli.ok("collect", f"oci:{server.url}/demo:1", "--release", "demo@1")
        platform["architecture"] = "arm64"
        assert ("mismatch", "demo/linux-amd64") in cli.json("check", "demo@1").findings
