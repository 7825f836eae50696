"""The workflows that `ledger init --github` writes, run by act against hosts on loopback."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml

from tests.support.act import ROOT, TOOL
from tests.support.commands import write_files
from tests.support.github import GitHub, Release

EXAMPLES = ROOT / "ledger" / "examples" / "github"
FILES = 7


class Workflows:
    def __init__(self, act, project, github):
        self._act, self._project, self._github = act, project, github
        self._attempts = {}
        github.intercept = self._show_releases

    def release(self, tag="v1.0", *, only=None, legs=None, faults=""):
        """The tag's next attempt: of every job, or of `only` that one, or of some of its `legs`."""
        workflow = self._read("release.yml")
        jobs = workflow["jobs"]
        jobs["build"]["env"] = {"STAND_IN_RUNNER": "${{ matrix.os }}"}
        if legs:
            jobs["build"]["strategy"]["matrix"]["os"] = legs
        if only:  # With --job, act would run the jobs that it needs as well.
            workflow["jobs"] = {only: {k: v for k, v in jobs[only].items() if k != "needs"}}
        self._attempts[tag] = self._attempts.get(tag, 0) + 1
        variables = {
            "GITHUB_RUN_ID": int.from_bytes(tag.encode()),
            "GITHUB_RUN_ATTEMPT": self._attempts[tag],
            "STAND_IN_FAULTS": faults,
        }
        return self._run(workflow, "push", f"refs/tags/{tag}", variables)

    def watch(self, cron="17 3 * * *"):
        return self._run(self._read("watch.yml"), "schedule", "refs/heads/main", {}, schedule=cron)

    def _read(self, name):
        return yaml.safe_load(self._project.on_loopback(Path(".github/workflows", name)))

    def _run(self, workflow, event, ref, variables, **payload):
        variables |= self._project.variables | self._project.sigstore.ambient_environment()
        variables |= {
            "SHA_REF": self._project.git("rev-parse", ref),  # What act takes for GITHUB_SHA.
            "GITHUB_REPOSITORY": "acme/demo",
            "GITHUB_API_URL": self._github.url,
            "PIP_INDEX_URL": self._project.index,
        }
        return self._act.run(workflow, variables, event, ref, self._github.token, **payload)

    def _show_releases(self, incoming):
        """Brings the simulator up to date with what the stand-in for gh has uploaded."""
        if not re.search(r"/releases(/tags/|\?|$)", incoming.path):
            return
        self._github.releases.clear()
        for tag in (each.name for each in self._project.world.glob("releases/*")):
            release = Release(repository="acme/demo", tag=tag)
            for name, data in self._project.served(f"releases/{tag}").items():
                release.add(name, data)
            self._github.releases.insert(0, release)


@pytest.fixture
def workflows(act, project):
    project.start("--github", "--tool", TOOL)
    with GitHub() as github:
        yield Workflows(act, project, github)


def assert_published(project, run, version="1.0"):
    assert run.ok, run.log
    assert project.ask_home("checklist", f"demo@{version}").code == 0
    at_github = project.served(f"releases/v{version}")
    at_index = {name: data for name, data in project.served("index").items() if version in name}
    assert (len(at_index), len(at_github)) == (FILES, FILES + 3)
    assert at_index.items() < at_github.items()
    assert f"demo-{version}.tar.gz" in at_index


def assert_nothing_is_out(project, run):
    assert not run.ok
    assert project.served("index") == {}
    assert not (project.world / "releases").exists()


def test_a_release_is_watched_and_survives_a_re_run_of_everything(project, workflows):
    assert_published(project, workflows.release())
    served = project.served("releases/v1.0")
    assert_published(project, workflows.release())
    assert project.served("releases/v1.0") == served
    assert (run := workflows.watch()).ok, run.log

    (project.world / "index" / "demo-1.0.tar.gz").write_bytes(b"swapped")
    run = workflows.watch()
    assert (run.ok, run.failed_steps) == (False, ["ledger check --all"])
    assert project.ask_home("checklist", "demo@1.0").findings == [("mismatch", "demo-1.0.tar.gz")]
    assert project.ask_home("audit").code == 0


def test_a_release_in_flight_is_no_alarm_and_a_stranger_is(project, workflows):
    assert not workflows.release(faults="index-down").ok  # On record and on GitHub, and no further.
    assert (run := workflows.watch("*/5 * * * *")).ok, run.log
    write_files(project.world / "index", {"demo-6.6.tar.gz": b"stolen token"})
    assert workflows.watch("*/5 * * * *").failed_steps == ["ledger watch"]
    assert [e["name"] for e in project.ask_home("sql", "strangers").data["rows"]] == [
        "demo-6.6.tar.gz"
    ]


