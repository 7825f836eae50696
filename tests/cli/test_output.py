"""What holds for every command: help, errors, JSON, and odd places to print to."""

import os
import re
import subprocess
from pathlib import Path

import pytest

import ledger
from ledger.cli.app import COMMANDS
from tests.support.archives import wheel_bytes
from tests.support.commands import LEDGER, write_files

WHEEL = "demo-1.0-cp312-cp312-manylinux_2_17_x86_64.manylinux2014_x86_64.whl"


@pytest.fixture
def recorded(cli):
    wheel = wheel_bytes("demo", "1.0", WHEEL.removeprefix("demo-1.0-").removesuffix(".whl"))
    write_files("dist", {WHEEL: wheel, "résumé-日本.txt": b"text"})
    cli.ok("collect", "dist")


def on_a_terminal(arguments, columns=80, typed=()):
    """What the command shows, and its exit code. Each of `typed` answers one prompt."""
    pty = pytest.importorskip("pty", reason="there are no pseudo-terminals here")
    ours, theirs = pty.openpty()
    environment = os.environ | {"COLUMNS": str(columns), "TERM": "xterm"}
    environment.pop("NO_COLOR", None)
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen(
        [*LEDGER, *arguments], env=environment, start_new_session=True, **streams
    ) as process:
        os.close(theirs)
        shown, answers = b"", list(typed)
        try:
            while chunk := os.read(ours, 4096):
                shown += chunk
                if answers and shown.endswith(b": "):
                    os.write(ours, answers.pop(0).encode() + b"\n")
        except OSError:  # How Linux reports that the other side has closed.
            pass
    os.close(ours)
    return shown.decode(), process.returncode


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(cli, command):
    result = cli(command, "--help")
    assert result.code == 0
    assert f"Example: ledger {command}" in result.out


@pytest.mark.parametrize("command", COMMANDS)
def test_wrong_usage_is_one_object_and_writes_nothing(cli, command):
    result = cli.json(command, "--no-such-option")
    assert (result.code, result.data["ok"], result.data["findings"]) == (2, False, [])
    assert f"ledger {command} --help" in result.err
    assert os.listdir() == []


def test_a_misspelt_command_gets_a_hint(cli):
    result = cli("colect", "dist")
    assert result.code == 2
    assert "collect" in result.err


def test_the_ledger_is_the_flag_then_the_variable(cli, monkeypatch):
    write_files(".", {"a.bin": b"a"})
    monkeypatch.setenv("LEDGER_DB", "variable.db")
    cli.ok("collect", "a.bin", "--release", "demo@1")
    cli.ok("collect", "a.bin", "--release", "demo@1", "--db", "flag 100%?#.db")
    assert sorted(os.listdir()) == ["a.bin", "flag 100%?#.db", "variable.db"]


def test_an_internal_error_is_no_integrity_finding_and_quotes_nothing(cli, monkeypatch):
    monkeypatch.delenv("LEDGER_DEBUG")
    monkeypatch.setattr("ledger.operations.query.lists.reading_views", lambda path: {}["a secret"])
    result = cli.json("list")
    assert (result.code, result.data["ok"]) == (3, False)
    assert "a secret" not in result.text


def test_a_pipe_gets_whole_names_and_no_colour(cli, recorded):
    shown = cli("list", "demo@1.0").out
    assert WHEEL in shown
    assert "\x1b" not in shown


def test_a_reader_that_leaves_early_changes_no_verdict(cli, recorded):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*LEDGER, "checklist", "demo@1.0"], **streams) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 3


@pytest.mark.parametrize("code_page", ["cp1252", "cp437", "ascii"])
def test_a_windows_code_page(cli, recorded, code_page):
    options = {"env": os.environ | {"PYTHONIOENCODING": code_page}}
    table = cli.process("list", "demo@1.0", **options)
    assert table.code == 0
    assert "\\u65e5" in table.out
    assert "résumé-日本.txt" in cli.process("list", "demo@1.0", "--format", "bsd", **options).out
    assert cli.process("list", "demo@1.0", "--json", **options).data == cli.ok("list", "demo@1.0")


def test_a_narrow_terminal_folds_names_and_cuts_none(cli, recorded):
    shown, code = on_a_terminal(["list", "demo@1.0"], columns=44)
    lines = re.sub(r"\x1b\[[0-9;?]*\w", "", shown).splitlines()
    assert code == 0
    assert max(map(len, lines)) <= 44
    assert "…" not in shown
    assert WHEEL in "".join(line.split(" ")[0] for line in lines)


def test_a_terminal_gets_a_progress_bar_and_colour(cli, recorded):
    shown, code = on_a_terminal(["check", "demo@1.0", "--at", "dist"])
    assert code == 0
    assert "2/2" in shown
    assert "\x1b[32mok" in shown


def test_a_terminal_is_asked_for_the_password_unseen(cli, recorded, monkeypatch):
    monkeypatch.delenv("LEDGER_KEY_PASSWORD")
    assert on_a_terminal(["keygen", "k"], typed=["one", "other"])[1] == 2
    made, _ = on_a_terminal(["keygen", "k"], typed=["sesame", "sesame"])
    signed, code = on_a_terminal(
        ["export", "demo@1.0", "-o", "s", "--key", "k.key"], typed=["sesame"]
    )
    assert code == 0
    assert "sesame" not in made + signed


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("ledger che", ["check", "checklist"]), ("ledger check --sh", ["--shard"])],
)
def test_shell_completion(cli, typed, offered):
    asking = {
        "_LEDGER_COMPLETE": "complete_bash",
        "COMP_WORDS": typed,
        "COMP_CWORD": str(typed.count(" ")),
    }
    assert cli.process(env=os.environ | asking).out.split() == offered


def test_local_work_loads_no_heavy_library(cli, recorded):
    timed = {"env": os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}}
    for command in ("collect dist", "check demo@1.0 --at dist", "checklist demo@1.0"):
        loaded = set(re.findall(r"\| +(\w+)", cli.process(*command.split(), **timed).err))
        assert "typer" in loaded
        assert not loaded & {"httpx", "sigstore", "cryptography", "pydantic", "rich", "jinja2"}


def test_the_api_is_frozen_typed_and_raises_one_error(cli, recorded):
    assert all(hasattr(ledger, name) for name in ledger.__all__)
    assert Path(ledger.__file__).with_name("py.typed").exists()
    result = ledger.checklist("demo@1.0")
    assert (result.ok, result.exit_code) == (False, 3)
    with pytest.raises(AttributeError):
        result.findings = ()
    with pytest.raises(ledger.LedgerError, match="no release"):
        ledger.checklist("other@1.0")


def test_an_exact_listing_never_reaches_a_runner_as_a_command(cli, monkeypatch):
    cli.ok("import", "-", "--release", "demo@1", stdin=b"1" * 64 + b"  ::warning::x\n")
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    command = ["list", "demo@1", "--format", "csv"]
    piped = cli(*command)
    assert (piped.code, piped.out) == (2, "")
    with open("list.csv", "wb") as file:
        subprocess.run([*LEDGER, *command], stdout=file, check=True)
    assert "\n::warning::x," in Path("list.csv").read_text()
