"""The guides to taking the tool up, followed as printed."""

import shutil
from pathlib import Path

from tests.support.archives import wheel_bytes
from tests.support.commands import write_files
from tests.support.conda import conda_index, conda_package, serve_folder
from tests.support.manual import blocks, write_demo
from tests.support.releases import configure
from tests.support.server import Server


def test_the_readme(read):
    shutil.copytree(write_demo("dist"), "mirror")
    reader = read("README.md")
    reader.skip("pip install .")  # scripts/try-installs and .ci/run do these.
    reader.finish()


def test_a_first_release(cli, read, index):
    write_demo("dist")
    reader = read("first-release.md")
    reader.through("ledger export")
    index.upload("dist")
    reader.finish()
    cli.ok("collect", write_demo("next", "1.1"))
    cli.ok("export", "demo@1.1", "-o", "signed/1.1", "--key", "release.key")


def test_ci(read, configured, index):
    Path("pyproject.toml").write_text('[project]\nname = "demo"\n')
    index.upload("dist")
    read("ci.md").finish()
    assert Path(".github/workflows/release.yml").exists()
    assert Path(".gitlab-ci.yml").exists()


def test_an_existing_project(cli, read, index):
    for version in ("0.8", "0.9", "1.0"):
        write_demo(index.folder, version)
    reader = read("adopting.md")
    reader.through("ledger check --all")
    write_demo(index.folder, "1.0.1")
    reader.finish()
    assert {row["decision"] for row in cli.rows("decisions")} == {"adopted"}


def test_keeping_the_ledger(cli, read):
    write_demo("dist")
    configure(blocks("home.md", "toml")[0])
    reader = read("home.md")
    reader.through("restored.db")
    next(Path("../backup").glob("packs/*/*")).write_bytes(b"damaged")
    reader.finish()
    for number, home in enumerate(("git:origin", "../backup")):
        fresh = ("--db", f"fresh-{number}.db")
        cli.ok("sync", home, "--pull", *fresh)
        assert len(cli.ok("list", "demo@1.0", *fresh)["artifacts"]) == 4


def test_a_monorepo_of_real_wheels(cli, read, index, real_wheels, program):
    versions = {"cuda-bindings": "13.4.1", "cuda-core": "1.3.1", "cuda-pathfinder": "1.10.2"}
    releases = [f"{name}@{version}" for name, version in versions.items()]
    shutil.copytree(real_wheels / "cuda-python", "dist")
    for wheel in real_wheels.glob("cuda-bindings/*-cp312-*"):
        shutil.copy(wheel, "dist")
    for name, version in versions.items():
        write_files("output", conda_package(name, version, "linux-64", "py312h7864ebf_0"))
    channel = Path("output").absolute()
    conda_index(program("conda"), channel)

    with Server(lambda incoming: serve_folder(channel, incoming.path)) as host:
        reader = read("monorepo.md", hosts={"https://conda.example/acme": host.url})
        reader.through("ledger export")
        folders = sorted(each.name for each in Path("signed").iterdir())
        assert folders == [each.replace("@", "-") for each in releases]
        index.upload("dist")
        reader.through("ledger checklist cuda-core@1.3.1")
        (build,) = cli.rows("select distinct commit_sha from builds")
        commit = ("--commit", build["commit_sha"])
        assert cli.ok("checklist", *commit)["releases"] == releases

        next(index.folder.glob("cuda_core-*")).unlink()
        next(channel.glob("*/cuda-pathfinder-*")).write_bytes(b"other bytes")
        for command in ("check", "checklist"):
            run = cli.json(command, *commit)
            found = [(each["code"], each["release"]) for each in run.data["findings"]]
            assert (run.code, found) == (1, [("missing", releases[1]), ("mismatch", releases[2])])

    wheel = wheel_bytes("cuda-python", "13.4.1")
    write_files("new", {"cuda_python-13.4.1-py3-none-any.whl": wheel})
    reader.finish()
    assert "[[project.cuda-python.expect]]" in Path("ledger.toml").read_text()
