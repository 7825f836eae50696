"""Files that are hashed while the program loads. `sha256sum` says what they hold."""

import os
import random
import subprocess
import time
from pathlib import Path

import pytest

import ledger
from ledger.core.meter import Meter
from ledger.transfer import head_start
from tests.support.commands import LEDGER, write_files

MIB = 2**20


@pytest.fixture(autouse=True)
def several_cores(cli, monkeypatch):
    monkeypatch.setattr(head_start, "CORES", 2)
    monkeypatch.setattr(head_start, "_begun", {})


def hash_ahead(monkeypatch, chunks):
    """Ends the head start once it has read that many chunks."""
    read = []

    class Slow(Meter):
        def update(self, chunk):
            super().update(chunk)
            read.append(len(chunk))
            if len(read) == chunks:
                time.sleep(0.1)

    monkeypatch.setattr(head_start, "Meter", Slow)
    with head_start.hashing_meanwhile(["absent", "dist"]):
        deadline = time.monotonic() + 30
        while len(read) < chunks and time.monotonic() < deadline:
            time.sleep(0.001)
    assert sum(each.size for each in head_start._begun.values()) == sum(read) > 0


def recorded(algorithm="sha256"):
    artifacts = ledger.list_artifacts("demo@1").artifacts
    return "".join(f"{each.digests[algorithm]}  {each.name}\n" for each in artifacts)


def summed(program, algorithm="sha256"):
    words = [program(f"{algorithm}sum"), *sorted(os.listdir("dist"))]
    return subprocess.check_output(words, cwd="dist", text=True)


def write_dist(*sizes):
    write_files("dist", {f"{n}.bin": random.Random(n).randbytes(e) for n, e in enumerate(sizes)})


@pytest.mark.parametrize("chunks", [1, 2, 5, 9])
def test_a_file_is_read_on_from_wherever_the_head_start_ended(program, monkeypatch, chunks):
    write_dist(3 * MIB, 3 * MIB + 1, MIB, MIB - 1, 2 * MIB)
    hash_ahead(monkeypatch, chunks)
    assert ledger.collect("dist", release="demo@1").ok
    assert recorded() == summed(program)
    assert not head_start._begun


@pytest.mark.parametrize("how", ["in place", "replaced"])
def test_a_file_that_changed_since_is_read_afresh(program, monkeypatch, how):
    write_dist(2 * MIB)
    hash_ahead(monkeypatch, 2)
    before = os.stat("dist/0.bin")
    Path("dist/0.bin" if how == "in place" else "other").write_bytes(bytes(2 * MIB))
    if how == "replaced":
        os.replace("other", "dist/0.bin")
    os.utime("dist/0.bin", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert ledger.collect("dist", release="demo@1").ok
    assert recorded() == summed(program)


def test_another_digest_covers_the_whole_file(program, monkeypatch):
    write_dist(3 * MIB)
    hash_ahead(monkeypatch, 2)
    assert ledger.collect("dist", release="demo@1", digests="sha512").ok
    assert (recorded(), recorded("sha512")) == (summed(program), summed(program, "sha512"))


def test_what_a_file_is_shows_though_its_start_was_read_ahead(monkeypatch):
    elf_for_x86_64 = b"\x7fELF\2\1\1" + bytes(9) + b"\2\0\x3e\0"
    write_files("dist", {"demo-linux-arm64": elf_for_x86_64 + bytes(2 * MIB)})
    hash_ahead(monkeypatch, 1)
    assert [e.code for e in ledger.collect("dist", release="demo@1").findings] == ["mislabelled"]


def test_the_command_records_only_what_it_was_asked_for(program):
    write_dist(9 * MIB, 9 * MIB, 4 * MIB)
    words = [*LEDGER, "collect", "dist", "--release", "demo@1", "--exclude", "0.bin"]
    subprocess.run(words, check=True, capture_output=True)
    os.remove("dist/0.bin")
    assert recorded() == summed(program)
