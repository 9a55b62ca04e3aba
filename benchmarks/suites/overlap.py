"""Whether workers, the trainer and the other ranks run side by side."""

import os
import statistics
import tempfile
import time
from functools import partial
from typing import Any

import torch
import torch.distributed as dist

import pybridge

from .. import jvm
from ..harness import Report, Target, interleave

_SPINS = 3_000_000  # A few milliseconds.
_STEP_SECONDS = 0.01


def run(rounds: int) -> Report:
    jvm.start()
    report = Report()
    _workers_and_prefetch(report, rounds)
    with tempfile.TemporaryDirectory() as folder:
        results = torch.multiprocessing.get_context("spawn").SimpleQueue()
        torch.multiprocessing.spawn(_rank, (f"file://{folder}/store", rounds, results), nprocs=2)
    times = report.add_times("a 10 ms step on two ranks", results.get())
    cost = 100 * (times["vote"] - times["no vote"]) / _STEP_SECONDS
    report.targets.append(Target("the vote: percent of a 10 ms step", cost, None, 2))
    cost = 100 * (times["sending"] - times["no vote"]) / _STEP_SECONDS
    report.targets.append(Target("sending a batch: percent of a 10 ms step", cost, None, 20))
    return report


def _epoch(loader: pybridge.Loader, step_seconds: float = 0) -> float:
    """Seconds a batch, with a step that keeps its core and the GIL busy."""
    count, start = 0, time.perf_counter()
    for batch in loader:
        with batch:
            end = time.perf_counter() + step_seconds
            while time.perf_counter() < end:
                pass
        count += 1
    return (time.perf_counter() - start) / count


def _workers_and_prefetch(report: Report, rounds: int) -> None:
    def loader(count: int, **settings: Any) -> pybridge.Loader:
        return pybridge.Loader("Synthetic", [count, 1, 512, True, _SPINS], **settings)

    one, two, unprefetched = loader(100), loader(100, workers=2), loader(100, prefetch=0)
    ways = {"one worker": partial(_epoch, one), "two workers": partial(_epoch, two)}
    times = report.add_times("a CPU-bound source", interleave(ways, rounds))
    fill = times["one worker"]
    report.targets.append(Target("two workers: times one", fill / times["two workers"], 1.8))

    ways = {"prefetch": partial(_epoch, one, fill), "none": partial(_epoch, unprefetched, fill)}
    times = report.add_times("a step as long as the fill", interleave(ways, rounds))
    report.targets.append(Target("prefetch: times none", times["none"] / times["prefetch"], 1.8))

    with loader(400) as long:
        elapsed = 400 * _epoch(long, 2 * fill)
        share = 100 * long.stats().wait_seconds / elapsed
    report.targets.append(Target("a step twice the fill: percent waited", share, None, 1))


def _rank(rank: int, store: str, rounds: int, results: Any) -> None:
    os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
    dist.init_process_group("gloo", store, rank=rank, world_size=2)
    jvm.start()
    gradient = torch.zeros(1)

    def epoch(loader: pybridge.Loader) -> float:
        """The step waits, as for a GPU, and ends in an all-reduce, as DDP's does."""
        steps, last = [], time.perf_counter()
        for batch in loader:
            with batch:
                time.sleep(_STEP_SECONDS)
                dist.all_reduce(gradient)
            steps.append(-last + (last := time.perf_counter()))
        return statistics.median(steps)

    ways = {
        way: partial(epoch, pybridge.Loader("Synthetic", [160, 1, 512, True, 0], even=even))
        for way, even in (("vote", True), ("no vote", False))
    }
    ways["sending"] = partial(epoch, pybridge.Loader("Synthetic::onFirstShard", [160, 1, 512]))
    times = interleave(ways, rounds)
    if rank == 0:
        results.put(times)
    dist.destroy_process_group()
