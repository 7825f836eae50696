"""conda packages, and a folder that the real conda-index makes a channel of."""

import json
import subprocess
import zipfile
from pathlib import Path

from ledger.core.compression import zstd
from tests.conftest import unavailable
from tests.support.archives import tar_bytes, zip_bytes
from tests.support.server import Answer


def conda_package(name, version, subdir, build="0", extension=".conda", code=b""):
    """Its path in a channel, and its bytes."""
    about = {"name": name, "version": version, "build": build, "build_number": 0, "subdir": subdir}
    info = {"info/index.json": json.dumps({**about, "depends": []}).encode()}
    files, stem = {"lib/main.py": code}, f"{name}-{version}-{build}"
    if extension == ".tar.bz2":
        return {f"{subdir}/{stem}{extension}": tar_bytes(info | files, "bz2")}
    parts = {
        "metadata.json": b'{"conda_pkg_format_version": 2}',
        f"pkg-{stem}.tar.zst": zstd.compress(tar_bytes(files, "")),
        f"info-{stem}.tar.zst": zstd.compress(tar_bytes(info, "")),
    }
    return {f"{subdir}/{stem}{extension}": zip_bytes(parts, zipfile.ZIP_STORED)}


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
