"""The Arrow adapter against Arrow's C Data Interface through JPype and pyarrow.

Both take the same IPC stream from Arrow Java's ArrowStreamReader and end with torch tensors.
ArrowFile brings an allocator of its own, so it is reported and has no target.
"""

import tempfile
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import jpype
import numpy as np
import pyarrow as pa
import torch

import pybridge

from .. import jvm
from ..harness import Report, Target, interleave

#: Rows, float32 features a row, and batches.
SIZES = {"2 KB": (32, 16, 5000), "1 MB": (1024, 256, 200), "40 MB": (10_000, 1000, 12)}
PEER = "C Data Interface"

Batches = Iterable[Mapping[str, torch.Tensor]]


def run(rounds: int) -> Report:
    jvm.start()
    # pyarrow's arrays are read-only, and the peer shares them as they are.
    warnings.filterwarnings("ignore", "The given NumPy array is not writable")
    allocator = jpype.JClass("org.apache.arrow.memory.RootAllocator")()
    report = Report()
    for size, shape in SIZES.items():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "batches.arrows")
            write(path, *shape)
            with (
                pybridge.Loader("ArrowStreams", [path, allocator]) as loader,
                pybridge.Loader("org.pybridge.arrow.ArrowFile", [path]) as file,
            ):
                ways = {
                    "pybridge": loader.__iter__,
                    "pybridge, ArrowFile": file.__iter__,
                    PEER: partial(exported, path, allocator),
                }
                for way in ways.values():
                    check(way(), *shape)
                seconds = interleave({n: partial(timed, w) for n, w in ways.items()}, rounds)
        medians = report.add_times(f"Arrow, {shape[2]} batches of {size}", seconds)
        speed = medians[PEER] / medians["pybridge"]
        report.targets.append(Target(f"Arrow, {size}: speed over the {PEER}", speed, at_least=1))
    return report


def exported(path: Path, allocator: Any) -> Iterator[dict[str, torch.Tensor]]:
    """Exports the whole reader as a C stream, so that no batch needs a call through JPype."""
    channel = jpype.JClass("java.io.FileInputStream")(str(path)).getChannel()
    reader = jpype.JClass("org.apache.arrow.vector.ipc.ArrowStreamReader")(channel, allocator)
    with jpype.JClass("org.apache.arrow.c.ArrowArrayStream").allocateNew(allocator) as stream:
        jpype.JClass("org.apache.arrow.c.Data").exportArrayStream(allocator, reader, stream)
        with pa.RecordBatchReader._import_from_c(stream.memoryAddress()) as batches:
            features = batches.schema.field("x").type.list_size
            for batch in batches:
                x = batch.column(0).values.to_numpy().reshape(-1, features)
                yield {"x": torch.from_numpy(x), "y": torch.from_numpy(batch.column(1).to_numpy())}


def timed(batches: Callable[[], Batches]) -> float:
    start = time.perf_counter()
    for batch in batches():
        _ = batch["x"], batch["y"]
    return time.perf_counter() - start


def columns(rows: int, features: int, number: int) -> tuple[np.ndarray, np.ndarray]:
    x = np.arange(rows * features, dtype=np.float32).reshape(rows, features) + number
    return x, np.arange(rows) + number * rows


def write(path: Path, rows: int, features: int, count: int) -> None:
    schema = pa.schema({"x": pa.list_(pa.float32(), features), "y": pa.int64()})
    with pa.ipc.new_stream(path, schema) as writer:
        for number in range(count):
            x, y = columns(rows, features, number)
            lists = pa.FixedSizeListArray.from_arrays(x.ravel(), features)
            writer.write_batch(pa.record_batch([lists, y], schema=schema))


def check(batches: Batches, rows: int, features: int, count: int) -> None:
    for number, batch in zip(range(count), batches, strict=True):
        x, y = columns(rows, features, number)
        if not (np.array_equal(batch["x"].numpy(), x) and np.array_equal(batch["y"].numpy(), y)):
            raise AssertionError(f"Batch {number} has wrong values.")
