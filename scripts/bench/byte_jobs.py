"""The jobs that are bound by bytes: hashing, downloading and unpacking."""

import os
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.job import Job, Peer, made, query, says, shell
from bench.nginx import curl, serving
from bench.workloads import KB, SIZES, count_members, files, numpy_wheels, sums, wheel_names
from tests.support.archives import wheel_bytes, zip_bytes
from tests.support.github import GitHub

CORES = len(os.sched_getaffinity(0))
FRESH = "rm -f ledger.db"
TUNED = "hand-tuned"


def _openssl_on_all_cores(count: int) -> str:
    return f"ls | xargs -P{CORES} -n{-(-count // CORES)} openssl dgst -sha256"


@contextmanager
def collect(work: Path, workload: str, targets: dict[str, float]) -> Iterator[Job]:
    folder, expected = files(work, workload), sums(work, workload).read_text()
    commands = {
        "sha256sum": "ls | xargs sha256sum",
        "rhash": "rhash --sha256 -r .",
        "openssl dgst": "ls | xargs openssl dgst -sha256",
        f"xargs -P openssl dgst ({TUNED})": _openssl_on_all_cores(len(SIZES[workload])),
    }
    peers = [Peer(n, f"cd {folder} && {c}", targets.get(n.split()[0])) for n, c in commands.items()]
    if "limit" in targets:
        # The same number of bytes from memory, with no file system in the way.
        share = sum(SIZES[workload]) // CORES // 2**20
        hashing = f"h=hashlib.sha256(); b=bytes(2**20); [h.update(b) for _ in range({share})]"
        command = f"seq {CORES} | xargs -P{CORES} -n1 python -S -c 'import hashlib; {hashing}'"
        peers.append(Peer("the cores' SHA-256 limit", command, targets["limit"]))
    if workload == "many":
        tenth = f"ledger collect {files(work, 'some')} --release demo@1"
        peers.append(Peer("itself on a tenth", tenth, 1 / 12))
    yield Job(
        f"collect {workload}",
        f"ledger collect {folder} --release demo@1",
        f"ledger.collect('{folder}', release='demo@1').ok",
        peers,
        lambda _: query("select sha256 || '  ' || name from artifacts order by name") == expected,
        FRESH,
    )


@contextmanager
def check(
    work: Path, distance: str, workload: str, target: float, loop: float | None
) -> Iterator[Job]:
    folder, listed, count = files(work, workload), sums(work, workload), len(SIZES[workload])
    shell(f"ledger collect {folder} --release demo@1 --db recorded.db")
    with (
        serving(folder.parent) as (host, authority),
        tempfile.TemporaryDirectory(dir="/dev/shm") as ram,
    ):
        url = f"{host}/{distance}/{workload}/"
        pairs = [line.split() for line in listed.read_text().splitlines()]
        Path("urls").write_text("".join(f"{url}{name}\n" for _, name in pairs))
        Path("aria").write_text("".join(f"{url}{n}\n checksum=sha-256={d}\n" for d, n in pairs))
        fetch = curl(authority)
        aria = f"aria2c -q --no-conf --ca-certificate={authority} -i aria"
        summing = f"sha256sum --quiet -c {listed}"
        jobs = " -j32" if count > 8 else ""
        tuned = (
            f"{aria} -d {ram} -j8 -x8 -s8 -k8M --file-allocation=none"
            if (distance, workload) == ("far", "big")
            else f"{fetch} --output-dir {ram} -Z --parallel-immediate --parallel-max 100"
            f" $(cat urls) && cd {ram} && {_openssl_on_all_cores(count)}"
        )
        peers = [
            Peer(
                "curl --parallel, sha256sum -c",
                f"cd got && {fetch} -Z $(cat ../urls) && {summing}",
                target,
            ),
            Peer(f"aria2c{jobs}", f"{aria} -d got{jobs}", target),
            Peer(f"{tuned.split()[0]} into memory ({TUNED})", tuned),
        ]
        if loop:
            command = f"cd got && xargs -n1 {fetch} < ../urls && {summing}"
            peers.append(Peer("a curl loop, sha256sum -c", command, loop))
        yield Job(
            f"check {'far ' * (distance == 'far')}{workload}",
            f"ledger check demo@1 --at {url}",
            f"ledger.check('demo@1', at='{url}').ok",
            peers,
            lambda _: (
                query("select count(*) from checks where served_sha256 = sha256") == f"{count}\n"
            ),
            f"cp recorded.db ledger.db && rm -rf got {ram}/* && mkdir got",
            rest=2.0,
            memory_limit=300 if workload == "big" else 100,
            environment={"SSL_CERT_FILE": str(authority)},
        )


