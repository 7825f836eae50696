import json
import subprocess
import sys

import pytest

from ledger.core.errors import NotThereError, UnreachableError
from ledger.core.meter import sha256_hex
from ledger.core.model import Claim, Release
from ledger.sources.logins import basic
from ledger.sources.protocol import Indexes
from ledger.sources.pypi.page import JSON_TYPE
from ledger.sources.resolve import open_source
from ledger.sources.versions import list_versions
from tests.support.archives import wheel_bytes
from tests.support.pypiserver import pypiserver
from tests.support.server import Answer, Server, redirect

WHEEL = "a_b-1.0-py3-none-any.whl"
SHA256 = sha256_hex(b"wheel")


def json_page(*files, **fields):
    files = [{"url": file["filename"], "hashes": {}, **file} for file in files]
    body = json.dumps({"meta": {"api-version": "1.4"}, "files": files, **fields})
    return Answer(body.encode(), headers={"Content-Type": JSON_TYPE})


def html_page(body):
    return Answer(body, headers={"Content-Type": "text/html; charset=utf-8"})


@pytest.fixture
def listing_of(hosted):
    def serve_and_list(page, version="1.0"):
        with Server(lambda incoming: page) as server:
            return hosted(f"pypi:A.B=={version}", python=server.url).list()

    return serve_and_list


def test_the_real_pypiserver(tmp_path, program, hosted, fetch):
    wheels = {
        f"a_b-{version}-py3-none-any.whl": wheel_bytes("a-b", version)
        for version in ("1.0", "1.0+cu12", "1.1")
    }
    for name, body in wheels.items():
        (tmp_path / name).write_bytes(body)
    with pypiserver(tmp_path, program("pypi-server")) as index:
        for name, body in wheels.items():
            offers = hosted(f"pypi:A.B=={name.split('-')[1]}", python=index).list().offers
            assert list(offers) == [name]
            assert offers[name].claim.digests == {"sha256": sha256_hex(body)}
            assert fetch(offers[name]).body == body
        with pytest.raises(NotThereError, match="no project other"):
            hosted("pypi:other==1.0", python=index).list()


def test_exactly_that_version_is_listed(listing_of):
    wanted = [WHEEL, "A.B-1.0.0.zip", "a-b-1.0.tar.bz2", "a_b-1.0-py2.7.egg", "a-b-1.0.win32.exe"]
    wanted += ["a_b-1.0-1-cp312-cp312-win32-x86_v3.whl", "a-b-1.0.linux-x86_64.tar.gz"]
    others = ["a-b-1.0-1.tar.gz", "a-b-1.0rc1.tar.gz", "a-b-c-1.0.tar.gz", "a_b-1.0.1.tar.gz"]
    others += ["a_b-1.0+cpu-py3-none-any.whl", f"{WHEEL}.metadata"]
    listing = listing_of(json_page(*({"filename": name} for name in wanted + others)))
    assert list(listing.offers) == sorted(wanted)


def test_the_release_is_spelt_as_its_files_spell_it(listing_of):
    assert listing_of(json_page({"filename": WHEEL}), "v1.0.0").release == Release("a-b", "1.0")


def test_json_claims_and_yanks(listing_of):
    listing = listing_of(
        json_page(
            {"filename": WHEEL, "size": 5, "hashes": {"SHA256": SHA256.upper()}, "yanked": "bug"},
            {"filename": "a_b-1.0.tar.gz", "yanked": True},
            {"filename": "a_b-1.0.zip", "yanked": False},
        )
    )
    assert [offer.claim for offer in listing.offers.values()] == [
        Claim(WHEEL, 5, {"sha256": SHA256}, details={"yanked": "bug"}),
        Claim("a_b-1.0.tar.gz", details={"yanked": "yes"}),
        Claim("a_b-1.0.zip"),
    ]
    assert listing.notes == ("the index has yanked 2 of 3 files: bug",)


def test_html_claims_and_yanks(listing_of):
    links = f'<a href="../">up</a><a href="{WHEEL}#sha256={SHA256}" data-yanked>a_b-1..&gt;</a>'
    links += '<a href="/get?id=1#egg=a-b">a_b-1.0.tar.gz</a>'
    assert [offer.claim for offer in listing_of(html_page(links.encode())).offers.values()] == [
        Claim(WHEEL, digests={"sha256": SHA256}, details={"yanked": "yes"}),
        Claim("a_b-1.0.tar.gz"),
    ]


