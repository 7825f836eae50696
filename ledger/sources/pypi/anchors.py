"""The links of an HTML page: quickly if the page is plain, and through pypi-simple if not."""

import re
import warnings
from contextlib import suppress
from html import unescape

lazy from pypi_simple import RepositoryPage, UnsupportedRepoVersionError

Anchor = tuple[str, str | None, str | None, str | None, str]
"""`href`, `data-yanked`, `data-provenance`, `data-upload-time`, and the text."""
Document = tuple[list[Anchor], dict[str, str]]
"""The anchors, and the first value of each `pypi:` meta tag."""

_SPACE = r"[ \t\r\n]"
_ATTRIBUTE = r'[a-z][a-z0-9-]*="[^"]*"'
_OTHER = rf"(?!href=|data-(?:yanked|provenance|upload-time)=){_ATTRIBUTE}"
_ANCHOR = re.compile(
    rf'<a{_SPACE}+(?:{_OTHER}{_SPACE}+)*?href="([^"]*)"(?:{_SPACE}+(?:{_OTHER}'
    r'|data-yanked(="[^"]*"|)|data-provenance="([^"]*)"|data-upload-time="([^"]*)"'
    rf"))*{_SPACE}*>([^<&]*)</a>"
)
# Only what cannot hide an anchor, or change where one leads.
_TAGS = "html|head|body|meta|h1|h2|br|hr|p|pre|div|span|ul|li|table|tr|td"
_BETWEEN = re.compile(
    rf"[^<&]*(?:(?:<(?:{_TAGS})(?:{_SPACE}+{_ATTRIBUTE})*{_SPACE}*/?>|</(?:{_TAGS})>"
    r"|<title>[^<&]*</title>|<!(?i:doctype html)>|<!--[\w ]+-->)[^<&]*)*"
)
_TAG = re.compile(rf"<([a-z0-9]+)((?:{_SPACE}+{_ATTRIBUTE})*)")
_PAIR = re.compile(r'([a-z0-9-]+)="([^"]*)"')
# Versions of Python differ over other references in an attribute.
_ODD_REFERENCE = re.compile(r"&(?!(?:amp|lt|gt|quot|#34|#39|#43|#x27);)")


class UnsupportedVersionError(Exception):
    pass


class _UnusualError(Exception):
    pass


def read_anchors(body: bytes, url: str) -> Document:
    """Raises `ValueError` or `AssertionError` for HTML that cannot be read."""
    page: str | bytes = body
    if b"\0" not in body:
        with suppress(UnicodeError):
            page = body.decode("utf-8-sig")
    return (read_plain(page) if isinstance(page, str) else None) or read_any(page, url)


def read_plain(page: str) -> Document | None:
    """None unless every character is understood. Links may be relative to the page."""
    pieces = _ANCHOR.split(page)
    between = dict.fromkeys(pieces[::6])
    if not all(map(_BETWEEN.fullmatch, between)):
        return None
    meta: dict[str, str] = {}
    try:
        for tag in (tag for text in between if "<meta" in text for tag in _TAG.finditer(text)):
            stated = dict(_PAIR.findall(tag[2])) if tag[1] == "meta" else {}
            name = _value(stated.get("name", ""))
            if name.startswith("pypi:") and "content" in stated:
                meta.setdefault(name.removeprefix("pypi:"), _value(stated["content"]))
        anchors: list[Anchor] = [
            (
                _value(href) if "&" in href else href,
                yanked and _value(yanked[2:-1]),
                provenance and _value(provenance),
                time and _value(time),
                text.strip(),
            )
            for href, yanked, provenance, time, text in zip(
                *(pieces[group::6] for group in range(1, 6)), strict=True
            )
        ]
    except _UnusualError:
        return None
    is_supported = re.fullmatch(r"1\.[0-9]{1,3}", meta.get("repository-version", "1.0"))
    return (anchors, meta) if is_supported else None


def read_any(page: str | bytes, url: str) -> Document:
    # Imported here because it takes longer than fetching and reading a plain page.
    try:
        with warnings.catch_warnings(action="ignore"):
            read = RepositoryPage.from_html(page, url)
    except UnsupportedRepoVersionError as error:
        raise UnsupportedVersionError from error
    anchors = [
        (
            link.url,
            link.get_str_attrib("data-yanked"),
            link.get_str_attrib("data-provenance"),
            link.get_str_attrib("data-upload-time"),
            link.text,
        )
        for link in read.links
    ]
    return anchors, {name: values[0] for name, values in read.pypi_meta.items()}


def _value(text: str) -> str:
    if "&" not in text:
        return text
    if _ODD_REFERENCE.search(text):
        raise _UnusualError
    return unescape(text)
