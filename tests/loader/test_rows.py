"""A RowSource: batching, shuffling and ranks."""

import itertools
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from pybridge import JavaError, Loader, ShardingError, function
from pybridge._loader.engine import Engine
from tests.support import ids


def rows(size, batch_size, **settings):
    return Loader("fixtures.Rows", [size], batch_size=batch_size, **settings)


def epoch(size, batch_size, **settings):
    with rows(size, batch_size, **settings) as loader:
        batches = [batch["id"].tolist() for batch in loader]
        assert len(loader) == len(batches)
    return batches


def test_rows_are_cut_into_batches_and_drop_last_drops_the_short_one():
    assert epoch(5, 2) == [[0, 1], [2, 3], [4]]
    assert epoch(5, 2, drop_last=True) == [[0, 1], [2, 3]]
    assert epoch(0, 2, shuffle=True) == []
    assert epoch(1, 9, shuffle=True, workers=3) == [[0]]


def test_batches_and_their_seeds_do_not_depend_on_workers():
    def read(workers):
        with rows(103, 8, shuffle=True, workers=workers) as loader:
            return [(b["id"].tolist(), int(b["seed"])) for _ in range(2) for b in loader]

    assert read(1) == read(2) == read(5)
    assert len({seed for _, seed in read(1)}) == 26


def test_threads_share_a_size_that_fails_and_a_later_call_asks_again(monkeypatch):
    calls, asked = [], threading.Semaphore(0)

    def fail_once(batch):
        calls.append(batch)
        if len(calls) > 1:
            return {}
        assert all(asked.acquire(timeout=20) for _ in range(3))
        raise ZeroDivisionError

    def answered(engine, what, ask, plain=Engine._answered):
        def ask_and_tell():
            inquiry = ask()
            asked.release()
            return inquiry

        return plain(engine, what, ask_and_tell)

    monkeypatch.setattr(Engine, "_answered", answered)
    with Loader("fixtures.Hooked", [function(fail_once), "size"], batch_size=2) as loader:
        with ThreadPoolExecutor(3) as pool:
            for length in [pool.submit(len, loader) for _ in range(3)]:
                with pytest.raises(JavaError, match="ZeroDivisionError"):
                    length.result()
        assert (len(loader), len(calls)) == (2, 2)


def test_ranks_split_each_step():
    shares = [epoch(11, 2, rank=rank, world_size=3, workers=2) for rank in range(3)]
    assert shares == [[[0, 1], [6]], [[2, 3], [7, 8]], [[4, 5], [9, 10]]]


def test_a_last_step_with_fewer_rows_than_ranks_is_dropped_unless_even_is_off():
    with pytest.warns(UserWarning, match=r"last 2 row\(s\).*even=False"):
        assert [len(epoch(8, 2, rank=rank, world_size=3)) for rank in range(3)] == [1, 1, 1]
    shares = [epoch(8, 2, rank=rank, world_size=3, even=False) for rank in range(3)]
    assert shares == [[[0, 1]], [[2, 3], [6]], [[4, 5], [7]]]


def test_ranks_come_from_the_environment_at_the_first_next(monkeypatch):
    with rows(4, 1) as loader, rows(4, 4, world_size=1) as alone:
        iterator = iter(loader)
        monkeypatch.setenv("WORLD_SIZE", "2")
        with pytest.raises(ShardingError, match="names no rank"):
            next(iterator)
        monkeypatch.setenv("RANK", "1")
        assert (ids(iterator), ids(alone)) == ([1, 3], [0, 1, 2, 3])


def test_even_without_a_process_group_warns_and_drops_nothing():
    with Loader("fixtures.Numbers", [5], rank=0, world_size=2) as loader:
        with pytest.warns(UserWarning, match="needs torch.distributed"):
            assert ids(loader) == [0, 2, 4]


@pytest.mark.parametrize("size", [2, 255, 256, 257, 4097, 100_000])
def test_a_shuffled_order_is_a_permutation(size):
    assert sorted(epoch(size, size, shuffle=True)[0]) == list(range(size))


@pytest.mark.slow
def test_small_orders_are_equally_likely():
    with rows(4, 4, shuffle=True) as loader:
        counts = Counter(tuple(ids(loader)) for _ in range(2400))
    assert set(counts) == set(itertools.permutations(range(4)))
    # Chi-squared with 23 degrees of freedom passes 50 once in a thousand.
    assert sum((count - 100) ** 2 / 100 for count in counts.values()) < 50


@pytest.mark.parametrize("size", [100_000, 10_000_000_000, 2**63 - 1])
def test_a_shuffled_order_is_well_mixed(size):
    with rows(size, 50_000, shuffle=True, prefetch=0) as loader:
        first, second = (next(iter(loader))["id"].numpy() for _ in range(2))
    assert len(set(first)) == 50_000
    assert 0 <= first.min() <= first.max() < size
    x, y = first / size, second / size
    for other in np.arange(50_000), np.roll(x, 1), np.roll(x, 2), np.roll(x, 256), y:
        assert abs(np.corrcoef(x, other)[0, 1]) < 0.02
    for pairs in (x[::2], x[1::2]), (first[::2] % 10 / 10 + 0.01, first[1::2] % 10 / 10 + 0.01):
        cells = np.histogram2d(*pairs, bins=10, range=[[0, 1], [0, 1]])[0]
        assert ((cells - 250) ** 2 / 250).sum() < 150  # 99 degrees of freedom
