"""The inputs. Their bytes are random or real, so nothing can be tuned to them."""

import os
import zipfile
from collections.abc import Iterable
from itertools import product
from pathlib import Path

from bench.job import made, shell

MB, KB = 10**6, 10**3
SIZES = {
    "one": [20 * KB],
    "matrix": [5500 * KB] * 50 + [200 * KB] * 50,
    "big": [256 * MB] * 8,
    "some": [4 * KB] * 5000,
    "many": [4 * KB] * 50_000,
    "small": [20 * KB] * 2000,
}
NUMPY_PLATFORMS = (
    *("manylinux_2_28_x86_64", "manylinux_2_28_aarch64", "musllinux_1_2_x86_64"),
    *("macosx_11_0_arm64", "win_amd64"),
)


def files(work: Path, workload: str) -> Path:
    """A folder of files. Beside it lies `WORKLOAD.sums`, as sha256sum made it."""

    def make(folder: Path) -> None:
        for number, size in enumerate(SIZES[workload]):
            (folder / f"part{number:05}.bin").write_bytes(os.urandom(size))
        shell(f"cd {folder} && ls | xargs sha256sum > ../{workload}.sums")

    return made(work / "files" / workload, make)


def sums(work: Path, workload: str) -> Path:
    return files(work, workload).with_suffix(".sums")


def numpy_wheels(work: Path, version: str) -> Path:
    def make(folder: Path) -> None:
        for platform, python in product(NUMPY_PLATFORMS, ("3.11", "3.12", "3.13", "3.14")):
            shell(
                f"python -m pip download -qq --no-deps --only-binary :all: --dest {folder} "
                f"--platform {platform} --python-version {python} numpy=={version}"
            )

    return made(work / "files" / f"numpy-{version}", make)


def count_members(wheels: Iterable[Path]) -> int:
    members = 0
    for wheel in wheels:
        with zipfile.ZipFile(wheel) as archive:
            members += sum(not each.is_dir() for each in archive.infolist())
    return members


def wheel_names(count: int, version: str = "1.0") -> list[str]:
    platforms = [
        f"{family}_{arch}"
        for family in ("manylinux_2_28", "musllinux_1_2")
        for arch in ("x86_64", "aarch64", "ppc64le", "s390x", "i686")
    ]
    tags = product(range(8, 8 + count), platforms)
    return [f"demo-{version}-cp3{n}-cp3{n}-{platform}.whl" for n, platform in tags][:count]


def listing(names: list[str]) -> str:
    return "".join(f"{os.urandom(32).hex()}  {name}\n" for name in names)
