"""Real wheels at pypiserver, a GitHub release and nginx: a fault shows at its host alone."""

import shutil
from pathlib import Path

import pytest

from tests.support.commands import write_files
from tests.support.nginx import nginx
from tests.support.pypiserver import pypiserver

RELEASE = "cuda-bindings@13.4.1"
STRANGER = "cuda_bindings-13.4.1-cp39-cp39-win_amd64.whl"
SETTINGS = """
[location.index]
source = "pypi:{{project}}=={{version}}"
index = "{index}"
[location.github]
source = "gh-release:octo/demo@v{{version}}"
[location.web]
source = "{web}/{{project}}/{{version}}/{{name}}"
"""


@pytest.fixture(scope="module")
def servers(tmp_path_factory, program):
    root = tmp_path_factory.mktemp("hosts")
    folders = {"index": root / "index", "web": root / "cuda-bindings" / "13.4.1"}
    folders["index"].mkdir()
    with (
        pypiserver(folders["index"], program("pypi-server")) as index,
        nginx(root, program("nginx")) as web,
    ):
        yield folders, SETTINGS.format(index=index, web=web)


@pytest.fixture(scope="module")
def files(real_wheels):
    paths = sorted((real_wheels / "cuda-bindings").glob("*win_amd64.whl"))
    return {path.name: path.read_bytes() for path in paths}


@pytest.fixture
def publish(cli, servers, github, files):
    """`publish(web=FILES)` serves those at one host, and the built files at the others."""
    folders, settings = servers
    Path("ledger.toml").write_text(settings)
    cli.ok("collect", write_files("dist", files), "--no-contents")

    def place(**served):
        github.add_release("octo/demo", "v13.4.1", served.get("github", files))
        for host, folder in folders.items():
            shutil.rmtree(folder, ignore_errors=True)
            write_files(folder, served.get(host, files))

    return place


def test_a_sound_release_passes_at_each(cli, publish):
    publish()
    reports = cli.ok("check", RELEASE)["locations"]
    assert {each["name"]: each["matched"] for each in reports} == {
        "index": 2,
        "github": 2,
        "web": 2,
    }


@pytest.mark.parametrize("host", ["index", "github", "web"])
@pytest.mark.parametrize("fault", ["swapped", "dropped", "added", "renamed"])
def test_a_fault_gives_exactly_its_finding_there_alone(cli, publish, files, host, fault):
    first, second = files
    rest = {second: files[second]}
    # A template cannot be listed, so a file under another name is out of its sight.
    served, where_listed, at_template = {
        "swapped": ({**rest, first: files[second]}, [("mismatch", first)], [("mismatch", first)]),
        "dropped": (rest, [("missing", first)], [("missing", first)]),
        "added": ({**files, STRANGER: b"added"}, [("unexpected", STRANGER)], []),
        "renamed": ({**rest, STRANGER: files[first]}, [("renamed", first)], [("missing", first)]),
    }[fault]
    expected = at_template if host == "web" else where_listed
    publish(**{host: served})
    result = cli.json("check", RELEASE)
    assert (result.code, result.findings) == (len(expected), expected)
    failing = [each["name"] for each in result.data["locations"] if not each["ok"]]
    assert failing == [host] * len(expected)
    assert (f"These are the bytes of {second}" in result.out) == (fault == "swapped")
