"""DeviceTensor, in both directions. ``gpu.memset`` stands for Java's work on the GPU."""

import gc
import threading
import time
import weakref
from contextlib import contextmanager
from types import SimpleNamespace

import jpype
import numpy as np
import pytest
import torch

import pybridge
from pybridge import ClosedError, JavaError, from_java, to_java
from pybridge._cuda import captures, driver, releases
from pybridge._data import dtypes
from pybridge._interop import loans
from tests.support import eventually

COUNT = 1024


def fill(gpu, handle, value):
    gpu.memset(int(handle.address()), value, int(handle.numel()), int(handle.stream()))


def wrap(address, dtype="INT32", shape=(COUNT,), stream=0, device=0, on_close=None):
    """Returns a DeviceTensor, and a list that grows each time its owner is closed."""
    closings = []
    close = {"close": lambda: closings.append(on_close and on_close())}
    owner = jpype.JProxy("java.lang.AutoCloseable", close)
    kind = jpype.JClass("org.pybridge.DType").valueOf(dtype)
    java = jpype.JClass("org.pybridge.DeviceTensor")
    return java.wrap(address, device, stream, kind, list(shape), owner), closings


@pytest.fixture
def memory(gpu):
    """Device memory that Java is to own."""
    zeros = torch.zeros(COUNT, dtype=torch.int32, device="cuda")
    torch.cuda.synchronize()
    return zeros


@pytest.mark.parametrize("name", dtypes.NAMES)
def test_every_dtype_goes_there_and_back(gpu, name):
    tensor = torch.ones(3, 2, 2, dtype=getattr(torch, name.lower()), device="cuda")[1:]
    with to_java(tensor) as handle:
        assert (handle.address(), handle.device()) == (tensor.data_ptr(), 0)
        assert (str(handle.dtype()), list(handle.shape()), handle.numel()) == (name, [2, 2, 2], 8)
        back = from_java(handle)
    assert (back.data_ptr(), back.dtype, back.is_cuda) == (tensor.data_ptr(), tensor.dtype, True)
    del tensor
    torch.zeros(3, 2, 2, dtype=back.dtype, device="cuda")
    assert back.tolist() == [[[1, 1]] * 2] * 2


@pytest.mark.parametrize("on_side_stream", [False, True])
def test_javas_work_is_in_order_with_torchs(gpu, on_side_stream):
    stream = torch.cuda.Stream() if on_side_stream else torch.cuda.current_stream()
    with torch.cuda.stream(stream):
        gpu.stall()
        tensor = torch.ones(COUNT, dtype=torch.int32, device="cuda")
        before = tensor.sum()
        with to_java(tensor) as handle:
            assert handle.stream() == stream.cuda_stream
            fill(gpu, handle, 7)
        assert (before.tolist(), tensor.sum().tolist()) == (COUNT, 7 * COUNT)


def test_lent_memory_is_not_reused_under_javas_work(gpu):
    tensor = torch.zeros(COUNT, dtype=torch.int32, device="cuda")
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()), to_java(tensor) as handle:
        del tensor
        gpu.stall()
        fill(gpu, handle, 7)
    later = [torch.ones(COUNT, dtype=torch.int32, device="cuda") for _ in range(8)]
    torch.cuda.current_stream().synchronize()
    torch.cuda.synchronize()
    assert [tensor.sum().tolist() for tensor in later] == [COUNT] * 8


class Producer:
    """Another library's array. torch holds one in the same way for ``from_dlpack``."""

    def __init__(self, memory):
        data = memory.data_ptr(), False
        interface = {"shape": (memory.nbytes,), "typestr": "|u1", "data": data, "version": 2}
        self.__cuda_array_interface__ = interface


def foreign(memory):
    """A tensor that torch did not allocate, and an event: its producer has filled it with -1."""
    producer, reused, stream = Producer(memory), threading.Event(), torch.cuda.Stream()

    def reuse():
        with torch.cuda.stream(stream):
            memory.fill_(-1)
        stream.synchronize()
        reused.set()

    weakref.finalize(producer, reuse)
    return torch.as_tensor(producer, device="cuda").view(torch.int32), reused


@contextmanager
def releases_held_up(memory):
    began, may_end = threading.Event(), threading.Event()
    from_java(wrap(memory.data_ptr(), on_close=lambda: began.set() or may_end.wait(30))[0])
    assert began.wait(30)
    try:
        yield
    finally:
        may_end.set()


