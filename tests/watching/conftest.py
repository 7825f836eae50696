"""`demo@1.0` and `demo@1.1`, built, and published to an index that is a configured location."""

import hashlib
import json
from pathlib import Path

import pytest

from tests.support.archives import wheel_bytes
from tests.support.releases import LINUX, MATRIX, configure, wheel_name, write_wheels
from tests.support.server import Answer, Server, static

JSON_PAGE = {"Content-Type": "application/vnd.pypi.simple.v1+json"}


def smuggling(version, tag=LINUX):
    """A wheel like ours, by name, that also runs code whenever Python starts."""
    files = {"main.py": b"", "demo_init.pth": b"import os"}
    return {wheel_name(tag, version): wheel_bytes("demo", version, tag, files)}


class Index(Server):
    def __init__(self):
        super().__init__(self._answer)
        self.files, self.yanked, self.status = {}, set(), None
        self.algorithm = "sha256"
        self.option = ("--index-url", f"{self.url}/simple/")
        self.location = '[location.index]\nsource = "pypi:{project}=={version}"\n'
        self.location += f'index = "{self.url}/simple/"\n'

    def upload(self, folder):
        self.files |= {path.name: path.read_bytes() for path in Path(folder).iterdir()}

    def paths_asked_for(self, run):
        before = len(self.requests)
        run()
        return [each.path for each in self.requests[before:]]

    def _answer(self, incoming):
        if self.status or incoming.path != "/simple/demo/":
            return Answer(status=self.status) if self.status else static(self.files)(incoming)
        files = [
            {"filename": name, "url": f"/{name}", "yanked": name in self.yanked}
            | {"hashes": {self.algorithm: hashlib.new(self.algorithm, body).hexdigest()}}
            | {"size": len(body)}
            | {"upload-time": "2030-01-02T03:04:05Z"}
            for name, body in self.files.items()
        ]
        return Answer(json.dumps({"files": files}).encode(), headers=JSON_PAGE)


@pytest.fixture
def index():
    with Index() as server:
        yield server


@pytest.fixture
def published(cli, index):
    configure(MATRIX + index.location)
    for version in ("1.0", "1.1"):
        cli.ok("collect", write_wheels(version, version=version))
        index.upload(version)
    cli.ok("check", "--all")
