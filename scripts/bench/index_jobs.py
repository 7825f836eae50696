"""The jobs that are about a whole project at an index."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path

import ledger
from bench.job import Job, Peer, made, query, says
from bench.nginx import curl, serving
from bench.workloads import KB, wheel_names
from tests.support.commands import write_files


def _publish(folder: Path, project: str, releases: int, files: int, size: int) -> None:
    """The files, each release's in a folder; the project's page in both forms; and their sums."""
    links = []
    for version in (f"1.{number}" for number in range(releases)):
        for name in (each.replace("demo", project) for each in wheel_names(files, version)):
            body = os.urandom(size)
            write_files(folder / project / version, {name: body})
            links.append((name, f"../../{project}/{version}/{name}", sha256(body).hexdigest()))
    anchors = (f'<a href="{url}#sha256={digest}">{name}</a><br>\n' for name, url, digest in links)
    listed = [{"filename": n, "url": u, "hashes": {"sha256": d}, "size": size} for n, u, d in links]
    pages = {
        f"html/{project}/index.html": f"<html><body>\n{''.join(anchors)}</body></html>",
        f"json/{project}/index.json": json.dumps({"files": listed}),
        f"{project}.sums": "".join(f"{digest}  {name}\n" for name, _, digest in links),
    }
    write_files(folder, {path: text.encode() for path, text in pages.items()})


def _record(folder: Path, project: str, index: str, db: str) -> None:
    location = f'[location.index]\nsource = "pypi:{{project}}=={{version}}"\nindex = "{index}"\n'
    Path("ledger.toml").write_text(location)
    for release in sorted((folder / project).iterdir(), key=lambda each: int(each.name[2:])):
        ledger.collect(release, contents=False, db=db)


@contextmanager
def history(work: Path) -> Iterator[list[Job]]:
    def make(folder: Path) -> None:
        _publish(folder, "demo", 100, 10, 50 * KB)
        _publish(folder, "tenth", 10, 10, 50 * KB)

    folder = made(work / "files" / "history", make)
    with serving(folder) as (host, authority):
        for project in ("demo", "tenth"):
            _record(folder, project, f"{host}/far/html/", f"{project}.db")
        paths = (each.relative_to(folder) for each in folder.glob("demo/*/*"))
        Path("urls").write_text("".join(f"{host}/far/{each}\n" for each in paths))
        summing = f"sha256sum --quiet -c {folder}/demo.sums"
        by_hand = f"cd got && {curl(authority)} -Z $(cat ../urls) && {summing}"
        bare = f"python {Path(__file__).with_name('bare_httpx.py')} {host}/far/html/demo/ urls 64"
        environment = {"SSL_CERT_FILE": str(authority), "PIP_INDEX_URL": f"{host}/far/html/"}
        yield [
            Job(
                "check --all, far history",
                "ledger check --all",
                "ledger.check(all_releases=True).ok",
                [
                    Peer("curl --parallel, sha256sum -c", by_hand, 1.2),
                    Peer("a bare loop on httpx", bare),
                    Peer("itself on a tenth", "ledger check --all --db small.db", 1 / 12),
                ],
                lambda _: query("select count(*) from checks where outcome = 'ok'") == "1000\n",
                "cp demo.db ledger.db && cp tenth.db small.db && rm -rf got && mkdir got",
                environment=environment,
            ),
            Job(
                "adopt a far history",
                "ledger collect pypi:demo --no-contents",
                "ledger.collect('pypi:demo', contents=False).ok",
                [Peer("curl --parallel, sha256sum -c", by_hand)],
                lambda _: query("select count(*) from artifacts where measured") == "1000\n",
                "rm -rf ledger.db got && mkdir got",
                environment=environment,
            ),
        ]


@contextmanager
def watch(work: Path, form: str) -> Iterator[Job]:
    folder = made(work / "files" / "links", lambda each: _publish(each, "demo", 300, 60, 16))
    with serving(folder) as (host, authority):
        _record(folder, "demo", f"{host}/near/{form}/", "ledger.db")
        yield Job(
            f"watch 18,000 links, {form.upper()}",
            "ledger watch",
            "(seen := ledger.watch()).ok and seen.hosts[0].files == 18_000",
            [Peer("ledger --version", "ledger --version", 1 / 8)],
            says("300 versions, 18,000 files"),
            environment={"SSL_CERT_FILE": str(authority)},
        )