@pytest.mark.parametrize("ending", ["plain", "error", "closed by Java", "other stream", "no exit"])
@pytest.mark.parametrize(
    "gpu",
    ["simulated", "simulated with cudaMallocAsync", pytest.param("real", marks=pytest.mark.gpu)],
    indirect=True,
)
def test_a_producer_gets_its_memory_back_only_after_javas_work(gpu, memory, ending):
    tensor, reused = foreign(memory)
    loan = to_java(tensor)
    del tensor
    with torch.cuda.stream(torch.cuda.Stream()):
        handle = loan.__enter__()
        gpu.stall()
        fill(gpu, handle, 7)
        if ending in ("closed by Java", "no exit"):
            handle.close()
        if ending == "other stream":
            torch.cuda.set_stream(torch.cuda.default_stream())
        if ending != "no exit":
            loan.__exit__(None, KeyError() if ending == "error" else None, None)
    del loan
    assert reused.wait(30)
    torch.cuda.synchronize()
    assert memory.tolist() == [-1] * COUNT


@pytest.mark.parametrize("gpu", ["simulated with cudaMallocAsync"], indirect=True)
def test_javas_own_memory_can_be_lent_back(gpu, memory):
    handle, closings = wrap(memory.data_ptr(), on_close=memory.tolist)
    with to_java(from_java(handle)) as lent:
        fill(gpu, lent, 7)
    eventually(lambda: closings)
    assert closings == [[7] * COUNT]


@pytest.mark.parametrize("gpu", ["simulated"], indirect=True)
def test_a_loan_waits_for_its_own_stream_only(gpu, memory):
    busy, (tensor, reused) = torch.cuda.Stream(), foreign(memory)
    with torch.cuda.stream(busy):
        torch.ones(1, device="cuda")
    with to_java(tensor) as handle:
        del tensor
        fill(gpu, handle, 7)
    assert reused.wait(30)
    assert busy.done < busy.queued


@pytest.mark.parametrize(("limit", "most"), [(3 * 4 * COUNT, 4), (1 << 30, 65)])
def test_ended_loans_hold_a_bounded_amount(gpu, memory, monkeypatch, limit, most):
    monkeypatch.setattr(releases, "MOST_FENCED_BYTES", limit)
    before, held = torch.cuda.memory_allocated(), []
    with releases_held_up(memory):
        for _ in range(80):
            with to_java(torch.empty(COUNT, dtype=torch.int32, device="cuda")) as handle:
                fill(gpu, handle, 7)
            held.append(torch.cuda.memory_allocated() - before)
    assert max(held) == most * 4 * COUNT


@pytest.mark.parametrize("place", ["before", "inside", "across its start"])
def test_a_loan_does_not_spoil_a_capture(gpu, memory, place):
    graph, x = torch.cuda.CUDAGraph(), torch.zeros(4, device="cuda").add_(0)
    tensor, reused = foreign(memory)
    loan = to_java(tensor)
    del tensor
    torch.cuda.synchronize()
    captures.watch()
    with torch.cuda.stream(torch.cuda.Stream()):
        if place == "inside":
            graph.capture_begin()
        with loan as handle:
            fill(gpu, handle, 7)
            if place == "across its start":
                graph.capture_begin()
        if place == "before":
            graph.capture_begin()
        x.add_(1)
        assert place == "before" or not reused.wait(0.1)
        graph.capture_end()
    assert reused.wait(30)
    assert memory.tolist() == [-1] * COUNT
    graph.replay()
    assert (x.tolist(), memory[0].tolist()) == ([1] * 4, 7 if place == "inside" else -1)


@pytest.mark.parametrize("gpu", ["simulated"], indirect=True)
@pytest.mark.parametrize("raised", [False, True])
def test_a_fault_under_a_loan_keeps_the_memory_and_aborts_nothing(gpu, capsys, raised):
    tensor, printed = torch.zeros(COUNT, device="cuda"), []
    storage = weakref.ref(tensor.untyped_storage())
    with torch.cuda.stream(torch.cuda.Stream()):
        with pytest.raises(KeyError if raised else RuntimeError), to_java(tensor):
            del tensor
            gpu.has_failed = True
            if raised:
                raise KeyError
    gc.collect()
    eventually(lambda: printed.append(capsys.readouterr().err) or "assert" in "".join(printed))
    assert storage() is not None
    loans.kept.clear()
    assert (storage(), gpu.aborts) == (None, 0)
    gpu.has_failed = False


def test_a_loan_ends_with_its_block(gpu):
    before = torch.cuda.memory_allocated()
    loan = to_java(torch.zeros(COUNT, device="cuda"))
    with loan as handle:
        assert torch.cuda.memory_allocated() > before
    eventually(lambda: torch.cuda.memory_allocated() == before)
    with pytest.raises(jpype.JException, match="with block has ended"):
        handle.address()
    with pytest.raises(JavaError, match="with block has ended"):
        from_java(handle)
    with pytest.raises(ClosedError, match="already used"):
        loan.__enter__()


