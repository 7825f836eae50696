"""Variants from names. The expected values of the tables here are model-labelled."""

import csv
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ledger.core.model import AXES, Member
from ledger.core.names import vocabulary
from ledger.core.names.variants import canonical_value, variant_of

COMMIT = "788bbad1ae8a901241e978d15edda3ee954ed55c"

# name, then os, arch, libc, python and cuda; "-" and the omitted rest are absent.
STATED = """
six-1.16.0-py2.py3-none-any.whl any any - py3
win-64/demo-1-py3-none-any.whl any any - py3
demo-1-cp315-abi3.abi3t-win_amd64.whl windows x86_64 - 3.15+
demo-1-cp315-abi3t-win_amd64.whl windows x86_64 - 3.15t+
demo-1-cp312-cp312-pyodide_2024_0_wasm32.whl emscripten wasm32 - 3.12
demo-1-cp311-cp311-freebsd_14_1_RELEASE_amd64.whl freebsd x86_64 - 3.11
demo-1-py3-none-macosx_10_9_x86_64.macosx_11_0_arm64.whl macos universal2 - py3
demo-1-py3-none-manylinux2014_i686.musllinux_1_1_i686.whl linux i686 glibc py3
cupy_cuda80-6.0.0a1-cp27-cp27mu-manylinux1_x86_64.whl linux x86_64 glibc 2.7 8.0
cupy_cuda12x-13.0.0-cp312-cp312-win_amd64.whl windows x86_64 - 3.12 12
linux-64/pytorch-2.5.1-py3.12_cuda12.1_cudnn9.1.0_0.tar.bz2 linux x86_64 - 3.12 12.1
jaxlib-0.4.31-cuda120py312h4008524_200.conda - - - 3.12 12.0
gcc-aarch64-linux-gnu_12.2.0-3_amd64.deb linux x86_64
python3.11_3.11.2-6_armhf.deb linux armv7
libcudnn8_8.9.7.29-1+cuda12.2_amd64.deb linux x86_64 - - 12.2
glibc-2.34-60.el9.x86_64.rpm linux x86_64
tzdata-2024a-1.fc40.noarch.rpm linux any
ppp_2.4.7-3_x86_64.ipk linux x86_64
app-armeabi-v7a-release.apk - armv7
win32_setctime-1.2.0.tar.gz -
win32-x64-1.2.0.tar.gz windows x86_64
llama-b8325-bin-win-cuda-12.4-x64.zip windows x86_64 - - 12.4
libtorch-shared-with-deps-2.1.0+cu121.zip - - - - 12.1
realm-arm-unknown-linux-musleabihf.tar.gz linux arm musl
tool-aarch64-linux-android.tar.gz android aarch64
tool-x86_64-pc-windows-gnu.zip windows x86_64
protoc-25.1-linux-aarch_64.zip linux aarch64
protoc-25.1-win32.zip windows i686
VSCode-win32-x64-1.85.0.zip windows x86_64
trivy_0.50.0_Linux-64bit.tar.gz linux x86_64
go1.22.0.linux-386.tar.gz linux i686
goreleaser_Darwin_all.tar.gz macos universal2
zig-linux-x86_64-0.13.0.tar.xz linux x86_64
tool-windows-1.0.zip windows
tool-linux-64.tar.gz linux x86_64
tool-x64 - x86_64
ninja-mac.zip macos
android-ndk-r26b-linux.zip linux
teams-for-linux-2.6.18.dmg macos
teams-for-linux-2.6.18-arm64.tar.gz - aarch64
opencv-python-3.4.18-linux-x64.zip linux x86_64
tool-3.12-linux-amd64 linux x86_64
tool-1.0-linux-amd64.tar.gz.sha256 linux x86_64
linux-amd64/tool linux x86_64
linux/arm/v7/tool linux armv7
linux-amd64/tool-arm64 linux aarch64
linux-amd64/tool.exe windows
wheels-ubuntu-latest-3.12 linux - - 3.12
wheels-3.13t-windows-latest windows - - 3.13t
wheels-ubuntu-24.04-arm-armv7l linux armv7
cibw-wheels-ubuntu-24.04-arm-5 linux aarch64
cibw-wheels-linux-intel-0 linux x86_64
wheels-ios-macos-14 ios
wheels-cp39-abi3-win32 windows i686 - 3.9+
manywheel-py3_10-cuda12_4 - - - 3.10 12.4
tool-1.0-msvc64.zip windows x86_64
tool-1.0-w32.zip windows i686
tool-1.0-woa64.exe windows aarch64
tool-1.0-windows-x32.zip windows i686
tool-1.0-64-bit.zip - x86_64
tool-1.0-android-64bit.zip android
tool-1.0-freebsd64.tar.gz freebsd x86_64
tool-1.0-linux-arm-6 linux armv6
tool-1.0-linuxmusl-x64.tar.gz linux x86_64 musl
tool-1.0-aarch64_be-unknown-linux-gnu.tar.xz linux aarch64_be glibc
tool-1.0-aarch64-unknown-linux-ohos.tar.xz openharmony aarch64
tool-1.0-macOS-Apple.dmg macos aarch64
tool-1.0-all-mac.zip macos
tool-1.0-macos-x86_64+arm64.dmg macos universal2
tool-1.0-win32-win64.zip windows
tool_1.0_x86_x64_arm64.msixbundle windows
tool-1.0-linux-mac-windows.zip -
tool_1.0_aarch64.app.tar.gz macos aarch64
tool_1.0_x64-setup.nsis.zip windows x86_64
tool_1.0_amd64.snap linux x86_64
tool_1.0_hurd-i386.deb hurd i686
tool--1.0.arm64_sonoma.bottle.1.tar.gz macos aarch64
tool-1.0-x86_64-arm-none-eabi.tar.xz - x86_64
tool-1.0-linux-x86_64-sources.jar -
ToolWindows.zip windows
wasm-tool-linux.tar.gz linux
Tool.Runtime.win-x86.1.0.0.nupkg windows i686
Tool.Win32.Registry.1.0.0.nupkg -
"""
SILENT = f"""
winnow {COMMIT} teams-for-linux teams-for-linux-{COMMIT} teams-for-linux-2.6.18.tar.gz
util-linux-2.39.tar.xz linux-6.1.tar.xz linux-firmware-20240101.tar.xz iced-x86-1.21.0.tar.gz
linux-wifi-hotspot-{COMMIT}.tar.gz windows-curses-2.3.tar.gz gzip-win32-1.2.tar.gz
nvidia_cuda_runtime_cu12-12.1.tar.gz linux-amd64/demo-1.0.tar.gz Python-3.12.1.tgz
windows_x86_64_msvc-0.52.0.crate linux-raw-sys-0.4.13/README sysroot_linux-64-2.17-h4a8ded7_17.conda
gcc_linux-64-12.3.0-h76fc315_2.tar.bz2 win-rate.csv mac-address.txt numpy/distutils/linux.py
cuda-python-12.6.0-docs.zip hello_2.10-3.debian.tar.xz glibc-2.38-patches-1.tar.xz tool-1.0.386.bin
"""


