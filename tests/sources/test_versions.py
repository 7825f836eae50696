"""Listing every version of a project, at each kind of host."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from ledger.core.errors import LedgerError, NotThereError, UnreachableError
from ledger.sources.protocol import Indexes
from ledger.sources.resolve import open_source
from ledger.sources.versions import list_versions, template_for_all
from tests.support.cargo import CargoIndex
from tests.support.commands import write_files
from tests.support.registry import docker_registry
from tests.support.server import Answer, Server


@pytest.fixture
def everything(http):
    """The offers of each listed version, asked for from several threads."""

    def offers(template, **indexes):
        def of(version):
            spec = template.replace("{version}", version)
            return open_source(spec, http, Indexes(**indexes)).list().offers

        versions = list_versions(template, http, Indexes(**indexes))
        with ThreadPoolExecutor(4) as pool:
            return dict(zip(versions, pool.map(of, versions), strict=True))

    return offers


@pytest.mark.parametrize(
    ("spec", "template"),
    [
        ("pypi:Demo_Pkg", "pypi:Demo_Pkg=={version}"),
        ("crate:serde_json", "crate:serde_json@{version}"),
        ("gh-release:o/r", "gh-release:o/r@{version}"),
        ("https://github.com/o/r", "gh-release:o/r@{version}"),
        ("https://github.com/o/r/releases/", "gh-release:o/r@{version}"),
        ("oci:localhost:5000/a/b", "oci:localhost:5000/a/b:{version}"),
        ("oci:{env:WHERE}/a", "oci:{env:WHERE}/a:{version}"),
        *((spec, None) for spec in ("pypi:a==1", "pypi:a>=1", "crate:a@1", "gh-release:o/r@v1")),
        *((spec, None) for spec in ("oci:localhost/a:1", "oci:a", "gh-run:o/r", "dist/", "")),
        ("https://example.org/o/r", None),
        ("https://github.com/o/r/releases/tag/v1", None),
    ],
)
def test_a_project_without_a_version(spec, template, monkeypatch):
    monkeypatch.setenv("WHERE", "localhost:5000")
    assert template_for_all(spec) == template


@pytest.mark.parametrize(
    "template",
    [
        "http://127.0.0.1:1/{version}/",
        "gentoo:http://127.0.0.1:1/{version}/",
        "gh-run:o/r/{version}",
        "oci:127.0.0.1:1/a-{version}:latest",
        "oci:127.0.0.1:1/a-{version}",
        "dist/*-{version}.whl",
        "dist/",
    ],
)
def test_some_sources_cannot_list_versions(http, template):
    assert list_versions(template, http, Indexes()) is None


def test_an_unknown_kind_is_wrong_usage(http):
    with pytest.raises(LedgerError, match="not a kind of source"):
        list_versions("pipy:a=={version}", http, Indexes())


def test_a_folder(everything, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SHELF", str(tmp_path / "host"))
    folders = ["1.10", "1.9", "latest", "0a1b2c3d", ".2.0", "demo-2.0/files", "demo-3.0/other"]
    write_files("host", {f"{name}/a": b"a" for name in [*folders, "demo-docs-1.0/files"]})
    assert [*everything("host/{version}/")][-2:] == ["1.9", "1.10"]
    assert not {"latest", "0a1b2c3d", ".2.0"} & {*everything("host/{version}/{name}")}
    for root in ("host", "{env:SHELF}"):
        found = everything(root + "/demo-{version}/files")
        assert {version: [*offers] for version, offers in found.items()} == {"2.0": ["a"]}
    with pytest.raises(UnreachableError, match="cannot list unmounted/"):
        everything("unmounted/{version}/")


def test_a_cargo_index_is_read_once(everything):
    with CargoIndex() as cargo:
        cargo.publish("serde_json", "1.10.0+zlib", b"b", yanked=True, pubtime="soon")
        cargo.publish("serde_json", "1.9.0", b"a", pubtime="2026-01-02T03:04:05Z")
        found = everything("crate:serde_json@{version}", crates=cargo.index)
        assert len(cargo.requests) == 2
        with pytest.raises(NotThereError):
            everything("crate:other@{version}", crates=cargo.index)
    assert [(v, e.uploaded_at, e.claim.details) for v in found for e in found[v].values()] == [
        ("1.9.0", "2026-01-02T03:04:05Z", {}),
        ("1.10.0+zlib", None, {"yanked": "yes"}),
    ]


def api_calls(github):
    return [each.path for each in github.requests if each.path.startswith("/repos/")]


def test_github_releases_cost_their_pages_and_no_more(github, everything, fetch, http):
    tags = ["v1.0", "v1.1", "pkg-v2.0", "nightly", "vendor-3", "latest-py3", "v1"]
    for tag in tags:
        github.add_release("o/r", tag, {"a.zip": tag.encode()})
    github.add_release("o/r", "v9.0", draft=True)
    github.page_size = 4
    found = everything("gh-release:o/r@v{version}")
    assert [*found] == ["1", "1.0", "1.1"]
    assert [*everything("gh-release:o/r@pkg-v{version}")] == ["2.0"]
    assert [*everything(f"{github.api.url}/o/r/releases/tag/pkg-v{{version}}")] == ["2.0"]
    assert {*everything("gh-release:o/r@{version}")} == {*tags} - {"nightly", "latest-py3"}
    offer = found["1.1"]["a.zip"]
    assert (fetch(offer).body, offer.uploaded_at) == (b"v1.1", "2026-03-01T12:00:00Z")
    assert github.requests[-1].headers["Authorization"] is None
    assert api_calls(github) == ["/repos/o/r/releases"] * 2 + ["/repos/o/r"]


def test_assets_that_may_be_cut_off_are_asked_for(github, everything):
    for count in (29, 30, 45):
        github.add_release("o/r", f"v{count}", {f"{n}.zip": b"" for n in range(count)})
    assert [*map(len, everything("gh-release:o/r@v{version}").values())] == [29, 30, 45]
    assert sum(path.endswith("/assets") for path in api_calls(github)) == 2


def test_private_assets_still_come_through_the_api(github, everything, fetch):
    github.add_release("o/r", "v1.0", {"a.zip": b"a"})
    github.private.add("o/r")
    assert fetch(everything("gh-release:o/r@v{version}")["1.0"]["a.zip"]).body == b"a"


def test_a_hidden_repository_or_a_lost_page_is_unreachable(github, everything):
    with pytest.raises(UnreachableError, match="private or misspelt"):
        everything("gh-release:o/hidden@v{version}")
    for tag in ("v1.0", "v2.0"):
        github.add_release("o/r", tag)
    github.page_size = 1
    github.intercept = lambda incoming: Answer(status=404) if "page" in incoming.query else None
    with pytest.raises(UnreachableError, match="page 2"):
        everything("gh-release:o/r@v{version}")


def test_the_tags_of_the_real_registry(everything, tmp_path, program):
    kept = ["1.2.3", "1.2.3-slim", "2.0"]
    moving = ["latest", "1", "1.2", "1.2-slim", "nightly-20260101", "sha-0a1b2c3", "0a1b2c3d"]
    with docker_registry(tmp_path, program("docker-registry")) as registry:
        for tag in [*kept, *moving, f"sha256-{'ab' * 32}.sig"]:
            registry.push_image("team/demo", tag, ["linux/amd64"])
        image = f"oci:{registry.host}/team/demo"
        assert sorted(everything(template_for_all(image))) == kept
        assert [*everything(image + ":{version}-slim")] == ["1.2.3"]
        with pytest.raises(NotThereError, match="has no"):
            everything(image + "-other:{version}")


@pytest.mark.parametrize("manner", ["link", "last", "loop", "lost"])
def test_pages_of_tags(http, manner):
    tags = [f"1.0.{number}" for number in range(1500)]

    def answer(incoming):
        start = tags.index(incoming.query["last"]) + 1 if "last" in incoming.query else 0
        part = tags[start : start + (1000 if manner == "last" else 400)]
        last = tags[0] if manner == "loop" else part[-1]
        is_linked = manner != "last" and last != tags[-1]
        link = {"Link": f'</v2/a/tags/list?last={last}>; rel="next"'} if is_linked else {}
        status = 404 if start and manner == "lost" else 200
        return Answer(json.dumps({"tags": part}).encode(), status, link)

    with Server(answer) as server:
        template = f"oci:{server.url}/a:{{version}}"
        if manner in ("link", "last"):
            assert list_versions(template, http, Indexes()) == tags
        else:
            with pytest.raises(UnreachableError):
                list_versions(template, http, Indexes())
