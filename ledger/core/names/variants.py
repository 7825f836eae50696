"""The variant that an artifact's name states. What it does not state stays absent."""

import re
from collections.abc import Sequence
from functools import lru_cache

from ledger.core.model import Member
from ledger.core.names import conda, vocabulary
from ledger.core.names.wheels import axes_of_each_platform, axes_of_tags, wheel_fields
from ledger.core.names.words import (
    bare_python_in,
    cuda_in,
    platform_in,
    python_in,
    system_named_by,
    words_of,
)

_ARCHIVE = r"\.(?:tar(?:\.[a-z][a-z0-9]*)?|tgz|tbz2?|txz|zip|7z|gem)$"
_SUFFIX = r"(?:\.tar)?\.(?:7z|(?!x86|x64|i\d86|arm|amd|ppc|win|mac|osx)[a-z][a-z0-9]{0,3})$"
_SOURCES = rf"[-_.](?:src|sources?|orig)(?:{_ARCHIVE}|\.jar$)"
_VERSION_START = r"[-_ .]v?\d+\.\d"
_SOURCE_STEM = (
    r"(.+?)[-_]v?([0-9a-f]{7,64}|(?:\d+!)?\d[\d.]*+(?:[-_.]?(?:alpha|beta|rc|pre|post|dev|[abp])\.?\d*+)*+(?:-\d)?"
    r"(?:\+[a-z0-9.]+)?)(?:[-_.](?:src|source|orig))?"
)

# Most names state nothing. Splitting them into runs of letters and looking those up in a set
# says so far sooner than any pattern does.
_LETTERS = bytes(ord(chr(byte).lower()) if bytes([byte]).isalpha() else 32 for byte in range(256))
_CLUES = frozenset(
    stem
    for word in (
        *vocabulary.SYSTEMS,
        *vocabulary.ARCHITECTURES,
        *vocabulary.LIBCS,
        *vocabulary.JOINED,
        *vocabulary.SYSTEM_OF_SUFFIX,
        *vocabulary.CI_WORDS,
        *("cpython", "python", "pypy", "graalpy", "cp", "py", "pp", "cuda", "cu"),
        # Parts of architectures that are written as two words.
        *("silicon", "armeabi", "bit"),
        *re.findall("[a-z]+", " ".join(vocabulary.IDIOMS)),
    )
    for stem in word.encode().translate(_LETTERS).split()[:1]
    if len(stem) > 1
)
# These leave a single letter, which alone is too common to be a clue.
_LETTER_AND_DIGITS = re.compile("[xX](?:86|64|11|32)|[wW](?:32|64)|[iI][3-6]86|[sS]390|[mM]68")
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?<!For)(?=(?:Windows|Linux|MacOS)\.(?:zip|tar|tgz|7z))")


def variant_of(name: str, members: Sequence[Member] = ()) -> dict[str, str]:
    """The axes in a name. Folders add those that the file's name lacks, as in `linux-amd64/tool`.

    A wheel or a source archive is the same wherever it lies, so its folders are not read. Where
    the name could be that of sources or of a build, the archive's `members` decide.
    """
    if wheel := wheel_fields(name):
        return _wheel_variant(*wheel)
    if "Windows." in name or "Linux." in name or "MacOS." in name:
        name = _CAMEL_CASE.sub("-", name)
    if not _has_clues(name):
        return {}
    if name.rpartition(".")[2] in vocabulary.SOURCE_SUFFIXES:
        return {}
    folder, _, file_name = name.rpartition("/")
    if is_sidecar(file_name):
        file_name = accompanied_by(file_name)
        if wheel := wheel_fields(file_name):
            return _wheel_variant(*wheel)
    file_name = file_name.lower()
    package = conda.conda_fields(f"{folder}/{file_name}")
    if package and (conda.is_surely_conda(package) or any(e.path == conda.INDEX for e in members)):
        variant = _conda_variant(package.build)
    elif re.search(_SOURCES, file_name) or _is_source(file_name, members):
        return {}
    elif package and conda.has_build_string(package):
        variant = _conda_variant(package.build)
    else:
        variant = _file_variant(file_name)
    around = _folder_variant(folder.lower()) if folder else {}
    if "os" in variant and around.get("os", variant["os"]) != variant["os"]:
        # The folder is that of a job that built for another system.
        return variant
    return around | variant


