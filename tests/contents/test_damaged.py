"""The readers of programs and packages, on files that are cut, damaged or built to be costly."""

import hashlib
import io
import lzma
import struct
import subprocess
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ledger.contents.members import measure_member
from ledger.contents.plain import read_plain
from ledger.contents.read import read_contents
from ledger.contents.repeats import Repeats
from tests.support.archives import COMPRESSORS, conda_bytes, deb_bytes, wheel_bytes, zip_bytes
from tests.support.commands import write_files
from tests.support.programs import launcher
from tests.support.releases import rules

FILES = {"bin/tool": bytes(range(256)) * 40, "share/a.txt": b"text"}
PACKAGES = {"a.conda": conda_bytes("a", "1", FILES), "a.deb": deb_bytes("a", "1", FILES)}
EDITS = st.lists(
    st.tuples(st.integers(0, 2200), st.binary(min_size=1, max_size=4)), min_size=1, max_size=4
)


@pytest.fixture(scope="session")
def programs(signers, modules):
    return [
        launcher("t32"),
        signers.authenticode(launcher("t64")),
        modules("2014_aarch64"),
        modules("universal2"),
        signers.apple(modules("10_9_x86_64")),
        signers.unsigned_rpm(),
    ]


def edited(data, edits):
    data = bytearray(data)
    for at, new in edits:
        data[at % len(data) : at % len(data) + len(new)] = new
    return bytes(data)


def in_chunks(data, size):
    return iter([data[at : at + size] for at in range(0, len(data), size)])


@settings(max_examples=600)
@given(st.integers(0, 5), EDITS, st.integers(1, 200_000), st.sampled_from([7, 512, 65536]))
def test_a_damaged_program_is_measured_rightly_in_chunks_of_any_size(
    programs, which, edits, end, size
):
    data = edited(programs[which], edits)[:end]
    size = max(size, len(data) // 200)
    measured = measure_member(in_chunks(data, size), len(data))
    assert measured.digests["sha256"] == hashlib.sha256(data).hexdigest()
    assert measured == measure_member(iter([data]), len(data))
    traits, _ = read_plain(io.BytesIO(data))
    assert traits.unsigned in (None, measured.program and measured.program.unsigned)


def test_few_bytes_outside_a_signature_can_change_unnoticed(programs):
    """They are a PE file's checksum, and the size in memory of a Mach-O file's last segment."""
    for data, masked in ((programs[1], 4), (programs[4], 8)):
        original = measure_member(iter([data]), len(data)).program.unsigned
        changed = (edited(data, [(at, bytes([data[at] ^ 0x40]))]) for at in range(2000))
        found = (measure_member(iter([each]), len(each)).program for each in changed)
        assert sum(bool(each and each.unsigned == original) for each in found) == masked


@settings(max_examples=300)
@given(st.sampled_from(list(PACKAGES)), EDITS)
def test_a_damaged_package_has_a_problem_or_its_own_files(name, edits):
    sound = read_contents(io.BytesIO(PACKAGES[name]), name)
    contents = read_contents(io.BytesIO(edited(PACKAGES[name], edits)), name)
    # Nothing covers the four bytes of `debian-binary`.
    assert contents.problems or contents.members[1:] == sound.members[1:]


@pytest.mark.parametrize("name", PACKAGES)
def test_a_package_that_is_cut_anywhere_is_a_bad_archive(name):
    data = PACKAGES[name]
    whole = [
        n for n in range(len(data) - 1) if not read_contents(io.BytesIO(data[:n]), name).problems
    ]
    assert whole == []


@given(st.binary(max_size=200), st.sampled_from(["Name: ", "Requires-Dist: ", "Tag: ", "Version:"]))
def test_any_metadata_can_be_recorded(garbage, field):
    text = b"Name: demo\n" + field.encode() + garbage
    files = {"demo-1.0.dist-info/METADATA": text, "demo-1.0.dist-info/WHEEL": text}
    contents = read_contents(
        io.BytesIO(wheel_bytes("demo", "1.0", files=files)), "demo-1.0-py3-none-any.whl"
    )
    assert (contents.problems, contents.traits.package.project) == ((), "demo")
    repr(contents.traits).encode()


def test_the_members_of_a_real_deb_are_those_that_dpkg_extracts(cli, program, tmp_path):
    control = b"Package: a\nVersion: 1\nArchitecture: all\nMaintainer: Test\nDescription: a\n"
    write_files("tree", FILES | {"DEBIAN/control": control})
    subprocess.run(
        [program("dpkg-deb"), "-b", "tree", "a_1_all.deb"], check=True, capture_output=True
    )
    cli.ok("collect", "a_1_all.deb", "--release", "a@1")
    rows = {each["path"]: each["sha256"] for each in cli.rows("select * from members")}
    assert rows.pop("debian-binary")
    assert rows == {
        p: hashlib.sha256((tmp_path / "tree" / p).read_bytes()).hexdigest()
        for p in (*FILES, "DEBIAN/control")
    }


def test_any_compressed_file_that_is_cut_off_is_a_bad_archive(collect, signers):
    text = bytes(range(256)) * 100
    files = {f"a.{suffix}": pack(text) for suffix, pack in COMPRESSORS.items() if suffix}
    files |= {
        "a.lzma": lzma.compress(text, lzma.FORMAT_ALONE),
        "a.msix": zip_bytes({"a": text}),
        "a.rpm": signers.unsigned_rpm(),
        "a.7z": b"7z\xbc\xaf\x27\x1c\0\4" + struct.pack("<4x2Q4x", 100, 20) + bytes(120),
    }
    assert collect(files).findings == []
    run = collect({name: data[:-9] for name, data in files.items()}, release="demo@2")
    assert (run.findings, rules(run)) == (
        [("bad-archive", name) for name in sorted(files)],
        [("bad-archive", "")],
    )


@pytest.mark.parametrize(
    "start",
    [
        b"\xcf\xfa\xed\xfe" + struct.pack("<7I", 0x1000007, 3, 2, 2**31, 2**31, 0, 0),
        b"\xca\xfe\xba\xbe" + struct.pack(">6I", 1, 7, 3, 2**26, 2**20, 12),
        b"\xed\xab\xee\xdb".ljust(96, b"\0") + b"\x8e\xad\xe8\1\0\0\0\0" + b"\0\x7f\0\0" * 2,
        launcher("t64"),
    ],
    ids=["load commands", "a far slice", "an RPM header", "a large payload"],
)
def test_memory_does_not_grow_with_what_a_header_claims(start):
    tracemalloc.start()
    chunks = (each for piece in ([start], [bytes(2**18)] * 512) for each in piece)
    measured = measure_member(chunks, len(start) + 2**27)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (measured.size, peak < 4 * 2**20) == (len(start) + 2**27, True)


@pytest.mark.parametrize("size", [100, 50_000, 600_000])
def test_a_repeat_is_known_by_its_bytes_and_not_by_its_crc(size):
    data = zip_bytes({"a": hashlib.shake_128(b"").digest(size // 2).hex().encode()})
    forged = edited(data, [(31 + size // 4, bytes([data[31 + size // 4] ^ 1]))])
    repeats = Repeats()
    first, second, third = (
        read_contents(io.BytesIO(e), "a.zip", repeats) for e in (data, data, forged)
    )
    assert first == second == read_contents(io.BytesIO(data), "a.zip")
    assert third.problems
