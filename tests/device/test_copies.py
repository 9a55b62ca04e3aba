"""device=: the order of copies, their number, and how far they run ahead."""

import gc

import pytest
import torch

from pybridge import JavaError, Loader, Ragged, _torch, memory_stats
from pybridge._device.in_flight import InFlight
from tests.support import eventually, ids, write_source

from .simulated_streams import Stream

#: Floats in a batch: 2 KB and 1 MB go on the caller's stream, and 3 MB on the side stream.
TINY, MEDIUM, LARGE = 512, 1 << 18, 3 << 18
sizes = pytest.mark.parametrize("width", [TINY, MEDIUM, LARGE], ids=["2KB", "1MB", "3MB"])


def numbers(count, width, options=None, device="cuda", **settings):
    args = [count, {"width": width, **(options or {})}]
    return Loader("fixtures.Numbers", args, device=device, **settings)


def train(gpu, loader):
    """Steps that are slow and never synchronise. Returns whether each saw its own batch."""
    errors = []
    for number, batch in enumerate(loader):
        with batch:
            gpu.stall()
            errors.append((batch["x"] != number).any() | (batch["id"] != number))
    return [not error for error in errors]


def bits(value):
    if isinstance(value, Ragged):
        return bits(value.values), bits(value.offsets)
    if isinstance(value, list):
        return value
    assert value.is_contiguous()
    return value.dtype, value.shape, value.cpu().reshape(-1).view(torch.uint8).numpy().tobytes()


def contents(batches):
    return [[(name, bits(value)) for name, value in batch.items()] for batch in batches]


@sizes
@pytest.mark.parametrize(("room", "prefetch"), [(1, None), (3, 0), (100, None)])
def test_copies_keep_their_values_under_a_busy_stream(gpu, width, room, prefetch):
    limit = room * (4 * width + 12)
    with numbers(24, width, memory_limit=limit, prefetch=prefetch, workers=2) as loader:
        assert train(gpu, loader) == [True] * 24
        assert memory_stats().in_use == 0


def test_small_and_large_batches_mix_on_streams_that_change(gpu):
    streams, errors = [torch.cuda.Stream(), torch.cuda.Stream(), torch.cuda.current_stream()], []
    with numbers(30, 1 << 20, {"vary": 1}, prefetch=2) as loader:
        batches = iter(loader)
        for number in range(30):
            with torch.cuda.stream(streams[number % 3]), next(batches) as batch:
                gpu.stall()
                errors.append((batch["x"] != number).any() | (batch["id"] != number))
    torch.cuda.synchronize()
    assert not any(errors)


@pytest.mark.parametrize(
    ("width", "owner", "name", "fault"),
    [
        (TINY, InFlight, "fence", lambda self: (self.unfenced.clear(), memory_stats())),
        (LARGE, Stream, "wait_stream", lambda *_: None),
    ],
    ids=["host memory is not kept", "no wait for the copy"],
)
@pytest.mark.parametrize("gpu", ["simulated"], indirect=True)
def test_the_simulation_finds_a_missing_wait(gpu, monkeypatch, width, owner, name, fault):
    monkeypatch.setattr(owner, name, fault)
    with numbers(24, width, prefetch=0) as loader:
        batches, errors = iter(loader), []
        for number in range(24):
            with next(batches) as batch:
                errors.append((batch["x"] != number).any())
        assert any(errors)
        gpu.synchronize()


def test_a_copy_does_not_overwrite_what_an_earlier_step_still_reads(gpu):
    step = torch.full((LARGE,), -1.0, device="cuda")
    torch.cuda.synchronize()
    with numbers(1, LARGE) as loader:
        gpu.stall()
        total = step.sum()
        del step
        batch = next(iter(loader))
        loader._engine.cuda._side.synchronize()
    assert (total.tolist(), batch["x"].sum().tolist()) == (-LARGE, 0)


def test_a_copy_that_is_never_handed_over_spoils_no_later_tensor(gpu, events):
    with numbers(50, LARGE, {"log": 1}, prefetch=4) as loader:
        batches = iter(loader)
        taken = [next(batches)]
        eventually(lambda: "fill 4" in events())
        gpu.stall()
        taken.append(next(batches))
        del batches
        later = torch.full((LARGE,), -1.0, device="cuda")
        torch.cuda.current_stream().synchronize()
    assert (later == -1).all()
    assert ids(taken) == [0, 1]


