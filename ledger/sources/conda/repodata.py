"""The index of one subdir of a channel, whole or in shards (CEPs 15, 16, 36 and 48)."""

from collections.abc import Iterator, Mapping, Sequence
from compression import zstd
from contextlib import contextmanager
from io import BytesIO
from typing import IO, Any

import msgspec
from msgspec import Struct, field

from ledger.sources.conda.json_stream import JsonStream
from ledger.sources.replies import MIB, malformed

MAX_REPODATA = 2048 * MIB
MAX_SHARD = 64 * MIB
"""Of a shard, or of the index of shards. Both limits are of the unpacked bytes."""

_SECTIONS = ("packages", "packages.conda")


class Record(Struct, gc=False, omit_defaults=True):
    """Loosely typed, so that one odd package does not spoil the channel."""

    name: Any = None
    version: Any = None
    size: Any = None
    sha256: Any = None
    md5: Any = None
    url: Any = None


Records = dict[str, Record]


class Info(Struct):
    base_url: str | None = None
    shards_base_url: str | None = None


class ShardIndex(Struct):
    shards: dict[str, bytes]
    info: Info = msgspec.field(default_factory=Info)


class _Shard(Struct):
    packages: Records | None = None
    conda: Records | None = msgspec.field(name="packages.conda", default=None)
    v3: dict[str, Records] = {}
    removed: list[str] | None = None


class Repodata(Struct):
    """Kept packed, a tenth of the document's size, so that one reading serves many packages."""

    info: Info = field(default_factory=Info)
    removed: Sequence[str] = ()
    _batches: list[tuple[set[str], str, bytes]] = field(default_factory=list)

    def add(self, records: Mapping[str, Record], suffix: str = "") -> None:
        """The keys of `v3` lack their `suffix`."""
        names = {each.name for each in records.values() if isinstance(each.name, str)}
        self._batches.append((names, suffix, zstd.compress(msgspec.msgpack.encode(records), -1)))

    def records_of(self, name: str) -> Records:
        """By file name. Like conda it goes by a record's own `name`, whatever the file's is."""
        return {
            key + suffix: record
            for names, suffix, packed in self._batches
            if name in names
            for key, record in msgspec.msgpack.decode(zstd.decompress(packed), type=Records).items()
            if record.name == name
        }


def read_repodata(file: IO[bytes], what: str, *, is_packed: bool) -> Repodata:
    repodata, sections = Repodata(), set[str]()
    source = zstd.ZstdFile(file) if is_packed else file

    def read(size: int) -> bytes:
        if source.tell() > MAX_REPODATA:
            raise ValueError(f"it is over the limit of {MAX_REPODATA // MIB:,} MiB")
        return source.read(size)

    with _reading(what):
        stream = JsonStream(read)
        # As for conda, an empty document or object is a subdir without packages.
        for key in stream.keys() if stream.is_at_object() else ():
            sections.add(key)
            _read_section(stream, key, repodata)
        stream.finish()
    if sections and sections.isdisjoint((*_SECTIONS, "v3", "info")):
        raise malformed(what, "it has no list of packages")
    return repodata


def _read_section(stream: JsonStream, key: str, repodata: Repodata) -> None:
    if key == "info":
        repodata.info = msgspec.convert(stream.value() or {}, Info)
    elif key == "removed":
        repodata.removed = msgspec.convert(stream.value() or [], list[str])
    elif key in _SECTIONS:
        for batch in stream.batches(Records):
            repodata.add(batch)
    elif key == "v3":
        for extension in stream.keys():  # noqa: SIM118
            for batch in stream.batches(Records):
                repodata.add(batch, f".{extension}")
    elif stream.is_at_object():  # Such as `signatures`, with a member for each package.
        for _ in stream.batches(dict[str, Any]):
            pass
    else:
        stream.value()


def read_shard_index(body: bytes, what: str) -> ShardIndex:
    return _unpacked(body, ShardIndex, what)


def read_shard(body: bytes, info: Info, what: str) -> Repodata:
    shard = _unpacked(body, _Shard, what)
    repodata = Repodata(info, shard.removed or ())
    repodata.add((shard.packages or {}) | (shard.conda or {}))
    for extension, records in shard.v3.items():
        repodata.add(records, f".{extension}")
    return repodata


def _unpacked[Shape](body: bytes, shape: type[Shape], what: str) -> Shape:
    with _reading(what):
        data = zstd.ZstdFile(BytesIO(body)).read(MAX_SHARD + 1)
        if len(data) > MAX_SHARD:
            raise ValueError(f"it is over the limit of {MAX_SHARD // MIB} MiB")
        return msgspec.msgpack.decode(data, type=shape)


@contextmanager
def _reading(what: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, OverflowError, RecursionError, EOFError, zstd.ZstdError) as error:
        raise malformed(what, error) from error
