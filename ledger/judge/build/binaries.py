"""Machine code against the system, the machine and the Python in a file's name."""

import re
from collections.abc import Collection, Sequence

from packaging.tags import Tag

from ledger.core.formats import suffix_of
from ledger.core.member_paths import is_borrowed
from ledger.core.names.variants import canonical_value, variant_of
from ledger.core.names.wheels import axes_of_tags, tags_of, wheel_fields
from ledger.core.traits import Binary, Traits

_FORMATS = {
    "windows": "pe",
    "cygwin": "pe",
    "macos": "mach-o",
    "ios": "mach-o",
    "emscripten": "wasm",
    **dict.fromkeys(("linux", "android", "freebsd", "netbsd", "openbsd", "dragonfly"), "elf"),
    **dict.fromkeys(("solaris", "illumos", "haiku"), "elf"),
}
_MACHINES = {
    **{each: each for each in ("x86_64", "i686", "aarch64", "ppc", "ppc64", "ppc64le", "s390")},
    **{each: each for each in ("s390x", "riscv32", "riscv64", "loongarch64", "sparc64", "wasm32")},
    **{each: each for each in ("mips", "mipsle", "mips64", "mips64le")},
    **dict.fromkeys(("arm", "armv5", "armv6", "armv7", "armv8l"), "arm"),
}
"""What a header shows for each value of `arch`. One that is not here is not judged."""
_BOTH = frozenset({"x86_64", "aarch64"})
# Outside wheel tags, people write these for a whole family.
_LOOSE_WORDS = {
    "x86": ("x86_64",),
    "win32": ("x86_64", "aarch64"),
    "arm": ("aarch64",),
    "ppc": ("ppc64", "ppc64le"),
    "ppc64": ("ppc64le",),
    "powerpc": ("ppc64", "ppc64le"),
    "mips": ("mipsle", "mips64", "mips64le"),
    "mips64": ("mips64le",),
    "s390": ("s390x",),
}
# A distribution's package may hold the libraries for its machine's other word size.
_MULTILIB = (
    {"x86_64", "i686"},
    {"ppc", "ppc64"},
    {"s390", "s390x"},
    {"mips", "mips64"},
    {"mipsle", "mips64le"},
)
_SYSTEM_PACKAGES = ("deb", "udeb", "ddeb")
_FORMAT_NAMES = {"elf": "ELF", "pe": "Windows", "mach-o": "Mach-O", "wasm": "WebAssembly"}
_CPYTHON = re.compile(r"(?:cpython-|cp)(\d{2,4})([a-z]*)(?:-|\Z)")


def module_objection(name: str, traits: Traits) -> str | None:
    """A module may come in several builds, as long as each tag of the wheel finds one."""
    if not (traits.modules and (wheel := wheel_fields(name))):
        return None
    for builds in traits.modules:
        for tag in sorted(tags_of(wheel.tags), key=str):
            example = builds[0]
            if tag.platform == "any" and is_borrowed(example.path):
                continue  # A vendored library's optional speed-ups.
            if tag.platform == "any":
                return f"it is tagged for any platform, and has the extension module {example.path}"
            native = [each for each in builds if _is_for_platform(each, tag)]
            if not native:
                return f"{example.path} is {_described(example)}, and the tag is {tag.platform}"
            if not _serve_python(native, tag):
                example, python = native[0], f"{tag.interpreter}-{tag.abi}"
                return f"{example.path} is for {example.python} alone, and the tag is {python}"
    return None


def program_objection(name: str, traits: Traits) -> str | None:
    """One binary that fits is enough: a package may carry others for its own reasons."""
    programs = [each for each in traits.programs if each.format != "wasm"]
    if not programs or traits.modules or traits.has_archives:
        return None
    variant = variant_of(name)
    system, arch = variant.get("os", ""), variant.get("arch", "")
    if "any" in (system, arch) or _FORMATS.get(system) == "wasm" or arch.startswith("wasm"):
        return None
    native = [each for each in programs if _is_for_system(each, system)]
    machines = {machine for each in native for machine in each.machines}
    if native and (_fit(machines, arch) or _is_excused(name, native, machines, arch)):
        return None
    example = min(native or programs, key=lambda each: each.path.count("/"))
    stated = " ".join(filter(None, (system, arch)))
    if not example.path:
        return f"it is {_described(example)}, and its name says {stated}"
    return f"none of its binaries is for {stated}: {example.path} is {_described(example)}"


