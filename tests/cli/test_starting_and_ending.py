"""What a command loads, how it parses without pydantic, and how its process ends."""

import os
import re
import signal
import subprocess
import sys
import zipfile
from importlib import import_module

import pytest
import typer
from typer.core import TyperCommand

from ledger.cli.app import COMMANDS
from ledger.cli.parsing import TextCommand, with_groups_spread
from tests.support.commands import LEDGER
from tests.support.releases import write_wheels


def parser_of(name, kind):
    app = typer.Typer(add_completion=False)
    function = import_module(f"ledger.cli.commands.{name}").command
    app.command(name, cls=kind)(with_groups_spread(function, lambda values: values))
    return typer.main.get_command(app)


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_gets_the_values_that_typer_would_give_it(name):
    ours, theirs = parser_of(name, TextCommand), parser_of(name, TyperCommand)

    def words_for(each):
        if each.param_type_name == "argument":
            return ["7", ""] if each.nargs == -1 else ["7"]
        return [each.opts[0]] if each.is_flag else [each.opts[0], "", each.opts[0], "7"]

    for parameters in (theirs.params, [each for each in theirs.params if each.required]):
        words = [word for each in parameters for word in words_for(each)]
        assert ours.main(words, standalone_mode=False) == theirs.main(words, standalone_mode=False)


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["collect"], "Missing argument"),
        (["withdraw", "demo@1", "a"], "Missing option '--reason'"),
        (["keygen", "a", "b"], "extra argument"),
        (["collect", "a", "--release"], "requires an argument"),
    ],
)
def test_wrong_usage_is_explained(cli, words, complaint):
    result = cli(*words)
    assert (result.code, complaint in result.err) == (2, True)


@pytest.mark.parametrize(("words", "commands"), [(["--version"], []), (["list"], ["list"])])
def test_only_the_command_that_runs_is_loaded(cli, words, commands):
    program = "import sys; from ledger.cli.app import run; run(sys.argv[1:]); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program, *words], capture_output=True, text=True)
    assert re.findall(r"ledger\.cli\.commands\.(\w+)", loaded.stdout) == commands
    assert "pydantic" not in loaded.stdout.split()


def test_local_work_loads_nothing_for_the_network(cli):
    program = "import sys; from ledger.cli.app import run; run(sys.argv[1:]); print(*sys.modules)"
    words = ["collect", write_wheels("dist"), "--db", "odd ?#%41 é.db"]
    loaded = subprocess.check_output([sys.executable, "-c", program, *words], text=True).split()
    assert not {"http.client", "httpx", "ssl"} & set(loaded)
    assert os.path.getsize(words[-1]) > 0


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no device that is full")
@pytest.mark.parametrize("words", [["--help"], ["--version"], ["list"]])
def test_streams_that_take_nothing_end_in_one_of_our_exit_codes(cli, monkeypatch, words):
    monkeypatch.delenv("LEDGER_DEBUG")
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    with open("/dev/full", "wb") as full:
        assert subprocess.run([*LEDGER, *words], stdout=full, stderr=full).returncode == 2


STALLING = """
import threading
from ledger.cli import main
from ledger.contents import zips

def stall(*arguments):
    print("reading", flush=True)
    threading.Event().wait()

zips.measure_member = stall
main()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signals")
def test_an_interrupt_does_not_wait_for_a_large_member(cli):
    with zipfile.ZipFile("large.zip", "w") as archive:
        archive.writestr("large", bytes(2**22))
    words = [sys.executable, "-c", STALLING, "collect", "large.zip", "--release", "demo@1"]
    with subprocess.Popen(words, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline().startswith(b"reading")
            process.send_signal(signal.SIGTERM)
            assert process.wait(30) == 130
        finally:
            process.kill()
