"""The forms of a channel's index, the names of its files, and its logins."""

import gzip
import hashlib
import io
import json
import random
from compression import zstd
from pathlib import Path
from urllib.parse import quote_plus

import pytest

from ledger.core.errors import UnreachableError
from ledger.sources.conda import json_stream, repodata
from ledger.transfer.logins import basic
from tests.support.commands import write_files
from tests.support.conda import conda_index, conda_package, serve_folder
from tests.support.releases import configure, decide
from tests.support.server import Answer, Server, static

LINUX, MACOS = "linux-64/demo-1.0-0.conda", "osx-arm64/demo-1.0-0.conda"
BUILDS = {LINUX: b"linux", MACOS: b"macos"}
FLAT = "demo-1.0-0.conda"


class Channel(Server):
    """With a plain repodata.json, for what conda-index would not write."""

    def __init__(self):
        self.files = {}
        super().__init__(static(self.files))
        self.spec = f"conda:{self.url}::demo==1.0"
        self.publish(BUILDS)

    def publish(self, builds, removed=(), **fields):
        indexes = {"noarch": {}}
        for path, body in builds.items():
            subdir, name = path.split("/")
            record = {"name": "demo", "version": "1.0", "size": len(body)}
            record |= {"sha256": hashlib.sha256(body).hexdigest(), **fields}
            index = indexes.setdefault(subdir, {"packages.conda": {}, "removed": []})
            if path in removed:
                index["removed"].append(name)
            else:
                index["packages.conda"][name] = record
        self.files.clear()
        self.files |= builds
        self.files |= {
            f"{name}/repodata.json": json.dumps(e).encode() for name, e in indexes.items()
        }


@pytest.fixture
def channel():
    with Channel() as server:
        yield server


def check(cli, channel, files):
    cli.ok("collect", write_files("dist", files), "--release", "demo@1.0", "--no-contents")
    return cli.json("check", "demo@1.0", "--at", channel.spec)


@pytest.mark.parametrize(
    ("options", "read"),
    [
        ("--no-zst", "repodata.json"),
        ("--zst --repodata-next", "repodata.json.zst"),
        (
            "--write-shards --no-write-monolithic --no-current-repodata",
            "repodata_shards.msgpack.zst",
        ),
        ("--write-shards --repodata-next", "repodata_shards.msgpack.zst"),
    ],
)
def test_every_form_that_conda_index_writes(cli, program, options, read):
    ours = conda_package("demo", "1!2.0+cu13", "linux-64")
    ours |= conda_package("demo", "1!2.0+cu13", "win-64", extension=".tar.bz2")
    others = conda_package("demo", "1.0", "noarch") | conda_package(
        "demo-a", "1!2.0+cu13", "noarch"
    )
    folder = write_files("channel", ours | others).absolute()
    with (
        Server(lambda incoming: serve_folder(folder, incoming.path, absent=403)) as index,
        Server(static(ours)) as storage,
    ):
        conda_index(program("conda"), folder, *options.split(), "--base-url", storage.url)
        address = index.url.replace("://", "://me:secret@")
        result = cli.ok("collect", f"conda:{address}::demo==1!2.0+cu13", "--no-contents")
    assert [each["name"] for each in result["artifacts"]] == [*ours]
    assert [e.path for e in index.requests if "/linux-64/repodata" in e.path][-1].endswith(read)
    assert {each.headers["Authorization"] for each in index.requests} == {basic("me", "secret")}
    assert [each.headers["Authorization"] for each in storage.requests] == [None, None]


@pytest.mark.parametrize("harm", ["lost", "swapped"])
def test_a_bad_shard_is_no_smaller_release(cli, program, hosted, harm):
    folder = write_files("channel", conda_package("demo", "1.0", "noarch")).absolute()
    conda_index(program("conda"), folder, "--write-shards")
    for shard in folder.glob("noarch/" + "?" * 64 + ".msgpack.zst"):
        shard.unlink() if harm == "lost" else shard.write_bytes(zstd.compress(b"\x80"))
    with (
        Server(lambda incoming: serve_folder(folder, incoming.path)) as server,
        pytest.raises(UnreachableError, match="the shard of demo"),
    ):
        hosted(f"conda:{server.url}::demo==1.0").list()


