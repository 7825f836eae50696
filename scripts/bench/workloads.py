"""The inputs. Their bytes are random, so nothing can be tuned to them."""

import os
from itertools import product
from pathlib import Path

from bench.job import made, shell

MB, KB = 10**6, 10**3
SIZES = {
    "one": [20 * KB],
    "matrix": [5500 * KB] * 50 + [200 * KB] * 50,
    "big": [256 * MB] * 8,
    "wide": [256 * MB] * 32,
    "some": [4 * KB] * 5000,
    "many": [4 * KB] * 50_000,
    "small": [20 * KB] * 2000,
}


def files(work: Path, workload: str) -> Path:
    """A folder of files. Beside it lies `WORKLOAD.sums`, as sha256sum made it."""

    def make(folder: Path) -> None:
        for number, size in enumerate(SIZES[workload]):
            (folder / f"part{number:05}.bin").write_bytes(os.urandom(size))
        shell(f"cd {folder} && ls | xargs sha256sum > ../{workload}.sums")

    return made(work / "files" / workload, make)


def sums(work: Path, workload: str) -> Path:
    return files(work, workload).with_suffix(".sums")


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