@contextmanager
def verify(work: Path, workload: str, target: float | None) -> Iterator[Job]:
    folder, count = files(work, workload), len(SIZES[workload])
    shell(f"ledger collect {folder} --release demo@1 && ledger keygen release")
    shell("ledger export demo@1 -o signed --key release.key")
    yield Job(
        f"verify {workload}",
        f"ledger verify signed {folder} --key release.pub --complete",
        f"ledger.verify('signed', '{folder}', key='release.pub').seen == {count}",
        [
            Peer(
                "sha256sum -c",
                f"cd {folder} && sha256sum --quiet -c {sums(work, workload)}",
                target,
            ),
            Peer(
                f"xargs -P openssl dgst ({TUNED})", f"cd {folder} && {_openssl_on_all_cores(count)}"
            ),
        ],
        says(f"{count:,} of {count:,} files"),
    )


@contextmanager
def collect_run(work: Path) -> Iterator[Job]:
    """104 artifacts as cuda-python uploads them: half hold a wheel, half a few small files."""
    with GitHub(delay=0.05) as github:
        run = github.add_run("octo/demo", 7)
        for number, name in enumerate(wheel_names(52)):
            tag = name.removesuffix(".whl").split("-", 2)[2]
            wheel = wheel_bytes("demo", "1.0", tag, {"demo/core.so": os.urandom(5500 * KB)})
            run.add(f"build-{number}", zip_bytes({name: wheel}))
            run.add(f"build-{number}-tests", zip_bytes({"tests.so": os.urandom(200 * KB)}))
        base = f"{github.url}/repos/octo/demo/actions/artifacts"
        Path("urls").write_text("".join(f"-o got/{u.id} {base}/{u.id}/zip\n" for u in run.uploads))
        fetch = f"curl -fsSL -H 'Authorization: Bearer {github.token}'"
        yield Job(
            "collect far run",
            f"ledger collect {run.spec}",
            f"ledger.collect('{run.spec}').ok",
            [Peer("a curl loop, sha256sum", f"xargs -L1 {fetch} < urls && sha256sum got/*", 5)],
            lambda _: query("select count(*) from artifacts where measured") == "156\n",
            f"{FRESH} && rm -rf got && mkdir got",
            memory_limit=150,
            environment=github.environment,
        )


@contextmanager
def collect_wheels(work: Path) -> Iterator[Job]:
    wheels = {path.name: path for path in (work / "wheels").glob("*/*.whl")}
    largest = sorted(wheels.values(), key=lambda path: -path.stat().st_size)[:20]
    os.mkdir("dist")
    members = count_members(Path(shutil.copy(path, "dist")) for path in largest)
    yield Job(
        "collect 20 wheels",
        "ledger collect dist",
        "ledger.collect('dist').ok",
        [Peer("wheel unpack on each", "ls dist/* | xargs -n1 wheel unpack -d got", 2)],
        lambda _: query("select count(*) from members") == f"{members}\n",
        f"{FRESH} && rm -rf got",
    )


@contextmanager
def collect_numpy(work: Path) -> Iterator[Job]:
    folder = numpy_wheels(work, "2.3.4")
    members = count_members(folder.iterdir())
    yield Job(
        "collect numpy",
        f"ledger collect {folder}",
        f"ledger.collect('{folder}').ok",
        [Peer("unzip -t on all cores", f"ls {folder}/* | xargs -P{CORES} -n1 unzip -tqq", 2.5)],
        lambda _: query("select count(*) from members") == f"{members}\n",
        FRESH,
    )


@contextmanager
def collect_huge_member(work: Path) -> Iterator[Job]:
    def make(folder: Path) -> None:
        block = os.urandom(2**14) * 64
        with (
            zipfile.ZipFile(
                folder / "huge.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1
            ) as archive,
            archive.open("huge.bin", "w", force_zip64=True) as member,
        ):
            for _ in range(2048):
                member.write(block)

    archive = made(work / "files" / "huge", make) / "huge.zip"
    peer = Peer("unzip -p, openssl dgst", f"unzip -p {archive} | openssl dgst -sha256 -r")
    expected = shell(peer.command).split()[0]
    yield Job(
        "collect a 2 GB member",
        f"ledger collect {archive} --release demo@1",
        f"ledger.collect('{archive}', release='demo@1').ok",
        [peer],
        lambda _: query("select sha256 from members") == f"{expected}\n",
        FRESH,
    )


@contextmanager
def diff(work: Path) -> Iterator[Job]:
    old, new = sorted((work / "wheels" / "cudnn").iterdir())
    peer = f"unzip -q {old} -d old && unzip -q {new} -d new && ! diff -ru old new"
    yield Job(
        "diff cudnn wheels",
        f"ledger diff {old} {new}",
        f"len(ledger.diff('{old}', '{new}').pairs[0].members) == 18",
        [Peer("unzip, diff -ru", peer, 1.2)],
        says("15 changed, 3 renamed"),
        "rm -rf old new",
    )
