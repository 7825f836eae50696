"""What users wait for: the step in a build job, and release day."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.job import Job, Peer, query, says, shell
from bench.nginx import curl, serving
from bench.workloads import numpy_wheels
from tests.support.commands import write_files

INSTALL = Path(__file__).parents[2] / "action" / "install.py"


@contextmanager
def ci_step(work: Path) -> Iterator[list[Job]]:
    """The action's install, on a runner that has no cache, and the receipt for one real wheel."""
    wheel = next(numpy_wheels(work, "2.3.4").glob("*cp313*manylinux*x86_64.whl"))
    for each in (work / "wheels" / "action").iterdir():
        project = each.name.partition("-")[0].lower().replace("_", "-").replace(".", "-")
        link = f'<a href="../../files/{each.name}">{each.name}</a>'
        write_files("index", {f"simple/{project}/index.html": link.encode()})
    os.symlink(work / "wheels" / "action", "index/files")
    with serving(Path("index").absolute()) as (host, authority):
        index = f"{host}/near/simple/"
        pip = "python -m pip --isolated --python env/bin/python install -qq"
        pip += f" --disable-pip-version-check --no-cache-dir --no-compile -i {index}"
        collect = f"collect {wheel} --receipt receipts"

        def is_receipted(_: str) -> bool:
            shell("ledger merge receipts --db merged.db")
            return query("select name from artifacts", "merged.db") == f"{wheel.name}\n"

        reset = "rm -rf tool env receipts merged.db"
        signing = f"python -m venv --without-pip env && {pip} sigstore && sha256sum {wheel}"
        yield [
            Job(
                "a build job's step, with its install",
                f"python {INSTALL} tool && tool/bin/ledger {collect}",
                None,
                [Peer("pip install sigstore, sha256sum", signing)],
                is_receipted,
                reset,
                memory_limit=150,
                environment={
                    "LEDGER_INSTALL_INDEX": index,
                    "REQUESTS_CA_BUNDLE": str(authority),
                    "XDG_CACHE_HOME": os.devnull,
                },
            ),
            Job(
                "a build job's step, installed",
                f"ledger {collect}",
                f"ledger.collect('{wheel}', receipt='receipts').ok",
                [Peer("unzip -t, sha256sum", f"unzip -tqq {wheel} && sha256sum {wheel}")],
                is_receipted,
                reset,
            ),
        ]


@contextmanager
def release_day(work: Path) -> Iterator[Job]:
    """From the receipts of twenty real wheels to a passed checklist, with a distant host."""
    wheels, release = numpy_wheels(work, "2.3.4"), "numpy@2.3.4"
    shell(f"ls {wheels}/* | xargs -n1 ledger collect --receipt receipts")
    shell(f"ledger merge receipts && ledger init --from {release} && ledger keygen release")
    shell("openssl genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256 -out openssl.key")
    with serving(wheels) as (host, authority):
        with Path("ledger.toml").open("a") as settings:
            settings.write(f'[location.main]\nsource = "{host}/far/"\n')
        Path("urls").write_text("".join(f"{host}/far/{each.name}\n" for each in wheels.iterdir()))
        by_hand = (
            f"(cd {wheels} && sha256sum *) > SUMS",
            "openssl dgst -sha256 -sign openssl.key -out SUMS.sig SUMS",
            "cd got",
            f"{curl(authority)} -Z $(cat ../urls)",
            "sha256sum --quiet -c ../SUMS",
        )
        commands = {
            "merge receipts": "merge('receipts')",
            f"export {release} -o signed --key release.key": (
                f"export('{release}', 'signed', key='release.key')"
            ),
            f"check {release}": f"check('{release}')",
            f"checklist {release}": f"checklist('{release}')",
        }
        yield Job(
            "release day",
            " && ".join(f"ledger {each}" for each in commands),
            " and ".join(f"ledger.{each}.ok" for each in commands.values()),
            [Peer("sha256sum, openssl, curl --parallel", " && ".join(by_hand))],
            says("20 of 20 match"),
            "rm -rf ledger.db signed got && mkdir got",
            memory_limit=150,
            environment={"SSL_CERT_FILE": str(authority)},
        )
