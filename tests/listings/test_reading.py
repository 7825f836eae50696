"""What is particular to each format."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ledger.core.errors import LedgerError
from ledger.core.model import Claim
from ledger.listings import document
from ledger.listings.inputs import read_build_inputs
from ledger.listings.read import FORMATS, read_listing
from ledger.listings.write import write_listing
from tests.listings.samples import SAMPLES, clearsigned, digest

A, B = digest(b"a"), digest(b"b")
LONG_A, LONG_B = digest(b"a", "sha512"), digest(b"b", "sha512")
COMMIT = digest(b"commit", "sha1")


def read(text, filename=None, **options):
    return read_listing(text.encode(), filename, **options)


def names(text, filename=None):
    return [claim.name for claim in read(text, filename).claims]


@pytest.mark.parametrize(
    ("filename", "heading", "value", "algorithm", "assumed"),
    [
        (None, "", A, "sha256", True),
        (None, "", LONG_A, "sha512", True),
        ("SHA256SUMS", "", A, "sha256", False),
        ("SHASUMS256.txt.asc", "", A, "sha256", False),
        ("B2SUMS.txt", "", LONG_A, "blake2b", False),
        ("b2sums", "", A, "blake2b_256", False),
        ("demo.zip.b2", "", LONG_A, "blake2b", False),
        ("demo.zip.sha3-256", "", A, "sha3_256", False),
        ("demo-1.0-SHA3-512SUMS", "", LONG_A, "sha3_512", False),
        ("demo-1.0-b2-checksums.txt", "", LONG_A, "sha512", True),
        ("blake3-1.5-checksums.txt", "", A, "sha256", True),
        ("DIGESTS", "# BLAKE2B HASH\n", LONG_A, "blake2b", False),
        ("SHA512SUMS", "WHIRLPOOL:\n", LONG_A, "whirlpool", False),
    ],
)
def test_the_algorithm_of_untagged_digests(filename, heading, value, algorithm, assumed):
    listing = read(f"{heading}{value}  a.zip\n", filename)
    assert listing.claims == [Claim("a.zip", None, {algorithm: value})]
    assert any("--digest" in note for note in listing.notes) == assumed


def test_the_chosen_algorithm_wins_and_must_fit():
    listing = read(f"{A}  a\n", "SHA256SUMS", algorithm="SHA3-256")
    assert (listing.claims[0].digests, listing.notes) == ({"sha3_256": A}, ())
    with pytest.raises(LedgerError, match="line 1: the sha512 digest has 64 hex digits, not 128"):
        read(f"{A}  a\n", algorithm="sha512")


def test_sections_join_into_one_claim_for_each_content():
    text = f"{A}  a\n{B}  a\n{A}  ./a\n# BLAKE2B HASH\n{LONG_A}  a\n{LONG_B}  a\n"
    assert [claim.digests for claim in read(text).claims] == [
        {"sha256": A, "blake2b": LONG_A},
        {"sha256": B, "blake2b": LONG_B},
    ]


def test_backslashes_are_escapes_only_on_marked_lines():
    text = f"{A}  dir\\new\n\\{A}  two\\nlines\\\\\n\\SHA256 (a\\r(1) = b) = {B}\n{A}   edged \n"
    assert names(text) == ["dir\\new", "two\nlines\\", "a\r(1) = b", " edged "]


@pytest.mark.parametrize("text", [A, f"{A}  -", f"SHA2-256(stdin)= {A}", f"sha256:{A}"])
def test_a_sidecar_names_its_file(text):
    assert names(text, "demo.tar.gz.sha256.txt") == ["demo.tar.gz"]


def test_prose_that_cites_digests_is_passed_over():
    prose = (
        f"Built from commit {COMMIT}\ncommit: {COMMIT}\nSHA256 (all platforms)\n20260301\n"
        f"Image: builder@sha256:{B}\nCheck with sha256sum -c SHA256SUMS.txt\n# {B}  old.zip\n"
    )
    assert names(f"{prose}{A}  a.zip\n{prose}", "SHA256SUMS") == ["a.zip"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"{A}  a\n{B}\n", "line 2: the digest has no file name"),
        (f"{A}  a\n{B}  \n", "line 2: the digest has no file name"),
        (f"{A}  a\n{B} *\n", "line 2: the digest has no file name"),
        (f"{A}  a\n{B[:9]}", "line 2: the sha256 digest has 9 hex digits"),
        (f"{A}  a\n{B[:40]}  b\n", "line 2: the sha256 digest has 40 hex digits, not 64"),
        (f"{A}  a\n{B}b.zip\n", "line 2: the digest holds"),
        (f"\\{A}  a\\tb\n", "line 1: the name has an unknown escape"),
        (f"{A}  {'x' * 5000}\n", "line 1: the name .* characters long"),
        (f"SHA256 (a) = {A}\nSHA256 (b.z", "line 2: expected SHA256"),
        (f"SHA256 (a) = {A}\nSIZE (b) = 1\n", "line 2: b has a size but no digest"),
        (f"SHA256 (a) = {A}\nSIZE (a) = 1.5\n", "line 2: the size"),
        (f"{A}  a\nDIST b.zip 1 SHA256 {B}\n", "line 2: this format is not read"),
        (f"DIST a 1 SHA256 {A}\n{B}  b\n", "line 2: this looks like an entry"),
        (f"DIST a 1 SHA256 {A}\nDSIT b 1 SHA256 {B}\n", "line 2: this looks like an entry"),
        (f"DIST a 1 SHA256 {A} SHA512\n", "line 1: expected DIST NAME SIZE"),
        (f"DATA ../a 1 SHA256 {A}\n", "line 1: the path ../a leads out"),
        (f"DATA a\\x00 1 SHA256 {A}\n", "line 1: the name .* NUL"),
        (f"DATA a\\b 1 SHA256 {A}\n", "line 1: the name has a backslash"),
        (f"a.py,sha256={A},1\nb.py,,2\n", "line 2: the row of b.py has no digest"),
        (f"a.py,sha256={A},1\npkg/b.p", "line 2: the row of pkg/b.p has no digest"),
        (f"name,size,sha256\na,1,{A}\nb,2,\n", "line 3: the row has no digest"),
        (f"name,sha256\na,{A}\ntool-linux,\n", "line 3: the row has no digest"),
        (f"Name|Size|Digest\n---|---\n1 MB|sha256:{A}\n", "line 3: the entry has no file name"),
        (f"name,size,sha256\na,b,1,{A}\n", "line 2: the row has 4 cells"),
        (f'name,sha256\n"a,{A}\n', "line 2: the row is not valid CSV"),
        (f"{A}  a\nCertUtil: -hashfile command FAILED: 0x2\n", "line 2: certutil failed"),
        ("SHA256 hash of a.zip:\n", "the sha256 digest is absent"),
        (f"Hash  Path\n{A} C:\\dist\\dem…\n", "line 2: PowerShell truncated the path"),
        (f"Produced during runtime\na\nsha256:{A}\n", "line 3: the digest has no artifact name"),
        (clearsigned(f"{A}  a\n") + f"{B}  b\n", "line 11: this entry lies outside"),
        (f"DIST b 1 SHA256 {B}\n" + clearsigned(f"{A}  a\n"), "line 1: this entry lies outside"),
        (clearsigned(f"{A}  a\n").replace("=ZNt8", f"{B}  b"), "line 9: this entry lies outside"),
        (clearsigned(f"{A}  a\n").partition("-----BEGIN PGP SIGNAT")[0], "line 1: .* cut off"),
        ('lock-version = "2.0"\n[[packages]]\nname = "a"\n', "lock version 2.0"),
        ('[[package]]\nname = "a\n', "not a valid Cargo.lock: .*line 2"),
        ("\n\n", "it is empty"),
        ("<!DOCTYPE html><p>Not found", "it is a web page"),
        ("Release notes\n", "has no entries"),
        ("a\0b\0", "is not text"),
    ],
)
def test_unusable_input_is_refused_with_its_cause(text, cause):
    with pytest.raises(LedgerError, match=cause):
        read(text, "SHA256SUMS")


def test_unknown_options_and_oversized_input_are_refused(monkeypatch):
    with pytest.raises(LedgerError, match="Did you mean gentoo"):
        read(f"{A}  a", format="gento")
    with pytest.raises(LedgerError, match="no digest named sha257"):
        read(f"{A}  a", algorithm="sha257")
    monkeypatch.setattr(document, "MAX_LISTING_BYTES", 10)
    with pytest.raises(LedgerError, match="larger than the limit"):
        read(f"{A}  a")


def test_clearsigning_and_text_outside_it_are_noted():
    listing = read("Hello\n" + clearsigned(f"- -x.py,sha256={A},1\n"))
    assert [claim.name for claim in listing.claims] == ["-x.py"]
    assert "signature was not checked" in listing.notes[0]
    assert "outside the signed text ignored: line 1" in listing.notes[1]


def test_powershell_paths_that_wrap_are_joined():
    text = f"Algorithm : SHA256\nHash      : {A}\nPath      : C:\\My \n            Files\\a.zip\n"
    assert names(text) == ["C:\\My Files\\a.zip"]


def test_an_actions_page_with_expired_and_digestless_rows():
    page = (
        f"Annotations\n{B}  quoted.zip\n12 MB\nArtifacts\nProduced during runtime\n"
        f"Name\tSize\tDigest\t\nold logs\nExpired\n\t1.2 KB\t\n{COMMIT}\n\t3 MB\t\nsha256:{A}\n"
        f"docs Expired\t410 Bytes\tsha256:{B}\nFooter\n© 2026 GitHub, Inc.\n"
    )
    assert read(page).claims == [
        Claim("old logs", None, {}, None, {"size_shown": "1.2 KB", "expired": "true"}),
        Claim(COMMIT, None, {"sha256": A}, None, {"size_shown": "3 MB"}),
        Claim("docs", None, {"sha256": B}, None, {"size_shown": "410 Bytes", "expired": "true"}),
    ]


def test_lock_urls_carry_no_credentials_and_paths_give_only_names():
    lock = f"""lock-version = "1.0"
