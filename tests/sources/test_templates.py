"""The templates of the manual, at hosts that are laid out as their own documents say."""

import re
from pathlib import Path

import pytest

from ledger.transfer.logins import basic
from tests.support.commands import write_files
from tests.support.releases import configure
from tests.support.server import Answer, Server, redirect, static

PAGE = Path(__file__).parents[2] / "docs" / "registries.md"
FILES = {"demo-1.2.0.pom": b"<project/>", "demo-1.2.0-linux.bin": b"program"}
FOLDERS = {
    "maven": "/releases/org/example/demo/1.2.0/",
    "gitlab": "/api/v4/projects/acme%2Fdemo/packages/generic/demo/1.2.0/",
}


@pytest.mark.parametrize("name", FOLDERS)
def test_a_template_finds_the_files(cli, netrc, name):
    stored = dict(FILES)

    def answer(incoming):
        if incoming.headers["Authorization"] != basic("deployer", "token"):
            return Answer(status=401)
        file = incoming.target.removeprefix(FOLDERS[name])
        return (
            redirect(f"{storage.url}/{file}?signature=x") if file in stored else Answer(status=404)
        )

    [location] = re.findall(rf"^\[location\.{name}\]\n.*\n", PAGE.read_text("utf-8"), re.MULTILINE)
    with Server(static(stored)) as storage, Server(answer) as host:
        storage.url = storage.url.replace("127.0.0.1", "localhost")  # netrc goes by the host.
        configure(re.sub(r"https://[^/]+", host.url, location))
        cli.ok("collect", write_files("dist", FILES), "--release", "demo@1.2.0")
        assert cli.json("check", "demo@1.2.0").codes == ["unreachable"] * 2
        netrc("deployer", "token")
        assert cli.ok("check", "demo@1.2.0")["locations"][0]["matched"] == 2
        pom, program = FILES
        del stored[pom]
        stored[program] = b"altered"
        assert cli.json("check", "demo@1.2.0").findings == [("mismatch", program), ("missing", pom)]
    assert {each.headers["Authorization"] for each in storage.requests} == {None}
