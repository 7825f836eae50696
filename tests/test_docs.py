"""The manual is complete, and its links and reference pages work. tests/guides runs the guides."""

import re
import shutil

import pytest

from ledger.cli.app import COMMANDS
from ledger.core.findings import EXIT_CODES
from tests.support.manual import GUIDES, PAGES, ROOT, Reader, blocks, write_demo

REFERENCE_WITH_COMMANDS = [page for page in PAGES if page not in GUIDES and blocks(page, "sh")]


@pytest.fixture
def built(cli):
    shutil.copytree(write_demo("dist"), "mirror")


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


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere_and_options_exist(cli, page):
    folder = ROOT if page == "README.md" else ROOT / "docs"
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", PAGES[page])
    assert [target for target in targets if not (folder / target).exists()] == []
    for command, rest in re.findall(r"\bledger ([a-z]+) ([^\n`|&]*--[^\n`|&]*)", PAGES[page]):
        if command in COMMANDS:
            known = re.findall(r"--[\w-]+", cli(command, "--help").out)
            assert set(re.findall(r"(?<!\S)--[\w-]+", rest)) <= set(known), (command, rest)


def anchors(page):
    """The names that GitHub gives to the headings of a page."""
    prose = re.sub(r"^```.*?^```", "", PAGES[page], flags=re.DOTALL | re.MULTILINE)
    headings = re.findall(r"^#+ (.+)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_to_headings_find_them(page):
    links = re.findall(r"\]\((?:docs/|\.\./)?([\w-]+\.md)?#([^)]+)\)", PAGES[page])
    assert [(to, name) for to, name in links if name not in anchors(to or page)] == []


def test_the_readme_lists_every_page():
    assert [page for page in PAGES if f"docs/{page}" not in PAGES["README.md"]] == ["README.md"]


@pytest.mark.parametrize("page", REFERENCE_WITH_COMMANDS)
def test_the_commands_of_a_page_run_on_a_signed_release(cli, built, program, page):
    cli.ok("collect", "dist")
    cli.ok("check", "demo@1.0", "--at", "mirror/")
    cli.ok("keygen", "release")
    cli.ok("export", "demo@1.0", "-o", "signed", "--key", "release.key")
    Reader(page, program).finish()
