import hashlib
import io
import random
import struct
import subprocess
import zipfile
import zlib

import pytest

from ledger.contents.read import open_members, read_contents
from ledger.core.errors import LedgerError
from tests.support.archives import wheel_files, zip_bytes

FILES = {"a.txt": b"alpha\n" * 50, "b/c.txt": b"gamma\n", "empty": b""}
PLAIN = zip_bytes(FILES, zipfile.ZIP_STORED)
CENTRAL = PLAIN.index(b"PK\1\2")
END = PLAIN.index(b"PK\5\6")


def read(data, name="a.zip"):
    return read_contents(io.BytesIO(data), name)


def assert_holds(data, files, name="a.zip"):
    contents = read(data, name)
    assert (contents.problems, contents.complete) == ((), True)
    assert {member.path: (member.size, member.sha256) for member in contents.members} == {
        path: (len(body), hashlib.sha256(body).hexdigest()) for path, body in files.items()
    }


def poke(data, layout, value, *offsets):
    data = bytearray(data)
    for offset in offsets:
        struct.pack_into(layout, data, offset, value)
    return bytes(data)


def with_extra(name, extra):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        entry = zipfile.ZipInfo(name)
        entry.extra = extra
        archive.writestr(entry, b"x")
    return buffer.getvalue()


class Pipe(io.BytesIO):
    """Makes `zipfile` write data descriptors."""

    def seek(self, *_):
        raise OSError


@pytest.mark.parametrize(
    "method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA]
)
def test_every_method_is_read_across_chunk_boundaries(method):
    files = FILES | {"noise": random.Random(1).randbytes(300_000)}
    files |= {f"zeros{size}": bytes(size) for size in (2**18 - 1, 2**18, 2**18 + 1, 2**21, 2**22)}
    assert_holds(zip_bytes(files, method), files)


@pytest.mark.parametrize("target", [io.BytesIO, Pipe])
@pytest.mark.parametrize("zip64", [False, True])
def test_zip64_and_descriptors_are_legitimate_in_a_wheel(target, zip64, monkeypatch):
    files = wheel_files("demo", "1", files=FILES)
    if zip64:
        monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 1)
    buffer = target()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.comment = b"a comment"
        for path, data in files.items():
            with archive.open(path, "w", force_zip64=zip64) as member:
                member.write(data)
    assert (b"PK\6\6" in buffer.getvalue()) == zip64
    assert_holds(buffer.getvalue(), files, "demo-1-py3-none-any.whl")


@pytest.mark.parametrize("options", [[], ["-fz"], ["-fd"], ["-0"], ["-Z", "bzip2"]])
def test_what_info_zip_writes_is_silent(options, program, tmp_path):
    (tmp_path / "b").mkdir()
    for path, data in FILES.items():
        (tmp_path / path).write_bytes(data)
    subprocess.run([program("zip"), "-qr", *options, "out.zip", "."], cwd=tmp_path, check=True)
    assert_holds((tmp_path / "out.zip").read_bytes(), FILES)


@pytest.mark.parametrize(
    "data", [b"#!/bin/sh\n" + PLAIN, PLAIN + bytes(1000)], ids=["head", "tail"]
)
def test_a_launcher_and_zero_padding_are_legitimate(data):
    assert_holds(data, FILES)


def test_an_empty_zip_is_sound():
    assert_holds(zip_bytes({}), {})


DEFLATED = zip_bytes(FILES)
DAMAGED = {
    "a.txt has a bad CRC": PLAIN.replace(b"alpha", b"Alpha", 1),
    "a.txt has corrupt compressed data": poke(DEFLATED, "B", 0xFF, 35),
    "a.txt has another name in its local": PLAIN.replace(b"a.txt", b"x.txt", 1),
    "a.txt has another method in its local": poke(PLAIN, "<H", 8, 8),
    "a.txt has another CRC in its local": poke(PLAIN, "<I", 1, 14),
    "a.txt has another size in its local": poke(PLAIN, "<I", 1, 22),
    "a.txt has a data descriptor that disagrees": poke(PLAIN, "<H", 8, 6),
    "a.txt has no local header": b"XX" + PLAIN[2:],
    "a.txt overlaps": poke(PLAIN, "<I", 320, 18, 22, CENTRAL + 20, CENTRAL + 24),
    "a.txt is encrypted": poke(PLAIN, "<H", 1, 6, CENTRAL + 8),
    "a.txt uses the unsupported compression 9": poke(PLAIN, "<H", 9, 8, CENTRAL + 10),
    "a.txt expands to more than its declared 10": poke(
        DEFLATED, "<I", 10, 22, DEFLATED.index(b"PK\1\2") + 24
    ),
    "a.txt has 300 bytes, not the declared 301": poke(PLAIN, "<I", 301, 22, CENTRAL + 24),
    "the central directory is damaged at entry 1": poke(PLAIN, "B", 0, CENTRAL),
    "the central directory has 3 entries, not 2": poke(PLAIN, "<H", 2, END + 10),
    "the archive is cut off or is not a zip": PLAIN[:CENTRAL],
    "the archive is cut off, or has data after": PLAIN + b"more",
    "the archive is cut off or spliced": PLAIN + PLAIN,
    "the archive is one part": poke(PLAIN, "<H", 1, END + 4),
}