@pytest.mark.parametrize(
    ("files", "findings"),
    [
        (BUILDS, []),
        ({f"output/{name}": body for name, body in BUILDS.items()}, []),
        ({f"a/{FLAT}": b"macos", f"b/{FLAT}": b"linux"}, []),
        ({FLAT: b"macos", LINUX: b"linux"}, []),
        ({FLAT: b"macos"}, [("unexpected", LINUX)]),
        ({FLAT: b"other", LINUX: b"linux"}, [("mismatch", FLAT)]),
        ({FLAT: b"other", **BUILDS}, [("missing", FLAT)]),
        ({f"win-64/{FLAT}": b"macos", LINUX: b"linux"}, [("renamed", f"win-64/{FLAT}")]),
    ],
)
def test_a_build_is_found_with_or_without_its_subdir(cli, channel, files, findings):
    assert check(cli, channel, files).findings == findings
    if not findings:
        cli.ok("watch")


def test_a_withdrawn_build_is_sought_without_its_subdir_too(cli, channel):
    assert check(cli, channel, {FLAT: b"macos", LINUX: b"linux"}).code == 0
    decide(cli, "withdraw", "demo@1.0", FLAT, "--sha256", hashlib.sha256(b"macos").hexdigest())
    assert cli.json("check", "demo@1.0").findings == [("unexpected", FLAT)]
    channel.publish(BUILDS, removed=[MACOS])
    cli.ok("check", "demo@1.0")


def test_a_build_that_is_removed_from_the_index_is_yanked(cli, channel):
    channel.publish(BUILDS, removed=[MACOS])
    assert check(cli, channel, {LINUX: b"linux"}).code == 0
    channel.publish(BUILDS, removed=BUILDS)
    assert (
        cli.json("watch").findings == cli.json("check", "demo@1.0").findings == [("yanked", LINUX)]
    )


def test_a_stranger_hides_neither_in_its_name_nor_in_a_new_subdir(cli, channel):
    strangers = {"linux-64/other-9-0.conda": b"a", "linux-loong64/demo-1.0.0-0.conda": b"b"}
    channel.publish(BUILDS | strangers, version="1.0.0")
    channel.files["channeldata.json"] = b'{"subdirs": ["linux-loong64"]}'
    assert check(cli, channel, BUILDS).findings == [("unexpected", name) for name in strangers]


def test_a_template_gets_the_name_as_the_channel_spells_it(cli, channel):
    channel.publish(BUILDS, name="my_demo")
    configure(f'[location.main]\nsource = "conda:{channel.url}::{{project}}=={{version}}"\n')
    cli.ok("collect", f"conda:{channel.url}::my_demo", "--no-contents")
    cli.ok("check", "my-demo@1.0")


def test_an_md5_is_claimed_where_there_is_no_sha256(channel, hosted):
    channel.publish(BUILDS, sha256=None, md5="a" * 32)
    assert hosted(channel.spec).list().offers[LINUX].claim.digests == {"md5": "a" * 32}


def test_an_index_is_read_once_for_all_packages_and_may_be_compressed(cli, channel):
    other = {"name": "other", "version": "2", "size": 1}
    index = json.dumps({"packages": {"other-2-0.tar.bz2": other}}).encode()
    encoded, plain = (
        Answer(gzip.compress(index), headers={"Content-Encoding": "gzip"}),
        channel.handler,
    )
    channel.handler = lambda e: encoded if e.path == "/noarch/repodata.json" else plain(e)
    result = cli.ok("collect", channel.spec, f"conda:{channel.url}/::other==2", "--no-download")
    assert result["releases"] == ["demo@1.0", "other@2"]
    assert len({each.path for each in channel.requests}) == len(channel.requests)


@pytest.mark.parametrize(
    "body",
    [
        b"<html>Log in</html>",
        b'{"error": "log in"}',
        b'{"packages": {"a": {"name": "demo", "version": "1.0"}',
        b'{"packages": {"a": {"name": "demo", "version": 1}}}',
        b'{"packages": {"a": {"name": "demo", "version": "1.0", "size": "1"}}}',
        b'{"packages": {"a": {"name": "demo", "version": "1.0", "sha256": "abc"}}}',
        b'{"packages": []}',
        b'{"packages": {}} {}',
        b'{"packages": {"\xff": {}}}',
        b'{"info": ' + b"[" * 100_000,
    ],
    ids=lambda body: ascii(body[-24:]),
)
def test_a_broken_index_is_unreachable(channel, hosted, body):
    channel.files["win-64/repodata.json"] = body
    with pytest.raises(UnreachableError, match="is malformed"):
        hosted(channel.spec).list()


