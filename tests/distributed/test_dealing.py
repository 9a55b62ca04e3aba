"""The parts of sending batches that need no second rank."""

import random

import numpy as np
import pytest
import torch

from pybridge._distributed import dealing, packing
from pybridge._distributed.tally import Tally, unchecked

from .scenarios import lopsided, plain


def counts_at(step, left):
    """How many batches each rank takes for a step, of those that it has left."""
    wanted, live = [1] * len(left), range(len(left))
    while True:
        counts = list(map(min, wanted, left))
        live = [rank for rank in live if counts[rank] == wanted[rank]]
        if sum(counts) == len(left) or not live:
            return counts
        wanted = dealing.asked(counts, live, step)


@pytest.mark.parametrize("seed", range(20))
def test_an_epoch_ends_when_fewer_batches_are_left_than_ranks(seed):
    chance = random.Random(seed)
    ranks = chance.choice([2, 3, 5, 64])
    left = [chance.choice([0, 1, chance.randrange(200)]) for _ in range(ranks)]
    whole, tally, steps = left, Tally(None), 0
    while sum(counts := counts_at(steps, left)) == ranks:
        receivers = [receiver for _, receiver in dealing.routes(counts)]
        assert receivers == [rank for rank in range(ranks) if not left[rank]]
        left, steps = [had - count for had, count in zip(left, counts, strict=True)], steps + 1
        tally.record(steps, [steps], enumerate(counts))
        saved = Tally(tally.text(steps))
        assert [steps + saved.surplus(rank) + left[rank] for rank in range(ranks)] == whole
        assert len(tally.text(steps)) < 300
    assert (steps, sum(left)) == divmod(sum(whole), ranks)


def test_a_tally_is_empty_where_there_is_nothing_to_say():
    tally = Tally(None)
    tally.record(1, [0, 0], [])
    tally.record(2, [-1, 3], [(0, 2), (1, 0)])
    assert [tally.text(steps) for steps in range(3)] == [None, None, "0000000000000002:1,-1"]
    assert [Tally(tally.text(2)).starts_with([1, digest]) for digest in (1, 2)] == [True, False]
    assert (unchecked(tally.text(2)), unchecked("0000000000000002:")) == (":1,-1", None)


def test_every_kind_of_field_is_packed_exactly():
    with lopsided([4]) as loader:
        for batch in loader:
            with torch.inference_mode():
                copy = packing.unpack(np.frombuffer(packing.pack(batch) + b"padding", np.uint8))
            assert plain(copy) == plain(batch) == plain(packing.cloned(batch))
            assert not copy["FLOAT32"].is_inference()
            assert copy["id"].untyped_storage().nbytes() == 8
