"""Ranges and encodings as the real nginx does them."""

import random

from ledger.transfer import download
from tests.support.archives import COMPRESSORS
from tests.support.commands import write_files
from tests.support.nginx import nginx


def test_a_throttled_download_is_joined_from_ranges(record, check, program, tmp_path, monkeypatch):
    monkeypatch.setattr(download, "RANGE_SIZE", 2**18)
    monkeypatch.setattr(download, "MIN_RANGED_SIZE", 2**19)
    record({"a.bin": random.Random(1).randbytes(2**22)})
    log = tmp_path / "access.log"
    with nginx(tmp_path / "dist", program("nginx"), f'limit_rate 512k; access_log "{log}";') as url:
        assert check(url).code == 0
    assert '" 206 ' in log.read_text()


def test_a_file_that_is_kept_only_in_packed_form(record, check, program, tmp_path):
    record({"a.txt": b"built" * 100})
    served = write_files(tmp_path / "served", {"a.txt.gz": COMPRESSORS["gz"](b"built" * 100)})
    for directives in ("gzip_static always;", "gzip_static always; gunzip on;"):
        with nginx(served, program("nginx"), directives) as url:
            assert check(url).code == 0
