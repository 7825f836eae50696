"""The jobs that verify attestations, and that sign or check all the releases of one commit."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path

import ledger
from bench.job import Job, Peer, query, says, shell
from bench.nginx import curl, serving
from bench.workloads import KB, wheel_names
from ledger.signing.attestations import read_attestations
from tests.attesting.index import attestation, provenance
from tests.support.commands import write_files
from tests.support.releases import COMMIT, github_job
from tests.support.sigstore_double import SigstoreDouble


def _publish_attested(sigstore: SigstoreDouble, count: int) -> list[str]:
    """Each file with its provenance, and with the same as a bundle, which the peer needs."""
    listed = []
    for name in wheel_names(count):
        body = os.urandom(50 * KB)
        served = provenance(attestation(sigstore, name, body))
        bundle = read_attestations(served)[0].as_bundle().encode()
        companions = {f"{name}.provenance": served, f"{name}.sigstore.json": bundle}
        write_files("host/files", {name: body, **companions})
        hashes = {"sha256": sha256(body).hexdigest()}
        url = f"../../files/{name}"
        listed.append(
            {"filename": name, "url": url, "hashes": hashes, "provenance": f"{url}.provenance"}
        )
    write_files("host", {"simple/demo/index.json": json.dumps({"files": listed}).encode()})
    return wheel_names(count)


@contextmanager
def attested(work: Path, count: int) -> Iterator[list[Job]]:
    with SigstoreDouble() as sigstore:
        names = _publish_attested(sigstore, count)
        sigstore.write_trusted_root(Path("root.json"))
        sigstore.write_trust_config(Path("trust.json"))
    with serving(Path("host").absolute()) as (host, authority):
        index = f"{host}/far/simple/"
        location = 'source = "pypi:{project}=={version}"\nattested = true'
        Path("ledger.toml").write_text(f'[location.index]\n{location}\nindex = "{index}"\n')
        ledger.collect("host/files", include="*.whl", contents=False, db="built.db")
        urls = (f"{host}/far/files/{e}{end}\n" for e in names for end in ("", ".sigstore.json"))
        Path("urls").write_text("".join(urls))
        environment = {"SSL_CERT_FILE": str(authority), "XDG_CACHE_HOME": os.path.abspath("cache")}
        trust, in_python = "--trusted-root root.json", "trusted_root='root.json'"
        shell(
            f"cp built.db checked.db && SSL_CERT_FILE={authority} "
            f"ledger check demo@1.0 {trust} --db checked.db"
        )
        by_hand = Peer(
            "curl --parallel, sigstore verify",
            f"cd got && {curl(authority)} -Z $(cat ../urls) && python -m sigstore "
            f"--trust-config ../trust.json verify identity --offline *.whl --cert-identity "
            f"{sigstore.identity} --cert-oidc-issuer {sigstore.issuer} 2> /dev/null",
        )
        holding = "select count(*) from attestations where outcome = 'ok'"

        def job(name: str, cli: str, api: str, reset: str) -> Job:
            return Job(
                f"{name} {count} attested files",
                f"ledger {cli} {trust}",
                f"ledger.{api}, {in_python}).ok",
                [by_hand],
                lambda _: query(holding) == f"{count}\n",
                f"{reset} && rm -rf got && mkdir got",
                memory_limit=150,
                environment=environment,
            )

        yield [
            job("check", "check demo@1.0", "check('demo@1.0'", "cp built.db ledger.db"),
            job("check again", "check demo@1.0", "check('demo@1.0'", "cp checked.db ledger.db"),
            job(
                "adopt",
                f"collect pypi:demo==1.0 --no-contents --index-url {index}",
                "collect('pypi:demo==1.0', contents=False, "
                f"network=ledger.Network(index_url='{index}')",
                "rm -f ledger.db",
            ),
            Job(
                f"sql on {count} attestations",
                f'ledger sql "{holding}" --db checked.db',
                f"ledger.sql({holding!r}, db='checked.db').rows",
                [Peer("the same view in sqlite3", f'sqlite3 checked.db "{holding}"')],
                says(str(count)),
            ),
        ]


@contextmanager
def one_commit(work: Path, projects: int) -> Iterator[list[Job]]:
    """That many projects of ten wheels each, built from one commit and served by a far host."""
    for project in (f"part{number}" for number in range(projects)):
        names = (each.replace("demo", project) for each in wheel_names(10))
        write_files(f"host/{project}", {name: os.urandom(50 * KB) for name in names})
    with github_job():
        ledger.collect(Path("host").glob("*/*"), contents=False)
    shell(f"ledger init --commit {COMMIT} && ledger keygen release")
    shell("openssl genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256 -out openssl.key")
    shell("openssl pkey -in openssl.key -pubout -out openssl.pub")
    sign = "openssl dgst -sha256 -sign openssl.key"
    signing = Peer(
        "sha256sum and openssl for each",
        f"mkdir signed && for each in $(ls host); do sha256sum host/$each/* > signed/$each "
        f"&& {sign} -out signed/$each.sig signed/$each; done",
    )
    with serving(Path("host").absolute()) as (host, authority):
        with Path("ledger.toml").open("a") as settings:
            settings.write(f'[location.main]\nsource = "{host}/far/{{project}}/"\n')
        paths = [each.relative_to("host") for each in Path("host").glob("*/*")]
        Path("urls").write_text("".join(f"{host}/far/{each}\n" for each in paths))
        shell("sha256sum host/*/* | sed 's|host/[^/]*/||' > SUMS && cp ledger.db built.db")
        fetching = f"cd got && {curl(authority)} -Z $(cat ../urls) && sha256sum --quiet -c ../SUMS"

        def job(name: str, cli: str, api: str, peer: Peer, proof) -> Job:
            return Job(
                f"{name}, {projects} projects",
                f"ledger {cli} --commit {COMMIT}",
                f"ledger.{api}commit='{COMMIT}').ok",
                [peer],
                proof,
                "cp built.db ledger.db && rm -rf signed got && mkdir got",
                memory_limit=150,
                environment={"SSL_CERT_FILE": str(authority)},
            )

        def is_signed(_: str) -> bool:
            return query("select count(*) from manifests") == f"{projects}\n"

        built = "select count(*) from status where step = 'build' and state = 'passed'"
        yield [
            job(
                "checklist --commit",
                "checklist --until build",
                "checklist(until='build', ",
                Peer("the view status in sqlite3", f'sqlite3 ledger.db "{built}"'),
                says(f"part{projects - 1}@1.0"),
            ),
            job(
                "export --commit",
                "export -o signed --key release.key",
                "export(None, 'signed', key='release.key', ",
                signing,
                is_signed,
            ),
            job(
                "export --commit --sign-command",
                f"export -o signed --public-key openssl.pub --sign-command '{sign}'",
                f"export(None, 'signed', signer=ledger.CommandSigner('{sign}', 'openssl.pub'), ",
                signing,
                is_signed,
            ),
            job(
                "check --commit",
                "check",
                "check(",
                Peer("curl --parallel, sha256sum -c", fetching),
                lambda _: (
                    query("select count(*) from checks where outcome = 'ok'") == f"{len(paths)}\n"
                ),
            ),
        ]
