"""Text that has the shape of an entry, and names no file."""

import pytest

from ledger.core.errors import LedgerError
from tests.listings.test_nothing_invented import SHA1, A, B, claims

GROUPED = bytes.fromhex(SHA1).hex(" ", 2).upper()


def names(text, filename=None, format=None):
    return [each.name for each in claims(text, filename, format)]


@pytest.mark.parametrize(
    "form", ["{0}  {1}", "{0} *{1}", "SHA256 ({1}) = {0}", "name|sha256\n{1}|{0}"]
)
@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("a.zip<br>", "HTML"),
        ("<b>a</b>.zip", "HTML"),
        ("**a.zip**", "Markdown"),
        ("**tool**", "Markdown"),
        ("~~a.zip~~", "Markdown"),
        ("_a.zip_", "Markdown"),
        ("'a.zip'", "quotes"),
        ("\u201ca b.zip\u201d", "quotes"),
        ("\x1b[01;31ma.zip\x1b[0m", "colour"),
    ],
)
def test_a_marked_name_is_read_only_in_a_named_format(form, name, cause):
    text = "\n".join((form.format(A, "b.zip"), form.split("\n")[-1].format(B, name)))
    format = "csv" if "|" in form else "sha256sums"
    with pytest.raises(LedgerError, match=f"{cause}.*add --format {format}"):
        claims(text)
    assert names(text, format=format) == ["b.zip", name]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f'{A}  "a.zip"', "quotes"),
        (f"{A}  /dev/stdin", "standard input"),
        (f"{A}  a.zip\n{B}  /dev/fd/63", "standard input"),
        (f"{SHA1} Initial", "git commit"),
        (f"{SHA1}  v1.0.0", "git commit"),
        (f"{SHA1}  a.zip\n{SHA1}  1.0.0-rc.1", "git commit"),
        (f"name,email,hash\nalice,a@example.org,{A[:32]}", "no name in the table"),
        (f"release-key.asc\n{GROUPED}", "fingerprint"),
        (f"release-key.asc\n{SHA1}", "fingerprint"),
        (f"release-key.asc: {GROUPED}", "fingerprint"),
        (f"demo.zip\n{GROUPED}", "fingerprint"),
        (f"<<<<<<< HEAD\n{A}  a.zip\n=======\n{B}  b.zip\n>>>>>>> new\n", "line 1: .*conflict"),
        (f"name,sha256\r\na.zip,{A}\r\n>>>>>>> new\r\n", "line 3: .*conflict"),
    ],
)
def test_the_refusal_names_the_cause(text, cause):
    with pytest.raises(LedgerError, match=cause):
        claims(text)


@pytest.mark.parametrize(
    ("text", "filename", "name"),
    [
        (f"{SHA1}  LICENSE", None, "LICENSE"),
        (f"{SHA1}  1.0.0.zip", None, "1.0.0.zip"),
        (f"{SHA1}  v1.0.0", "SHA1SUMS", "v1.0.0"),
        (f"{SHA1}  release-key.asc", None, "release-key.asc"),
        (f"release-key.asc\nSHA1: {SHA1}", None, "release-key.asc"),
        (f"{A}  v1.0.0", None, "v1.0.0"),
        (f"{A}  __init__.py", None, "__init__.py"),
        (f"{A}  a.zip~", None, "a.zip~"),
        (f"{A}  a<b.txt", None, "a<b.txt"),
        (f"{A}  /dev/stdin", "a.zip.sha256", "a.zip"),
        (f"name,owner,hash\na.zip,alice,{A}", None, "a.zip"),
        (f"file,owner,hash\ntool,alice,{A}", None, "tool"),
    ],
)
def test_a_likely_name_is_still_read(text, filename, name):
    assert names(text, filename) == [name]
