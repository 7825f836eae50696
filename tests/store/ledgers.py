"""Ledgers with a past, ways to meddle with them, and processes that come to harm."""

import json
import os
import shutil
import sqlite3
import sys
import traceback
from contextlib import chdir, closing, contextmanager
from pathlib import Path

import pytest

from tests.support.archives import wheel_bytes
from tests.support.commands import Cli, write_files

RELEASE = "demo@1.0"
LINUX, WINDOWS, OLD, NEVER_BUILT = (
    f"demo-1.0-cp{python}-cp{python}-{platform}.whl"
    for python, platform in [
        (312, "manylinux_2_28_x86_64"),
        (312, "win_amd64"),
        (311, "win_amd64"),
        (311, "manylinux_2_28_x86_64"),
    ]
)
COMMIT = "c0ffee" * 6 + "abcd"
MODULE = b"answer = 42\n"
INPUT_SHA256 = "ab" * 32
AGAINST = ("--against", "signed", "--key", "release.pub")

SETTINGS = """
[[project.demo.expect]]
os = ["linux", "windows"]
python = ["3.11", "3.12"]

[location.east]
source = "east"

[location.west]
source = "west"
"""
LOCK = f"""version = 3

[[package]]
name = "left-pad"
version = "1.3.0"
source = "registry+https://example.org/index"
checksum = "{INPUT_SHA256}"
"""

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="forks, and uses Linux's limits")


def wheel(name, attempt=2):
    files = {"demo/core.py": MODULE, "demo/attempt.txt": b"%d" % attempt}
    return wheel_bytes("demo", "1.0", name.removeprefix("demo-1.0-").removesuffix(".whl"), files)


@contextmanager
def ci_job(attempt):
    variables = {"ACTIONS": "true", "REPOSITORY": "acme/demo", "SHA": COMMIT, "RUN_ID": "77"}
    variables |= {"JOB": "wheels", "RUN_ATTEMPT": str(attempt)}
    with pytest.MonkeyPatch.context() as patch:
        for name, value in variables.items():
            patch.setenv(f"GITHUB_{name}", value)
        yield


def live_through_a_release(cli):
    """A re-run, a waiver, a conflict, two signings, and two hosts of which one goes bad."""
    write_files(".", {"ledger.toml": SETTINGS.encode(), "Cargo.lock": LOCK.encode()})
    cli.ok("keygen", "release")
    for attempt, names in [(1, [LINUX]), (2, [LINUX, WINDOWS, OLD])]:
        write_files("dist", {name: wheel(name, attempt) for name in names})
        with ci_job(attempt):
            cli.ok("collect", "dist", "--inputs", "Cargo.lock", "--digest", "sha512")
    decided = ("--by", "ada", "--reason")
    cli.ok("waive", RELEASE, "missing", "--variant", "python=3.11", *decided, "no runner")
    cli.ok("export", RELEASE, "-o", "first", "--key", "release.key")
    write_files("stray", {WINDOWS: wheel(WINDOWS, 9)})
    assert cli.json("collect", "stray").codes == ["conflict"]
    stray = cli.ok("show", f"stray/{WINDOWS}")["sha256"]
    cli.ok("withdraw", RELEASE, WINDOWS, "--sha256", stray, *decided, "built on a laptop")
    cli.ok("withdraw", RELEASE, OLD, *decided, "crashes")
    os.remove(f"dist/{OLD}")
    cli.ok("waive", RELEASE, "missing", "--variant", "os=windows", *decided, "it crashed")
    cli.ok("export", RELEASE, "-o", "signed", "--key", "release.key", "--supersede", "drop 3.11")
    shutil.copytree("dist", "east")
    shutil.copytree("dist", "west")
    cli.ok("check", RELEASE, "--at", "east", "--at", "west")
    write_files("east", {LINUX: wheel(LINUX)[:-1] + b"!"})
    for _ in range(2):
        assert cli.json("check", RELEASE, "--at", "east").codes == ["mismatch"]
    write_files("east", {LINUX: wheel(LINUX)})
    cli.ok("check", RELEASE, "--at", "east")
    write_files("west", {WINDOWS: wheel(WINDOWS)[:-1] + b"!", "demo-1.0.exe": b"?"})
    assert cli.json("check", RELEASE, "--at", "west").codes == ["mismatch", "unexpected"]
    write_files(".", {"next.txt": b"next"})
    cli.ok("collect", "next.txt", "--release", "demo@2.0")


def copy_of_past(tmp_path_factory):
    """Fills the working folder. The past is lived through once for all tests."""
    folder = tmp_path_factory.getbasetemp() / "past"
    if not folder.exists():
        with chdir(tmp_path_factory.mktemp("unfinished-past")):
            live_through_a_release(Cli())
            finished = Path.cwd()
        finished.rename(folder)
    shutil.copytree(folder, ".", dirs_exist_ok=True)


def query(sql, *values, db="ledger.db"):
    with closing(sqlite3.connect(db)) as connection:
        return connection.execute(sql, values).fetchall()


def meddle(script, db="ledger.db"):
    """Runs SQL with the triggers lifted, and puts them back as they were."""
    triggers = query("SELECT name, sql FROM sqlite_master WHERE type = 'trigger'", db=db)
    lift = "".join(f"DROP TRIGGER {name};" for name, _ in triggers)
    run_script(f"BEGIN; {lift} {script}; {';'.join(sql for _, sql in triggers)}; COMMIT", db)


def run_script(script, db="ledger.db"):
    with closing(sqlite3.connect(db)) as connection:
        connection.executescript(f"PRAGMA synchronous = OFF; {script}")


def contents_of(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


class Child:
    """Runs a function in a fork, which starts far sooner than a new interpreter."""

    def __init__(self, function, *arguments):
        self._reading, writing = os.pipe()
        self._pid = os.fork()
        if self._pid == 0:
            try:
                os.write(writing, json.dumps(function(*arguments)).encode())
                os._exit(0)
            except BaseException:
                os.write(writing, traceback.format_exc().encode())
            finally:
                os._exit(1)
        os.close(writing)

    def result(self):
        """What the function returned, or None if a signal killed it."""
        with open(self._reading, "rb") as pipe:
            said = pipe.read().decode()
        code = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        assert code <= 0, said
        return None if code else json.loads(said)
