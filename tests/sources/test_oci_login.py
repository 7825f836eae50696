"""Logins and odd replies, which the real registry cannot be made to give."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from ledger.core.errors import UnreachableError
from ledger.sources.logins import basic
from ledger.sources.oci.login import RegistryLogin, same_site
from ledger.transfer.request import Reply
from tests.support.registry import CONFIG, descriptor_of, digest_of
from tests.support.server import Answer, Server

SETTINGS = b'{"os": "linux", "architecture": "amd64"}'
IMAGE = json.dumps({"config": descriptor_of(SETTINGS, CONFIG), "layers": []}).encode()
LOGIN = basic("me", "pass:word")


class Guarded(Server):
    """A registry with one image, and its realm. Only the newest token is good."""

    def __init__(self):
        super().__init__(self._answer)
        self.host = self.url.removeprefix("http://")
        self.spec = f"oci:{self.host}/team/demo:1"
        self.realm, self.login, self.manifest = f"{self.url}/token", None, IMAGE
        self.good, self.grants = "none yet", []

    def _answer(self, incoming):
        authorization = incoming.headers["Authorization"]
        if incoming.path == "/token":
            self.grants.append(incoming)
            if authorization != self.login:
                return Answer(status=401)
            self.good = f"Bearer t{len(self.grants)}"
            return Answer(json.dumps({"access_token": self.good.split()[1]}).encode())
        if authorization != self.good:
            bearer = f'Bearer realm="{self.realm}",service="a,b",scope="repository:x:pull,push"'
            challenge = bearer if self.realm else 'Basic realm="registry"'
            return Answer(status=401, headers={"WWW-Authenticate": challenge})
        return Answer(SETTINGS if incoming.path.endswith(digest_of(SETTINGS)) else self.manifest)


@pytest.fixture
def guarded():
    with Guarded() as server:
        yield server


@pytest.fixture
def docker_login(guarded, tmp_path, monkeypatch):
    auths = {"example.org": {"auth": "eDp5"}, f"http://{guarded.host}/v1/": {"auth": LOGIN[6:]}}
    (tmp_path / "config.json").write_text(json.dumps({"auths": auths}))
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    return tmp_path / "config.json"


def test_an_anonymous_token_asks_only_to_pull(guarded, hosted):
    assert list(hosted(guarded.spec).list().offers) == ["demo/linux-amd64"]
    assert [grant.query for grant in guarded.grants] == [
        {"service": "a,b", "scope": "repository:team/demo:pull"}
    ]


def test_many_downloads_renew_a_token_once(guarded, hosted, fetch):
    offer = hosted(guarded.spec).list().offers["demo/linux-amd64"].parts[0]
    guarded.good = "run out"
    with ThreadPoolExecutor(12) as pool:
        assert {reply.body for reply in pool.map(fetch, [offer] * 12)} == {SETTINGS}
    assert len(guarded.grants) == 2


def test_a_private_image_needs_a_login(guarded, hosted):
    guarded.login = LOGIN
    with pytest.raises(UnreachableError, match=r"config\.json or in netrc"):
        hosted(guarded.spec).list()


def test_the_login_comes_from_docker(guarded, hosted, docker_login):
    guarded.login = LOGIN
    assert hosted(guarded.spec).list().pin == digest_of(IMAGE)
    docker_login.write_text('{"auths": "secret"')
    with pytest.raises(UnreachableError, match="malformed"):
        hosted(guarded.spec).list()


def test_the_login_comes_from_netrc(guarded, hosted, netrc):
    netrc("me", "pass:word")
    guarded.login = LOGIN
    assert hosted(guarded.spec).list().pin == digest_of(IMAGE)


def test_a_basic_challenge(guarded, hosted, docker_login):
    guarded.realm, guarded.good = None, LOGIN
    assert hosted(guarded.spec).list().pin == digest_of(IMAGE)


def test_a_realm_on_another_site_gets_no_password(guarded, hosted, docker_login):
    guarded.realm, guarded.login = guarded.realm.replace("127.0.0.1", "localhost"), LOGIN
    with pytest.raises(UnreachableError, match="another site"):
        hosted(guarded.spec).list()
    assert [grant.headers["Authorization"] for grant in guarded.grants] == [None]


@pytest.mark.parametrize("registry", ["https://example.org", "http://localhost"])
def test_a_realm_over_plain_http_is_never_asked(registry):
    refusal = Reply(401, registry, {"www-authenticate": 'Bearer realm="http://example.org/"'}, b"")
    with pytest.raises(UnreachableError, match="plain HTTP"):
        RegistryLogin(None, registry, "demo").renew(refusal)


@pytest.mark.parametrize(
    ("registry", "realm", "expected"),
    [
        ("registry.example.org", "auth.example.org", True),
        ("registry.example.org", "example.org", True),
        ("example.org", "auth.example.org", True),
        ("example.org", "other.org", False),
        ("registry.example.org", "notexample.org", False),
        ("example.co.uk", "other.co.uk", False),
        ("192.0.2.1", "193.0.2.1", False),
    ],
)
def test_sites(registry, realm, expected):
    assert same_site(registry, realm) is expected


@pytest.mark.parametrize(
    "manifest",
    [
        b"<html>",
        b"{}",
        b'{"manifests": []}',
        b'{"manifests": [], "layers": []}',
        b'{"manifests": [{"digest": "sha256:../x", "size": 1}]}',
        b'{"manifests": [{"digest": "sha256:00", "size": 1, "platform": {"os": "linux"}}]}',
    ],
)
def test_a_broken_manifest_is_unreachable(guarded, hosted, manifest):
    guarded.manifest = manifest
    with pytest.raises(UnreachableError, match="malformed"):
        hosted(guarded.spec).list()
