"""Many writers at once, and writers that are killed."""

import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from itertools import count
from pathlib import Path

import pytest

import ledger
from ledger.store import packs
from tests.support.commands import LEDGER
from tests.syncing.copies import batches, rebuilt, record

STEPS = {"os.rename", "os.mkdir", "sqlite3.connect", "subprocess.Popen", "http.client.send"}


@pytest.mark.parametrize("kind", ["folder", "hosted_branch", "prefix"])
def test_twelve_writers_at_once_lose_nothing(cli, request, kind):
    home, copies = request.getfixturevalue(kind), [f"{number}.db" for number in range(12)]
    for number, db in enumerate(copies):
        record(cli, db, f"{number}.0")
    written = set().union(*map(batches, copies))
    writers = [
        subprocess.Popen(
            [*LEDGER, "sync", home.name, "--db", db],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        for db in copies
    ]
    outputs = [writer.communicate(timeout=300)[0] for writer in writers]
    assert [writer.returncode for writer in writers] == [0] * 12, outputs
    assert (rebuilt(cli, home), len(written)) == (written, 12)


def test_syncs_may_share_one_ledger(cli, folder):
    record(cli, "other.db", "1.0")
    cli.ok("sync", folder.name, "--db", "other.db")
    record(cli, "ledger.db", "2.0")
    writers = [subprocess.Popen([*LEDGER, "sync", folder.name]) for _ in range(4)]
    assert [writer.wait(timeout=120) for writer in writers] == [0] * 4
    assert (rebuilt(cli, folder), len(folder.files())) == (batches("ledger.db"), 2)


def sync_until(home, last_step):
    """Dies just before it next opens the ledger, changes a folder, runs git or sends a request."""
    steps = count()

    def step(event, arguments):
        if event in STEPS and next(steps) == last_step:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(step)
    sys.exit(ledger.sync(home).exit_code)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_kill_at_any_step_harms_nothing(cli, home, monkeypatch, tmp_path):
    monkeypatch.setattr(packs, "FULL_STREAM", 1)  # So that a list can arrive without its batch.
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    record(cli, "other.db", "1.0")
    cli.ok("sync", home.name, "--db", "other.db")
    record(cli, "start.db", "2.0")
    start, union = home.files(), batches("other.db") | batches("start.db")
    outcomes = set()
    for last_step in count():
        Path("ledger.db-journal").unlink(missing_ok=True)
        shutil.copy("start.db", "ledger.db")
        fork = multiprocessing.get_context("fork")
        writer = fork.Process(target=sync_until, args=(home.name, last_step))
        writer.start()
        writer.join(60)
        if writer.exitcode == 0:
            break
        assert writer.exitcode == -signal.SIGKILL
        added = home.files().keys() - start.keys()
        outcome = (len(added), Path("ledger.db").read_bytes() == Path("start.db").read_bytes())
        if added or outcome not in outcomes:
            outcomes.add(outcome)
            assert batches("other.db") <= rebuilt(cli, home) <= union
            cli.ok("sync", home.name)
            assert batches("ledger.db") == rebuilt(cli, home) == union
            home.change(dict.fromkeys(home.files().keys() - start.keys()))
    assert {(0, True), (0, False), (2, False)} <= outcomes
