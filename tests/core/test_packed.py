"""A packed list behaves as a plain one."""

import random

import pytest

from ledger.core.packed import PackedList


@pytest.mark.parametrize("seed", range(8))
def test_it_is_a_list_however_it_was_filled(seed):
    chance = random.Random(seed)
    packed, plain = PackedList(int, room=chance.choice([0, 2_500, 5_000])), []
    for _ in range(6):
        more = range(len(plain), len(plain) + chance.choice([0, 1, 1_999, 2_000, 4_001]))
        packed.extend(more)
        packed.append(-1)
        plain += [*more, -1]
        index = chance.randrange(-len(plain), len(plain))
        assert (len(packed), packed[index]) == (len(plain), plain[index])
        assert packed[index:][:50] == plain[index:][:50]
    assert list(packed) == plain
