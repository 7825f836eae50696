"""Files that are not what their names say, and the sound ones that resemble them."""

import gzip
import shutil

import pytest

from tests.support.archives import (
    conda_bytes,
    deb_bytes,
    tar_bytes,
    wheel_bytes,
    wheel_files,
    zip_bytes,
)
from tests.support.commands import write_files
from tests.support.programs import launcher
from tests.support.releases import DEMO, LINUX, MACOS, WINDOWS, configure, decide, rules, sign

X86, ARM, MUSL = "2014_x86_64", "2014_aarch64", "musllinux_1_1_x86_64"
INTEL, FAT, WIN = "10_9_x86_64", "universal2", "win_amd64"
CP312 = ".cpython-312-x86_64-linux-gnu.so"
POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 12\n"
PAGE = b"\n<!DOCTYPE html>\n<html><title>Sign in</title></html>"


def sdist(version, project="demo"):
    return tar_bytes(
        {f"demo-{version}/PKG-INFO": f"Name: {project}\nVersion: {version}\n".encode()}
    )


def wheel_with(tag, metadata):
    files = {"demo-1.0.dist-info/METADATA": b"Name: demo\nVersion: 1.0\n" + metadata}
    return {f"demo-1.0-{tag}.whl": wheel_bytes("demo", "1.0", tag, files)}


@pytest.mark.parametrize(
    ("tag", "platform", "suffix", "is_sound"),
    [
        (LINUX, X86, CP312, True),
        (LINUX, ARM, CP312, False),
        (LINUX, ARM, ".so", False),
        (LINUX, INTEL, ".cpython-312-darwin.so", False),
        (LINUX, X86, ".cpython-311-x86_64-linux-gnu.so", False),
        (LINUX, X86, ".cpython-312t-x86_64-linux-gnu.so", False),
        (LINUX, X86, ".pypy311-pp73-x86_64-linux-gnu.so", False),
        (LINUX, MUSL, ".cpython-312-x86_64-linux-musl.so", False),
        ("cp312-cp312-musllinux_1_1_x86_64", X86, CP312, False),
        (LINUX, X86, ".abi3.so", True),
        ("cp39-abi3-linux_x86_64", X86, ".abi3.so", True),
        ("cp312-abi3-linux_x86_64", X86, CP312, False),
        ("cp313-cp313t-linux_x86_64", X86, ".abi3.so", False),
        ("py3-none-linux_x86_64", X86, CP312, False),
        ("pp311-pypy311_pp73-linux_x86_64", X86, ".pypy311-pp73-x86_64-linux-gnu.so", True),
        ("py3-none-any", X86, CP312, False),
        ("py3-none-any", X86, ".so", False),
        ("py3-none-any", WIN, ".pyd", False),
        (WINDOWS, WIN, ".cp312-win_amd64.pyd", True),
        (WINDOWS, WIN, ".pyd", True),
        ("cp313-cp313-win_amd64", WIN, ".pyd", False),
        ("cp312-cp312-win_arm64", WIN, ".cp312-win_arm64.pyd", False),
        ("cp312-cp312-macosx_10_9_universal2", FAT, ".cpython-312-darwin.so", True),
        ("cp312-cp312-macosx_10_9_universal2", INTEL, ".cpython-312-darwin.so", False),
        (MACOS, FAT, ".cpython-312-darwin.so", True),
        (MACOS, INTEL, ".cpython-312-darwin.so", False),
    ],
)
def test_an_extension_module_against_the_tags(collect, modules, tag, platform, suffix, is_sound):
    run = collect({f"demo-1.0-{tag}.whl": modules.in_wheel(tag, platform, suffix)})
    assert rules(run) == ([] if is_sound else [("mislabelled", "extension-modules")])


def test_one_fitting_build_of_a_module_is_enough_and_each_module_needs_one(collect, modules):
    files = {
        f"demo/a{CP312}": modules(X86),
        "demo/a.cpython-311-aarch64-linux-gnu.so": modules(ARM),
    }
    name = f"demo-1.0-{LINUX}.whl"
    assert collect({name: wheel_bytes("demo", "1.0", LINUX, files)}).code == 0
    files[f"demo/b{CP312}"] = modules(ARM)
    run = collect({name: wheel_bytes("demo", "1.0", LINUX, files)}, "--replace", "a rebuild")
    assert rules(run) == [("mislabelled", "extension-modules")]
    assert "demo/b.cpython" in run.out


def test_a_pure_wheel_may_hold_launchers_libraries_and_fixtures(collect, modules):
    files = {
        "demo/cli-arm64.exe": launcher("t64-arm"),
        "demo/libhelper.so": modules(X86),
        f"demo/tests/data/_speedups{CP312}": modules(X86),
    }
    assert collect({"demo-1.0-py3-none-any.whl": wheel_bytes("demo", "1.0", files=files)}).code == 0


