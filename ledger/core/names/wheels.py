"""The fields of a wheel's file name, and the axes that its tags state."""

import re
from functools import lru_cache
from typing import NamedTuple

from packaging.tags import Tag, parse_tag

from ledger.core.names.vocabulary import ARCHITECTURES, LIBCS, SYSTEMS

# Tag sets multiply, so a name with hundreds of dots would expand to millions of tags.
_MAX_TAG_DOTS = 40
_PLATFORM = (
    r"([a-z]+)\d*(?:_\d+)*(?:_(?:release|stable|current)(?:_p\d+)?)?(?:_(.+?))?(_iphone\w+)?"
)


class WheelFields(NamedTuple):
    """`tags` is `PYTHON-ABI-PLATFORM`, and `label` that of a wheel variant."""

    project: str
    version: str
    tags: str
    label: str | None


def wheel_fields(name: str) -> WheelFields | None:
    """None unless the last part of `name` is a wheel's. packaging's parser refuses a label."""
    return _fields(name.rpartition("/")[2]) if name.endswith(".whl") else None


@lru_cache(maxsize=4096)
def _fields(file_name: str) -> WheelFields | None:
    fields = file_name[: -len(".whl")].split("-")
    if len(fields) < 5 or not fields[1].lstrip("v")[:1].isdigit():
        return None
    # A build tag begins with a digit, which no Python tag does.
    start = 3 if fields[2][:1].isdigit() else 2
    if len(fields) - start not in (3, 4) or "" in fields:
        return None
    label = fields[-1] if len(fields) - start == 4 else None
    return WheelFields(fields[0], fields[1], "-".join(fields[start : start + 3]), label)


@lru_cache(maxsize=4096)
def tags_of(text: str) -> frozenset[Tag]:
    """The tags that `PYTHON-ABI-PLATFORM` stands for. Empty if it is malformed."""
    try:
        return parse_tag(text) if text.count(".") <= _MAX_TAG_DOTS else frozenset()
    except ValueError:
        return frozenset()


@lru_cache(maxsize=4096)
def axes_of_tags(text: str) -> dict[str, str]:
    """The axes of `PYTHON-ABI-PLATFORM`. The result is shared: copy it before changing it."""
    tags = tags_of(text)
    platforms = [_platform(platform) for platform in {tag.platform for tag in tags}]
    systems, archs, libcs = ({each[index] for each in platforms} - {""} for index in range(3))
    if systems == {"macos"} and ("universal2" in archs or archs >= {"x86_64", "aarch64"}):
        archs = {"universal2"}
    elif systems == {"macos"} and "x86_64" in archs:
        archs = {"x86_64"}
    if "glibc" in libcs:
        # A static wheel may carry both tags. Read as musl, it would fill no ordinary cell.
        libcs = {"glibc"}
    abis = {tag.abi for tag in tags}
    pythons = {_python(tag.interpreter, abis) for tag in tags} - {""}
    if "py3" in pythons:
        pythons = {"py3"}
    axes = {"os": systems, "arch": archs, "libc": libcs, "python": pythons}
    return {axis: ",".join(sorted(values)) for axis, values in axes.items() if values}


@lru_cache(maxsize=4096)
def axes_of_each_platform(text: str) -> tuple[dict[str, str], ...]:
    """Where `PYTHON-ABI-PLATFORM` is tagged for several platforms, the axes of each of them."""
    python, _, platforms = text.rpartition("-")
    if not tags_of(text):
        return ()
    every = (axes_of_tags(f"{python}-{platform}") for platform in platforms.split("."))
    distinct = tuple({tuple(axes.items()): axes for axes in every}.values())
    return distinct if len(distinct) > 1 else ()


def _platform(tag: str) -> tuple[str, str, str]:
    if tag == "any":
        return "any", "any", ""
    if tag == "win32":
        return "windows", "i686", ""
    found = re.fullmatch(_PLATFORM, tag)
    if not found or found[1] not in SYSTEMS:
        return "", "", ""
    arch = found[2] or ""
    return (
        SYSTEMS[found[1]],
        ARCHITECTURES.get(arch.replace("_", ""), arch),
        LIBCS.get(found[1], ""),
    )


def _python(interpreter: str, abis: set[str]) -> str:
    found = re.fullmatch(r"([a-z]+)(\d)_?(\d*)t?", interpreter)
    if not found:
        return ""
    implementation, major, minor = found.groups()
    if not minor:
        return interpreter
    version = f"{major}.{minor}"
    if implementation == "py" or "abi3" in abis:
        return f"{version}+"
    if "abi3t" in abis:
        return f"{version}t+"
    if implementation == "cp":
        free_threaded = any(re.fullmatch(r"cp\d+d?td?", abi) for abi in abis)
        return f"{version}t" if free_threaded else version
    return f"{'pypy' if implementation == 'pp' else implementation}{version}"
