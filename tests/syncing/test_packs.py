"""The format of packs, as docs/home.md gives it."""

import hashlib
import subprocess
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ledger.core.entries import canonical
from ledger.core.errors import LedgerError, TamperedError
from ledger.store import packs
from ledger.store.batches import ItemList, seal
from ledger.store.packs import one_pack, packs_of, read_pack, zstd
from tests.syncing.copies import batches, grow

notes = st.lists(st.builds(lambda text: {"kind": "note", "text": text}, st.text()), max_size=4)
parts = st.lists(
    st.one_of(
        notes.map(lambda entries: seal("collect", entries)),
        notes.map(lambda items: ItemList(list(map(canonical, items)))),
    ),
    min_size=1,
    max_size=4,
)
edits = st.tuples(st.integers(min_value=0), st.integers(0, 40), st.binary(max_size=4))


def edited(data, edit):
    start = edit[0] % len(data)
    return data[:start] + edit[2] + data[start + edit[1] :]


@given(parts)
def test_parts_come_back_as_they_were(written):
    assert [part for pack in packs_of(written) for part in read_pack(pack.data, pack.digest)] == (
        written
    )


@given(parts, edits)
def test_an_edited_file_gives_the_same_parts_or_an_alarm(written, edit):
    pack = one_pack(written)
    try:
        found = list(read_pack(edited(pack.data, edit), pack.digest))
    except TamperedError:
        found = None
    assert found in (written, None)


@given(parts, edits)
def test_an_edited_stream_under_its_own_name_gives_no_other_entries(written, edit):
    stream = edited(zstd.decompress(one_pack(written).data), edit)
    try:
        found = list(read_pack(zstd.compress(stream), hashlib.sha256(stream).hexdigest()))
    except LedgerError:
        found = []
    assert all(part.lines in [each.lines for each in written] for part in found)


def test_a_pack_is_closed_when_it_is_full():
    lists = [
        ItemList([b'{"n":"%s"}' % hashlib.shake_128(b"%d" % n).hexdigest(200_000).encode()])
        for n in range(20)
    ]
    made = list(packs_of(lists))
    assert [each for pack in made for each in pack.ids] == [each.id for each in lists]
    assert len(made) > 2
    assert max(len(pack.data) for pack in made) < 1.5 * packs.FULL_SIZE


def test_a_bomb_is_refused_in_little_memory():
    bomb = zstd.compress(b"\n" * 2**24) * 1000
    tracemalloc.start()
    with pytest.raises(TamperedError, match="expands to more than"):
        list(read_pack(bomb[: len(bomb) // 10], "0" * 64))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**24


def test_a_pack_can_be_verified_with_zstd_and_sha256(cli, folder, program):
    [path] = grow(cli, folder, "ledger.db", "1.0")
    command = [program("zstd"), "-dc", folder.folder / path]
    stream = subprocess.run(command, capture_output=True, check=True).stdout
    digest = hashlib.sha256(stream).hexdigest()
    assert path == f"packs/{digest[:2]}/{digest}.jsonl.zst"
    assert batches("ledger.db") < {hashlib.sha256(n).hexdigest() for n in stream.splitlines()}


@pytest.mark.parametrize(
    "line",
    [b'{"b":1,"a":2}', b'{"a":1,"a":1}', b"{} {}", b"[]", b'{"a":%s}' % (b"[" * 101 + b"]" * 101)],
)
def test_one_unsound_item_among_many_is_found(line):
    pack = one_pack([ItemList([*[b'{"a":1}'] * 1500, line])])
    with pytest.raises(TamperedError, match="item 1501 "):
        list(read_pack(pack.data, pack.digest))
