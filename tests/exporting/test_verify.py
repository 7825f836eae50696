import hashlib
import shutil
from pathlib import Path

import pytest

from tests.support.commands import write_files

LINUX, WINDOWS = "demo-linux-x86_64.bin", "demo-windows-x86_64.bin"


def test_it_needs_no_ledger_and_counts_what_it_saw(verify):
    Path("ledger.db").unlink()
    assert [verify(*files).data["seen"] for files in ([], [f"dist/{LINUX}"], ["dist"])] == [0, 1, 3]
    assert verify().data["total"] == 3
    assert (verify().codes, verify("--signature-only").code) == (["unchecked"], 0)
    assert not Path("ledger.db").exists()


@pytest.mark.parametrize("given", ["dist/doc/a b.txt", "dist/doc", "dist/d*/*.txt"])
def test_a_file_is_known_however_it_is_pointed_to(verify, given):
    result = verify(given)
    assert (result.code, result.data["seen"]) == (0, 1)


def test_complete_demands_every_file(verify):
    Path("dist", LINUX).unlink()
    assert verify("dist").code == 0
    result = verify("dist", "--complete")
    assert (result.code, result.findings) == (1, [("missing", LINUX)])


def test_one_file_given_twice_does_not_count_for_two(verify):
    assert verify(f"dist/{LINUX}", f"dist/{LINUX}").data["seen"] == 1


def test_swapped_files_are_mismatches_that_say_whose_bytes_they_are(verify):
    write_files("dist", {LINUX: b"win", WINDOWS: b"linux"})
    result = verify("dist", "--complete")
    assert result.findings == [("mismatch", LINUX), ("mismatch", WINDOWS)]
    assert f"bytes of {WINDOWS}" in result.data["findings"][0]["message"]


def test_names_count(verify):
    Path("dist", LINUX).rename("dist/other.bin")
    write_files("dist", {"extra.bin": b"extra"})
    result = verify("dist", "--complete")
    assert result.findings == [("renamed", LINUX), ("unexpected", "extra.bin")]


def test_a_digest_stands_for_a_file(verify):
    assert verify("sha256:" + hashlib.sha256(b"win").hexdigest().upper()).data["seen"] == 1
    assert verify("sha256:" + "0" * 64).codes == ["mismatch"]
    assert verify("sha256:abc").code == 2


def test_checking_nothing_is_not_ok(verify):
    Path("empty").mkdir()
    result = verify("empty")
    assert (result.code, result.codes) == (3, ["unchecked"])
    assert verify("absent.bin").code == 2


@pytest.mark.parametrize("name", ["manifest.json", "SHA256SUMS"])
def test_a_document_must_be_there_and_unedited(verify, name):
    path = Path("signed", name)
    path.write_bytes(path.read_bytes().replace(b"demo-linux", b"demo-minix"))
    for given in ("signed", "signed/manifest.sigstore.json"):
        result = verify("dist", of=given)
        assert (result.code, result.codes) == (1, ["bad-signature"])
    path.unlink()
    assert verify("dist").findings == [("missing", name)]


def test_the_bundle_alone_vouches_for_files(verify):
    shutil.copy("signed/manifest.sigstore.json", "alone.json")
    assert verify("dist", "--complete", of="alone.json").code == 0
    write_files("dist", {LINUX: b"LINUX"})
    assert verify("dist", of="alone.json").findings == [("mismatch", LINUX)]


def test_another_release_by_the_same_signer_can_be_ruled_out(verify):
    assert verify("dist", "--release", "Demo@v1.0").code == 0
    assert verify("--release", "demo@2").codes == ["bad-signature"]


@pytest.mark.parametrize(
    "trust", [[], ["--identity", "a"], ["--issuer", "b"], ["--key", "nowhere"]]
)
def test_a_signer_must_be_named(cli, verify, trust):
    assert cli("verify", "signed", "dist", *trust).code == 2


@pytest.mark.parametrize("content", [b"", b"{}", b"\xff\xfe\x00", b"[" * 100_000])
def test_a_malformed_bundle_is_a_bad_signature(verify, content):
    Path("signed/manifest.sigstore.json").write_bytes(content)
    assert verify("dist").codes == ["bad-signature"]
