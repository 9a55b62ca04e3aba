"""The ways to get a work onto a GPU. Each yields a function from a count to that many batches."""

import ctypes
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import numpy as np
import torch
from jpype import JClass

import pybridge

from .works import Tensors, Work

Batches = Callable[[int], Iterator[Iterable[torch.Tensor]]]

_FLOATS = ctypes.POINTER(ctypes.c_float)
_MEMORY_LIMIT = "16GiB"


@contextmanager
def with_the_bus(work: Work) -> Iterator[Batches]:
    """The limit: one copy from pinned memory, of a batch that is never made anew."""
    host = torch.stack(list(work.with_numpy(0))).pin_memory()
    target = torch.empty(host.shape, device="cuda")
    fields = target.unbind()

    def batches(wanted: int) -> Iterator[Tensors]:
        for _ in range(wanted):
            target.copy_(host, non_blocking=True)
            yield fields

    yield batches


@contextmanager
def with_resident_data(work: Work) -> Iterator[Batches]:
    """The limit for a training step."""
    fields = [tensor.to("cuda") for tensor in work.with_numpy(0)]
    yield lambda wanted: (fields for _ in range(wanted))


@contextmanager
def with_pybridge(work: Work, workers: int, on_host: bool = False) -> Iterator[Batches]:
    count = JClass("java.util.concurrent.atomic.AtomicInteger")()

    def batches(wanted: int) -> Iterator[Iterable[torch.Tensor]]:
        count.set(wanted)
        for batch in loader:
            yield (batch.to("cuda") if on_host else batch).values()

    args, device = [*work.java_args, count], None if on_host else "cuda"
    with pybridge.Loader(
        "SharedWork", args, workers=workers, device=device, memory_limit=_MEMORY_LIMIT
    ) as loader:
        yield batches


@contextmanager
def with_recipe(work: Work) -> Iterator[Batches]:
    java = JClass("Pointers")(JClass("Work")(*work.java_args))
    shape = work.rows, work.columns

    def batches(wanted: int) -> Iterator[Tensors]:
        one, several = java.one, java.several
        for index in range(wanted):
            fields = []
            for pointer in [one(index)] if work.fields == 1 else several(index):
                array = np.ctypeslib.as_array(ctypes.cast(pointer.address(), _FLOATS), shape)
                fields.append(torch.from_numpy(array).to("cuda"))
                pointer.close()
            yield fields

    yield batches


class _NumpyBatches(torch.utils.data.Dataset):
    def __init__(self, work: Work) -> None:
        self.work = work

    def __getitem__(self, index: int) -> Tensors:
        return self.work.with_numpy(index)


@contextmanager
def with_dataloader(work: Work, workers: int) -> Iterator[Batches]:
    indices: list[int] = []
    loader = torch.utils.data.DataLoader(
        _NumpyBatches(work),
        None,
        sampler=indices,
        num_workers=workers,
        persistent_workers=True,
        pin_memory=torch.cuda.is_available(),
    )

    def batches(wanted: int) -> Iterator[Tensors]:
        indices[:] = range(wanted)
        for fields in loader:
            yield [tensor.to("cuda", non_blocking=True) for tensor in fields]

    yield batches
