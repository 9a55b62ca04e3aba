"""Ten times the work, a long run on a small heap, and how promptly a process lets go."""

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


def _stopping(report: Report) -> None:
    """With a worker that never returns and ignores interrupts."""
    command = [sys.executable, "-c", _STOPPING]
    output = subprocess.run(command, cwd=HERE.parent, check=True, capture_output=True).stdout
    interrupt, leaving = map(float, output.split())
    report.targets.append(Target("exit: seconds", time.monotonic() - leaving, None, 2))
    report.targets.append(Target("Ctrl-C: seconds", interrupt, None, 1))