@pytest.mark.parametrize("row", STATED.strip().splitlines())
def test_a_name_gives_the_axes_that_it_states(row):
    name, *values = row.split()
    assert variant_of(name) == {a: v for a, v in zip(AXES, values, strict=False) if v != "-"}


@pytest.mark.parametrize("name", SILENT.split())
def test_nothing_is_invented(name):
    assert variant_of(name) == {}


@pytest.mark.parametrize("build", ["", "1-"])
def test_a_wheel_label_is_no_platform(build):
    variant = variant_of(f"demo-1.0-{build}py3-none-any-x86_64_v3.whl")
    assert variant == {"os": "any", "arch": "any", "python": "py3", "variant": "x86_64_v3"}


@pytest.mark.parametrize("name", ["demo-1-py3-none-any.whl", "linux-amd64/tool"])
def test_changing_a_result_does_not_change_the_next(name):
    variant_of(name)["flavor"] = "slim"
    assert "flavor" not in variant_of(name)


def test_every_word_of_the_vocabulary_is_read():
    for word, system in vocabulary.SYSTEMS.items():
        assert variant_of(f"tool-1.0-{word}.bin")["os"] == system
    for word in vocabulary.ARCHITECTURES.keys() - {"386"}:
        assert variant_of(f"tool-1.0-{word}.bin") == {"arch": vocabulary.ARCHITECTURES[word]}