def test_real_wheels_are_sound(cli, modules, real_wheels):
    assert cli.json("collect", modules.folder, real_wheels / "dependencies").findings == []


@pytest.mark.parametrize(
    ("name", "platform", "is_sound"),
    [
        ("demo-linux-arm64.tar.gz", ARM, True),
        ("demo-linux-arm64.tar.gz", X86, False),
        ("demo-linux-arm64.zip", X86, False),
        ("demo-linux-arm64", X86, False),
        ("demo-linux-arm64.gz", X86, False),
        ("linux-arm64/demo", X86, False),
        ("demo-windows-x64.zip", X86, False),
        ("demo-linux-x64.tar.gz", INTEL, False),
        ("demo-darwin-arm64", INTEL, False),
        ("demo-darwin-arm64", FAT, True),
        ("demo-macos-universal.zip", INTEL, False),
        ("demo-macos-universal.zip", FAT, True),
        ("demo-linux-x86.tar.gz", X86, True),
        ("demo-linux-i686.tar.gz", X86, False),
        ("demo-win32.zip", WIN, True),
        ("demo-win32-arm64.zip", WIN, False),
        ("demo-linux-arm.tar.gz", ARM, True),
        ("demo-linux-armv7.tar.gz", ARM, False),
        ("demo.tar.gz", ARM, True),
        ("demo_1.0_arm64.deb", X86, False),
        ("demo_1.0_amd64.deb", X86, True),
        ("demo_1.0_all.deb", X86, True),
        ("linux-aarch64/demo-1.0-0.conda", X86, False),
        ("linux-64/demo-1.0-0.conda", X86, True),
        ("demo-1.0-osx-x86_64.exe", INTEL, True),
        ("demo-1.0-py3-none-manylinux_2_17_aarch64.whl", X86, False),
    ],
)
def test_a_program_against_its_name(collect, modules, name, platform, is_sound):
    files = {"bin/demo": modules(platform), "README": b"Hello"}
    pack = {
        "tar.gz": lambda: tar_bytes(files),
        "zip": lambda: zip_bytes(files),
        "gz": lambda: gzip.compress(files["bin/demo"]),
        "deb": lambda: deb_bytes("demo", "1.0", files),
        "conda": lambda: conda_bytes("demo", "1.0", files),
        "whl": lambda: wheel_bytes("demo", "1.0", "py3-none-manylinux_2_17_aarch64", files),
    }
    data = next((make() for end, make in pack.items() if name.endswith(end)), files["bin/demo"])
    assert rules(collect({name: data})) == ([] if is_sound else [("mislabelled", "program")])


def test_windows_programs_and_installers(collect):
    assert rules(collect({"demo-arm64.exe": launcher("t64")})) == [("mislabelled", "program")]
    assert rules(collect({"demo-x64.exe": launcher("t32")})) == [("mislabelled", "program")]
    sound = {
        "a-arm64.exe": launcher("t64-arm"),
        "b-setup-arm64.exe": launcher("t32"),
        "c-x64.exe": launcher("t32") + b"the installer's payload",
        "d-linux-x64.zip": zip_bytes({"d.exe": launcher(), "lib/d.jar": zip_bytes({"a": b""})}),
    }
    assert collect(sound).findings == []


