"""The jobs that are about conda channels, npm registries and buckets. nginx stands in for each."""

import json
import os
import random
from base64 import b64encode
from collections.abc import Iterator
from compression import zstd
from contextlib import contextmanager
from hashlib import sha1, sha256, sha512
from pathlib import Path

import msgspec

import ledger
from bench.job import Job, Peer, made, query
from bench.nginx import serving
from bench.workloads import KB, SIZES
from tests.support.commands import write_files

WITHIN_A_FIFTH = 1 / 1.2
FORMS = ("shards", "zst", "plain")


def _record(name: str, version: str, build: str, body: bytes) -> dict[str, object]:
    """About 700 bytes of JSON."""
    return {
        "build": build,
        "build_number": 0,
        "depends": [f"library{random.randrange(9000)} >={n}.1.0,<{n + 1}.0a0" for n in range(11)],
        "license": "BSD-3-Clause",
        "md5": os.urandom(16).hex(),
        "name": name,
        "sha256": sha256(body).hexdigest(),
        "size": len(body),
        "subdir": "linux-64",
        "timestamp": random.randrange(10**12, 2 * 10**12),
        "version": version,
    }


def _builds(sizes: list[int]) -> tuple[dict[str, bytes], dict[str, dict]]:
    """The files of demo 1.0.0, and their records."""
    files = {f"demo-1.0.0-{n}.conda": os.urandom(size) for n, size in enumerate(sizes)}
    return files, {e: _record("demo", "1.0.0", str(n), files[e]) for n, e in enumerate(files)}


def _write_index(subdir: Path, records: dict[str, dict], form: str) -> None:
    """Of the shards only demo's is written, since no other is asked for."""
    document = json.dumps({"info": {}, "packages": {}, "packages.conda": records}).encode()
    files = {"repodata.json": document}
    if form != "plain":
        files["repodata.json.zst"] = zstd.compress(document)
    if form == "shards":
        ours = {key: each for key, each in records.items() if each["name"] == "demo"}
        shard = zstd.compress(msgspec.msgpack.encode({"packages.conda": ours}))
        shards = {each["name"]: os.urandom(32) for each in records.values()}
        shards |= {"demo": sha256(shard).digest()} if ours else {}
        index = msgspec.msgpack.encode({"info": {}, "shards": shards})
        files["repodata_shards.msgpack.zst"] = zstd.compress(index)
        files[f"{sha256(shard).hexdigest()}.msgpack.zst"] = shard
    write_files(subdir, files)


def _conda(folder: Path) -> None:
    files, records = _builds(SIZES["matrix"])
    _write_index(write_files(folder / "linux-64", files), records, "shards")
    _write_index(folder / "noarch", {}, "shards")


def _npm(folder: Path) -> None:
    """A version has one file, here as large as a native build."""
    body = os.urandom(20_000 * KB)
    dist = {"tarball": "files/demo-1.0.0.tgz", "shasum": sha1(body).hexdigest()}
    dist["integrity"] = f"sha512-{b64encode(sha512(body).digest()).decode()}"
    page = json.dumps({"name": "demo", "versions": {"1.0.0": {"dist": dist}}})
    write_files(folder, {"files/demo-1.0.0.tgz": body, "demo": page.encode()})


def _s3(folder: Path) -> None:
    files = {f"demo/{name}": body for name, body in _builds(SIZES["matrix"])[0].items()}
    rows = (f"<Contents><Key>{k}</Key><Size>{len(v)}</Size></Contents>" for k, v in files.items())
    page = f"<ListBucketResult><IsTruncated>false</IsTruncated>{''.join(rows)}</ListBucketResult>"
    write_files(folder / "bucket", {**files, "index.html": page.encode()})


_KINDS = {
    "conda": (_conda, "linux-64", "conda:{url}::demo==1.0.0"),
    "npm": (_npm, "files", "npm:demo@1.0.0"),
    "S3": (_s3, "bucket/demo", "s3://bucket/demo/"),
}


def _checking(name: str, spec: str, count: int, peer: Peer, **more: object) -> Job:
    return Job(
        name,
        f"ledger check demo@1.0.0 --at {spec}",
        f"ledger.check('demo@1.0.0', at='{spec}').ok",
        [peer],
        lambda _: query("select count(*) from checks where outcome = 'ok'") == f"{count}\n",
        "cp recorded.db ledger.db",
        **more,
    )


def _collect(folder: Path) -> int:
    paths = sorted(folder.glob("demo-*"))
    ledger.collect(paths, release="demo@1.0.0", contents=False, db="recorded.db")
    return len(paths)


@contextmanager
def against_a_base_url(work: Path, kind: str) -> Iterator[Job]:
    make, files, spec = _KINDS[kind]
    folder = made(work / "files" / f"source-{kind}", make)
    count = _collect(folder / files)
    with serving(folder) as (host, authority):
        url = f"{host}/far"
        base = f"ledger check demo@1.0.0 --at {url}/{files}/"
        environment = {
            "SSL_CERT_FILE": str(authority),
            "NPM_CONFIG_REGISTRY": url,
            "AWS_ENDPOINT_URL_S3": url,
            "AWS_ACCESS_KEY_ID": "key",
            "AWS_SECRET_ACCESS_KEY": "secret",
        }
        peer = Peer("itself at a base URL", base, WITHIN_A_FIFTH)
        yield _checking(
            f"check far {kind}", spec.format(url=url), count, peer, environment=environment
        )


@contextmanager
def large_channel(work: Path) -> Iterator[list[Job]]:
    def make(folder: Path) -> None:
        files, records = _builds([20 * KB] * 10)
        for number in range(200_000 - len(records)):
            name, version = f"{'package'[number % 7]}{number // 70}", f"1.{number}"
            records[f"{name}-{version}-0.conda"] = _record(name, version, "0", os.urandom(9))
        for form in FORMS:
            _write_index(
                write_files(folder / form / "linux-64", files), dict(sorted(records.items())), form
            )
            _write_index(folder / form / "noarch", {}, form)

    folder = made(work / "files" / "channel", make)
    count = _collect(folder / "plain" / "linux-64")
    load = f"python -c \"import json; json.load(open('{folder}/plain/linux-64/repodata.json'))\""
    with serving(folder) as (host, authority):
        yield [
            _checking(
                f"check in a channel of 200,000, {form}",
                f"conda:{host}/near/{form}::demo==1.0.0",
                count,
                Peer("json.load of its repodata", load),
                memory_limit=300,
                environment={"SSL_CERT_FILE": str(authority)},
            )
            for form in FORMS
        ]
