"""A sample ledger in the working folder: a sound release, then one whose mirror went wrong."""

import os
import random
import shutil
from pathlib import Path
from unittest.mock import patch

import ledger
from tests.support.archives import wheel_bytes
from tests.support.commands import write_files
from tests.support.releases import days_ago

PREVIOUS, RELEASE = "tensorkit@2.3.0", "tensorkit@2.4.0"
ALTERED = "tensorkit-2.4.0-cp312-cp312-manylinux_2_28_aarch64.whl"
ABSENT = "tensorkit-2.4.0-cp314-cp314-win_amd64.whl"
PLATFORMS = ("manylinux_2_28_x86_64", "manylinux_2_28_aarch64", "macosx_14_0_arm64", "win_amd64")
SETTINGS = """
[[project.tensorkit.expect]]
os = "linux"
arch = ["x86_64", "aarch64"]
python = ["3.11", "3.12", "3.13", "3.14"]

[[project.tensorkit.expect]]
os = "macos"
arch = "aarch64"
python = ["3.11", "3.12", "3.13", "3.14"]

[[project.tensorkit.expect]]
os = "windows"
arch = "x86_64"
python = ["3.11", "3.12", "3.13", "3.14"]

[location.downloads]
source = "downloads/{version}/"

[location.mirror]
source = "mirror/{version}/"
"""


def write_sample():
    Path("ledger.toml").write_text(SETTINGS)
    ledger.keygen("release", password="")
    with days_ago(40):
        _release("2.3.0", run=4107)
        ledger.check(PREVIOUS)
    with days_ago(5):
        ledger.check(PREVIOUS)
    with days_ago(12):
        _release("2.4.0", run=4388, lacking="cp314-cp314-macosx_14_0_arm64")
    for days in range(11, -1, -1):
        if days == 2:
            rebuilt = _wheel("2.4.0", "cp312-cp312-manylinux_2_28_aarch64", seed="rebuilt")
            Path("mirror/2.4.0", ALTERED).write_bytes(rebuilt)
        if days == 0:
            Path("mirror/2.4.0", ABSENT).unlink()
        with days_ago(days + 0.15):
            ledger.check(RELEASE)


def add_two_earlier_releases():
    for run, version in enumerate(("2.1.0", "2.2.0")):
        with days_ago(120 - 40 * run):
            _release(version, 3500 + run)
        with days_ago(5):
            ledger.check(f"tensorkit@{version}")


def _release(version, run, lacking=None):
    release = f"tensorkit@{version}"
    tags = [f"cp{n}-cp{n}-{platform}" for n in range(311, 315) for platform in PLATFORMS]
    wheels = {f"tensorkit-{version}-{tag}.whl": _wheel(version, tag) for tag in tags}
    wheels.pop(f"tensorkit-{version}-{lacking}.whl", None)
    built = write_files(f"dist/{version}", wheels)
    job = {
        "GITHUB_ACTIONS": "true",
        "GITHUB_REPOSITORY": "example/tensorkit",
        "GITHUB_SHA": random.Random(version).randbytes(20).hex(),
        "GITHUB_RUN_ID": str(run),
        "GITHUB_RUN_ATTEMPT": "1",
        "GITHUB_JOB": "wheels",
    }
    with patch.dict(os.environ, job):
        ledger.collect(built, toolchain="cibuildwheel 3.2")
    if lacking:
        ledger.waive(
            release,
            "missing",
            variant={"os": "macos", "python": "3.14"},
            reason="the macOS runner has no Python 3.14 yet",
            by="release-job",
        )
    ledger.export(release, f"signed/{version}", key="release.key", password="")
    for host in ("downloads", "mirror"):
        shutil.copytree(built, f"{host}/{version}")


def _wheel(version, tag, seed=""):
    noise = random.Random(version + tag + seed)
    size = 60_000 + 14_000 * PLATFORMS.index(tag.split("-")[2]) + noise.randrange(3000)
    files = {
        "tensorkit/__init__.py": f'__version__ = "{version}"\n'.encode(),
        "tensorkit/_core.bin": noise.randbytes(size),
    }
    if (version, tag) == ("2.4.0", "cp313-cp313-win_amd64"):
        files["tensorkit/_core.pdb"] = noise.randbytes(55_000)
    return wheel_bytes("tensorkit", version, tag, files)
