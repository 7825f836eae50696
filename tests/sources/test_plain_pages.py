"""The quick ways of reading a page agree with the thorough ones."""

import random
import warnings
from urllib.parse import urldefrag, urljoin

import pytest
from pypi_simple import RepositoryPage

from ledger.core.errors import UnreachableError
from ledger.sources.links import Links
from ledger.sources.pypi.anchors import read_plain
from ledger.sources.pypi.page import _file
from ledger.sources.replies import resolve_link
from ledger.transfer.request import Request

PAGE = "https://index.example.org/simple/demo/"
STARTS = ["", "/", "../../", "../../../../", "https://files.example.org/", "//a.example.org/", "./"]
STARTS += ["https://files.example.org:8443/", "http://example.org/", "https://", "https://a:99999/"]
PARTS = ["ab/", "../", "./", "/", ".x/", "a;b/", "c:", "%2B", "?a=1", " ", "\t", "é", "x./", "#"]
VALUES = ["", "bug", "&gt;=3.9", "a &amp; b", "it&#39;s", "é", "a > b", "x\ny", "2026-01-01T00:00Z"]
NAMES = ["data-yanked", "data-provenance", "data-upload-time", "data-requires-python", "rel"]
BETWEEN = ["<br/>", "<br />\n", "\n", "</p><p>", "<li>", "<!--SERIAL 1-->", "<h1>Links</h1>", ""]
BETWEEN += [f'<meta name="pypi:project-status" content="{s}">' for s in ("active", "archived")]
ODD = ["<!--", "-->", "<script>", "</script>", '<base href="/b/">', "<title>", "</title>", "'", '"']
ODD += ["<", ">", "&", "&#", "&copy=", "&#0;", "</a>", "<a>", "<A HREF=x.whl>", ' href="y.whl"']
ODD += ["<textarea>", "<![CDATA[", "<?", "\x0c", "\xa0", "=", "/", " ", '<p title="', "<b>", "\r"]
ODD += ['<meta name="pypi:repository-version" content="2.0">', " data-yanked", "<style>"]


def link(draw):
    middle = "".join(draw.choices(PARTS, k=draw.choice([0, 0, 1, 2])))
    ending = draw.choice(["demo-1.0-py3-none-any.whl", "demo-1.0%2Bcpu.tar.gz", "get", ""])
    return draw.choice(STARTS) + middle + ending


def page(draw):
    text = '<!DOCTYPE html><html lang="en"><head><title>Links for demo</title></head><body>'
    for _ in range(draw.randint(1, 4)):
        fragment = draw.choice(["", "#sha256=" + "ab" * 32, "#md5=" + "c" * 32 + "&amp;egg=x"])
        others = [f'{name}="{draw.choice(VALUES)}"' for name in draw.choices(NAMES, k=2)]
        others += draw.choice([[], [], ["data-yanked"]])
        others.insert(draw.choice([0] * 9 + [1]), f'href="{link(draw)}{fragment}"')
        text += f"<a {' '.join(others)}> demo-1.0.zip\n</a>{draw.choice(BETWEEN)}"
    for _ in range(draw.choice([0, 1, 1, 2])):
        edges = [place + 1 for place, mark in enumerate(text) if mark in '>"']
        place = draw.choice([draw.randrange(len(text)), draw.choice(edges)])
        text = text[:place] + draw.choice(ODD) + text[place:]
    return text + "</body></html>"


def files(anchors):
    found = filter(None, (_file(anchor, PAGE, "demo") for anchor in anchors))
    return [(each.filename, each.hashes, each.yanked) for each in found]


@pytest.mark.parametrize("seed", range(4))
def test_the_plain_reader_agrees_with_pypi_simple(seed):
    draw, taken = random.Random(seed), 0
    for text in (page(draw) for _ in range(1000)):
        if not (plain := read_plain(text)):
            continue
        taken += 1
        try:
            with warnings.catch_warnings(action="ignore"):
                judge = RepositoryPage.from_html(text, PAGE)
        except ValueError:
            with pytest.raises(ValueError):
                files(plain[0])
            continue
        expected = [(e.url, *map(e.attrs.get, NAMES[:3]), e.text) for e in judge.links]
        anchors, meta = plain
        assert [(urljoin(PAGE, href), *rest) for href, *rest in anchors] == expected, text
        assert files(anchors) == files(expected), text
        assert meta == {name: values[0] for name, values in judge.pypi_meta.items()}, text
    assert 200 < taken < 800


@pytest.mark.parametrize("base", [PAGE, PAGE.rstrip("/"), f"{PAGE}index.html?sig=1"])
def test_links_lead_where_urljoin_says(base):
    def outcome(resolve, text):
        try:
            return resolve(text)
        except UnreachableError as error:
            return type(error)

    draw, links = random.Random(0), Links(base, Request(""), "the page")
    for text in (link(draw) for _ in range(3000)):
        expected = outcome(lambda each: urldefrag(resolve_link(base, each, "")).url, text)
        assert outcome(lambda each: links.request(each).url, text) == expected, text
