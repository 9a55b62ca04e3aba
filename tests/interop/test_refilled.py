"""Memory that changes under a batch is an error, and memory that does not may be shared."""

import queue
import weakref

import jpype
import numpy as np
import pytest
import torch

import pybridge
from pybridge import Loader
from tests import support

OVERWRITTEN = "has changed while a batch holds it.*prefetch=0"
REFILLS = ["buffer", "overlapping", "address", "written later", "wrapped failure", "function"]
sizes = pytest.mark.parametrize("rows", [2, 70, 100_000])


def one_buffer(rows):
    buffer = torch.empty(rows, dtype=torch.int64)
    return pybridge.function(lambda batch: {"id": buffer.fill_(int(batch["n"]))})


def refilling(way, rows=4, function=None, **settings):
    return Loader("fixtures.Refilling", [way, rows, function or one_buffer(rows)], **settings)


def values(batch):
    return batch["id"].unique().tolist()


@sizes
@pytest.mark.parametrize("prefetch", [None, 0])
@pytest.mark.parametrize("way", REFILLS)
def test_refilling_what_a_batch_holds_is_an_error(way, prefetch, rows):
    with refilling(way, rows, prefetch=prefetch) as loader:
        with pytest.raises(pybridge.JavaError, match=OVERWRITTEN):
            list(loader)


@pytest.mark.parametrize("way", REFILLS)
def test_one_buffer_serves_if_each_batch_is_closed_first(way):
    with refilling(way, prefetch=0) as loader:
        for _ in range(2):
            seen = []
            for batch in loader:
                with batch:
                    seen += values(batch)
            assert seen == [0, 1, 2, 3, 4]


def test_rows_that_the_stage_has_copied_leave_the_buffer_free():
    with refilling("buffer", batch_size=3) as loader:
        assert support.ids(list(loader)) == [n // 4 for n in range(20)]


def test_refilling_rows_that_the_stage_passes_on_is_an_error():
    with refilling("buffer", batch_size=4) as loader:
        with pytest.raises(pybridge.JavaError, match=OVERWRITTEN):
            list(loader)


@sizes
@pytest.mark.parametrize("way", ["new", "side by side", "constant", "two views"])
def test_memory_that_stays_as_it_was_may_be_shared(way, rows):
    with refilling(way, rows) as loader:
        assert list(map(values, list(loader))) == [[0], [1], [2], [3], [4]]


def test_a_function_may_return_a_constant_and_new_tensors():
    mask = torch.ones(4)
    function = pybridge.function(lambda batch: {"mask": mask, "id": batch["n"].repeat(4)})
    with refilling("function", function=function) as loader:
        for number, batch in enumerate(loader):
            assert values(batch) == [number]
            batch["id"].add_(10)  # Python may change what it has, too.


def test_functions_may_work_in_place():
    function = pybridge.function(lambda batch: {"id": batch["id"].add_(1), "part": batch["id"][:2]})
    with refilling("in place", function=function) as loader:
        assert list(map(values, list(loader))) == [[0], [1], [2], [3], [4]]


@pytest.mark.parametrize("in_place", [False, True])
def test_a_function_may_wait_for_its_earlier_results_to_be_freed(in_place):
    pool = queue.SimpleQueue()
    pool.put(bytearray(32))

    def fill(batch):
        result = np.frombuffer(buffer := pool.get(timeout=60), np.int64)
        weakref.finalize(result, pool.put, buffer)
        result[:] = int(batch["n"])
        return {"id": result}

    with refilling("function", function=pybridge.function(fill)) as loader:
        batches = iter(loader)
        for number in range(5):
            with next(batches) as batch:
                assert values(batch) == [number]
                batch["id"].add_(in_place and number == 0)


def test_a_batch_that_is_closed_during_the_refill_was_still_overwritten(events):
    with refilling("slowly") as loader:
        batches = iter(loader)
        with next(batches):
            support.eventually(lambda: "begun 1" in events())
        jpype.JClass("fixtures.Events").GATE.release()
        with pytest.raises(pybridge.JavaError, match=OVERWRITTEN):
            next(batches)


def test_a_queued_batch_is_not_given_out_once_it_has_changed(events):
    with refilling("unwrapped") as loader:
        batches = iter(loader)
        run = batches._begin(batches)  # Starts the worker, and takes nothing.
        support.eventually(lambda: "overwritten" in events())
        with pytest.raises(pybridge.JavaError, match="A queued batch is over memory that"):
            next(batches)
        assert run.progress.received == 0


def test_a_refill_is_found_in_a_function_that_java_calls_with_no_loader():
    call_twice = jpype.JClass("fixtures.Refilling").callTwice
    call_twice(one_buffer(4), True)
    with pytest.raises(jpype.JException, match=OVERWRITTEN):
        call_twice(one_buffer(4), False)
