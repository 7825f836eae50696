"""A clone of a project with an origin, and the hosts that the guides publish to."""

import shutil
import subprocess
from functools import partial
from pathlib import Path

import pytest

from tests.support.manual import Reader, write_demo
from tests.support.pypiserver import pypiserver
from tests.support.releases import configure, write_key

SETTINGS = """home = "git:origin#ledger"

[[project.demo.expect]]
os = "linux"
arch = "x86_64"
libc = "glibc"
python = ["3.12", "3.13"]

[[project.demo.expect]]
os = "windows"
arch = "x86_64"
python = ["3.12", "3.13"]

[location.index]
source = "pypi:{project}=={version}"
"""


class Index:
    """The real pypi-server, which serves whatever is in `folder`."""

    def __init__(self, folder, url):
        self.folder, self.url = folder, url

    def upload(self, folder):
        shutil.copytree(folder, self.folder, dirs_exist_ok=True)

    def delete(self, glob):
        for path in list(self.folder.glob(glob)):
            path.unlink()


@pytest.fixture(scope="session")
def running_index(tmp_path_factory, program):
    folder = tmp_path_factory.mktemp("index")
    with pypiserver(folder, program("pypi-server")) as url:
        yield Index(folder, url)


@pytest.fixture
def index(running_index, monkeypatch):
    running_index.delete("*")
    monkeypatch.setenv("PIP_INDEX_URL", running_index.url)
    return running_index


@pytest.fixture
def git(program):
    command = [program("git"), "-c", "user.name=Test", "-c", "user.email=test@invalid"]
    return lambda *words: subprocess.run([*command, *words], check=True, capture_output=True)


@pytest.fixture
def read(cli, git, program, tmp_path, monkeypatch):
    """`read(page)` is a reader of that page, in a clone with one commit."""
    git("init", "--bare", "origin.git")
    git("clone", "origin.git", "clone")
    monkeypatch.chdir("clone")
    git("commit", "--allow-empty", "--message", "Release")
    for name in ("HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME"):  # Sigstore's client caches there.
        monkeypatch.setenv(name, str(tmp_path / "home"))
    return partial(Reader, program=program)


@pytest.fixture
def configured(read):
    write_demo("dist")
    configure(SETTINGS)
    write_key("release")


@pytest.fixture
def release_to(cli, configured):
    """Takes `demo@1.0` to where the guide to a first release leaves it."""

    def release(host):
        cli.ok("collect", "dist")
        cli.ok("export", "demo@1.0", "-o", "signed", "--key", "release.key")
        host.upload(Path("dist"))
        cli.ok("check", "demo@1.0")

    return release
