"""A Chromium that makes no requests of its own."""

import re
from contextlib import contextmanager

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-default-apps",
    "--disable-domain-reliability",
    "--disable-sync",
    "--no-first-run",
    "--no-pings",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextmanager
def chromium(executable):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=QUIET)
        try:
            yield browser
        finally:
            browser.close()


def texts(page, selector):
    """What can be seen of each, on one line."""
    return [
        " ".join(each.split()) for each in page.locator(f"{selector}:visible").all_inner_texts()
    ]


def search(page, query):
    page.fill("#search", query)
    return texts(page, ".hit")


def printed_pages(page):
    return len(re.findall(rb"/Type\s*/Page\b", page.pdf(format="A4")))