@pytest.mark.parametrize("width", [TINY, MEDIUM], ids=["2KB", "1MB"])
def test_a_small_batch_needs_no_side_stream_and_no_new_event(gpu, uploads, monkeypatch, width):
    events, event, own = [], torch.cuda.Event, torch.cuda.Stream()
    monkeypatch.setattr(torch.cuda, "Event", lambda: events.append(1) or event())
    with torch.cuda.stream(own), numbers(40, width) as loader:
        assert ids(loader) == list(range(40))
    assert uploads == [(own.cuda_stream, True)] * 3 * 40
    assert len(events) <= 4


def test_a_large_batch_is_copied_one_ahead_on_a_side_stream(gpu, uploads, events):
    with numbers(50, LARGE, {"log": 1, "seek": 1}, prefetch=4) as loader:
        iterator = iter(loader)
        next(iterator)
        eventually(lambda: "fill 4" in events())
        next(iterator)
        assert (len(uploads), loader.state_dict()["position"]) == (3 * 3, 2)
    [(stream, pinned)] = set(uploads)
    assert pinned
    assert stream != torch.cuda.current_stream().cuda_stream


def test_copies_stay_a_few_batches_ahead_of_a_slow_step(gpu):
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    before, width = torch.cuda.memory_reserved(), 3 << 20
    with numbers(30, width, workers=2) as loader:
        for batch in loader:
            gpu.stall()
            batch["x"][:1].add_(1)
    assert torch.cuda.max_memory_reserved() - before <= 7 * 4 * width


@pytest.mark.parametrize("large_bytes", [0, 100_000, 3 << 20])
def test_many_fields_arrive_bit_for_bit(gpu, large_bytes):
    def read(device):
        args, batches = [7, 30, 2, large_bytes], []
        with Loader("fixtures.Wide", args, device=device, workers=2) as loader:
            for batch in loader:
                gpu.stall()
                batches.append(batch)
            return batches, loader.stats().bytes

    (on_gpu, copied), (on_host, made) = read("cuda"), read(None)
    assert contents(on_gpu) == contents(on_host)
    assert copied == made
    assert all(batch["x7"].is_cuda and batch["ids"].offsets.is_cuda for batch in on_gpu)


def test_many_fields_take_one_copy_and_are_kept_apart(gpu, uploads):
    before = torch.cuda.memory_allocated()
    with Loader("fixtures.Wide", [3, 100, 1, 0], device="cuda") as loader:
        *_, last = loader
    assert [pinned for _, pinned in uploads] == [True] * 3
    storages = [last[f"x{i}"].untyped_storage() for i in range(100)]
    assert [storage.nbytes() for storage in storages] == [last[f"x{i}"].nbytes for i in range(100)]
    kept = last["id"]
    del _, last, storages
    gc.collect()
    assert kept.tolist() == 2
    assert torch.cuda.memory_allocated() - before <= 512


@pytest.mark.parametrize("shuffle", [False, True])
def test_batches_made_from_rows_are_packed_too(gpu, uploads, shuffle):
    fields = {f"{name}{i}": name for name in ("id", "x", "tokens", "name") for i in range(3)}

    def read(device):
        settings = {"batch_size": 7, "shuffle": shuffle, "fields": fields, "workers": 2}
        with Loader("fixtures.Slices", [56, 14], device=device, **settings) as loader:
            return contents(loader)

    assert read("cuda") == read(None)
    assert len(uploads) == 8


def test_packing_fails_no_batch_that_fits_the_limit(gpu):
    with Loader("fixtures.Scripted", ["dtypes"]) as loader:
        [expected] = contents(loader)
        limit = loader.stats().bytes
    with Loader("fixtures.Scripted", ["dtypes"] * 3, device=0, memory_limit=limit) as loader:
        assert contents(loader) == [expected] * 3


