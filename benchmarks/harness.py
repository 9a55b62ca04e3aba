"""What the benchmark's suites share.

A suite is a module with ``run(rounds) -> Report``. Each runs in a process of its own.
"""

import math
import statistics
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

HERE = Path(__file__).resolve().parent
DEPS = HERE.parent / "build" / "deps"


@dataclass
class Target:
    """A figure from one run, and the bound that it should keep."""

    name: str
    value: float
    at_least: float | None = None
    at_most: float | None = None
    #: A 95% confidence interval of the value, if it was measured in paired rounds.
    interval: tuple[float, float] | None = None

    @property
    def met(self) -> bool:
        high_enough = self.at_least is None or self.value >= self.at_least
        return high_enough and (self.at_most is None or self.value <= self.at_most)


@dataclass
class Report:
    #: The measurements behind the targets, each a flat dict.
    rows: list[dict[str, Any]] = field(default_factory=list)
    targets: list[Target] = field(default_factory=list)

    def add_times(self, work: str, seconds: Mapping[str, list[float]]) -> dict[str, float]:
        """Adds a row for each contender, and returns their medians."""
        for way, times in seconds.items():
            self.rows.append({"work": work, "way": way, **summary(times)})
        return {way: statistics.median(times) for way, times in seconds.items()}


def interleave(
    contenders: Mapping[str, Callable[[], T]], rounds: int, warm_up: bool = True
) -> dict[str, list[T]]:
    """Runs each contender once a round, after a round of warm-up, and rotates who goes first."""
    names = list(contenders)
    results: dict[str, list[T]] = {name: [] for name in names}
    for turn in range(0 if warm_up else 1, rounds + 1):
        shift = turn % max(len(names), 1)
        for name in names[shift:] + names[:shift]:
            result = contenders[name]()
            if turn:
                results[name].append(result)
    return results


def paired(name: str, slow: list[float], fast: list[float], at_least: float) -> Target:
    """The median of each round's ratio, so that a change in the machine's speed cancels out."""
    ratios = sorted(a / b for a, b in zip(slow, fast, strict=True))
    # How many ratios lie below the true median is binomial, with a deviation of √n / 2.
    outer = max(0, math.floor(len(ratios) / 2 - 0.98 * math.sqrt(len(ratios)) - 0.5))
    return Target(name, statistics.median(ratios), at_least, None, (ratios[outer], ratios[~outer]))


def summary(seconds: list[float]) -> dict[str, float]:
    return {"median_s": statistics.median(seconds), "min_s": min(seconds), "max_s": max(seconds)}


def time_text(seconds: float) -> str:
    for unit, size in ("s", 1), ("ms", 1e-3), ("µs", 1e-6):
        if seconds >= 0.9995 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e9:.3g} ns"


def row_text(row: dict[str, Any]) -> str:
    spread = f"({time_text(row['min_s'])} to {time_text(row['max_s'])})"
    text = f"{row['work']:28} {row['way']:31} {time_text(row['median_s']):>9} {spread:22}"
    if "p99_wait_s" in row:
        text += f" p99 wait {time_text(row['p99_wait_s']):>9} "
    if "peak_bytes" in row:
        text += f" peak {row['peak_bytes'] / 1e6:5.0f} MB"
    if "accuracy" in row:
        text += f" accuracy {row['accuracy']:.1%}"
    return text.rstrip()


def verdict_text(target: dict[str, Any]) -> str:
    bound = f">= {target['at_least']}" if target["at_most"] is None else f"<= {target['at_most']}"
    value = f"{target['value']:.3g}"
    if target["interval"]:
        value += " [{:.3g} to {:.3g}]".format(*target["interval"])
    return f"  {'met ' if target['met'] else 'MISS'} {target['name']}: {value} ({bound})"
