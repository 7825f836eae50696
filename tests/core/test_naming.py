import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ledger.core.names.globs import matches
from ledger.core.names.versions import predecessors, release_of, same_version, without_version

COMMIT = "788bbad1ae8a901241e978d15edda3ee954ed55c"


@pytest.mark.parametrize(
    ("name", "release"),
    [
        ("dist/Demo_Kit-1.0RC1-py3-none-any.whl", "demo-kit@1.0rc1"),
        ("torch-2.6.0+cu124-1-cp312-cp312-win_amd64.whl", "torch@2.6.0+cu124"),
        ("demo-1.0.0-py3-none-any-x86_64_v3.whl", "demo@1.0.0"),
        ("python-dateutil-2.9.0.post0.tar.gz", "python-dateutil@2.9.0.post0"),
        ("teams-for-linux-2.6.18.tar.gz", "teams-for-linux@2.6.18"),
        ("demo-1.0-1.tar.gz", "demo@1.0.post1"),
        ("demo-1!2.0.tar.gz", "demo@1!2.0"),
        ("pywin32-310.tar.gz", "pywin32@310"),
        ("burn-cuda-0.21.0-pre.2.crate", "burn-cuda@0.21.0-pre.2"),
        ("sha-1-0.9.8.crate", "sha-1@0.9.8"),
        ("wasi-0.11.0+wasi-snapshot-preview1.crate", "wasi@0.11.0+wasi-snapshot-preview1"),
    ],
)
def test_a_package_names_its_release(name, release):
    assert str(release_of(name)) == release


@pytest.mark.parametrize(
    "name",
    [
        "tool-1.0-linux-amd64.tar.gz",
        "node-v14.2.0-linux-x64.tar.gz",
        "tool-linux-amd64-1.0.tar.gz",
        "tool-1.0-linux-64.tar.gz",
        "tool-linux-64.tar.gz",
        "tool-ubuntu-24.04.tar.gz",
        "tool-1.0-src.tar.gz",
        "docs-1.0.zip",
        "demo.whl",
        "demo-latest-py3-none-any.whl",
        "demo-1.0-py3-none-any.whl.asc",
    ],
)
def test_other_files_name_no_release(name):
    assert release_of(name) is None


def test_same_version():
    assert same_version("1.0", "1.0.0")
    assert same_version("v1.0-RC1", "1.0rc1")
    assert same_version("nightly", "nightly")
    assert not same_version("nightly", "weekly")
    assert not same_version("1.0", "1.0+cu121")


@pytest.mark.parametrize(
    ("version", "known", "previous"),
    [
        ("1.10", "1.2 1.9 1.10.0 2.0 nightly", "1.9"),
        ("2.0", "1.9 2.0rc1", "1.9"),
        ("2.0", "2.0b1 2.0rc1", "2.0rc1"),
        ("2.0rc2", "1.9 2.0rc1", "2.0rc1"),
        ("2.1+cu124", "2.1 2.1+cpu 2.0+cu124 2.0+cu128", "2.0+cu124"),
        ("20250102", "20250101 1234567", "20250101"),
        ("1.0", "1.1", None),
        ("1234a56", "1.0", None),
        (COMMIT, "1.0", None),
    ],
)
def test_previous_version(version, known, previous):
    assert next(iter(predecessors(version, known.split())), None) == previous


@pytest.mark.parametrize(
    ("name", "version", "glob"),
    [
        (
            "demo-1-1-py3-none-musllinux_1_1_i686.whl",
            "1",
            "demo-*-1-py3-none-musllinux_1_1_i686.whl",
        ),
        ("demo-1.0.0-py3-none-any.whl", "1.0", "demo-*-py3-none-any.whl"),
        ("demo-1.0+cpu-py3-none-any.whl", "1.0", "demo-*+cpu-py3-none-any.whl"),
        ("demo-1.0rc1.tar.gz", "v1.0-rc1", "demo-*.tar.gz"),
        ("demo-3.12-python3.12.zip", "3.12", "demo-*-python3.12.zip"),
        ("demo-python-3.12-linux-3.12.1", "3.12", "demo-python-3.12-linux-3.12.1"),
        ("demo-linux-64.zip", "64", "demo-linux-64.zip"),
        ("demo-11.0.zip", "1.0", "demo-11.0.zip"),
        ("demo-1.0.7z", "1.0", "demo-*.7z"),
        ("v1.2.3/node-v1.2.3-win.zip", "1.2.3", "v*/node-v*-win.zip"),
        ("go1.22.0.linux-386.tar.gz", "1.22.0", "go*.linux-386.tar.gz"),
        ("boost_1_84_0.zip", "1.84.0", "boost_*.zip"),
        (f"demo-{COMMIT[:7]}-tests", COMMIT, "demo-*-tests"),
        ("notes[1]*-2.0", "2.0", "notes[[]1][*]-*"),
    ],
)
def test_without_version(name, version, glob):
    assert without_version(name, version) == glob


@settings(max_examples=500)
@given(st.text("ab1.0-/[]*?{v", max_size=16), st.sampled_from(["", ".whl", ".tar.gz"]), st.text())
def test_a_name_fits_its_own_glob_and_never_raises(stem, suffix, other_version):
    name = (stem + suffix).lstrip("./")
    for version in ("1", "1.0", other_version):
        assert matches(name, [without_version(name, version)])
    assert release_of(name) is None or suffix
