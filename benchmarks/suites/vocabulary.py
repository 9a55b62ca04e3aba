"""What a vocabulary of a million words costs, on one worker and on many.

Java's heap is measured after a collection, in the middle of an epoch, beside a loader that hashes.
"""

import gc
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import jpype
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import pybridge
from pybridge import Field, Loader, sources

from ..harness import Report, Target, interleave

WORDS, WORKERS, BATCH = 1_000_000, 14, 4096
WORK = "A vocab of a million words"


def run(rounds: int) -> Report:
    report = Report()
    pybridge.start()
    words = [f"w{number:07x}" for number in range(WORDS)]
    ids = np.random.default_rng(0).permutation(WORDS)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "words.parquet")
        table = pa.table({"word": pa.array(words).take(ids)})
        pq.write_table(table, path, row_group_size=WORDS // WORKERS + 1, use_dictionary=False)
        one, many = (held_bytes(path, words, workers) for workers in (1, WORKERS))
        field, mapping = Field("word", vocab=words), {word: k for k, word in enumerate(words)}
        with loader_of(path, field, 1) as looked_up, loader_of(path, Field("word"), 1) as plain:
            if not np.array_equal(np.concatenate([batch["id"] for batch in looked_up]), ids):
                raise AssertionError("The vocabulary gave wrong ids.")
            ways: dict[str, Callable[[], Any]] = {
                "making the Field": partial(Field, "word", vocab=words),
                "an epoch of a million rows": lambda: [batch["id"] for batch in looked_up],
                "strings, and a Python dict": lambda: [
                    np.fromiter(map(mapping.__getitem__, batch["id"]), np.int64) for batch in plain
                ],
            }
            timed = {way: partial(cpu_seconds, work) for way, work in ways.items()}
            medians = report.add_times(f"{WORK}, CPU", interleave(timed, rounds))
    _, in_java, in_python = medians.values()
    report.targets += [
        Target(f"{WORK}: Java's heap, {WORKERS} workers over one", many / one, at_most=1.1),
        Target(f"{WORK}: one worker over a Python dict", in_python / in_java, at_least=1),
    ]
    return report


def loader_of(path: Path, field: Field, workers: int) -> Loader:
    return Loader(sources.parquet(path), batch_size=BATCH, workers=workers, fields={"id": field})


def held_bytes(path: Path, words: list[str], workers: int) -> int:
    # A last word of its own keeps this vocabulary apart from any that an earlier run has left.
    vocab = [*words, f"{workers} workers"]
    without = heap_in_epoch(path, Field("word", hash=WORDS), workers)
    return heap_in_epoch(path, Field("word", vocab=vocab), workers) - without


def heap_in_epoch(path: Path, field: Field, workers: int) -> int:
    runtime = jpype.JClass("java.lang.Runtime").getRuntime()
    with loader_of(path, field, workers) as loader:
        batches = iter(loader)
        for _ in range(2 * workers):
            next(batches)
        gc.collect()
        runtime.gc()
        return int(runtime.totalMemory() - runtime.freeMemory())


def cpu_seconds(work: Callable[[], Any]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start
