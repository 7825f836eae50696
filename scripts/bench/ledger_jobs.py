"""The jobs that are bound by the ledger. Where no peer exists, start-up is the yardstick."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import ledger
from bench.job import Job, Peer, made, query, says, shell
from bench.workloads import files, listing, wheel_names
from tests.support.commands import write_files

START_UP = "ledger --help"
"""It loads every command, and runs none."""
FRESH = "rm -f ledger.db"


def _signed_and_checked(count: int) -> None:
    """demo@0.9 and demo@1.0, each of `count` wheels, with a matrix."""
    for version in ("0.9", "1.0"):
        write_files(version, {name: os.urandom(64) for name in wheel_names(count, version)})
        shell(f"ledger collect {version} --no-contents")
    shell("ledger init --from demo@1.0 && ledger keygen release")
    shell(
        """printf '[location.main]\\nsource = "1.0/"\\n' >> ledger.toml && ledger check demo@1.0"""
    )
    shell("ledger export demo@1.0 -o signed --key release.key")


def _counts(sql: str, expected: int):
    return lambda _: query(f"select count(*) from {sql}") == f"{expected}\n"


@contextmanager
def on_a_release(work: Path, count: int) -> Iterator[list[Job]]:
    _signed_and_checked(count)
    shell("cp ledger.db whole.db && ledger collect 1.0 --no-contents --receipt receipts")
    first = wheel_names(1)[0]
    restore = "cp whole.db ledger.db && rm -rf again home new.toml report.html"
    write_files("rebuilt", {name: os.urandom(64) for name in wheel_names(count)})

    def job(cli: str, api: str, proof, target: float | None = None, reset: str = restore) -> Job:
        peers = [Peer(START_UP, START_UP, target)]
        name = f"{cli.split()[0]}{' --replace' * ('--replace' in cli)} on {count:,}"
        return Job(name, f"ledger {cli}", f"ledger.{api}", peers, proof, reset)

    yield [
        job(
            "checklist demo@1.0",
            "checklist('demo@1.0').ok",
            says(f"{count:,} of {count:,} match"),
            0.5,
        ),
        job(
            "list demo@1.0",
            f"list_artifacts('demo@1.0').artifacts[{count - 1}]",
            says(f"{count:,} artifacts"),
        ),
        job("merge receipts", "merge('receipts').ok", _counts("artifacts", count), reset=FRESH),
        job(
            "promote demo@1.0 demo@2",
            "promote('demo@1.0', 'demo@2').ok",
            _counts("artifacts", 3 * count),
        ),
        job(
            f"withdraw demo@1.0 {first} --reason x",
            f"withdraw('demo@1.0', '{first}', reason='x').ok",
            _counts("withdrawals", 1),
        ),
        job(
            "waive demo@1.0 missing --variant os=linux --reason x",
            "waive('demo@1.0', 'missing', variant={'os': 'linux'}, reason='x').ok",
            _counts("waivers", 1),
            reset=f"{restore} && ledger withdraw demo@1.0 {first} --reason x",
        ),
        job(
            "retire demo@0.9 --reason x",
            "retire('demo@0.9', reason='x').ok",
            _counts("retirements", 1),
        ),
        job(
            "collect rebuilt --no-contents --replace x",
            "collect('rebuilt', contents=False, replace='x').ok",
            _counts("withdrawals", count),
        ),
        job("sync home", "sync('home').ok", lambda _: any(Path("home").rglob("*.zst"))),
        job(
            "init --from demo@1.0 --config new.toml",
            "init(from_release='demo@1.0', config='new.toml').ok",
            lambda _: "musl" in Path("new.toml").read_text(),
        ),
        job(
            "export demo@1.0 -o again --key release.key",
            "export('demo@1.0', 'again', key='release.key').ok",
            _counts("manifests", 2),
        ),
        job(
            "audit --against signed --key release.pub",
            "audit(against='signed', key='release.pub').ok",
            says("All history"),
        ),
        job(
            "report -o report.html",
            "report(output='report.html').ok",
            lambda _: "demo@1.0" in Path("report.html").read_text(),
        ),
    ]


@contextmanager
def import_listing(work: Path, lines: int) -> Iterator[Job]:
    for name, count in (("SHA256SUMS", lines), ("tenth", lines // 10)):
        Path(name).write_text(listing([f"pool/{n % 97}/file-{n}.tar.gz" for n in range(count)]))
    yardsticks = [
        Peer(START_UP, START_UP, 1 / 15 if lines == 100_000 else None),
        Peer("itself on a tenth", "ledger import tenth --release demo@1", 1 / 12),
    ]
    yield Job(
        f"import {lines:,} lines",
        "ledger import SHA256SUMS --release demo@1",
        "ledger.import_listings('SHA256SUMS', release='demo@1').ok",
        yardsticks,
        _counts("entries where kind = 'artifact'", lines),
        FRESH,
        memory_limit=300,
    )


@contextmanager
def on_a_million(work: Path) -> Iterator[list[Job]]:
    """A thousand releases of a thousand wheels, beside one small release that is asked about."""

    def make(folder: Path) -> None:
        for number in range(1000):
            Path("listing").write_text(listing(wheel_names(1000, f"0.{number}")))
            ledger.import_listings("listing", release=f"bulk@0.{number}", db=folder / "ledger.db")

    _signed_and_checked(23)
    million = made(work / "million", make) / "ledger.db"
    shell(f"mv ledger.db small.db && cp {million} ledger.db && ledger merge small.db")
    first, one = wheel_names(1)[0], files(work, "one")
    digest = query(f"select sha256 from artifacts where name = '{first}'").strip()

    def beside_small(cli: str, api: str, proof) -> Job:
        peer = Peer("itself on a near-empty ledger", f"ledger {cli} --db small.db", 1 / 1.5)
        return Job(
            f"{cli.split()[0]} in a million", f"ledger {cli}", f"ledger.{api}", [peer], proof
        )

    def by_sql(key: str, condition: str) -> Job:
        sql = f"select name from artifacts where {condition}"
        peers = [
            Peer("itself on a near-empty ledger", f'ledger sql "{sql}" --db small.db', 1 / 1.5),
            Peer("the same view in sqlite3", f'sqlite3 ledger.db "{sql}"'),
        ]
        api = f'ledger.sql("{sql}").rows'
        return Job(f"sql by {key} in a million", f'ledger sql "{sql}"', api, peers, says(first))

    integrity = Peer("pragma integrity_check", "sqlite3 ledger.db 'pragma integrity_check'", 1 / 8)
    yield [
        beside_small(
            f"collect {one} --release new@$$",
            f"collect('{one}', release=f'new@{{__import__(\"os\").getpid()}}').added",
            says("1 new"),
        ),
        beside_small(f"show 1.0/{first}", f"show('1.0/{first}').artifacts", says("signed")),
        beside_small("checklist demo@1.0", "checklist('demo@1.0').ok", says("23 of 23 match")),
        by_sql("release", "project = 'demo' and version = '1.0'"),
        by_sql("name", f"name = '{first}'"),
        by_sql("digest", f"sha256 = '{digest}'"),
        Job(
            "audit a million",
            "ledger audit",
            "ledger.audit().entries > 10**6",
            [integrity],
            says("Intact"),
            memory_limit=200,
        ),
    ]
