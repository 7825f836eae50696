"""The virtual environment in `.venv`, which the other scripts set up and run in."""

import os
import subprocess
import sys
import venv
from hashlib import sha256
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = BIN / "python"


def prepare(*extras: str) -> None:
    """Install the project with `extras`, unless that is done, and put its commands on the path."""
    if sys.version_info < (3, 15):
        sys.exit("release-ledger needs Python 3.15 or later")
    if "PATH" not in os.environ:  # Without one, Python does not know where it is itself.
        os.execvpe("python3", ["python3", *sys.argv], {**os.environ, "PATH": os.defpath})
    wanted = sha256((ROOT / "pyproject.toml").read_bytes() + os.fsencode(ROOT)).hexdigest()
    stamps = [VENV / f"installed-{extra}" for extra in ("base", *extras)]
    if not all(stamp.exists() and stamp.read_text() == wanted for stamp in stamps):
        print("Setting up .venv; this takes a minute the first time", flush=True)
        venv.create(VENV, clear=_has_other_python(), with_pip=True, symlinks=os.name != "nt")
        project = f"{ROOT}[{','.join(extras)}]" if extras else str(ROOT)
        pip("install", "--editable", project)
        for stamp in stamps:
            stamp.write_text(wanted)
    os.environ["PATH"] = os.pathsep.join([str(BIN), os.environ["PATH"]])


def _has_other_python() -> bool:
    """Making an environment again would keep its link to the Python that first made it."""
    settings = VENV / "pyvenv.cfg"
    version = f"= {sys.version_info.major}.{sys.version_info.minor}"
    return settings.exists() and version not in settings.read_text()


def pip(*arguments: object) -> None:
    """Run pip, and show what it said only if it fails: `--quiet` still lets warnings through."""
    # A prompt for a login would wait unseen.
    command = [PYTHON, "-m", "pip", "--quiet", "--no-input", "--disable-pip-version-check"]
    done = subprocess.run(
        [*command, *map(str, arguments)], stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    if done.returncode:
        sys.stderr.buffer.write(done.stdout)
        sys.exit(f"pip {arguments[0]} failed; its own message is above")
