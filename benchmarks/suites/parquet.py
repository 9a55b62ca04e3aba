"""Shuffled epochs from Parquet, against pyarrow, polars and Hugging Face's datasets.

Every contender ends with the same stacked tensors. The files are in the page cache.
"""

import os
import tempfile
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import pyarrow.parquet as pq
import torch
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from pybridge import Loader, sources

from ..harness import Report, Target, interleave, paired
from ..tables import CLICKS, TABLES, Table

BATCH = 4096
ONE, TWO = "pybridge, 1 worker", "pybridge, 2 workers"
LOOP, WORKERS, DATASETS = "pyarrow loop", "pyarrow, 2 DataLoader workers", "datasets"
POLARS = "polars, 1 thread"

#: datasets is timed on this many batches, and its time is scaled to an epoch.
DATASETS_BATCHES = 3

Tensors = Mapping[str, torch.Tensor]


def run(rounds: int) -> Report:
    torch.set_num_threads(1)
    os.environ["POLARS_MAX_THREADS"] = "1"
    report = Report()
    for table in TABLES:
        with tempfile.TemporaryDirectory() as folder:
            files = table.write_parquet(Path(folder, "data"))
            if table is CLICKS:
                scale(report, table, files[0], Path(folder), rounds)
            compare(report, table, files, Path(folder), rounds)
    return report


def loader_of(table: Table, paths: Any, workers: int = 1) -> Loader:
    settings = {"batch_size": BATCH, "shuffle": True, "fields": table.fields}
    return Loader(sources.parquet(paths), workers=workers, **settings)


def compare(report: Report, table: Table, files: list[Path], folder: Path, rounds: int) -> None:
    work = f"Parquet, {table.name}"
    groups = ShuffledGroups(table, files)
    # A forked worker could not be trusted with the JVM's threads gone.
    pool = DataLoader(
        groups, None, num_workers=2, persistent_workers=True, multiprocessing_context="spawn"
    )
    with loader_of(table, files) as one, loader_of(table, files, 2) as two:
        ways = {
            ONE: one.__iter__,
            TWO: two.__iter__,
            LOOP: partial(batches_of, groups),
            POLARS: partial(batches_of_polars, table, groups.groups),
            WORKERS: partial(batches_of, pool),
        }
        if len({checksum(way(), table.rows) for way in ways.values()}) > 1:
            raise AssertionError(f"The contenders' rows of {table.name} differ.")
        seconds = interleave({name: partial(timed, way) for name, way in ways.items()}, 3 * rounds)
        seconds[DATASETS] = [with_datasets(table, files[0], folder)]
        medians = report.add_times(work, seconds)
        window, resumed = report.add_times(work, first_batches(one, rounds)).values()
    report.targets += [
        paired(f"{work}: one worker over the {LOOP}", seconds[LOOP], seconds[ONE], 1.1),
        paired(f"{work}: two workers over it", seconds[LOOP], seconds[TWO], 1.7),
        Target(f"{work}: and over two DataLoader workers", medians[WORKERS] / medians[TWO], 1),
        Target(
            f"{work}: a resume at 90% less one window, in epochs",
            (resumed - window) / medians[ONE],
            at_most=0.05,
        ),
    ]


