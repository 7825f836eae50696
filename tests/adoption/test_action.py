"""The action, run by act."""

import ast
import os
import re
import runpy
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
import yaml

from tests.conftest import unavailable
from tests.support.act import ROOT, TOOL
from tests.support.commands import write_files
from tests.support.server import Answer, Server, static


def job(*steps):
    return {"on": "push", "jobs": {"job": {"runs-on": "ubuntu-latest", "steps": list(steps)}}}


@pytest.fixture
def moved_python(tmp_path, program):
    """As in a container job: a Python that finds a library only through LD_LIBRARY_PATH."""
    original = Path(sys.executable).resolve()
    needed = subprocess.check_output([program("ldd"), original], text=True)
    # One that is linked statically has no libpython, and the library of mathematics does as well.
    found = re.search(r"(libpython\S+) => (\S+)", needed) or re.search(
        r"(libm\.so\S+) => (\S+)", needed
    )
    if not found:
        unavailable("this Python loads no shared library")
    library, renamed = found[1], found[1].replace("lib", "bil")
    executable = original.read_bytes().replace(library.encode(), renamed.encode())
    files = {"bin/python": executable.replace(b"$ORIGIN", b"/absent")}
    python = write_files(tmp_path / "moved", files) / "bin" / "python"
    python.chmod(0o755)
    libraries = tmp_path / "moved" / "lib"
    libraries.mkdir()
    (libraries / renamed).symlink_to(found[2])
    standard = Path(sysconfig.get_path("stdlib"))
    (libraries / standard.name).symlink_to(standard)
    assert subprocess.run([python, "--version"], capture_output=True).returncode == 127
    return python


def test_it_installs_in_a_job_that_has_its_own_index_and_a_moved_python(
    act, mirror, moved_python, tmp_path
):
    with Server(lambda incoming: Answer(status=404)) as private:
        settings = f"[global]\nextra-index-url = {private.url}/more\nno-binary = :all:\n"
        write_files(tmp_path, {"pip.conf": settings.encode(), "pins.txt": b"httpx==0.1\n"})
        write_files(tmp_path, {"modules/typer.py": b"raise SystemExit('the module of the job')"})
        variables = {
            "STAND_IN_PYTHON": moved_python,
            "PIP_INDEX_URL": f"{private.url}/simple",
            "PIP_EXTRA_INDEX_URL": f"{private.url}/extra",
            "PIP_FIND_LINKS": f"{private.url}/links",
            "PIP_CONSTRAINT": tmp_path / "pins.txt",
            "PIP_CONFIG_FILE": tmp_path / "pip.conf",
            "PIP_USER": "1",
            "PYTHONPATH": tmp_path / "modules",
        }
        script = """
            test "$(command -v python pip)" = "$(cat before)"
            test -z "$LD_LIBRARY_PATH"
            mkdir ledger
            echo 'raise SystemExit(9)' > ledger/__init__.py
            ledger collect before --release demo@1
            LEDGER_KEY_PASSWORD= release-ledger keygen release
            LEDGER_KEY_PASSWORD= ledger export demo@1 -o signed --key release.key
            ledger report -o report.html
        """
        steps = [{"run": "command -v python pip > before || true"}, {"uses": TOOL}, {"run": script}]
        run = act.run(job(*steps), mirror | variables)
    assert run.ok, run.log
    assert private.requests == []


def test_a_command_gets_its_arguments_unread_by_any_shell(act, borrowing, cli, tmp_path):
    steps = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]
    assert [step for step in steps if "${{" in step.get("run", "")] == []
    name = "a b; $(touch obeyed) `touch obeyed` '*\""
    write_files(tmp_path, {name: b"bytes"})
    arguments = f"{tmp_path / name}\r\n\n--release=demo@1\n--db={tmp_path}/ledger.db\n"
    collect = {"uses": TOOL, "with": {"command": "collect", "arguments": arguments}}
    run = act.run(job(collect, {"run": "test ! -e obeyed"}), borrowing)
    assert run.ok, run.log
    assert [each["name"] for each in cli.ok("list", "demo@1")["artifacts"]] == [name]


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"command": "checklist", "arguments": "demo@1"}, "ledger.db"),
        ({"command": "", "arguments": "demo@1"}, "has arguments, but no command"),
    ],
)
def test_a_command_that_fails_or_is_left_empty_fails_the_job(act, borrowing, inputs, message):
    run = act.run(job({"uses": TOOL, "with": inputs}), borrowing)
    assert not run.ok
    assert message in run.log


def test_a_wheel_that_is_not_the_pinned_one_is_refused(
    action, real_wheels, loopback_only, tmp_path
):
    copy = Path(shutil.copytree(action, tmp_path / "action"))
    wheel = next((real_wheels / "action").glob("idna-*.whl"))
    pins = copy / "action" / "requirements.txt"
    lines = pins.read_text().replace("\\\n", "").splitlines()
    pins.write_text(next(line for line in lines if line.startswith("idna==")))
    files = static({wheel.name: wheel.read_bytes() + b"\0"})
    page = Answer(f'<a href="/{wheel.name}">.</a>'.encode(), headers={"Content-Type": "text/html"})
    with Server(lambda incoming: page if incoming.path == "/idna/" else files(incoming)) as index:
        done = subprocess.run(
            [sys.executable, copy / "action" / "install.py", tmp_path / "into"],
            env=os.environ | loopback_only | {"LEDGER_INSTALL_INDEX": index.url},
            capture_output=True,
            text=True,
        )
    assert (done.returncode, "DO NOT MATCH THE HASHES" in done.stderr) == (1, True), done.stderr
    assert not (tmp_path / "into" / "bin").exists()


def test_a_second_version_in_one_job_replaces_the_first(action, loopback_only, tmp_path):
    copy = Path(shutil.copytree(action, tmp_path / "action"))
    (copy / "action" / "requirements.txt").write_text("")
    for word in ("first", "second"):
        (copy / "ledger" / "__init__.py").write_text(f"print({word!r}); raise SystemExit")
        install = [sys.executable, copy / "action" / "install.py", tmp_path / "into"]
        subprocess.run(install, env=os.environ | loopback_only, check=True)
        assert subprocess.check_output([tmp_path / "into/bin/ledger"], text=True) == f"{word}\n"


def test_an_older_python_is_told_which_one_it_takes(action, tmp_path):
    script = action / "action" / "install.py"
    ast.parse(script.read_text(), feature_version=(3, 9))
    older = "import runpy, sys; sys.version_info = (3, 14); del sys.argv[0]; "
    older += "runpy.run_path(sys.argv[0], run_name='__main__')"
    command = [sys.executable, "-c", older, script, tmp_path / "tool"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "needs Python 3.15" in done.stderr) == (1, True)
    assert list(tmp_path.iterdir()) == []


def test_of_pips_settings_only_the_way_to_the_network_is_kept(monkeypatch, tmp_path):
    settings = b"[global]\nproxy = http://127.0.0.1:1\ncert = old.pem\nno-index = true\n"
    monkeypatch.setenv("PIP_CONFIG_FILE", str(write_files(tmp_path, {"pip": settings}) / "pip"))
    monkeypatch.setenv("PIP_CERT", "C:\\new.pem")
    variables = runpy.run_path(ROOT / "action" / "install.py")["pip_variables"]()
    kept = [variables.get(f"PIP_{key}") for key in ("PROXY", "CERT", "NO_INDEX", "CONFIG_FILE")]
    assert kept == ["http://127.0.0.1:1", "C:\\new.pem", None, os.devnull]
