"""Installs this checkout for a CI job: `python action/install.py FOLDER` makes FOLDER/bin/ledger.

The job may hold a signing identity, so nothing is built, and nothing is installed but the wheels
whose hashes are in requirements.txt. Only the standard library and pip are needed.
"""

import ast
import base64
import hashlib
import io
import os
import runpy
import shlex
import shutil
import subprocess
import sys
import tempfile
import venv
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PINS = ROOT / "action" / "requirements.txt"
COMMANDS = ("ledger", "release-ledger")
PIP = (sys.executable, "-I", "-m", "pip")

INDEX_VARIABLE = "LEDGER_INSTALL_INDEX"
"""Names a mirror, for runners that cannot reach pip's default index."""
NETWORK_SETTINGS = ("cert", "client-cert", "default-timeout", "proxy", "retries", "timeout")
"""How this machine reaches any host. Pip's other settings are about the job's own packages."""


def install(folder: Path) -> None:
    wheel_name, wheel = own_wheel()
    wanted = hashlib.sha256(wheel + PINS.read_bytes() + os.fsencode(sys.executable)).hexdigest()
    stamp = folder / "installed"
    if stamp.exists() and stamp.read_text() == wanted:
        return
    stamp.unlink(missing_ok=True)
    environment = folder / "environment"
    venv.create(environment, clear=True, symlinks=os.name != "nt")
    python = environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    install_wheels(python, wheel_name, wheel)
    # A folder of their own, since the environment's would also replace the job's python and pip.
    (folder / "bin").mkdir(exist_ok=True)
    for command in COMMANDS:
        write_launcher(folder / "bin", command, python)
    stamp.write_text(wanted)


def own_wheel() -> tuple[str, bytes]:
    """The package is plain Python, so zipping it takes the place of a build backend."""
    package = ROOT / "ledger"
    name = f"release_ledger-{runpy.run_path(str(package / 'core' / 'version.py'))['VERSION']}"
    files = {
        path.relative_to(ROOT).as_posix(): path.read_bytes()
        for path in sorted(package.rglob("*"))
        if path.is_file() and "__pycache__" not in path.parts
    }
    metadata = {
        "METADATA": [
            "Metadata-Version: 2.1",
            "Name: release-ledger",
            f"Version: {name.partition('-')[2]}",
        ],
        "WHEEL": ["Wheel-Version: 1.0", "Root-Is-Purelib: true", "Tag: py3-none-any"],
        "entry_points.txt": ["[console_scripts]", *(f"{c} = ledger.cli:main" for c in COMMANDS)],
    }
    files |= {f"{name}.dist-info/{key}": _text(lines) for key, lines in metadata.items()}
    record = f"{name}.dist-info/RECORD"
    files[record] = _text([*(_record_line(*each) for each in files.items()), f"{record},,"])
    wheel = io.BytesIO()
    with zipfile.ZipFile(wheel, "w") as archive:
        for path, data in files.items():
            archive.writestr(zipfile.ZipInfo(path), data)  # Undated, so equal sources hash alike.
    return f"{name}-py3-none-any.whl", wheel.getvalue()


def install_wheels(python: Path, wheel_name: str, wheel: bytes) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        path, own_pin = Path(temporary, wheel_name), Path(temporary, "own.txt")
        path.write_bytes(wheel)
        digest = hashlib.sha256(wheel).hexdigest()
        own_pin.write_text(f"release-ledger @ {path.as_uri()} --hash=sha256:{digest}\n")
        command = [
            *PIP,
            f"--python={python}",
            "install",
            "--quiet",
            "--disable-pip-version-check",
            "--no-input",
            "--no-compile",
            "--no-warn-script-location",
            "--no-deps",
            "--only-binary=:all:",
            "--require-hashes",
            f"--requirement={PINS}",
            f"--requirement={own_pin}",
        ]
        if subprocess.call(command, env=pip_variables()):
            sys.exit(
                "release-ledger was not installed; pip's message is above. If this runner cannot "
                f"reach pip's default index, set {INDEX_VARIABLE} to a mirror of it"
            )


def pip_variables() -> dict[str, str]:
    """The job's variables, without whatever they or pip's files say about packages."""
    variables = {
        name: value
        for name, value in os.environ.items()
        if not name.upper().startswith(("PIP_", "PYTHON"))
    }
    listed = subprocess.run([*PIP, "config", "list"], capture_output=True, text=True).stdout
    settings = dict(line.split("=", 1) for line in listed.splitlines() if "=" in line)
    for section in ("global", "install", ":env:"):  # The later wins, as in pip.
        for key in NETWORK_SETTINGS:
            if value := settings.get(f"{section}.{key}"):
                variables[f"PIP_{key.upper().replace('-', '_')}"] = ast.literal_eval(value)
    variables["PIP_CONFIG_FILE"] = os.devnull  # This value makes pip read no file at all.
    if index := os.environ.get(INDEX_VARIABLE):
        variables["PIP_INDEX_URL"] = index
    return variables


def write_launcher(folder: Path, command: str, python: Path) -> None:
    if os.name == "nt":
        # Pip's own launcher. With a batch file, cmd.exe would read the arguments as commands.
        shutil.copy(python.with_name(f"{command}.exe"), folder)
        return
    lines = ["#!/bin/sh"]
    libraries = str(Path(sys.executable).parents[1] / "lib")
    if libraries in os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep):
        rest = "${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        lines.append(f'export LD_LIBRARY_PATH={shlex.quote(libraries)}"{rest}"')
    # -I keeps the job's PYTHONPATH and working folder from supplying modules.
    lines.append(f'exec {shlex.quote(str(python))} -I -m ledger "$@"')
    (folder / command).write_bytes(_text(lines))
    (folder / command).chmod(0o755)


def _record_line(path: str, data: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
    return f"{path},sha256={digest},{len(data)}"


def _text(lines: list[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: python action/install.py FOLDER")
    if sys.version_info < (3, 15):
        sys.exit("release-ledger needs Python 3.15 or later. Run this script with one")
    install(Path(sys.argv[1]).absolute())