def _is_for_system(binary: Binary, system: str) -> bool:
    if _FORMATS.get(system, binary.format) != binary.format:
        return False
    # The other systems differ in whether they mark their programs, and run one another's.
    return system not in ("linux", "macos", "ios") or binary.system in ("", system)


def _fit(machines: Collection[str], arch: str) -> bool:
    if arch == "universal2":
        return _BOTH.issubset(machines)
    return arch not in _MACHINES or _MACHINES[arch] in machines


def _is_for_platform(binary: Binary, tag: Tag) -> bool:
    axes = axes_of_tags(str(tag))
    if not _is_for_system(binary, axes.get("os", "")):
        return False
    if _other_libc(binary, axes.get("libc", "")):
        return False
    # Several old macOS tags, such as `intel` and `universal`, name more than one machine.
    is_old = re.search(r"macosx.*_(?:intel|universal|fat\w*)\Z", tag.platform)
    return bool(is_old) or _fit(binary.machines, axes.get("arch", ""))


def _other_libc(binary: Binary, libc: str) -> bool:
    """Before 3.11, Python called every Linux's modules `gnu`."""
    if libc == "musl":
        return bool(re.match(r"cpython-3(?:1[1-9]|[2-9]\d).*-(?:gnu|android)", binary.python))
    return libc == "glibc" and bool(re.search("-musl|-android", binary.python))


def _serve_python(builds: Sequence[Binary], tag: Tag) -> bool:
    tagged = {each.python for each in builds}
    if "" in tagged or (tag.interpreter.startswith("py") and len(tagged) > 1):
        return True
    return any(_serves(each, tag) for each in tagged)


def _serves(python: str, tag: Tag) -> bool:
    if python.startswith("abi3"):
        is_free_threaded = re.fullmatch(r"cp\d+d?td?", tag.abi)
        return tag.interpreter.startswith(("cp", "py")) and not (
            is_free_threaded and not python.startswith("abi3t")
        )
    if found := _CPYTHON.match(python):
        is_same = tag.interpreter.removesuffix("t")[2:] == found[1] and tag.interpreter[:2] != "pp"
        is_one_version = tag.abi == "none" or tag.abi.startswith("cp")
        has_same_abi = tag.abi == "none" or ("t" in found[2]) == ("t" in tag.abi)
        return is_same and is_one_version and has_same_abi
    # PyPy and GraalPy begin both the suffix and the ABI tag with the same words.
    own, stated = (re.sub(r"[-_]", "", each) for each in (python, tag.abi))
    is_other = not tag.interpreter.startswith(("cp", "py"))
    return is_other and (tag.abi == "none" or own.startswith(stated))


def _is_excused(name: str, native: Sequence[Binary], machines: set[str], arch: str) -> bool:
    """Whether people commonly name such a file so."""
    if name.endswith(".whl"):
        return False
    lower = re.sub(r"x86[-_]64", "amd64", name.lower())
    words = re.findall(r"[a-z0-9]+", lower)
    is_installer = re.search("setup|install", lower) or (
        "i686" in machines and any(each.has_payload for each in native)
    )
    if is_installer and native[0].format == "pe" and (not native[0].path or "i686" in machines):
        return True
    stated = {_MACHINES.get(canonical_value("arch", word)) for word in words}
    if suffix_of(name) in _SYSTEM_PACKAGES:
        stated |= {one for pair in _MULTILIB if _MACHINES.get(arch) in pair for one in pair}
    loose = [word for word in words if word in _LOOSE_WORDS]
    if {arch} == {canonical_value("arch", word.replace("win32", "x86")) for word in loose}:
        stated.update(*(_LOOSE_WORDS[word] for word in loose))
    return arch != "universal2" and not machines.isdisjoint(stated)


def _described(binary: Binary) -> str:
    libc = re.search("(?<=-linux-)(?:gnu|musl|android)", binary.python)
    system = f" on {binary.system}" if binary.system else f" with {libc[0]}" if libc else ""
    return f"{_FORMAT_NAMES.get(binary.format)} code for {' and '.join(binary.machines)}{system}"
