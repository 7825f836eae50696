"""Stand-ins for the outside actions and programs that the CI examples use.

`python stand_ins.py NAME ARGUMENT...` plays one. What it would send to a service goes into the
folder that STAND_IN_WORLD names. STAND_IN_FAULTS lists, by spaces, what is to go wrong.
"""

import fnmatch
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

WORLD = Path(os.environ.get("STAND_IN_WORLD", ""))
FAULTS = os.environ.get("STAND_IN_FAULTS", "").split()
PLATFORMS = {
    "ubuntu-latest": "manylinux_2_28_x86_64",
    "windows-latest": "win_amd64",
    "macos-latest": "macosx_11_0_arm64",
}


def inputs():
    return json.loads(os.environ["STAND_IN_INPUTS"]) or {}


def checkout():
    origin, commit = WORLD / "origin.git", os.environ["GITHUB_SHA"]
    for command in (
        ["init", "--quiet"],
        ["remote", "add", "origin", origin.as_uri()],
        ["fetch", "--quiet", "--depth=1", "origin", commit],
        ["checkout", "--quiet", "FETCH_HEAD"],
    ):
        subprocess.run(["git", *command], check=True)


def setup_python():
    """Also lends the job an earlier installation, if there is one, which spares it ten seconds."""
    if installed := os.environ.get("STAND_IN_INSTALLED"):
        Path(os.environ["RUNNER_TEMP"], "release-ledger").symlink_to(installed)
    with open(os.environ["GITHUB_OUTPUT"], "a") as output:
        output.write(f"python-path={os.environ['STAND_IN_PYTHON']}\n")


def upload_artifact():
    artifact = _artifacts() / inputs()["name"]
    if artifact.exists() and str(inputs().get("overwrite")).lower() != "true":
        sys.exit("an artifact with this name already exists on the workflow run")
    shutil.rmtree(artifact, ignore_errors=True)
    for path in inputs()["path"].split():
        shutil.copytree(path, artifact / path)


def download_artifact():
    for artifact in _artifacts().glob(inputs()["pattern"]):
        shutil.copytree(artifact, ".", dirs_exist_ok=True)
    if "damage-in-transit" in FAULTS:
        min(Path("dist").iterdir()).write_bytes(b"damaged")


def pypi_publish():
    if "overlap" in FAULTS:
        _wait_for_the_other_runs()
    for number, file in enumerate(sorted(Path("dist").iterdir())):
        if number == 1 and "index-down" in FAULTS:
            sys.exit("503 Service Unavailable")
        if not _upload_to_index(file) and str(inputs().get("skip-existing")).lower() != "true":
            sys.exit("400 File already exists")
        Path(f"{file}.publish.attestation").write_text("{}")


def twine(*arguments):
    if "index-down" in FAULTS or not _upload_to_index(Path(arguments[-1])):
        sys.exit("twine: the upload failed")


def curl(*arguments):
    _copy([Path(arguments[arguments.index("-T") + 1])], WORLD / "generic")


def gh(_release, verb, tag, *arguments):
    release = WORLD / "releases" / tag
    files = [Path(each) for each in arguments if os.path.isfile(each)]
    if verb != "download" and "github-down" in FAULTS:
        sys.exit("HTTP 502")
    if release.exists() == (verb == "create"):
        sys.exit("a release with this tag exists" if release.exists() else "release not found")
    if verb == "download":
        patterns = [arguments[n + 1] for n, each in enumerate(arguments) if each == "-p"]
        assets = [f for f in release.iterdir() if any(fnmatch.fnmatch(f.name, p) for p in patterns)]
        if not assets:
            sys.exit("no assets to download")
        _copy(assets, Path(arguments[arguments.index("--dir") + 1]))
    elif any((release / file.name).exists() for file in files):
        sys.exit("asset under the same name already exists")
    else:
        _copy(files, release)


def pipx(_run, tool, *_arguments):
    if tool == "build":
        _build_sdist()
        return
    for python in os.environ["CIBW_BUILD"].replace("-*", "").split():
        _build_wheel(python, PLATFORMS[os.environ["STAND_IN_RUNNER"]])


def pip(*_arguments):
    """What it would install has a stand-in already."""


def uv(_build, kind, *arguments):
    if kind == "--wheel":
        _build_wheel("cp" + arguments[-1].replace(".", ""), "linux_x86_64")
    else:
        _build_sdist()


def _build_sdist():
    from tests.support.archives import tar_bytes

    name = f"demo-{_version()}"
    _write_built(f"{name}.tar.gz", tar_bytes({f"{name}/PKG-INFO": os.urandom(8)}))


def _build_wheel(python, platform):
    """Like most real builds, it never gives the same bytes twice."""
    from tests.support.archives import wheel_bytes

    tag = f"{python}-{python}-{platform}"
    if f"skip-{tag}" not in FAULTS:
        wheel = wheel_bytes("demo", _version(), tag, {"demo.bin": os.urandom(8)})
        _write_built(f"demo-{_version()}-{tag}.whl", wheel)


def _version():
    return Path("VERSION").read_text()


def _write_built(name, data):
    Path("dist").mkdir(exist_ok=True)
    Path("dist", name).write_bytes(data)


def _artifacts():
    return WORLD / "artifacts" / os.environ["GITHUB_RUN_ID"]


def _upload_to_index(file):
    """False if the index has that name already."""
    served = WORLD / "index" / file.name
    if served.exists():
        return False
    served.write_bytes(file.read_bytes() + b"!" * ("index-alters" in FAULTS))
    return True


def _copy(files, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for file in files:
        shutil.copy(file, folder)


def _wait_for_the_other_runs():
    """Three runs meet between their first and last sync, so each ends with a stale ledger."""
    (WORLD / f"waiting-{os.environ['GITHUB_RUN_ID']}").touch()
    deadline = time.monotonic() + 120
    while len(list(WORLD.glob("waiting-*"))) < 3:
        if time.monotonic() > deadline:
            sys.exit("the other runs never came")
        time.sleep(0.05)


if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).parents[2]))
    globals()[sys.argv[1].replace("-", "_")](*sys.argv[2:])
