"""What may come in the midst of copies: Ctrl-C, another thread, a failed GPU, a fork and exit."""

import gc
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from unittest.mock import Mock

import pytest
import torch

from pybridge import memory_stats
from pybridge._device import cuda
from tests import support

from .test_copies import LARGE, TINY, numbers
from .test_programs import SIMULATE

sizes = pytest.mark.parametrize("width", [TINY, LARGE], ids=["2KB", "3MB"])
simulated = pytest.mark.parametrize("gpu", ["simulated"], indirect=True)


@sizes
@pytest.mark.parametrize("gpu", ["simulated", "simulated as cuda:1"], indirect=True)
def test_ctrl_c_at_any_call_loses_and_spoils_nothing(gpu, width):
    folder, left = cuda.__file__.removesuffix("cuda.py"), [0]

    def interrupt(frame, event, _):
        caller = frame if event == "c_return" else frame.f_back
        if event != "c_call" and caller.f_code.co_filename.startswith(folder):
            left[0] -= 1
            if left[0] == 0:
                raise KeyboardInterrupt

    count, errors, interrupts = 60 if width == TINY else 200, [], 0
    with numbers(count, width, device=gpu.index, prefetch=2) as loader:
        batches = iter(loader)
        batch = next(batches)
        for number in range(1, count):
            left[0] = number
            try:
                sys.setprofile(interrupt)
                batch = next(batches)
            except KeyboardInterrupt:
                interrupts += 1
                assert (gpu.current(), torch.cuda.current_device()) == (gpu.default, 0)
                batch = next(batches)
            finally:
                sys.setprofile(None)
            errors.append((batch["x"][-8:] != number).any())
    assert 10 < interrupts < count - 1
    assert not any(errors)


def take(transfer):
    while not transfer.take():
        transfer.wait(1)


def overwrite_free_memory(stream, width):
    with torch.cuda.stream(stream):
        tensors = [torch.full((width,), -1.0, device="cuda") for _ in range(4)]
    stream.synchronize()
    return tensors


@sizes
@pytest.mark.parametrize("fast", [True, False])
def test_a_batch_that_is_left_behind_is_ready_for_another_stream(gpu, width, fast):
    """Ctrl-C can come in ``next()`` between ``take()`` and picking up the batch."""
    first, second = torch.cuda.Stream(), torch.cuda.Stream()
    with numbers(4, width) as loader:
        batches = iter(loader)
        next(batches)
        with torch.cuda.stream(first):
            gpu.stall()
            take(batches.run.batches)
        if not fast:
            batches._direct = None  # As under a vote.
        with torch.cuda.stream(second):
            gpu.stall()
            with next(batches) as batch:
                is_right = (batch["x"] == 1).all()
        overwrite_free_memory(first, width)
        torch.cuda.synchronize()
        assert is_right


@sizes
@pytest.mark.parametrize("overtaken", [False, True])
def test_a_thread_that_is_suspended_in_next_gets_a_batch_for_its_stream(gpu, width, overtaken):
    own, others = torch.cuda.Stream(), torch.cuda.Stream()
    with numbers(4, width) as loader, ThreadPoolExecutor(1) as other:
        batches = iter(loader)
        next(batches)
        lock = batches._lock

        def cut_in():
            """It is suspended in turn, before it picks up what it has taken."""
            with torch.cuda.stream(others):
                gpu.stall()
                if overtaken:
                    next(batches)
                take(batches.run.batches)

        @contextmanager
        def suspending():
            batches._lock = lock
            yield
            other.submit(cut_in).result()

        batches._lock = suspending()
        with torch.cuda.stream(own), next(batches) as batch:
            is_right = (batch["x"] == 1 + overtaken).all()
        own.synchronize()
        torch.cuda.synchronize()
        assert is_right
        assert support.ids(batches) == [2, 3][overtaken:]


@sizes
@simulated
def test_a_batch_that_is_picked_up_while_another_thread_adopts_it_comes_once(gpu, width):
    with numbers(3, width) as loader:
        batches = iter(loader)
        next(batches)
        transfer, stream = batches.run.batches, torch.cuda.Stream()
        take(transfer)

        def pick_up(source):
            del stream.wait_stream
            batch, transfer.batch = transfer.batch, None
            batch.close()

        stream.wait_stream = pick_up
        with torch.cuda.stream(stream):
            assert support.ids(batches) == [2]


