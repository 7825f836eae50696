import os
import subprocess
import sys

import pytest

from tests.support.act import Act, copy_action
from tests.support.project import Project
from tests.support.pypiserver import pypiserver
from tests.support.server import Answer, Server
from tests.support.sigstore_double import SigstoreDouble


@pytest.fixture(scope="session")
def action(tmp_path_factory):
    return copy_action(tmp_path_factory.mktemp("action"))


@pytest.fixture(scope="session")
def loopback_only():
    """Variables that send a request for any other host to a proxy that refuses it."""
    with Server(lambda incoming: Answer(status=403)) as proxy:
        yield {"https_proxy": proxy.url, "http_proxy": proxy.url, "no_proxy": "127.0.0.1"}
    assert [each.target for each in proxy.requests] == []


@pytest.fixture(scope="session")
def mirror(real_wheels, program, loopback_only):
    """Variables with which the action finds its pinned wheels on loopback."""
    with pypiserver(real_wheels / "action", program("pypi-server")) as url:
        yield loopback_only | {"LEDGER_INSTALL_INDEX": url}


@pytest.fixture(scope="session")
def installed(tmp_path_factory, action, mirror):
    """An installation by the action's own script, which jobs can borrow."""
    folder = tmp_path_factory.mktemp("installed")
    command = [sys.executable, "-I", action / "action" / "install.py", folder]
    subprocess.run(command, env=os.environ | mirror, check=True)
    return folder


@pytest.fixture
def act(program, tmp_path_factory, action):
    return Act(program("act"), tmp_path_factory.mktemp("act"), action)


@pytest.fixture
def borrowing(installed, mirror):
    """Variables with which a job finds the tool installed already."""
    return mirror | {"STAND_IN_INSTALLED": str(installed)}


@pytest.fixture
def project(cli, program, tmp_path_factory, monkeypatch, borrowing):
    world = tmp_path_factory.mktemp("world")
    (world / "index").mkdir()
    with pypiserver(world / "index", program("pypi-server")) as index, SigstoreDouble() as sigstore:
        monkeypatch.setenv("PIP_INDEX_URL", index)
        yield Project(cli, world, index, sigstore, borrowing)
