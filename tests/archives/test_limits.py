import gzip
import io
import lzma
import struct
import tarfile
import tracemalloc
import zipfile

import pytest

from ledger.contents import limits
from ledger.contents.read import open_members, read_contents
from ledger.core.errors import LedgerError
from tests.support.archives import tar_bytes, wheel_files, zip_bytes, zstd

RECORD = "demo-1.dist-info/RECORD"


def assert_refused(data, name, limit):
    contents = read_contents(io.BytesIO(data), name)
    assert f"over the limit of {limit}; pass --no-contents" in contents.problems[-1]
    assert not contents.complete


def header(size, kind=tarfile.REGTYPE, pax=None):
    entry = tarfile.TarInfo("bomb")
    entry.size, entry.type, entry.pax_headers = size, kind, pax or {}
    return entry.tobuf(tarfile.PAX_FORMAT if pax else tarfile.GNU_FORMAT)


def test_a_zip_is_refused_by_its_declared_size():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("bomb", b"x")
        archive.filelist[0].file_size = 2**40
    assert_refused(buffer.getvalue(), "a.zip", "32 GiB")
    with pytest.raises(LedgerError, match="with bomb, is over the limit"):
        next(open_members(buffer, "a.zip", lambda _: True))


def test_a_huge_central_directory_is_refused_unread():
    end = struct.pack("<4s4H2IH", b"PK\5\6", 0, 0, 1, 1, 2**30, 0, 0)
    assert_refused(end, "a.zip", "64 MiB")


@pytest.mark.parametrize(("build", "name"), [(zip_bytes, "a.zip"), (tar_bytes, "a.tgz")])
def test_the_count_of_members_is_limited(build, name, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ENTRIES", 5)
    assert read_contents(io.BytesIO(build(dict.fromkeys("abcde", b""))), name).complete
    assert_refused(build(dict.fromkeys("abcdef", b"")), name, "5 members")


@pytest.mark.parametrize(
    ("unit", "count", "limit"),
    [(b"x", 65 * 2**20, "64 MiB"), (b",", 2**22, "250,000 members")],
)
def test_a_huge_record_is_refused(unit, count, limit):
    assert_refused(zip_bytes(wheel_files("demo", "1") | {RECORD: unit * count}), "a.whl", limit)


TAR_BOMBS = {
    "size": (header(2**40), "32 GiB"),
    "sparse": (header(0, pax={"GNU.sparse.size": str(2**50), "GNU.sparse.map": "0,0"}), "32 GiB"),
    "pax header": (header(2**30, tarfile.XHDTYPE), "1 MiB"),
    "long name": (header(2**30, tarfile.GNUTYPE_LONGNAME), "1 MiB"),
    "name": (header(0, pax={"path": "n" * 5000}), "4,096 characters"),
    "sparse map": (
        header(2**21, pax={"GNU.sparse.realsize": "1"}) + b"9999999\n" + b"0\n" * 2**20,
        "1 MiB",
    ),
}


@pytest.mark.parametrize("bomb", TAR_BOMBS)
def test_a_tar_bomb_is_refused_at_its_header(bomb):
    data, limit = TAR_BOMBS[bomb]
    assert_refused(data, "a.tar", limit)


@pytest.mark.parametrize("block", [bytes(512), header(0, tarfile.XHDTYPE)], ids=["zeros", "pax"])
def test_endless_blocks_without_a_member_are_refused(block, monkeypatch):
    monkeypatch.setattr(limits, "MAX_INDEX", 2**20)
    assert_refused(gzip.compress(block * 5000), "a.tgz", "1 MiB")


def test_the_compression_window_is_limited(monkeypatch):
    monkeypatch.setattr(limits, "MAX_WINDOW", 2**20)
    files = {"zeros": bytes(2**22)}
    plain = tar_bytes(files, "")
    assert_refused(lzma.compress(plain), "a.tar.xz", "1 MiB")
    assert_refused(zstd.compress(plain), "a.tar.zst", "1 MiB")
    assert_refused(zip_bytes(files, zipfile.ZIP_LZMA), "a.zip", "1 MiB")


@pytest.mark.parametrize(
    "method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA, "gz"]
)
def test_memory_does_not_grow_with_a_member(method):
    files = {"zeros": bytes(40 * 2**20)}
    file = io.BytesIO(tar_bytes(files) if method == "gz" else zip_bytes(files, method))
    tracemalloc.start()
    try:
        contents = read_contents(file, "a.tgz" if method == "gz" else "a.zip")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert [member.size for member in contents.members] == [40 * 2**20]
    assert peak < 16 * 2**20