@pytest.mark.parametrize(
    ("name", "data", "rule"),
    [
        ("demo-1.1-py3-none-any.whl", wheel_bytes("demo", "1.0"), "version"),
        ("demo-1.1-py3-none-any.whl", wheel_bytes("other", "1.1"), "project"),
        ("demo-1.1-py3-none-any.whl", wheel_bytes("demo", "1.1", "py2-none-any"), "wheel-tags"),
        ("demo-1.1-py3-none-any.whl", wheel_bytes("Demo", "1.1.0"), None),
        ("demo-1.1.tar.gz", sdist("1.0"), "version"),
        ("demo-1.1.tar.gz", sdist("1.1", "other"), "project"),
        ("demo-1.1.zip", zip_bytes({"d/PKG-INFO": b"Name: demo\r\nVersion: 1.0\r\n"}), "version"),
        ("demo-1.1-0.conda", conda_bytes("demo", "1.0", {"a": b""}), "version"),
        ("demo_1.1_all.deb", deb_bytes("demo", "1.0-1", {"a": b""}), "version"),
        ("demo_1.1_all.deb", deb_bytes("demo", "2:1.1-3", {"a": b""}), None),
        (
            "acme-demo-1.1.0.tgz",
            tar_bytes({"package/package.json": b'{"name": "@acme/demo", "version": "1.0.0"}'}),
            "version",
        ),
        ("demo.exe", POINTER, "file-type"),
        ("demo.exe", PAGE, "file-type"),
        ("demo.msi", b"Not Found", "file-type"),
        ("demo.dmg", PAGE, "file-type"),
        ("demo-1.1-linux-x64", PAGE, "file-type"),
        ("demo-linux-x64", POINTER, "file-type"),
        ("demo.tar.gz", tar_bytes({"a": b""}, ""), "file-type"),
        ("demo.tar.gz", tar_bytes({"a": b""}, "xz"), "file-type"),
        ("notes.html", PAGE, None),
        ("demo.dmg", b"\0\1\2", None),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_against_its_metadata_and_its_suffix(collect, name, data, rule):
    assert rules(collect({name: data}, release="demo@1.1")) == (
        [("mislabelled", rule)] if rule else []
    )


def test_tags_are_compared_as_sets_in_any_spelling(collect):
    text = b"Wheel-Version: 1.0\r\n\r\nTag: py2.py3-none-manylinux_2_17_i686\r\n"
    files = wheel_files("demo", "1.0", files={"demo-1.0.dist-info/WHEEL": text})
    name = "demo-1.0-py3.py2-none-manylinux2014_i686.manylinux_2_17_i686.whl"
    assert collect({name: zip_bytes(files)}).code == 0


def test_dependencies_must_be_the_same_in_every_wheel(cli, collect):
    configure('[[project.demo.expect]]\npython = "3.12"')
    collect(
        wheel_with(
            LINUX, b"Requires-Python: >=3.9,<4\nRequires-Dist: A_b (>=1,<2); os_name=='nt'\n"
        )
    )
    collect(
        wheel_with(
            WINDOWS, b'Requires-Dist: a-b<2,>=1 ; os_name == "nt"\r\nRequires-Python: <4, >=3.9\r\n'
        )
    )
    assert cli.json("checklist", DEMO, "--until", "build").code == 0
    assert collect(wheel_with(MACOS, b"Requires-Python: >=3.9,<4\nRequires-Dist: c\n")).code == 0
    run = cli.json("checklist", DEMO, "--until", "build")
    assert (run.findings, rules(run)) == (
        [("mislabelled", f"demo-1.0-{MACOS}.whl")],
        [("mislabelled", "dependencies")],
    )
    assert "it demands c; and does not demand a-b" in run.out


def test_a_receipt_carries_the_facts_and_each_way_out_works(cli, collect):
    assert collect({"demo.exe": PAGE}, "--receipt", "receipts").codes == ["mislabelled"]
    shutil.rmtree("files-0")
    assert cli.json("merge", "receipts").codes == ["mislabelled"]
    assert sign(cli).codes == ["mislabelled"]
    assert cli.rows("select rule from findings where code = 'mislabelled'") == [
        {"rule": "file-type"}
    ]
    configure('[project.demo]\nallow = ["file-type"]')
    assert sign(cli).code == 0
    configure("[project.demo]")
    assert "mislabelled" in cli.json("checklist", DEMO).codes
    decide(cli, "waive", DEMO, "mislabelled", "--name", "demo.exe")
    assert "mislabelled" not in cli.json("checklist", DEMO).codes
    cli.ok("audit")


def test_a_claim_is_judged_when_a_check_first_measures_it(cli):
    write_files("dist", {"demo.exe": PAGE})
    cli.ok("collect", "dist", "--release", "other@1", "--no-contents")
    write_files(".", {"SUMS": cli("list", "other@1", "--format", "sha256sums").out.encode()})
    cli.ok("import", "SUMS", "--release", DEMO)
    assert cli.json("check", DEMO, "--at", "dist").codes == ["mislabelled"]


def test_members_that_differ_only_in_case_are_a_note(collect):
    run = collect({"demo.zip": zip_bytes({"a/Read.me": b"1", "a/READ.me": b"2"})})
    assert run.code == 0
    assert any("a/Read.me and a/READ.me are one file" in each for each in run.data["notes"])


@pytest.mark.parametrize(
    ("name", "data", "release"),
    [
        ("a-b-1.2-0.conda", conda_bytes("a-b", "1.2", {"x": b""}), "a-b@1.2"),
        (
            "acme-demo-1.0.0-rc.1.tgz",
            tar_bytes({"package/package.json": b'{"name": "@acme/demo", "version": "1.0.0-rc.1"}'}),
            "@acme/demo@1.0.0-rc.1",
        ),
    ],
    ids=["conda", "npm"],
)
def test_a_package_names_its_own_release(cli, name, data, release):
    assert cli.ok("collect", write_files("dist", {name: data}))["releases"] == [release]
