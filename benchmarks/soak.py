"""A million batches of random shapes, with injected faults. Exits with 1 if anything grows."""

import argparse
import os
import random
import sys
from collections import deque
from typing import Any

import numpy as np
import psutil
from tqdm import tqdm

import pybridge

from . import jvm

_SAMPLES = 10
_ALLOWED_GROWTH = {"resident MB": 30, "threads": 2, "descriptors": 0}


def intact(batch: pybridge.Batch) -> bool:
    ends = np.concatenate([[0], batch["rows"].values.numpy().cumsum()])
    sums = batch["x"].numpy().sum(axis=1) + np.diff(ends[batch["rows"].offsets.numpy()])
    return np.array_equal(sums, batch["sums"].numpy())


def staging(chance: random.Random) -> dict[str, Any]:
    """Half of the loaders cut, join and pad the source's batches, and most of those shuffle."""
    if chance.random() < 0.5:
        return {}
    buffer = chance.choice([None, 7, 300])
    return {
        "batch_size": chance.choice([1, 16, 100]),
        "fields": {"x": pybridge.Field("x", pad=0), "rows": "rows", "sums": "sums"},
        "shuffle": buffer is not None,
        "shuffle_buffer": buffer,
    }


def soak(count: int, chance: random.Random, bar: tqdm) -> int:
    """Reads about ``count`` batches through many loaders and epochs. Returns the faults met."""
    kept: deque[pybridge.Batch] = deque(maxlen=8)
    faults, end = 0, bar.n + count
    while bar.n < end:
        settings = {"workers": chance.randint(1, 4), "prefetch": chance.choice([None, None, 1, 9])}
        settings |= staging(chance)
        limit = chance.choice(["12MiB", None])
        with pybridge.Loader("Soak", seed=bar.n, memory_limit=limit, **settings) as loader:
            for _ in range(5):
                try:
                    for _, batch in zip(range(min(2000, end - bar.n)), loader, strict=False):
                        if not intact(batch) or (kept and not intact(kept[0])):
                            sys.exit(f"Wrong values at batch {bar.n}")
                        if chance.random() < 0.1:
                            kept.append(batch)
                        elif chance.random() < 0.5:
                            batch.close()
                        bar.update()
                except pybridge.JavaError:
                    faults += 1
    return faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batches", type=int, default=1_000_000)
    total = parser.parse_args().batches
    jvm.compile_classes()
    # A fixed heap, touched at the start, so that its growth cannot hide a leak or pass for one.
    jvm.start(["-Xms128m", "-Xmx128m", "-XX:+AlwaysPreTouch"])
    process, chance, samples, faults = psutil.Process(), random.Random(0), [], 0
    # A disabled bar would not count, so with no terminal it is drawn nowhere.
    with (
        open(os.devnull, "w") as nowhere,
        tqdm(total=total, file=sys.stderr if sys.stderr.isatty() else nowhere) as bar,
    ):
        for _ in range(_SAMPLES):
            faults += soak(total // _SAMPLES, chance, bar)
            figures = process.memory_info().rss // 10**6, process.num_threads(), process.num_fds()
            samples.append(dict(zip(_ALLOWED_GROWTH, figures, strict=True)))
            in_use = pybridge.memory_stats().in_use
            bar.write(f"{bar.n:>9} batches, {faults:>4} faults, {in_use} B in use, {samples[-1]}")
    early = samples[: _SAMPLES // 2]
    grown = [
        name
        for name, allowed in _ALLOWED_GROWTH.items()
        if samples[-1][name] > max(sample[name] for sample in early) + allowed
    ]
    if grown or in_use:
        sys.exit(f"Not flat: {grown or 'bytes in use'}")
    print("Flat, and every checksum was right.")


if __name__ == "__main__":
    main()
