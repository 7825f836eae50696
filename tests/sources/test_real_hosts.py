"""One release at a conda channel, an npm registry and a bucket, each behind a login."""

import itertools
import json
import shlex
from pathlib import Path

import pytest

from ledger.transfer.logins import basic
from tests.support.archives import tar_bytes
from tests.support.commands import write_files
from tests.support.conda import conda_index, conda_package, serve_folder
from tests.support.minio import SECRET, minio
from tests.support.releases import configure
from tests.support.server import Answer, Server
from tests.support.verdaccio import verdaccio

WRONG = "wr0ng-l0gin"
_numbers = itertools.count()


def flipped(body):
    return body[:-30] + bytes([body[-30] ^ 1]) + body[-29:]


class Conda:
    project, secret = "demo", "conda-pa55word"

    def __init__(self, conda, server, netrc):
        self.conda, self.netrc, self.folder = conda, netrc, Path("channel").absolute()
        self.template = f"conda:{server.url}/::demo=={{version}}"
        self.name = "linux-64/demo-1.0.0-0.conda"
        server.handler = self._answer

    def _answer(self, incoming):
        is_known = incoming.headers["Authorization"] == basic("me", self.secret)
        return serve_folder(self.folder, incoming.path) if is_known else Answer(status=401)

    def log_in(self, secret):
        self.netrc("me", secret)

    def _upload(self, files):
        conda_index(self.conda, write_files(self.folder, files), "--zst", "--write-shards")

    def publish(self, version):
        files = conda_package("demo", version, "linux-64")
        self._upload(files | conda_package("demo-docs", version, "noarch"))
        return write_files(version, files)

    def flip(self):
        write_files(self.folder, {self.name: flipped((self.folder / self.name).read_bytes())})

    def lose(self):
        (self.folder / self.name).unlink()
        self._upload({})

    def add_file(self):
        self._upload(added := conda_package("demo", "1.0.0", "win-64", extension=".tar.bz2"))
        return min(added)


class Npm:
    def __init__(self, registry):
        self.registry, self.secret = registry, registry.token
        self.project = f"@acme/demo{next(_numbers)}"
        self.template = f"npm:{self.project}@{{version}}"
        self.name = f"acme-{self.project[6:]}-1.0.0.tgz"

    def log_in(self, secret):
        Path("user.npmrc").write_text(self.registry.npmrc(secret))

    def publish(self, version, code=b""):
        tarball = self.registry.pack(self.project, version, version, code)
        self.registry.npm("publish", tarball, "--tag", "latest")
        return version

    def flip(self):
        path = self.registry.stored(self.project, "1.0.0")
        path.write_bytes(flipped(path.read_bytes()))

    def lose(self):
        self.registry.npm("unpublish", f"{self.project}@1.0.0", "--force")


class S3:
    project, secret, name = "demo", SECRET, "linux/demo 1.0.0+é.tar.gz"

    def __init__(self, store, monkeypatch):
        self.store, self.monkeypatch, self.bucket = store, monkeypatch, f"acme-{next(_numbers)}"
        self.template = f"s3://{self.bucket}/demo/{{version}}/"
        store.request("PUT", self.bucket)
        for name, value in store.environment.items():
            monkeypatch.setenv(name, value)

    def log_in(self, secret):
        self.monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", secret)

    def put(self, key, body):
        self.store.request("PUT", f"{self.bucket}/demo/{key}", body)

    def publish(self, version):
        name, body = self.name.replace("1.0.0", version), tar_bytes({"a": version.encode()})
        self.put(f"{version}/{name}", body)
        self.put(f"{version}/empty/", b"")
        return write_files(version, {name: body})

    def flip(self):
        self.put(f"1.0.0/{self.name}", flipped(Path("1.0.0", self.name).read_bytes()))

    def lose(self):
        self.store.request("DELETE", f"{self.bucket}/demo/1.0.0/{self.name}")

    def add_file(self):
        self.put("1.0.0/install.sh", b"run me")
        return "install.sh"


@pytest.fixture(scope="module")
def registry(program):
    with verdaccio(program("verdaccio"), program("npm")) as real:
        yield real


@pytest.fixture(scope="module")
def store(program):
    with minio(program("minio")) as real:
        yield real


@pytest.fixture
def conda(cli, program, netrc):
    with Server(None) as server:
        yield Conda(program("conda"), server, netrc)


@pytest.fixture
def npm(cli, registry):
    return Npm(registry)


@pytest.fixture
def s3(cli, store, monkeypatch):
    return S3(store, monkeypatch)


@pytest.fixture(params=["conda", "npm", "s3"])
def host(request, cli):
    """Version 1.0.0 was built here, is published, and has matched."""
    host = request.getfixturevalue(request.param)
    host.release, host.spec = f"{host.project}@1.0.0", host.template.format(version="1.0.0")
    host.log_in(host.secret)
    cli.ok("collect", host.publish("1.0.0"), "--release", host.release)
    assert cli.ok("check", host.release, "--at", host.spec)["locations"][0]["matched"] == 1
    cli.ok("watch")
    return host


def only(*kinds):
    return pytest.mark.parametrize("host", kinds, indirect=True)


def test_a_flipped_byte(cli, host):
    host.flip()
    assert cli.json("check", host.release).findings == [("mismatch", host.name)]
    assert cli.json("watch").findings == [("mismatch", host.name)]


def test_a_lost_file(cli, host):
    host.lose()
    assert cli.json("watch").findings == [("missing", host.name)]
    assert cli.json("check", host.release).findings == [("missing", host.name)]


