import base64
import hashlib
import shlex
import shutil
from pathlib import Path

import pytest
from msgspec import structs

from ledger.listings.spreadsheet import csv_text
from ledger.operations.report import gather
from tests.reporting.browser import printed_pages, search, texts
from tests.reporting.sample import ABSENT, add_two_earlier_releases
from tests.support.archives import zip_bytes
from tests.support.commands import write_files
from tests.support.programs import launcher
from tests.support.releases import COMMIT, DEMO, github_job
from tests.support.server import Server, static

MARKUP = "\"'><img src=x onerror=alert(1)></script><!--<script>alert(2)</script>{{ 7 * 7 }}"


def test_a_file_is_found_however_it_is_pasted(cli, view):
    name = "Demo+1 ü.bin"
    with github_job(run=4107, job="tools"):
        files = write_files("dist", {name: b"one", "other.bin": b"two"})
        cli.ok("collect", files, "--release", "My_Demo@1.0", "--digest", "sha512")
    cli.ok("report", "-o", "report.html")
    page, digest = view(Path("report.html")), hashlib.sha256(b"one").hexdigest()
    sha512 = hashlib.sha512(b"one")
    for pasted in [
        *(digest, f" SHA256:{digest.upper()} ", digest[:7], f"--hash=sha256:{digest}"),
        *(sha512.hexdigest(), f"sha512-{base64.b64encode(sha512.digest()).decode()}"),
        *(name, name.upper(), "demo+1 u\u0308.bin", f"{digest} *dist/{name}"),
        f"C:\\My Downloads\\{name}",
        f"SHA256 ({name}) = {digest}",
        "https://downloads.example/1.0/Demo%2B1%20%C3%BC.bin?token=1",
    ]:
        [hit] = search(page, pasted)
        assert hit.startswith(f"{name} Release my-demo@1.0"), pasted
        assert hit.endswith(f"Commit {COMMIT} in acme/demo Run 4107, attempt 1 Job tools")
    for both in (COMMIT[:8], "4107", "MY_DEMO@v1.0"):
        assert len(search(page, both)) == 2
    assert search(page, f"{digest}  other.bin") == search(page, digest[1:]) == []
    assert search(page, "") == [] and page.is_visible("#findings")


def test_a_page_with_part_of_the_ledger_says_so_and_its_command_works(cli, view, monkeypatch):
    for version in ("1", "2", "10"):
        files = {f"it's {version}-{n}": f"{version} {n}".encode() for n in range(9)}
        cli.ok("collect", write_files(version, files), "--release", f"demo@{version}")
    cli("collect", write_files("again", {"it's 1-8": b""}), "--release", "demo@1")
    small = structs.replace(gather.CAPS_FOR_MANY, index_bytes=1200)
    monkeypatch.setattr(gather, "CAPS_FOR_MANY", small)
    for arguments, scope in [((), "of 28 files"), (("demo@10",), "the files of demo@10")]:
        cli.ok("report", *arguments, "-o", "report.html")
        page = view(Path("report.html"))
        assert len(search(page, "it's 10-")) == 9
        assert bool(search(page, "it's 1-8")) == (not arguments), "it has a finding"
        for absent in ("it's 1-3", hashlib.sha256(b"1 3").hexdigest()):
            assert search(page, absent) == []
            assert "only part of the ledger" in page.inner_text("#scope")
            assert scope in page.inner_text("#scope")
            [shown] = cli.ok(*shlex.split(page.inner_text("#command"))[1:])["artifacts"]
            assert shown["name"] == "it's 1-3"


def test_a_code_signed_file_leads_to_its_build(cli, view, signers):
    unsigned = launcher("t64")
    signed = signers.authenticode(unsigned)
    with github_job(run=11, job="compile"):
        cli.ok("collect", write_files("built", {"demo.exe": unsigned}), "--release", DEMO)
    with github_job(run=12, job="codesign"):
        folder = write_files("codesigned", {"demo.exe": signed})
        cli.ok("collect", folder, "--release", DEMO, "--replace", "Authenticode")
    cli.ok("report", DEMO, "-o", "report.html")
    page = view(Path("report.html"))
    old, new = (hashlib.sha256(each).hexdigest() for each in (unsigned, signed))
    link = f"replaces sha256:{old}: only the code signature differs"
    assert f"{link} commit {COMMIT[:12]}, run 11, job compile" in texts(page, ".files")[0]
    [hit] = search(page, new)
    assert link in hit and hit.endswith("Run 11, attempt 1 Job compile")
    [hit] = search(page, old)
    assert f"withdrawn Note replaced by sha256:{new}" in hit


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


def test_four_releases_print_on_a_few_pages_with_each_finding_in_full(cli, view, sample):
    shutil.copytree(sample, ".", dirs_exist_ok=True)
    add_two_earlier_releases()
    cli.ok("report", "-o", "report.html")
    page = view(Path("report.html"))
    assert printed_pages(page) <= 3
    page.emulate_media(media="print")
    cut_off = "all => all.filter(each => each.scrollWidth > each.clientWidth).length"
    assert page.locator(".one .message").count() == 2
    assert page.locator(".tail").first.bounding_box()["width"] > 100, "digests are printed whole"
    assert "Excused by release-job" in texts(page, ".finding")[2]
    assert page.eval_on_selector_all(".one .message", cut_off) == 0
    page.emulate_media(media="screen")
    search(page, ABSENT)
    page.emulate_media(media="print")
    assert ABSENT in texts(page, "#tally")[0], "a printed search must not pass for the whole"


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
    rows = zip((name, "gone", disguised), (each * 64 for each in "abc"), strict=True)
    Path("sums.csv").write_text(csv_text(("name", "sha256"), rows), "utf-8")
    cli.ok(
        "import",
        "sums.csv",
        "--format",
        "csv",
        "--release",
        "demo@2",
        "--label",
        f"flavor={MARKUP}",
    )
    cli.ok("import", "sums.csv", "--format", "csv", "--release", f"demo@{MARKUP}")
    cli.ok("withdraw", "demo@2", "gone", "--reason", MARKUP)
    cli("check", "demo@2", "--at", "1")
    cli.ok("waive", "demo@2", "missing", "--name", name, "--reason", MARKUP)
    cli.ok("report", "-o", "report.html", "--var", f"x={MARKUP}")
    page = view(Path("report.html"))
    text = page.text_content("main")
    assert name in text and f"demo@{MARKUP}" in text
    assert "safe\\u202egpj.\\x1b[31mexe" in text and "\u202e" not in text
    assert page.locator("img, [onerror], a:not([href^='#'])").count() == 0
    assert page.locator("script").count() == 2
    assert any(name in hit for hit in search(page, MARKUP))
    assert search(page, "gpj")[0].startswith("safe\\u202egpj.\\u001b[31mexe")
    assert page.locator("img").count() == 0
