"""Crowds, kills and full disks."""

import itertools
import os
import shutil
import signal
import sqlite3
import sys
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import serialization as form
from cryptography.hazmat.primitives.asymmetric import ec

from ledger.core.errors import LedgerError
from ledger.store.spool import Spool
from tests.store.ledgers import RELEASE, Child, on_linux, query
from tests.support.commands import write_files

pytestmark = on_linux

FILES = 60
COLLECT = ("collect", "many", "--release", "many@1")
EXPORT = ("export", RELEASE, "-o", "out", "--key", "plain.key")


def test_32_writers_to_a_new_ledger_lose_nothing_while_others_read(cli):
    write_files(".", {f"{job}/{job}-{n}": b"%d" % n for job in range(32) for n in range(3)})
    cli.ok("collect", "0", "--release", "a@1", "--db", "imports-everything.db")
    gate, opener = os.pipe()

    def write(job):
        os.read(gate, 1)
        return [cli("collect", f"{job}/{job}-{n}", "--release", "a@1").code for n in range(3)]

    def read():
        os.read(gate, 1)
        runs = [cli(*command) for command in [("audit",), ("list",)] * 10]
        return [run.text for run in runs if run.code and "there is no ledger" not in run.err]

    writers, readers = [Child(write, job) for job in range(32)], [Child(read) for _ in range(4)]
    os.write(opener, b"." * 36)
    assert [child.result() for child in writers] == [[0, 0, 0]] * 32
    assert [child.result() for child in readers] == [[]] * 4
    assert len(cli.ok("list", "a@1")["artifacts"]) == 96
    audit = cli.ok("audit")
    assert (audit["batches"], len(audit["heads"])) == (96, 1)


def die_at_step(step):
    """A step is an SQL statement that changes something, or a change to the file system."""
    steps = itertools.count()
    connect = sqlite3.connect

    def count():
        if next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    def traced(*arguments, **options):
        connection = connect(*arguments, **options)
        if "mode=rwc" in arguments[0]:
            writes = ("BEGIN", "CREATE TABLE", 'INSERT INTO "BATCHES"', "DELETE", "COMMIT")
            connection.set_trace_callback(lambda sql: sql.upper().startswith(writes) and count())
        return connection

    def on_event(event, details):
        is_creation = event == "open" and details[2] & os.O_CREAT
        if is_creation or event in ("os.mkdir", "os.rename", "os.remove", "shutil.rmtree"):
            count()

    sys.dont_write_bytecode = True
    sqlite3.connect = traced
    sys.addaudithook(on_event)


def fill_disk_at(step, action=signal.SIG_IGN):
    """No file may grow beyond a size, which rises with `step`."""
    import resource

    sys.dont_write_bytecode = True
    signal.signal(signal.SIGXFSZ, action)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (step * step * 700,) * 2)


def die_inside_a_write(step):
    """The kernel kills at that size instead, which is between the pages of one commit."""
    fill_disk_at(step, signal.SIG_DFL)


def harmed_runs(cli, harm, command, reset):
    """Yields after each run that came to harm, at ever later points, until one gets through."""

    def run(step):
        harm(step)
        done = cli(*command)
        return [done.code, done.err]

    for step in itertools.count():
        reset()
        outcome = Child(run, step).result()
        if outcome and outcome[0] == 0:
            assert step > 4
            return
        assert outcome is None or (outcome[0] == 2 and "cannot" in outcome[1]), outcome
        yield step


HARMS = [die_at_step, die_inside_a_write, fill_disk_at]


@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize("is_new", [True, False])
def test_a_write_is_whole_or_absent_and_the_next_command_works(past, harm, is_new):
    write_files("many", {f"file-{n}": b"%d" % n for n in range(FILES)})
    os.rename("ledger.db", "before.db")

    def reset():
        for path in Path().glob("ledger.db*"):
            path.unlink()
        if not is_new:
            shutil.copy("before.db", "ledger.db")

    for step in harmed_runs(past, harm, COLLECT, reset):
        if step % 2:
            audit = past("audit")
            assert audit.code == 0 or (is_new and "there is no ledger" in audit.err), audit.text
        assert past.ok(*COLLECT)["added"] in (0, FILES)
        assert query("SELECT count(*) FROM records WHERE project = 'many'") == [(FILES,)]
        past.ok("audit")


@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize("replaces", [False, True])
def test_an_export_is_never_half_written(past, harm, replaces):
    # Unlocking an encrypted key would take most of each run.
    key, pem = ec.generate_private_key(ec.SECP256R1()), form.Encoding.PEM
    private = key.private_bytes(pem, form.PrivateFormat.PKCS8, form.NoEncryption())
    public = key.public_key().public_bytes(pem, form.PublicFormat.SubjectPublicKeyInfo)
    write_files(".", {"plain.key": private, "plain.pub": public})
    past.ok(*EXPORT)
    os.rename("out", "earlier")
    shutil.copy("ledger.db", "before.db")
    verify = ("verify", "out", "dist", "--key", "plain.pub", "--complete")

    def reset():
        shutil.copy("before.db", "ledger.db")
        shutil.rmtree("out", ignore_errors=True)
        if replaces:
            shutil.copytree("earlier", "out")

    for _ in harmed_runs(past, harm, EXPORT, reset):
        past.ok("audit")
        if Path("out/manifest.sigstore.json").exists():
            past.ok(*verify)
            notes = past.ok("audit", "--against", "out", "--key", "plain.pub")["notes"]
            assert not any("no record" in note for note in notes)
        else:
            assert replaces or not Path("out").exists()
        past.ok(*EXPORT)
        past.ok(*verify)


def test_a_full_disk_under_a_spool_is_one_clear_error():
    def spool_too_much():
        fill_disk_at(1)
        try:
            with Spool[bytes]() as spool:
                spool["a"] = b"." * 1000
                return len(spool["a"])
        except LedgerError as error:
            return str(error)

    assert Child(spool_too_much).result() == "cannot write a temporary file: File too large"