def test_an_absent_version_names_the_nearest(listing_of):
    page = json_page(*({"filename": f"a_b-1.{minor}.tar.gz"} for minor in range(0, 30, 2)))
    with pytest.raises(NotThereError, match=r"nearest are 1\.6, 1\.8, 1\.10, 1\.12, 1\.14$"):
        listing_of(page, "1.11")


@pytest.mark.parametrize(
    ("page", "message"),
    [
        (json_page(**{"project-status": {"status": "quarantined"}}), "quarantined"),
        (html_page(b"<h1>Links for a-b</h1>"), "no version at all"),
    ],
)
def test_a_project_without_files_is_not_there(listing_of, page, message):
    with pytest.raises(NotThereError, match=message):
        listing_of(page)


@pytest.mark.parametrize(
    "page",
    [
        json_page({"filename": WHEEL}, meta={"api-version": "2.0"}),
        json_page({"filename": WHEEL, "hashes": {"sha256": "abc"}}),
        json_page({"filename": WHEEL, "size": -1}),
        json_page({"filename": WHEEL, "size": 1}, {"filename": WHEEL, "size": 2}),
        json_page({"filename": WHEEL, "url": "file:///a.whl"}),
        Answer(b"{}", headers={"Content-Type": JSON_TYPE}),
        Answer(b"", headers={"Content-Type": "image/png"}),
        Answer(status=406),
        html_page(b'<html><a href="/login">Sign in</a></html>'),
        html_page(b'<meta name="pypi:repository-version" content="2.0">'),
        html_page(b'<a href="http://[">a</a>'),
        html_page(f'<a href="{WHEEL}#sha256=">a</a>'.encode()),
        html_page([f'<html><a href="{WHEEL}">{WHEEL}</a><a hr'.encode()]),
    ],
)
def test_a_broken_page_is_unreachable(listing_of, page):
    with pytest.raises(UnreachableError):
        listing_of(page)


def test_the_password_follows_links_on_its_own_origin_only(hosted, fetch):
    def private(incoming):
        if incoming.headers["Authorization"] != basic("me", "p@ss"):
            return Answer(status=401)
        if incoming.path == "/simple/a-b/":
            return Answer(status=302, headers={"Location": "/moved/"})
        away = {"filename": "a_b-1.0.tar.gz", "url": f"{files.url}/x?sig=1"}
        near = {f"/moved/{WHEEL}": Answer(b"near"), "/moved/": json_page({"filename": WHEEL}, away)}
        return near[incoming.path]

    with Server(lambda incoming: Answer(b"away")) as files, Server(private) as server:
        index = server.url.replace("://", "://me:p%40ss@") + "/simple"
        source = hosted("pypi:a-b==1.0", python=index)
        assert source.label == f"pypi:a-b==1.0 at {server.url}/simple/"
        assert [fetch(offer).body for offer in source.list().offers.values()] == [b"near", b"away"]
        assert [(got.query, got.headers["Authorization"]) for got in files.requests] == [
            ({"sig": "1"}, None)
        ]
        with pytest.raises(UnreachableError, match=r"401.*password") as error:
            hosted("pypi:a-b==1.0", python=index.replace("p%40ss", "secret")).list()
        assert "secret" not in str(error.value)


def test_a_json_index_is_read_without_the_html_library():
    script = (
        "import sys; from ledger.sources.hosted import open_hosted;"
        "from ledger.sources.protocol import Indexes; from ledger.transfer.client import Http;"
        "listing = open_hosted('pypi:a-b==1.0', Http(), Indexes(sys.argv[1])).list();"
        "print(*listing.offers, 'pypi_simple' in sys.modules)"
    )
    with Server(lambda incoming: json_page({"filename": WHEEL})) as server:
        output = subprocess.check_output([sys.executable, "-c", script, server.url], text=True)
    assert output.split() == [WHEEL, "False"]


@pytest.mark.parametrize("form", ["json", "html", "unusual html"])
def test_every_file_is_in_one_version_of_one_reading(http, form):
    expected = {
        "1.0": ["A.B-1.0.0.zip", WHEEL],
        "1.0rc1": ["a-b-1.0-RC1.tar.gz"],
        "2004d~x": ["a-b-2004d~x.tar.gz"],
        "unversioned": ["a-b-{env:HOME}.zip", "a-b.zip", "notes.txt", "other-1.0.tar.gz"],
    }
    names = [name for names in expected.values() for name in names]
    links = "".join(f'<a href="{name}#sha256={SHA256}">{name}</a>' for name in names)
    page = html_page(
        f'<a href="../">up</a>{links}{"<script></script>" * (form != "html")}'.encode()
    )
    page = json_page(*({"filename": name} for name in names)) if form == "json" else page
    with Server(lambda incoming: page) as server:
        indexes = Indexes(server.url)
        found = {
            version: [*open_source(f"pypi:a-b=={version}", http, indexes).list().offers]
            for version in list_versions("pypi:A_B=={version}", http, indexes)
        }
    assert (found, len(server.requests)) == (expected, 1)


