"""The action's pins keep up with pyproject.toml. If one of these fails, run scripts/pin-action."""

import tomllib
import zipfile
from email import message_from_bytes

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from scripts.pins import PYTHON_VERSION, ROOT, RUNNERS, pins_for

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def unmet(runner, requirements_of):
    """What the project needs on `runner`, at any depth, and the pins do not give."""
    pins = {pin.name: pin.version for pin in pins_for(runner)}
    waiting, seen, lacking = [(text, "") for text in PROJECT["dependencies"]], set(), []
    while waiting:
        seen.add(item := waiting.pop())
        requirement = Requirement(item[0])
        if not runner.needs(requirement, extra=item[1]):
            continue
        name = canonicalize_name(requirement.name)
        if name not in pins or pins[name] not in requirement.specifier:
            lacking.append(item[0])
        extras = ("", *requirement.extras)
        waiting += {(text, e) for text in requirements_of.get(name, ()) for e in extras} - seen
    return lacking


@pytest.mark.parametrize("runner", RUNNERS)
def test_the_pins_satisfy_the_project_and_have_hashes(runner):
    assert unmet(RUNNERS[runner], {}) == []
    assert all(pin.hashes.startswith("--hash=sha256:") for pin in pins_for(RUNNERS[runner]))


def test_the_pins_satisfy_one_another(real_wheels):
    """The action installs with --no-deps, so pip would not notice."""
    requirements_of = {}
    for wheel in (real_wheels / "action").glob("*.whl"):
        with zipfile.ZipFile(wheel) as archive:
            (path,) = [
                name
                for name in archive.namelist()
                if name.endswith(".dist-info/METADATA") and name.count("/") == 1
            ]
            metadata = message_from_bytes(archive.read(path))
        requirements_of[canonicalize_name(metadata["Name"])] = metadata.get_all("Requires-Dist", [])
    assert requirements_of["sigstore"]
    assert {
        name: found for name in RUNNERS if (found := unmet(RUNNERS[name], requirements_of))
    } == {}


def test_only_windows_on_arm_goes_without_keyless_signing():
    names = {runner: {pin.name for pin in pins_for(RUNNERS[runner])} for runner in RUNNERS}
    assert [runner for runner in names if "sigstore" not in names[runner]] == ["Windows ARM"]
    assert all({"cryptography", "pynacl"} <= each for each in names.values())


def test_the_pins_are_tried_for_the_python_that_the_action_sets_up():
    assert f'python-version: "{PYTHON_VERSION}"' in (ROOT / "action.yml").read_text()
