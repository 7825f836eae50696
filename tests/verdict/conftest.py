"""`demo@1.0` with three wheels and a matrix, signed, and served at a configured host."""

import hashlib
from html import escape
from pathlib import Path

import pytest

from tests.support.releases import DEMO, THREE, THREE_CELLS, configure, sign, write_wheels
from tests.support.server import Answer, Server, static


class Host(Server):
    """A base URL and a Python index over `files`. With a `status`, it answers only that."""

    def __init__(self):
        super().__init__(self._answer)
        self.files, self.yanked, self.status = {}, set(), None
        self.base, self.index = f"{self.url}/", f"{self.url}/simple/"

    def upload(self, folder="dist"):
        self.files |= {path.name: path.read_bytes() for path in Path(folder).iterdir()}
        return self

    def location(self, name="main"):
        return f'\n[location.{name}]\nsource = "{self.base}"\n'

    def index_location(self):
        source = "pypi:{project}=={version}"
        return f'\n[location.index]\nsource = "{source}"\nindex = "{self.index}"\n'

    def _answer(self, incoming):
        if self.status:
            return Answer(status=self.status)
        if incoming.path != "/simple/demo/":
            return static(self.files)(incoming)
        links = (
            f'<a href="/{name}#sha256={hashlib.sha256(body).hexdigest()}"'
            f"{' data-yanked' if name in self.yanked else ''}>{escape(name)}</a>"
            for name, body in self.files.items()
        )
        return Answer("".join(links).encode(), headers={"Content-Type": "text/html"})


@pytest.fixture
def host():
    with Host() as server:
        yield server


@pytest.fixture
def other_host():
    with Host() as server:
        yield server


@pytest.fixture
def signed(cli):
    """Built and signed, with no location."""
    configure(THREE_CELLS)
    cli.ok("collect", write_wheels("dist", THREE))
    assert sign(cli).code == 0


@pytest.fixture
def served(cli, signed, host):
    """Also uploaded to `host`, and checked there."""
    configure(THREE_CELLS + host.upload().location())
    cli.ok("check", DEMO)
    cli.ok("checklist", DEMO)
