"""Pinned memory: how it is made, its bound, its return, and graph captures."""

import ctypes
import gc
import mmap
import random
import threading
import time

import jpype
import pytest
import torch

from pybridge import BridgeError, Loader, memory_stats
from pybridge._cuda import captures, driver, pinning
from tests.support import eventually, ids

from .test_copies import LARGE, TINY, numbers, train

SLAB = 2 << 20


def is_resident(address, size):
    pages = ctypes.create_string_buffer(size // mmap.PAGESIZE)
    assert ctypes.CDLL(None).mincore(ctypes.c_void_p(address), ctypes.c_size_t(size), pages) == 0
    return all(page & 1 for page in pages.raw)


def test_workers_register_only_resident_pages_and_only_to_grow(gpu, pins):
    resident = []
    pins.before = lambda address, size: resident.append(is_resident(address, size))
    with numbers(40, LARGE, prefetch=2) as loader:
        assert ids(loader) == list(range(40))
    assert 2 <= len(resident) <= 10
    assert all(resident)
    assert threading.get_ident() not in pins.threads


@pytest.mark.parametrize("options", [{}, {"vary": 1}], ids=["fixed", "varying"])
def test_pinned_memory_keeps_to_the_limit_and_is_given_back(gpu, pins, options):
    width = (1 << 20) + 1000  # Just over a power of two, which torch would double.
    limit = 4 * 4 * width + 100
    with numbers(30, width, options, memory_limit=limit, prefetch=8) as loader:
        kept = list(loader)
    assert 4 * width <= pins.peak <= 1.5 * limit + SLAB
    assert not pins.now
    assert all((batch["x"] == number).all() for number, batch in enumerate(kept))


@pytest.mark.parametrize("width", [TINY, LARGE], ids=["2KB", "3MB"])
def test_closing_in_mid_epoch_gives_back_all_pinned_memory(gpu, pins, width):
    with numbers(1000, width, workers=2) as loader:
        batches = iter(loader)
        gpu.stall()
        first = [next(batches) for _ in range(3)]
        assert pins.now
    assert not pins.now
    assert ids(first) == [0, 1, 2]


def test_small_blocks_share_slabs_and_never_overlap(gpu, pins):
    memory, live, chance = pinning.PinnedMemory(torch.device("cuda", 0)), {}, random.Random(1)
    for _ in range(1000):
        size = chance.choice([0, 1, 64, 65, 5000, 100_000, 256 << 10])
        address = memory.allocate(size)
        assert address % 64 == 0
        assert any(0 <= address - start <= SLAB - size for start in pins.now)
        assert all(address + max(size, 1) <= at or end <= address for at, end in live.items())
        live[address] = address + max(size, 1)
        if len(live) > 60:
            memory.free(gone := chance.choice(list(live)))
            del live[gone]
    assert pins.peak <= 4 * SLAB
    for address in live:
        memory.free(address)
    assert not pins.now


def test_shuffle_windows_are_not_pinned(gpu, pins):
    settings = {"batch_size": 1000, "shuffle": True, "fields": ["id", "x"], "prefetch": 1}
    with Loader("fixtures.Slices", [400_000, 2000], device="cuda", **settings) as loader:
        batches = iter(loader)  # Dropping it would end the epoch, and free the window.
        first = next(batches)
        assert memory_stats().in_use > 2 * SLAB
        assert pins.peak == SLAB
    assert (first["x"] == first["id"][:, None]).all()


@pytest.mark.parametrize("width", [TINY, LARGE], ids=["2KB", "3MB"])
def test_memory_that_cannot_be_pinned_is_used_as_it_is_and_given_back(gpu, pins, uploads, width):
    pins.refuses = True
    with numbers(9, width) as loader:
        with pytest.warns(UserWarning, match="cannot pin memory"):
            assert train(gpu, loader) == [True] * 9
        memory = loader._engine.cuda._memory
    assert len(pins.threads) == 1
    assert {pinned for _, pinned in uploads} == {False}
    assert not memory._sizes


def test_a_refusal_to_pin_does_not_fail_the_threads_next_kernel(gpu, pins):
    x, memory = torch.zeros(4, device="cuda"), pinning.PinnedMemory(torch.device("cuda", 0))
    pins.refuses = True
    memory.free(memory.allocate(1))
    assert x.add_(1).tolist() == [1] * 4
    assert "cudaHostRegister gave error" in memory.failure


def test_a_refusal_to_unpin_does_not_fail_the_threads_next_kernel(gpu):
    x, memory = torch.zeros(4, device="cuda"), pinning.PinnedMemory(torch.device("cuda", 0))
    address = memory.allocate(SLAB)
    torch.cuda.cudart().cudaHostUnregister(address)
    memory.free(address)
    assert x.add_(1).tolist() == [1] * 4
    assert is_resident(address, SLAB)


@pytest.mark.skipif(not torch.version.cuda, reason="needs torch's build for CUDA")
def test_the_last_error_is_read_from_torchs_own_runtime():
    status = int(torch._C._cudart.cudaHostUnregister(mmap.PAGESIZE))
    assert driver._get_last_error()() == status != 0


def capture_while_the_pool_grows(events, pins, is_watched):
    x, graph = torch.zeros(4, device="cuda"), torch.cuda.CUDAGraph()
    x.add_(0)
    with numbers(6, LARGE, {"blockAt": 1, "log": 1}, prefetch=3) as loader:
        batches = iter(loader)
        taken = [next(batches)]
        before = len(pins.threads)
        with torch.cuda.graph(graph):
            x.add_(1)
            jpype.JClass("fixtures.Events").GATE.release()
            if is_watched:
                time.sleep(0.3)
                assert len(pins.threads) == before
            else:
                eventually(lambda: "fill 3" in events())
                assert len(pins.threads) > before
        graph.replay()
        assert ids([*taken, *batches]) == list(range(6))
    assert x.tolist() == [1] * 4


def test_pinning_waits_for_a_capture(gpu, events, pins, monkeypatch):
    monkeypatch.setattr(driver, "_library", lambda: None)
    capture_while_the_pool_grows(events, pins, is_watched=True)


def test_pinning_does_not_spoil_a_capture_that_it_does_not_wait_for(gpu, events, pins, monkeypatch):
    monkeypatch.setattr(captures, "PATIENCE_SECONDS", 0)
    capture_while_the_pool_grows(events, pins, is_watched=False)


@pytest.mark.parametrize("gpu", ["simulated"], indirect=True)
def test_the_simulation_finds_a_spoiled_capture(gpu, monkeypatch):
    monkeypatch.setattr(driver, "_library", lambda: None)
    memory = pinning.PinnedMemory(torch.device("cuda", 0))
    with pytest.raises(RuntimeError, match="spoiled by pinning"):
        with torch.cuda.graph(torch.cuda.CUDAGraph()):
            memory.allocate(1)
    assert not captures._under_way


def test_next_is_refused_in_a_capture_and_loses_nothing(gpu):
    x, graph = torch.zeros(4, device="cuda"), torch.cuda.CUDAGraph()
    x.add_(0)
    with numbers(3, TINY) as loader:
        batches = iter(loader)
        taken = [next(batches)]
        with torch.cuda.graph(graph):
            x.add_(1)
            with pytest.raises(BridgeError, match="being captured"):
                next(batches)
        assert ids([*taken, *batches]) == [0, 1, 2]


@pytest.mark.parametrize("ending", ["closed", "dropped"])
def test_a_loader_may_end_in_a_capture_on_the_stream_of_its_copies(gpu, ending):
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    loaders = [numbers(1, TINY)]
    with torch.cuda.stream(stream):
        x = next(iter(loaders[0]))["x"].add_(0)
        graph.capture_begin()
        x.add_(1)
        if ending == "closed":
            loaders[0].close()
        loaders.clear()
        gc.collect()
        graph.capture_end()
        graph.replay()
        assert x.tolist() == [1] * TINY
