"""The words that artifact names use for platforms, and the one spelling kept for each."""


def _by_word(spellings: dict[str, str], itself: str = "") -> dict[str, str]:
    table = {word: word for word in itself.split()}
    for value, words in spellings.items():
        table |= dict.fromkeys([value, *words.split()], value)
    return table


# A distribution names Linux and nothing more: a static build made on one runs on any libc.
DISTRIBUTIONS = _by_word(
    {
        "linux": "ubuntu debian centos rhel fedora alpine almalinux rockylinux opensuse sles "
        "amazonlinux amzn archlinux raspbian raspios linuxstatic"
    }
)
SYSTEMS = DISTRIBUTIONS | _by_word(
    {
        "linux": "manylinux musllinux",
        "macos": "darwin mac macosx osx",
        "windows": "win mingw msvc mswin",
        "openharmony": "ohos",
        "ios": "iphoneos iphonesimulator",
        "android": "androideabi",
        "emscripten": "pyodide pyemscripten",
        "wasi": "wasip",
        "solaris": "sunos",
        "dragonfly": "dragonflybsd",
    },
    itself="freebsd netbsd openbsd illumos aix zos plan9 haiku cygwin tvos watchos visionos "
    "redox hurd kfreebsd",
)
ARCHITECTURES = _by_word(
    {
        "x86_64": "amd64 x64 x8664 intel64 amdx64",
        "i686": "x86 x8632 i386 i486 i586 ia32 386",
        "aarch64": "arm64 arm64e arm64x arm64v8 arm64v8a armv8 armv8a sbsa applesilicon",
        "armv7": "armv7l armv7a armv7h armv7hf armv7hl arm32v7 arm7 armhf armeabiv7a "
        "arm32v7a armv7hnl armv7s thumbv7neon",
        "armv6": "armv6l armv6hl armv6h armv6hf arm32v6 arm6",
        "armv5": "armv5l armv5te armv5tel arm32v5 arm5 armel",
        "arm": "arm32 aarch32 aarch32hf aarch32sf",
        "aarch64_be": "aarch64be",
        "ppc64le": "ppc64el powerpc64le ppcle64",
        "ppc64": "powerpc64 ppc64be",
        "ppc": "powerpc",
        "s390x": "s39064",
        "riscv64": "riscv64gc",
        "loongarch64": "loong64",
        "mips": "mips32",
        "mipsle": "mipsel mips32le",
        "mips64le": "mips64el",
        "sparc64": "sparcv9",
        "wasm32": "wasm",
    },
    itself="universal2 mips64 s390 riscv32 wasm64 armv8l ia64 hppa m68k sh4",
) | {"noarch": "any"}
LIBCS = _by_word(
    {
        "glibc": "gnu gnueabi gnueabihf gnuabi gnux manylinux",
        "musl": "musleabi musleabihf muslabi musllinux",
    }
)
WORDS = {"os": SYSTEMS, "arch": ARCHITECTURES, "libc": LIBCS}

