import random
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
import torch

from pybridge import BridgeError
from pybridge._mix.schedule import Schedule


def turns(weights, steps):
    schedule, counts = Schedule(weights, len(weights)), [0] * len(weights)
    for _ in range(steps):
        index = schedule.next_after(counts)
        counts[index] += 1
        yield index, counts


@pytest.mark.parametrize("size", [1, 2, 3, 5, 12, 40])
def test_no_loader_is_ever_a_batch_from_its_share(size):
    draw = random.Random(size)
    cases = [[2**n for n in range(size)], [1] * (size - 1) + [5 * size]]
    cases += [[1] + [draw.randrange(10 ** draw.randrange(5)) for _ in range(size - 1)]]
    cases += [[draw.randrange(1, 10 ** draw.randrange(1, 4)) for _ in range(size)] for _ in "abc"]
    for weights in cases:
        total, margin = sum(weights), Fraction(1, max(2 * size - 2, 1))
        worst = max(
            abs(count * total - step * weight)
            for step, (_, counts) in enumerate(turns(weights, 1500), 1)
            for count, weight in zip(counts, weights, strict=True)
        )
        assert Fraction(worst, total) <= 1 - margin, weights


def test_turns_keep_the_order_that_saved_states_rely_on():
    assert [index for index, _ in turns([0.7, 0.3], 10)] == [0, 1, 0, 0, 0, 1, 0, 0, 1, 0]
    assert [index for index, _ in turns([5, 0, 3, 2], 10)] == [0, 2, 0, 3, 0, 2, 0, 3, 2, 0]


def test_the_schedule_is_exact_at_huge_steps_and_extreme_weights():
    schedule = Schedule([0.7, 0.3], 2)
    assert schedule.next_after([7 * 10**30 + 1, 3 * 10**30]) == 1
    assert Schedule([1e-300, 1e300], 2).next_after([0, 10**30]) == 1


@pytest.mark.parametrize(
    "weights",
    [
        [0.7, 0.3],
        (70, 30),
        [Fraction(7, 3), 1],
        [Decimal("1.4"), 0.6],
        np.array([0.7, 0.3]),
        np.array([7, 3]),
        torch.tensor([7.0, 3.0]),
        {"web": 7, "code": 3}.values(),
    ],
    ids=repr,
)
def test_only_the_proportions_count(weights):
    assert str(Schedule(weights, 2)) == "7:3"


@pytest.mark.parametrize(
    ("weights", "kind", "problem"),
    [
        ([1, -1], ValueError, r"weights\[1\] must be finite and at least 0, not -1"),
        ([float("nan"), 1], ValueError, r"weights\[0\].*not nan"),
        ([float("inf"), 1], ValueError, "not inf"),
        ([0, 0.0], ValueError, "all 0"),
        ([1], ValueError, r"1 weight\(s\) for 2 loader"),
        ([1, 2, 3], ValueError, r"3 weight\(s\) for 2 loader"),
        ([1, "2"], TypeError, r"weights\[1\] must be a number"),
        ([1, None], TypeError, "must be a number"),
        ([True, False], TypeError, "must be a number"),
        (torch.ones(2, 2), TypeError, "must be a number"),
        (0.5, TypeError, "list of numbers"),
        ({0: 0.5, 1: 0.5}, TypeError, "list of numbers"),
        ({1, 2}, TypeError, "list of numbers"),
    ],
)
def test_bad_weights_are_refused_with_the_reason(weights, kind, problem):
    with pytest.raises(kind, match=problem) as caught:
        Schedule(weights, 2)
    assert isinstance(caught.value, BridgeError)
