"""Writes Delta tables, and compares what a loader reads of them with what deltalake does."""

import json
import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable, write_deltalake

from pybridge import Field, Loader, sources
from tests.parquet.parquet_support import FILL, rows_of


def write(path, columns, **options):
    write_deltalake(path, pa.table(columns), mode="append", **options)
    return DeltaTable(path, storage_options=options.get("storage_options"))


def write_days(path, **options):
    """Sixty rows in three partitions."""
    columns = {"id": range(60), "day": [one % 3 for one in range(60)]}
    return write(path, columns, partition_by="day", **options)


def edit(path, kind, change, version=0):
    """Changes a commit's actions of one kind, to what deltalake's own writer never gives."""
    commit = Path(path, "_delta_log", f"{version:020}.json")
    actions = [json.loads(line) for line in commit.read_text().splitlines()]
    for action in actions:
        if kind in action:
            action[kind] |= change(action[kind])
    commit.write_text("\n".join(map(json.dumps, actions)))


def require(path, reader=(), writer=()):
    features = {"readerFeatures": [*reader], "writerFeatures": [*reader, *writer]}
    edit(path, "protocol", lambda _: {"minReaderVersion": 3, "minWriterVersion": 7, **features})


def replace_file(path, columns, **options):
    """Writes over the only file of a table of one commit."""
    [file] = Path(path).rglob("*.parquet")
    pq.write_table(pa.table(columns), file, **options)
    edit(path, "add", lambda _: {"size": file.stat().st_size, "stats": None})


def read(source, fields=None):
    """Each field's dtype and rows, in the order of "id". As text, so that NaN equals NaN."""
    fields = fields and {"id": "id", **fields}
    with Loader(source, batch_size=1000, fields=fields) as loader:
        [batch] = loader
    order = batch["id"].argsort().tolist()
    columns = {}
    for name, value in batch.items():
        rows = rows_of(value)
        columns[name] = str(getattr(value, "dtype", None)), repr([rows[at] for at in order])
    return columns


def values(source, field):
    with Loader(source, batch_size=1000, fields={"it": field}) as loader:
        return [row for batch in loader for row in rows_of(batch["it"])]


def check_like(source, plain):
    """Compares with a source of the same rows, which stores every column."""
    types = plain.schema()
    assert list(source.schema().items()) == list(types.items())
    fills = {name: None if "text" in kind else FILL for name, kind in types.items()}
    fields = {
        name: Field(name, fill=fills[name], dtype="uint8" if kind == "bool" else None)
        for name, kind in types.items()
    }
    assert read(source, fields) == read(plain, fields)


def check(table):
    """Compares with deltalake's own reading."""
    with tempfile.TemporaryDirectory() as folder:
        pq.write_table(pa.table(table.scan()), Path(folder, "all.parquet"))
        check_like(sources.delta(table), sources.parquet(folder))
