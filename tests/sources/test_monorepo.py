"""Three real projects of one commit, at a real index and a real conda channel."""

import shutil
from pathlib import Path

from tests.support.commands import write_files
from tests.support.conda import conda_index, conda_package, serve_folder
from tests.support.pypiserver import pypiserver
from tests.support.releases import COMMIT, configure, github_job, write_key
from tests.support.server import Server

VERSIONS = {"cuda-bindings": "13.4.1", "cuda-core": "1.3.1", "cuda-pathfinder": "1.10.2"}
LOCATIONS = """
[location.index]
source = "pypi:{project}=={version}"
index = "INDEX"
include = "*.whl"

[location.channel]
source = "conda:CHANNEL::{project}=={version}"
include = "*.conda"
"""


def test_one_command_each_for_checklist_export_and_check(cli, real_wheels, program):
    wheels = shutil.copytree(real_wheels / "cuda-python", Path("wheels").absolute())
    for wheel in real_wheels.glob("cuda-bindings/*-cp312-*"):
        shutil.copy(wheel, wheels)
    for name, version in VERSIONS.items():
        write_files("built", conda_package(name, version, "linux-64"))
    channel = shutil.copytree("built", Path("channel").absolute())
    conda_index(program("conda"), channel)
    with github_job():
        cli.ok("collect", wheels, "built")
    commit = ("--commit", COMMIT)
    write_key("release")
    with (
        pypiserver(wheels, program("pypi-server")) as index,
        Server(lambda incoming: serve_folder(channel, incoming.path)) as host,
    ):
        configure(LOCATIONS.replace("INDEX", index).replace("CHANNEL", host.url))
        cli.ok("init", *commit)
        releases = cli.ok("checklist", *commit, "--until", "build")["releases"]
        assert releases == [f"{name}@{version}" for name, version in VERSIONS.items()]
        cli.ok("export", *commit, "-o", "signed", "--key", "release.key")
        assert len(cli.ok("check", *commit)["locations"]) == 6
        cli.ok("checklist", *commit)

        next(channel.glob("*/cuda-core-*")).write_bytes(b"other bytes")
        (finding,) = cli.json("check", *commit).data["findings"]
        assert (finding["code"], finding["release"]) == ("mismatch", releases[1])
