import hashlib

import pytest

from ledger.core.errors import UnreachableError
from tests.support.server import Answer, Server, static

NAME = "foo 1+2%.tar.gz"
HEX = hashlib.blake2b(NAME.encode()).hexdigest()


@pytest.mark.parametrize("ending", ["", "/", "/distfiles", "/distfiles/"])
def test_the_example_of_the_standard(hosted, fetch, ending):
    files = {
        "g/distfiles/layout.conf": b"[structure]\n0=filename-hash BLAKE2B 8\n1=flat\n",
        "g/distfiles/4b/foo-1.0.tar.gz": b"tarball",
    }
    with Server(static(files)) as server:
        source = hosted(f"gentoo:{server.url}/g{ending}")
        assert source.list() is None
        assert fetch(source.locate("foo-1.0.tar.gz")).body == b"tarball"
        assert source.locate("sources/foo-1.0.tar.gz").claim.name == "sources/foo-1.0.tar.gz"
        assert source.locate("..") is None


@pytest.mark.parametrize(
    ("layout", "folder"),
    [
        (None, ""),
        (b"[other]\nkey=value", ""),
        (b"[structure]\n0=content-hash SHA512 8:8\n1=filename-hash NEW 8\n2=flat", ""),
        (b"[structure]\n1=flat\n0 = filename-hash  BLAKE2B 4:8", f"{HEX[0]}/{HEX[1:3]}/"),
        (b"[structure]\n0=filename-hash BLAKE2B 6", f"{int(HEX[:2], 16) >> 2:02x}/"),
    ],
)
def test_layouts(hosted, fetch, layout, folder):
    files = {"distfiles/layout.conf": layout, f"distfiles/{folder}{NAME}": b"tarball"}
    with Server(static(files)) as server:
        source = hosted(f"gentoo:{server.url}")
        source.list()
        assert fetch(source.locate(NAME)).body == b"tarball"


@pytest.mark.parametrize(
    "answer", [Answer(b"<html>"), Answer(b"[structure]\n0=future"), Answer(status=403)]
)
def test_an_unknown_layout_is_not_guessed(hosted, answer):
    with Server(lambda incoming: answer) as server, pytest.raises(UnreachableError):
        hosted(f"gentoo:{server.url}").list()
