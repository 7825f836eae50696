"""A line counts only in a format that is recognised, and all else is refused as such."""

import base64
import hashlib
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ledger.core.errors import LedgerError
from ledger.core.model import Claim
from ledger.listings.read import read_listing
from tests.listings.samples import digest
from tests.support.commands import write_files
from tests.support.releases import DEMO, artifacts

A, B, SHA1, LONG = digest(b"a"), digest(b"b"), digest(b"a", "sha1"), digest(b"a", "sha512")
BASE64 = base64.b64encode(hashlib.sha512(b"a").digest()).decode()


def claims(text, filename=None, format=None):
    return list(read_listing(text.encode(), filename, format).claims)


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("requirements file", f"demo==1.0 \\\n    --hash=sha256:{A}\n"),
        ("requirements file", f"demo==1.0 --hash sha256:{A} --hash sha256:{B}\n"),
        ("RELEASES", f"\ufeff{SHA1.upper()} demo-1.0-full.nupkg 1200"),
        ("magnet links", f"magnet:?xl=1&dn=demo.zip&xt=urn:sha1:{SHA1}\n"),
        ("shasum -U", f"{A} Udemo.zip\n"),
        ("shasum -U", f"{A}  a.zip\n{B} Udemo.zip\n"),
        ("package-lock.json", f'{{\n "lockfileVersion": 3,\n "integrity": "sha512-{BASE64}"\n}}'),
        ("go.sum", f"code.example/demo v1.0.0/go.mod h1:{BASE64[:43]}=\n"),
        (
            "repodata.json",
            f'{{"info":{{"subdir":"noarch"}},"packages":{{"a":{{"sha256":"{A}"}}}}}}',
        ),
        ("Homebrew formula", f'class Demo < Formula\n  sha256 "{A}"\nend\n'),
        ("yarn.lock", f'__metadata:\n  version: 6\n"a@npm:1":\n  checksum: {LONG}\n'),
        ("pnpm", f"lockfileVersion: '9.0'\n  resolution: {{integrity: sha512-{BASE64}}}\n"),
        ("Gemfile.lock", f"GEM\n  remote: https://gems.example/\n  a (1) sha256={A}\n"),
        ("Terraform", f'provider "registry.example/a" {{\n  hashes = ["zh:{A}"]\n}}\n'),
        ("PKGBUILD", f"pkgname=demo\nsha256sums=('{A}')\n"),
        ("Poetry", '[[package]]\nname = "a"\nfiles = []\n'),
        ("git references", f"{SHA1}\trefs/tags/v1.0\n"),
        ("JSON", f'[{{"demo.zip": "{A}"}}]'),
        ("XML", f'<?xml version="1.0"?>\n<sha256 value="{A}"/>\n'),
    ],
)
def test_a_well_known_format_is_refused_by_name(cli, kind, text):
    result = cli("import", "-", "--release", DEMO, stdin=text.encode())
    said = " ".join(result.err.split())
    assert (result.code, kind in said, "this format is not read" in said) == (2, True, True)
    assert "Correct the line" not in said
    assert not Path("ledger.db").exists()


@pytest.mark.parametrize(
    "text",
    [
        *(f"{A}{gap}1200{gap}demo.zip" for gap in (" ", "  ", "\t")),
        *(f"{A}{gap}demo.zip{gap}1200" for gap in (" ", "  ", "\t")),
        f"{A}  1200 demo.zip",
        f"{A}  1.2M  demo.zip",
        f"{A}  demo.zip (12 MB)",
        f"{A}  a.zip\n{B}  demo.zip  # for Linux",
        f"{A}  https://files.example/demo.zip",
        f"{A} ^demo.zip",
        f"{A} - demo.zip",
        f"{A},demo.zip",
        f"{SHA1} Mend README.md",
        f"{A}  a.zip\nmagnet:?xt=urn:btih:{SHA1}",
        f"demo.zip 1200 {A}",
        f"SHA256 of demo.zip: {A}",
        f"SHA256 {A} for demo.zip",
        f"SHA256 hash of the installer:\n{A}",
        f"checksum(demo) = {A}",
        *(f"{key}: {A}" for key in ("sha2", "content-hash", "app.checksum", "linux.amd64")),
    ],
)
def test_an_unknown_form_is_refused(text):
    with pytest.raises(LedgerError, match=r"line \d: this format is not read"):
        claims(text)


@given(
    st.from_regex(r"[ -]{0,4}[a-z_]{1,12}(-[a-z]{1,8})?", fullmatch=True),
    st.sampled_from([": ", ":", "=", " = ", " ", "=sha256:"]),
    st.sampled_from([A, LONG]),
)
def test_a_key_of_a_settings_file_is_never_a_name(key, separator, value):
    with pytest.raises(LedgerError):
        claims(f"{key}{separator}{value}\n")


@pytest.mark.parametrize("line", [f"{A}  2026 report.pdf", f"{A} Ubuntu.iso", f"{A} my demo.zip"])
def test_naming_the_format_settles_a_line_with_two_readings(line):
    with pytest.raises(LedgerError, match="add --format sha256sums"):
        claims(line)
    assert claims(line, format="sha256sums") == [Claim(line[64:].strip(), None, {"sha256": A})]


