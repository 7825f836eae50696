import json

import pytest

from ledger.core.errors import ExpiredError, NotThereError, UnreachableError
from ledger.core.meter import sha256_hex
from ledger.core.model import Build, Claim, Release
from tests.support.archives import wheel_bytes, zip_bytes
from tests.support.github import COMMIT, GitHub
from tests.support.server import Answer


@pytest.fixture
def run(github):
    run = github.add_run("Octo/demo", 7, attempt=2)
    for name in "abcde":
        run.add(name, zip_bytes({name: b"content"}))
    return run


def answer_lists_with(github, answer):
    github.intercept = lambda incoming: answer if incoming.path.endswith("/artifacts") else None


def test_a_run_names_its_release_build_and_claims(run, hosted, fetch):
    source = hosted(run.spec)
    listing = source.list()
    assert listing.release == Release("octo/demo", COMMIT)
    assert listing.build == Build(
        system="github-actions", repository="Octo/demo", commit=COMMIT, run="7", attempt=2
    )
    assert listing.notes == ()
    body = run["a"].body
    assert source.locate("a").claim == Claim("a", len(body), {"sha256": sha256_hex(body)})
    assert fetch(source.locate("a")).body == body
    assert source.locate("z") is None


@pytest.mark.parametrize("limit", [{"status": 429}, {"status": 403, "primary": True}])
def test_a_real_run_is_listed_whole_through_a_rate_limit(github, hosted, corpus, notices, limit):
    page = json.loads((corpus / "actions/run-page.txt.expected.json").read_text())
    run = github.add_run("octo/demo", 7)
    for artifact in page:
        run.add(artifact["name"], b"zip")
    github.rate_limit(after=2, **limit)
    assert list(hosted(run.spec).list().offers) == sorted(artifact["name"] for artifact in page)
    assert len(page) == 104
    assert "rate limit" in notices[0]


def test_the_documented_replies_are_understood(github, hosted, corpus):
    def documented(incoming):
        name = "list-run-artifacts" if incoming.path.endswith("/artifacts") else "get-run"
        return Answer((corpus / f"github/openapi-{name}.json").read_bytes())

    github.intercept = documented
    listing = hosted("gh-run:octo-org/octo-repo/30433642").list()
    assert [offer.claim.size for offer in listing.offers.values()] == [556, 453]
    assert "has not finished (queued)" in listing.notes[0]


def test_enterprise_server_by_browser_url(hosted, fetch, monkeypatch):
    with GitHub(prefix="/api/v3") as github:
        monkeypatch.setenv("GITHUB_API_URL", github.url + "/")
        monkeypatch.setenv("GITHUB_TOKEN", github.token)
        github.add_run("octo/demo", 7).add("old", b"zip", digest=None)
        offer = hosted(f"{github.api.url}/octo/demo/actions/runs/7").list().offers["old"]
        assert offer.claim == Claim("old")
        assert fetch(offer).body == b"zip"


def test_a_short_list_is_not_a_smaller_release(github, run, hosted):
    github.withheld = 1
    with pytest.raises(UnreachableError, match="counts 5, yet holds 4"):
        hosted(run.spec).list()


@pytest.mark.parametrize("change", [lambda run: run.add("f", b""), lambda run: run.remove("e")])
def test_pages_that_shift_are_not_believed(github, run, hosted, change):
    def shift(incoming):
        if incoming.query.get("page") == "2":
            change(run)

    github.page_size, github.intercept = 3, shift
    with pytest.raises(UnreachableError, match="yet holds"):
        hosted(run.spec).list()


@pytest.mark.parametrize(
    "answer",
    [
        Answer(b"<html>"),
        Answer(b"{}"),
        Answer(b"gone", 404),
        Answer(b'{"total_count": 1, "artifacts": [{"id": 1}]}'),
        Answer(b'{"total_count": 0, "artifacts": [{"id": 1, "name": "a"}]}'),
        Answer(b'{"total_count": 1, "artifacts": [{"id": 1, "name": "a\\u0000"}]}'),
        Answer(b'{"total_count": 1, "artifacts": [{"id": 1, "name": "a", "digest": "sha256:0"}]}'),
        Answer(b'{"total_count": 0, "artifacts": []}', headers={"Link": '<?p=2>; rel="next"'}),
    ],
)
def test_a_broken_list_is_unreachable(github, run, hosted, answer):
    answer_lists_with(github, answer)
    with pytest.raises(UnreachableError):
        hosted(run.spec).list()


