"""Axes from the free text of a name: target triples, Go-style archives, CI artifacts.

All text here is in lower case. Patterns are compiled on first use, by `re`'s own cache.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from ledger.core.names import vocabulary
from ledger.core.names.vocabulary import ARCHITECTURES, DISTRIBUTIONS, LIBCS, SYSTEMS, WORD_SIZES

_SPLIT_WORD = (
    r"(?<![a-z0-9])(x86[-_ ](?:64|32)|(?:aarch|ppcle|s390|arm)_64|intel[-_]64"
    r"|arm64[-_]v8a|armeabi[-_]v7a|aarch64_be|arm32[-_]v(?:[56]|7a?)|arm(?:[-_]v|_)[567]"
    r"|(?:64|32)[-_ ]bit|apple[-_ ]silicon|amd64(?=v))"
    r"(?:v[1-4])?(?![a-z0-9]|\.\d)"
)
_IDIOM = rf"(?<![a-z0-9])(?:({')|('.join(vocabulary.IDIOMS)}))(?![a-z0-9])"
_PLAIN_WORDS = ("", *vocabulary.IDIOMS.values())
# A dotted number stays whole, so that no part of a version is taken for a word.
_WORD = r"v?\d+(?:\.\d+(?![a-z0-9]*bit))+[a-z0-9]*|[a-z0-9]+"
_PYTHON = (
    r"(?<![a-z0-9])(cpython|python|pypy|graalpy|cp|py|pp)"
    r"(?:([23])[._]?|[-_ ]([23])\.)(1\d|2\d|\d)(?!\d)(\.\d+(?:(?:a|b|rc)\d+)?)?(t?)(?:mu?|d)?"
    r"(?![a-z0-9])"
)
_BARE_PYTHON = r"(?<![a-z0-9.])(?<!alpine[-_ ])(3\.(?:[6-9]|1\d)t?)(?![a-z0-9.+])"
_CUDA = (
    r"(?<![a-z])(?:cuda[-_ ]?|cu)"
    r"(?:((?:1\d|[7-9])(?:\.\d{1,2}(?:\.\d{1,3})?|_\d(?![\d.])))|(1\d|[7-9])(\d)|(1\d))(?!\d)"
)
_IMPLEMENTATIONS = {"pypy": "pypy", "pp": "pypy", "graalpy": "graalpy"}

# How firmly a word states its axis. A CI runner's name says where the job ran, so it yields to
# any word for what the job built. Among equals the last wins, as a project's name comes first.
_IMPLIED, _RUNNER, _STATED = range(3)
_DESKTOPS = frozenset({"linux", "macos", "windows"})


class _Clue(NamedTuple):
    rank: int
    position: int
    value: str


def words_of(text: str) -> list[str]:
    text = re.sub(_IDIOM, lambda found: _PLAIN_WORDS[found.lastindex or 0], text)
    joined = re.sub(_SPLIT_WORD, lambda found: re.sub("[-_ ]", "", found[1]), text)
    return [
        part for word in re.findall(_WORD, joined) for part in vocabulary.JOINED.get(word, (word,))
    ]


def system_named_by(word: str) -> str | None:
    """The system in `linux`, and in `ubuntu2204` or `manylinux2014` with their own versions."""
    return SYSTEMS.get(word) or SYSTEMS.get(word.rstrip("0123456789"))


def platform_in(text: str, system: str | None = None) -> dict[str, str]:
    """`os`, `arch` and `libc`. `system` is what the file's format says, where the text does not."""
    words = words_of(text)
    clues: dict[str, list[_Clue]] = {"os": [], "arch": [], "libc": []}
    if system:
        clues["os"].append(_Clue(_IMPLIED, -1, system))
    for position in range(len(words)):
        system = max(clues["os"]).value if clues["os"] else None
        for axis, rank, value in _clues_at(words, position, system):
            clues[axis].append(_Clue(rank, position, value))
    positions = [clue.position for each in clues.values() for clue in each]
    if len(positions) == 1 and positions[0] >= 0 and _is_everyday_word(words, positions[0]):
        return {}

    systems, archs = _listed(clues["os"]), _listed(clues["arch"])
    platform = {axis: max(each).value for axis, each in clues.items() if each}
    # One file for several systems or processors is for none of them alone.
    if len(systems) > 1 and systems <= _DESKTOPS:
        del platform["os"]
    if len(archs) > 1:
        del platform["arch"]
    if platform.get("os") == "macos":
        if archs == {"x86_64", "aarch64"}:
            platform["arch"] = "universal2"
        elif not any(clue.rank == _STATED for clue in clues["arch"]):
            for word in filter(vocabulary.MACOS_ARCHITECTURES.__contains__, words):
                platform["arch"] = vocabulary.MACOS_ARCHITECTURES[word]
    # `gnu` is also a toolchain for Windows, and the start of many a project's name.
    if platform.get("libc") == "glibc" and platform.get("os") != "linux":
        del platform["libc"]
    return platform