@simulated
def test_a_dropped_loader_keeps_its_memory_if_its_wait_is_interrupted(gpu, monkeypatch):
    def interrupted(_):
        raise KeyboardInterrupt

    loader, ignored = numbers(1, TINY), []
    batch = next(iter(loader))
    in_flight = loader._engine.cuda._in_flight
    host = weakref.ref(in_flight.unfenced[0]["x"])
    in_flight = weakref.ref(in_flight)
    with monkeypatch.context() as patch:
        patch.setattr(type(torch.cuda.Event()), "synchronize", interrupted)
        patch.setattr(sys, "unraisablehook", lambda report: ignored.append(report.exc_type))
        del loader
        gc.collect()
    assert ignored == [KeyboardInterrupt]
    assert host() is not None
    assert (batch["x"] == 0).all()
    in_flight().close()


@simulated
def test_ctrl_c_in_close_does_not_keep_the_source_open(gpu, events):
    loader = numbers(1000, TINY, {"log": 1})
    next(iter(loader))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(type(torch.cuda.Event()), "synchronize", Mock(side_effect=KeyboardInterrupt))
        with pytest.raises(KeyboardInterrupt):
            loader.close()
    support.eventually(lambda: "close source" in events())
    del loader


@simulated
def test_the_simulation_finds_an_abort(gpu):
    tensor = torch.empty(1, device="cuda")
    tensor.record_stream(torch.cuda.Stream())
    gpu.has_failed = True
    del tensor
    gpu.has_failed = False
    assert gpu.aborts == 1


@sizes
@simulated
@pytest.mark.parametrize("callers", ["one stream", "two streams", "two threads"])
def test_a_failed_gpu_aborts_nothing_and_does_not_keep_the_source_open(gpu, events, width, callers):
    def next_on_new_stream():
        with torch.cuda.stream(torch.cuda.Stream()):
            return next(batches)

    loader = numbers(1000, width, {"log": 1}, prefetch=4)
    batches = iter(loader)
    taken = [next(batches)]
    support.eventually(lambda: "fill 4" in events())
    if callers == "two threads":
        with ThreadPoolExecutor(1) as other:
            taken.append(other.submit(next_on_new_stream).result())
    elif callers == "two streams":
        taken.append(next_on_new_stream())
    taken.append(next(batches))
    gpu.has_failed = True
    taken.clear()
    with pytest.raises(RuntimeError, match="device-side assert"):
        next(batches)
    with pytest.warns(UserWarning, match="device-side assert"):
        loader.close()
    assert "close source" in events()
    assert memory_stats().in_use > 0
    in_flight = loader._engine.cuda._in_flight
    loader = batches = None
    gc.collect()
    gpu.has_failed = False
    in_flight.close()
    assert gpu.aborts == 0


@pytest.mark.slow
def test_a_fork_and_an_exit_are_clean_under_copies_and_loans(tmp_path):
    script = f"""
    import gc, jpype, pybridge
    pybridge.start(classpath={str(support.FIXTURES)!r})
    loader = pybridge.Loader("fixtures.Numbers", [1000, dict(width={LARGE})], device=0, workers=2)
    batches = iter(loader)
    first = next(batches)
    with pybridge.to_java(first["x"]) as handle:
        shared = pybridge.from_java(handle)
    if not (child := os.fork()):
        del loader, batches, shared
        gc.collect()
        sys.exit(3)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), next(batches)["id"].tolist())
    next(batches)
    """
    flags = "-W", "ignore::DeprecationWarning"  # Python 3.12 warns of a fork beside threads.
    result = support.run_script(tmp_path, SIMULATE + script, *flags)
    assert (result.stdout, result.stderr) == ("3 1\n", "")


@pytest.mark.slow
def test_exit_waits_for_a_worker_that_is_pinning(tmp_path):
    """A thread that came back from CUDA into a finalising Python would abort the process."""
    script = f"""
    import ctypes, threading, pybridge
    runtime, began = torch.cuda.cudart(), threading.Event()

    def slowly(address, size, flags, register=runtime.cudaHostRegister):
        if len(gpu.pinned) == 2:
            began.set()
            ctypes.CDLL(None).sleep(3)
            print("pinned", flush=True)
        return register(address, size, flags)

    runtime.cudaHostRegister = slowly
    pybridge.start(classpath={str(support.FIXTURES)!r})
    batches = iter(pybridge.Loader("fixtures.Numbers", [9, dict(width={LARGE})], device=0))
    next(batches)
    began.wait()
    """
    result = support.run_script(tmp_path, SIMULATE + script)
    assert (result.stdout, result.stderr) == ("pinned\n", "")
