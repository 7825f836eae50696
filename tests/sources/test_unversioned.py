"""A file at a Python index whose name states no version, from the alarm to its adoption."""

import pytest

from tests.sources.test_python_index import json_page
from tests.support.releases import configure
from tests.support.server import Server, static


@pytest.mark.parametrize("when", ["", 'when = { version = ">=2" }', 'when = { version = "2.0" }'])
def test_it_is_watched_whichever_versions_the_location_is_for(cli, when):
    files, page = static({"simple/demo/demo.txt": b"text"}), json_page({"filename": "demo.txt"})
    with Server(lambda got: page if got.path == "/simple/demo/" else files(got)) as server:
        index = f"{server.url}/simple/"
        location = f'source = "pypi:demo=={{version}}"\nindex = "{index}"\n{when}'
        configure(f"[project.demo]\n[location.index]\n{location}")
        assert cli.json("watch").findings == [("unexpected", "demo.txt")]
        cli.ok("collect", "pypi:demo", "--index-url", index, "--adopt", "ours")
        cli.ok("watch")
