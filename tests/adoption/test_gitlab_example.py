"""The pipeline that `ledger init --gitlab` writes. GitLab's runner is played by the test."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from string import Template

import pytest
import yaml

from tests.support import stand_ins
from tests.support.commands import write_files
from tests.support.server import Answer, Server, redirect

TOOL_URL = "https://git.example/acme/release-ledger"


class Pipeline:
    def __init__(self, project, variables):
        self._project, self._variables = project, variables
        self._jobs = yaml.safe_load(project.on_loopback(Path(".gitlab-ci.yml")))
        self._artifacts = {}
        self._started = 0

    def run(self, name, faults="", **matrix):
        """Runs or retries one job, in a new clone that has the artifacts of earlier stages."""
        job, folder = self._jobs[name], Path(tempfile.mkdtemp(dir=self._project.world))
        self._started += 1
        variables = os.environ | self._project.variables | self._variables | matrix
        variables |= {"CI_JOB_ID": str(self._started), "CI_JOB_NAME": f"{name}: {matrix}"}
        variables |= dict.fromkeys(job.get("id_tokens", ()), self._project.sigstore.token())
        for key, value in (self._jobs["variables"] | job.get("variables", {})).items():
            variables[key] = Template(value).substitute(variables)
        variables |= {"STAND_IN_FAULTS": faults}
        del variables["PIP_INDEX_URL"], variables["NETRC"]
        checkout = [sys.executable, stand_ins.__file__, "checkout"]
        commit = {"GITHUB_SHA": variables["CI_COMMIT_SHA"]}
        subprocess.run(checkout, cwd=folder, env=variables | commit, check=True)
        stage = self._jobs["stages"].index
        for (other, _), (source, paths) in self._artifacts.items():
            is_earlier = stage(self._jobs[other]["stage"]) < stage(job["stage"])
            if is_earlier and other in job.get("dependencies", [other]):
                for path in paths:
                    shutil.copytree(source / path, folder / path, dirs_exist_ok=True)
        script = "\n".join([*self._jobs["default"]["before_script"], *job["script"]])
        done = subprocess.run(
            ["bash", "-eo", "pipefail", "-c", script],
            cwd=folder,
            env=variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        if done.returncode == 0 and "artifacts" in job:
            self._artifacts[name, str(matrix)] = (folder, job["artifacts"]["paths"])
        return done

    def passes(self, name, **options):
        done = self.run(name, **options)
        assert done.returncode == 0, done.stdout


@pytest.fixture
def registry(project):
    """The index, at the address that a project's package registry has."""

    def answer(incoming):
        _, found, page = incoming.path.partition("demo/packages/pypi/simple/")
        return redirect(f"{project.index}{page}") if found else Answer(status=404)

    with Server(answer) as server:
        yield server.url


@pytest.fixture
def pipeline(project, program, registry, action, installed):
    program("bash")
    tool, home = project.world / "tool", project.world / "home"
    shutil.copytree(action, tool)
    for command in (["init"], ["add", "."], ["commit", "--message", "Tool"]):
        project.git("-C", tool, *command)
    project.start(
        "--gitlab", "--tool", f"{TOOL_URL}@{project.git('-C', tool, 'rev-parse', 'HEAD')}"
    )
    settings = Path("ledger.toml")
    assert "/api/v4/projects/acme%2Fdemo/packages/pypi/simple/" in settings.read_text()
    settings.write_text(re.sub(r"https://[^/]*(?=/api/v4)", registry, settings.read_text()))
    project.git("add", "ledger.toml")
    project.git("tag", "--delete", "v1.0")
    project.git("push", "origin", ":v1.0")
    project.tag("1.0")
    write_files(home, {".gitconfig": f'[url "{tool}"]\ninsteadOf = {TOOL_URL}\n'.encode()})
    (home / "release-ledger").symlink_to(installed)
    python = project.world / "programs" / "python"
    python.write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    python.chmod(0o755)
    variables = {
        "HOME": str(home),
        "TMPDIR": str(project.world),
        "GITLAB_CI": "true",
        "CI_API_V4_URL": registry,
        "CI_SERVER_HOST": "127.0.0.1",
        "CI_JOB_TOKEN": "job-token",
        "CI_PROJECT_ID": "5",
        "CI_PIPELINE_ID": "7",
        "CI_COMMIT_TAG": "v1.0",
        "CI_COMMIT_SHA": project.git("rev-parse", "HEAD"),
    }
    return Pipeline(project, variables)


def test_a_release_survives_retries_and_is_then_watched(project, pipeline):
    checklist = ("checklist", "demo@1.0")
    pipeline.passes("wheel", PYTHON="3.13")
    pipeline.passes("sdist")
    done = pipeline.run("sign")
    assert (done.returncode, "python=3.14" in done.stdout) == (1, True), done.stdout

    pipeline.passes("wheel", PYTHON="3.14")
    pipeline.passes("sign")
    pipeline.passes("sign")
    assert pipeline.run("publish", faults="index-down").returncode == 1
    assert set(project.ask_home(*checklist).codes) == {"missing"}

    pipeline.passes("sdist")  # Other bytes than were signed, which must not be the ones to go out.
    pipeline.passes("publish")
    pipeline.passes("publish")
    assert (len(project.served("index")), len(project.served("generic"))) == (3, 3)
    assert project.ask_home(*checklist).code == 0

    pipeline.passes("watch")
    (project.world / "index" / "demo-1.0.tar.gz").write_bytes(b"swapped")
    assert pipeline.run("watch").returncode == 1
    assert project.ask_home(*checklist).findings == [("mismatch", "demo-1.0.tar.gz")]
