"""conda packages, and a folder that the real conda-index makes a channel of."""

import json
import subprocess
from pathlib import Path

from tests.conftest import unavailable
from tests.support.archives import conda_bytes, tar_bytes
from tests.support.server import Answer


def conda_package(name, version, subdir, build="0", extension=".conda", code=b""):
    """Its path in a channel, and its bytes."""
    about = {"build_number": 0, "subdir": subdir, "depends": []}
    files, path = {"lib/main.py": code}, f"{subdir}/{name}-{version}-{build}{extension}"
    if extension == ".conda":
        return {path: conda_bytes(name, version, files, build, **about)}
    index = json.dumps({"name": name, "version": version, "build": build, **about}).encode()
    return {path: tar_bytes({"info/index.json": index} | files, "bz2")}


def conda_index(conda, folder, *options):
    """conda-index has no program of its own: it lives in the Python beside `conda`."""
    command = [Path(conda).resolve().with_name("python"), "-I", "-m", "conda_index", folder]
    done = subprocess.run([*command, "--threads", "1", *options], capture_output=True, text=True)
    if "No module named conda_index" in done.stderr:
        unavailable("conda-index is not installed")
    assert done.returncode == 0, done.stderr


def serve_folder(folder, path, absent=404):
    file = Path(folder, path.lstrip("/"))
    return Answer(file.read_bytes()) if file.is_file() else Answer(status=absent)
