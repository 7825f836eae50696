"""Written listings read back exactly, and the tools that own the formats accept them."""

import csv
import io
import subprocess
import sys

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from ledger.core.errors import LedgerError
from ledger.core.model import Claim
from ledger.listings.read import read_listing
from ledger.listings.spreadsheet import csv_text
from ledger.listings.write import WRITABLE_FORMATS, write_listing
from tests.listings.samples import digest

AWKWARD = [
    *("-", "stdin", "*star", " lead", "trail ", "two  spaces", "new\nline", "cr\r", "tab\tbed"),
    *("back\\slash", "a,b;c", '"quoted"', "=1+1", "'=1", "@x", "#hash", "a) = b", "日本語", "é"),
    *("\ufeffmark", "\u2028", "\x85", "dots...", "dir/file", "name,sha256", "[[package]]"),
]
PIECES = st.one_of(st.sampled_from(AWKWARD), st.characters(codec="utf-8", exclude_characters="\0/"))
NAMES = st.lists(PIECES, min_size=1, max_size=4).map("".join).filter(lambda name: name != "..")


def measured(name):
    content = name.encode()
    algorithms = ("sha256", "sha512", "blake2b")
    return Claim(name, len(content), {one: digest(content, one) for one in algorithms})


def written_files(folder, format):
    for name in AWKWARD:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(name.encode())
    return write_listing(format, [measured(name) for name in sorted(AWKWARD)]).encode()


@pytest.mark.parametrize("format", WRITABLE_FORMATS)
@given(names=st.sets(NAMES, min_size=1, max_size=5))
@example(names=set(AWKWARD))
def test_round_trip(format, names):
    for chosen in (sorted(names), *([name] for name in names)):
        claims = [measured(name) for name in chosen]
        text = write_listing(format, claims)
        listing = read_listing(text.encode(), None)
        assert (listing.format, [claim.name for claim in listing.claims]) == (format, chosen)
        for claim, original in zip(listing.claims, claims, strict=True):
            assert claim.digests
            assert claim.digests.items() <= original.digests.items()
            assert claim.size == (None if format in ("sha256sums", "bsd") else original.size)
        assert write_listing(format, listing.claims) == text


@pytest.mark.skipif(sys.platform == "win32", reason="Windows forbids these file names")
@pytest.mark.parametrize("format", ["sha256sums", "bsd"])
def test_sha256sum_accepts_ours_and_we_read_its(program, tmp_path, format):
    tool = program("sha256sum")
    listing = written_files(tmp_path, format)
    checked = subprocess.run(
        [tool, "-c", "--strict"], input=listing, cwd=tmp_path, capture_output=True, check=True
    )
    assert checked.stdout.count(b": OK\n") == len(AWKWARD)
    arguments = [*(["--tag"] if format == "bsd" else []), *(f"./{name}" for name in AWKWARD)]
    theirs = subprocess.check_output([tool, *arguments], cwd=tmp_path)
    assert [(claim.name, claim.digests) for claim in read_listing(theirs, None).claims] == [
        (name, {"sha256": digest(name.encode())}) for name in AWKWARD
    ]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows forbids these file names")
def test_gemato_verifies_files_by_our_manifest(program, tmp_path):
    manifest = written_files(tmp_path, "gentoo")
    command = [program("gemato"), "verify", str(tmp_path)]
    # gemato parses DIST entries, but checks files only against the other types.
    (tmp_path / "Manifest").write_bytes(manifest + manifest.replace(b"DIST ", b"DATA "))
    subprocess.run(command, check=True)
    (tmp_path / "=1+1").write_bytes(b"=1+2")
    assert subprocess.run(command, capture_output=True).returncode != 0


def test_a_thick_manifest_is_written_back_in_its_own_order():
    one = digest(b"")
    text = (
        f"TIMESTAMP 2026-03-01T00:00:00Z\nMISC z\\x20z 1 STREEBOG256 {one} FUTURE_1 abcd\n"
        f"AUX a.patch 2 RMD160 {one[:40]}\nIGNORE local\n"
    )
    claims = read_listing(text.encode(), "Manifest").claims
    assert [claim.name for claim in claims] == ["z z", "files/a.patch"]
    assert write_listing("gentoo", claims[::-1]) == text
    as_table = read_listing(write_listing("csv", claims).encode(), None).claims
    assert [claim.digests for claim in as_table] == [claim.digests for claim in claims]


@pytest.mark.parametrize(
    ("format", "claim", "algorithm"),
    [
        ("sha256sums", Claim("a", 1, {"md5": "00"}), "sha256"),
        ("bsd", Claim("a"), "sha256"),
        ("record", Claim("a", None, {"sha256": "00"}), "sha256"),
        ("gentoo", Claim("a", 1, {"sha256": "00"}), "blake2b"),
    ],
)
def test_what_is_missing_names_the_command_that_measures_it(format, claim, algorithm):
    with pytest.raises(LedgerError, match=f"^a has no .*collect --digest {algorithm}"):
        write_listing(format, [claim])


def test_csv_keeps_variants_and_rounded_sizes_but_not_measured():
    said = {"variant.python": "3.10", "variant.Flavour": "=x", "size_shown": "6 MB"}
    claims = [Claim("a", None, {}, None, said | {"measured": "true"}), Claim("b")]
    text = write_listing("csv", claims)
    assert text.startswith("name,size,sha256,variant.python,variant.Flavour,size_shown,measured\n")
    assert read_listing(text.encode(), None).claims == [Claim("a", details=said), Claim("b")]


def test_cells_never_start_a_formula():
    text = csv_text(["=h"], [["=1"], ["+1"], ["-1"], ["@a"], ["\tb"], [" =1"], [-1], [b"\1"]])
    cells = [cell for [cell] in csv.reader(io.StringIO(text))]
    assert cells == ["'=h", "'=1", "'+1", "'-1", "'@a", "'\tb", "' =1", "-1", "01"]
