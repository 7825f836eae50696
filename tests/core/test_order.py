"""The compact order of history, held against plain sets of ancestors."""

import random

import pytest

from ledger.core.order import Link, Order


def random_history(chance):
    """With what each batch had read. Clocks are wrong, and a receipt has no parents."""
    links, ancestors, views = [], {}, {}
    for number in range(60):
        recent = [each.id for each in links[-chance.choice([1, 3, 20]) :]]
        parents, seen = (chance.sample(recent, min(len(recent), chance.randrange(3))) for _ in "ab")
        seen = chance.choice([None, None, seen])
        links.append(Link(f"{chance.random()}-{number}", str(chance.randrange(10)), parents, seen))

        def reached(batches):
            return set(batches).union(*(ancestors[each] for each in batches))

        ancestors[links[-1].id] = reached([*parents, *(seen or ())])
        views[links[-1].id] = reached(parents if seen is None else seen)
    return links, views


@pytest.mark.parametrize("seed", range(20))
def test_a_batch_saw_just_what_it_had_read_in_any_order_of_merging(seed):
    chance = random.Random(seed)
    links, views = random_history(chance)
    order, shuffled = Order(lambda: links), Order(lambda: chance.sample(links, len(links)))
    assert {e: {other for other in views if order.saw(e, other)} for e in views} == views
    assert list(map(order.rank, views)) == list(map(shuffled.rank, views))
    some = sorted(chance.sample(sorted(views), 12), key=order.rank)
    unseen = {each for each in some if not any(each in views[other] for other in some)}
    assert unseen <= set(order.latest(some))
    assert not any(one in views[e] for e in order.latest(some) for one in order.latest(some))
