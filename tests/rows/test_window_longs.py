"""A shuffle window keeps longs as ints while they fit, and no value may show it."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pybridge import Field, Loader, MemoryLimitError, sources

ROWS = 6000
FIELDS = {
    "n": "n",
    "stack": Field(["a", "b", "c"]),
    "floats": Field(["x", "y", "z"]),
    "pair": Field("pair", shape=(2,)),
    "list": "list",
}


def write(path, rows=ROWS, **changed):
    n = np.arange(rows)
    columns = {"n": n, "a": -n, "b": 2**31 - 1 - n, "c": n - 2**31, "pair": np.arange(2 * rows)}
    for name, (row, value) in changed.items():
        columns[name][row] = value
    columns |= {name: (n + k).astype(np.float32) for k, name in enumerate("xyz")}
    columns["pair"] = pa.FixedSizeListArray.from_arrays(columns["pair"], 2)
    table = pa.table(columns | {"list": [[k] * (k % 3) for k in range(rows)]})
    pq.write_table(table, path)
    return table.to_pylist()


def shuffled(path, **settings):
    settings = {"batch_size": 100, "shuffle_buffer": 2500, "interleave": 1} | settings
    return Loader(sources.parquet(path), shuffle=True, fields=FIELDS, **settings)


def checked(batch, rows):
    """The batch's row numbers, once all its values are seen to be those rows'."""
    own = [rows[n] for n in batch["n"].tolist()]
    assert batch["stack"].tolist() == [[row[name] for name in "abc"] for row in own]
    assert batch["floats"].tolist() == [[row[name] for name in "xyz"] for row in own]
    assert batch["pair"].tolist() == [row["pair"] for row in own]
    assert batch["list"].values.tolist() == [k for row in own for k in row["list"]]
    return batch["n"].tolist()


@pytest.mark.parametrize("row", [0, 1000, 3000, ROWS - 1])
@pytest.mark.parametrize(
    ("column", "value"), [("a", 2**31), ("b", -(2**31) - 1), ("c", 2**32), ("pair", -(2**63))]
)
def test_a_long_that_no_int_holds_changes_no_value_and_no_order(tmp_path, column, value, row):
    orders = []
    for changed in {}, {column: (row, value)}:
        path = tmp_path / f"{len(changed)}.parquet"
        rows = write(path, **changed)
        with shuffled(path) as loader:
            orders.append([n for batch in loader for n in checked(batch, rows)])
    assert sorted(orders[0]) == list(range(ROWS))
    assert orders[1] == orders[0]


def test_a_window_with_no_room_to_widen_is_an_error_and_gives_no_wrong_value(tmp_path):
    path, columns = tmp_path / "late.parquet", 200
    values = np.arange(12_000 * columns).reshape(-1, columns)
    values[9000, 7] = 2**40
    lists = pa.FixedSizeListArray.from_arrays(values.ravel(), columns)
    pq.write_table(pa.table({"x": lists}), path, use_dictionary=False, data_page_size=1 << 16)
    settings = {"shuffle_buffer": 8000, "interleave": 1, "memory_limit": "10MiB"}
    seen = 0
    with Loader(sources.parquet(path), batch_size=100, shuffle=True, **settings) as loader:
        with pytest.raises(MemoryLimitError, match="shuffle window"):
            for batch in loader:
                with batch:
                    assert (batch["x"].numpy() == values[batch["x"][:, 0] // columns]).all()
                seen += 100
    assert 0 < seen < 8000