def test_a_gpu_tensor_that_cannot_be_lent_is_refused_with_the_reason(gpu):
    tensor = torch.zeros(4, 4, device="cuda")
    with pytest.raises(ValueError, match="not contiguous"):
        to_java(tensor.t())
    with pytest.raises(TypeError, match="no dtype"):
        to_java(torch.zeros(2, dtype=torch.complex64, device="cuda"))
    with pytest.raises(ValueError, match="resized while it was lent"), to_java(tensor):
        tensor.resize_(1 << 20)
    with pytest.raises(ValueError, match="requires grad"):
        to_java(torch.zeros(1, device="cuda").requires_grad_())


def test_javas_accessors_cannot_reach_device_memory(gpu, memory):
    java, int32 = jpype.JClass("org.pybridge.Tensor"), jpype.JClass("org.pybridge.DType").INT32
    with to_java(memory) as handle:
        assert not isinstance(handle, java)
        with pytest.raises(jpype.JException, match="GPU's memory"):
            java.wrap(handle, int32, COUNT)
        with pytest.raises(jpype.JException, match="GPU's memory"):
            java.wrap(handle.address() + 4 * (COUNT - 1), int32, jpype.JLong[:]([1]), None)
    with jpype.JClass("org.pybridge.Batch")() as inputs:
        with pytest.raises(jpype.JException, match="on cuda:0, not the CPU"):
            pybridge.function(lambda _: {"y": memory}).apply(inputs)


