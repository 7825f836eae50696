"""The reader notices a page that is wrong, and the README's scripts keep pip quiet."""

import runpy
import subprocess
import sys

import pytest

from tests.support.manual import PAGES, ROOT, Reader


@pytest.mark.parametrize(
    ("commands", "shown"),
    [
        ("false\necho one", "one"),
        ("echo one  # exits 1", "one"),
        ("echo one two", "one"),
        ("echo one; echo two", "two\none"),
    ],
)
def test_a_wrong_page_fails(program, monkeypatch, commands, shown):
    monkeypatch.setitem(PAGES, "wrong.md", f"```sh\n{commands}\n```\n\n```output\n{shown}\n```\n")
    reader = Reader("wrong.md", program)
    with pytest.raises(AssertionError):
        reader.finish()


def test_pip_is_heard_only_when_it_fails(cli, capfd, monkeypatch):
    pip = runpy.run_path(str(ROOT / "scripts/environment.py"))["pip"]
    monkeypatch.setitem(pip.__globals__, "PYTHON", sys.executable)
    warns = ("uninstall", "--yes", "never-installed")
    plain = subprocess.run([sys.executable, "-m", "pip", "--quiet", *warns], capture_output=True)
    assert b"WARNING" in plain.stderr
    pip(*warns)
    assert capfd.readouterr() == ("", "")

    with pytest.raises(SystemExit, match="pip download failed"):
        pip("download", "--no-index", "never-installed")
    assert "No matching distribution" in capfd.readouterr().err