def _is_source(file_name: str, members: Sequence[Member]) -> bool:
    is_source = is_source_archive(file_name)
    if not (parts := _project_and_version(file_name)):
        return is_source
    paths = [member.path for member in members]
    at_top = {path.partition("/")[2] for path in paths}
    if not is_source or "PKG-INFO" in at_top:
        return "PKG-INFO" in at_top
    words = words_of(parts[0])
    if len(words) < 2 or not (_ends_in_system(words) or _ends_in_architecture(words)):
        return True
    if paths:
        return not vocabulary.SOURCE_FILES.isdisjoint(at_top | set(paths))
    # With no members to go by, `util-linux-2.39.tar.xz` is a source. `demo-macos-1.0.tar.gz` is a
    # build: few projects are named after macOS, and an sdist would have an underscore there.
    return not re.search("-(?:macos|osx|darwin)$", parts[0])


def _project_and_version(text: str) -> tuple[str, str, str] | None:
    """The three parts of `PROJECT-VERSION.SUFFIX`. None for an archive whose name has more."""
    archive = re.search(_ARCHIVE, text)
    found = archive and re.fullmatch(_SOURCE_STEM, text[: archive.start()])
    if not archive or not found or re.search(_VERSION_START, found[1]):
        return None
    return found[1], found[2], archive[0]


def _has_clues(name: str) -> bool:
    runs = name.encode("ascii", "replace").translate(_LETTERS).split()
    return not _CLUES.isdisjoint(runs) or _LETTER_AND_DIGITS.search(name) is not None


def platforms_of(name: str, variant: dict[str, str]) -> list[dict[str, str]]:
    """The variants that a file serves: its own, or one for each platform that a wheel names."""
    wheel = wheel_fields(name)
    if not (wheel and (platforms := axes_of_each_platform(wheel.tags))):
        return [variant]
    stated = dict(variant.items() - axes_of_tags(wheel.tags).items())
    return [axes | stated for axes in platforms]


def canonical_value(axis: str, value: str) -> str:
    """The ledger's spelling of an axis value. A value that it does not know is left alone."""
    text = value.lower()
    if axis in vocabulary.WORDS:
        table = vocabulary.WORDS[axis]
        if axis == "os":
            return system_named_by(text) or value
        return table.get(text) or table.get(re.sub("[-_/]", "", text), value)
    if axis == "python" and re.fullmatch(r"[a-z]+-?[23][._]?\d+t?|3\d\d?t?", text):
        return python_in(f"cp{text}" if text[0].isdigit() else text) or value
    if axis == "cuda" and re.fullmatch(r"cu(da)?-?[\d.]+x?|1\d\d", text):
        return cuda_in(f"cu{text}" if text[0].isdigit() else text) or value
    return value


def is_sidecar(name: str) -> bool:
    """Whether this is a checksum, signature or the like, named after the file that it is for."""
    return name.lower().endswith(vocabulary.SIDECAR_SUFFIXES)


def accompanied_by(sidecar: str) -> str:
    """The name of the file that a sidecar is for."""
    suffixes = filter(sidecar.lower().endswith, vocabulary.SIDECAR_SUFFIXES)
    return sidecar[: -len(max(suffixes, key=len))]


def is_source_archive(file_name: str) -> bool:
    """Whether a name is just `PROJECT-VERSION` and a suffix, whatever words the project has."""
    text = file_name.lower()
    if text.endswith((".crate", ".src.rpm")) or ".debian.tar." in text:
        return True
    if not (parts := _project_and_version(text)):
        return False
    project, version, suffix = parts
    public, _, local = version.partition("+")
    if not _has_clues(text):
        return True
    if platform_in(local):
        return False
    if "." not in public or re.fullmatch(r"\d\d\.(04|10)", public):
        # The number may belong to the platform: `linux-64`, `macos-14`, `ubuntu-24.04`.
        is_build = "arch" in platform_in(f"{project}-{public}") or python_in(project)
        return not is_build and not _ends_in_system(words_of(project))
    if suffix == ".tar.gz":
        # Beside one other word, these name Python projects more often than builds.
        project = re.sub(r"^([a-z0-9]+)[-_](?:win32|x86)$|^win32[-_](?=[a-z]+$)", r"\1", project)
    elif cuda_in(local):
        return False
    return not _names_a_build(project, is_zip=suffix in (".zip", ".7z"))


def _names_a_build(project: str, *, is_zip: bool) -> bool:
    """Whether what precedes an archive's version is a name and a platform, not a name alone."""
    words, platform = words_of(project), platform_in(project)
    if len(words) < 2 or not platform:
        return False
    if words[0] in ("wheels", "wheelhouse") or {"os", "arch"} <= platform.keys():
        return True
    if "arch" in platform:
        return _ends_in_architecture(words)
    # Sources come as tar files: `util-linux-2.39.tar.xz`, but `tool-windows-1.0.zip`.
    return is_zip and _ends_in_system(words)