@pytest.mark.parametrize("producer", ["side", "default", "legacy", "per thread"])
def test_a_tensor_from_java_is_ordered_after_its_stream(gpu, memory, producer):
    stream = torch.cuda.Stream() if producer == "side" else torch.cuda.default_stream()
    with torch.cuda.stream(stream):
        gpu.stall()
        gpu.memset(memory.data_ptr(), 7, COUNT, stream.cuda_stream)
    named = {"legacy": 1, "per thread": 2}.get(producer, stream.cuda_stream)
    handle, _ = wrap(memory.data_ptr(), stream=named)
    with torch.cuda.stream(torch.cuda.Stream()):
        tensor = from_java(handle, shape=(2, -1))
        assert tensor.data_ptr() == memory.data_ptr()
        assert tensor.sum(dim=1).tolist() == [7 * COUNT // 2] * 2


def test_the_owner_is_closed_once_after_the_last_view_and_its_work(gpu, memory):
    def reuse():
        stream = torch.cuda.Stream()
        with torch.cuda.stream(stream):
            memory.fill_(-1)
        stream.synchronize()

    handle, closings = wrap(memory.data_ptr(), on_close=reuse)
    view = from_java(handle)[1:]
    handle.close()
    with pytest.raises(jpype.JException, match="handed over"):
        handle.address()
    gc.collect()
    time.sleep(0.05)
    assert not closings
    with torch.cuda.stream(torch.cuda.Stream()):
        gpu.stall()
        total = view.sum()
    del view
    eventually(lambda: closings)
    torch.cuda.synchronize()
    assert (total.tolist(), len(closings)) == (0, 1)


@pytest.mark.parametrize("kind", ["cuda.CUDAGraph", "accelerator.Graph"])
def test_closing_an_owner_waits_for_a_capture(gpu, memory, kind):
    module, name = kind.split(".")
    if not (graph_type := getattr(getattr(torch, module, None), name, None)):
        pytest.skip(f"this torch has no {kind}")
    handle, closings = wrap(memory.data_ptr())
    tensor, x, graph = from_java(handle), torch.zeros(4, device="cuda").add_(0), graph_type()
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        graph.capture_begin()
        x.add_(1)
        del tensor
        time.sleep(0.1)
        closed_early = bool(closings)
        graph.capture_end()
    graph.replay()
    eventually(lambda: closings)
    assert (x.tolist(), closed_early) == ([1] * 4, False)


def test_a_capture_waits_for_an_owner_that_is_closing(gpu, memory):
    """Freeing device memory, as most owners do, would spoil it."""
    began = threading.Event()
    handle, closings = wrap(memory.data_ptr(), on_close=lambda: began.set() or time.sleep(0.2))
    x = torch.zeros(4, device="cuda").add_(0)
    from_java(handle)
    assert began.wait(30)
    with torch.cuda.graph(torch.cuda.CUDAGraph()):
        x.add_(1)
        assert closings


def test_an_owner_that_blocks_stops_neither_pinning_nor_a_capture(gpu, memory, monkeypatch):
    monkeypatch.setattr(captures, "PATIENCE_SECONDS", 0.1)
    began, may_end = threading.Event(), threading.Event()
    handle, closings = wrap(memory.data_ptr(), on_close=lambda: began.set() or may_end.wait(30))
    from_java(handle)
    assert began.wait(30)
    with pybridge.Loader("fixtures.Numbers", [1], device="cuda") as loader:
        [batch] = loader
    batch["x"].add_(0)
    with torch.cuda.graph(torch.cuda.CUDAGraph()):
        batch["x"].add_(1)
    may_end.set()
    eventually(lambda: closings)
    assert closings == [True]


def test_from_java_is_refused_in_a_capture(gpu, memory):
    graph = torch.cuda.CUDAGraph()
    memory.add_(0)
    with wrap(memory.data_ptr())[0] as handle, torch.cuda.graph(graph):
        memory.add_(1)
        with pytest.raises(pybridge.BridgeError, match="being captured"):
            from_java(handle)
        assert handle.address() == memory.data_ptr()
    graph.replay()
    assert memory.sum().tolist() == COUNT


@pytest.mark.parametrize("gpu", ["simulated as cuda:1"], indirect=True)
def test_lending_on_another_gpu_leaves_the_current_device_alone(gpu):
    with to_java(torch.zeros(COUNT, dtype=torch.int32, device="cuda:1")) as handle:
        assert handle.device() == 1
        fill(gpu, handle, 7)
        back = from_java(handle)
    assert (back.device.index, back.sum().tolist()) == (1, 7 * COUNT)
    assert (gpu.contexts, torch.cuda.current_device()) == ({1}, 0)


def test_empty_and_scalar_gpu_tensors_cross_and_close_their_owners(gpu, memory):
    (empty, first), (scalar, second) = wrap(0, shape=(0, 3)), wrap(memory.data_ptr(), shape=())
    with torch.inference_mode():
        tensors = from_java(empty), from_java(scalar)
    assert [(t.shape, t.is_cuda, t.is_inference()) for t in tensors] == [
        ((0, 3), True, False),
        ((), True, False),
    ]
    with to_java(tensors[0]) as handle:
        assert handle.numel() == 0
    del tensors
    eventually(lambda: first and second)


def test_a_refused_handle_stays_the_callers(gpu, memory):
    host, pinned = np.zeros(COUNT, np.int32), torch.zeros(2 * COUNT, pin_memory=True)
    for address, device, options, message in [
        (memory.data_ptr(), 99, {}, r"cuda:99.* is not available"),
        (host.ctypes.data, 0, {}, "is on no GPU"),
        (pinned.data_ptr(), 0, {}, "is pinned host memory.*Tensor.wrap"),
        (pinned[COUNT:].data_ptr(), 0, {}, "is pinned host memory"),
        (memory.data_ptr(), 0, {"shape": 3}, "does not fit"),
        (memory.data_ptr(), 0, {"dtype": torch.float32}, "is not of FLOAT32"),
    ]:
        handle, closings = wrap(address, device=device)
        with pytest.raises(ValueError, match=message):
            from_java(handle, **options)
        assert (handle.address(), closings) == (address, [])
        handle.close()
        handle.close()
        assert len(closings) == 1
        with pytest.raises(JavaError, match="is closed"):
            from_java(handle)


@pytest.mark.parametrize("gpu", ["simulated"], indirect=True)
@pytest.mark.parametrize(("found", "message"), [(1, "is on cuda:1"), (None, "on another GPU")])
def test_memory_of_another_gpu_is_refused(gpu, memory, monkeypatch, found, message):
    monkeypatch.setattr(driver, "device_of", lambda _: found)
    monkeypatch.setattr(torch, "as_tensor", lambda *_, **__: SimpleNamespace(data_ptr=lambda: 64))
    with wrap(memory.data_ptr())[0] as handle, pytest.raises(ValueError, match=message):
        from_java(handle)


@pytest.mark.parametrize("gpu", ["simulated"], indirect=True)
def test_managed_memory_counts_as_the_gpus(gpu, memory):
    gpu.managed.add(memory.data_ptr())
    from_java(wrap(memory.data_ptr())[0]).fill_(7)
    assert memory.tolist() == [7] * COUNT


def test_from_java_refuses_device_memory_when_there_is_no_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    with wrap(4096)[0] as handle, pytest.raises(ValueError, match="finds 0 CUDA device"):
        from_java(handle)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"address": 0}, "null"),
        ({"address": 4098}, "misaligned"),
        ({"address": 4096, "device": -1}, "negative"),
        ({"address": 4096, "shape": [-1]}, "negative size"),
    ],
)
def test_wrapping_a_bad_address_device_or_shape_is_refused(options, message):
    with pytest.raises(jpype.JException, match=message):
        wrap(**options)


def test_a_dropped_handle_closes_its_owner():
    closings = wrap(4096)[1]
    eventually(lambda: jpype.JClass("java.lang.System").gc() or closings)
    assert len(closings) == 1
