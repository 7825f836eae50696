"""A change of spelling, in a name or in the vocabulary, loses no build."""

import pytest

from ledger.core.names import vocabulary
from tests.support.archives import tar_bytes
from tests.support.commands import write_files
from tests.support.releases import artifacts, built


@pytest.mark.parametrize("with_matrix", [False, True])
def test_a_normalised_sdist_follows_one_in_the_old_spelling(cli, with_matrix):
    for stem in ("Demo-Tool-1.0", "demo_tool-1.1"):
        sdist = tar_bytes({f"{stem}/setup.py": b""})
        cli.ok("collect", write_files(stem, {f"{stem}.tar.gz": sdist}))
    if with_matrix:
        cli.ok("init", "--from", "demo-tool@1.0")
    assert built(cli, release="demo-tool@1.1") == (0,)


def test_an_axis_that_is_newly_understood_makes_no_earlier_build_missing(cli, monkeypatch):
    def collect(version):
        folder = write_files(version, {f"demo_{version}_amd64.snap": f"hsqs{version}".encode()})
        cli.ok("collect", folder, "--release", f"demo@{version}")
        return artifacts(cli, release=f"demo@{version}")[0]["variant"]

    with monkeypatch.context() as earlier:
        earlier.delitem(vocabulary.SYSTEM_OF_SUFFIX, "snap")
        assert collect("1.0") == {"arch": "x86_64"}
    assert collect("1.1") == {"os": "linux", "arch": "x86_64"}
    assert built(cli, release="demo@1.1") == (0,)
