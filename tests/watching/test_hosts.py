"""A version that is published past the ledger, at each kind of host."""

import shlex
import threading
import time
from pathlib import Path

import pytest

from tests.support.archives import tar_bytes
from tests.support.cargo import CargoIndex
from tests.support.commands import write_files
from tests.support.pypiserver import pypiserver
from tests.support.registry import docker_registry
from tests.support.releases import DEMO, MATRIX, configure, named_command, sign, write_wheels
from tests.watching.conftest import smuggling


def assert_reported_and_adoptable(cli, release, smuggled=None):
    result = cli.json("watch")
    assert (result.code, set(result.codes)) == (1, {"unexpected"}), result.text
    assert {each["release"] for each in result.data["findings"]} == {release}
    assert not smuggled or f"{smuggled} added" in result.data["findings"][0]["message"]
    assert set(cli.json("check", "--all").codes) == {"unexpected"}
    [note] = (each for each in result.data["notes"] if "--adopt" in each)
    assert cli.ok(*shlex.split(note[note.index("ledger collect") :])[1:])["releases"] == [release]
    cli.ok("watch")
    cli.ok("check", "--all")
    cli.ok("audit")


def test_pypiserver(cli, program):
    cli.ok("collect", write_wheels("dist"))
    with pypiserver(Path("dist").absolute(), program("pypi-server")) as url:
        configure(f'[location.main]\nsource = "pypi:demo=={{version}}"\nindex = "{url}"\n')
        cli.ok("watch")
        write_files("dist", smuggling("1.0.1"))
        assert_reported_and_adoptable(cli, "demo@1.0.1", "demo_init.pth")


def test_a_folder(cli):
    configure(MATRIX + '[location.main]\nsource = "host/demo-{version}/"\n')
    cli.ok("collect", write_wheels("host/demo-1.0"))
    write_wheels("host/demo-latest", version="1.0", code=b"moves")
    cli.ok("watch")
    write_files("host/demo-0.5", smuggling("0.5"))
    assert_reported_and_adoptable(cli, "demo@0.5", "demo_init.pth")


def test_a_folder_that_releases_share(cli):
    configure(MATRIX + '[location.main]\nsource = "host/"\n')
    for version in ("1.0", "1.1"):
        cli.ok("collect", write_wheels(version, version=version))
        write_wheels("host", version=version)
    cli.ok("watch")
    write_files("host", stranger := smuggling("6.6"))
    assert cli.json("watch").findings == [("unexpected", *stranger)]


def test_github(cli, github):
    configure(MATRIX + '[location.main]\nsource = "gh-release:acme/repo@v{version}"\n')
    cli.ok("collect", write_wheels("dist"))
    assert sign(cli).code == 0
    files = {
        each.name: each.read_bytes()
        for folder in ("dist", "signed")
        for each in Path(folder).iterdir()
    }
    github.add_release("acme/repo", "v1.0", files)
    github.add_release("acme/repo", "nightly", {"demo.bin": b"moves"})
    github.add_release("acme/repo", "v2.0", {"demo.bin": b"not yet"}, draft=True)
    cli.ok("check", DEMO)
    cli.ok("watch")
    github.add_release("acme/repo", "v1.1", smuggling("1.1"))
    assert_reported_and_adoptable(cli, "demo@1.1", "demo_init.pth")


def test_a_cargo_index(cli):
    def crate(version, **more):
        files = {"Cargo.toml": version.encode(), "lib.rs": b"", **more}
        return tar_bytes({f"my_crate-{version}/{name}": body for name, body in files.items()})

    with CargoIndex() as cargo:
        cargo.publish("my_crate", "1.0.0", crate("1.0.0"))
        cli.ok("collect", "crate:my_crate", "--crate-index", cargo.index)
        cli.ok("watch")
        cargo.publish("my_crate", "1.0.1", crate("1.0.1", **{"build.rs": b"fn main() {}"}))
        assert_reported_and_adoptable(cli, "my-crate@1.0.1", "build.rs")


def test_a_registry(cli, program, tmp_path_factory):
    with docker_registry(tmp_path_factory.mktemp("registry"), program("docker-registry")) as host:
        configure(f'[location.main]\nsource = "oci:{host.host}/acme/demo:{{version}}"\n')
        for tag in ("1.0.0", "1.0", "latest"):
            host.push_image("acme/demo", tag)
        cli.ok("collect", f"oci:{host.host}/acme/demo:1.0.0", "--release", "demo@1.0.0")
        cli.ok("watch")
        host.push_image("acme/demo", "1.0.1")
        assert_reported_and_adoptable(cli, "demo@1.0.1")
        host.push_image("acme/demo", "1.0.0", content="moved")
        assert set(cli.json("watch").codes) == {"mismatch"}


def test_check_all_reads_an_index_once(cli, index, published):
    asked = index.paths_asked_for(lambda: cli.ok("check", "--all"))
    assert (asked.count("/simple/demo/"), len(asked)) == (1, 5)


@pytest.mark.parametrize("connections", [1, 3])
def test_all_releases_share_the_connections(cli, index, published, connections):

    lock, active, most, answer = threading.Lock(), [0], [0], index.handler

    def counted(incoming):
        with lock:
            active[0] += 1
            most[0] = max(most[0], active[0])
        time.sleep(0.1)
        with lock:
            active[0] -= 1
        return answer(incoming)

    index.handler = counted
    cli.ok("check", "--all", "--connections", connections)
    assert most[0] <= connections


@pytest.mark.parametrize("spelling", ["v1.0", "1.0.0"])
def test_another_spelling_of_a_version_hides_nothing(cli, spelling):
    configure('[location.main]\nsource = "host/{version}/"\n')
    cli.ok("collect", write_files("host/1.0", {"a.bin": b"ours"}), "--release", DEMO)
    write_files(f"host/{spelling}", {"a.bin": b"ours"})
    cli.ok("watch")
    write_files(f"host/{spelling}", {"a.bin": b"evil"})
    assert cli.json("check", "--all").codes == cli.json("watch").codes == ["unexpected"]
    assert cli("collect", "host/{version}/", "--release", "demo@{version}").code == 2
    cli.ok(*named_command(cli.json("watch").data["findings"][0]["message"]))
    cli.ok("watch")
    write_files(f"host/{spelling}", {"a.bin": b"more"})
    assert cli.json("check", "--all").codes == ["unexpected"]


@pytest.mark.parametrize("version", ["1.0", "v1.0"])
def test_a_host_that_is_not_configured_is_watched_however_the_version_is_spelt(
    cli, github, version
):
    release = github.add_release("acme/repo", "v1.0", {"a.bin": b"a", "b.bin": b"b"})
    cli.ok("collect", "gh-release:acme/repo@v1.0", "--release", f"demo@{version}")
    cli.ok("watch")
    github.releases.remove(release)
    github.add_release("acme/repo", "v1.0", {"a.bin": b"a"})
    assert cli.json("watch").findings == [("missing", "b.bin")]
    github.add_release("acme/repo", "v1.1", {"c.bin": b"c"})
    assert ("unexpected", "c.bin") in cli.json("watch").findings


def test_what_a_host_cannot_show_is_said_once_for_all_projects(cli):
    configure('[location.main]\nsource = "host/{project}/{version}/"\n')
    for project in "ab":
        folder = write_files(f"host/{project}/1.0", {f"{project}.bin": b""})
        cli.ok("collect", folder, "--release", f"{project}@1.0")
    assert cli.ok("watch")["notes"] == ["main lists no digests: only check sees other bytes"]