def test_odd_names_among_plain_ones_are_names():
    odd = ["a.zip", "2026 report.pdf", "Part 2", "Demo.App - Setup.exe", "Demo.js (x64).msi"]
    assert [each.name for each in claims("".join(f"{A}  {name}\n" for name in odd))] == odd
    assert claims(f"demo-linux-amd64: {A}")[0].name == "demo-linux-amd64"


def test_a_debian_changes_file():
    text = f"Checksums-Sha256:\n {A} 12 a.deb\nFiles:\n {A[:32]} 12 utils optional a.deb\n"
    assert claims(text) == [Claim("a.deb", 12, {"sha256": A, "md5": A[:32]})]


def test_an_update_feed_claims_its_installer_and_packages():
    feed = f"""version: 1.0
files:
  - url: Demo%20Setup%201.0.exe
    sha512: {BASE64}
    size: 1200
path: Demo Setup 1.0.exe
sha512: >-
  {BASE64}
packages:
  x64:
    path: https://user:secret@files.example/demo-1.0-x64.nsis.7z?token=secret
    sha512: {BASE64}
releaseNotes: |
  {B}  quoted.zip
"""
    assert claims(feed, "latest.yml") == [
        Claim("Demo Setup 1.0.exe", 1200, {"sha512": LONG}),
        Claim("demo-1.0-x64.nsis.7z", None, {"sha512": LONG}),
    ]


def test_an_update_feed_that_was_copied_from_a_page():
    feed = f"The feed\n\nversion:\xa01.0.0\npath:\xa0demo.exe\nsha2:\xa0{A}\n"
    assert claims(feed, "latest.yml") == [Claim("demo.exe", None, {"sha256": A})]
    with pytest.raises(LedgerError, match=r"latest\.yml, line 6: .* character '`'"):
        claims(f"{feed}```\n", "latest.yml")


def test_the_older_update_feed_claims_its_installer(cli):
    feed = f"version: 1.0.0\ngithubArtifactName: demo.exe\npath: Demo Setup.exe\nsha2: {A}\n"
    cli.ok("import", "-", "--release", DEMO, stdin=feed.encode())
    assert [(e["name"], e["digests"]) for e in artifacts(cli)] == [
        ("Demo Setup.exe", {"sha256": A})
    ]


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        ("sha512: placeholder", "no sha512 digest"),
        (f"sha2: {A[1:]}", "63 hex digits"),
        (f"sha2: {A}\nfiles:\n- url: b.exe", "has no digest"),
        (f"sha2: {A}\nfiles: &again [*again]", "alias"),
        (f"sha2: {A}\nfiles: [", "no valid update feed"),
    ],
)
def test_a_damaged_update_feed_is_refused(rest, cause):
    with pytest.raises(LedgerError, match=cause):
        claims(f"version: 1.0\npath: a.exe\n{rest}\n")


@pytest.mark.parametrize(
    "name", ["a.zip", "demo-with-a-very-long-name-1.0.0-incubating-src.tar.gz"]
)
@pytest.mark.parametrize("algorithm", ["md5", "sha1", "sha256", "sha512", None])
def test_what_gpg_prints_is_one_claim(program, tmp_path, name, algorithm):
    (tmp_path / name).write_bytes(b"a")
    option = ["--print-md", algorithm] if algorithm else ["--print-mds"]
    command = [program("gpg"), "--homedir", tmp_path, "--no-autostart", *option, name]
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    for filename in (None, f"{name}.{algorithm or 'mds'}"):
        [claim] = claims(printed.stdout, filename)
        assert claim.name == name
        assert claim.digests == {each: digest(b"a", each) for each in claim.digests}
        assert (algorithm or "sha384") in claim.digests


@pytest.mark.parametrize("rest", ["", "\n 0000?000 " + bytes.fromhex(LONG[72:]).hex(" ", 4)])
def test_half_of_a_wrapped_digest_is_no_shorter_digest(rest):
    with pytest.raises(LedgerError, match="line 2"):
        claims(f"a.zip:\n{bytes.fromhex(LONG[:64]).hex(' ', 4)}{rest}\n", "a.zip.sha512")


@pytest.mark.parametrize("size", ["1200", '"1,200"', "1 200", "1\xa0200", '"1,200.00"'])
@pytest.mark.parametrize("more", ["", ",measured"])
def test_a_table_with_blanks_and_grouped_sizes_reads_as_the_clean_one(size, more):
    text = f"name,size,sha256{more}\n  demo.zip ,{size},{A}{more and ',true'}\n"
    assert claims(text) == [Claim("demo.zip", 1200, {"sha256": A})]


@pytest.mark.parametrize("size", ["1.200", '"1,20"', '"12,00,0"'])
def test_a_size_that_may_be_a_fraction_is_refused(size):
    with pytest.raises(LedgerError, match="line 2: the size"):
        claims(f"name,size,sha256\ndemo.zip,{size},{A}\n")


def test_import_and_collect_take_the_same_spelling_of_an_algorithm(cli):
    cli.ok("import", "-", "--release", DEMO, "--digest", "SHA2-512", stdin=f"{LONG}  a\n".encode())
    cli.ok("collect", write_files("dist", {"a": b"a"}), "--release", DEMO, "--digest", "SHA2-512")
    assert [(e["measured"], e["digests"]["sha512"]) for e in artifacts(cli)] == [(True, LONG)]
