"""The action's pinned requirements, as each kind of hosted runner reads them."""

from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).resolve().parents[1]
PINS = ROOT / "action" / "requirements.txt"
PYTHON_VERSION = "3.15"
"""The one that action.yml sets up."""


@dataclass(frozen=True)
class Runner:
    sys_platform: str
    system: str
    machine: str
    platforms: tuple[str, ...]
    """The wheel tags that it accepts."""

    def needs(self, requirement: Requirement, extra: str = "") -> bool:
        variables = {
            "os_name": "nt" if self.system == "Windows" else "posix",
            "sys_platform": self.sys_platform,
            "platform_system": self.system,
            "platform_machine": self.machine,
            "python_version": PYTHON_VERSION,
            "python_full_version": f"{PYTHON_VERSION}.0",
            "extra": extra,
        }
        return requirement.marker is None or requirement.marker.evaluate(variables)


@dataclass(frozen=True)
class Pin:
    name: str
    version: str
    hashes: str


def _linux(machine: str) -> Runner:
    """As old as glibc 2.28, since a job's container may be older than its runner."""
    tags = [f"manylinux_2_{minor}" for minor in range(17, 29)] + ["manylinux2014"]
    return Runner("linux", "Linux", machine, tuple(f"{tag}_{machine}" for tag in tags))


RUNNERS = {
    "Linux x86-64": _linux("x86_64"),
    "Linux ARM": _linux("aarch64"),
    "Windows x86-64": Runner("win32", "Windows", "AMD64", ("win_amd64",)),
    "Windows ARM": Runner("win32", "Windows", "ARM64", ("win_arm64",)),
    "macOS ARM": Runner("darwin", "Darwin", "arm64", ("macosx_14_0_arm64",)),
    "macOS Intel": Runner("darwin", "Darwin", "x86_64", ("macosx_14_0_x86_64",)),
}


def pins_for(runner: Runner) -> list[Pin]:
    pins = []
    for line in PINS.read_text().replace("\\\n", "").splitlines():
        if line.startswith("#"):
            continue
        text, mark, hashes = line.partition("--hash")
        requirement = Requirement(text)
        if runner.needs(requirement):
            version = str(requirement.specifier).removeprefix("==")
            pins.append(Pin(requirement.name, version, mark + hashes))
    return pins
