import pytest

from tests.support.commands import write_files

FILES = {
    "demo-linux-x86_64.bin": b"linux",
    "demo-windows-x86_64.bin": b"win",
    "doc/a b.txt": b"doc",
}


@pytest.fixture
def collected(cli):
    """`demo@1` from `dist/`, and the key pair `release`."""
    write_files("dist", FILES)
    cli.ok("collect", "dist", "--release", "demo@1")
    cli.ok("keygen", "release")


@pytest.fixture
def export(cli, collected):
    return lambda *more, to="signed": cli.json(
        "export", "demo@1", "-o", to, "--key", "release.key", *more
    )


@pytest.fixture
def verify(cli, export):
    assert export().code == 0
    return lambda *more, of="signed": cli.json("verify", of, *more, "--key", "release.pub")