@pytest.mark.parametrize("fault", ["no clone", "no kernel", "wrong bits"])
def test_batches_are_right_without_torchs_newer_kernels(gpu, monkeypatch, recwarn, fault):
    monkeypatch.delattr(torch, "_foreach_clone", raising=False)
    monkeypatch.delattr(torch._C, "_cuda_getCurrentRawStream")
    if fault == "no kernel":
        monkeypatch.delattr(torch, "_foreach_mul")
    elif fault == "wrong bits":
        monkeypatch.setattr(_torch, "clone_together", lambda parts: [p * 0 for p in parts])
    with (
        Loader("fixtures.Wide", [2, 20, 1, 0], device="cuda") as on_gpu,
        Loader("fixtures.Wide", [2, 20, 1, 0]) as on_host,
    ):
        assert contents(on_gpu) == contents(on_host)
    assert any("with one kernel" in str(w.message) for w in recwarn) == (fault != "no clone")


def test_batches_taken_in_inference_mode_can_be_trained_on(gpu):
    for source, args in ("Wide", [1, 20, 1, 0]), ("Numbers", [1, {"width": LARGE}]):
        with torch.inference_mode(), Loader(f"fixtures.{source}", args, device=0) as loader:
            [batch] = loader
        assert not batch["id"].is_inference()


@sizes
def test_an_error_comes_after_the_batches_before_it(gpu, width):
    batches = []
    with numbers(9, width, {"failAt": 4}) as loader, pytest.raises(JavaError):
        batches.extend(loader)
    assert ids(batches) == [0, 1, 2, 3]


@sizes
def test_abandoning_an_epoch_or_dropping_the_loader_waits_for_its_copies(gpu, width):
    loader, first = numbers(50, width), []
    for _ in range(5):
        gpu.stall()
        first.append(next(iter(loader)))
    del loader
    gc.collect()
    eventually(lambda: memory_stats().in_use == 0)
    assert [batch["epoch"].tolist() for batch in first] == list(range(5))


def test_ragged_rows_and_every_dtype_reach_the_gpu(gpu):
    with Loader("fixtures.Scripted", ["ragged", "dtypes"], device=0) as loader:
        ragged, every = loader
    assert ragged["ids"].to("cpu").padded(0).tolist() == [[1, 2], [0, 0], [3, 0]]
    assert ragged["ids"].to("cpu").pin_memory().offsets.is_pinned()
    assert all(tensor.is_cuda and tensor[0] == 1 for tensor in every.values())


@sizes
@pytest.mark.parametrize("gpu", ["simulated as cuda:1"], indirect=True)
def test_copying_to_another_gpu_leaves_the_current_device_alone(gpu, width):
    with numbers(6, width, device="cuda:1") as loader:
        assert train(gpu, loader) == [True] * 6
    with Loader("fixtures.Wide", [1, 20, 1, width * 4], device=1) as loader:
        [batch] = loader
    assert (batch["id"].tolist(), batch["id"].device.index) == (0, 1)
    assert (gpu.contexts, torch.cuda.current_device()) == ({1}, 0)


def test_meta_gets_the_tensors_and_cpu_gets_them_with_no_copy():
    with Loader("fixtures.Scripted", ["ragged"], device="meta") as loader:
        [batch] = loader
    assert batch["ids"].values.is_meta
    assert batch["text"][1] is None
    with numbers(1, TINY, {"address": 1}, device="cpu") as loader:
        assert [batch["x"].data_ptr() == batch["address"] for batch in loader] == [True]


@pytest.mark.parametrize("fields", [1, 40], ids=["alone", "in a pack"])
def test_lists_of_strings_stay_on_the_host(gpu, tmp_path, fields):
    body = f"""batch.putStringLists("tags", List.of(List.of("a", "b"), List.of()));
        for (int k = 0; k < {fields}; k++) batch.zeros("x" + k, DType.INT32, 2);"""
    with Loader(write_source(tmp_path, "Tags", body), device="cuda") as loader:
        [batch] = loader
    assert batch["tags"] == [["a", "b"], []]
    assert batch["x0"].device.type == "cuda"


@sizes
def test_a_peek_is_whole_and_leaves_the_epoch_alone(gpu, width):
    with numbers(3, width) as loader:
        gpu.stall()
        before, epoch = loader.peek(), iter(loader)
        first, during = next(epoch), loader.peek()
        assert (before["x"].is_cuda, during["x"].is_cuda) == (True, True)
        assert ids(epoch) == [1, 2]
        assert contents([before, during]) == contents([first, next(iter(loader))])
