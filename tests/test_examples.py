"""The ready-made CI files, run job by job with the CI system's own steps played by the test."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from itertools import product
from pathlib import Path

import pytest
import yaml

from tests.support.archives import wheel_bytes
from tests.support.commands import write_files
from tests.support.github import GitHub
from tests.support.server import Answer, Server, static
from tests.support.sigstore_double import SigstoreDouble

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "docs" / "examples"
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
COMMIT = "5" * 40
PLATFORMS = {"ubuntu-latest": "manylinux_2_28_x86_64", "windows-latest": "win_amd64"}


def build_wheel(folder, python, platform):
    tag = f"{python}-{python}-{platform}"
    write_files(folder / "dist", {f"demo-1.0-{tag}.whl": wheel_bytes("demo", "1.0", tag)})


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def sigstore():
    with SigstoreDouble() as double:
        yield double


@pytest.fixture
def commands(cli, tmp_path, sigstore, program):
    """A folder with `ledger` as the action installs it, held to the Sigstore on loopback."""
    program("bash")
    sigstore.write_trust_config(tmp_path / "trust.json")
    script = (
        "#!/bin/sh\n"
        f'[ "$1" = export ] && set -- "$@" --trust-config "{tmp_path}/trust.json"\n'
        f'exec "{sys.executable}" -m ledger "$@"\n'
    )
    folder = write_files(tmp_path / "release-ledger" / "bin", {"ledger": script.encode()})
    (folder / "ledger").chmod(0o755)
    return folder


@pytest.fixture
def index():
    """A Python index of `index.files`, at any path that ends in `simple`."""
    files = {}

    def answer(incoming):
        if not incoming.path.endswith("simple/demo/"):
            return static(files)(incoming)
        links = (
            f'<a href="/{name}#sha256={hashlib.sha256(data).hexdigest()}">{name}</a>'
            for name, data in files.items()
        )
        return Answer("".join(links).encode(), headers={"Content-Type": "text/html"})

    with Server(answer) as server:
        server.files = files
        yield server


def bash(script, folder, variables):
    command = ["bash", "-eo", "pipefail", "-c", script]
    return subprocess.run(
        command, cwd=folder, env=os.environ | variables, capture_output=True, text=True
    )


def run_action(inputs, folder, variables):
    inputs = {"LEDGER_COMMAND": inputs["command"], "LEDGER_ARGUMENTS": inputs["arguments"]}
    return bash(ACTION["runs"]["steps"][-1]["run"], folder, variables | inputs)


class Actions:
    """Runs a workflow's jobs in order, each in its own folder, until a ledger command fails."""

    def __init__(self, home, variables, github, index):
        self.home, self.variables, self.github, self.index = home, variables, github, index
        self.branch = home / "branch"
        self.branch.mkdir()

    def run(self, name, cancelled=None):
        workflow = yaml.safe_load((EXAMPLES / "github" / name).read_text())
        for job_name, job in workflow["jobs"].items():
            matrix = job.get("strategy", {}).get("matrix", {})
            for leg in product(*matrix.values()):
                if leg == cancelled:
                    continue
                context = {
                    f"matrix.{key}": str(value) for key, value in zip(matrix, leg, strict=True)
                }
                context |= {
                    "github.ref_name": "1.0",
                    "github.sha": COMMIT,
                    "env.RELEASE": "demo@1.0",
                }
                folder = self.home / "-".join([job_name, *map(str, leg)])
                folder.mkdir()
                variables = self.variables | workflow["env"] | job.get("env", {})
                for step in job["steps"]:
                    done = self._step(step, folder, context, variables | {"GITHUB_JOB": job_name})
                    if done and done.returncode:
                        return done
        return None

    def _step(self, step, folder, context, variables):
        inputs = {
            key: re.sub(r"\$\{\{ (\S+) \}\}", lambda found: context[found[1]], str(value))
            for key, value in step.get("with", {}).items()
        }
        what = step.get("uses") or step["run"]
        if "release-ledger" in what:
            return run_action(inputs, folder, variables)
        if "checkout" in what and inputs:
            shutil.copytree(self.branch, folder / inputs["path"])
        elif "checkout" in what:
            shutil.copy(EXAMPLES / "github" / "ledger.toml", folder)
        elif "upload-artifact" in what:
            self._upload(folder, inputs["path"].split(), self.home / "uploads" / inputs["name"])
        elif "download-artifact" in what:
            for upload in (self.home / "uploads").glob(inputs.get("pattern") or inputs["name"]):
                shutil.copytree(upload, folder / inputs.get("path", "."), dirs_exist_ok=True)
        elif "cibuildwheel" in what:
            build_wheel(folder, context["matrix.python"], PLATFORMS[context["matrix.os"]])
        elif "gh release create" in what:
            self.github.add_release(
                "OWNER/demo", "1.0", contents(folder / "dist") | contents(folder / "signed")
            )
        elif "pypi-publish" in what:
            self.index.files.update(contents(folder / "dist"))
        else:
            assert "git push" in what
            shutil.copy(folder / step["working-directory"] / "ledger.db", self.branch)
        return None

    def _upload(self, folder, paths, upload):
        """The upload's top is the paths' nearest common folder."""
        top = os.path.commonpath([folder / path for path in paths])
        found = [
            each for p in paths for each in [folder / p, *(folder / p).rglob("*")] if each.is_file()
        ]
        write_files(upload, {each.relative_to(top): each.read_bytes() for each in found})


