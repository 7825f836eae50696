"""A ledger of 300 releases in the working folder, with most of what years can bring.

Many releases go into each command, which keeps it quick to make.
"""

import os
from pathlib import Path

import ledger
from ledger.core.clock import now
from ledger.core.entries import Round
from ledger.store.database import writing
from tests.store.ledgers import query
from tests.support.archives import wheel_bytes
from tests.support.commands import write_files
from tests.support.releases import (
    LINUX,
    MATRIX,
    WINDOWS,
    configure,
    days_ago,
    github_job,
    wheel_name,
    write_key,
    write_wheels,
)
from tests.watching.conftest import Index, smuggling

ADOPTED = [f"0.{minor}" for minor in range(1, 41)]
SIGNED = [f"1.{minor}" for minor in range(258)]
NEWEST, BACKPORT, RETIRED, STRANGER = "1.258", "1.9.1", "0.1", "99.0"
MENDED = 13 * 2 * len(SIGNED)
"""Each file at the mirror, in each of its outages."""
ALTERED = wheel_name(WINDOWS, "1.3")
OLD_COMMIT, NEW_COMMIT = "0ddba11" + "3" * 33, "5eaf00d" + "4" * 33
SETTINGS = f"""
[project.demo]
forbid = ["*.map"]
{MATRIX}
[location.mirror]
source = "mirror/{{version}}/"
when = {{ version = ">=1" }}
"""


def write_long_lived():
    with Index() as index:
        configure(SETTINGS + index.location + 'when = { version = "<1" }\n')
        with days_ago(3000):
            for version in ADOPTED:
                index.upload(write_wheels(f"old/{version}", version=version))
            ledger.collect("pypi:demo", network=ledger.Network(index_url=index.option[1]))
            ledger.retire(f"demo@{RETIRED}", reason="it never worked", by="release-job")
        _release_many()
        _check_for_a_year()
        with days_ago(2.1):
            write_wheels("mirror/1.3", [WINDOWS], "1.3", code=b"altered")
            ledger.check("demo@1.3")
        _release_the_last_two()
        with days_ago(0.13):
            write_files(f"mirror/{STRANGER}", smuggling(STRANGER))
            ledger.check(all_releases=True)


def _release_many():
    for version in SIGNED:
        write_wheels(f"mirror/{version}", version=version)
    write_key("signer")
    with days_ago(400), github_job(run=4107, job="wheels", commit=OLD_COMMIT):
        ledger.collect(sorted(Path("mirror").glob("*/*.whl")))
        ledger.export(None, "signed", commit=OLD_COMMIT, key="signer.key")


def _check_for_a_year():
    """Two real nights, a good one and one with the mirror gone, are recorded again and again."""
    with days_ago(368):
        ledger.check(all_releases=True, at="mirror")
    os.rename("mirror", "away")
    with days_ago(367):
        ledger.check(all_releases=True, at="mirror")
    os.rename("away", "mirror")
    rounds = "SELECT json_extract(body, '$.list') FROM entries WHERE kind = 'round' ORDER BY batch"
    *_, (good,), (bad,) = query(rounds)
    with writing(Path("ledger.db")) as store:
        for days in range(366, 2, -1):
            with days_ago(days):
                store.append("check", [Round(at=now(), list=good if days % 30 else bad)])


def _release_the_last_two():
    """The newest has a file that is not what it says, and one that must not ship."""
    files = {
        wheel_name(LINUX, NEWEST): wheel_bytes("demo", NEWEST, LINUX, {"demo/app.js.map": b"{}"}),
        wheel_name(WINDOWS, NEWEST): wheel_bytes("demo", NEWEST, LINUX),
    }
    with days_ago(1.5), github_job(run=4388, job="wheels", commit=NEW_COMMIT):
        ledger.collect(write_files(f"mirror/{NEWEST}", files))
    with days_ago(1), github_job(run=4391, job="backport"):
        ledger.collect(write_wheels(f"mirror/{BACKPORT}", version=BACKPORT))
