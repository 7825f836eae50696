"""The manual's pages, and a reader who types their commands into a shell.

A block marked `sh` holds commands, each of which must exit 0 unless it ends in `# exits N`. A block
marked `output` after it holds some of the lines that they print, in order. There, `…` stands for
any text, and a line that is indented continues the one above.
"""

import re
import shlex
import subprocess
from pathlib import Path

from tests.support.commands import LEDGER
from tests.support.releases import write_wheels

ROOT = Path(__file__).parents[2]
PAGES = {
    path.name: path.read_text("utf-8") for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
}
# Each of these tells a story with a test of its own: in tests/guides, or for code signing in
# tests/contents.
GUIDES = {"README.md"} | {
    f"{name}.md"
    for name in (
        *("first-release", "ci", "adopting", "home", "release-day", "monorepo", "code-signing"),
        *("yanking", "watching", "alarm", "signing", "attestations"),
    )
}
TAGS = [f"cp{n}-cp{n}-{on}" for n in (312, 313) for on in ("manylinux_2_28_x86_64", "win_amd64")]

# Whatever a page prints, no command may turn to the public Sigstore.
PRELUDE = f"""
ledger() {{
  case "$*" in
    *-key\\ *) ;;
    export\\ *) set -- "$@" --trust-config trust-config.json ;;
    *--identity\\ *) set -- "$@" --trusted-root trusted-root.json ;;
    check\\ *) test ! -f trusted-root.json || set -- "$@" --trusted-root trusted-root.json ;;
  esac
  {shlex.join(LEDGER)} "$@"
}}
"""


def write_demo(folder, version="1.0", tags=TAGS, **options):
    """The four wheels of the manual's example."""
    return write_wheels(folder, tags, version, **options)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page], re.DOTALL | re.MULTILINE)


class Reader:
    """Runs a page's blocks in order. A test plays the rest of the world in between.

    `hosts` maps the page's example addresses to those on loopback.
    """

    def __init__(self, page, program, hosts=None):
        self._program, self._variables = program, ""
        text = PAGES[page]
        for example, real in (hosts or {}).items():
            text = text.replace(example, real)
        block = r"((?:(?!```).*\n)*)```\n"
        self._left = re.findall(rf"^```sh\n{block}(?:\n```output\n{block})?", text, re.MULTILINE)
        assert self._left
        assert sum(bool(shown) for _, shown in self._left) == len(blocks(page, "output"))

    def through(self, words):
        """Runs up to and including the next block that has these words."""
        while words not in self._run_next():
            assert self._left, f"no further block has {words!r}"

    def skip(self, words):
        """Passes over the next block, which must have these words."""
        assert words in self._left.pop(0)[0]

    def finish(self):
        while self._left:
            self._run_next()

    def _run_next(self):
        commands, shown = self._left.pop(0)
        if "sqlite3 " in commands:
            self._program("sqlite3")
        script = re.sub(
            r"(?m)^(.*?) *# exits (\d+).*$",
            r"code=0; \1 || code=$?; test $code = \2",
            commands.replace("\\\n", ""),
        )
        done = subprocess.run(
            [self._program("sh"), "-ec", PRELUDE + self._variables + script],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=120,
        )
        assert done.returncode == 0, commands + done.stdout
        assert not lines_not_printed(shown, done.stdout), done.stdout
        self._variables += "".join(re.findall(r"(?m)^[A-Z_]+=.*\n", commands))
        return commands


def lines_not_printed(shown, printed):
    remaining = (" ".join(line.split()) for line in printed.splitlines())
    lines = [" ".join(line.split()) for line in shown.replace("\n  ", " ").splitlines()]
    return [
        line
        for line in lines
        if line not in ("", "…")
        and not any(
            re.fullmatch(".*".join(map(re.escape, line.split("…"))), each) for each in remaining
        )
    ]
