"""Epochs of mapped Arrow files, shuffled whole, against tensors in memory and datasets.

The files hold the two tables already stacked, as fixed-size lists, and are in the page cache.
"""

import os
import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import pyarrow as pa
import torch

from pybridge import Loader, sources

from ..harness import Report, Target, interleave, paired
from ..tables import CLICKS, TABLES, Table
from .parquet import BATCH, DATASETS, ShuffledGroups, Tensors, checksum, first_batches, timed

ONE, TWO, UNSTACKED = "pybridge, 1 worker", "pybridge, 2 workers", "pybridge, 40 columns to stack"
MEMORY = "index_select in memory"
FILES = 4

#: datasets is timed on this many batches, and its time is scaled to an epoch.
DATASETS_BATCHES = 8


def run(rounds: int) -> Report:
    torch.set_num_threads(1)
    report = Report()
    for table in TABLES:
        with tempfile.TemporaryDirectory() as folder:
            compare(report, table, Path(folder), rounds)
            if table is CLICKS:
                scale(report, Path(folder), rounds)
    return report


def loader_of(paths: Any, **settings: Any) -> Loader:
    return Loader(sources.arrow(paths), batch_size=BATCH, shuffle=True, **settings)


def write(rows: pa.Table, folder: Path, batch_rows: int) -> list[Path]:
    """Streams, which datasets can read too."""
    folder.mkdir()
    paths = [folder / f"part-{k}.arrow" for k in range(FILES)]
    for k, path in enumerate(paths):
        with pa.ipc.new_stream(path, rows.schema) as writer:
            writer.write_table(rows.slice(k * len(rows) // FILES, len(rows) // FILES), batch_rows)
    return paths


def compare(report: Report, table: Table, folder: Path, rounds: int) -> None:
    work, rows = f"Mapped Arrow, {table.name}", table.whole()
    arrays = {
        name: np.array(ShuffledGroups.stacked(rows, field.columns, field.shape))
        for name, field in table.fields.items()
    }
    lists = {n: pa.FixedSizeListArray.from_arrays(a.ravel(), a.shape[1]) for n, a in arrays.items()}
    files = write(pa.table(lists), folder / "stacked", table.group_rows)
    tensors = {name: torch.from_numpy(array) for name, array in arrays.items()}
    with loader_of(files) as one, loader_of(files, workers=2) as two:
        ways = {ONE: one.__iter__, TWO: two.__iter__, MEMORY: partial(selected, tensors)}
        if len({checksum(way(), table.rows) for way in ways.values()}) > 1:
            raise AssertionError(f"The contenders' rows of {table.name} differ.")
        seconds = interleave({name: partial(timed, way) for name, way in ways.items()}, 3 * rounds)
        seconds[DATASETS] = [with_datasets(files)]
        if table is CLICKS:
            apart = write(rows, folder / "columns", table.group_rows)
            with loader_of(apart, fields=table.fields) as loader:
                seconds |= interleave({UNSTACKED: partial(timed, loader.__iter__)}, 1)
        medians = report.add_times(work, seconds)
        first, resumed = report.add_times(work, first_batches(one, rounds)).values()
    report.targets += [
        paired(f"{work}: one worker over {MEMORY}", seconds[MEMORY], seconds[ONE], 1.0),
        Target(f"{work}: over {DATASETS}", medians[DATASETS] / medians[ONE], at_least=20),
        Target(
            f"{work}: a resume at 90% less a start, in epochs",
            (resumed - first) / medians[ONE],
            at_most=0.05,
        ),
    ]


def scale(report: Report, folder: Path, rounds: int) -> None:
    """One file against ten copies of it. Memory is what is resident, less the files' pages."""
    copies = [folder / f"copy-{k}.arrow" for k in range(10)]
    content = (folder / "stacked" / "part-0.arrow").read_bytes()
    for copy in copies:
        copy.write_bytes(content)
    process, resident, seconds = psutil.Process(), [], {}
    for name, paths in ("one file", copies[:1]), ("ten files", copies):
        with loader_of(paths) as loader:
            # Both read as many rows, so that the JVM's heap has had as long to grow.
            sizes = (process.memory_info() for _ in range(10 // len(paths)) for _ in loader)
            resident.append(max(size.rss - size.shared for size in sizes))
            seconds[name] = [timed(loader.__iter__) for _ in range(rounds)]
    small, large = report.add_times("Mapped Arrow, clicks", seconds).values()
    work = "Mapped Arrow, ten times the data"
    report.targets += [
        Target(f"{work}: times the time", large / small, at_most=11),
        Target(f"{work}: times the memory", resident[1] / resident[0], at_most=1.1),
    ]


def selected(tensors: Tensors) -> Iterator[Tensors]:
    for rows in torch.randperm(len(next(iter(tensors.values())))).split(BATCH):
        yield {name: tensor.index_select(0, rows) for name, tensor in tensors.items()}


def with_datasets(files: list[Path]) -> float:
    """It maps the same files. Its shuffle is not timed."""
    os.environ["HF_HUB_OFFLINE"] = "1"
    import datasets

    data = datasets.concatenate_datasets([datasets.Dataset.from_file(str(file)) for file in files])
    batches = data.shuffle(seed=0, keep_in_memory=True).with_format("torch").iter(BATCH)
    timed(partial(islice, batches, 1))
    seconds = timed(partial(islice, batches, DATASETS_BATCHES))
    return seconds * len(data) / (DATASETS_BATCHES * BATCH)
