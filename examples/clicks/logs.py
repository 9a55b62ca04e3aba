"""Writes made-up click logs, as a folder that is partitioned by day."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

COUNTS = [f"i{k}" for k in range(4)]
DEVICES = ["phone", "tablet", "desktop"]
AGENTS = ["Firefox", "Safari", "ExampleBot/2.1", None]
SITES, ITEMS = 20, 40
DAY_SECONDS = 86_400


def write(folder: Path, rows_a_day: dict[int, int]) -> None:
    for day, rows in rows_a_day.items():
        (folder / f"day={day}").mkdir(parents=True)
        pq.write_table(_day(day, rows), folder / f"day={day}/part-0.parquet", row_group_size=2000)


def _day(day: int, rows: int) -> pa.Table:
    """A person's click depends on the stored columns, and on what Features.java makes of them."""
    random = np.random.default_rng(day)

    def with_nulls(values: object, share: float = 0.05) -> pa.Array:
        return pa.array(values, mask=random.random(rows) < share)

    counts = random.poisson(2, (len(COUNTS), rows))
    site, item = random.integers(SITES, size=rows), random.integers(ITEMS, size=rows)
    device = random.integers(len(DEVICES), size=rows)
    agent = random.choice(len(AGENTS), rows, p=[0.45, 0.4, 0.1, 0.05])
    history = [random.integers(ITEMS, size=length) for length in random.integers(20, size=rows)]
    second = random.integers(DAY_SECONDS, size=rows)
    absence = random.exponential(DAY_SECONDS, rows).astype(int)
    time = np.datetime64("2026-03-01", "s") + (day - 1) * DAY_SECONDS + second

    appeal = np.random.default_rng(0).standard_normal(SITES + ITEMS)
    odds = (counts[0] - counts[1] + appeal[site] + appeal[SITES + item]) / 2 + (device == 0) - 3.5
    odds += 3 * (second >= DAY_SECONDS * 3 / 4) + 3 * np.exp(-absence / DAY_SECONDS)
    odds += [4 * (shown in seen) for shown, seen in zip(item, history, strict=True)]
    is_person = agent < 2
    return pa.table(
        {
            "event_time": pa.array(time, pa.timestamp("s", "UTC")),
            "last_visit": with_nulls(time - absence).cast(pa.timestamp("s", "UTC")),
            "user_agent": [AGENTS[k] for k in agent],
            "site": with_nulls(np.array([f"site{k}.example" for k in site])),
            "device": with_nulls(np.array(DEVICES)[device]),
            "item": [f"sku-{k}" for k in item],
            "history": [[f"sku-{k}" for k in seen] for seen in history],
            **{name: with_nulls(values) for name, values in zip(COUNTS, counts, strict=True)},
            "label": odds * is_person + random.logistic(size=rows) > 0,
        }
    )
