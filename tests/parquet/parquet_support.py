"""Writes files, and turns what pyarrow and a loader read into values that can be compared."""

import math
from decimal import Decimal
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq

from pybridge import Field, Loader, sources

#: No test's data has these, and every dtype that is asked to can hold them.
FILL, PAD = 113, 111

#: How Spark stores a vector of MLlib.
VECTOR = pa.struct(
    {
        "type": pa.int8(),
        "size": pa.int32(),
        "indices": pa.list_(pa.int32()),
        "values": pa.list_(pa.float64()),
    }
)


def write(path, columns, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path, **options)
    return path


def write_ids(folder, sizes, **options):
    """A file of each size, whose "id" counts on from the last. "tokens" follows from it."""
    for number, size in enumerate(sizes):
        ids = range(sum(sizes[:number]), sum(sizes[:number]) + size)
        columns = {
            "id": pa.array(ids, pa.int64()),
            "tokens": pa.array([[one] * (one % 4) for one in ids], pa.list_(pa.int32())),
        }
        write(folder / f"part-{number}.parquet", columns, **options)
    return sources.parquet(folder)


def rows_of(value):
    return [row.tolist() if hasattr(row, "tolist") else row for row in value]


def read(paths, batch_size=50, **options):
    """Each field's rows, as Python values."""
    columns = {}
    with Loader(sources.parquet(paths), batch_size=batch_size, **options) as loader:
        for batch in loader:
            for name, value in batch.items():
                rows = value.tolist() if hasattr(value, "dtype") else rows_of(value)
                columns.setdefault(name, []).extend(rows)
    return columns


def leaves(name, array):
    """Yields each leaf's dotted name and its array, which is a list if it is in one."""
    kind = array.type
    if pa.types.is_struct(kind):
        for field, child in zip(kind, array.flatten(), strict=True):
            yield from leaves(f"{name}.{field.name}", child)
    elif pa.types.is_list(kind) or pa.types.is_map(kind):
        for inner, items in leaves(name, array.values):
            yield inner, pa.ListArray.from_arrays(array.offsets, items, mask=array.is_null())
    else:
        yield name, array.view(pa.int64()) if pa.types.is_timestamp(kind) else array


def depth_and_item(kind):
    depth = 0
    while pa.types.is_list(kind):
        depth, kind = depth + 1, kind.value_type
    if pa.types.is_binary(kind) or pa.types.is_fixed_size_binary(kind):
        return depth + 1, pa.uint8()
    return depth, kind


def check_column(path, name, array, **options):
    """Compares one leaf with pyarrow's, down to its nulls and the signs of its zeros."""
    depth, item = depth_and_item(array.type)
    values = array.to_pylist()
    if pa.types.is_string(item):
        check_text(partial(read, path, **options), name, values, depth)
        return
    if pa.types.is_boolean(item):
        field, wanted = Field(name, dtype="uint8", fill=FILL), [_boxed(v, []) for v in values]
    else:
        shape = [_longest(values, level + 1) + 1 for level in range(depth)]
        sized = {"shape": shape, "pad": PAD} if depth else {}
        field, wanted = Field(name, fill=FILL, **sized), [_boxed(v, shape) for v in values]
    found = read(path, fields={"it": field}, **options).get("it", [])
    assert _exact(found) == _exact(wanted), name


def check_text(read, name, values, depth):
    """As ids at any depth, and as strings up to a depth of one."""
    ids = {}

    def numbered(value):
        if isinstance(value, list):
            return [numbered(one) for one in value]
        return value if value is None else ids.setdefault(value, 1000 + len(ids))

    shape = [_longest(values, level + 1) + 1 for level in range(depth)]
    wanted = {"ids": [_boxed(numbered(value), shape) for value in values]}
    sized = {"shape": shape, "pad": PAD} if depth else {}
    fields = {"ids": Field(name, vocab=ids or ["unused"], fill=FILL, **sized)}
    if depth == 0:
        fields["text"], wanted["text"] = Field(name), values
    elif depth == 1:
        fields["text"] = Field(name, fill="∅")
        wanted["text"] = [["∅" if one is None else one for one in row or []] for row in values]
    found = read(fields=fields)
    assert {key: found.get(key, []) for key in wanted} == wanted, name


def _longest(value, level):
    if value is None:
        return 0
    return max((_longest(one, level - 1) for one in value), default=0) if level else len(value)


def _boxed(value, shape, absent=FILL):
    if not shape:
        return absent if value is None else float(value) if isinstance(value, Decimal) else value
    if value is None:
        return [_boxed(None, shape[1:], absent)] * shape[0]
    padding = [_boxed(None, shape[1:], PAD)] * (shape[0] - len(value))
    return [_boxed(one, shape[1:]) for one in value] + padding


def _exact(value):
    if isinstance(value, list):
        return [_exact(one) for one in value]
    if isinstance(value, float) and (math.isnan(value) or repr(value) == "-0.0"):
        return repr(value)
    return value
