import ssl
from contextlib import ExitStack

import pytest
import trustme

from tests.support.commands import write_files
from tests.support.server import Server


@pytest.fixture
def serve():
    """`serve(handler)` is a server that runs until the test ends."""
    with ExitStack() as running:
        yield lambda handler, tls=None: running.enter_context(Server(handler, tls))


@pytest.fixture
def record(cli):
    """`record(files)` collects a dict of names and bytes as demo@1."""

    def collect(files):
        cli.ok("collect", write_files("dist", files), "--release", "demo@1", "--no-contents")

    return collect


@pytest.fixture
def check(cli):
    """`check(url)` checks demo@1 below that URL."""
    return lambda url, *options: cli.json("check", "demo@1", "--at", f"{url}/", *options)


@pytest.fixture
def tls(tmp_path, monkeypatch):
    """A server's context for loopback, from an authority that SSL_CERT_FILE names."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    return context
