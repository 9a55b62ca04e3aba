"""The two tables that the Parquet, Arrow and Spark suites read."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pybridge import Field

FLOATS = [f"f{k}" for k in range(13)]
LONGS = [f"c{k}" for k in range(27)]
WIDTH = 443


@dataclass(frozen=True)
class Table:
    name: str
    rows: int
    #: The rows of a Parquet row group: about 32 MiB.
    group_rows: int
    #: Makes that many rows from a generator of random numbers.
    make: Callable[[int, np.random.Generator], pa.Table]
    #: A loader's ``fields``, which stack the columns.
    fields: dict[str, Field]

    def whole(self, rows: int | None = None) -> pa.Table:
        return self.make(rows or self.rows, np.random.default_rng(0))

    def write_parquet(self, folder: Path, rows: int | None = None, files: int = 4) -> list[Path]:
        """Writes files as pyarrow does by default: with Snappy, and dictionaries where they fit."""
        folder.mkdir(parents=True, exist_ok=True)
        paths = [folder / f"part-{k}.parquet" for k in range(files)]
        for k, path in enumerate(paths):
            part = self.make((rows or self.rows) // files, np.random.default_rng(k))
            pq.write_table(part, path, row_group_size=self.group_rows)
        return paths


def _clicks(rows: int, random: np.random.Generator) -> pa.Table:
    """As in click logs, the categories have from 10 to ten million values."""
    floats = {name: random.standard_normal(rows, np.float32) for name in FLOATS}
    longs = {name: random.integers(0, 10 ** (1 + k % 7), rows) for k, name in enumerate(LONGS)}
    return pa.table(floats | longs)


def _wide(rows: int, random: np.random.Generator) -> pa.Table:
    values = pa.array(random.standard_normal(rows * WIDTH, np.float32))
    offsets = pa.array(np.arange(0, rows * WIDTH + 1, WIDTH, np.int32))
    return pa.table({"x": pa.ListArray.from_arrays(offsets, values)})


CLICKS = Table(
    "clicks", 2_000_000, 125_000, _clicks, {"dense": Field(FLOATS), "sparse": Field(LONGS)}
)
WIDE = Table("wide", 200_000, 16_667, _wide, {"x": Field("x", shape=(WIDTH,))})
TABLES = (CLICKS, WIDE)
