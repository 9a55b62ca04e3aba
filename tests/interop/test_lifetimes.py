"""No dangling, no overwriting, one lease a tensor, and bounded memory."""

import gc
import itertools
import threading
import time

import jpype
import numpy as np
import pytest
import torch

from pybridge import Loader, MemoryLimitError, memory_stats
from tests.support import eventually, ids

WIDTH = 25_000
X_BYTES = 4 * WIDTH
BATCH_BYTES = X_BYTES + 12


def numbers(count, options=None, **settings):
    return Loader("fixtures.Numbers", [count, {"width": WIDTH, **(options or {})}], **settings)


def numpy_then_share(x):
    view = x.numpy()
    x.share_memory_()
    return lambda: view


def autograd(x):
    weight = torch.ones(WIDTH, requires_grad=True)
    loss = (weight * x).sum()
    return lambda: torch.autograd.grad(loss, weight)[0]


def holding(view):
    return lambda: view


VIEWS = {
    "tensor": holding,
    "slice": lambda x: holding(x[10:20]),
    "detach": lambda x: holding(x.detach()),
    "numpy": lambda x: holding(x.numpy()[::2]),
    "dlpack": lambda x: holding(np.from_dlpack(x)),
    "arrow": lambda x: holding(pytest.importorskip("pyarrow").array(x.numpy())),
    "storage": lambda x: holding(torch.empty(0).set_(x.untyped_storage())),
    "shared": numpy_then_share,
    "autograd": autograd,
}


@pytest.mark.usefixtures("_either_wrapping")
@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_any_view_keeps_its_values_past_the_batch_and_the_loader(view):
    with numbers(40) as loader:
        for batch in loader:
            with batch:
                if batch["id"] == 3:
                    read = view(batch["x"])
    gc.collect()
    assert memory_stats().in_use == X_BYTES
    with numbers(10) as loader:
        assert len(ids(loader)) == 10
    assert set(np.asarray(read()).tolist()) == {3}
    del read
    assert memory_stats().in_use == 0


def test_keeping_one_field_keeps_no_other():
    with numbers(300, memory_limit=3 * BATCH_BYTES) as loader:
        kept = [batch["id"] for batch in loader]
    assert kept == list(range(300))
    assert memory_stats().in_use == 300 * 8
    assert memory_stats().pooled == 0


def test_an_epoch_reuses_a_few_blocks_of_memory():
    with numbers(200, prefetch=2) as loader:
        assert len({batch["x"].data_ptr() for batch in loader}) <= 5


def test_a_release_may_come_on_any_thread():
    with numbers(20) as loader:
        batches = list(loader)
    thread = threading.Thread(target=batches.clear)
    thread.start()
    thread.join()
    assert memory_stats().in_use == 0


def test_java_waits_at_the_limit(events):
    with numbers(100, {"log": 1}, prefetch=50, memory_limit=4 * BATCH_BYTES) as loader:
        iterator = iter(loader)
        first = next(iterator)
        eventually(lambda: "fill 4" in events() and loader.stats().idle_seconds > 0.05)
        assert "fill 5" not in events()
        assert memory_stats().in_use == 4 * BATCH_BYTES
        first.close()
        eventually(lambda: "fill 5" in events())


def test_holding_too_much_names_the_fields_and_can_be_undone():
    with numbers(10, memory_limit=3 * BATCH_BYTES) as loader:
        iterator = iter(loader)
        kept = [next(iterator)["x"] for _ in range(3)]
        with pytest.raises(MemoryLimitError, match=r'3 tensors of "x".*raise memory_limit'):
            next(iterator)
        kept.clear()
        assert ids(iterator) == list(range(3, 10))


def test_garbage_cycles_are_collected_before_the_limit_is_an_error():
    gc.disable()
    try:
        with numbers(20, memory_limit=2 * BATCH_BYTES) as loader:
            for batch in itertools.islice(loader, 6):
                batch["self"] = batch
        assert batch["id"] == 5
    finally:
        gc.enable()


def test_a_batch_larger_than_the_limit_is_an_error_that_gives_both_sizes():
    with numbers(3, memory_limit="50kB") as loader, pytest.raises(MemoryLimitError) as caught:
        next(iter(loader))
    assert "100008 bytes" in str(caught.value)
    assert "50000 bytes" in str(caught.value)


@pytest.mark.parametrize("workers", [2, 5])
def test_ordered_workers_share_room_for_one_batch(workers):
    seen = []
    with numbers(60, {"jitter": 1}, workers=workers, memory_limit=BATCH_BYTES) as loader:
        for batch in loader:
            with batch:
                seen.append(batch["x"][-1].item())
                assert memory_stats().in_use <= 2 * BATCH_BYTES
    assert seen == list(range(60))


def test_varying_shapes_do_not_grow_the_pool():
    most = 0
    with numbers(2000, {"vary": 1}, prefetch=2) as loader:
        for batch in loader:
            assert (batch["x"] == batch["id"]).all()
            most = max(most, memory_stats().pooled)
    assert 0 < most <= 24 * X_BYTES


def test_a_dropped_iterator_frees_what_was_prefetched():
    with numbers(100) as loader:
        for _ in loader:
            break
        del _
        eventually(lambda: memory_stats().in_use == 0)


def test_a_dropped_loader_closes_its_source(events):
    assert ids(itertools.islice(numbers(100, {"log": 1}, workers=2), 3)) == [0, 1, 2]
    eventually(lambda: events().count("close source") == 2)
    eventually(lambda: memory_stats().pooled == 0)


@pytest.mark.parametrize("mode", ["monitor", "lock", "kept", "owner"])
@pytest.mark.parametrize("workers", [1, 4])
@pytest.mark.slow
def test_waiting_for_room_with_a_lock_in_hand_does_not_deadlock(mode, workers):
    seen = []
    settings = {"batch_size": 1, "workers": workers, "memory_limit": 1500, "timeout": 20}
    with Loader("fixtures.Locking", [24, mode], **settings) as loader:
        for batch in loader:
            with batch:
                seen.append(batch["id"][0].item())
    assert seen == list(range(24))


def test_a_worker_that_overdrew_does_not_take_the_lock_again_before_the_one_in_turn():
    # Each time that it did, Python would wait eight times as long: for hours, with these rows.
    settings = {"batch_size": 1, "workers": 2, "prefetch": 24, "memory_limit": 1500, "timeout": 20}
    seen = []
    with Loader(jpype.JClass("fixtures.Barging")(24), **settings) as loader:
        for batch in loader:
            with batch:
                seen.append(batch["id"][0].item())
    assert seen == list(range(24))


def test_pythons_thread_closes_no_owner_since_a_waiting_worker_may_have_its_lock(events):
    with Loader("fixtures.Locking", [8, "owner"], batch_size=1) as loader:
        for batch in list(loader):
            batch.close()
            memory_stats()
    eventually(lambda: len(events()) == 8)
    assert str(jpype.JClass("java.lang.Thread").currentThread().getName()) not in events()


def test_an_owner_that_fails_to_close_stops_no_later_release(events):
    with Loader("fixtures.Scripted", ["failing owner"]) as loader:
        batches = list(loader)
    batches.clear()
    time.sleep(0.1)  # Leaves this release to the background thread.
    next(iter(numbers(5, {"log": 1})))
    eventually(lambda: "close source" in events())
