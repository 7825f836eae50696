import pytest

from ledger.core.errors import NotThereError, UnreachableError
from ledger.core.meter import sha256_hex
from ledger.core.model import Claim, Release
from ledger.sources.logins import basic
from tests.support.server import Answer

FILES = {"a+cu12.whl": b"wheel", "b.tar.gz": b"sdist", "c.txt": b"text"}


@pytest.fixture
def release(github):
    return github.add_release("octo/Demo_Pkg", "v1.0", FILES)


def bodies(listing, fetch):
    return {name: fetch(offer).body for name, offer in listing.offers.items()}


def test_a_private_release_is_read_page_by_page(github, release, hosted, fetch):
    github.private.add(release.repository)
    github.page_size = 2
    listing = hosted(release.spec).list()
    assert (listing.release, listing.build) == (Release("demo-pkg", "1.0"), None)
    assert listing.offers["c.txt"].claim == Claim("c.txt", 4, {"sha256": sha256_hex(b"text")})
    assert bodies(listing, fetch) == FILES


def test_assets_beyond_those_embedded_are_found(release, hosted):
    for number in range(150):
        release.add(f"{number}.zip", b"old", digest=None)
    offers = hosted(release.spec).list().offers
    assert len(offers) == 153
    assert offers["149.zip"].claim == Claim("149.zip", 3)


@pytest.mark.parametrize(("tag", "version"), [("v2", "2"), ("vega", "vega"), ("a/v1#2", "a/v1#2")])
def test_the_version_is_the_tag_less_its_v(github, hosted, tag, version):
    assert hosted(github.add_release("octo/demo", tag).spec).list().release.version == version


def test_public_downloads_cost_no_api_requests(github, release, hosted, fetch, monkeypatch):
    monkeypatch.delenv("GH_TOKEN")
    assert bodies(hosted(release.spec).list(), fetch) == FILES
    assert sum(request.path.startswith("/repos/") for request in github.requests) == 2


def test_a_login_in_netrc_counts_as_a_token(release, hosted, netrc, github, monkeypatch):
    monkeypatch.delenv("GH_TOKEN")
    netrc("me", "token")
    github.intercept = lambda incoming: Answer(status=401)
    with pytest.raises(UnreachableError, match="is valid"):
        hosted(release.spec).list()
    assert github.requests[0].headers["Authorization"] == basic("me", "token")


def test_a_draft_is_found_by_tag_or_browser_url(github, hosted, fetch, monkeypatch):
    draft = github.add_release("octo/demo", "v2.0", FILES, draft=True)
    github.add_release("octo/demo", "v1.0")
    github.page_size = 1
    for spec in (draft.spec, f"{github.api.url}/octo/demo/releases/tag/untagged-{draft.id}"):
        listing = hosted(spec).list()
        assert (listing.release.version, bodies(listing, fetch)) == ("2.0", FILES)
        assert "draft" in listing.notes[0]
    monkeypatch.delenv("GH_TOKEN")
    with pytest.raises(NotThereError, match="draft, set GH_TOKEN"):
        hosted(draft.spec).list()


def test_an_absent_release_differs_from_a_hidden_one(github, release, hosted, monkeypatch):
    github.private.add(release.repository)
    with pytest.raises(NotThereError, match="no release with the tag v9"):
        hosted(f"gh-release:{release.repository}@v9").list()
    monkeypatch.delenv("GH_TOKEN")
    with pytest.raises(UnreachableError, match=r"GH_TOKEN.*contents: read"):
        hosted(release.spec).list()


def test_a_failed_upload_is_not_there(release, hosted, fetch):
    release.add("d.whl", b"", state="starter", digest=None)
    release.add("c.txt", b"", state="open")
    offers = hosted(release.spec).list().offers
    assert offers["d.whl"].claim == Claim("d.whl")
    with pytest.raises(NotThereError, match=r"upload of d\.whl failed"):
        fetch(offers["d.whl"])
    assert fetch(offers["c.txt"]).body == b"text"


def test_a_short_list_is_not_a_smaller_release(github, release, hosted):
    github.withheld = 1
    with pytest.raises(UnreachableError, match=r"lacks c\.txt"):
        hosted(release.spec).list()


def test_a_malformed_digest_is_not_dropped(release, hosted):
    release["c.txt"].digest = "ab" * 32
    with pytest.raises(UnreachableError, match="not a digest"):
        hosted(release.spec).list()


def test_a_listing_lasts_until_it_is_forgotten(release, hosted, http):
    source = hosted(release.spec)
    assert "c.txt" in source.list().offers
    release.remove("c.txt")
    assert "c.txt" in source.list().offers
    http.forget()
    source.list()
    assert source.locate("c.txt") is None


def test_the_documented_replies_are_understood(github, hosted, corpus):
    def documented(incoming):
        name = "list-assets" if incoming.path.endswith("/assets") else "get-release-by-tag"
        return Answer((corpus / f"github/openapi-{name}.json").read_bytes())

    github.intercept = documented
    listing = hosted("gh-release:octocat/Hello-World@v1.0.0").list()
    assert listing.release == Release("hello-world", "1.0.0")
    assert listing.offers["example.zip"].claim.size == 1024