@pytest.mark.parametrize("expected", DAMAGED)
def test_damage_is_named_and_leaves_the_members_incomplete(expected):
    contents = read(DAMAGED[expected])
    (problem,) = contents.problems
    assert problem.startswith(expected)
    assert not contents.complete
    with pytest.raises(LedgerError, match=expected):
        for _, stream in open_members(io.BytesIO(DAMAGED[expected]), "a.zip", lambda _: True):
            stream.read()


def test_unzip_agrees_about_a_bad_crc(program, tmp_path):
    for data in (PLAIN, DAMAGED["a.txt has a bad CRC"]):
        (tmp_path / "a.zip").write_bytes(data)
        judged = subprocess.run([program("unzip"), "-tq", tmp_path / "a.zip"], capture_output=True)
        assert bool(judged.returncode) == bool(read(data).problems)


def test_an_entry_that_the_directory_leaves_out_is_found():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, data in FILES.items():
            archive.writestr(path, data)
        del archive.filelist[1]
    assert read(buffer.getvalue()).problems[0].startswith("a.txt is followed by data")


def test_a_cut_off_wrapper_is_not_taken_for_the_zip_inside():
    wrapper = zip_bytes({"inner.zip": PLAIN}, zipfile.ZIP_STORED)
    contents = read(wrapper[: wrapper.index(PLAIN) + len(PLAIN)])
    assert "cut off" in contents.problems[0]
    assert contents.members == ()


def test_a_second_name_that_escapes_is_found():
    field = b"\1" + struct.pack("<I", zlib.crc32(b"a")) + b"../a"
    data = with_extra("a", struct.pack("<2H", 0x7075, len(field)) + field)
    assert read(data).problems == ("a is also named ../a",)


def test_odd_names_become_storable_text():
    data = zip_bytes({"caf?": b"", "a\0b": b"", "./x//y": b""}).replace(b"caf?", b"caf\xe9")
    assert_holds(data, {r"caf\xe9": b"", r"a\x00b": b"", "x/y": b""})


def test_a_symbolic_link_is_a_member_that_nothing_may_escape_through():
    data = zip_bytes({"link": b"/etc", "link/passwd": b"x"})
    contents = read(poke(data, "<I", 0o120777 << 16, data.index(b"PK\1\2") + 38))
    assert [member.type for member in contents.members] == ["symlink", "file"]
    assert contents.problems == ("link/passwd escapes through the link link",)


def test_open_members_gives_the_wanted_ones_in_order():
    file = io.BytesIO(zip_bytes({"b/": b""} | FILES))
    found = [(path, data.read()) for path, data in open_members(file, "a.zip", "a.txt".__ne__)]
    assert found == [("b/c.txt", b"gamma\n"), ("empty", b"")]


def test_a_damaged_stream_never_reaches_a_clean_end():
    members = open_members(io.BytesIO(DAMAGED["a.txt has a bad CRC"]), "a.zip", lambda _: True)
    _, stream = next(members)
    for _ in range(2):
        with pytest.raises(LedgerError, match="bad CRC"):
            stream.read(300)


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (zip_bytes({"../a.whl": b""}), "escapes"),
        (zip_bytes([("a.whl", b"1"), ("./a.whl", b"2")]), "duplicate"),
        (b"a.whk".join(zip_bytes({"a.whl": b""}).rsplit(b"a.whl", 1)), "another name"),
    ],
    ids=["escape", "duplicate", "damaged name"],
)
def test_open_members_refuses_a_doubtful_wrapper(data, expected):
    with pytest.raises(LedgerError, match=expected):
        list(open_members(io.BytesIO(data), "a.zip", lambda path: path.endswith(".whl")))


def test_an_error_of_the_disk_is_not_blamed_on_the_archive():
    class Failing(io.BytesIO):
        def read(self, size=-1):
            if 0 <= self.tell() <= 35 < self.tell() + size and size > 1000:
                raise OSError("input/output error")
            return super().read(size)

    with pytest.raises(OSError, match="input/output"):
        read_contents(Failing(zip_bytes(FILES, zipfile.ZIP_BZIP2)), "a.zip")
