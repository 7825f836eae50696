import pytest

from tests.support.commands import write_files
from tests.support.programs import Modules, Signers


@pytest.fixture(scope="session")
def modules(real_wheels):
    return Modules(real_wheels / "markupsafe")


@pytest.fixture(scope="session")
def signers(program, tmp_path_factory):
    return Signers(program, tmp_path_factory.mktemp("signers"))


@pytest.fixture
def collect(cli):
    """Records files from a folder of their own, and gives the run."""
    folders = iter(range(1000))

    def collect(files, *options, release="demo@1.0"):
        folder = write_files(f"files-{next(folders)}", files)
        return cli.json("collect", folder, "--release", release, *options)

    return collect
