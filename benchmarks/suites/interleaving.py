"""What reading a table at many places costs, and how well it mixes sorted data.

The files are in the page cache.
"""

import tempfile
import time
from collections.abc import Iterable
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch

import pybridge
from pybridge import Field, Loader, _machine, sources

from ..harness import Report, Target, interleave, paired, summary
from ..tables import CLICKS, TABLES, Table
from .parquet import BATCH, Tensors, timed

WAYS = {"interleave=1": 1, "default": None}

#: With interleave=1, each table needs over half of it.
TIGHT = 200 << 20

ROWS, WIDTH, LABELS = 600_000, 256, 10
COLUMNS = [f"x{k}" for k in range(WIDTH)]
DAYS = 30


def run(rounds: int) -> Report:
    torch.set_num_threads(1)
    report = Report()
    with tempfile.TemporaryDirectory() as folder:
        files = {table.name: table.write_parquet(Path(folder, table.name)) for table in TABLES}
        # This comes first, since the process has one peak.
        for table in TABLES:
            within_a_tight_limit(report, table, files[table.name])
        for table in TABLES:
            compare(report, table, files[table.name], rounds)
    for part in sorted_file, daily_files:
        with tempfile.TemporaryDirectory() as folder:
            part(report, Path(folder))
    return report


def loader_of(table: Table, paths: Any, **settings: Any) -> Loader:
    source = sources.parquet(paths)
    return Loader(source, batch_size=BATCH, shuffle=True, fields=table.fields, **settings)


def within_a_tight_limit(report: Report, table: Table, files: list[Path]) -> None:
    work = f"Interleaving, {table.name}, {TIGHT >> 20} MiB"
    seconds = {}
    for way, places in WAYS.items():
        with loader_of(table, files, interleave=places, memory_limit=TIGHT) as loader:
            seconds |= interleave({way: partial(timed, loader.__iter__)}, 1)
    report.add_times(work, seconds)
    peak = pybridge.memory_stats().peak
    report.targets.append(Target(f"{work}: peak memory over that", peak / TIGHT, at_most=1))


def compare(report: Report, table: Table, files: list[Path], rounds: int) -> None:
    work = f"Interleaving, {table.name}"
    with loader_of(table, files, interleave=1) as one, loader_of(table, files) as many:
        loaders = dict(zip(WAYS, (one, many), strict=True))
        ways = {way: partial(timed, loader.__iter__) for way, loader in loaders.items()}
        seconds = interleave(ways, 3 * rounds)
        for way, loader in loaders.items():
            peak = max(pybridge.memory_stats().in_use for _ in loader)
            report.rows.append(
                {"work": work, "way": way, **summary(seconds[way]), "peak_bytes": peak}
            )
    limit = _machine.default_memory_limit()
    report.targets += [
        paired(f"{work}: speed over that of interleave=1", *seconds.values(), at_least=0.87),
        Target(f"{work}: peak memory over the default limit", peak / limit, at_most=1),
    ]


def sorted_file(report: Report, folder: Path) -> None:
    random = np.random.default_rng(0)
    # So far apart that the best classifier gets about 72% right.
    centres = 0.133 * random.standard_normal((LABELS, WIDTH), np.float32)

    def examples(rows: int) -> tuple[np.ndarray, np.ndarray]:
        y = np.arange(rows) * LABELS // rows
        return centres[y] + random.standard_normal((rows, WIDTH), np.float32), y

    (x, y), held_out = examples(ROWS), examples(50_000)
    test = dict(zip("xy", map(torch.from_numpy, held_out), strict=True))

    def train(work: str, way: str, batches: Iterable[Tensors]) -> float:
        start = time.perf_counter()
        found = accuracy(batches, test)
        times = summary([time.perf_counter() - start])
        report.rows.append({"work": work, "way": way, **times, "accuracy": found})
        return found

    order = np.array_split(random.permutation(ROWS), ROWS // 256)
    whole = ({"x": torch.from_numpy(x[rows]), "y": torch.from_numpy(y[rows])} for rows in order)
    train("Sorted, in memory", "a whole shuffle", whole)

    columns = pa.table(dict(zip(COLUMNS, np.ascontiguousarray(x.T), strict=True)) | {"y": y})
    offsets = np.arange(0, x.size + 1, WIDTH, np.int32)
    lists = pa.table({"x": pa.ListArray.from_arrays(offsets, x.ravel()), "y": y})
    # A page ends at 1 MB or at max_rows_per_page, so the list's have 1 MB by default.
    for name, table, field, options in (
        ("columns", columns, Field(COLUMNS), {}),
        ("columns, 1 MB pages", columns, Field(COLUMNS), {"max_rows_per_page": ROWS}),
        ("a list", lists, Field("x", shape=(WIDTH,)), {}),
    ):
        work, path = f"Sorted, {name}", folder / "sorted.parquet"
        pq.write_table(table, path, **options)
        settings = {"batch_size": 256, "shuffle": True, "fields": {"x": field, "y": "y"}}
        with Loader(sources.parquet(path), interleave=1, **settings) as loader:
            train(work, "interleave=1", loader)
        for way, workers in ("1 worker", 1), ("4 workers", 4):
            with Loader(sources.parquet(path), workers=workers, **settings) as loader:
                found = train(work, way, loader)
            report.targets.append(Target(f"{work}: accuracy on {way}", found, at_least=0.7))
        path.unlink()


def accuracy(batches: Iterable[Tensors], test: Tensors) -> float:
    """Of a linear classifier, after one epoch of plain gradient descent."""
    model = torch.nn.Linear(WIDTH, LABELS)
    for parameter in model.parameters():
        torch.nn.init.zeros_(parameter)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for batch in batches:
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(batch["x"]), batch["y"]).backward()
        optimizer.step()
    return float((model(test["x"]).argmax(1) == test["y"]).float().mean())


def daily_files(report: Report, folder: Path) -> None:
    """Each day is a link to one file of clicks, in a single row group."""
    pq.write_table(CLICKS.whole(1_000_000), folder / "file")
    for day in range(DAYS):
        link = folder / "days" / f"day={day}" / "part.parquet"
        link.parent.mkdir(parents=True)
        link.hardlink_to(folder / "file")
    source, fields = sources.parquet(folder / "days"), CLICKS.fields | {"day": Field("day")}
    with Loader(source, batch_size=256, shuffle=True, fields=fields) as loader:
        fewest = min(len(batch["day"].unique()) for batch in islice(loader, 8000))
    report.targets.append(Target(f"{DAYS} daily files: fewest days in a batch", fewest, at_least=8))
