"""The real Verdaccio on loopback, filled by the real npm. Reading needs a login."""

import json
import os
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from tests.support.commands import write_files
from tests.support.registry import serving


@dataclass(frozen=True)
class Verdaccio:
    url: str
    token: str
    home: Path
    program: str

    def npmrc(self, token=None):
        login = f"{self.url.removeprefix('http:')}:_authToken={token or self.token}"
        return f"registry={self.url}\n{login}\n"

    def npm(self, *arguments, cwd=None):
        """It sees none of the machine's settings, and so no other registry."""
        (self.home / ".npmrc").write_text(self.npmrc())
        quiet = ["--no-update-notifier", "--no-audit", "--no-fund", "--registry", self.url]
        done = subprocess.run(
            [self.program, *map(str, arguments), *quiet, "--globalconfig", self.home / "none"],
            env={"PATH": os.environ["PATH"], "HOME": str(self.home)},
            cwd=cwd or self.home,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def pack(self, name, version, folder, code=b""):
        """The path of the tarball that `npm pack` wrote into `folder`."""
        about = json.dumps({"name": name, "version": version}).encode()
        folder = Path(folder).absolute()
        folder.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory() as source:
            write_files(source, {"package.json": about, "index.js": code})
            return folder / self.npm("pack", "--pack-destination", folder, cwd=source).strip()

    def stored(self, name, version):
        return self.home / "storage" / name / f"{name.rpartition('/')[2]}-{version}.tgz"


@contextmanager
def verdaccio(program, npm):
    with tempfile.TemporaryDirectory() as folder:
        home, members = Path(folder), "$authenticated"
        settings = {
            "storage": "./storage",
            "auth": {"htpasswd": {"file": "./htpasswd"}},
            "uplinks": {},
            "packages": {"**": dict.fromkeys(("access", "publish", "unpublish"), members)},
            "web": {"enable": False},
        }
        (home / "config.yaml").write_text(json.dumps(settings))  # JSON is YAML.

        def command(port):
            return [program, "-c", str(home / "config.yaml"), "-l", f"127.0.0.1:{port}"]

        with serving(command) as port:
            url, user = f"http://127.0.0.1:{port}/", {"name": "acme", "password": "long-password"}
            reply = httpx.put(f"{url}-/user/org.couchdb.user:acme", json=user, timeout=60)
            yield Verdaccio(url, reply.raise_for_status().json()["token"], home, npm)