def test_endless_pages_end(github, run, hosted):
    def endless(incoming):
        link = {"Link": f'<?page={len(github.requests)}>; rel="next"'}
        page = Answer(b'{"total_count": 0, "artifacts": []}', headers=link)
        return page if incoming.path.endswith("/artifacts") else None

    github.intercept = endless
    with pytest.raises(UnreachableError, match="over 200"):
        hosted(run.spec).list()


def test_the_token_stays_at_its_origin(github, run, hosted, fetch):
    github.page_size, github.foreign_links = 2, True
    offers = hosted(run.spec).list().offers
    assert [fetch(offer).body for offer in offers.values()] == [run[name].body for name in "abcde"]
    assert [request.headers["Authorization"] for request in github.storage.requests] == [None] * 7


def test_a_stale_signature_is_renewed(github, run, hosted, fetch):
    github.stale_signatures = 1
    assert fetch(hosted(run.spec).list().offers["a"]).body == run["a"].body
    assert len({request.query["sig"] for request in github.storage.requests}) == 2


def test_the_newest_of_two_uploads_wins(run, hosted, fetch):
    run.add("a", b"again")
    run.conclusion = "failure"
    listing = hosted(f"{run.spec}/attempts/1").list()
    assert fetch(listing.offers["a"]).body == b"again"
    assert listing.build.attempt == 2
    failed, attempt, duplicate = listing.notes
    assert "did not succeed (failure)" in failed
    assert "not attempt 1" in attempt
    assert duplicate.startswith("a has 2 uploads")


def test_expiry_before_and_after_listing(run, hosted, fetch):
    run["a"].expired = True
    offers = hosted(run.spec).list().offers
    run["b"].expired = True
    assert isinstance(offers["a"].address, ExpiredError)
    assert offers["a"].claim.digests
    with pytest.raises(ExpiredError, match="no longer keeps"):
        fetch(offers["b"])


@pytest.mark.parametrize("raw", [True, False])
def test_a_raw_wheel_is_told_from_a_wrapped_one(run, hosted, fetch, raw):
    run.add("demo-1.0-py3-none-any.whl", wheel_bytes("demo", "1.0"), raw=raw)
    offer = hosted(run.spec).list().offers["demo-1.0-py3-none-any.whl"]
    reply = fetch(offer)
    assert offer.is_wrapper(reply.url, reply.headers["content-type"]) is not raw
    assert offer.is_wrapper("https://example.org/1.zip?sig=x", "application/octet-stream")
    assert offer.is_wrapper("https://example.org/1", "Application/Zip; x=y")


def test_without_a_token_one_refusal_answers_for_all(github, run, hosted, fetch, monkeypatch):
    monkeypatch.delenv("GH_TOKEN")
    for offer in hosted(run.spec).list().offers.values():
        with pytest.raises(UnreachableError, match=r"GH_TOKEN.*actions: read"):
            fetch(offer)
    assert sum(request.path.endswith("/zip") for request in github.requests) == 1


def test_a_used_up_anonymous_limit_suggests_a_token(github, run, hosted, monkeypatch):
    monkeypatch.delenv("GH_TOKEN")
    github.rate_limit(seconds=3000, primary=True)
    with pytest.raises(UnreachableError, match=r"rate limit.*GH_TOKEN"):
        hosted(run.spec).list()


def test_a_wrong_token_is_named_and_not_shown(run, hosted, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", "outdated")
    with pytest.raises(UnreachableError, match=r"401.*GH_TOKEN") as error:
        hosted(run.spec).list()
    assert "outdated" not in str(error.value)


def test_an_absent_run_differs_from_a_hidden_one(github, run, hosted, monkeypatch):
    github.private.add(run.repository)
    with pytest.raises(NotThereError, match="no run 8"):
        hosted("gh-run:Octo/demo/8").list()
    monkeypatch.delenv("GH_TOKEN")
    with pytest.raises(UnreachableError, match="GH_TOKEN"):
        hosted(run.spec).list()