def test_an_incomplete_build_publishes_nothing_until_its_job_is_re_run(project, workflows):
    run = workflows.release(faults="skip-cp314-cp314-win_amd64")
    assert_nothing_is_out(project, run)
    assert re.search("missing.*os=windows arch=x86_64 python=3.14", run.log)
    assert_published(project, workflows.release(legs=["windows-latest"]))


def test_a_re_run_finishes_what_an_outage_of_either_host_stopped(project, workflows):
    assert_nothing_is_out(project, workflows.release(faults="github-down"))
    assert project.ask_home("checklist", "demo@1.0", "--until", "sign").code == 0

    run = workflows.release(only="publish", faults="index-down")
    assert (run.ok, len(project.served("index"))) == (False, 1)
    assert project.ask_home("checklist", "demo@1.0").code != 0
    assert_published(project, workflows.release(only="publish"))


def test_nothing_is_published_that_is_damaged_unrecorded_or_not_what_was_signed(project, workflows):
    run = workflows.release(faults="damage-in-transit")
    assert_nothing_is_out(project, run)
    assert "mismatch" in run.log

    with project.refusing_pushes():
        run = workflows.release(only="publish")
    assert_nothing_is_out(project, run)
    assert "rekor" in project.sigstore.requests

    assert_nothing_is_out(project, workflows.release(only="publish", faults="github-down"))
    run = workflows.release(legs=["macos-latest"])
    assert_nothing_is_out(project, run)
    assert "conflict" in run.log
    assert project.ask_home("checklist", "demo@1.0", "--until", "sign").code == 0


def test_other_bytes_at_the_index_fail_the_run_and_are_kept_on_record(project, workflows):
    (project.world / "releases" / "v1.0").mkdir(parents=True)  # As when it is made by hand.
    run = workflows.release(faults="index-alters")
    assert not run.ok
    assert len(project.served("releases/v1.0")) == FILES + 3
    assert project.ask_home("checklist", "demo@1.0").codes == ["mismatch"] * FILES


def test_three_runs_that_overlap_lose_no_record(project, workflows):
    versions = ["1.0", "1.1", "2.0rc1"]
    for version in versions[1:]:
        project.tag(version)
    with ThreadPoolExecutor(3) as pool:
        runs = list(pool.map(lambda v: workflows.release(f"v{v}", faults="overlap"), versions))
    for version, run in zip(versions, runs, strict=True):
        assert_published(project, run, version)


def test_a_tag_that_is_not_the_version_publishes_nothing_and_is_no_script(project, workflows):
    tag = f'v1"$(touch${{IFS}}{project.world}/obeyed)"'
    project.tag("1.0", name=tag)
    run = workflows.release(tag)
    assert_nothing_is_out(project, run)
    assert "$(touch" in run.log
    assert not (project.world / "obeyed").exists()


def test_another_signer_than_the_plan_names_publishes_nothing(project, workflows):
    signer = '{ identity = "someone", issuer = "https://issuer.example" }'
    with open("ledger.toml", "a") as settings:
        settings.write(f"[project.demo]\nsigner = {signer}\n")
    project.git("add", "ledger.toml")
    project.tag("1.1")
    run = workflows.release("v1.1")
    assert_nothing_is_out(project, run)
    assert "unsigned" in run.log


def lines_of(text):
    return [line for line in text.splitlines() if line.strip() and line.lstrip()[0] != "#"]


def test_the_workflows_are_short_and_need_no_concurrency_group():
    release, watch = ((EXAMPLES / name).read_text() for name in ("release.yml", "watch.yml"))
    # Ours is every step that names the tool, whole, and every other line that serves only it.
    steps = re.findall(r"^      - .*\n(?:        .*\n)*", "\n".join(lines_of(release)) + "\n", re.M)
    ours = [
        line for step in steps if "ledger " in step or "-ledger@" in step for line in lines_of(step)
    ]
    ours += [
        line for line in lines_of(release) if line.strip().startswith(("RELEASE:", "receipts"))
    ]
    assert len(lines_of(release)) <= 75
    assert 15 <= len(ours) <= 25
    assert len(lines_of(watch)) <= 25
    assert "concurrency" not in release + watch
