import re
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ledger.core.artifacts import unify
from ledger.core.entries import Record
from ledger.core.matrix.cells import expand, fill
from ledger.core.names.variants import variant_of
from ledger.core.settings.load import load_settings
from ledger.core.settings.starter import cells_of, project_table, starter_toml
from ledger.core.traits import Package, Traits

EXAMPLE = Path(__file__).parents[2] / "data/cuda-bindings"
FILES = [
    "demo-VERSION.tar.gz",
    "demo-docs-VERSION.tar.gz",
    "demo-VERSION-linux.tar.gz",
    "demo-VERSION-linux-amd64.tar.gz",
    "demo-VERSION-linux-amd64.tar.gz.sig",
    "demo-VERSION-linux-amd64-musl.tar.gz",
    "demo_VERSION_amd64.deb",
    "demo-VERSION-py3-none-any.whl",
    "demo-VERSION-1-py3-none-any.whl",
    "demo-VERSION-cp312-cp312-manylinux_2_17_x86_64.whl",
    "demo-VERSION-cp312-cp312-manylinux_2_28_x86_64.whl",
    "demo-VERSION-cp312-cp312-win_amd64.whl",
    "demo-VERSION-cp313-cp313-win_arm64.whl",
    "helper-VERSION-cp312-cp312-win_amd64.whl",
    "helper-VERSION-cp312-cp312-musllinux_1_2_x86_64.whl",
    "demo-VERSION",
    "README",
    "docs/README",
    'notes [VERSION] "*".txt',
]


def release(files, version):
    names = [file.replace("VERSION", version) for file in files]
    return [(name, variant_of(name)) for name in names]


def starter_text(project, version, artifacts):
    return starter_toml([project_table(project, version, artifacts)] if project else [])


def loaded(text):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "ledger.toml")
        path.write_bytes(text.encode())
        return load_settings(path)


def assert_one_cell_each(cells, artifacts):
    filling = fill(cells, artifacts, "demo")
    assert sorted(filling.filled) == sorted([name] for name, _ in artifacts)
    assert filling.unexpected == []


@settings(max_examples=200)
@given(
    st.lists(st.sampled_from(FILES), unique=True, min_size=1),
    st.permutations(["1.0", "2", "3.12", "13.4.0rc1"]),
)
def test_a_starter_passes_this_version_and_the_next(files, versions):
    first = release(files, versions[0])
    blocks = loaded(starter_text("demo", versions[0], first)).project("demo").expect
    for version in versions[:2]:
        assert_one_cell_each(cells_of("demo", versions[0], first), release(files, version))
        assert_one_cell_each(expand(blocks, version, {}), release(files, version))


@settings(max_examples=300)
@given(
    st.dictionaries(
        st.text(min_size=1, max_size=6).filter(str.strip) | st.just("{version}"),
        st.dictionaries(
            st.sampled_from(["os", "arch", "name", "when", "pyhton", "a.b", '"']),
            st.sampled_from(["linux", "amd64", ">1", "", "\x7f\\\n😀"]),
        ),
        max_size=6,
    )
)
def test_any_names_and_labels_survive_the_round_trip(variants):
    artifacts = list(variants.items())
    blocks = loaded(starter_text("@a/b", "1", artifacts)).project("@a/b").expect
    assert_one_cell_each(expand(blocks, "1", {}), artifacts)


@pytest.mark.parametrize(("version", "count"), [("13.3.0", 2), ("13.4.1", 3)])
def test_a_real_release_takes_few_blocks_and_no_names(version, count):
    wheels = release((EXAMPLE / f"cuda-bindings-{version}.txt").read_text().split(), version)
    blocks = loaded(starter_text("cuda-bindings", version, wheels)).project("cuda-bindings").expect
    assert len(blocks) == count
    assert not any("name" in block.axes for block in blocks)
    assert_one_cell_each(expand(blocks, version, {}), wheels)


def test_a_new_archive_does_not_stand_in_for_a_lost_sdist():
    cells = cells_of("demo", "1.0", release(["demo-VERSION.tar.gz"], "1.0"))
    assert fill(cells, release(["demo-VERSION-linux-amd64.tar.gz"], "1.1")).filled == [[]]


def test_the_template_loads_as_it_is_and_with_its_examples_switched_on():
    template = starter_text(None, None, [])
    assert loaded(template).projects == ()
    switched_on = loaded(re.sub(r"(?m)^# (?=\[|\w+ =)", "", template))
    assert len(switched_on.project("demo").expect) == 2
    assert [location.name for location in switched_on.locations_for("demo")] == ["github"]


def test_a_conda_cell_has_a_glob_for_the_hash_and_the_build_number():
    files = [
        "linux-64/demo-VERSION-py312h7864ebf_0.conda",
        "demo-VERSION-cp312-cp312-linux_x86_64.whl",
    ]
    cells = cells_of("demo", "1.0", release(files, "1.0"))
    assert cells[0]["name"] == "linux-64/demo-{version}-py312*.conda"


@pytest.mark.parametrize(
    ("kinds", "suggested"),
    [
        ({"a-1-py3-none-any.whl": "", "a-1.tar.gz": "sdist"}, {"pypi": ("*.tar.gz", "*.whl")}),
        ({"noarch/a-1-0.tar.bz2": "", "noarch/a-1-0.tar.bz2.sig": ""}, {"conda": ("*.tar.bz2",)}),
        ({"a-1.0.0.tgz": "npm", "a.zip": ""}, {"npm": ("*.tgz",), "gh-release": ("*.zip",)}),
        ({"a-1.0.0.tgz": ""}, {"gh-release": ("*.zip",)}),
    ],
)
def test_the_suggested_locations_fit_the_files(kinds, suggested):
    artifacts = unify(
        Record(
            project="a",
            version="1",
            name=name,
            size=1,
            digests={"sha256": "0" * 64},
            measured=True,
            traits=Traits(format="gzip", package=Package(kind, "a", "1")) if kind else None,
        )
        for name, kind in kinds.items()
    )
    switched_on = loaded(re.sub(r"(?m)^# (?=\[|\w+ =)", "", starter_toml((), artifacts)))
    assert {e.source.partition(":")[0]: e.include for e in switched_on.locations} == suggested
