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
from tests.support.pypiserver import pypiserver

ROOT = Path(__file__).parents[1]
PAGES = {
    path.name: path.read_text("utf-8") for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
}
GUIDES = ["README.md", "ci.md", "release-day.md", "signing.md"]
RUN_ELSEWHERE = ["monorepo.md", "code-signing.md"]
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


@pytest.mark.parametrize("page", [e for e in PAGES if blocks(e, "sh") and e not in RUN_ELSEWHERE])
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
    run_as_printed(text, program)


def test_the_monorepo_guide_runs_on_real_wheels(cli, real_wheels, program, monkeypatch):
    shutil.copytree(real_wheels / "cuda-python", "dist")
    for wheel in real_wheels.glob("cuda-bindings/*-cp312-*"):
        shutil.copy(wheel, "dist")
    who = ["-c", "user.name=Test", "-c", "user.email=test@invalid"]
    for words in (["init", "-q"], [*who, "commit", "-q", "--allow-empty", "-m", "Release"]):
        subprocess.run([program("git"), *words], check=True)
    served = shutil.copytree("dist", Path("served").absolute())
    with pypiserver(served, program("pypi-server")) as url:
        monkeypatch.setenv("PIP_INDEX_URL", url)
        run_as_printed("".join(blocks("monorepo.md", "sh")), program)
        releases = ["cuda-bindings@13.4.1", "cuda-core@1.3.1", "cuda-pathfinder@1.10.2"]
        folders = sorted(each.name for each in Path("signed").iterdir())
        assert folders == [each.replace("@", "-") for each in releases]
        (build,) = cli.rows("select distinct commit_sha from builds")
        commit = ("--commit", build["commit_sha"])
        assert cli.ok("checklist", *commit)["releases"] == releases

        next(served.glob("cuda_core-*")).unlink()
        with next(served.glob("cuda_pathfinder-*")).open("r+b") as wheel:
            wheel.write(b"p")
        for command in ("check", "checklist"):
            run = cli.json(command, *commit)
            found = [(each["code"], each["release"]) for each in run.data["findings"]]
            assert (run.code, found) == (1, [("missing", releases[1]), ("mismatch", releases[2])])


def run_as_printed(text, program):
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
