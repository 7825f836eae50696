"""How a ledger grows, and what age and bulk cost. A young ledger is the yardstick."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import ledger
from bench.job import Job, Peer, Size, made, query, says, shell
from bench.ledger_jobs import START_UP
from bench.workloads import KB, MB, count_members, numpy_wheels, wheel_names
from ledger.core.clock import now, using_clock
from ledger.core.entries import Round
from ledger.store.database import writing
from ledger.store.questions import questions
from tests.support.archives import wheel_bytes
from tests.support.commands import write_files

RELEASES, WHEELS, NIGHTS, OUTAGE_EVERY = 300, 60, 1000, 50
LAST = f"demo@1.{RELEASES - 1}"
DATASETTE_LIMIT = Peer("Datasette's limit", "sleep 1", 1)


def _make_aged(folder: Path) -> None:
    """Two real nights, a good one and one with a host gone, are then recorded again and again."""
    start = datetime.now(UTC) - timedelta(days=NIGHTS)
    hosts = "".join(
        f'[location.{each}]\nsource = "{each}/{{version}}/"\nmax-age = "9999d"\n'
        for each in ("east", "west")
    )
    with chdir(folder), using_clock(lambda: start):
        ledger.keygen("release", password="")
        for version in (f"1.{number}" for number in range(RELEASES)):
            for name in wheel_names(WHEELS, version):
                members = {f"demo/{n}.py": f"{n} {version}".encode() for n in range(6)}
                members["demo/core.so"] = os.urandom(64)
                tag = name.removesuffix(".whl").split("-", 2)[2]
                write_files(f"east/{version}", {name: wheel_bytes("demo", version, tag, members)})
            ledger.collect(f"east/{version}")
            if version == "1.0":
                settings = ledger.init(from_release="demo@1.0").path
                settings.write_text(settings.read_text() + hosts)
        shutil.copytree("east", "west")
        assert ledger.export(LAST, "signed", key="release.key").ok
        assert ledger.check(all_releases=True).ok
        shutil.copy("ledger.db", "young.db")
        os.rename("west", "away")
        assert not ledger.check(all_releases=True).ok
        os.rename("away", "west")
    rounds = "select json_extract(body, '$.list') from entries where kind = 'round' order by batch"
    good, bad = query(rounds, str(folder / "ledger.db")).split()
    with writing(folder / "ledger.db") as store:
        for night in range(2, NIGHTS):
            with using_clock(lambda night=night: start + timedelta(days=night)):
                store.append("check", [Round(at=now(), list=good if night % OUTAGE_EVERY else bad)])


@contextmanager
def aged(work: Path) -> Iterator[list[Job | Size]]:
    source = made(work / "aged", _make_aged)
    shell(f"cp {source}/*.* . && ln -s {source}/east {source}/west . && cp ledger.db aged.db")
    shell("cp young.db first.db && ledger sync home && sqlite3 ledger.db '.backup copy.db'")
    restore = "cp aged.db ledger.db && cp first.db young.db && rm -rf again new.db report.html"

    def beside_young(cli: str, api: str, proof) -> Job:
        peer = Peer("itself after one night", f"ledger {cli} --db young.db", 0.5)
        name = f"{cli.split()[0]}, aged"
        return Job(name, f"ledger {cli}", f"ledger.{api}", [peer], proof, restore, memory_limit=200)

    shell(f"{restore} && ledger check --all")
    night = os.path.getsize("ledger.db") - os.path.getsize("aged.db")
    audit = Peer("ledger audit", "ledger audit", 1 / 3)
    yield [
        Size("an unchanged night, aged", night, 50 * KB),
        Size(f"{NIGHTS:,} nights", os.path.getsize("aged.db") - os.path.getsize("first.db")),
        Size("the aged ledger", os.path.getsize("aged.db")),
        Size("its home", sum(each.stat().st_size for each in Path("home").rglob("*.zst"))),
        beside_young(
            f"export {LAST} -o again --key release.key",
            f"export('{LAST}', 'again', key='release.key').ok",
            lambda _: Path("again/manifest.json").exists(),
        ),
        beside_young(
            "report -o report.html",
            "report(output='report.html').ok",
            lambda _: LAST in Path("report.html").read_text(),
        ),
        beside_young("audit", "audit().ok", says("Intact")),
        beside_young(f"checklist {LAST}", f"checklist('{LAST}').ok", says("60 of 60 match")),
        Job(
            "report on a .backup copy, aged",
            "ledger report -o report.html --db copy.db",
            "ledger.report(output='report.html', db='copy.db').ok",
            [Peer("ledger audit, ledger report", "ledger audit && ledger report -o report.html")],
            lambda _: LAST in Path("report.html").read_text(),
            restore,
            memory_limit=200,
        ),
        Job(
            "rebuild from a home, aged",
            "ledger sync home --pull --db new.db",
            "ledger.sync('home', pull=True, db='new.db').ok",
            [audit],
            lambda _: query("select count(*) from artifacts", "new.db") == f"{RELEASES * WHEELS}\n",
            restore,
            memory_limit=200,
        ),
        *map(_question, questions()),
    ]


def _question(name: str) -> Job:
    """As Datasette asks it: the published SQL, and at most 1,001 rows."""
    published = json.loads(Path(__file__).parents[2].joinpath("data/datasette.json").read_bytes())
    sql = published["databases"]["ledger"]["queries"][name]["sql"]
    digest = query("select sha256 from artifacts limit 1").strip()
    given = {"project": "demo", "version": "1.7", "digest": digest, "name": "demo/3.py"}
    question = questions()[name]
    values = {key: given[key] if key in question.required else "" for key in question.parameters}
    script = "".join(f".parameter set :{key} \"'{value}'\"\n" for key, value in values.items())
    Path(f"{name}.sql").write_text(f"{script}select count(*) from ({sql} limit 1001);\n")
    return Job(
        f"{name} in sqlite3, aged",
        f"sqlite3 -readonly aged.db < {name}.sql",
        f"ledger.sql({name!r}, {values!r}, db='aged.db').ok",
        [DATASETTE_LIMIT],
        lambda output: not output or output.strip().isdecimal(),
        memory_limit=300,
    )


@contextmanager
def numpy(work: Path) -> Iterator[list[Job | Size]]:
    wheels = sorted(each for v in ("2.3.3", "2.3.4") for each in numpy_wheels(work, v).iterdir())
    ledger.collect(wheels)
    for wheel in wheels:
        ledger.collect(wheel, receipt="receipts")
    ledger.merge("receipts", db="merged.db")
    members = count_members(wheels)
    for db in ("ledger.db", "merged.db"):
        assert (len(wheels), query("select count(*) from members", db)) == (40, f"{members}\n")
    yield [
        Size(f"two numpy releases, {members:,} members", os.path.getsize("ledger.db"), 3 * MB),
        Size("the same as 40 receipts", os.path.getsize("merged.db"), 3 * MB),
        Job(
            "checklist, with the changes since the last numpy",
            "ledger checklist numpy@2.3.4 --until build",
            "ledger.checklist('numpy@2.3.4', until='build').ok",
            [Peer(START_UP, START_UP)],
            says("20 artifacts"),
        ),
    ]


@contextmanager
def wide_wheels(work: Path) -> Iterator[list[Job | Size]]:
    def make(folder: Path) -> None:
        shared = {f"demo/{n % 150}/{n}.py": os.urandom(8) for n in range(14_900)}
        for name in wheel_names(60):
            own = {f"demo/{n}.so": os.urandom(8) for n in range(97)}
            tag = name.removesuffix(".whl").split("-", 2)[2]
            write_files(folder, {name: wheel_bytes("demo", "1.0", tag, shared | own)})

    folder = made(work / "files" / "members", make)
    shell(f"ledger collect {folder}")
    yield [
        Size("60 wheels of 15,000 members", os.path.getsize("ledger.db")),
        Job(
            "collect 60 wheels of 15,000 members",
            f"ledger collect {folder}",
            f"ledger.collect('{folder}').ok",
            [Peer("unzip -t on each", f"ls {folder}/* | xargs -n1 unzip -tqq")],
            lambda _: query("select count(*) from members") == "900000\n",
            "rm -f ledger.db",
            memory_limit=200,
        ),
    ]


@contextmanager
def export_many(work: Path) -> Iterator[Job]:
    def make(folder: Path) -> None:
        write_files(folder, {f"{n % 100}/file-{n}.bin": os.urandom(8) for n in range(100_000)})

    shell(f"ledger collect {made(work / 'files' / 'tiny', make)} --release demo@1 --db whole.db")
    shell("ledger keygen release")
    yield Job(
        "export 100,000 files",
        "ledger export demo@1 -o signed --key release.key",
        "ledger.export('demo@1', 'signed', key='release.key').signed == 100_000",
        [Peer("ledger audit", "ledger audit")],
        lambda _: len(Path("signed/SHA256SUMS").read_text().splitlines()) == 100_000,
        "cp whole.db ledger.db && rm -rf signed",
        memory_limit=300,
    )
