"""Annotations and the step summary."""

from pathlib import Path

import pytest

from tests.support.commands import write_files
from tests.support.releases import DEMO, LINUX, MATRIX, configure, github_job, write_wheels

HOSTILE = "100%0A\r\n::notice::x ##[error] <img>|[a](b)"


@pytest.fixture(autouse=True)
def summary(cli, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    with github_job():
        yield Path("summary.md")


def test_a_missing_cell_is_annotated_and_drawn(cli, summary):
    configure(MATRIX)
    cli.ok("collect", write_wheels("dist", [LINUX]))
    annotation = cli("checklist", DEMO, "--until", "build").out.splitlines()[-1]
    assert annotation.startswith("::error title=ledger missing::nothing was built for os=windows")
    assert "### ledger collect: ok" in summary.read_text()
    assert "| windows | missing |" in summary.read_text()
    as_json = cli.json("checklist", DEMO, "--until", "build")
    assert as_json.codes == ["missing"] and as_json.err.startswith(annotation)


def test_a_name_can_neither_command_the_runner_nor_mark_up_the_summary(cli, summary):
    escaped = HOSTILE.replace("\r", "\\r").replace("\n", "\\n")
    listing = "".join(f"\\{digit * 64}  {escaped}\n" for digit in "ab")
    result = cli("import", "-", "--release", DEMO, stdin=listing.encode())
    (command,) = [line for line in result.text.splitlines() if line.lstrip().startswith("::")]
    assert command.startswith("::error title=ledger conflict::100%250A%0D%0A::notice::x ")
    assert "##[" not in result.text
    assert "&lt;img&gt;\\|\\[a\\](b)" in summary.read_text()


def test_the_summary_stays_under_the_limit(cli, summary):
    summary.write_bytes(b"\n" * (2**20 - 400))
    cli.ok("collect", write_wheels("dist"))
    assert summary.stat().st_size <= 2**20
    assert "cut short" in summary.read_text()


def test_an_unwritable_summary_leaves_the_verdict(cli, summary):
    summary.mkdir()
    result = cli("collect", write_wheels("dist"))
    assert (result.code, "cannot write the step summary" in result.err) == (0, True)


@pytest.mark.parametrize(("lost", "last"), [(9, "missing::"), (30, "found 22 more::22 missing.")])
def test_no_more_is_annotated_than_github_shows_and_no_code_is_left_out(cli, lost, last):
    files = {f"{number:02}.bin": b"built" for number in range(lost + 1)}
    cli.ok("collect", write_files("dist", files), "--release", DEMO)
    result = cli("check", DEMO, "--at", write_files("mirror", {max(files): b"other"}))
    errors = [line for line in result.out.splitlines() if line.startswith("::error")]
    assert len(errors) == 10
    assert sum("title=ledger mismatch::" in line for line in errors) == 1
    assert any(line.startswith(f"::error title=ledger {last}") for line in errors[-2:])