def _clues_at(
    words: list[str], position: int, system: str | None
) -> Iterator[tuple[str, int, str]]:
    """The axis, rank and value of all that one word says. `system` is the best so far."""
    word, before = words[position], words[position - 1] if position else ""
    after = words[position + 1] if position + 1 < len(words) else ""
    if not position and after and word in vocabulary.PROJECT_WORDS:
        return
    if named := system_named_by(word):
        # `teams-for-linux` is a name, and `tool-for-linux-x64` a build.
        if before != "for" or after in ARCHITECTURES or after in WORD_SIZES:
            yield "os", _RUNNER if _is_runner(word, after) else _STATED, named
    elif word == "intel" and _is_job_platform(words, position):
        yield "arch", _RUNNER, "x86_64"
    elif word == "arm" and _arm_is_64_bit(words, position, system):
        yield "arch", _RUNNER, "aarch64"
    elif word == "arm" and after in ("5", "6", "7"):
        yield "arch", _STATED, f"armv{after}"
    elif word in ARCHITECTURES and (word != "386" or system):
        yield "arch", _RUNNER if word in ("arm", "wasm") else _STATED, ARCHITECTURES[word]
    elif word in WORD_SIZES and _size_means_x86(words, position, system):
        yield "arch", _IMPLIED, WORD_SIZES[word]
    if libc := LIBCS.get(word.rstrip("0123456789")):
        yield "libc", _STATED, libc
        if word in ("glibc", "musl") and not system:
            yield "os", _IMPLIED, "linux"


def _listed(clues: list[_Clue]) -> set[str]:
    """The values of a list that ends in the best clue, as in `x86-x64`. Empty for a lone one."""
    values: set[str] = set()
    for clue, earlier in pairwise(sorted(clues, reverse=True)):
        reach = 2 if clue.rank == _IMPLIED else 1
        if clue.rank == _RUNNER or clue.rank != earlier.rank:
            break
        if clue.position - earlier.position > reach:
            break
        values |= {clue.value, earlier.value}
    return values


def _is_runner(word: str, after: str) -> bool:
    if word in ("macos", "windows") and re.fullmatch(r"[12]\d|20\d\d", after):
        return True
    is_distribution = word != "linux" and word in DISTRIBUTIONS
    return after == "latest" or is_distribution or word in vocabulary.TOOLCHAINS


def _size_means_x86(words: list[str], position: int, system: str | None) -> bool:
    word, follows_system = words[position], position > 0 and system_named_by(words[position - 1])
    is_size = follows_system or "bit" in word or (word, system) == ("x32", "windows")
    return bool(is_size) and vocabulary.ARM_DEVICES.isdisjoint(words)


def _is_job_platform(words: list[str], position: int) -> bool:
    """Whether this word follows the system in a CI artifact's name: `wheels-linux-intel`."""
    follows_system = position > 0 and system_named_by(words[position - 1]) is not None
    return follows_system and not vocabulary.CI_WORDS.isdisjoint(words)


def _arm_is_64_bit(words: list[str], position: int, system: str | None) -> bool:
    """`macos-arm`, `arm-64bit` and runners such as `ubuntu-24.04-arm`; never Go's `linux-arm`."""
    if system == "macos" or words[position + 1 : position + 2] in (["64"], ["64bit"]):
        return True
    runner = " ".join(words[max(position - 2, 0) : position])
    is_runner = re.search(r"(ubuntu ?\d\d[. ]04|ubuntu latest|windows (11|latest))$", runner)
    return bool(is_runner) or _is_job_platform(words, position)


def _is_everyday_word(words: list[str], position: int) -> bool:
    if words[position] not in vocabulary.AMBIGUOUS or not vocabulary.CI_WORDS.isdisjoint(words):
        return False
    follows_version = any(re.match(r"v?\d+\.\d", word) for word in words[:position])
    return not follows_version and not all(word[0].isdigit() for word in words[position + 1 :])


def python_in(text: str) -> str | None:
    """The interpreter in `cp314t`, `py3.12`, `pypy3.10` or `cpython-3.13.2-…-freethreaded`."""
    python = None
    for found in re.finditer(_PYTHON, text):
        word, major, spaced_major, minor, patch, threading = found.groups()
        # In `opencv-python-3.4.18` the number is the project's own.
        if spaced_major and patch and found.start() and word in ("python", "py"):
            continue
        if (major or spaced_major) == "2" and minor not in ("6", "7"):
            continue
        python = f"{_IMPLEMENTATIONS.get(word, '')}{major or spaced_major}.{minor}{threading}"
    if python and not python.endswith("t") and re.search("free-?thread|nogil", text):
        return f"{python}t"
    return f"{python}+" if python and re.search(r"(?<![a-z0-9])abi3", text) else python


def bare_python_in(text: str, *, is_file: bool) -> str | None:
    """A lone `3.12`, where a job's matrix put it and not a release's version."""
    found = re.search(_BARE_PYTHON, text)
    if not found:
        return None
    words = set(words_of(text))
    if is_file:
        # `tool-3.12-ubuntu-latest.zip` is as likely a release asset named after its runner.
        return found[1] if words & (vocabulary.CI_WORDS - {"latest"}) else None
    from_matrix = words & vocabulary.CI_WORDS or platform_in(text[: found.start()])
    return found[1] if from_matrix or found[1].endswith("t") else None


@lru_cache(maxsize=1024)
def cuda_in(text: str) -> str | None:
    """The CUDA version as exactly as it is stated: `cu12` is 12, and `cu126` is 12.6."""
    found = re.search(_CUDA, text)
    if not found:
        return None
    dotted, major, minor, major_alone = found.groups()
    return dotted.replace("_", ".") if dotted else major_alone or f"{major}.{minor}"
