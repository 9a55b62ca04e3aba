"""pybridge beside every peer, on one work."""

import os
import re
import statistics
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import torch
from jpype import JClass

from .. import jvm
from ..harness import Report, Target, interleave, paired
from .contenders import CONTENDERS, OVERWRITES, RECIPE, Batches
from .works import WORKS, Work

#: Java filling two buffers in turn: whatever fills a batch while another is read needs two.
LIMIT = "Java alone (the limit)"
_OWN = "pybridge"

_ROUND_SECONDS = 0.25
_SLOW_SECONDS = 1.5
#: pybridge, the recipe and the limit may be close, so they get this many times the rounds.
_CLOSE_ROUNDS = 5
_AGAINST_RECIPE = {"40 MB": 8.0, "1 MB, x.sum()": 1.5, "2 KB": 2.0, "100 fields": 7.4}


class Entrant:
    """One contender: checked, warmed up, and then timed for about the same time in each round."""

    def __init__(self, work: Work, way: str, stack: ExitStack) -> None:
        self._work, self._way, self._step = work, way, work.make_step()
        children = set(psutil.Process().children())
        resident = _reset_peak()
        self._batches: Batches = stack.enter_context(CONTENDERS[way](work))
        self.count, each = _calibrate(self._seconds)
        self._slow, self._turns = each > _SLOW_SECONDS, 0
        self.peak = _status("VmHWM") - resident
        self.peak += sum(
            child.memory_full_info().uss for child in set(psutil.Process().children()) - children
        )

    def seconds_a_batch(self) -> float | None:
        """One that takes seconds for a batch sits out all but two of the measured rounds."""
        self._turns += 1
        if self._slow and self._turns not in (2, 3):
            return None
        return self._seconds(self.count) / self.count

    def check(self) -> None:
        """Compares every byte of a few batches, on the warmed-up path."""
        count, seen = 1 if self._slow else 3, 0
        for index, tensors in enumerate(self._batches(count)):
            pairs = zip(tensors, self._work.with_numpy(index), strict=True)
            seen += all(got.dtype == want.dtype and torch.equal(got, want) for got, want in pairs)
        if seen != count:
            raise AssertionError(f"{self._way} delivered wrong values for {self._work}")

    def waits(self) -> list[float]:
        """In a pass of its own, since the clock would weigh on small batches."""
        waits, clock = [], time.perf_counter
        asked = clock()
        for tensors in self._batches(1 if self._slow else 2 * self.count):
            waits.append(clock() - asked)
            self._step(tensors)
            asked = clock()
        return waits

    def _seconds(self, count: int) -> float:
        step, start = self._step, time.perf_counter()
        for tensors in self._batches(count):
            step(tensors)
        return time.perf_counter() - start


def run(rounds: int, name: str) -> Report:
    work, report = WORKS[name], Report()
    # With a thread for each core, torch's idle threads would spin on the core that Java needs.
    torch.set_num_threads(max(1, (os.cpu_count() or 2) - 1))
    jvm.start()
    # WAYS="pybridge;JavaCPP recipe" shortens a run while tuning.
    ways = os.environ["WAYS"].split(";") if os.environ.get("WAYS") else CONTENDERS
    with ExitStack() as stack:
        entrants = {way: Entrant(work, way, stack) for way in ways}
        timed = {way: entrant.seconds_a_batch for way, entrant in entrants.items()}
        fills = _fills(work)
        close = {way: timed.pop(way) for way in (_OWN, RECIPE) if way in timed}
        times = interleave(close | fills, _CLOSE_ROUNDS * rounds)
        limit = min((times.pop(way) for way in fills), key=statistics.median)
        for way, seconds in interleave(timed, rounds).items():
            times[way] = list(filter(None, seconds))
        medians = report.add_times(name, times | {LIMIT: limit})
        for row in report.rows:
            if entrant := entrants.get(row["way"]):
                entrant.check()
                row["p99_wait_s"] = float(np.percentile(entrant.waits(), 99))
                row["peak_bytes"] = entrant.peak
    if RECIPE in times:
        least = _AGAINST_RECIPE.get(name, 1.0)
        report.targets.append(
            paired(f"{name}: times the recipe", times[RECIPE], times[_OWN], least)
        )
    if work.rows * work.columns >= 1 << 18 and work.step == "none":
        report.targets.append(paired(f"{name}: share of the limit", limit, times[_OWN], 0.9))
    if others := [medians[way] for way in timed if way != OVERWRITES]:
        ratio = min(others) / medians[_OWN]
        report.targets.append(Target(f"{name}: times the best other safe peer", ratio, 1))
    return report


def _fills(work: Work) -> dict[str, Callable[[], float]]:
    """The limit is the faster of two ways to fill; only one of them applies to some works."""
    java = JClass("Limit")(JClass("Work")(*work.java_args), 2)
    fills = {"buffers": java.throughBuffers, "tensors": java.throughTensors}
    fills.pop({"bfloat16": "buffers", "ragged": "tensors"}.get(work.mode), None)
    return {way: partial(_each, fill, _calibrate(fill)[0]) for way, fill in fills.items()}


def _each(seconds: Callable[[int], float], count: int) -> float:
    return float(seconds(count)) / count


def _calibrate(seconds: Callable[[int], float]) -> tuple[int, float]:
    """Returns a count that takes a round's time, and the seconds for each. It warms the JIT too."""
    count = 1
    if (took := seconds(count)) > 2 * _SLOW_SECONDS:
        return count, took
    while (took := seconds(count)) < _ROUND_SECONDS or (took := seconds(count)) < _ROUND_SECONDS:
        count *= 2
    return max(1, round(count * _ROUND_SECONDS / took)), took / count


def _status(key: str) -> int:
    found = re.search(rf"{key}:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(found[1]) * 1024 if found else 0


def _reset_peak() -> int:
    Path("/proc/self/clear_refs").write_text("5")
    return _status("VmRSS")
