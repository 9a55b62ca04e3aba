"""What may come in the midst of copies: Ctrl-C, another thread, a failed GPU, a fork and exit."""

import gc
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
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


@sizes
@pytest.mark.parametrize(("overtaken", "fast"), [(False, True), (True, True), (False, False)])
def test_a_batch_is_ready_for_whichever_thread_gets_it(gpu, width, overtaken, fast):
    """A thread can be suspended in ``next()`` between ``take()`` and picking up the batch."""
    streams = torch.cuda.Stream(), torch.cuda.Stream()
    with numbers(4, width) as loader, ThreadPoolExecutor(1) as other:
        batches = iter(loader)
        next(batches)
        transfer = batches.run.batches

        def take(stream):
            with torch.cuda.stream(stream):
                gpu.stall()
                while not transfer.take():
                    transfer.wait(1)

        other.submit(take, streams[0]).result()
        if not fast:
            batches._direct = None  # As under a vote.
        with torch.cuda.stream(streams[1]):
            assert (next(batches)["x"] == 1).all()
        if overtaken:
            take(streams[1])
            with torch.cuda.stream(streams[0]):
                assert (transfer.batch["x"] == 2).all()


@simulated
def test_a_dropped_loader_keeps_its_memory_if_its_wait_is_interrupted(gpu, monkeypatch):
    def interrupted(_):
        raise KeyboardInterrupt

    loader, ignored = numbers(1, TINY), []
    batch = next(iter(loader))
    in_flight = loader._engine.device._in_flight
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
def test_a_failed_gpu_does_not_keep_the_source_open(gpu, events):
    loader = numbers(1000, TINY, {"log": 1})
    next(iter(loader))
    with pytest.MonkeyPatch.context() as patch:
        failure = RuntimeError("CUDA error: device-side assert triggered")
        patch.setattr(type(torch.cuda.Event()), "synchronize", Mock(side_effect=failure))
        with pytest.warns(UserWarning, match="device-side assert"):
            loader.close()
    assert "close source" in events()
    assert memory_stats().in_use > 0
    del loader, failure


@pytest.mark.slow
def test_a_fork_and_an_exit_under_copies_and_loans(tmp_path):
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
