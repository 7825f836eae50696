from contextlib import chdir
from importlib.util import find_spec

import pytest

import ledger
from tests.conftest import unavailable
from tests.contents.conftest import signers  # noqa: F401
from tests.reporting.browser import chromium
from tests.reporting.long_lived import write_long_lived
from tests.reporting.sample import write_sample


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """The folder of the sample ledger, with the page about all of it as `report.html`."""
    folder = tmp_path_factory.mktemp("sample")
    with chdir(folder):
        write_sample()
        ledger.report(output="report.html")
    return folder


@pytest.fixture(scope="session")
def long_lived(tmp_path_factory):
    """The same, for the ledger of 300 releases."""
    folder = tmp_path_factory.mktemp("long-lived")
    with chdir(folder):
        write_long_lived()
        ledger.report(output="report.html")
    return folder


@pytest.fixture(scope="module")
def browser(program):
    if not find_spec("playwright"):
        unavailable("playwright is not installed")
    with chromium(program("chromium")) as running:
        yield running


@pytest.fixture
def view(browser):
    """Opens a file. Any request for something else, error or dialog fails the test."""
    pages, disturbances = [], []

    def open_page(path, **options):
        page, address = browser.new_page(**options), path.resolve().as_uri()
        pages.append(page)
        page.on("request", lambda each: each.url == address or disturbances.append(each.url))
        page.on("console", lambda each: disturbances.append(each.text))
        page.on("pageerror", lambda each: disturbances.append(each.message))
        page.on("dialog", lambda each: (disturbances.append(each.message), each.dismiss()))
        page.goto(address)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert disturbances == []
