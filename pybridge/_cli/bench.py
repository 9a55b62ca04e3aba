"""``pybridge bench``: how fast a source is, and whether more workers would help."""

import os
import time
from argparse import Namespace
from typing import Any

from tqdm import tqdm

from .._errors import BridgeValueError, ShardingError
from .sources import Choice

_WORTHWHILE_GAIN = 1.15
_WARM_UP_SHARE = 0.25


def bench(options: Namespace) -> tuple[dict[str, Any], str]:
    choice, workers = Choice(options), options.workers
    trials = [_trial(choice, workers, options.seconds)]
    helps = False
    advice = "More workers cannot be used: the source does not split its data by Shard."
    if choice.traits.takesWorkers():
        try:
            trials.append(_trial(choice, 2 * workers, options.seconds))
        except ShardingError as error:
            advice = f"More workers cannot be used. {error}"
        else:
            gain = trials[1]["batches_per_second"] / trials[0]["batches_per_second"]
            helps = gain >= _WORTHWHILE_GAIN
            advice = (
                f"More workers would {'' if helps else 'not '}help: {2 * workers} gave {gain:.2f} "
                f"times the rate of {workers}, on {os.cpu_count()} cores."
            )
    rate = "workers={workers}: {batches_per_second:,.1f} batches/s, {gb_per_second:.3g} GB/s"
    report = {**trials[0], "trials": trials, "more_workers_help": helps, "advice": advice}
    return report, "\n".join([*map(rate.format_map, trials), advice])


def _trial(choice: Choice, workers: int, seconds: float) -> dict[str, Any]:
    bar_format = f"workers={workers} " + "{percentage:3.0f}%|{bar}|"
    with (
        choice.loader(workers) as loader,
        tqdm(total=100, bar_format=bar_format, leave=False, disable=None) as bar,
    ):
        batches = iter(loader)

        def read(duration: float, shown: bool) -> float:
            """Reads at least one batch, over as many epochs as it takes."""
            nonlocal batches
            began, elapsed = time.perf_counter(), 0.0
            while elapsed < duration:
                batch = next(batches, None)
                if batch is None and (batch := next(batches := iter(loader), None)) is None:
                    raise BridgeValueError("The source gave no batches. Check its arguments.")
                batch.close()
                elapsed = time.perf_counter() - began
                if shown and (percent := min(int(100 * elapsed / duration), 100)) > bar.n:
                    bar.update(percent - bar.n)
            return elapsed

        read(1e-9, shown=False)
        read(seconds * _WARM_UP_SHARE, shown=False)
        before = loader.stats()
        elapsed = read(seconds, shown=True)
        after = loader.stats()
    return {
        "workers": workers,
        "batches_per_second": (after.batches - before.batches) / elapsed,
        "gb_per_second": (after.bytes - before.bytes) / elapsed / 1e9,
    }
