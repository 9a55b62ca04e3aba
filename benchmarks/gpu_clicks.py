"""Shuffled epochs of the clicks table, from Parquet to a GPU. The files are in the page cache."""

import itertools
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import torch

from pybridge import Loader, sources

from .harness import Report, Target, interleave
from .tables import CLICKS, FLOATS, LONGS

BATCH = 4096
WORKERS = (1, 4, 8, 14)
#: Links to one file. Each of 14 workers then has four shuffle windows in an epoch.
FILES, FILE_ROWS = 28, 1_000_000
MODEL_WORKERS = 4
EMBEDDINGS, WIDTH = 100_000, 16

Tensors = Mapping[str, torch.Tensor]
Step = Callable[[Tensors], object]


def run(report: Report, rounds: int) -> list[Target]:
    with tempfile.TemporaryDirectory() as folder:
        (first,) = CLICKS.write_parquet(Path(folder), FILE_ROWS, files=1)
        files = [first, *(first.with_name(f"part-{k}.parquet") for k in range(1, FILES))]
        for link in files[1:]:
            link.hardlink_to(first)
        expected = checksum(with_pyarrow([first], 1)) * FILES % 2**64
        times = {count: compare(report, files, count, expected, rounds) for count in WORKERS}
        fed = share_fed(report, files, rounds)
    most = WORKERS[-1]
    return [
        *(
            Target(f"clicks, {count} worker(s): times pyarrow on as many threads", peer / own, 1)
            for count, (own, peer) in times.items()
        ),
        Target(f"clicks, {most} workers: times one worker", times[1][0] / times[most][0], 9),
        Target(f"clicks, {MODEL_WORKERS} workers: a click model's share of its limit", fed, 0.95),
    ]


def loader_of(files: list[Path], workers: int) -> Loader:
    settings = {"batch_size": BATCH, "shuffle": True, "fields": CLICKS.fields}
    return Loader(sources.parquet(files), workers=workers, device="cuda", **settings)


def compare(
    report: Report, files: list[Path], workers: int, expected: int, rounds: int
) -> list[float]:
    """The seconds for an epoch with pybridge, and with pyarrow."""
    with loader_of(files, workers) as loader:
        ways = {"pybridge": loader.__iter__, "pyarrow": partial(with_pyarrow, files, workers)}
        # This is the round of warm-up too.
        for name, way in ways.items():
            if checksum(way()) != expected:
                raise AssertionError(f"{name} gave wrong rows on {workers} worker(s).")
        epochs = {name: partial(timed, way) for name, way in ways.items()}
        seconds = interleave(epochs, rounds, warm_up=False)
    return list(report.add_times(f"clicks, {workers} worker(s)", seconds).values())


def with_pyarrow(files: list[Path], threads: int) -> Iterator[Tensors]:
    """Threads decode row groups into pinned memory, and the GPU stacks and shuffles each."""
    footers = {file: pq.read_metadata(file) for file in files}
    groups = [(file, group) for file in files for group in range(footers[file].num_row_groups)]

    def read(file: Path, group: int) -> Tensors:
        with pq.ParquetFile(file, metadata=footers[file]) as parquet:
            rows = parquet.read_row_group(group, use_threads=False)
        fields = {}
        for name, columns, dtype in ("dense", FLOATS, torch.float32), ("sparse", LONGS, torch.long):
            fields[name] = torch.empty(len(columns), len(rows), dtype=dtype, pin_memory=True)
            for target, column in zip(fields[name].numpy(), columns, strict=True):
                np.copyto(target, rows[column].to_numpy())
        return fields

    with ThreadPoolExecutor(threads) as pool:
        reads = (pool.submit(read, *groups[k]) for k in torch.randperm(len(groups)).tolist())
        ahead = deque(itertools.islice(reads, 2 * threads))
        while ahead:
            host = ahead.popleft().result()
            ahead.extend(itertools.islice(reads, 1))
            order = torch.randperm(host["dense"].shape[1], device="cuda")
            fields = (part.to("cuda", non_blocking=True).T[order] for part in host.values())
            for parts in zip(*(field.contiguous().split(BATCH) for field in fields), strict=True):
                yield dict(zip(host, parts, strict=True))


def share_fed(report: Report, files: list[Path], rounds: int) -> float:
    """The time for an epoch's steps on one batch that is on the GPU already, over the real time."""
    step = click_model()
    with loader_of(files[: 2 * MODEL_WORKERS], MODEL_WORKERS) as loader:
        resident = partial(itertools.repeat, next(iter(loader)), len(loader))
        ways = {"limit": resident, "pybridge": loader.__iter__}
        seconds = interleave({name: partial(timed, ways[name], step) for name in ways}, rounds)
    limit, own = report.add_times("clicks, training", seconds).values()
    return limit / own


def click_model() -> Step:
    """An embedding for each category, and three layers over those and the floats."""
    table = torch.nn.Embedding(EMBEDDINGS, WIDTH, device="cuda")
    sizes = itertools.pairwise([len(FLOATS) + WIDTH * len(LONGS), 512, 256, 1])
    layers = [part for size in sizes for part in (torch.nn.Linear(*size), torch.nn.ReLU())]
    top = torch.nn.Sequential(*layers[:-1]).cuda()
    optimizer = torch.optim.Adam([*table.parameters(), *top.parameters()], fused=True)

    def step(batch: Tensors) -> None:
        dense, ids = batch["dense"], batch["sparse"] % EMBEDDINGS
        scores = top(torch.cat([dense, table(ids).flatten(1)], 1))
        clicked = (dense[:, :1] > 1).float()
        optimizer.zero_grad()
        torch.nn.functional.binary_cross_entropy_with_logits(scores, clicked).backward()
        optimizer.step()

    return step


def timed(batches: Callable[[], Iterable[Tensors]], step: Step = id) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for batch in batches():
        step(batch)
    torch.cuda.synchronize()
    return time.perf_counter() - start


def checksum(batches: Iterable[Tensors]) -> int:
    """Of all rows in any order. It changes if a value moves to another column or row."""
    weights = torch.arange(1, 2 * (len(FLOATS) + 2 * len(LONGS)), 2, device="cuda")
    total = torch.zeros((), dtype=torch.long, device="cuda")
    for batch in batches:
        bits = torch.cat([tensor.view(torch.int32) for tensor in batch.values()], 1)
        total += (bits * weights).sum(1).square().sum()
    return int(total) % 2**64
