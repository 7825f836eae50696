"""Public files give exactly their known results."""

import json

import pytest

from ledger.core.errors import LedgerError
from ledger.listings.inputs import read_build_inputs
from ledger.listings.read import read_listing
from ledger.listings.write import write_listing


def read(path):
    return read_listing(path.read_bytes(), path.name)


def found(claims):
    rows = [(c.name, c.size, c.digests, c.details.get("size_shown")) for c in claims]
    return sorted(rows, key=lambda row: row[0])


def expected(path):
    entries = json.loads(path.with_name(f"{path.name}.expected.json").read_bytes())
    rows = [(e["name"], e["size"], e["digests"], e.get("size_shown")) for e in entries]
    return sorted(rows, key=lambda row: row[0])


@pytest.mark.parametrize("folder", ["listings", "gentoo", "actions"])
def test_every_file_gives_its_expected_result(corpus, folder):
    paths = [path for path in (corpus / folder).iterdir() if path.suffix != ".json"]
    assert paths
    for path in paths:
        assert found(read(path).claims) == expected(path), path.name


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("powershell-table-no-path.txt", "line 3: the digest has no file name"),
        ("powershell-table-truncated.txt", "line 4: PowerShell truncated the path"),
        ("stdin-dash.CHECKSUM", "line 1: .* standard input"),
    ],
)
def test_files_without_usable_names_say_why(corpus, name, cause):
    with pytest.raises(LedgerError, match=cause):
        read(corpus / "listings-odd" / name)


@pytest.mark.parametrize(
    ("name", "starts"),
    [
        ("name-colon-digest.txt", {"SetUserFTA.exe": "24e3a5"}),
        (
            "utf16-name-then-digest.txt",
            {"CSDNBlogDownloaderV2.0.zip": "c3fe28", "CSDNBlogDownloaderV1.0.zip": "91043a"},
        ),
    ],
)
def test_names_before_digests_are_read(corpus, name, starts):
    claims = read(corpus / "listings-odd" / name).claims
    assert {claim.name: claim.digests["sha256"][:6] for claim in claims} == starts


def test_a_lock_with_two_files_of_one_name_keeps_both(corpus):
    path = corpus / "listings-odd" / "pytorch-conflict.uv.lock"
    conflicts = json.loads(path.with_name(f"{path.name}.conflicts.json").read_bytes())
    disputed = {conflict["name"]: conflict["files"] for conflict in conflicts}
    claims = read(path).claims
    assert found(claim for claim in claims if claim.name not in disputed) == expected(path)
    for name, files in disputed.items():
        assert [{"url": c.url, "digests": c.digests} for c in claims if c.name == name] == files


def test_manifests_are_written_back_as_they_were(corpus):
    paths = [corpus / "gentoo" / "Manifest", *(corpus / "listings").glob("*.Manifest")]
    for path in paths:
        claims = sorted(read(path).claims, key=lambda claim: claim.name)
        for claim in claims:
            claim.digests.setdefault("sha256", "0" * 64)
        written, original = write_listing("gentoo", claims).encode(), path.read_bytes()
        if b"PGP" in original:
            original = original.partition(b"\n\n")[2].partition(b"-----BEGIN")[0]
        assert written == original, path.name


@pytest.mark.parametrize("before_line", [b" ", b"\n", b"\r\n", b""])
def test_crater_log_with_and_without_line_breaks(corpus, before_line):
    log = (corpus / "crater" / "burn-cuda-0.21.0-pre.2.log").read_bytes()
    build = read_build_inputs(log.replace(b" [INFO]", before_line + b"[INFO]"), "log.txt")
    crates = {(one.name, one.version) for one in build.inputs}
    words = log.decode().split()
    verbs = [index for index, word in enumerate(words) if word in ("Downloaded", "Compiling")]
    assert crates == {(words[index + 1], words[index + 2][1:]) for index in verbs}
    assert "pkg:cargo/cudarc@0.19.3" in {one.purl for one in build.inputs}
    assert build.toolchain == "d933cf483edf1605142ac6899ff32536c0ad8b22"
    assert build.image.endswith(
        "/linux@sha256:d429b63d4308055ea97f60fb1d3dfca48854a00942f1bd2ad806beaf015945ec"
    )
    assert f'"{build.image}"'.encode() in log
    assert (build.build_passed, build.tests_passed) == (True, False)
