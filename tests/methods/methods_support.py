"""One table as every kind of source, and the methods of tests/java/fixtures/Methods.java."""

import sqlite3
from contextlib import closing

import pyarrow as pa
import pyarrow.feather as feather
import pyarrow.parquet as pq

from pybridge import Loader, sources
from tests import support

ROWS = 1000
COUNTED = ["parquet", "arrow", "compressed", "rows"]
KINDS = [*COUNTED, "sql", "batches"]


def method(name):
    return f"fixtures.Methods::{name}"


def numbered(kind, folder):
    """ROWS rows, in which "user_id" is ten times "id", and "site" is "s" and id % 3."""
    if kind in ("rows", "batches"):
        return sources.java(f"fixtures.Methods${kind.title()}", [ROWS])
    rows = [(n, 10 * n, f"s{n % 3}") for n in range(ROWS)]
    if kind == "sql":
        with closing(sqlite3.connect(folder / "t.db")) as database, database:
            database.execute("create table t (id integer, user_id integer, site text)")
            database.executemany("insert into t values (?, ?, ?)", rows)
        query = "select * from t where id / 125 = ? order by id"
        return sources.sql(f"jdbc:sqlite:{folder / 't.db'}", query, partitions=range(8))
    table = pa.table(list(zip(*rows, strict=True)), names=["id", "user_id", "site"])
    if kind == "parquet":
        pq.write_table(table, folder / "t.parquet", row_group_size=300)
        return sources.parquet(folder / "t.parquet")
    compression = "lz4" if kind == "compressed" else "uncompressed"
    feather.write_feather(table, folder / "t.arrow", compression=compression, chunksize=300)
    return sources.arrow(folder / "t.arrow")


def parquet(folder, **columns):
    pq.write_table(pa.table(columns), folder / "t.parquet")
    return sources.parquet(folder / "t.parquet")


def loader_of(source, batch_size=32, **options):
    return Loader(source, batch_size=batch_size, classpath=support.deps("sqlite"), **options)


def columns_of(batches):
    """Each field's rows, as Python values."""
    columns = {}
    for batch in batches:
        for name, value in batch.items():
            rows = [row.tolist() if hasattr(row, "tolist") else row for row in value]
            columns.setdefault(name, []).extend(rows)
    return columns


def read(source, **options):
    with loader_of(source, **options) as loader:
        return columns_of(loader)
