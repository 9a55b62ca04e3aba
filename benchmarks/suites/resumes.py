"""How long a late resume takes, and how large a state is on a large cluster.

One process plays each rank in turn. The files are in the page cache.
"""

import pickle
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch

from pybridge import Loader, sources

from ..harness import HERE, Report, Target, interleave
from ..tables import CLICKS
from .parquet import BATCH

DOCUMENTS = HERE / "java" / "Documents.java"
RANKS, WORKERS, FILES, FILE_ROWS = 64, 8, 10_000, 1000

#: Makes a loader from its ``rank`` and ``world_size``.
Maker = Callable[..., Loader]


def run(rounds: int) -> Report:
    torch.set_num_threads(1)
    report = Report()
    with tempfile.TemporaryDirectory() as folder:
        files = CLICKS.write_parquet(Path(folder), 3 * CLICKS.rows)
        source = sources.parquet(files)
        make = partial(Loader, source, batch_size=BATCH, shuffle=True, fields=CLICKS.fields)
        late_resume(report, "Parquet", make, 3 * CLICKS.rows // BATCH, rounds)

    source = documents(200, 5000).map(f"{DOCUMENTS}::tokenise")
    make = partial(Loader, source, batch_size=250, shuffle=True, shuffle_buffer=20_000, even=False)
    late_resume(report, "splits=", make, 200 * 5000 // 250, rounds)
    large_cluster(report)
    return report


def large_cluster(report: Report) -> None:
    settings = {"batch_size": 32, "shuffle": True, "shuffle_buffer": 1024, "workers": WORKERS}
    with tempfile.TemporaryDirectory() as folder:
        pq.write_table(pa.table({"id": np.arange(FILE_ROWS)}), Path(folder, "0.parquet"))
        for number in range(1, FILES):
            Path(folder, f"{number}.parquet").hardlink_to(Path(folder, "0.parquet"))
        make = partial(Loader, sources.parquet(folder), **settings)
        state_sizes(report, "Parquet", make, counted=True)
    make = partial(Loader, documents(FILES, FILE_ROWS), even=False, **settings)
    state_sizes(report, "splits=", make, counted=False)


def documents(splits: int, rows: int) -> sources.Source:
    return sources.java(f"{DOCUMENTS}::read", [rows], splits=list(map(str, range(splits))))


def state_after(loader: Loader, state: Any, steps: int) -> Any:
    if state is not None:
        loader.load_state_dict(state)
    if sum(1 for _ in islice(loader, steps)) < steps:
        raise AssertionError("The epoch ended too soon.")
    return loader.state_dict()


def late_resume(report: Report, name: str, make: Maker, batches: int, rounds: int) -> None:
    """Two ranks stop at 90% of their ``batches``. An epoch's first batch waits for one window."""
    work = f"Resume, {name}"
    with make(rank=0, world_size=2) as first, make(rank=1, world_size=2) as second:
        states = [state_after(loader, None, batches // 2 * 9 // 10) for loader in (first, second)]
    ways = {
        "one window": partial(first_batch, make, None, 2),
        "at 90%, the same ranks": partial(first_batch, make, states[0], 2),
        "at 90%, other ranks": partial(first_batch, make, states, 3),
    }
    medians = report.add_times(work, interleave(ways, rounds))
    window = medians.pop("one window")
    for way, seconds in medians.items():
        report.targets.append(Target(f"{work} {way}: in windows", seconds / window, at_most=1.5))


def first_batch(make: Maker, state: Any, ranks: int) -> float:
    with make(rank=0, world_size=ranks) as loader:
        start = time.perf_counter()
        if state is not None:
            loader.load_state_dict(state)
        next(iter(loader))
        return time.perf_counter() - start


def state_sizes(report: Report, name: str, make: Maker, counted: bool) -> None:
    """Each resume changes the number of ranks."""
    work = f"State, {name}"
    states, sizes = None, {}
    with ExitStack() as stack:
        # A loader of so many splits takes longer to make than to resume.
        loader = cache(lambda rank, ranks: stack.enter_context(make(rank=rank, world_size=ranks)))
        for resumes in range(11):
            ranks = RANKS * 3 // 4 if resumes % 2 else RANKS
            # Counted rows give every rank the same state, so one rank stands for all.
            playing = range(1 if counted else ranks)
            saved = states[0] if states and counted else states
            states = [state_after(loader(rank, ranks), saved, 5 * WORKERS) for rank in playing]
            # Pickled one by one, so that they share nothing.
            each = [len(pickle.dumps(state)) for state in states] * (ranks // len(states))
            sizes[resumes] = {"one rank's": max(each), "all ranks'": sum(each)}
    for whose, late in sizes[10].items():
        report.targets += [
            Target(f"{work}: {whose} after ten resumes, in kB", late / 1000, at_most=1000),
            Target(f"{work}: and over that after two", late / sizes[2][whose], at_most=1.05),
        ]