[[packages]]
name = "a"
sdist = {{url = "https://me:secret@files.example/a-1%2Bx.tar.bz2#f", hashes = {{sha256 = "{A}"}}}}
wheels = [
  {{url = "https://files.example/a-1-py3-none-any.whl?sig=secret", hashes = {{sha256 = "{A}"}}}},
  {{path = "/home/secret/a-1-py2-none-any.whl", hashes = {{sha512 = "{LONG_A}"}}}},
]
[[packages]]
name = "b"
archive = {{url = "file:///home/secret/b.zip", size = 5, hashes = {{sha256 = "{B}"}}}}
"""
    assert [(claim.name, claim.url) for claim in read(lock).claims] == [
        ("a-1+x.tar.bz2", "https://files.example/a-1%2Bx.tar.bz2"),
        ("a-1-py3-none-any.whl", None),
        ("a-1-py2-none-any.whl", None),
        ("b.zip", None),
    ]
    assert "secret" not in repr(read_build_inputs(lock.encode(), "pylock.toml"))


@given(st.sampled_from(sorted(SAMPLES)), st.sampled_from([None, *FORMATS]), st.data())
def test_any_edit_gives_claims_or_a_ledger_error(sample, format, data):
    text = SAMPLES[sample][2]
    start = data.draw(st.integers(0, len(text)))
    edited = text[:start] + data.draw(st.text(max_size=3)) + text[start + 9 :]
    try:
        assert all(claim.name for claim in read(edited, format=format).claims)
    except LedgerError as error:
        assert "standard input" in str(error)


@pytest.mark.parametrize("start", ["x", f"{A}  x"])
@pytest.mark.parametrize("unit", ["a", "1", " ", "(", ") = ", "a,", "|", "'", "SHA256 (", ".a 1"])
def test_a_huge_line_is_refused_in_a_short_message(start, unit):
    for format in (None, "gentoo", "record", "csv", "actions", "electron"):
        with pytest.raises(LedgerError) as refusal:
            read(start + unit * (100_000 // len(unit)) + "!", format=format)
        assert len(str(refusal.value)) < 500


@pytest.mark.parametrize(
    "text",
    [
        f"{A}  a.zip {B}  b.zip",
        f"{A} *a.zip{B} *b.zip",
        f"SHA256 (a.zip) = {A} SHA256 (b.zip) = {B}",
        f"{A}  tool-linux\n> {B}  tool-macos",
    ],
)
def test_an_entry_is_never_lost_in_a_name_or_in_prose(text):
    with pytest.raises(LedgerError, match="line"):
        read(text)


@pytest.mark.parametrize("format", ["sha256sums", "bsd"])
def test_a_name_that_looks_like_entries_is_written_so_that_it_reads_back(format):
    name = f"a {B}  b"
    assert names(write_listing(format, [Claim(name, None, {"sha256": A})])) == [name]


def test_digests_belong_to_the_file_field_above_them():
    text = f"File: a b.zip\nSize: 2 MB\nSHA256: {A}\n\nFilename: b.zip\nSHA256 checksum: {B}\n"
    assert names(text) == ["a b.zip", "b.zip"]


def test_markup_is_no_part_of_a_name():
    text = f"| File | SHA256 |\n| --- | --- |\n| [`a.zip`](https://host.example/a.zip) | {A} |"
    assert read(text).claims == [Claim("a.zip", None, {"sha256": A})]
