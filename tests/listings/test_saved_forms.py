"""Every format, however it was saved, and with damage anywhere."""

import re

import pytest

from ledger.core.errors import LedgerError
from ledger.listings.read import read_listing
from tests.listings.samples import CARGO_LOCK, FILES, SAMPLES, digest

SAVED = {
    "plain": lambda text: text.encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "upper-case": lambda text: re.sub("[0-9a-f]{64}", lambda m: m[0].upper(), text).encode(),
    "blank-rows": lambda text: ("\n" + text.replace("\n", "\n\n")).encode(),
    "trailing-blanks": lambda text: text.replace("\n", "  \n").encode(),
    "title": lambda text: f"Démo 1.0, files of 2026-03-01 (final)\n\n{text}".encode(),
    "no-last-line-break": lambda text: text.rstrip("\n").encode(),
}
# Two have their digits in groups. A feed's errors name no line.
SPECIAL = ("certutil-old", "gpg", "electron")
DAMAGE = {
    "short": lambda text: text[:-1],
    "long": lambda text: text + "0",
    "half": lambda text: text[:21],
    "stray-first": lambda text: "?" + text[1:],
    "stray-middle": lambda text: text[:20] + "?" + text[21:],
    "split": lambda text: text[:32] + " " + text[32:],
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("sample", SAMPLES)
def test_saved_forms_give_the_same_claims(sample, saved):
    format, sized, text = SAMPLES[sample]
    listing = read_listing(SAVED[saved](text), "listing.txt")
    assert listing.format == format
    assert [(claim.name, claim.size, claim.digests) for claim in listing.claims] == [
        (name, len(content) if sized else None, {"sha256": digest(content)})
        for name, content in FILES.items()
    ]


@pytest.mark.parametrize("saved", SAVED)
def test_saved_forms_of_a_cargo_lock_and_a_sidecar(saved):
    lock = read_listing(SAVED[saved](CARGO_LOCK), None)
    assert [(claim.name, claim.digests["sha256"], claim.url) for claim in lock.claims] == [
        ("cudarc-0.19.3.crate", digest(b"cudarc"), None),
        ("inner-1.0.0+build.crate", digest(b"inner"), None),
    ]
    [claim] = read_listing(SAVED[saved](digest(b"") + "\n"), "a.zip.sha256").claims
    assert (claim.name, claim.digests) == ("a.zip", {"sha256": digest(b"")})


@pytest.mark.parametrize("sample", SAMPLES)
def test_the_recognised_format_can_be_named(sample):
    format, _, text = SAMPLES[sample]
    assert read_listing(text.encode(), None, format) == read_listing(text.encode(), None)


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("sample", [name for name in SAMPLES if name not in SPECIAL])
def test_a_damaged_digest_is_an_error_with_its_line(sample, damage):
    text = SAMPLES[sample][2]
    digests = list(re.finditer(r"[0-9a-f]{64}|(?<==)[\w-]{43}|(?<== )[\w+/]{43}", text))
    assert len(digests) == len(FILES)
    for found in digests:
        damaged = text[: found.start()] + DAMAGE[damage](found[0]) + text[found.end() :]
        line = text.count("\n", 0, found.start()) + 1
        with pytest.raises(LedgerError, match=f"^standard input, line {line}: "):
            read_listing(damaged.encode(), None)
