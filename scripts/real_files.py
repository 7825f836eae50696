"""Fetching public packages with the registries that this machine's own clients are set to."""

import json
import os
import subprocess
import tomllib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from packaging.version import InvalidVersion, Version
from pypi_simple import PYPI_SIMPLE_ENDPOINT, DistributionPackage, PyPISimple
from requests import RequestException

LARGEST = 16 * 10**6
NAMES = {
    kind: text.split()
    for kind, text in tomllib.loads(Path(__file__).with_name("real-files.toml").read_text()).items()
}


def fetch_all(into: Path) -> None:
    """Each release gets a folder `KIND/PROJECT@VERSION`. A kind is fetched only once."""
    for kind, jobs in (("python", _python), ("conda", _conda), ("debian", _debian), ("npm", _npm)):
        if not (into / kind).exists():
            (into / kind).mkdir(parents=True)
            with ThreadPoolExecutor(6 if kind in ("python", "npm") else 1) as pool:
                list(pool.map(lambda job: job(), jobs(into / kind)))


def _python(into: Path) -> Iterator[Callable[[], None]]:
    return (partial(_python_project, into, name) for name in NAMES["python"])


def _python_project(into: Path, project: str) -> None:
    """The newest final release, and one from the middle of its history."""
    with PyPISimple(os.environ.get("PIP_INDEX_URL", PYPI_SIMPLE_ENDPOINT)) as index:
        releases: dict[Version, list[DistributionPackage]] = {}
        for each in index.get_project_page(project).packages:
            try:
                version = Version(each.version or "")
            except InvalidVersion:
                continue
            if not (version.is_prerelease or each.is_yanked):
                releases.setdefault(version, []).append(each)
        ordered = sorted(releases)
        for version in {*ordered[-1:], *ordered[len(ordered) * 3 // 5 :][:1]}:
            for each in _one_for_each_platform(releases[version]):
                try:
                    index.download_package(each, into / f"{project}@{version}" / each.filename)
                except RequestException:
                    print(f"could not fetch {each.filename}")


def _one_for_each_platform(files: list[DistributionPackage]) -> Iterator[DistributionPackage]:
    """The Pythons take turns, so that all of them are met."""
    platforms: dict[str, list[DistributionPackage]] = {}
    for each in files:
        if (each.size or 0) <= LARGEST:
            platforms.setdefault(each.filename.rpartition("-")[2], []).append(each)
    for turn, alike in enumerate(platforms.values()):
        yield alike[turn % len(alike)]


def _conda(into: Path) -> Iterator[Callable[[], None]]:
    return (partial(_conda_subdir, into, subdir) for subdir in NAMES["conda-subdirs"])


def _conda_subdir(into: Path, subdir: str) -> None:
    for name in NAMES["conda"]:
        found = _run(
            *("micromamba", "create", "--dry-run", "--json", "--no-deps", "--name", "none"),
            *("--channel", "conda-forge", "--platform", subdir, name),
        )
        for each in json.loads(found or "{}").get("actions", {}).get("LINK", ()):
            path = into / f"{each['name']}@{each['version']}" / each["subdir"] / each["fn"]
            _run("curl", "-fsSL", "--create-dirs", "--output", path, each["url"])


def _debian(into: Path) -> Iterator[Callable[[], None]]:
    return (partial(_debian_architecture, into, each) for each in NAMES["debian-architectures"])


def _debian_architecture(into: Path, architecture: str) -> None:
    """With package lists of its own, so that the machine's stay as they are."""
    lists = into / ".lists"
    (lists / "partial").mkdir(parents=True, exist_ok=True)
    settings = {
        "Dir::State::Lists": lists,
        "Dir::State::Status": os.devnull,
        "Dir::Cache": lists,
        "APT::Architecture": architecture,
        "APT::Architectures": architecture,
    }
    apt = ["apt-get", "-qq", *(f"-o{key}={value}" for key, value in settings.items())]
    _run(*apt, "update")
    for name in NAMES["debian"]:
        _run(*apt, "download", name, cwd=lists)
        for each in lists.glob("*.deb"):
            folder = into / "@".join(each.name.split("_")[:2])
            folder.mkdir(exist_ok=True)
            each.rename(folder / each.name)


def _npm(into: Path) -> Iterator[Callable[[], None]]:
    return (partial(_npm_package, into, name) for name in NAMES["npm"])


def _npm_package(into: Path, name: str) -> None:
    packed = _run(
        "npm", "pack", "--json", "--ignore-scripts", "--no-update-notifier", name, cwd=into
    )
    for each in json.loads(packed or "[]"):
        folder = into / f"{name.lstrip('@').replace('/', '-')}@{each['version']}"
        folder.mkdir()
        (into / each["filename"]).rename(folder / each["filename"])


def _run(*command: object, cwd: Path | None = None) -> str:
    """Nothing where it fails: not every package is built for every platform."""
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    return "" if done.returncode else done.stdout
