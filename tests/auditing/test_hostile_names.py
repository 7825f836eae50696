"""Names that try to be more than text."""

import csv
import io
import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from tests.store.ledgers import meddle, on_linux, query
from tests.support.archives import zip_bytes
from tests.support.commands import LEDGER, write_files

pytestmark = on_linux

NAMES = [
    "<img src=x onerror=alert(1)>",
    "[red]markup[link=x]",
    "=1+1",
    "@SUM(A1)",
    "\x1b[2Jescape\x1b]0;title\x07\x9b1m",
    "::error::command",
    "line\n::warning::command\rend",
    "##[error]command",
    "'); DROP TABLE entries; --",
    'quote",comma',
    "gpj.\u202eexe",
]
SELECT = "select name from artifacts where name <> 'all.zip' order by name"


@pytest.fixture
def hostile(cli):
    files = {name: name.encode() for name in NAMES}
    write_files("dist", files | {"all.zip": zip_bytes(files)})
    cli.ok("collect", "dist", "--release", "a@1")
    return cli


def assert_inert(text):
    assert not re.search("[\0-\x09\x0b-\x1f\x7f-\x9f\u202e]|##\\[", text)
    assert not re.search(r"^\s*::(?!error title=ledger )", text, re.MULTILINE)


def test_json_and_sql_hold_them_exactly(hostile):
    assert [row["name"] for row in hostile.rows(SELECT)] == sorted(NAMES)
    assert [name for (name,) in query(SELECT)] == sorted(NAMES)
    for name in NAMES:
        shown = hostile.ok("show", name)
        assert (shown["artifacts"][0]["name"], shown["members"][0]["path"]) == (name, name)
        assert len(hostile.rows("uses", "--param", f"name={name}")) == 1
    hostile.ok("audit")


def test_csv_keeps_cells_apart_and_formulas_inert(hostile):
    for command in (("sql", SELECT, "--csv"), ("list", "a@1", "--format", "csv")):
        rows = csv.DictReader(io.StringIO(hostile(*command).out, newline=""))
        assert {row["name"] for row in rows} - {"all.zip"} == {
            f"'{name}" if name[0] in "=@" else name for name in NAMES
        }


def test_logs_annotations_and_summaries_stay_text(hostile, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    commands = [("list", "a@1"), ("sql", SELECT)]
    commands += [(word, each) for n in NAMES for word, each in [("show", n), ("show", f"{n}?")]]
    commands += [("sql", f'select "{name}" from nowhere_{name}') for name in NAMES]
    for command in commands:
        assert_inert(hostile(*command).text)
        assert_inert(hostile.json(*command).text)
    meddle("UPDATE batches SET id = char(27) || '[2J' || char(10) || '::stop-commands::x'")
    run = hostile("audit")
    assert "::error title=ledger tampered::" in run.out
    assert_inert(run.text)
    assert "<img" not in Path("summary.md").read_text()


@pytest.mark.parametrize(
    "command", [("list", "a@1"), ("sql", SELECT), ("sql", SELECT, "--csv")], ids=range(3)
)
def test_a_terminal_is_not_steered(hostile, command):
    screen, terminal = os.openpty()
    environment = os.environ | {"COLUMNS": "200", "TERM": "xterm"}
    shown = b""
    with subprocess.Popen([*LEDGER, *command], stdout=terminal, env=environment):
        os.close(terminal)
        with suppress(OSError):  # How Linux says that the other end has closed.
            while chunk := os.read(screen, 65536):
                shown += chunk
    os.close(screen)
    text = re.sub("\x1b\\[[\\d;]*m", "", shown.decode()).replace("\r\n", "\n")
    assert "[red]markup[link=x]" in text
    assert_inert(text)


def test_bytes_that_are_not_utf_8_are_refused_by_name(hostile):
    name = os.fsdecode(b"caf\xe9")
    write_files("latin", {name: b"coffee"})
    for command in (("collect", "latin", "--release", "a@1"), ("show", name)):
        run = hostile(*command)
        assert run.code == 2
        assert "caf" in run.err
    assert hostile.json("show", f"latin/{name}").codes == ["unexpected"]
    hostile.ok("audit")
