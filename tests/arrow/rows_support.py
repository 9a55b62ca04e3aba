"""Writes tables, and reads them through ``sources.arrow``."""

import math

import pyarrow as pa
import pytest

import pybridge
from pybridge import sources

ROWS = "org.pybridge.arrow.ArrowRows"


def save(path, table, rows=None, stream=False, **options):
    table = pa.table(table)
    path.parent.mkdir(parents=True, exist_ok=True)
    new = pa.ipc.new_stream if stream else pa.ipc.new_file
    with new(path, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, max_chunksize=rows)
    return path


def numbered(folder, sizes, rows=7, **options):
    """Files of these sizes, in alternating formats, whose "id" counts all rows."""
    for number, size in enumerate(sizes):
        ids = pa.array(range(sum(sizes[:number]), sum(sizes[:number]) + size), pa.int64())
        save(folder / f"part-{number:03}.arrow", {"id": ids}, rows, number % 2, **options)
    return folder


def loader(paths, batch_size=1000, **options):
    return pybridge.Loader(sources.arrow(paths), batch_size=batch_size, **options)


def columns(paths, **options):
    """Each field's rows as Python values, with None for NaN."""
    found = {}
    with loader(paths, **options) as batches:
        for batch in batches:
            for name, field in batch.items():
                if isinstance(field, pybridge.Ragged):
                    field = [field[row].tolist() for row in range(len(field))]
                rows = field if isinstance(field, list) else field.tolist()
                found.setdefault(name, []).extend(without_nan(rows))
    return found


def without_nan(value):
    if isinstance(value, list):
        return [without_nan(item) for item in value]
    return None if isinstance(value, float) and math.isnan(value) else value


@pytest.fixture(params=[None, "zstd"], ids=["mapped", "compressed"])
def compression(request):
    return request.param
