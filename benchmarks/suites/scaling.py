"""More work, workers and kept tensors, a long run on a small heap, and how promptly it all ends."""

import subprocess
import sys
import time
from functools import partial

import psutil

import pybridge

from .. import jvm
from ..harness import HERE, Report, Target, interleave

_TENFOLD = {
    "batches": ((10_000, 1, 512), (100_000, 1, 512)),
    "fields": ((1000, 20, 512), (1000, 200, 512)),
    # Both are beyond the processor's caches, whose edge is no property of pybridge.
    "bytes": ((30, 1, 10_000_000), (30, 1, 100_000_000)),
}
_STOPPING = """
import os, signal, threading, time, pybridge
from benchmarks import jvm
jvm.start()
signal.signal(signal.SIGINT, signal.default_int_handler)
def press():
    global pressed
    pressed = time.monotonic()
    os.kill(os.getpid(), signal.SIGINT)
batches = iter(pybridge.Loader("Synthetic", [1, 1, 1, True, 1 << 60], timeout=1))
try:
    threading.Timer(0.7, press).start()
    next(batches)
except KeyboardInterrupt:
    print(time.monotonic() - pressed, time.monotonic())
"""
_KEEPING = """
import gc, numpy, psutil, torch, pybridge
from benchmarks import jvm
# The heap is resident from the start, so that its garbage is not counted. What stays in it is.
jvm.start(["-Xms256m", "-Xmx256m", "-XX:+AlwaysPreTouch"])
from jpype import JClass
runtime, count, kept = JClass("java.lang.Runtime").getRuntime(), 200_000, []
def used():
    gc.collect(), runtime.gc()
    return psutil.Process().memory_info().rss + runtime.totalMemory() - runtime.freeMemory()
with pybridge.Loader("Synthetic", [count, 1, 32, True, 0]) as loader:
    sum(1 for _ in loader)
    plain = (torch.from_numpy(numpy.zeros(32, "f4")) for _ in range(count))
    for tensors in (batch["x0"] for batch in loader), plain:
        before = used()
        kept.append(list(tensors))
        print((used() - before) / count)
"""


def run(rounds: int) -> Report:
    jvm.start(["-Xmx64m"])
    report = Report()
    _memory(report)
    for what, sizes in _TENFOLD.items():
        ways = {
            way: partial(_epoch, pybridge.Loader("Synthetic", [*size, True, 0]))
            for way, size in zip(("once", "tenfold"), sizes, strict=True)
        }
        times = report.add_times(f"an epoch, by {what}", interleave(ways, rounds))
        ratio = times["tenfold"] / times["once"]
        report.targets.append(Target(f"ten times the {what}: times the time", ratio, None, 11))
    del ways
    _crowding(report, 3 * rounds)
    _keeping(report)
    _stopping(report)
    return report


def _epoch(loader: pybridge.Loader) -> float:
    start = time.perf_counter()
    for batch in loader:
        batch.close()
    return time.perf_counter() - start


def _memory(report: Report) -> None:
    process, resident, limit = psutil.Process(), [], 200_000_000
    with pybridge.Loader("Synthetic", [5000, 1, 10_000_000, True, 0], memory_limit=limit) as loader:
        for batch in loader:
            with batch:
                # The first batches are held up, so that the pool reaches its full size.
                time.sleep(0.1 if len(resident) < 5 else 0)
                resident.append(process.memory_info().rss)
    growth = (max(resident[500:]) - max(resident[:500])) / 1e6
    report.targets.append(
        Target("5,000 batches of 40 MB: MB grown after warm-up", growth, None, 20)
    )
    with pybridge.Loader(
        "Synthetic", [500, 4, 2_500_000, True, 0], memory_limit=limit, workers=8, prefetch=50
    ) as loader:
        _epoch(loader)
    peak = pybridge.memory_stats().peak / (limit + 40_000_000)
    report.targets.append(Target("eight workers: peak over limit plus one batch", peak, None, 1))


def _crowding(report: Report, rounds: int) -> None:
    """Batches of 1 MB under a limit that holds four."""

    def cpu_a_batch(loader: pybridge.Loader) -> float:
        start = time.process_time()
        _epoch(loader)
        return (time.process_time() - start) / count

    count = 5120
    make = partial(pybridge.Loader, "Synthetic", [count, 1, 1 << 18, True, 0], memory_limit="4MiB")
    with make(workers=8) as few, make(workers=256) as many:
        ways = {"8 workers": partial(cpu_a_batch, few), "256 workers": partial(cpu_a_batch, many)}
        least, most = report.add_times("CPU under a tight limit", interleave(ways, rounds)).values()
    report.targets.append(Target("256 workers: times the CPU of 8", most / least, None, 2))


def _figures_of(program: str) -> list[float]:
    command = [sys.executable, "-c", program]
    output = subprocess.run(command, cwd=HERE.parent, check=True, capture_output=True).stdout
    return list(map(float, output.split()))


def _keeping(report: Report) -> None:
    own, plain = _figures_of(_KEEPING)
    name = f"a kept tensor of 32 floats, {own:.0f} bytes: times one from NumPy"
    report.targets.append(Target(name, own / plain, None, 1.5))


def _stopping(report: Report) -> None:
    """With a worker that never returns and ignores interrupts."""
    interrupt, leaving = _figures_of(_STOPPING)
    report.targets.append(Target("exit: seconds", time.monotonic() - leaving, None, 2))
    report.targets.append(Target("Ctrl-C: seconds", interrupt, None, 1))
