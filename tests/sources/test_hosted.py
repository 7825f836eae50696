"""Spelling sources. Nothing here is given an HTTP client, so nothing can make a request."""

import subprocess
import sys

import pytest
from pypi_simple import PYPI_SIMPLE_ENDPOINT

from ledger.core.errors import LedgerError, UnreachableError
from ledger.sources.cargo import DEFAULT_CRATE_INDEX
from ledger.sources.github.api import api_url
from ledger.sources.hosted import open_hosted
from ledger.sources.indexes import remembered_indexes
from ledger.sources.protocol import Indexes
from ledger.sources.replies import resolve_link

DIGEST = "sha256:" + "ab" * 32


def opened(spec, indexes=None):
    return open_hosted(spec, None, indexes or Indexes())


@pytest.mark.parametrize(
    ("written", "spec"),
    [
        ("pypi:Demo_Pkg == 1.0+cu12", "pypi:demo-pkg==1.0+cu12"),
        ("gh-run:octo/demo/7", "gh-run:octo/demo/7"),
        ("https://github.com/octo/demo/actions/runs/7", "gh-run:octo/demo/7"),
        ("https://github.com/octo/demo/actions/runs/7/attempts/2#top", "gh-run:octo/demo/7"),
        ("https://github.com/octo/demo/actions/runs/7/job/9?pr=1", "gh-run:octo/demo/7"),
        ("gh-release:octo/.demo@a/b@1", "gh-release:octo/.demo@a/b@1"),
        ("https://github.com/octo/demo/releases/tag/a%2Fv1%2B2/", "gh-release:octo/demo@a/v1+2"),
        ("crate:Demo_rs@1.0.0-rc.1+x", "crate:Demo_rs@1.0.0-rc.1+x"),
        ("oci:R.example.org/a/b:V1", "oci:r.example.org/a/b:V1"),
        (f"oci:http://[::1]:5000/a@{DIGEST}", f"oci:[::1]:5000/a@{DIGEST}"),
        (f"oci:https://localhost/a:1@{DIGEST}", f"oci:https://localhost/a:1@{DIGEST}"),
        ("gentoo:https://me:secret@example.org/g/distfiles?k=v", "gentoo:https://example.org/g/"),
    ],
)
def test_a_spec_has_one_spelling_that_reopens_it(written, spec):
    source = opened(written)
    assert (source.spec, source.label, source.index) == (spec, spec, None)
    assert opened(spec).spec == spec


@pytest.mark.parametrize(
    "spec",
    [
        "dist",
        "pypi",
        r"C:\dist\*.whl",
        "https://example.org/octo/demo/actions/runs/7",
        "https://github.com/octo/demo/releases/download/v1/demo.whl",
        "https://github.com/octo/demo/releases/download/v1/",
    ],
)
def test_other_specs_are_left_alone(spec):
    assert opened(spec) is None


@pytest.mark.parametrize(
    ("spec", "syntax"),
    [
        ("pypi:demo", "NAME==VERSION"),
        ("pypi:demo==1.*", "NAME==VERSION"),
        ("gh-run:octo/demo", "OWNER/REPO/ID"),
        ("gh-run:octo/../7", "OWNER/REPO/ID"),
        ("gh-release:octo/demo", "OWNER/REPO@TAG"),
        ("gh-release:octo/demo@..", "OWNER/REPO@TAG"),
        ("crate:demo", "NAME@VERSION"),
        ("oci:team/demo:1", "REGISTRY/REPO:TAG"),
        ("oci:example.org/demo", "REGISTRY/REPO:TAG"),
        ("oci:me:secret@example.org/demo:1", "REGISTRY/REPO:TAG"),
        ("oci:http://example.org/demo:1", "loopback only"),
        ("gentoo:ftp://me:secret@example.org", "MIRROR_URL"),
    ],
)
def test_a_malformed_spec_is_shown_the_syntax(spec, syntax):
    with pytest.raises(LedgerError, match=syntax) as error:
        opened(spec)
    assert error.value.code is None
    assert "secret" not in str(error.value)


def test_a_local_path_loads_no_source():
    script = (
        "import sys; from ledger.sources.hosted import open_hosted;"
        "open_hosted('dist', None, None);"
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "ledger.sources.hosted" in loaded
    assert not {"httpx", "pypi_simple", "ledger.sources.github.api"} & set(loaded)


def test_enterprise_server_has_its_own_pages(monkeypatch):
    monkeypatch.setenv("GITHUB_SERVER_URL", "https://git.example.org")
    assert api_url() == "https://git.example.org/api/v3"
    assert opened("https://git.example.org/a/b/actions/runs/7").spec == "gh-run:a/b/7"
    with pytest.raises(LedgerError, match="Unset GITHUB_API_URL"):
        opened("https://github.com/a/b/actions/runs/7")


def test_a_damaged_token_is_not_shown(monkeypatch):
    monkeypatch.setenv("GH_TOKEN", "secret\nmore")
    with pytest.raises(LedgerError, match="GH_TOKEN") as error:
        opened("gh-run:a/b/7")
    assert "secret" not in str(error.value)


def test_the_index_comes_from_the_flag_then_pip_then_uv(monkeypatch):
    for name in ("UV_INDEX_URL", "UV_DEFAULT_INDEX", "PIP_INDEX_URL"):
        label = "corp=" if name == "UV_DEFAULT_INDEX" else ""
        monkeypatch.setenv(name, f"{label}https://me:secret@example.org/{name}")
        assert opened("pypi:a==1").label == f"pypi:a==1 at https://example.org/{name}/"
    flag = Indexes(python="https://example.org/flag")
    assert opened("pypi:a==1", flag).index == "https://example.org/flag/"


def test_naming_the_default_index_changes_nothing():
    named = Indexes(PYPI_SIMPLE_ENDPOINT.rstrip("/"), f"sparse+{DEFAULT_CRATE_INDEX}")
    assert opened("pypi:a==1", named).index is None
    assert opened("crate:a@1.0.0", named).index is None


def test_an_index_must_be_a_url():
    with pytest.raises(LedgerError, match="--index-url"):
        opened("pypi:a==1", Indexes(python="example.org/simple"))


def test_a_stored_default_index_wins_over_flags_and_variables(monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", "https://example.org/other/")
    flags = Indexes("https://example.org/a", "https://example.org/b")
    assert remembered_indexes(None, flags) == Indexes(flags.python, flags.crates, npm="")
    indexes = remembered_indexes(None, Indexes())
    assert opened("pypi:a==1", indexes).index is None
    assert opened("crate:a@1.0.0", indexes).index is None


def test_a_stored_index_takes_its_own_password_only(monkeypatch):
    stored = "https://example.org/simple/"
    given = Indexes("https://me:wrong@example.org/other", "sparse+https://me:c@example.org/simple")
    assert remembered_indexes(stored, given) == Indexes(stored, given.crates, stored)
    monkeypatch.setenv("PIP_INDEX_URL", "http://[broken")
    monkeypatch.setenv("UV_INDEX_URL", "https://me:right@EXAMPLE.org/simple")
    assert remembered_indexes(stored, given).python == "https://me:right@EXAMPLE.org/simple"


@pytest.mark.parametrize("link", ["http://example.org/a?sig=secret", "file:///a", "http://[x"])
def test_a_secure_page_links_to_https_only(link):
    with pytest.raises(UnreachableError) as error:
        resolve_link("https://example.org/simple/a/", link, "the page")
    assert "secret" not in str(error.value)
