import gzip
import hashlib
import io
import subprocess
import tarfile

import pytest

from ledger.contents.read import open_members, read_contents
from ledger.core.model import Member
from tests.support.archives import COMPRESSORS, tar_bytes

FILES = {"demo-1/a.txt": b"alpha\n" * 200, "demo-1/b.txt": b"beta\n", "demo-1/empty": b""}
PLAIN = tar_bytes(FILES, "")
SECOND_HEADER = 2048
COMPRESSED = ["gz", "bz2", "xz", "zst"]


def read(data):
    return read_contents(io.BytesIO(data), "a.tar.gz")


def member(path, data, kind="file"):
    return Member(path, len(data), kind, hashlib.sha256(data).hexdigest())


def special(path, kind, target=""):
    entry = tarfile.TarInfo(path)
    entry.type, entry.linkname = kind, target
    return entry, b""


def assert_holds(data, files):
    contents = read(data)
    assert (contents.problems, contents.complete) == ((), True)
    assert contents.members == tuple(member(*item) for item in files.items())


@pytest.mark.parametrize("compression", COMPRESSORS)
def test_the_bytes_decide_the_compression(compression):
    assert_holds(tar_bytes(FILES, compression), FILES)


@pytest.mark.parametrize("compression", COMPRESSED)
def test_several_streams_and_padding_are_legitimate(compression):
    parts = [PLAIN[:700], b"", PLAIN[700:3000], PLAIN[3000:]]
    assert_holds(b"".join(map(COMPRESSORS[compression], parts)) + bytes(1024), FILES)


def test_zstd_may_begin_with_a_skippable_frame():
    assert_holds(b"\x50\x2a\x4d\x18\4\0\0\0skip" + tar_bytes(FILES, "zst"), FILES)


def test_a_name_that_looks_like_a_compressor_is_a_name():
    assert_holds(tar_bytes({"BZh91AY": b"x"}, ""), {"BZh91AY": b"x"})


@pytest.mark.parametrize("form", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_long_and_odd_names_in_every_format(form):
    long = "d" * 99 + "/é" + "n" * 80
    buffer = io.BytesIO()
    with tarfile.open(
        fileobj=buffer, mode="w", format=form, encoding="utf-8", pax_headers={"comment": "abc"}
    ) as archive:
        archive.addfile(special("./", tarfile.DIRTYPE)[0])
        for path in (long, "./caf\udce9", r"unit\x2dname"):
            archive.addfile(tarfile.TarInfo(path))
    assert_holds(buffer.getvalue(), {long: b"", r"caf\xe9": b"", r"unit\x2dname": b""})


def test_a_nul_in_a_pax_name_is_escaped():
    assert_holds(tar_bytes({"é\0b": b""}), {r"é\x00b": b""})


def test_links_and_devices_are_members():
    contents = read(
        tar_bytes(
            [
                ("./a", b"x"),
                special("hard", tarfile.LNKTYPE, "./a"),
                special("soft", tarfile.SYMTYPE, "/usr/lib/a"),
                special("pipe", tarfile.FIFOTYPE),
            ]
        )
    )
    assert contents.problems == ()
    assert contents.members[1:] == (
        member("hard", b"a", "hardlink"),
        member("soft", b"/usr/lib/a", "symlink"),
        member("pipe", b"", "other"),
    )


def test_a_file_that_was_named_twice_is_one_member():
    data = tar_bytes([("a", b"x"), ("./a", b"x"), special("a", tarfile.LNKTYPE, "a")])
    assert_holds(data, {"a": b"x"})


@pytest.mark.parametrize(
    "options",
    [
        "--format=v7",
        "--format=gnu -V label",
        "--format=gnu -S",
        "--format=pax -S --sparse-version=0.0",
        "--format=pax -S --sparse-version=0.1",
        "--format=pax -S --sparse-version=1.0",
    ],
)
def test_what_gnu_tar_writes_is_silent(options, program, tmp_path):
    if b"GNU" not in subprocess.check_output([program("tar"), "--version"]):
        pytest.skip("these options are GNU tar's")
    with (tmp_path / "holes").open("wb") as file:
        for piece in range(1, 60):
            file.seek(piece * 65536)
            file.write(b"piece %d" % piece)
        file.truncate(5_000_000)
    (tmp_path / "z").write_bytes(b"last")
    data = subprocess.check_output(
        [program("tar"), *options.split(), "-czf", "-", "holes", "z"], cwd=tmp_path
    )
    assert_holds(data, {"holes": (tmp_path / "holes").read_bytes(), "z": b"last"})


DAMAGED = {
    "the archive is cut off at its start": b"",
    "the archive has no valid tar header at its start": b"<html>" * 100,
    "the archive is cut off in demo-1/a.txt": PLAIN[:1000],
    "the archive is cut off after demo-1/a.txt": PLAIN[:SECOND_HEADER],
    "the archive is cut off after demo-1/b.txt": PLAIN[: SECOND_HEADER + 1100],
    "the archive has no valid tar header after demo-1/a.txt": PLAIN.replace(b"b.txt", b"c.txt"),
    "the archive has data beyond an end marker after demo-1/a.txt": (
        PLAIN[:SECOND_HEADER] + bytes(512) + PLAIN[SECOND_HEADER + 512 :]
    ),
    "the archive has data beyond an end marker after demo-1/empty": PLAIN + PLAIN,
    "the archive has a damaged extended header": tar_bytes({"é": b""}, "").replace(b"h=", b"h:"),
}


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
@pytest.mark.parametrize("expected", DAMAGED)
def test_damage_is_placed_and_leaves_the_members_incomplete(expected, compress):
    contents = read(compress(DAMAGED[expected]))
    (problem,) = contents.problems
    assert problem.startswith(expected)
    assert not contents.complete


@pytest.mark.parametrize("compression", COMPRESSED)
def test_the_compressors_last_bytes_are_checked(compression):
    data = tar_bytes(FILES, compression)
    for damaged in (data[:-1], data[:-2] + bytes([data[-2] ^ 0xFF]) + data[-1:], data + b"junk"):
        assert not read(damaged).complete


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        ([("a", b"1"), ("a", b"2")], "a is a duplicate entry"),
        ([("a/../../b", b"")], "a/../../b is a path that escapes"),
        ([("/etc/passwd", b"")], "/etc/passwd is a path that escapes"),
        ([special("..", tarfile.DIRTYPE)], ".. is a path that escapes"),
        ([special("a", tarfile.LNKTYPE, "/etc/passwd")], "a links to /etc/passwd"),
        (
            [special("a", tarfile.SYMTYPE, "../up"), ("a.txt", b""), ("a/b", b"")],
            "a/b escapes through the link a",
        ),
    ],
)
def test_unsafe_members_are_named_and_still_listed(entries, expected):
    contents = read(tar_bytes(entries))
    (problem,) = contents.problems
    assert problem.startswith(expected)
    assert contents.complete


def test_open_members_goes_on_after_a_partly_read_member():
    file = io.BytesIO(tar_bytes({"big": bytes(2**20)} | FILES))
    members = open_members(file, "a.tgz", "demo-1/a.txt".__ne__)
    assert [stream.read(4) for _, stream in members] == [bytes(4), b"beta", b""]
