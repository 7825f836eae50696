"""Build inputs from lock files and logs."""

import pytest

from ledger.core.errors import LedgerError
from ledger.listings.inputs import read_build_inputs
from tests.listings.samples import CARGO_LOCK, digest

COMPILING = "   Compiling demo v0.1.0 (/home/me/demo)\n"
BUILT = COMPILING + "    Finished `release` profile [optimized] target(s) in 1s\n"
PASSED = "running 2 tests\ntest result: ok. 2 passed; 0 failed\n"
BROKEN = "error: could not compile `demo` (lib) due to 1 previous error\n"


def read(text):
    return read_build_inputs(text.encode(), "input")


def test_cargo_lock_gives_package_urls_without_credentials():
    assert [(one.purl, one.digests.get("sha256")) for one in read(CARGO_LOCK).inputs] == [
        ("pkg:cargo/cudarc@0.19.3", digest(b"cudarc")),
        ("pkg:cargo/forked@0.2.0?vcs_url=git%2Bhttps://code.example/forked%400a1b2c3d", None),
        (
            "pkg:cargo/inner@1.0.0%2Bbuild?repository_url=https://crates.example/index/",
            digest(b"inner"),
        ),
    ]


def test_uv_lock_gives_an_input_for_each_file_and_leaves_out_the_project():
    lock = f"""version = 1
[[package]]
name = "app"
source = {{ editable = "." }}
[[package]]
name = "direct"
version = "2.0"
source = {{ url = "https://files.example/direct-2.0.tar.gz" }}
sdist = {{ hash = "sha256:{digest(b"")}" }}
[[package]]
name = "tip"
version = "3.0"
source = {{ git = "https://secret@code.example/tip?rev=main#abc" }}
"""
    assert [(one.purl, one.digests) for one in read(lock).inputs] == [
        ("pkg:pypi/direct@2.0?file_name=direct-2.0.tar.gz", {"sha256": digest(b"")}),
        ("pkg:pypi/tip@3.0?vcs_url=git%2Bhttps://code.example/tip%40abc", {}),
    ]


@pytest.mark.parametrize("line_break", ["\n", " ", "\xa0"])
@pytest.mark.parametrize(
    ("log", "build_passed", "tests_passed"),
    [
        (COMPILING, None, None),
        (BUILT, True, None),
        (BUILT + COMPILING, None, None),
        (COMPILING + BROKEN, False, None),
        (BUILT + BROKEN + BUILT, False, None),
        (BUILT + PASSED * 2, True, True),
        (BUILT + PASSED + "running 1 test\n", True, None),
        (BUILT + PASSED + "     Running tests/more.rs (target/more-1a)\n", True, None),
        (BUILT + "running 1 test\ntest result: FAILED. 0 passed\n" + PASSED, True, False),
        (BUILT + "running 1 test\n[ERROR] no output for 300 seconds\n", True, False),
        (BUILT + COMPILING + BROKEN.replace("(lib)", "(lib test)"), True, False),
        (BUILT + f"running 1 test\n{BROKEN}test result: ok. 1 passed\n", True, True),
        (BUILT + "Starting 3 tests across 1 binary\n3 tests run: 3 passed\n", True, True),
        (
            BUILT + "Starting 13 tests across 1 binary\n13 tests run: 3 passed, 10 failed",
            True,
            False,
        ),
    ],
)
def test_outcomes_are_true_only_when_the_log_shows_it(log, build_passed, tests_passed, line_break):
    build = read(log.replace("\n", line_break))
    assert (build.build_passed, build.tests_passed) == (build_passed, tests_passed)
    assert [one.purl for one in build.inputs] == ["pkg:cargo/demo@0.1.0"]


def test_a_coloured_log_from_ci():
    build = read(
        "2026-03-01T10:00:00Z rustc 1.85.0 (4d91de4e4 2025-02-17)\n"
        "2026-03-01T10:00:01Z \x1b[1m\x1b[32m   Compiling\x1b[0m toml v0.9.12+spec-1.1.0\n"
    )
    assert build.toolchain == "rustc 1.85.0 (4d91de4e4 2025-02-17)"
    assert [(one.name, one.version) for one in build.inputs] == [("toml", "0.9.12+spec-1.1.0")]


@pytest.mark.parametrize("text", ["", "numpy==2.0\n", '[[package]]\nname = "a"\nfiles = []\n'])
def test_other_files_are_refused(text):
    with pytest.raises(LedgerError, match="input names no build inputs"):
        read(text)
