"""Copies of a ledger, each in a file of its own."""

import sqlite3
from contextlib import closing
from pathlib import Path

from tests.support.releases import LINUX, write_wheels


def record(cli, db, version):
    """One batch, which cites the list of a wheel's members."""
    cli.ok("collect", write_wheels(f"dist-{version}", [LINUX], version), "--db", db)


def batches(db):
    if not Path(db).exists():
        return set()
    with closing(sqlite3.connect(db)) as connection:
        return {each for (each,) in connection.execute("SELECT id FROM batches")}


def grow(cli, home, db, *versions):
    """Records and syncs each version. Gives the path of the pack that each became."""
    paths, before = [], set(home.files())
    for version in versions:
        record(cli, db, version)
        cli.ok("sync", home.name, "--db", db)
        paths += set(home.files()) - before - set(paths)
    return paths


def rebuilt(cli, home):
    """The batches of a fresh copy, which must raise no alarm."""
    Path("fresh.db").unlink(missing_ok=True)
    cli.ok("sync", home.name, "--pull", "--db", "fresh.db")
    cli.ok("audit", "--db", "fresh.db")
    return batches("fresh.db")