def scale(report: Report, table: Table, file: Path, folder: Path, rounds: int) -> None:
    """One file, which fills a window, against ten links to it."""
    links = [folder / f"link-{k}.parquet" for k in range(10)]
    for link in links:
        link.hardlink_to(file)
    with loader_of(table, links[0]) as one, loader_of(table, links) as ten:
        ways = {"one file": one.__iter__, "ten files": ten.__iter__}
        seconds = interleave({name: partial(timed, way) for name, way in ways.items()}, rounds)
    resident = []
    for paths in links[:1], links:
        with loader_of(table, paths) as loader:
            # Both read as many rows, so that the JVM's heap has had as long to grow.
            resident.append(max(peak_resident(loader) for _ in range(10 // len(paths))))
    small, large = report.add_times(f"Parquet, {table.name}", seconds).values()
    report.targets += [
        Target("Parquet, ten times the data: times the time", large / small, at_most=11),
        Target(
            "Parquet, ten times the data: times the memory", resident[1] / resident[0], None, 1.1
        ),
    ]


class ShuffledGroups(IterableDataset):
    """The pyarrow loop. A worker sends whole row groups, which is faster than sending batches."""

    def __init__(self, table: Table, files: list[Any], opener: Any = pq.ParquetFile) -> None:
        self.open = opener
        self.fields = {name: (field.columns, field.shape) for name, field in table.fields.items()}
        self.groups = [
            (file, group) for file in files for group in range(opener(file).num_row_groups)
        ]

    def __iter__(self) -> Iterator[Tensors]:
        warnings.filterwarnings("ignore", "The given NumPy array is not writable")
        worker = get_worker_info()
        groups = self.groups[worker.id :: worker.num_workers] if worker else self.groups
        with ExitStack() as stack:
            opened = {file: stack.enter_context(self.open(file)) for file in dict(groups)}
            for index in torch.randperm(len(groups)).tolist():
                file, group = groups[index]
                rows = opened[file].read_row_group(group, use_threads=False)
                order = torch.randperm(rows.num_rows)
                yield {
                    name: torch.from_numpy(self.stacked(rows, *field)).index_select(0, order)
                    for name, field in self.fields.items()
                }

    @staticmethod
    def stacked(rows: Any, columns: Any, shape: Any) -> np.ndarray:
        if shape:
            return rows[columns].chunk(0).flatten().to_numpy().reshape(-1, *shape)
        return np.stack([rows[column].to_numpy() for column in columns], axis=1)


def batches_of(groups: Iterable[Tensors]) -> Iterator[Tensors]:
    for group in groups:
        for parts in zip(*(tensor.split(BATCH) for tensor in group.values()), strict=True):
            yield dict(zip(group, parts, strict=True))


def batches_of_polars(table: Table, groups: list[tuple[Path, int]]) -> Iterator[Tensors]:
    """As the pyarrow loop: one row group at a time, shuffled within itself."""
    import polars as pl  # It reads its number of threads as it is imported.

    def shuffled(file: Path, group: int) -> Tensors:
        rows = pl.scan_parquet(file).slice(group * table.group_rows, table.group_rows).collect()
        order, tensors = torch.randperm(len(rows)), {}
        for name, field in table.fields.items():
            if field.shape:
                array = rows[field.columns].list.to_array(*field.shape).to_numpy()
            else:
                array = rows.select(field.columns).to_numpy(order="c")
            tensors[name] = torch.from_numpy(array).index_select(0, order)
        return tensors

    return batches_of(shuffled(*groups[index]) for index in torch.randperm(len(groups)).tolist())


def with_datasets(table: Table, file: Path, folder: Path) -> float:
    """Its conversion of the file to Arrow is not timed."""
    os.environ["HF_HUB_OFFLINE"] = "1"
    import datasets

    datasets.disable_progress_bars()
    data = datasets.Dataset.from_parquet(str(file), cache_dir=str(folder / "datasets"))
    batches = data.shuffle(seed=0).with_format("torch").iter(BATCH)

    def stacked(count: int) -> Iterator[Tensors]:
        for batch in islice(batches, count):
            yield {
                name: batch[field.columns]
                if field.shape
                else torch.stack([batch[column] for column in field.columns], 1)
                for name, field in table.fields.items()
            }

    timed(partial(stacked, 1))
    return timed(partial(stacked, DATASETS_BATCHES)) * table.rows / (DATASETS_BATCHES * BATCH)


def timed(batches: Callable[[], Iterable[Tensors]]) -> float:
    start = time.perf_counter()
    for _ in batches():
        pass
    return time.perf_counter() - start


def first_batches(loader: Loader, rounds: int) -> dict[str, list[float]]:
    """The seconds until the first batch: at the start of an epoch, and in a resume at 90% of it."""
    loader.set_epoch(0)
    start = loader.state_dict()
    for _ in islice(loader, len(loader) * 9 // 10):
        pass
    states = {"first batch": start, "first batch at 90%": loader.state_dict()}
    return interleave({name: partial(first_batch, loader, states[name]) for name in states}, rounds)


def first_batch(loader: Loader, state: Mapping[str, Any]) -> float:
    start = time.perf_counter()
    loader.load_state_dict(state)
    next(iter(loader))
    return time.perf_counter() - start


def peak_resident(loader: Loader) -> int:
    process = psutil.Process()
    return max(process.memory_info().rss for _ in loader)


def checksum(batches: Iterable[Tensors], rows: int) -> int:
    """Of all rows in any order. It changes if a value moves to another column or row."""
    total = 0
    for batch in batches:
        bits = torch.cat([tensor.view(torch.int32) for tensor in batch.values()], 1).long()
        mixed = (bits * torch.arange(1, 2 * bits.shape[1], 2)).sum(1)
        total, rows = total + int((mixed * mixed).sum()), rows - len(bits)
    if rows:
        raise AssertionError(f"An epoch is {rows} rows short.")
    return total % 2**64
