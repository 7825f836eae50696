"""The real Gitea, on loopback: git over HTTP, with a login."""

import os
import shutil
import subprocess
import tempfile
from base64 import b64encode
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from tests.support.registry import serving

USER, PASSWORD = "acme", "gitea-s3cret-word"
AUTHORIZATION = "Basic " + b64encode(f"{USER}:{PASSWORD}".encode()).decode()
_SETTINGS = """
WORK_PATH = {home}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$100$32
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[log]
LEVEL = Warn
"""


@dataclass(frozen=True)
class Gitea:
    url: str

    def api(self, method, path, **body):
        headers = {"Authorization": AUTHORIZATION}
        url = f"{self.url}/api/v1/{path}"
        return httpx.request(method, url, json=body, headers=headers, timeout=60).raise_for_status()

    def repository(self, name, *, private=True):
        """Creates one with a README on `main`, and gives its URL without a login."""
        self.api("POST", "user/repos", name=name, private=private, auto_init=True, readme="Default")
        return f"{self.url}/{USER}/{name}.git"


def with_login(url, password=PASSWORD):
    return url.replace("://", f"://{USER}:{password}@")


@contextmanager
def gitea(program="gitea"):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        settings = Path(home, "app.ini")
        start = ["env", "-i", f"HOME={home}", f"PATH={os.environ['PATH']}"]
        if os.geteuid() == 0:  # Gitea refuses to run as root.
            shutil.chown(home, "nobody")
            start += ["USER=nobody", "setpriv", "--reuid=nobody", "--regid=65534", "--clear-groups"]
        start += [program, "--work-path", home, "--config", str(settings)]

        def command(port):
            settings.write_text(_SETTINGS.format(home=home, port=port))
            os.chown(settings, os.stat(home).st_uid, -1)
            user = f"--username {USER} --password {PASSWORD} --email {USER}@example.org --admin"
            for step in ("migrate", f"admin user create {user} --must-change-password=false"):
                done = subprocess.run([*start, *step.split()], capture_output=True, cwd=home)
                assert done.returncode == 0, done.stdout + done.stderr
            return ["env", "-C", home, *start, "web"]

        with serving(command) as port:
            yield Gitea(f"http://127.0.0.1:{port}")