@pytest.fixture
def actions(tmp_path, commands, sigstore, index):
    with GitHub() as github:
        variables = (
            sigstore.ambient_environment()
            | github.environment
            | {
                "RUNNER_TEMP": str(tmp_path),
                "RUNNER_OS": "Linux",
                "GITHUB_SHA": COMMIT,
                "GITHUB_RUN_ID": "7",
                "GITHUB_RUN_ATTEMPT": "1",
                "PIP_INDEX_URL": f"{index.url}/simple",
            }
        )
        yield Actions(tmp_path, variables, github, index)


def test_the_github_workflows_release_and_then_watch(cli, actions):
    assert actions.run("release.yml") is None
    assert actions.run("watch.yml") is None
    kept = ("--db", actions.branch / "ledger.db")
    remote = "select outcome, count(*) n from checks where location <> 'dist/' group by 1"
    assert cli.rows(remote, *kept) == [{"outcome": "ok", "n": 16}]
    assert cli.rows("select artifacts from manifests", *kept) == [{"artifacts": 4}]
    cli.ok("audit", *kept)


def test_a_cancelled_job_stops_the_github_release(actions):
    failure = actions.run("release.yml", cancelled=("windows-latest", "cp313"))
    assert failure.returncode == 1
    assert re.search("::error .*missing::.*os=windows arch=x86_64 python=3.13", failure.stdout)
    assert actions.index.files == {}


def test_the_action_keeps_its_inputs_out_of_scripts(cli, commands, tmp_path):
    assert not [step for step in ACTION["runs"]["steps"] if "${{" in step.get("run", "")]
    name = "a b; $(touch obeyed) `touch obeyed` '*\""
    write_files(tmp_path, {name: b"bytes"})
    inputs = {"command": "collect", "arguments": f"{name}\r\n\n--release=demo@1\n"}
    assert run_action(inputs, tmp_path, {"RUNNER_TEMP": str(tmp_path)}).returncode == 0
    assert [each["name"] for each in cli.ok("list", "demo@1")["artifacts"]] == [name]
    assert not Path("obeyed").exists()


def test_the_gitlab_pipeline_releases_and_then_watches(cli, commands, tmp_path, sigstore, index):
    pipeline = yaml.safe_load((EXAMPLES / "gitlab" / "gitlab-ci.yml").read_text())
    stored, artifacts = tmp_path / "stored.db", tmp_path / "artifacts"
    write_files(artifacts, {"ledger.toml": (EXAMPLES / "gitlab" / "ledger.toml").read_bytes()})
    legs = [("build", "cp312"), ("build", "cp313")] + [
        (j, "") for j in ("sign", "publish", "read-back", "watch")
    ]
    for number, (name, python) in enumerate(legs):
        job, folder = pipeline[name], tmp_path / f"job-{number}"
        shutil.copytree(
            artifacts, folder, ignore=shutil.ignore_patterns("dist") if python else None
        )
        variables = {
            "PATH": f"{commands}{os.pathsep}{os.environ['PATH']}",
            "GITLAB_CI": "true",
            "CI_COMMIT_SHA": COMMIT,
            "CI_PIPELINE_ID": "7",
            "CI_JOB_ID": str(number),
            "CI_JOB_NAME": f"{name}: [{python}]",
            "RELEASE": "demo@1.0",
            "PACKAGES": index.url,
        } | dict.fromkeys(job.get("id_tokens", ()), sigstore.token())
        for line in [*job["script"], *job.get("after_script", ())]:
            if line == pipeline[".fetch-ledger"] and stored.exists():
                shutil.copy(stored, folder / "kept.db")
                line = re.search(r"ledger merge \S+", line)[0]
            if line.startswith("ledger "):
                done = bash(line, folder, variables)
                assert done.returncode == 0, line + done.stdout + done.stderr
            elif line == pipeline[".store-ledger"]:
                shutil.copy(folder / "ledger.db", stored)
            elif line.startswith("pip wheel"):
                build_wheel(folder, python, "linux_x86_64")
            elif line.startswith("twine upload"):
                index.files.update(contents(folder / "dist"))
        for path in job.get("artifacts", {}).get("paths", ()):
            shutil.copytree(folder / path, artifacts / path, dirs_exist_ok=True)
    remote = "select outcome, count(*) n from checks where location <> 'dist/' group by 1"
    assert cli.rows(remote, "--db", stored) == [{"outcome": "ok", "n": 4}]
    assert cli.rows("select artifacts from manifests", "--db", stored) == [{"artifacts": 2}]