# `linux64`, `win-32`, `Linux-64bit`: x86 by custom, unless the name says otherwise elsewhere.
WORD_SIZES = {"64": "x86_64", "32": "i686", "64bit": "x86_64", "32bit": "i686", "x32": "i686"}
# Beside these, a word size means ARM.
ARM_DEVICES = frozenset({"android", "ios", "pi", "raspberry", "raspbian", "raspios", "rpi"})
MACOS_ARCHITECTURES = {
    "universal": "universal2",
    "intel": "x86_64",
    "silicon": "aarch64",
    "m1": "aarch64",
}
# Words that are written together: `win64`, `linuxarm64`.
JOINED = {
    system + rest: (system, rest)
    for system in (
        *("linux", "win", "windows", "mac", "macos", "macosx", "osx", "darwin"),
        *("freebsd", "netbsd", "openbsd", "ios", "android", "mingw", "msvc", "mswin"),
    )
    for rest in (
        *("64", "32", "64bit", "32bit", "x64", "x86", "x8664", "amd64", "amdx64", "i386", "i686"),
        *("arm", "arm32", "arm64", "armhf", "armv6", "armv7", "aarch64", "musl"),
    )
}
# Idioms, and the plain words for each. A pattern fits whole words, and has no group of its own.
IDIOMS = {
    # MinGW's `w64` and `32` are part of its name, whatever it builds for.
    r"mingw[-_]w64|w64[-_]mingw32|(?<=x64-)mingw32": "mingw",
    r"w64|ucrt64|win64exe": "win64",
    r"w32|win32exe": "win32",
    r"woa64|win64a": "windows-arm64",
    r"x11[._]64": "linux64",
    r"x11[._]32": "linux32",
    r"mas(?=-(?:x64|arm64|universal))": "macos",
    r"(?:macos|mac|osx)[-_ ]apple(?![-_ ](?:darwin|silicon))": "macos-arm64",
    r"(?:macos|mac|osx|darwin)[-_]all": "macos-universal",
    r"(?:(?<=x86_64-)|(?<=arm64-)|(?<=aarch64-)|(?<=universal-))apple$": "macos",
    r"(?:tahoe|sequoia|sonoma|ventura|monterey|big_sur|catalina|mojave|(?:high_)?sierra"
    r"|el_capitan|yosemite)\.bottle": "macos",
    # What a cross compiler builds for, and a 32-bit program for a 64-bit processor.
    r"(?:arm|aarch64|riscv\d*)-(?:none-(?:eabi(?:hf)?|elf|linux-gnu[a-z]*)|unknown-elf)": "cross",
    r"(?:armv8|arm64)[-_]32(?![-.]?\d)": "ilp32",
}
# Compilers that build for one system, and may run on another.
TOOLCHAINS = frozenset({"mingw", "msvc"})
# As a name's first word, these are the project.
PROJECT_WORDS = frozenset({"dragonfly", "glibc", "haiku", "hurd", "musl", "redox", "wasm"})
# Words with an everyday meaning too. They count beside another platform word, or at the end.
AMBIGUOUS = frozenset({"win", "mac", "arm", "alpine", "haiku", "dragonfly", "mips", "ppc", "wasm"})
# Words of a CI artifact, beside which a bare `3.12` is a Python and not the project's version.
CI_WORDS = frozenset({"wheel", "wheels", "wheelhouse", "cibw", "latest"})
BUILD_KINDS = frozenset(
    {"bin", "cpu", "gpu", "static", "shared", "portable", "setup", "installer", "all"}
    | {"debug", "release"}
)

# File formats that exist for one system only.
SYSTEM_OF_SUFFIX = {
    **dict.fromkeys(("deb", "udeb", "ddeb", "rpm", "ipk", "appimage", "flatpak"), "linux"),
    **dict.fromkeys(("snap", "pacman"), "linux"),
    **dict.fromkeys(("exe", "msi", "msix", "msixbundle", "appx", "appxbundle", "nsis"), "windows"),
    **dict.fromkeys(("dmg", "app"), "macos"),
    "ipa": "ios",
    "aab": "android",
}
SYSTEM_PACKAGES = frozenset({"deb", "udeb", "ddeb", "rpm", "ipk"})
# `linux.py` is about Linux, and no build for it.
SOURCE_SUFFIXES = frozenset(
    {"crate", "py", "pyc", "pyi", "c", "h", "cc", "cpp", "hpp", "cu", "cuh", "rs", "go"}
    | {"patch", "diff", "ebuild", "md", "rst", "html", "pdf", "png", "svg"}
)
# In an archive's top folder, one of these shows that it holds sources.
SOURCE_FILES = frozenset(
    {"PKG-INFO", "pyproject.toml", "setup.py", "Cargo.toml", "go.mod"}
    | {"configure.ac", "CMakeLists.txt", "meson.build"}
)
# Files that accompany an artifact under its name, and must never stand in for it.
SIDECAR_SUFFIXES = (
    *(".asc", ".sig", ".minisig", ".pem", ".cert", ".crt", ".sigstore", ".sigstore.json"),
    *(".md5", ".sha1", ".sha256", ".sha512", ".md5sum", ".sha256sum", ".sha512sum", ".shasum"),
    *(".sha256.txt", "checksums.txt", ".sbom", ".sbom.json", ".spdx", ".spdx.json", ".cdx.json"),
    *(".intoto.jsonl", ".attestation", ".provenance", ".metadata", ".blockmap", ".zsync"),
    *(".publish.attestation", ".dgst", ".digest", ".digests", ".checksum", ".checksums", ".sum"),
    *(".sha", ".sha224", ".sha384", ".sha1sum", ".sha512.txt", ".b2", ".b3", ".b2sum", ".b3sum"),
    *(".blake2b", ".blake3", ".gpg", ".pgp", ".sign", ".signature", ".p7s", ".cosign.bundle"),
    *(".att", ".intoto.json", ".provenance.json", ".attestation.json", ".cdx.xml", ".bom.json"),
)
