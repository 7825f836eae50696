"""`collect` in several processes. Only a process of its own forks, so each test starts one."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from ledger.transfer.parallel import CORES
from tests.conftest import unavailable
from tests.support.archives import wheel_bytes
from tests.support.commands import write_files

COLLECT = [sys.executable, "-m", "ledger", "collect", "dist", "--release", "demo@1.0"]


@pytest.fixture(autouse=True)
def forking(cli):
    if sys.platform != "linux" or CORES < 2:
        unavailable("only Linux with several cores reads files in several processes")


def sparse(name, size):
    Path("dist").mkdir(exist_ok=True)
    with Path("dist", name).open("wb") as file:
        file.truncate(size)


def children_of(process):
    deadline, path = time.monotonic() + 60, Path(f"/proc/{process.pid}/task/{process.pid}/children")
    while time.monotonic() < deadline:
        found = path.read_text().split()
        if len(ours := [int(each) for each in found if "ledger" in command_of(each)]) == 2:
            time.sleep(0.2)  # The start of another program looks alike for a moment.
            if all("ledger" in command_of(each) for each in ours):
                return ours
        time.sleep(0.01)
    raise AssertionError("no process was started")


def command_of(pid):
    try:
        return Path(f"/proc/{pid}/cmdline").read_text()
    except OSError:
        return ""


def test_the_records_are_those_that_threads_give(cli, program):
    write_files("dist", {f"{n % 7}/{n}.txt": b"%d" % n for n in range(1500)})
    for tag in ("cp312-cp312-win_amd64", "cp313-cp313-win_amd64"):
        members = {"demo/shared.py": b"shared" * 999, "demo/own.py": tag.encode()}
        write_files("dist", {f"demo-1.0-{tag}.whl": wheel_bytes("demo", "1.0", tag, members)})
    write_files("dist", {"cut.zip": wheel_bytes("demo", "1.0", "py3-none-any")[:-9]})
    sparse("large.bin", 40 * 2**20)
    on_one_core = [program("taskset"), "-c", str(min(os.sched_getaffinity(0)))]
    runs = [
        subprocess.run([*before, *COLLECT, "--db", db], capture_output=True, text=True)
        for before, db in (([], "apart.db"), (on_one_core, "together.db"))
    ]
    assert [(each.returncode, each.stderr) for each in runs] == [(1, "")] * 2
    assert "bad-archive: cut.zip" in runs[0].stdout
    bodies = "select kind, body from entries order by kind, body"
    apart, together = (
        cli.ok("sql", bodies, "--db", e)["rows"] for e in ("apart.db", "together.db")
    )
    assert apart == together and len(apart) > 1504


def test_a_file_that_cannot_be_read_is_named_and_nothing_is_recorded():
    sparse("large.zip", 40 * 2**20)
    Path("dist/away").symlink_to(Path(__file__))
    done = subprocess.run(COLLECT, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "away: it is a symlink that leads out" in done.stderr
    assert not Path("ledger.db").exists()


@pytest.mark.parametrize("victim", ["parent", "children"])
def test_an_end_in_mid_run_records_nothing_and_leaves_no_process(victim):
    for name in ("a.zip", "b.zip"):
        sparse(name, 2**40)
    with subprocess.Popen(COLLECT, stderr=subprocess.PIPE, text=True) as process:
        try:
            children = children_of(process)
            for pid in children if victim == "children" else ():
                os.kill(pid, signal.SIGKILL)
        finally:
            if victim == "parent" or sys.exception():
                process.terminate()
        error = process.communicate(timeout=60)[1]
    expected = (130, "interrupted") if victim == "parent" else (2, "was killed")
    assert (process.returncode, expected[1] in error, error.count("\n")) == (expected[0], True, 1)
    assert not any(map(command_of, children)) and not Path("ledger.db").exists()
