"""A Content-Encoding causes no false alarm, and hides no other bytes."""

import gzip
import hashlib
import zlib

import pytest

from tests.support.archives import COMPRESSORS, tar_bytes
from tests.support.server import Answer, chunked

pack = COMPRESSORS["gz"]
TEXT = b"the built bytes\n" * 500
TARBALL = tar_bytes({"demo/a": TEXT})
ALTERED = {TEXT: TEXT.replace(b"b", b"B"), TARBALL: tar_bytes({"demo/a": TEXT.upper()})}

HOSTS = {
    "a tarball labelled gzip": ("a.tar.gz", TARBALL, bytes, "gzip"),
    "a tarball packed once more": ("a.tar.gz", TARBALL, pack, "gzip"),
    "gzip although not asked for": ("a.txt", TEXT, pack, "gzip"),
    "x-gzip": ("a.txt", TEXT, pack, "x-gzip"),
    "deflate": ("a.txt", TEXT, zlib.compress, "deflate"),
    "zstd": ("a.txt", TEXT, COMPRESSORS["zst"], "zstd"),
    "two codings": ("a.txt", TEXT, lambda body: pack(zlib.compress(body)), "deflate, GZIP"),
    "a false label": ("a.txt", TEXT, bytes, "gzip"),
    "identity": ("a.txt", TEXT, bytes, "identity"),
    "a character set": ("a.txt", TEXT, bytes, "UTF-8"),
    "an uploader's leftover": ("a.tar.gz", TARBALL, bytes, "gzip,aws-chunked"),
}
each_host = pytest.mark.parametrize(("name", "body", "encode", "label"), HOSTS.values(), ids=HOSTS)


def labelled(body, label="gzip"):
    return lambda incoming: Answer(body, headers={"Content-Encoding": label})


@each_host
def test_the_built_bytes_match(serve, record, check, name, body, encode, label):
    record({name: body})
    host = serve(labelled(encode(body), label))
    assert check(host.url).code == 0
    assert [each.headers["Accept-Encoding"] for each in host.requests] == ["identity"]


@each_host
def test_other_bytes_are_named_by_their_own_digest(serve, record, check, name, body, encode, label):
    record({name: body})
    result = check(serve(labelled(encode(ALTERED[body]), label)).url)
    assert result.codes == ["mismatch"]
    assert hashlib.sha256(ALTERED[body]).hexdigest() in result.out


@each_host
def test_a_url_is_collected_as_the_file_that_was_built(cli, serve, name, body, encode, label):
    host = serve(labelled(encode(body), label))
    [artifact] = cli.ok("collect", f"{host.url}/{name}", "--release", "demo@1")["artifacts"]
    assert artifact["digests"] == {"sha256": hashlib.sha256(body).hexdigest()}
    assert cli.json("check", "demo@1").code == 0


def test_a_damaged_tarball_labelled_gzip_is_a_mismatch(serve, record, check):
    record({"a.tar.gz": TARBALL})
    damaged = TARBALL[:-6] + bytes([TARBALL[-6] ^ 1]) + TARBALL[-5:]
    assert check(serve(labelled(damaged)).url).codes == ["mismatch"]


@pytest.mark.parametrize("recorded", [pack(TEXT), TEXT], ids=["as stored", "as unpacked"])
def test_a_store_that_unpacks_unless_asked_for_gzip(serve, record, check, recorded):
    def transcode(incoming):
        is_asked = "gzip" in incoming.headers["Accept-Encoding"]
        return labelled(pack(TEXT))(incoming) if is_asked else chunked(TEXT)

    record({"a.gz": recorded})
    assert check(serve(transcode).url).code == 0


@pytest.mark.parametrize("for_gzip", [labelled(pack(TEXT)), lambda incoming: Answer(TEXT)])
def test_a_right_gzip_variant_does_not_excuse_a_stale_plain_one(serve, record, check, for_gzip):
    def cache(incoming):
        is_asked = "gzip" in incoming.headers["Accept-Encoding"]
        return for_gzip(incoming) if is_asked else chunked(ALTERED[TEXT])

    record({"a.txt": TEXT})
    assert check(serve(cache).url).codes == ["mismatch"]


def test_a_body_that_unpacks_to_far_more_is_a_mismatch(serve, record, check):
    record({"a.txt": TEXT})
    result = check(serve(labelled(gzip.compress(bytes(2**25)))).url)
    assert result.codes == ["mismatch"]
    assert "a larger file" in result.out


@pytest.mark.parametrize(
    "answer",
    [
        Answer(b"\x1f\x9d...", headers={"Content-Encoding": "compress"}),
        Answer(b"\x1f\x8b damaged on the way", headers={"Content-Encoding": "gzip"}),
        Answer([pack(TEXT)[:40]], headers={"Content-Encoding": "gzip"}),
    ],
    ids=["unknown", "damaged", "cut off"],
)
def test_an_encoding_that_cannot_be_undone_is_unreachable(serve, record, check, answer):
    record({"a.txt": TEXT})
    assert check(serve(lambda incoming: answer).url).codes == ["unreachable"]
