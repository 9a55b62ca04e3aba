"""From a cached DataFrame to three shuffled epochs of stacked batches, in local mode on two cores.

The peers shuffle only within what they hold at a time, and pybridge shuffles the whole table.
Petastorm is left out: its release 0.13.1 imports ``pyarrow.filesystem``, which pyarrow 27 lacks.
SPARK_BENCH_FRACTION=0.1 runs on a tenth of the rows.
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import torch
from pyspark import cloudpickle
from pyspark.ml.torch.data import _SparkPartitionTorchDataset
from pyspark.sql import DataFrame, SparkSession
from torch.utils.data import DataLoader

from pybridge import Loader, sources

from ..harness import Report, Target
from ..tables import TABLES, Table

BATCH = 4096
EPOCHS = 3
CORES = 2
#: Spark's own loader takes half a minute for an epoch of clicks, so it reads this share of one.
SAMPLE = 0.05

#: For each field, the columns to stack, or the name of a list column.
Layout = dict[str, str | tuple[str, ...]]
Tensors = dict[str, torch.Tensor]
#: The seconds of a contender's steps: what it does once, if anything, and then each epoch.
Steps = list[float]


def stack(rows: pa.RecordBatch | pa.Table, layout: Layout) -> Tensors:
    def field(columns: str | tuple[str, ...]) -> np.ndarray:
        if isinstance(columns, str):
            return pc.list_flatten(rows[columns]).to_numpy().reshape(len(rows), -1)
        return np.stack([rows[name].to_numpy() for name in columns], axis=1)

    return {name: torch.from_numpy(field(columns)) for name, columns in layout.items()}


def shuffled(tensors: Tensors) -> Iterator[Tensors]:
    for indices in torch.randperm(len(next(iter(tensors.values())))).split(BATCH):
        yield {name: tensor.index_select(0, indices) for name, tensor in tensors.items()}


def count(batches: Iterable[Tensors]) -> int:
    return sum(len(next(iter(batch.values()))) for batch in batches)


def layout_of(table: Table) -> Layout:
    return {name: field.columns for name, field in table.fields.items()}


# Each contender yields once after each of its steps: for an epoch, the rows that it had.


def with_pybridge(df: DataFrame, table: Table, folder: Path) -> Iterator[int | None]:
    source = sources.spark(df, folder / "out", fields=table.fields)
    yield None
    with Loader(source, batch_size=BATCH, shuffle=True, workers=CORES) as loader:
        for _ in range(EPOCHS):
            yield count(loader)


def with_parquet(df: DataFrame, table: Table, folder: Path) -> Iterator[int | None]:
    df.write.parquet(str(folder / "out"))
    yield None
    files = [pq.ParquetFile(path) for path in folder.glob("out/*.parquet")]
    groups = [(file, k) for file in files for k in range(file.num_row_groups)]
    for _ in range(EPOCHS):
        order = (groups[i] for i in np.random.permutation(len(groups)))
        parts = (stack(file.read_row_group(k), layout_of(table)) for file, k in order)
        yield sum(count(shuffled(part)) for part in parts)


def with_map_in_arrow(df: DataFrame, table: Table, folder: Path) -> Iterator[int | None]:
    layout = layout_of(table)

    def train(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        torch.set_num_threads(1)
        rows = sum(count(shuffled(stack(batch, layout))) for batch in batches)
        yield pa.record_batch({"rows": [rows]})

    for _ in range(EPOCHS):
        yield sum(row.rows for row in df.mapInArrow(train, "rows long").collect())


def with_to_arrow(df: DataFrame, table: Table, folder: Path) -> Iterator[int | None]:
    tensors = stack(df.toArrow(), layout_of(table))
    yield None
    for _ in range(EPOCHS):
        yield count(shuffled(tensors))


OURS, PARQUET, MAPPED = "sources.spark", "Parquet and pyarrow", "mapInArrow"
CONTENDERS = {
    OURS: with_pybridge,
    PARQUET: with_parquet,
    MAPPED: with_map_in_arrow,
    "toArrow, all in memory": with_to_arrow,
}


def timed(
    way: Callable[[DataFrame, Table, Path], Iterator[int | None]],
    df: DataFrame,
    table: Table,
    rows: int,
) -> Steps:
    steps = []
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        for found in way(df, table, Path(folder)):
            steps.append(time.perf_counter() - start)
            assert found in (None, rows), f"{way.__name__} gave {found} rows of {rows}"
            start = time.perf_counter()
    return steps


def spark_loader_epoch(df: DataFrame, rows: int, folder: Path) -> float:
    """The seconds for that many rows, from a file like the one that TorchDistributor leaves it."""
    sample, path = df.limit(int(rows * SAMPLE)).toArrow(), str(folder / "data.arrow")
    with pa.ipc.new_stream(path, sample.schema) as writer:
        writer.write_table(sample, max_chunksize=10_000)
    loader = DataLoader(_SparkPartitionTorchDataset(path, df.schema, len(sample)), BATCH)
    start = time.perf_counter()
    assert sum(len(batch[0]) for batch in loader) == len(sample)
    return (time.perf_counter() - start) * rows / len(sample)


def cached(spark: SparkSession, table: Table, rows: int, folder: Path) -> tuple[DataFrame, int]:
    table.write_parquet(folder, rows, files=CORES)
    df = spark.read.parquet(str(folder)).cache()
    return df, df.count()


def measure(spark: SparkSession, table: Table, rounds: int, folder: Path, report: Report) -> None:
    wanted = int(table.rows * float(os.environ.get("SPARK_BENCH_FRACTION", 1)))
    small, few = cached(spark, table, wanted // 10, folder / "tenth")
    df, rows = cached(spark, table, wanted, folder / "whole")
    # A warm-up on the whole table would double the suite's time.
    for way in CONTENDERS.values():
        timed(way, small, table, few)
    timed(with_pybridge, df, table, rows)
    steps: dict[str, list[Steps]] = {name: [] for name in CONTENDERS}
    tenth, own_loader = [], []
    for _ in range(rounds):
        for name, way in CONTENDERS.items():
            steps[name].append(timed(way, df, table, rows))
        tenth.append(sum(timed(with_pybridge, small, table, few)))
        own_loader.append(spark_loader_epoch(df, rows, folder))
    spark.catalog.clearCache()

    add = partial(add_times, report, f"{rows:,} {table.name} rows")
    writes = add("written", {name: [run[0] for run in steps[name]] for name in (OURS, PARQUET)})
    later = {name: [s for run in runs for s in run[1 - EPOCHS :]] for name, runs in steps.items()}
    epochs = add("later epoch", later | {"Spark's torch loader": own_loader})
    totals = add("3 epochs", {name: list(map(sum, runs)) for name, runs in steps.items()})
    add("3 epochs of a tenth", {OURS: tenth})
    ratios = {
        "writing, over Parquet": (writes[PARQUET] / writes[OURS], 5),
        "writing, over a pass of mapInArrow": (epochs[MAPPED] / writes[OURS], 2),
        "3 epochs, over the best peer that streams": (
            min(totals[PARQUET], totals[MAPPED]) / totals[OURS],
            4,
        ),
        "a later epoch, over Spark's loader": (epochs["Spark's torch loader"] / epochs[OURS], 10),
    }
    for name, (ratio, least) in ratios.items():
        report.targets.append(Target(f"Spark, {table.name}: {name}", ratio, at_least=least))
    growth = totals[OURS] / median(tenth)
    report.targets.append(Target(f"Spark, {table.name}: ten times the rows", growth, at_most=11))


def add_times(
    report: Report, rows: str, work: str, seconds: dict[str, list[float]]
) -> dict[str, float]:
    return report.add_times(f"{rows}, {work}", seconds)


def run(rounds: int) -> Report:
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    settings = {
        "spark.driver.memory": "4g",
        "spark.driver.maxResultSize": "0",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    report = Report()
    with SparkSession.builder.master(f"local[{CORES}]").config(map=settings).getOrCreate() as spark:
        spark.sparkContext.setLogLevel("ERROR")
        for table in TABLES:
            with tempfile.TemporaryDirectory() as folder:
                measure(spark, table, min(rounds, 3), Path(folder), report)
    return report
