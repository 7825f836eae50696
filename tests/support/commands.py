"""Running the command line as a user does, and laying out files for it."""

import io
import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from ledger.cli.app import run

LEDGER = [sys.executable, "-m", "ledger"]


@dataclass(frozen=True)
class Run:
    code: int
    out: str
    err: str

    @property
    def text(self):
        return self.out + self.err

    @property
    def data(self):
        """The one object that `--json` printed."""
        return json.loads(self.out)

    @property
    def findings(self):
        """Sorted pairs of code and name, from `--json`."""
        return sorted((each["code"], each.get("name", "")) for each in self.data["findings"])

    @property
    def codes(self):
        return [code for code, _ in self.findings]


class Cli:
    def __call__(self, *arguments, stdin=b""):
        """Runs in this process, which is quick."""
        streams = {
            name: io.TextIOWrapper(io.BytesIO(data), "utf-8", write_through=True)
            for name, data in (("stdin", stdin), ("stdout", b""), ("stderr", b""))
        }
        with patch.multiple(sys, **streams):
            code = run([str(each) for each in arguments])
        return Run(
            code, *(streams[name].buffer.getvalue().decode() for name in ("stdout", "stderr"))
        )

    def json(self, *arguments, **options):
        return self(*arguments, "--json", **options)

    def ok(self, *arguments, **options):
        """The JSON object of a command that must succeed."""
        result = self.json(*arguments, **options)
        assert result.code == 0, result.text
        return result.data

    def rows(self, query, *arguments):
        return self.ok("sql", query, *arguments)["rows"]

    def process(self, *arguments, **options):
        """Runs as a process of its own, for tests of signals, locks, limits and streams."""
        done = subprocess.run(
            [*LEDGER, *map(str, arguments)], capture_output=True, timeout=120, **options
        )
        return Run(
            done.returncode, *(s.decode(errors="replace") for s in (done.stdout, done.stderr))
        )


def write_files(folder, files):
    """Writes a dict of names and bytes below `folder`, and returns the folder."""
    for name, data in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    return Path(folder)