def public_names(path):
    with path.open(encoding="utf-8", newline="") as file:
        rows = csv.DictReader(file, delimiter="\t")
        return {row["name"]: {axis: row[axis] for axis in AXES if row[axis]} for row in rows}


def members(*paths):
    return [Member(path, 1, "file", "0" * 64) for path in paths]


def test_the_public_names(corpus):
    expected = public_names(corpus / "names.tsv")
    assert len(expected) > 190
    assert {name: variant_of(name) for name in expected} == expected


def test_the_hard_public_names(corpus):
    expected = public_names(corpus / "names-hard.tsv")
    assert {name: variant_of(name, members("top/bin/tool")) for name in expected} == expected
    unseen = [variant_of(name) for name in expected if variant_of(name) != expected[name]]
    assert len(unseen) <= len(expected) // 10
    assert not any(unseen)


@pytest.mark.parametrize(
    ("name", "paths", "values"),
    [
        ("tool-linux-1.0.tar.gz", "", ""),
        ("tool-linux-1.0.tar.gz", "top/bin/tool", "linux"),
        ("tool-linux-1.0.tar.gz", "top/bin/tool top/lib/x.egg-info/PKG-INFO", "linux"),
        ("tool-linux-1.0.tar.gz", "top/PKG-INFO top/bin/tool", ""),
        ("util-linux-2.39.tar.xz", "top/configure.ac", ""),
        ("tool-macos-1.0.tar.gz", "", "macos"),
        ("tool_macos-1.0.tar.gz", "", ""),
        ("tool-macos-1.0.tar.gz", "top/PKG-INFO", ""),
        ("tool-win32-1.0.tar.gz", "tool.exe", "windows i686"),
        ("tool_linux_x64-1.0.tar.gz", "top/PKG-INFO", ""),
        ("tool-linux-x64-1.0.tar.gz", "top/CMakeLists.txt", "linux x86_64"),
        ("tool-1.0-linux-x64.tar.gz", "top/PKG-INFO", "linux x86_64"),
        ("windows-curses-2.3.tar.gz", "top/README", ""),
        ("linux-6.1.tar.xz", "top/README", ""),
    ],
)
def test_the_content_decides_between_sources_and_a_build(name, paths, values):
    assert list(variant_of(name, members(*paths.split())).values()) == values.split()


def test_the_names_of_an_actions_run(corpus):
    artifacts = json.loads((corpus / "actions/run-page.txt.expected.json").read_bytes())
    assert len(artifacts) == 104
    assert [variant_of(each["name"]) for each in artifacts] == [a["variant"] for a in artifacts]


@pytest.mark.parametrize(
    ("axis", "value", "canonical"),
    [
        ("arch", "amd64", "x86_64"),
        ("arch", "x86-64", "x86_64"),
        ("arch", "ARM64", "aarch64"),
        ("arch", "arm/v7", "armv7"),
        ("arch", "386", "i686"),
        ("os", "darwin", "macos"),
        ("os", "unknown", "unknown"),
        ("libc", "gnu", "glibc"),
        ("python", "cp314t", "3.14t"),
        ("python", "312", "3.12"),
        ("python", "py3", "py3"),
        ("python", "pypy3.10", "pypy3.10"),
        ("cuda", "cu126", "12.6"),
        ("cuda", "12", "12"),
        ("flavor", "amd64", "amd64"),
    ],
)
def test_canonical_values(axis, value, canonical):
    assert canonical_value(axis, value) == canonical


PIECES = ["-", "_", ".", "/", "+", "1.0", "64", "3.12", "cp312", "py3-none-any", "cu", "arm", "win"]
PIECES += ["linux", "for", "wheels", ".whl", ".tar.gz", ".deb", ".conda", ".sig", "\ud800", "²"]


@settings(max_examples=1500)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=12).map("".join))
def test_any_text_has_a_variant(name):
    variant = variant_of(name)
    assert variant.keys() <= {*AXES, "variant"}
    assert all(variant.values())


@given(st.binary(min_size=4, max_size=32))
def test_a_commit_adds_nothing(digest):
    assert variant_of(f"demo-{digest.hex()}") == {}
    assert variant_of(f"demo-win-64-{digest.hex()}") == {"os": "windows", "arch": "x86_64"}