def test_old_binary_distributions_belong_to_their_version(listing_of):
    endings = [".win32.exe", ".win-amd64.exe", ".win32-py2.5.exe", ".win-amd64-py2.6.msi"]
    endings += [".macosx-10.6-universal.zip", ".freebsd-8.1-RELEASE-amd64.tar.gz"]
    endings += [".cygwin-1.7.9-i686.tar.gz", ".solaris-2.10-sun4u.tar.Z"]
    endings += ["-1.noarch.rpm", "-1.src.rpm", "-1.el6.x86_64.rpm", "-2.ppc64.rpm"]
    names = sorted(f"a-b-1.0{each}" for each in endings)
    assert list(listing_of(json_page(*({"filename": name} for name in names))).offers) == names


def test_a_file_of_an_unknown_kind_is_listed_though_its_link_has_no_digest(listing_of):
    files = ["a_b.pyz", "python-a-b_1.0-1_all.deb"]
    others = [WHEEL, f"{WHEEL}.asc", f"{WHEEL}.metadata", "../", "?C=N", "/terms.pdf", "a-b.html"]
    others += ["mailto:a-b@example.org", "https://git.example/a-b.git"]
    page = html_page("".join(f'<a href="{each}">link</a>' for each in files + others).encode())
    assert list(listing_of(page, "unversioned").offers) == files


def test_a_name_with_two_hashes_spoils_only_its_version(http):
    twins = [{"filename": WHEEL, "hashes": {"sha256": digit * 64}} for digit in "01"]
    with Server(lambda incoming: json_page(*twins, {"filename": "a_b-2.0.zip"})) as server:
        indexes = Indexes(server.url)
        assert list_versions("pypi:a-b=={version}", http, indexes) == ["1.0", "2.0"]
        assert open_source("pypi:a-b==2.0", http, indexes).list().offers
        with pytest.raises(UnreachableError, match="twice"):
            open_source("pypi:a-b==1.0", http, indexes).list()


def test_a_quarantined_project_has_no_versions(http):
    with Server(lambda incoming: json_page(**{"project-status": {"status": "quarantined"}})) as at:
        assert list_versions("pypi:a-b=={version}", http, Indexes(at.url)) == []


def test_upload_time_and_provenance(listing_of):
    time = "2026-01-02T03:04:05.123456Z"
    link = f'<a href="{WHEEL}" data-upload-time="{time}" data-provenance="/p">{WHEEL}</a>'
    stated = {"filename": WHEEL, "upload-time": time, "provenance": "/p"}
    for page in (html_page(link.encode()), json_page(stated)):
        offer = listing_of(page).offers[WHEEL]
        assert (offer.uploaded_at, offer.provenance.url[-2:]) == (time, "/p")


@pytest.mark.parametrize("bad", ["http://[", "file:///p", 7, {"url": "/p"}])
def test_bad_provenance_does_not_fail_the_listing(listing_of, bad):
    listing = listing_of(json_page({"filename": WHEEL, "provenance": bad, "upload-time": bad}))
    assert (listing.offers[WHEEL].provenance, listing.offers[WHEEL].uploaded_at) == (None, None)
    assert "provenance" in listing.notes[0]


def test_a_fallback_to_another_index_is_not_followed(tmp_path, program, hosted):
    with (
        Server(lambda incoming: json_page({"filename": WHEEL})) as other,
        pypiserver(tmp_path, program("pypi-server"), f"{other.url}/simple/") as index,
        pytest.raises(NotThereError, match="no project a-b, and redirects"),
    ):
        hosted("pypi:a-b==1.0", python=index).list()
    assert other.requests == []


@pytest.mark.parametrize("target", ["/new{path}", "/pages/a-b/index.json?sig=1"])
def test_an_index_may_move_or_keep_its_pages_elsewhere(hosted, target):
    with (
        Server(lambda incoming: json_page({"filename": WHEEL})) as other,
        Server(lambda incoming: redirect(other.url + target.format(path=incoming.path))) as index,
    ):
        assert WHEEL in hosted("pypi:a-b==1.0", python=index.url).list().offers
