"""npm's settings, and replies that Verdaccio cannot be made to give."""

import hashlib
import json
import os
import random
import subprocess
from base64 import b64encode
from pathlib import Path

import pytest

from ledger.core.errors import NotThereError, UnreachableError
from ledger.sources.npm.settings import NpmSettings, parse_npmrc
from ledger.transfer.logins import basic
from tests.support.archives import tar_bytes
from tests.support.commands import write_files
from tests.support.releases import configure
from tests.support.server import Answer, Server, redirect, static

SPEC, BODY = "npm:@acme/demo@1.0.0", tar_bytes({"package/index.js": b""})
INTEGRITY = "sha512-" + b64encode(hashlib.sha512(BODY).digest()).decode()


def page(**dist):
    versions = {"1.0.0": {"dist": {"tarball": "/file", "integrity": INTEGRITY, **dist}}, "0.1.0": 7}
    return json.dumps({"name": "@acme/demo", "versions": versions}).encode()


@pytest.fixture
def registry(cli):
    files = {"npm/@acme/demo": page(), "file": BODY}
    with Server(static(files)) as server:
        server.files, server.index = files, f"{server.url}/npm/"
        server.key = server.index.removeprefix("http:")
        Path("user.npmrc").write_text(f"registry={server.index}\n")
        yield server


def test_the_registry_is_the_locations_then_the_variables_then_the_files(cli, hosted, monkeypatch):
    assert hosted(SPEC).label == SPEC
    Path("user.npmrc").write_text("registry=https://user.example\n")
    assert hosted(SPEC).label == f"{SPEC} at https://user.example/"
    Path(".npmrc").write_text("registry=https://a.example\n@acme:registry=https://b.example\n")
    assert hosted(SPEC).index == "https://b.example/"
    assert hosted("npm:demo@1.0.0").index == "https://a.example/"
    monkeypatch.setenv("NPM_CONFIG_REGISTRY", "https://me:secret@variable.example")
    assert hosted(SPEC).index == "https://variable.example/"
    assert hosted(SPEC, npm="https://location.example").index == "https://location.example/"


@pytest.mark.parametrize(
    "name", ["acme-demo-1.0.0.tgz", "demo-1.0.0.tgz", "js/acme-demo-1.0.0.tgz"]
)
def test_a_location_and_a_ledger_keep_their_registry(cli, registry, name):
    Path("user.npmrc").write_text(f"registry={registry.url}/typo/\n")
    configure(f'[location.npm]\nsource = "{SPEC}"\nindex = "{registry.index}"\n')
    cli.ok("collect", write_files("dist", {name: BODY}), "--release", "demo@1.0.0")
    cli.ok("check", "demo@1.0.0")
    Path("ledger.toml").unlink()
    cli.ok("check", "demo@1.0.0")
    assert registry.requests[0].target == "/npm/@acme%2Fdemo"


@pytest.mark.parametrize(
    ("lines", "sent"),
    [
        ("{key}:_authToken=${{MY_TOKEN}}", "Bearer from-variable"),
        ("{host}/:_authToken=far\n{host}/npm:_authToken=near", "Bearer near"),
        ("{key}:_auth=bWU6cGFzcw==", basic("me", "pass")),
        ("{key}:username=me\n{key}:_password=cGFzcw==", basic("me", "pass")),
        ("{host}/np:_authToken=a\n{host}0/:_authToken=b\n_authToken=c", None),
        ("{key}:_authToken=${{NOT_SET}}", None),
    ],
)
def test_a_login_goes_to_its_own_registry_alone(cli, registry, monkeypatch, lines, sent):
    monkeypatch.setenv("MY_TOKEN", "from-variable")
    text = lines.format(key=registry.key, host=registry.key.removesuffix("/npm/"))
    Path(".npmrc").write_text(text)
    with Server(static({"file": BODY})) as storage:
        registry.files["npm/@acme/demo"] = page(tarball=f"{storage.url}/file")
        cli.ok("collect", SPEC, "--no-contents")
    requests = (*registry.requests, *storage.requests)
    assert [each.headers["Authorization"] for each in requests] == [sent, None]


def test_a_token_is_not_drawn_onto_plain_http():
    settings = NpmSettings({}, {"//npm.example/:_authToken": "secret"})
    assert settings.login_for("https://npm.example/").header == "Bearer secret"
    assert settings.login_for("http://npm.example/") is None
    settings.files["registry"] = "http://npm.example"
    assert settings.login_for("http://npm.example/").header == "Bearer secret"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_npmrc_as_windows_saves_it(cli, hosted, encoding):
    Path(".npmrc").write_bytes("registry = https://a.example \r\n\r\n".encode(encoding))
    assert hosted(SPEC).index == "https://a.example/"


def test_npmrc_is_read_as_npm_reads_it(tmp_path, program):
    chance = random.Random(1)
    values = ["a=b==", "a ; note", "a#note", r"a\;b", '"a;b"', "'a b'", "x${WORD}", "${NONE?}y"]
    lines = [
        f"{chance.choice(['', ' ', '; ', '#'])}key{n}{chance.choice(['=', ' = '])}{value}"
        for n, value in enumerate(values * 6)
    ]
    text = "\r\n".join(lines)
    (tmp_path / ".npmrc").write_text(text)
    command = [program("npm"), "config", "list", "--json", "--offline", "--no-update-notifier"]
    variables = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "WORD": "word"}
    done = subprocess.run(command, env=variables, cwd=tmp_path, capture_output=True, check=True)
    theirs = {k: v for k, v in json.loads(done.stdout).items() if k[:3] == "key" and k[3:]}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WORD", "word")
        assert parse_npmrc(text) == theirs != {}


def test_a_registry_that_forwards_what_it_lacks_does_not_have_it(registry, hosted):
    with Server(lambda incoming: Answer(page())) as public:
        forward = redirect(f"{public.url}/@acme/demo")
        registry.handler = lambda e: forward if "demo" in e.path else Answer(status=404)
        with pytest.raises(NotThereError, match="and redirects to"):
            hosted(SPEC).list()
    assert public.requests == []


@pytest.mark.parametrize(
    "body",
    [
        b"<html>Log in</html>",
        b'{"error": "log in"}',
        b'{"name": "other", "versions": {}}',
        page(integrity="sha512-!!!"),
        page(integrity="sha512-YQ=="),
        page(shasum="abc"),
        page(tarball="file:///file"),
    ],
    ids=range(7),
)
def test_a_broken_page_is_unreachable(registry, hosted, body):
    registry.files["npm/@acme/demo"] = body
    with pytest.raises(UnreachableError, match="malformed"):
        hosted(SPEC).list()


def test_a_mistake_is_shown_the_syntax(cli):
    assert "npm:@acme/demo@1.2.0" in cli("collect", "npm:@acme/demo@latest").err
