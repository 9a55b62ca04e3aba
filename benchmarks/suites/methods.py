"""What a map and a filter cost on the clicks table, against the same loader without them.

There is one worker, and the files are in the page cache.
"""

import statistics
import tempfile
import time
from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow.compute as pc
import pyarrow.parquet as pq
import torch

from pybridge import Loader, sources

from ..harness import HERE, Report, Target, interleave, paired
from ..tables import CLICKS

BATCH = 4096
METHODS = HERE / "java" / "ClickMethods.java"


def run(rounds: int) -> Report:
    torch.set_num_threads(1)
    report = Report()
    with tempfile.TemporaryDirectory() as folder:
        files = CLICKS.write_parquet(Path(folder, "parquet"))
        table = pq.read_table(files)
        positive = pc.sum(pc.greater(table["f0"], 0)).as_py()
        both = {"Parquet": sources.parquet(files), "Arrow": sources.frame(table, Path(folder, "a"))}
        del table
        for name, source in both.items():
            compare_map(report, name, source, rounds)
            for shuffle in False, True:
                compare_filter(report, name, source, shuffle, positive, rounds)
    return report


def compare_map(report: Report, name: str, source: sources.Source, rounds: int) -> None:
    ways = {
        "three columns": (source, ["f0", "f1", "c0"], CLICKS.rows),
        "mapped to two": (source.map(f"{METHODS}::map"), ["ratio", "bucket"], CLICKS.rows),
    }
    plain, mapped = measure(report, f"map, {name}", ways, False, rounds)
    added = statistics.median(b - a for a, b in zip(plain, mapped, strict=True))
    report.targets.append(
        Target(f"map, {name}: ns a row beyond reading", added / CLICKS.rows * 1e9, at_most=30)
    )


def compare_filter(
    report: Report, name: str, source: sources.Source, shuffle: bool, kept: int, rounds: int
) -> None:
    work = f"filter, {name}" + (", shuffled" if shuffle else "")
    ways = {
        "every row": (source, CLICKS.fields, CLICKS.rows),
        "half of them": (source.filter(f"{METHODS}::half"), CLICKS.fields, kept),
    }
    every, half = measure(report, work, ways, shuffle, rounds)
    report.targets.append(paired(f"{work}: every row's time over half's", every, half, 1))


def measure(
    report: Report,
    work: str,
    ways: Mapping[str, tuple[sources.Source, Any, int]],
    shuffle: bool,
    rounds: int,
) -> list[list[float]]:
    """Each way is a source, its fields and its rows. Returns the seconds of each one's epochs."""
    with ExitStack() as stack:
        epochs = {}
        for way, (source, fields, rows) in ways.items():
            loader = Loader(source, batch_size=BATCH, shuffle=shuffle, fields=fields)
            epochs[way] = partial(timed, stack.enter_context(loader), rows)
        seconds = interleave(epochs, 3 * rounds)
    report.add_times(work, seconds)
    return list(seconds.values())


def timed(loader: Loader, rows: int) -> float:
    start = time.perf_counter()
    given = sum(len(next(iter(batch.values()))) for batch in loader)
    seconds = time.perf_counter() - start
    if given != rows:
        raise AssertionError(f"An epoch has {given} rows, and should have {rows}.")
    return seconds