def test_an_address_without_noarch_is_no_channel(channel, hosted):
    with pytest.raises(UnreachableError, match="no conda channel"):
        hosted(f"conda:{channel.url}/typo::demo==1.0").list()


def test_an_index_that_unpacks_without_end_is_refused(channel, hosted, monkeypatch):
    monkeypatch.setattr(repodata, "MAX_REPODATA", 2**20)
    channel.files["noarch/repodata.json.zst"] = zstd.compress(b" " * 2**23)
    with pytest.raises(UnreachableError, match="over the limit"):
        hosted(channel.spec).list()


@pytest.mark.parametrize("seed", range(40))
def test_the_stream_agrees_with_json_wherever_it_is_cut(seed, monkeypatch):
    chance = random.Random(seed)
    monkeypatch.setattr(json_stream, "WINDOW", chance.choice([1, 7, 100, 900]))
    odd = ['}, "a": {', "é\\", "\U0001f600", 1.5e300, None, {"a": {}, "b": {"c": {}}}, [{}, {}]]

    def section():
        return {
            f"{chance.choice(odd[:3])}{chance.random()}": {
                "name": chance.choice(["demo", "other"]),
                "more": chance.choice(odd),
                "size": chance.randrange(10**12),
            }
            for _ in range(chance.randrange(60))
        }

    sections = {"packages": section(), "packages.conda": section(), "signatures": section()}
    parts = [*sections.items(), ("v3", {"conda": (v3 := section())}), ("repodata_version", 123456)]
    chance.shuffle(parts)
    text = json.dumps(dict(parts), indent=chance.choice([None, 2]), ensure_ascii=bool(seed % 2))
    records = sections["packages"] | sections["packages.conda"]
    records |= {f"{key}.conda": each for key, each in v3.items()}
    read = repodata.read_repodata(io.BytesIO(text.encode()), "it", is_packed=False)
    assert {key: each.size for key, each in read.records_of("demo").items()} == {
        key: each["size"] for key, each in records.items() if each["name"] == "demo"
    }
    cut = text.encode()[: chance.randrange(1, len(text))]
    with pytest.raises(UnreachableError):
        repodata.read_repodata(io.BytesIO(cut), "it", is_packed=False)


@pytest.mark.parametrize("path", ["/t/s3cret-t0ken", "/t/{env:KEY}/", "stored"])
def test_a_token_is_sent_in_the_path_and_never_kept(cli, channel, monkeypatch, path):
    monkeypatch.setenv("KEY", "s3cret-t0ken")
    sites = {channel.url[:-1]: b"for-another-port", channel.url: b"s3cret-t0ken\n"}
    tokens = {f"{quote_plus(site)}.token": token for site, token in sites.items()}
    write_files("binstar/data", tokens if path == "stored" else {})
    spec = f"conda:{channel.url}{path.removeprefix('stored')}::demo=={{version}}"
    configure(f'[location.main]\nsource = "{spec}"\n')
    channel.handler = static({f"t/s3cret-t0ken/{name}": e for name, e in channel.files.items()})
    results = [cli("collect", spec, "--release", "demo@1.0", "--no-contents"), cli("watch")]
    results.append(cli("check", "demo@1.0"))
    channel.handler = static({})
    results += [cli("check", "demo@1.0"), cli("watch")]
    assert [each.code for each in results] == [0, 0, 0, 3, 3]
    assert all(each.path.startswith("/t/s3cret-t0ken/") for each in channel.requests)
    for text in (Path("ledger.db").read_text("latin-1"), *(each.text for each in results)):
        assert "s3cret" not in text


@pytest.mark.parametrize(
    "source", ["conda:https://me:s3c/ret@conda.example/a::demo==1", "s3://me:s3c/ret@bucket/a/"]
)
def test_a_password_with_a_slash_is_refused_and_not_kept(cli, source):
    configure(f'[location.main]\nsource = "{source}"\n')
    cli("collect", write_files("dist", BUILDS), "--release", "demo@1.0")
    result = cli("check", "demo@1.0")
    assert result.code == 2
    assert "s3c" not in result.text + Path("ledger.db").read_text("latin-1")
