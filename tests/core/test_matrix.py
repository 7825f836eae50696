from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ledger.core.errors import LedgerError
from ledger.core.matrix.cells import expand, fill
from ledger.core.names import globs
from ledger.core.names.globs import matches
from ledger.core.names.variants import variant_of
from ledger.core.plan import Block
from ledger.core.settings.load import load_settings

EXAMPLE = Path(__file__).parents[2] / "data/cuda-bindings"
RELEASES = {"12.9.8": 18, "13.3.0": 18, "13.4.1": 23}
LINUX = {"os": ("linux",)}


def named(*names):
    return [(name, variant_of(name)) for name in names]


@pytest.mark.parametrize("version", RELEASES)
def test_a_real_release_passes_and_each_lost_wheel_empties_its_own_cell(version):
    blocks = load_settings(EXAMPLE / "ledger.toml").project("cuda_bindings").expect
    wheels = named(*(EXAMPLE / f"cuda-bindings-{version}.txt").read_text().split())
    cells = expand(blocks, version, {})
    whole = fill(cells, wheels)
    assert [len(names) for names in whole.filled] == [1] * RELEASES[version]
    assert whole.unexpected == []
    for lost in wheels:
        filled = fill(cells, [wheel for wheel in wheels if wheel != lost]).filled
        empty = [cell for cell, names in zip(cells, filled, strict=True) if not names]
        assert empty == [{axis: lost[1][axis] for axis in ("os", "arch", "python")}]


@pytest.mark.parametrize("version", RELEASES)
def test_the_example_holds_the_published_names(corpus, version):
    name = f"cuda-bindings-{version}.txt"
    assert (EXAMPLE / name).read_text().split() == (corpus / "matrix" / name).read_text().split()


@pytest.mark.parametrize(
    ("condition", "version", "holds"),
    [
        (">=13.4", "13.4.0b1", True),
        (">=13.4", "13.3.9", False),
        ("<13.4", "13.4.0.dev1", False),
        ("==13.*", "v13.1+cpu", True),
        (">=0.21", "0.21.0-nightly.2", True),
        ("13.4", "13.4.0", True),
        ("13.4.0b1", "13.4.0", False),
        ("nightly", "nightly", True),
    ],
)
def test_conditions_on_the_version(condition, version, holds):
    assert bool(expand([Block(LINUX, {"version": (condition,)})], version, {})) is holds


def test_conditions_on_own_axes_and_variables():
    when = {"python": (">=3.11",), "channel": ("beta", "nightly")}
    block = Block({"python": ("3.9+", "3.10", "pypy3.11", "3.14t")}, when)
    assert expand([block], "1", {"channel": "beta"}) == [
        {"python": "pypy3.11"},
        {"python": "3.14t"},
    ]
    assert expand([block], "1", {"channel": "stable"}) == []


def test_a_false_condition_does_not_hide_an_unknown_variable():
    block = Block(LINUX, {"version": (">=9",), "chanel": ("beta",)})
    with pytest.raises(LedgerError, match=r"when\.chanel.*Did you mean channel"):
        expand([block], "1", {"channel": "beta"})


@pytest.mark.parametrize("version", ["nightly", "788bbad1ae8a", "1234567", "1234a56"])
def test_a_version_that_cannot_be_compared_is_an_error(version):
    with pytest.raises(LedgerError, match="no version number"):
        expand([Block(LINUX, {"os": ("macos",), "version": (">=1",)})], version, {})


def test_cells_are_distinct_and_names_take_the_version():
    blocks = [Block(LINUX), Block({"os": ("linux", "linux")}), Block({"name": ("a-{version}",)})]
    assert expand(blocks, "1[2]", {}) == [{"os": "linux"}, {"name": "a-1[[]2]"}]


def test_a_huge_matrix_is_refused_before_it_is_built():
    block = Block(dict.fromkeys("abcdef", tuple(map(str, range(100)))))
    with pytest.raises(LedgerError, match="1,000,000,000,000 cells"):
        expand([block], "1", {})


@pytest.mark.parametrize("tags", ["py3-none", "cp39-abi3", "cp314-cp314t"])
def test_values_match_exactly(tags):
    name = f"demo-1-{tags}-win32.whl"
    filling = fill([{"python": "3.14"}], named(name))
    assert (filling.filled, filling.unexpected) == ([[]], [name])


def test_musl_fills_only_a_cell_that_says_so():
    cells = [{"os": "linux"}, {"name": "*"}, {"libc": "musl"}]
    assert fill(cells, named("tool-linux-musl")).filled == [[], [], ["tool-linux-musl"]]


def test_a_checksum_file_is_tolerated_but_does_not_stand_in_for_its_artifact():
    checksum = "tool-linux-amd64.tar.gz.sha256"
    filling = fill([{"os": "linux"}], named(checksum))
    assert (filling.filled, filling.unexpected) == ([[]], [])
    assert fill([{"os": "linux", "name": "*.sha256"}], named(checksum)).filled == [[checksum]]


@pytest.mark.parametrize(
    "glob", ["Demo-Tool-1.1.tar.gz", "Demo.Tool-*.tar.gz", "Demo-Tool-[0-9]*.tar.gz"]
)
def test_an_sdist_fills_its_cell_in_any_spelling_of_the_project(glob):
    filling = fill([{"name": glob}], named("demo_tool-1.1.tar.gz"), "demo-tool")
    assert (filling.filled, filling.unexpected) == ([["demo_tool-1.1.tar.gz"]], [])
    assert fill([{"name": glob}], named("demotool-1.1.tar.gz")).filled == [[]]


def test_a_spelling_does_not_stand_in_for_another_that_has_its_own_cell():
    cells = [{"name": "Demo-1.0.tar.gz"}, {"name": "demo-1.0.tar.gz"}]
    assert fill(cells, named("demo-1.0.tar.gz")).filled == [[], ["demo-1.0.tar.gz"]]


def test_a_build_beside_the_sdist_is_no_other_project():
    artifacts = named("demo-1.0.tar.gz", "demo-macos-1.0.tar.gz")
    assert fill([{"os": "macos"}], artifacts, "demo").filled == [["demo-macos-1.0.tar.gz"]]


@settings(max_examples=1000)
@given(st.lists(st.text("ab-/[]", max_size=5), unique=True), st.text("ab-/**?[]!", max_size=6))
def test_the_index_finds_what_matches_finds(names, glob):
    [found] = fill([{"name": glob}], [(name, {}) for name in names]).filled
    assert found == [name for name in names if matches(name, [glob])]


@pytest.mark.parametrize("glob", ["part-{}-*.bin", "*-{}-1.0.bin", "part-{}-{{version}}.bin"])
def test_a_thousand_globs_are_not_each_tried_on_every_name(glob, monkeypatch):
    artifacts = [(f"part-{number}-1.0.bin", {}) for number in range(1000)]
    cells = [{"name": glob.format(number)} for number in range(1000)]
    tried, fits = [], globs.fits
    monkeypatch.setattr(globs, "fits", lambda *pair: tried.append(pair) or fits(*pair))
    assert fill(cells, artifacts).filled == [[name] for name, _ in artifacts]
    assert 1000 <= len(tried) < 5000
