"""A project that publishes one attested wheel. Every run is given a local root, or is offline."""

from pathlib import Path

import pytest

from tests.attesting.index import BYTES, COMMIT, WHEEL, Index
from tests.support.commands import write_files
from tests.support.server import Server
from tests.support.sigstore_double import SigstoreDouble


@pytest.fixture(autouse=True)
def empty_home(tmp_path, monkeypatch):
    """The client caches trust roots under the home folder."""
    for name in ("HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home"))


@pytest.fixture(scope="module")
def sigstore():
    with SigstoreDouble() as double:
        yield double


class Project:
    def __init__(self, cli, index, server, monkeypatch):
        self.cli, self.index, self.server, self._monkeypatch = cli, index, server, monkeypatch
        self.index_url = f"{server.url}/simple/"

    def configure(self, more=""):
        location = 'source = "pypi:{project}=={version}"'
        text = f'[location.index]\n{location}\nindex = "{self.index_url}"\n{more}\n'
        Path("ledger.toml").write_text(text)

    def build(self, more=""):
        self.configure(more)
        job = {"ACTIONS": "true", "REPOSITORY": "Acme/demo", "SHA": COMMIT, "RUN_ID": "5"}
        with self._monkeypatch.context() as patch:
            for name, value in job.items():
                patch.setenv(f"GITHUB_{name}", value)
            self.cli.ok("collect", write_files("dist", {WHEEL: BYTES}))

    def adopt(self, *options):
        trust = ("--trusted-root", "root.json")
        return self.cli.json(
            "collect", "pypi:demo==1.0", "--index-url", self.index_url, *trust, *options
        )

    def check(self, *options, root="root.json"):
        return self.cli.json("check", "demo@1.0", "--trusted-root", root, *options)

    def standing(self):
        rows = self.cli.rows("SELECT code FROM findings WHERE step = 'publish' ORDER BY code")
        return [row["code"] for row in rows]

    def entries(self):
        return len(self.cli.rows("SELECT 1 FROM entries WHERE kind = 'provenance'"))


@pytest.fixture
def project(cli, sigstore, monkeypatch):
    sigstore.write_trusted_root(Path("root.json"))
    with Server(index := Index()) as server:
        yield Project(cli, index, server, monkeypatch)
    if Path("ledger.db").exists():
        cli.ok("audit")
        assert b"hunter2" not in Path("ledger.db").read_bytes()
