"""One epoch in random legs, each with ranks, workers and a batch size of its own."""

import os
import random

import pytest

from .ranks import KEPT, ROWS, ids_of, read, read_all

SEEDS = range(int(os.environ.get("LEG_SEEDS", 3)))


COUNTED = ["Parquet", "Parquet, map", "compressed Arrow", "mapped Arrow, map", "RowSource"]
UNCOUNTED = [
    f"{kind}, filter" for kind in ("Parquet", "mapped Arrow", "RowSource", "splits", "SQL")
]
UNCOUNTED += ["splits", "splits on threads", "SplitSource", "SQL"]


def order_of(kind, draw):
    if draw.random() < 0.25:
        return {}
    order = {"shuffle": True, "seed": draw.randrange(100)}
    if kind in ("mapped Arrow, map", "RowSource"):
        return order
    window = draw.choice([None, 1, 40, 300])
    return order | {"shuffle_buffer": window, "interleave": draw.choice([None, 1, 3, 5])}


def geometry(draw):
    return draw.randint(1, 3), {
        "workers": draw.randint(1, 3),
        "batch_size": draw.choice([7, 16, 50]),
    }


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", COUNTED + UNCOUNTED)
def test_an_epoch_in_legs_of_any_geometry_has_every_row_once(kinds, kind, seed):
    draw = random.Random(f"{kind} {seed}")
    even = kind in COUNTED and draw.random() < 0.6
    order = order_of(kind, draw) | {"even": even}
    seen, state, (ranks, shape) = [], None, geometry(draw)
    for last in (False, False, False, True):
        if draw.random() < 0.8:
            ranks, shape = geometry(draw)
        steps = [draw.choice([0, 1, 2, 3, 9]) for _ in range(ranks)]
        steps = None if last else steps[0] if even else steps
        batches, states = read_all(kinds[kind], ranks, state, steps, **order, **shape)
        seen += [batch for own in batches for batch in own]
        assert not even or len(set(map(len, batches))) == 1
        if all(one["epoch"] == 1 for one in states):
            break
        state = draw.choice([states, *states]) if even else draw.sample(states, ranks)
        state = states if not even and any(not one["position"] for one in states) else state
    found, expected = ids_of(seen), KEPT if "filter" in kind else range(ROWS)
    assert len(set(found)) == len(found)
    assert set(found) <= set(expected)
    assert len(expected) - len(found) < (ranks if even else 1)
    if "drawn" in seen[0]:
        whole, _ = read(kinds[kind], batch_size=100, seed=order.get("seed", 0))
        assert draws(seen) <= draws(whole)


def draws(batches):
    return {pair for one in batches for pair in zip(one["id"], one["drawn"], strict=True)}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", COUNTED + UNCOUNTED)
def test_the_same_geometry_goes_on_with_the_batches_of_an_unbroken_run(kinds, kind, seed):
    draw = random.Random(f"{kind} {seed}")
    order, start = order_of(kind, draw), None
    if draw.random() < 0.5:  # In a later leg.
        _, start = read_all(kinds[kind], 2, None, 2, batch_size=11, **order)
    ranks, shape = geometry(draw)
    settings = order | shape | {"world_size": ranks, "rank": draw.randrange(ranks)}
    whole, _ = read(kinds[kind], start, **settings)
    found, state = [], start
    for steps in sorted(draw.choices(range(len(whole) + 1), k=3)):
        batches, state = read(kinds[kind], state, steps - len(found), **settings)
        found += batches
    assert found + read(kinds[kind], state, **settings)[0] == whole
