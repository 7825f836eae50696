"""A real Datasette over a ledger, with the published questions and its default limits."""

import json
import re
import subprocess
import urllib.request
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlencode

METADATA = Path(__file__).parents[2] / "data/datasette.json"


@dataclass
class Site:
    base: str
    name: str

    def get(self, path):
        with urllib.request.urlopen(f"{self.base}/{self.name}/{path}", timeout=60) as reply:
            return reply.read().decode()

    def rows(self, question, **parameters):
        return json.loads(self.get(f"{question}.json?_shape=array&{urlencode(parameters)}"))


@contextmanager
def datasette(executable, ledger="ledger.db", metadata=METADATA):
    command = [executable, "-i", ledger, "-m", metadata, "-h", "127.0.0.1", "-p0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as server:
        try:
            addresses = (re.search(rb"http://127.0.0.1:\d+", line) for line in server.stderr)
            yield Site(next(filter(None, addresses))[0].decode(), Path(ledger).stem)
        finally:
            server.terminate()
