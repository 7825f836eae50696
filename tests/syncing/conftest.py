import os
from itertools import count

import pytest

from tests.support.gitea import gitea as running_gitea
from tests.support.gitea import with_login
from tests.support.minio import minio as running_minio
from tests.syncing.homes import Branch, Folder, Prefix, git

_numbers = count()


@pytest.fixture(autouse=True)
def no_ambient_settings(monkeypatch, tmp_path):
    """Git has no user and no credential. S3 has no key, and no endpoint off this machine."""
    for name in list(os.environ):
        if name.startswith(("AWS_", "GIT_CONFIG", "GIT_ASKPASS", "SSH_ASKPASS")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("AWS_ENDPOINT_URL", "no endpoint")


@pytest.fixture(scope="session")
def gitea(program):
    with running_gitea(program("gitea")) as server:
        yield server


@pytest.fixture(scope="session")
def minio(program):
    with running_minio(program("minio")) as server:
        yield server


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "home")


@pytest.fixture
def branch(program, tmp_path):
    """In a bare repository on the disk, which is quicker than a server."""
    program("git")
    git("init", "--bare", "--initial-branch=main", tmp_path / "remote.git")
    return Branch(str(tmp_path / "remote.git"), tmp_path / "owners-clone")


@pytest.fixture
def hosted_url(gitea):
    return gitea.repository(f"demo-{next(_numbers)}")


@pytest.fixture
def hosted_branch(hosted_url, tmp_path):
    return Branch(with_login(hosted_url), tmp_path / "owners-clone")


@pytest.fixture
def prefix(minio, monkeypatch):
    for name, value in minio.environment.items():
        monkeypatch.setenv(name, value)
    return Prefix(minio, f"bucket-{next(_numbers)}")


@pytest.fixture(params=["folder", "branch", "prefix"])
def home(request):
    return request.getfixturevalue(request.param)