def _wheel_variant(project: str, version: str, tags: str, label: str | None) -> dict[str, str]:
    variant = axes_of_tags(tags).copy()
    for text in (label, version, project):
        if text and "cu" in text and (cuda := cuda_in(text.lower())):
            variant["cuda"] = cuda
            break
    if label:
        variant["variant"] = label
    return variant


@lru_cache(maxsize=4096)
def _folder_variant(folder: str) -> dict[str, str]:
    variant = _stated_in(folder.replace("/", "-"), is_file=True)
    # A CI artifact is unpacked into a folder of its name.
    for part in folder.split("/"):
        variant |= {
            axis: value
            for axis, value in _stated_in(part, is_file=False).items()
            if axis == "python" or axis not in variant
        }
    return variant


def _file_variant(text: str) -> dict[str, str]:
    if text.endswith(".nupkg"):
        # Between dots this is a namespace. A runtime is written `win-x86`.
        text = text.replace(".win32.", ".")
    # A format still tells its system from inside an archive: `demo.app.tar.gz`.
    stem, dot, suffix = re.sub(_ARCHIVE, "", text).rpartition(".")
    system = vocabulary.SYSTEM_OF_SUFFIX.get(suffix) if dot else None
    if dot and suffix in vocabulary.SYSTEM_PACKAGES:
        return _system_package_variant(stem)
    if system:
        return _stated_in(stem, is_file=True, system=system)
    stem = re.sub(_SUFFIX, "", text)
    return _stated_in(stem, is_file=stem != text)


def _conda_variant(build: str) -> dict[str, str]:
    # `cuda120py312h1a2b3c4_0`: the parts run together, and the last is a build number.
    parts = re.sub(r"(?<=\d)(?=py|cu|h[0-9a-f]{7})|_\d+$", "-", build)
    return _with_toolchain({}, python_in(parts), cuda_in(parts))


def _system_package_variant(stem: str) -> dict[str, str]:
    """The words of a package's name are what it is about, as in `gcc-aarch64-linux-gnu`."""
    version = re.search(r"_\d|-v?\d+\.\d", re.sub("x86_64", "x86-64", stem))
    rest = stem[version.start() :] if version else stem
    # Debian's ports, and jailbroken phones, name their kernel in the architecture.
    port = re.search(r"_(hurd|kfreebsd|iphoneos)-\w+$", stem)
    platform = platform_in(rest, "linux") | {"os": vocabulary.SYSTEMS[port[1] if port else "linux"]}
    if re.search(r"[-_.]all$", stem):
        platform["arch"] = "any"
    elif "arch" not in platform:
        platform = platform_in(stem, "linux") | platform
    return _with_toolchain(platform, None, cuda_in(rest))


def _stated_in(text: str, *, is_file: bool, system: str | None = None) -> dict[str, str]:
    python = python_in(text) or bare_python_in(text, is_file=is_file)
    version = re.search(_VERSION_START, text)
    rest = text
    if version and (is_file or not python):
        project = text[: version.start()]
        words = words_of(project)
        names_platform = (
            "arch" in platform_in(project)
            or (_ends_in_system(words) and not system)
            or not vocabulary.CI_WORDS.isdisjoint(words)
        )
        # Otherwise its words are the project's name: `teams-for-linux-2.6`, `android-studio-4.2`.
        rest = text if names_platform else text[version.start() :]
    return _with_toolchain(platform_in(rest, system), python, cuda_in(text))


def _ends_in_system(words: list[str]) -> bool:
    """Whether a system closes these words, or is followed only by its year or the kind of build."""
    words = _without_kind(words)
    if words[-2:-1] == ["windows"] and words[-1].isdigit():
        words.pop()
    return bool(words and system_named_by(words[-1])) and words[-2:-1] != ["for"]


def _ends_in_architecture(words: list[str]) -> bool:
    *_, last = "", *_without_kind(words)
    if last in vocabulary.WORD_SIZES:
        return "bit" in last or "arch" in platform_in("-".join(words))
    return last in vocabulary.ARCHITECTURES and last not in vocabulary.AMBIGUOUS


def _without_kind(words: list[str]) -> list[str]:
    words = [word for word in words if not (word in vocabulary.BUILD_KINDS or cuda_in(word))]
    return words[:-1] if words and (words[-1] == "cuda" or python_in(words[-1])) else words


def _with_toolchain(axes: dict[str, str], python: str | None, cuda: str | None) -> dict[str, str]:
    return axes | {axis: value for axis, value in (("python", python), ("cuda", cuda)) if value}
