"""The ways to get a work into torch. Each yields a function from a count to that many batches."""

import ctypes
import fcntl
import os
import subprocess
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from jpype import JClass
from py4j.java_gateway import JavaGateway

import pybridge

from .. import jvm
from .works import Tensors, Work

Batches = Callable[[int], Iterable[Iterable[torch.Tensor]]]

_FLOATS = ctypes.POINTER(ctypes.c_float)

# The peers' buffers are read-only to torch, and copying them to be writable would slow the peers.
warnings.filterwarnings("ignore", "The given buffer is not writable")


@contextmanager
def with_pybridge(work: Work) -> Iterator[Batches]:
    count = JClass("java.util.concurrent.atomic.AtomicInteger")()

    def batches(wanted: int) -> Iterator[Iterable[torch.Tensor]]:
        count.set(wanted)
        for batch in loader:
            with batch:
                yield batch.values()

    def ragged(wanted: int) -> Iterator[Tensors]:
        for batch in batches(wanted):
            tensors = [part for rows in batch for part in (rows.values, rows.offsets)]
            yield tensors
            tensors.clear()  # As the recipe closes its pointers before it asks for the next.

    with pybridge.Loader("WorkSource", [JClass("Work")(*work.java_args), count]) as loader:
        yield ragged if work.mode == "ragged" else batches


def _wrap(work: Work, field: int, address: int, floats: int) -> torch.Tensor:
    shape = (floats,) if work.mode == "ragged" else (floats // work.columns, work.columns)
    tensor = torch.from_numpy(np.ctypeslib.as_array(ctypes.cast(address, _FLOATS), shape))
    return tensor.view(torch.int64) if work.mode == "ragged" and field else tensor


@contextmanager
def with_recipe(work: Work) -> Iterator[Batches]:
    java = JClass("Pointers")(JClass("Work")(*work.java_args))
    shape, varies = (work.rows, work.columns), work.mode in ("varying", "ragged")

    def fixed(wanted: int) -> Iterator[Tensors]:
        one, converted = java.one, work.converted
        for index in range(wanted):
            pointer = one(index)
            array = np.ctypeslib.as_array(ctypes.cast(pointer.address(), _FLOATS), shape)
            yield converted([torch.from_numpy(array)])
            pointer.close()

    def general(wanted: int) -> Iterator[Tensors]:
        for index in range(wanted):
            pointers = list(java.several(index))
            yield [
                _wrap(work, field, p.address(), p.capacity() if varies else shape[0] * shape[1])
                for field, p in enumerate(pointers)
            ]
            for pointer in pointers:
                pointer.close()

    yield general if varies or work.fields > 1 else fixed


@contextmanager
def with_one_buffer(work: Work) -> Iterator[Batches]:
    """Wraps its buffers once, so each batch overwrites the last."""
    java = JClass("Pointers")(JClass("Work")(*work.java_args))
    tensors: list[torch.Tensor] = []

    def batches(wanted: int) -> Iterator[Tensors]:
        refill, converted = java.refill, work.converted
        for index in range(wanted):
            if refill(index):
                pairs = np.array(java.addressesAndSizes()).reshape(-1, 2).tolist()
                tensors[:] = [_wrap(work, field, *pair) for field, pair in enumerate(pairs)]
            yield converted(tensors)

    yield batches


def _from_buffers(work: Work, buffers: Iterable[Any]) -> Tensors:
    return work.from_flat([torch.frombuffer(buffer, dtype=torch.float32) for buffer in buffers])


def _from_arrow(work: Work, reader: Any) -> Iterator[Tensors]:
    for batch in reader:
        yield _from_buffers(work, [column[0].as_buffer() for column in batch.columns])


@contextmanager
def with_arrow_c_data(work: Work) -> Iterator[Batches]:
    java = JClass("Work")(*work.java_args)

    def batches(wanted: int) -> Iterator[Tensors]:
        stream = np.zeros(8, np.int64)
        JClass("WorkReader").export(java, wanted, stream.ctypes.data)
        yield from _from_arrow(work, pa.RecordBatchReader._import_from_c(stream.ctypes.data))

    yield batches


@contextmanager
def with_arrow_pipe(work: Work) -> Iterator[Batches]:
    def batches(wanted: int) -> Iterator[Tensors]:
        java.stdin.write(b"%d\n" % wanted)
        java.stdin.flush()
        yield from _from_arrow(work, pa.ipc.open_stream(java.stdout))

    options = [*jvm.ARROW_OPTIONS, "-cp", os.pathsep.join(jvm.class_path())]
    command = [jvm.tool("java"), *options, "WorkReader", *map(str, work.java_args)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as java:
        with suppress(AttributeError, OSError):
            fcntl.fcntl(java.stdout, fcntl.F_SETPIPE_SZ, 1 << 20)
        try:
            yield batches
        finally:
            java.kill()  # A forked DataLoader worker keeps its input open.


def _from_arrays(work: Work, java: Any) -> Batches:
    """A memoryview is JPype's one copy of an array, and costs nothing on Py4J's bytes."""

    def batches(wanted: int) -> Iterator[Tensors]:
        one, several = java.one, java.several
        single = work.fields == 1 and work.mode != "ragged"
        for index in range(wanted):
            yield _from_buffers(work, map(memoryview, [one(index)] if single else several(index)))

    return batches


@contextmanager
def with_jpype_arrays(work: Work) -> Iterator[Batches]:
    yield _from_arrays(work, JClass("HeapArrays")(*work.java_args))


@contextmanager
def with_py4j(work: Work) -> Iterator[Batches]:
    gateway = JavaGateway.launch_gateway(
        classpath=os.pathsep.join(jvm.class_path()), java_path=jvm.tool("java"), die_on_exit=True
    )
    with closing(gateway):
        yield _from_arrays(work, gateway.jvm.HeapArrays(*work.java_args))


class _NumpyBatches(torch.utils.data.Dataset):
    def __init__(self, work: Work) -> None:
        self.work = work

    def __getitem__(self, index: int) -> Tensors:
        return self.work.with_numpy(index)


@contextmanager
def with_dataloader(work: Work) -> Iterator[Batches]:
    indices: list[int] = []
    loader = torch.utils.data.DataLoader(
        _NumpyBatches(work), None, sampler=indices, num_workers=1, persistent_workers=True
    )

    def batches(wanted: int) -> Iterable[Tensors]:
        indices[:] = range(wanted)
        return loader

    yield batches


RECIPE = "JavaCPP recipe"
OVERWRITES = "recipe, one reused buffer"
CONTENDERS = {
    "pybridge": with_pybridge,
    RECIPE: with_recipe,
    OVERWRITES: with_one_buffer,
    "Arrow C Data": with_arrow_c_data,
    "JPype arrays": with_jpype_arrays,
    "Arrow pipe": with_arrow_pipe,
    "DataLoader, NumPy": with_dataloader,
    "Py4J": with_py4j,
}
