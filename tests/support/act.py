"""The real `act`, running workflows on this machine with a stand-in for each outside action."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import yaml

from tests.support import stand_ins
from tests.support.commands import write_files

ROOT = Path(__file__).parents[2]
TOOL = "acme/release-ledger@" + "7" * 40
OUTSIDE_ACTIONS = {
    "actions/checkout@v6": ("checkout", ["persist-credentials"]),
    "actions/setup-python@v6": ("setup-python", ["python-version", "update-environment"]),
    "actions/upload-artifact@v7": ("upload-artifact", ["name", "path", "overwrite"]),
    "actions/download-artifact@v8": ("download-artifact", ["pattern", "merge-multiple"]),
    "pypa/gh-action-pypi-publish@release/v1": ("pypi-publish", ["skip-existing"]),
}
"""Each one's stand-in, and the inputs that it knows."""
OUTSIDE_PROGRAMS = ("curl", "gh", "pip", "pipx", "twine", "uv")


def copy_action(folder):
    """What a runner downloads, less what the action never reads."""
    for name in ("action", "ledger"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "action.yml", folder)
    return folder


def write_programs(folder):
    """A folder for the front of the path."""
    for name in OUTSIDE_PROGRAMS:
        write_files(folder, {name: f'#!/bin/sh\nexec {_playing(name)} "$@"\n'.encode()})
        (folder / name).chmod(0o755)
    return folder


def _playing(name):
    return shlex.join([sys.executable, "-I", stand_ins.__file__, name])


@dataclass(frozen=True)
class WorkflowRun:
    ok: bool
    log: str
    """What the steps printed."""
    failed_steps: list[str]


class Act:
    def __init__(self, program, folder, action):
        self._program, self._folder = program, folder
        self._repositories = {TOOL: action}
        for uses, (name, inputs) in OUTSIDE_ACTIONS.items():
            step = {"id": "it", "shell": "bash", "run": _playing(name)}
            step["env"] = {"STAND_IN_INPUTS": "${{ toJSON(inputs) }}"}
            description = {
                "name": name,
                "inputs": {each: {"default": ""} for each in inputs},
                "outputs": {"python-path": {"value": "${{ steps.it.outputs.python-path }}"}},
                "runs": {"using": "composite", "steps": [step]},
            }
            files = {"action.yml": yaml.safe_dump(description).encode()}
            self._repositories[uses] = write_files(folder / name, files)

    def run(self, workflow, variables, event="push", ref="refs/heads/main", token="", **payload):
        """`workflow` is parsed YAML. Steps see `variables`, and of this process only its path."""
        folder = Path(tempfile.mkdtemp(dir=self._folder))
        # YAML 1.1 reads the key `on` as true.
        workflow = {"on" if key is True else key: value for key, value in workflow.items()}
        files = {
            "workflow.yml": yaml.safe_dump(workflow),
            "event.json": json.dumps({"ref": ref, **payload}),
        }
        write_files(folder, {name: text.encode() for name, text in files.items()})
        variables = {"STAND_IN_PYTHON": sys.executable, "GITHUB_REF": ref} | variables
        command = [
            self._program,
            event,
            "--json",
            "--workflows=workflow.yml",
            "--eventpath=event.json",
            "--no-skip-checkout",
            # With no --artifact-server-path and no cache server, act listens nowhere.
            "--action-offline-mode",
            "--no-cache-server",
            "--artifact-server-addr=127.0.0.1",
            "--cache-server-addr=127.0.0.1",
            "--container-daemon-socket=-",
            f"--secret=GITHUB_TOKEN={token}",
            *(f"--platform={runner}=-self-hosted" for runner in stand_ins.PLATFORMS),
            *(f"--local-repository={uses}={path}" for uses, path in self._repositories.items()),
            *(f"--env={name}={value}" for name, value in variables.items()),
        ]
        own = {"HOME": str(folder), "ACT_DISABLE_VERSION_CHECK": "1"}
        own["PATH"] = variables.get("PATH", os.environ["PATH"])
        done = subprocess.run(
            command, cwd=folder, env=own, capture_output=True, text=True, timeout=300
        )
        lines = (done.stdout + done.stderr).splitlines()
        events = [json.loads(line) if line.startswith("{") else {"msg": line} for line in lines]
        return WorkflowRun(
            ok=done.returncode == 0,
            log="\n".join(each["msg"].rstrip() for each in events if _is_printed(each)),
            failed_steps=list(
                dict.fromkeys(e["step"] for e in events if e.get("stepResult") == "failure")
            ),
        )


def _is_printed(event):
    """Act's narration quotes the scripts, in which a test would find any word that it sought."""
    is_annotation = (
        "::error" in event["msg"] and "step" in event and "\n" not in event["msg"].strip()
    )
    return event.get("raw_output") or is_annotation or event.get("level", "error") == "error"
