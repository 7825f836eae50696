import io
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ledger.contents.read import read_contents
from ledger.core.model import storable
from tests.support.archives import tar_bytes, wheel_bytes, zip_bytes, zstd

FILES = {"demo/a.txt": b"alpha\n" * 40, "demo/é.txt": bytes(range(64)), "demo/empty": b""}
CHECKSUMMED = {
    "demo-1-py3-none-any.whl": wheel_bytes("demo", "1", files=FILES),
    "stored.zip": zip_bytes(FILES, zipfile.ZIP_STORED),
    "bz2.zip": zip_bytes(FILES, zipfile.ZIP_BZIP2),
    "lzma.zip": zip_bytes(FILES, zipfile.ZIP_LZMA),
    **{f"a.tar.{method}": tar_bytes(FILES, method) for method in ("gz", "bz2", "xz")},
    "a.tar.zst": zstd.compress(
        tar_bytes(FILES, ""), options={zstd.CompressionParameter.checksum_flag: 1}
    ),
}
ALL = CHECKSUMMED | {"a.tar": tar_bytes(FILES, "")}


def passed(data, name):
    """The members, or None if there was any objection."""
    contents = read_contents(io.BytesIO(data), name)
    assert contents.complete or contents.problems
    for text in (*contents.problems, *(member.path for member in contents.members)):
        assert storable(text, "the text") == text
    # No checksum of a zip covers the mode bits, and so the type.
    return None if contents.problems else [(one.path, one.sha256) for one in contents.members]


@pytest.mark.parametrize("name", CHECKSUMMED)
def test_every_truncation_is_found(name):
    data = CHECKSUMMED[name]
    assert passed(data, name)
    assert [size for size in range(len(data)) if passed(data[:size], name) is not None] == []


@given(size=st.integers(0, len(ALL["a.tar"])))
def test_a_plain_tarball_passes_only_with_all_its_members(size):
    assert passed(ALL["a.tar"][:size], "a.tar") in (None, passed(ALL["a.tar"], "a.tar"))


@pytest.mark.parametrize("name", CHECKSUMMED)
def test_no_flipped_byte_passes_with_other_members(name):
    data = CHECKSUMMED[name]
    allowed = (None, passed(data, name))
    for at in range(len(data)):
        for mask in (1, 0xFF):
            assert passed(data[:at] + bytes([data[at] ^ mask]) + data[at + 1 :], name) in allowed


@pytest.mark.parametrize("name", ALL)
@given(data=st.data())
def test_random_splices_never_raise_or_pass_with_other_members(name, data):
    damaged = bytearray(ALL[name])
    for _ in range(data.draw(st.integers(1, 4))):
        at = data.draw(st.integers(0, len(damaged)))
        damaged[at : at + data.draw(st.integers(0, 8))] = data.draw(st.binary(max_size=8))
    members = passed(bytes(damaged), name)
    assert name not in CHECKSUMMED or members in (None, passed(ALL[name], name))
