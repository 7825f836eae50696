"""Where a compressed stream ends: at once, or just where a chunk of output does."""

import zlib

import pytest

from ledger.contents.streams import StreamError, expand, inflater
from tests.support.commands import write_files


def deflated(data):
    return zlib.compress(data, wbits=-15)


def test_output_that_is_held_back_after_the_last_input_is_not_called_cut_off():
    for size in range(2**20 - 2, 2**20 + 300):
        assert sum(map(len, expand(iter([deflated(bytes(size))]), inflater()))) == size


@pytest.mark.parametrize("size", [2**20, 2**20 + 100])
def test_such_a_stream_is_cut_off_without_its_last_byte(size):
    with pytest.raises(StreamError, match="is cut off"):
        list(expand(iter([deflated(bytes(size))[:-1]]), inflater()))


@pytest.mark.parametrize("suffix", ["gz", "xz", "bz2", "zst", "7z", "rpm"])
def test_an_empty_file_with_a_compressed_name_is_cut_off(cli, suffix):
    folder = write_files("dist", {f"demo.{suffix}": b"", "empty.txt": b""})
    run = cli.json("collect", folder, "--release", "demo@1")
    assert run.findings == [("bad-archive", f"demo.{suffix}")]