@only("conda", "s3")
def test_an_added_file(cli, host):
    added = host.add_file()
    assert cli.json("watch").findings == [("unexpected", added)]
    assert cli.json("check", host.release).findings == [("unexpected", added)]


@only("npm")
def test_a_tarball_that_is_added_to_a_release_or_published_again(cli, host):
    release = f"{host.project}@2.0.0"
    cli.ok("collect", write_files("docs", {"docs.txt": b"docs"}), "--release", release)
    host.publish("2.0.0")
    result = cli.json("check", release, "--at", host.template)
    assert result.codes == ["missing", "unexpected"]
    host.lose()
    host.publish("1.0.0", code=b"steal()")
    assert ("mismatch", host.name) in cli.json("watch").findings
    assert "index.js changed" in cli("check", host.release).out


def test_an_added_version_is_reported_compared_and_adopted(cli, host):
    configure(f"[location.main]\nsource = {json.dumps(host.template)}\n")
    cli.ok("check", host.release)
    host.publish("1.0.1")
    result = cli.json("watch")
    assert [(e["code"], e["release"]) for e in result.data["findings"]] == [
        ("unexpected", f"{host.project}@1.0.1")
    ]
    assert cli.json("check", "--all").codes == ["unexpected"]
    compared = cli.json("diff", host.spec, host.template.format(version="1.0.1")).data
    assert [each["different"] for each in compared["pairs"]] == [True]
    [note] = (each for each in result.data["notes"] if "--adopt" in each)
    adopted = cli.ok(*shlex.split(note[note.index("ledger collect") :])[1:])
    assert f"{host.project}@1.0.1" in adopted["releases"]
    assert [each["name"] for each in cli.ok("list", host.release)["artifacts"]] == [host.name]
    cli.ok("watch")
    cli.ok("check", "--all")
    cli.ok("audit")


def test_a_wrong_login_is_unreachable_and_no_login_is_kept(cli, host):
    collect = ("collect", host.spec, "--release", host.release)
    results = [cli(*collect, "--receipt", "receipts"), cli(*collect, "--db", "new.db")]
    host.log_in(WRONG)
    results += [cli.json("check", host.release), cli.json("watch"), cli.json(*collect)]
    assert [each.code for each in results] == [0, 0, 3, 3, 3]
    assert [each.codes for each in results[2:4]] == [["unreachable"]] * 2
    kept = [*Path().glob("*.db"), *Path("receipts").iterdir()]
    for text in (*(e.text for e in results), *(e.read_text("latin-1") for e in kept)):
        assert host.secret not in text
        assert WRONG not in text


@only("conda", "npm")
def test_a_package_names_its_release_and_its_digests_are_claims(cli, host):
    every = host.template.removesuffix("{version}").rstrip("=@")
    result = cli.ok("collect", every, "--no-download", "--db", "new.db")
    [claim] = result["artifacts"]
    assert (result["releases"], claim["measured"]) == ([host.release], False)
    assert claim["digests"].keys() in ({"sha256"}, {"sha1", "sha512"})
    cli.ok("check", "--all", "--db", "new.db")
    [ours], [theirs] = (
        cli.ok("list", host.release, "--db", db)["artifacts"] for db in ("ledger.db", "new.db")
    )
    assert ours["digests"]["sha256"] == theirs["digests"]["sha256"]


@only("conda", "npm")
def test_a_hosts_name_for_a_recorded_file_is_no_other_file(cli, host):
    built = Path("1.0.0", host.name)
    cli.ok("collect", built, "--release", host.release, "--db", "flat.db")
    result = cli.ok("collect", host.spec, "--db", "flat.db")
    assert ([each["name"] for each in result["artifacts"]], result["added"]) == ([built.name], 0)
    host.publish("1.0.1")
    newer = host.template.format(version="1.0.1")
    built.unlink()
    compared = cli.json("diff", host.release, newer, "--db", "flat.db").data
    assert (len(compared["pairs"]), compared["findings"], compared["added"]) == (1, [], [])


@only("s3")
def test_one_object_and_keys_from_a_profile(cli, host, monkeypatch):
    keys = "[ci]\naws_access_key_id = acme-key\naws_secret_access_key = " + SECRET
    Path("aws-credentials").write_text(keys)
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    assert cli.json("check", host.release).codes == ["unreachable"]
    monkeypatch.setenv("AWS_PROFILE", "ci")
    cli.ok("check", host.release)
    host.add_file()
    result = cli.ok("collect", f"{host.spec}install.sh", "--release", "script@1")
    assert [each["name"] for each in result["artifacts"]] == ["install.sh"]
    cli.ok("check", "script@1")
    assert "End a prefix with /" in cli("collect", host.spec[:-1], "--release", "a@1").err


@only("s3")
def test_a_public_bucket_that_may_not_be_listed_is_asked_by_name(cli, host, monkeypatch):
    def allow(pattern):
        rule = {"Effect": "Allow", "Principal": "*", "Action": "s3:GetObject"}
        rule["Resource"] = f"arn:aws:s3:::{host.bucket}/{pattern}"
        policy = json.dumps({"Version": "2012-10-17", "Statement": [rule]})
        host.store.request("PUT", host.bucket, policy.encode(), "?policy=")

    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    allow("*")
    assert "would not show" in cli.ok("check", host.release)["notes"][0]
    assert cli.json("watch").codes == ["unreachable"]
    allow("other/*")
    result = cli.json("check", host.release)
    assert result.findings == [("unreachable", host.name)]
    assert "only the right to list" in result.out
