"""device=: the ordering rules on the CPU, and the real thing where there is a GPU."""

import gc
import threading

import pytest
import torch

from pybridge import Batch, JavaError, Loader, memory_stats
from pybridge._device import backends
from tests.support import eventually, ids

WIDTH = 10_000
BATCH_BYTES = 4 * WIDTH + 12
cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


class LateCopy:
    """A copy that reads its source at the last moment allowed: when its event is waited for."""

    def __init__(self, host, pool):
        self.target = Batch({name: torch.empty_like(value) for name, value in host.items()})
        self.sources = {}
        for name, value in host.items():
            # Found through torch's block and not through the lease, as a DMA engine would.
            block = pool[value.data_ptr()]
            self.sources[name] = block[: value.nbytes].view(value.dtype).view(value.shape)

    def query(self):
        return not self.sources

    def synchronize(self):
        while self.sources:
            name, source = self.sources.popitem()
            self.target[name].copy_(source)


class SlowDevice:
    def __init__(self):
        self.pool, self.copies, self.handed, self.allocating_threads = {}, [], 0, []

    def allocate(self, size):
        block = torch.empty(size, dtype=torch.uint8)
        self.pool[block.data_ptr()] = block
        self.allocating_threads.append(threading.get_ident())
        return block

    def copy(self, host):
        self.copies.append(LateCopy(host, self.pool))
        return self.copies[-1].target, self.copies[-1]

    def hand_over(self, batch, event):
        assert batch is event.target
        self.handed += 1


@pytest.fixture
def slow(monkeypatch):
    device = SlowDevice()
    monkeypatch.setattr(backends, "backend_for", lambda _: device)
    return device


def numbers(count, device, options=None, **settings):
    args = [count, {"width": WIDTH, **(options or {})}]
    return Loader("fixtures.Numbers", args, device=device, **settings)


def is_intact(batches):
    return all((batch["x"] == number).all() for number, batch in enumerate(batches))


@pytest.mark.parametrize("room", [1, 3])
@pytest.mark.parametrize("prefetch", [0, None])
def test_a_block_is_reused_only_after_its_copy(slow, room, prefetch):
    with numbers(
        200, "meta", memory_limit=room * BATCH_BYTES, prefetch=prefetch, workers=2
    ) as loader:
        batches = list(loader)
    assert len(batches) == 200
    assert is_intact(batches)
    assert threading.get_ident() not in slow.allocating_threads


def test_workers_call_python_only_when_the_pool_grows(slow):
    with numbers(300, "meta", prefetch=2) as loader:
        for _ in loader:
            slow.copies[slow.handed - 1].synchronize()
    assert 3 <= len(slow.allocating_threads) <= 18


def test_the_copy_runs_one_batch_ahead_and_the_state_does_not(slow, events):
    with numbers(50, "meta", {"log": 1, "seek": 1}) as loader:
        iterator = iter(loader)
        next(iterator)
        eventually(lambda: "fill 4" in events())
        next(iterator)
        assert (slow.handed, len(slow.copies), loader.state_dict()["position"]) == (2, 3, 2)


def test_an_error_waits_behind_the_batch_that_was_copied_ahead(slow):
    batches = []
    with numbers(9, "meta", {"failAt": 4}) as loader, pytest.raises(JavaError):
        batches.extend(loader)
    assert ids(batches) == [0, 1, 2, 3]


def test_abandoning_an_epoch_or_dropping_the_loader_waits_for_its_copies(slow):
    loader = numbers(50, "meta")
    first = [next(iter(loader)) for _ in range(5)]
    del loader
    gc.collect()
    assert all(copy.query() for copy in slow.copies)
    assert all(batch["epoch"] == epoch for epoch, batch in enumerate(first))
    eventually(lambda: memory_stats().in_use == 0)


def test_other_devices():
    with Loader("fixtures.Scripted", ["ragged"], device="meta") as loader:
        [batch] = loader
    assert batch["ids"].values.is_meta
    assert batch["text"][1] is None
    with numbers(1, "cpu", {"address": 1}) as loader:
        assert [batch["x"].data_ptr() == batch["address"] for batch in loader] == [True]


@cuda
def test_cuda_values_under_a_busy_stream_and_a_tight_limit():
    load = torch.ones(4096, 4096, device="cuda")
    sums = []
    with numbers(300, "cuda", {"width": 1 << 22}, memory_limit="40MiB", workers=2) as loader:
        for batch in loader:
            with batch:
                load @ load
                sums.append(batch["x"].double().mean())
    assert torch.stack(sums).tolist() == list(range(300))


@cuda
def test_cuda_copies_straight_from_pinned_memory_on_a_side_stream(monkeypatch):
    seen, copy = [], backends.Cuda.copy

    def watched(self, host):
        seen.append((host["x"].is_pinned(), self._stream != torch.cuda.current_stream()))
        return copy(self, host)

    monkeypatch.setattr(backends.Cuda, "copy", watched)
    with numbers(5, "cuda") as loader:
        assert is_intact(list(loader))
    assert seen == [(True, True)] * 5


@cuda
def test_cuda_ragged_rows_and_every_dtype():
    with Loader("fixtures.Scripted", ["ragged", "dtypes"], device=0) as loader:
        ragged, every = loader
    assert ragged["ids"].padded(0).tolist() == [[1, 2], [0, 0], [3, 0]]
    assert ragged["ids"].to("cpu").pin_memory().offsets.is_pinned()
    assert all(tensor.is_cuda and tensor[0] == 1 for tensor in every.values())
