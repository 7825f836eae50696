"""Annotations and the step summary."""

from pathlib import Path

import pytest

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
    annotation = "::error title=ledger missing::nothing was built for os=windows python=3.12"
    assert cli("checklist", DEMO, "--until", "build").out.splitlines()[-1].startswith(annotation)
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
