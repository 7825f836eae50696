"""An auditor with years of releases, at a desk, on a phone, on paper and in Datasette."""

import csv
import hashlib
import io
import re

import pytest

import ledger
from tests.reporting.browser import printed_pages, search, texts
from tests.reporting.long_lived import ALTERED, BACKPORT, MENDED, NEWEST, OLD_COMMIT, STRANGER
from tests.support.datasette import datasette
from tests.support.releases import LINUX, wheel_name

DESK, PHONE = {"width": 1280, "height": 720}, {"width": 390, "height": 720}


@pytest.fixture
def page(view, long_lived):
    return view(long_lived / "report.html", viewport=DESK)


def digest_of(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.mark.parametrize("screen", [DESK, PHONE], ids=["desk", "phone"])
def test_the_first_screen_says_what_is_wrong_since_when_and_what_is_newest(
    view, long_lived, screen
):
    page = view(long_lived / "report.html", viewport=screen)
    assert re.fullmatch(
        r"✕ Something is wrong with 3 of 301 releases Wrong since [\d :-]+ 2 days ago "
        rf"Newest recorded release demo@{NEWEST} ✕ failed "
        r"All releases ✕ 3 failed \? 1 not established ✓ 297 ok",
        texts(page, "#summary")[0],
    )
    stranger, mismatch = texts(page, ".finding")[:2]
    assert stranger.startswith(f"✕ stranger demo@{STRANGER}") and ALTERED in mismatch
    box = page.locator(".finding").nth(1).bounding_box()
    assert box["y"] + box["height"] <= screen["height"]


def test_adopted_releases_are_one_row_and_raise_no_alarm(page):
    assert [each.split(" demo@")[0] for each in texts(page, ".finding")] == [
        *("✕ stranger", "✕ mismatch", "✕ forbidden rule forbid", "✕ mislabelled rule wheel-tags"),
        *("? unsigned", "? unsigned"),
    ]
    rows = texts(page, ".release:not(.heading)")
    assert rows[0].startswith(f"demo@{STRANGER} ✕ failed stranger")
    assert rows[2].startswith("demo@1.257 down to 1.10 ✓ ok") and BACKPORT in rows[3]
    assert rows[-2].startswith("demo@0.40 down to 0.2 ✓ ok adopted")
    assert rows[-2].count("not asked") == 2
    assert rows[-1].startswith("demo@0.1 ✓ ok adopted retired")
    page.click("text=down to 0.2")
    assert len(texts(page, ".release:not(.heading)")) == len(rows) + 39


def test_list_goes_by_version(long_lived):
    versions = [e.version for e in ledger.list_releases(db=long_lived / "ledger.db").releases]
    assert versions[-1] == NEWEST and versions[49:52] == ["1.9", BACKPORT, "1.10"]


def test_a_file_of_any_release_leads_to_its_commit_run_and_job(page, long_lived):
    name = wheel_name(LINUX, "1.0")
    for pasted in (digest_of(long_lived / "mirror/1.0" / name), f"C:\\Downloads\\{name}"):
        [hit] = search(page, pasted)
        assert hit.startswith(f"{name} Release demo@1.0 ✓ ok")
        assert hit.endswith(f"Commit {OLD_COMMIT} in acme/demo Run 4107, attempt 1 Job wheels")
    [hit] = search(page, wheel_name(LINUX, "0.7"))
    assert "not built by us" in hit and "No commit, run or job is recorded" in hit
    [hit] = search(page, digest_of(long_lived / "mirror/1.3" / ALTERED))
    assert "✕ mismatch at mirror" in hit and "what the host serves" in hit and "Run" not in hit
    assert len(search(page, "demo@1.1")) == 2
    assert len(search(page, OLD_COMMIT)) == 50 and "516 files" in page.inner_text("#tally")
    assert search(page, "0" * 64) == [] and "every recorded file" in page.inner_text("#scope")


def test_a_link_leaves_the_search_and_unfolds_its_release(page):
    search(page, "nothing")
    page.click("nav >> text=Releases")
    page.click(f"#releases a:text-is('demo@{BACKPORT}')")
    assert "backport" in texts(page, "article:target")[0]


def test_open_incidents_come_first_and_an_outage_is_one_row(page):
    assert texts(page, "#incidents h2") == [f"Incidents 2 open, {MENDED:,} ended"]
    page.click("#incidents summary")
    rows = texts(page, "#incidents tbody tr")
    assert [each.endswith("not yet") for each in rows] == [True] * 2 + [False] * 13
    assert ALTERED in rows[0] and "and 515 more in 258 releases mirror" in rows[2]


def test_a_finding_is_as_old_as_the_first_check_that_found_it(page):
    assert texts(page, ".finding .when")[1].endswith("2 days ago")
    assert "3 hours ago" not in texts(page, ".finding")[1]


def test_nothing_is_off_a_phones_screen(view, long_lived):
    page = view(long_lived / "report.html", viewport=PHONE)
    assert page.locator(".release .step:visible").first.get_attribute("data-label") == "publish"
    page.eval_on_selector_all("details", "all => all.forEach(each => each.open = true)")
    beyond = "all => all.filter(e => e.getBoundingClientRect().right > 390).map(e => e.outerHTML)"
    assert page.eval_on_selector_all("body *:not(.message *)", beyond) == []
    assert search(page, ALTERED)
    assert page.eval_on_selector_all("body *", beyond) == []


def test_it_is_small_and_prints_on_a_few_pages(page, long_lived):
    assert printed_pages(page) <= 4
    assert (long_lived / "report.html").stat().st_size < 600_000


def test_datasette_gives_the_open_incidents_of_a_year_and_says_what_it_cut(long_lived, program):
    with datasette(program("datasette"), long_lived / "ledger.db") as site:
        notice, *rows = csv.DictReader(io.StringIO(site.get("incidents.csv?_size=max")))
    assert "first 999 rows" in notice["name"] and "ledger sql incidents" in notice["name"]
    assert [each["version"] for each in rows if not each["ended_by"]] == [STRANGER, "1.3"]
    everything = ledger.sql("incidents", db=long_lived / "ledger.db").rows
    assert len(everything) == MENDED + 2
    assert [each["name"] for each in rows] == [each["name"] for each in everything[:999]]
    times = [each["first_bad_at"] for each in everything[2:]]
    assert times == sorted(times, reverse=True)
