"""Calling Python from Java."""

import gc
import threading
import time
import weakref

import jpype
import numpy as np
import pytest
import torch

import pybridge
from pybridge import JavaError, Loader, function, memory_stats
from pybridge._interop import failures
from tests.support import eventually, ids


def calls():
    return jpype.JClass("fixtures.Calls")


def test_inputs_and_outputs_cross_with_no_copy_and_closing_frees_both():
    made = []

    def model(batch):
        batch["x"][0] = 3
        result = np.arange(4.0)
        made.append((weakref.ref(result), result.ctypes.data, batch["x"].data_ptr()))
        return {**batch, "y": result, "loss": torch.ones((), requires_grad=True) * 2}

    with calls().everyKind() as inputs, function(model).apply(inputs) as out:
        [(alive, y_address, x_address)] = made
        assert inputs.get("x").address() == out.get("x").address() == x_address
        assert inputs.get("x").getFloat(0) == 3
        assert (out.get("y").address(), out.get("y").getDouble(3)) == (y_address, 3)
        assert out.get("loss").getFloat(0) == 2
        assert out.getRagged("rows").values().getInt(1) == 5
        assert list(out.getStrings("words")) == ["🙂", None]
    assert alive() is None
    assert memory_stats().in_use == 0


def test_an_input_that_python_keeps_outlives_javas_close():
    kept = []
    keep = function(lambda batch: kept.append(batch["id"]) or batch)
    with Loader("fixtures.Calls", [keep, 50]) as loader:
        assert ids(loader) == list(range(50))
    assert torch.cat(kept).tolist() == list(range(50))
    kept.clear()


def test_workers_and_pool_threads_may_call_a_function():
    square = function(lambda batch: {"id": batch["id"] ** 2})
    with Loader("fixtures.Calls", [square, 200], workers=3) as loader:
        assert ids(loader) == [number**2 for number in range(200)]
    assert calls()(square, 200).sumInParallel() == sum(number**2 for number in range(200))


def test_grad_mode_is_that_of_the_thread_it_runs_on():
    mode = function(lambda batch: {"id": torch.tensor([int(torch.is_grad_enabled())])})
    with torch.no_grad(), Loader("fixtures.Calls", [mode, 1]) as loader:
        assert ids(loader) == [1]
        assert calls()(mode, 1).sumInParallel() == 0


def test_an_exception_goes_through_java_and_comes_back_as_the_cause():
    def failing(batch):
        if batch["id"] == 2:
            raise ZeroDivisionError("at two")
        return batch

    with Loader("fixtures.Calls", [function(failing), 5]) as loader:
        iterator = iter(loader)
        assert ids([next(iterator), next(iterator)]) == [0, 1]
        with pytest.raises(JavaError, match=r"(?s)in failing.*at two.*fixtures\.Calls") as caught:
            next(iterator)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)
    assert memory_stats().in_use == 0


def test_a_direct_call_gets_the_python_exception_back_as_its_cause():
    error = KeyError("original")

    def failing(batch):
        raise error

    with calls().everyKind() as inputs, pytest.raises(jpype.JException, match="original") as caught:
        function(failing).apply(inputs)
    assert caught.value.__cause__ is error


def collect():
    gc.collect()
    jpype.JClass("java.lang.System").gc()


@pytest.mark.parametrize("when", ["size", "close"])
@pytest.mark.slow
def test_an_exception_lives_until_it_is_reported_and_no_longer(when, monkeypatch):
    class MineError(Exception):
        def __init__(self):
            raised.add(self)

    def failing(batch):
        raise MineError

    def to_error_late(failure):
        for _ in range(3):
            collect()
            time.sleep(0.1)  # Nothing signals that a key was not given back.
        return failures.to_error(failure)

    raised = weakref.WeakSet()
    monkeypatch.setattr("pybridge._loader.engine.to_error", to_error_late)
    with pytest.raises(JavaError) as caught:
        with Loader("fixtures.Hooked", [function(failing), when], batch_size=2) as loader:
            len(loader)
    assert isinstance(caught.value.__cause__, MineError)
    del caught, loader
    eventually(lambda: collect() or not raised)


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (torch.ones(1), "must return a mapping"),
        ({"a": torch.ones(1), "id": torch.ones(2, 2).T}, "result 'id'.*not contiguous"),
        ({"id": 1.5}, "A float cannot"),
        ({1: torch.ones(1)}, "name must be a str"),
        ({"id": pybridge.Ragged(torch.ones(2), torch.tensor([0, 5]))}, "offsets"),
    ],
)
def test_a_result_that_cannot_cross_to_java_is_an_error(result, message):
    with Loader("fixtures.Calls", [function(lambda batch: result), 1]) as loader:
        with pytest.raises(JavaError, match=message):
            list(loader)


def misaligned(array):
    return torch.frombuffer(array, dtype=torch.int64, offset=1, count=2)


def good(array):
    return torch.frombuffer(array, dtype=torch.int64)


class Twice(dict):
    def items(self):
        return [*super().items()] * 2


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (lambda a: {"id": misaligned(a)}, "result 'id'.*misaligned.*clone"),
        (lambda a: {"first": good(a), "id": misaligned(a)}, "misaligned"),
        (lambda a: {"id": pybridge.Ragged(misaligned(a), torch.tensor([0, 2]))}, "misaligned"),
        (lambda a: {"id": pybridge.Ragged(good(a)[:0], misaligned(a))}, "misaligned"),
        (lambda a: {"id": pybridge.Ragged(good(a), torch.tensor([0, 5, 4]))}, "never decrease"),
        (lambda a: {"id": good(a).view([4] + [1] * 32)}, "dimensions"),
        (lambda a: {"\ud800": good(a)}, "surrogate"),
        (lambda a: Twice(id=good(a)), "Duplicate"),
    ],
)
def test_a_result_that_is_refused_is_not_kept(result, message):
    made = []

    def model(batch):
        array = np.zeros(32, np.uint8)
        made.append(weakref.ref(array))
        return result(array)

    with Loader("fixtures.Calls", [function(model), 1]) as loader:
        with pytest.raises(JavaError, match=message):
            list(loader)
    assert made[0]() is None
    assert memory_stats().in_use == 0


def test_close_does_not_deadlock_with_a_call_under_way():
    inside, go_on = threading.Event(), threading.Event()

    def slow(batch):
        if batch["id"] == 1:
            inside.set()
            go_on.wait()
        return batch

    with Loader("fixtures.Calls", [function(slow), 5]) as loader:
        iterator = iter(loader)
        next(iterator)
        inside.wait()
        threading.Timer(0.1, go_on.set).start()
    eventually(lambda: memory_stats().in_use == 0)


def test_a_function_may_use_pybridge_and_close_its_own_loader():
    def reentrant(batch):
        with Loader("fixtures.Numbers", [3]) as inner:
            assert len(ids(inner)) == 3
        loader.state_dict()
        loader.close()
        return batch

    loader = Loader("fixtures.Calls", [function(reentrant), 5])
    with pytest.raises(pybridge.ClosedError):
        list(loader)
    loader = None  # Neither collector can free a cycle that runs through Java.
