from pathlib import Path

import pytest

from tests.reporting.sample import ABSENT, ALTERED
from tests.support.archives import zip_bytes
from tests.support.commands import write_files
from tests.support.server import Server, static

MARKUP = "\"'><img src=x onerror=alert(1)></script><script>alert(2)</script>{{ 7 * 7 }}"


def visible_rows(page):
    return page.locator("[data-row]:visible").all_inner_texts()


def test_the_filter_keeps_the_rows_with_every_word(view, sample):
    page = view(sample / "report.html")
    everything = visible_rows(page)
    page.fill("#filter", "MISMATCH cp312")
    assert len(visible_rows(page)) == 2
    assert all(ALTERED in row for row in visible_rows(page))
    assert "2 of" in page.inner_text("#filtered")
    assert "1 failed" in page.inner_text("header")
    page.fill("#filter", "")
    assert visible_rows(page) == everything


def test_the_filter_finds_folded_members_and_rows_by_their_release(view, sample):
    page = view(sample / "report.html")
    page.fill("#filter", "_core.bin cp311-cp311-win_amd64")
    assert [row.split()[:2] for row in visible_rows(page)] == [["changed", "tensorkit/_core.bin"]]
    page.fill("#filter", "tensorkit@2.3.0 publish")
    assert [row.split()[:3] for row in visible_rows(page)] == [["publish", "✓", "passed"]]


def test_no_state_is_told_by_colour_alone(view, sample):
    page = view(sample / "report.html")
    for tone, sign in (("good", "✓"), ("bad", "✕"), ("waived", "~")):
        texts = page.locator(f".{tone}").all_text_contents()
        assert texts and all(text.startswith(sign) for text in texts)
    assert page.locator(".grid .bad").all_inner_texts() == ["✕ mismatch", "✕ missing"]


def test_dark_follows_the_reader_but_never_reaches_paper(view, sample):
    page = view(sample / "report.html", color_scheme="dark")
    background = "getComputedStyle(document.body).backgroundColor"
    assert page.evaluate(background) == "rgb(20, 23, 28)"
    page.emulate_media(media="print")
    assert page.evaluate(background) == "rgb(255, 255, 255)"


def test_print_unfolds_everything_and_admits_to_a_filter(view, sample):
    page = view(sample / "report.html")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator("details:not([open])").count() == 0
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert page.locator("details[open]").count() == 1
    page.fill("#filter", ABSENT)
    page.emulate_media(media="print")
    assert page.is_visible("#filtered") and not page.is_visible("#filter")


@pytest.mark.parametrize(("media", "width"), [("screen", 340), ("screen", 800), ("print", 690)])
def test_the_page_never_scrolls_sideways(view, sample, media, width):
    page = view(sample / "report.html", viewport={"width": width, "height": 800})
    page.emulate_media(media=media)
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_policy_stops_even_markup_that_got_in(browser, sample, tmp_path):
    with Server(static({})) as server:
        intruder = f'<img src="{server.url}/a"><script>document.title = "ran"</script></main>'
        edited = tmp_path / "edited.html"
        text = (sample / "report.html").read_text("utf-8")
        edited.write_text(text.replace("</main>", intruder), "utf-8")
        page = browser.new_page()
        page.goto(edited.as_uri())
        assert page.title() == "ledger.db: release report"
        page.close()
    assert server.requests == []


def test_hostile_names_stay_text(cli, view):
    name, disguised = f"{MARKUP}.zip", "safe\u202egpj.\x1b[31mexe"
    for version in ("1", "2"):
        write_files(
            version, {"a.zip": zip_bytes({MARKUP: version.encode(), disguised + version: b""})}
        )
        cli.ok("collect", version, "--release", f"demo@{version}", "--toolchain", MARKUP)
    Path("sums").write_text(f"{'a' * 64}  {name}\n{'b' * 64}  gone\n")
    cli.ok("import", "sums", "--release", "demo@2", "--label", f"flavor={MARKUP}")
    cli.ok("import", "sums", "--release", f"demo@{MARKUP}")
    cli.ok("withdraw", "demo@2", "gone", "--reason", MARKUP)
    cli("check", "demo@2", "--at", "1")
    cli.ok("waive", "demo@2", "missing", "--name", name, "--reason", MARKUP)
    cli.ok("report", "-o", "report.html", "--var", f"x={MARKUP}")
    page = view(Path("report.html"))
    text = page.text_content("main")
    assert name in text and f"demo@{MARKUP}" in text
    assert "safe\\u202egpj.\\x1b[31mexe" in text and "\u202e" not in text
    assert page.locator("img, [onerror], a:not([href^='#'])").count() == 0
    assert page.locator("script").count() == 1
    page.fill("#filter", MARKUP)
    assert visible_rows(page) and page.locator("img").count() == 0
