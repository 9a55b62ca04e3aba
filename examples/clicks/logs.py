"""Writes made-up click logs, as a folder that is partitioned by day."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

COUNTS = [f"i{k}" for k in range(4)]
ITEMS = 100


def write(folder: Path, rows_a_day: dict[int, int]) -> None:
    """A click depends on two of the counts, the item, and the items that were seen before."""
    appeal = np.random.default_rng(0).standard_normal(ITEMS)
    for day, rows in rows_a_day.items():
        random = np.random.default_rng(day)
        counts = random.poisson(2, (len(COUNTS), rows))
        item = random.integers(0, ITEMS, rows)
        seen = [random.integers(0, ITEMS, random.integers(0, 5)) for _ in range(rows)]
        odds = counts[0] - counts[1] + appeal[item] + [appeal[items].sum() / 2 for items in seen]
        columns = {
            name: pa.array(values, mask=random.random(rows) < 0.05)
            for name, values in zip(COUNTS, counts, strict=True)
        }
        columns |= {"item": item, "seen": seen, "label": odds + random.logistic(size=rows) > 0}
        (folder / f"day={day}").mkdir(parents=True)
        pq.write_table(pa.table(columns), folder / f"day={day}/part-0.parquet", row_group_size=2000)
