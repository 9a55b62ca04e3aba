"""Text categories from Parquet to shuffled batches of ids, against polars on one thread.

Each contender hashes in its own way, so their ids differ. They are checked to put the rows that
have one word into one bucket. The file is in the page cache.
"""

import os
import tempfile
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch

from pybridge import Field, Loader, sources

from ..harness import Report, interleave, paired
from ..tables import FLOATS, Table
from .parquet import BATCH, ONE, Tensors, batches_of, timed

WORDS = [f"c{k}" for k in range(26)]
BUCKETS = 1_000_000
POLARS = "polars, 1 thread"


def _categories(rows: int, random: np.random.Generator) -> pa.Table:
    """Words of 8 characters, from 10 to 100,000 distinct ones in a column."""
    columns = {name: random.standard_normal(rows, np.float32) for name in FLOATS}
    for k, name in enumerate(WORDS):
        count = 10 ** (1 + k % 5)
        words = pa.array(f"{number:08x}" for number in random.integers(0, 1 << 32, count))
        columns[name] = words.take(random.integers(0, count, rows))
    return pa.table(columns)


FIELDS = {"dense": Field(FLOATS), "sparse": Field(WORDS, hash=BUCKETS)}
CATEGORIES = Table("categories", 1_000_000, 125_000, _categories, FIELDS)


def run(rounds: int) -> Report:
    os.environ["POLARS_MAX_THREADS"] = "1"
    torch.set_num_threads(1)
    report = Report()
    work = "Parquet, text categories"
    with tempfile.TemporaryDirectory() as folder:
        [file] = CATEGORIES.write_parquet(Path(folder), files=1)
        source = sources.parquet(file)
        with Loader(source, batch_size=BATCH, shuffle=True, fields=FIELDS) as loader:
            ways = {ONE: loader.__iter__, POLARS: lambda: batches_of(with_polars(file))}
            for way in ways.values():
                check(way(), file)
            seconds = interleave(
                {name: partial(timed, way) for name, way in ways.items()}, 5 * rounds
            )
    report.add_times(work, seconds)
    name = f"{work}: one worker over polars"
    report.targets.append(paired(name, seconds[POLARS], seconds[ONE], at_least=1.2))
    return report


def with_polars(file: Path) -> Iterator[Tensors]:
    """Hashes one row group at a time, and shuffles within it."""
    import polars as pl  # It reads its number of threads as it is imported.

    if pl.thread_pool_size() != 1:
        raise AssertionError("polars was imported before its threads were limited.")
    query = pl.scan_parquet(file)
    for group in torch.randperm(CATEGORIES.rows // CATEGORIES.group_rows).tolist():
        rows = query.slice(group * CATEGORIES.group_rows, CATEGORIES.group_rows)
        ids = (pl.col(WORDS).hash() % BUCKETS).reinterpret(signed=True)
        frame = rows.with_columns(ids).collect()
        order = torch.randperm(len(frame))
        yield {
            name: torch.from_numpy(frame.select(columns).to_numpy(order="c")).index_select(0, order)
            for name, columns in (("dense", FLOATS), ("sparse", WORDS))
        }


def check(batches: Iterable[Tensors], file: Path) -> None:
    """Finds each row of the file by its first two floats, and compares its ids with its words."""
    pairs = [
        (batch["dense"][:, :2].numpy().copy(), batch["sparse"].numpy().copy()) for batch in batches
    ]
    floats, ids = (np.concatenate(parts) for parts in zip(*pairs, strict=True))
    keys = floats.view(np.int64)[:, 0]
    first = pq.read_table(file, columns=FLOATS[:2]).columns
    stored = np.stack([column.to_numpy() for column in first], axis=1).view(np.int64)[:, 0]
    ours, theirs = np.argsort(keys), np.argsort(stored)
    if not np.array_equal(keys[ours], stored[theirs]):
        raise AssertionError("An epoch does not have the file's rows.")
    for k, name in enumerate(WORDS):
        words = pq.read_table(file, columns=[name])[name].combine_chunks().dictionary_encode()
        codes, found = words.indices.to_numpy()[theirs], ids[ours, k]
        buckets = np.empty(len(words.dictionary), np.int64)
        buckets[codes] = found
        if (buckets[codes] != found).any() or len(np.unique(buckets)) < 0.9 * len(buckets):
            raise AssertionError(f"The ids of {name} do not follow from its words.")
