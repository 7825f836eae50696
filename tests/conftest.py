"""Fixtures for every test: a clean environment, the corpus and outside programs."""

import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.commands import Cli
from tests.support.github import GitHub

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

IN_CI = os.environ.get("LEDGER_REQUIRE_ALL") == "1"
AMBIENT_PREFIXES = (
    "ACTIONS_",
    "BUILDKITE",
    "CARGO_",
    "CI_",
    "CIRCLE",
    "GH_",
    "GITHUB_",
    "GITLAB_",
    "GOOGLE_",
    "SIGSTORE_",
    "UV_",
)
AMBIENT = {"LEDGER_DB", "LEDGER_KEY_PASSWORD", "PIP_INDEX_URL", "FORCE_COLOR", "COLUMNS"}


def unavailable(reason):
    """Skip on a user's machine; fail in CI, where nothing skips."""
    (pytest.fail if IN_CI else pytest.skip)(reason)


@pytest.fixture(scope="session", autouse=True)
def clean_environment(tmp_path_factory):
    """Keep the machine's credentials, proxies and CI identity away from the product."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name in AMBIENT or name.startswith(AMBIENT_PREFIXES) or "_PROXY" in name.upper():
                patch.delenv(name)
        nowhere = tmp_path_factory.mktemp("home")
        patch.setenv("LEDGER_DEBUG", "1")
        patch.setenv("NETRC", str(nowhere / "netrc"))
        patch.setenv("DOCKER_CONFIG", str(nowhere / "docker"))
        patch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(nowhere / "aws"))
        yield


@pytest.fixture(scope="session")
def corpus():
    """The folder of public test files, which is kept outside the project."""
    if not os.environ.get("LEDGER_CORPUS"):
        unavailable("LEDGER_CORPUS does not name the folder of public test files")
    return Path(os.environ["LEDGER_CORPUS"])


@pytest.fixture(scope="session")
def real_wheels():
    """The folder that scripts/fetch-wheels filled."""
    if not os.environ.get("LEDGER_WHEELS"):
        unavailable("LEDGER_WHEELS does not name a folder filled by scripts/fetch-wheels")
    return Path(os.environ["LEDGER_WHEELS"])


@pytest.fixture(scope="session")
def program():
    """`program("cosign")` is the path of an outside program."""
    return lambda name: shutil.which(name) or unavailable(f"{name} is not installed")


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """The command line, in an empty working folder that is no part of any git repository."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    monkeypatch.setenv("LEDGER_KEY_PASSWORD", "")
    return Cli()


@pytest.fixture
def github(monkeypatch):
    with GitHub() as simulator:
        for name, value in simulator.environment.items():
            monkeypatch.setenv(name, value)
        yield simulator
