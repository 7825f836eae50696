"""A project that adopts the tool: its repository, and the hosts that it publishes to."""

import os
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.act import write_programs
from tests.support.commands import write_files


class Project:
    """The working folder is its clone. `world` has its origin, and a folder for each host."""

    def __init__(self, cli, world, index, sigstore, variables):
        self.world, self.index, self.sigstore = world, index, sigstore
        self._cli = cli
        self._origin = world / "origin.git"
        self._trust = sigstore.write_trust_config(world / "trust.json")
        path = os.pathsep.join([str(write_programs(world / "programs")), os.environ["PATH"]])
        self.variables = variables | {"PATH": path, "STAND_IN_WORLD": str(world)}

    def start(self, *init_options):
        """Commits what `ledger init` writes, unedited, and tags it v1.0."""
        self.git("init", "--quiet", "--bare", self._origin)
        self.git("init", "--quiet", "--initial-branch=main")
        self.git("remote", "add", "origin", "git@git.example:acme/demo.git")
        Path("pyproject.toml").write_text('[project]\nname = "demo"\n')
        self._cli.ok("init", *init_options)
        self.git("remote", "set-url", "origin", self._origin)
        self.git("add", ".")
        self.tag("1.0")

    def tag(self, version, name=None):
        Path("VERSION").write_text(version)
        self.git("add", "VERSION")
        self.git("commit", "--quiet", "--allow-empty", "--message", version)
        self.git("tag", name or f"v{version}")
        self.git("push", "--quiet", "--tags", "origin", "main")

    def git(self, *arguments):
        command = ["git", "-c", "user.name=Test", "-c", "user.email=test@invalid", *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    def on_loopback(self, path):
        """A CI file's text, held to the Sigstore on loopback, and with no patience for hosts."""
        text = path.read_text().replace(
            'export "$RELEASE"', f'export "$RELEASE" --trust-config {self._trust}'
        )
        return text.replace("--wait 10m", "--wait 1s").replace("--wait 2m", "--wait 1s")

    def served(self, host):
        return {path.name: path.read_bytes() for path in (self.world / host).glob("*")}

    def ask_home(self, *command):
        """Runs a command on a new ledger that holds only what the branch has."""
        ledger = ("--db", Path(tempfile.mkdtemp(dir=self.world), "ledger.db"))
        self._cli.ok("sync", "--pull", *ledger)
        return self._cli.json(*command, *ledger)

    @contextmanager
    def refusing_pushes(self):
        hook = write_files(self._origin, {"hooks/pre-receive": b"#!/bin/sh\nexit 1\n"})
        hook /= "hooks/pre-receive"
        hook.chmod(0o755)
        yield
        hook.unlink()
