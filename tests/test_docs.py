"""The manual is complete, and its commands work as printed."""

import inspect
import re
import shutil
import subprocess
import sys
from dataclasses import fields
from itertools import product
from pathlib import Path

import pytest

import ledger
from ledger.cli.app import COMMANDS
from ledger.core.findings import EXIT_CODES
from tests.support.archives import wheel_bytes
from tests.support.commands import write_files

ROOT = Path(__file__).parents[1]
PAGES = {
    path.name: path.read_text("utf-8") for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
}
GUIDES = ["README.md", "ci.md", "release-day.md", "signing.md"]
AFTER_SIGNING = ["auditing.md", "views.md", "formats.md", "threat-model.md"]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page], re.DOTALL | re.MULTILINE)


@pytest.fixture
def built(cli):
    tags = [
        f"cp{n}-cp{n}-{p}" for n, p in product((312, 313), ("manylinux_2_28_x86_64", "win_amd64"))
    ]
    write_files("dist", {f"demo-1.0-{tag}.whl": wheel_bytes("demo", "1.0", tag) for tag in tags})
    shutil.copytree("dist", "mirror")


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_is_documented_with_all_its_options(cli, command):
    page = PAGES["commands.md"]
    shared = page.partition("\n## Shared options\n")[2].partition("\n## ")[0]
    own = page.partition(f"\n## ledger {command}\n")[2].partition("\n## ")[0]
    options = set(re.findall(r"^  (?:-\w, )?(--[\w-]+)", cli(command, "--help").out, re.MULTILINE))
    assert own
    assert options - {"--help"} - set(re.findall(r"--[\w-]+", shared + own)) == set()


def test_every_finding_is_documented_with_its_exit_code():
    rows = re.findall(r"^\| `([\w-]+)` \| (\d) \|", PAGES["findings.md"], re.MULTILINE)
    assert {code: int(exit_code) for code, exit_code in rows} == EXIT_CODES


def test_every_view_is_documented(cli, built):
    cli.ok("collect", "dist")
    views = [row["name"] for row in cli.rows("select name from sqlite_master where type = 'view'")]
    assert len(views) >= 12
    assert [view for view in views if f"`{view}`" not in PAGES["views.md"]] == []


@pytest.mark.parametrize("name", [name for name in ledger.__all__ if name != "__version__"])
def test_the_api_is_documented(name):
    value = getattr(ledger, name)
    words = {name}
    if inspect.isfunction(value):
        words |= set(inspect.signature(value).parameters)
    elif issubclass(value, ledger.Result):
        words |= {field.name for field in fields(value)}
    assert words - set(re.findall(r"\w+", PAGES["api.md"])) == set()


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere_and_options_exist(cli, page):
    folder = ROOT if page == "README.md" else ROOT / "docs"
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", PAGES[page])
    assert [target for target in targets if not (folder / target).exists()] == []
    for command, rest in re.findall(r"\bledger ([a-z]+) ([^\n`|&]*--[^\n`|&]*)", PAGES[page]):
        if command in COMMANDS:
            known = re.findall(r"--[\w-]+", cli(command, "--help").out)
            assert set(re.findall(r"(?<!\S)--[\w-]+", rest)) <= set(known), (command, rest)


def test_the_readme_lists_every_page():
    assert [page for page in PAGES if f"docs/{page}" not in PAGES["README.md"]] == ["README.md"]


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sh")])
def test_the_commands_of_a_page_run_in_order(cli, built, program, monkeypatch, page):
    assert page in GUIDES + AFTER_SIGNING
    text = "".join(blocks(page, "sh"))
    if page == "signing.md":  # tests/exporting runs the rest of it, against a Sigstore on loopback.
        text = "ledger collect dist\n" + blocks(page, "sh")[0]
    if page in AFTER_SIGNING:
        cli.ok("collect", "dist")
        cli.ok("check", "demo@1.0", "--at", "mirror/")
        cli.ok("keygen", "release")
        cli.ok("export", "demo@1.0", "-o", "signed", "--key", "release.key")
    lines = [
        line for line in text.replace("\\\n", "").splitlines() if not line.startswith("scripts/")
    ]
    script = "\n".join(
        re.sub(r"^(.*?)\s*# exits (\d+).*$", r"code=0; \1 || code=$?; test $code = \2", line)
        for line in lines
    )
    if "sqlite3 " in script:
        program("sqlite3")
    prelude = f'ledger() {{ "{sys.executable}" -m ledger "$@"; }}\n'
    done = subprocess.run([program("sh"), "-exc", prelude + script], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-1500:] + done.stderr[-1500:]


def test_the_api_example_runs(cli, built):
    cli.ok("keygen", "release")
    exec(blocks("api.md", "python")[0])
    assert cli.ok("verify", "signed", "dist", "--key", "release.pub")["seen"] == 4
