"""Two ways to read what was written, and a look into the executors."""

from itertools import pairwise

import pyarrow as pa
import torch

from pybridge import Loader, Ragged


def table(folder):
    """By pyarrow alone, which checks every buffer."""
    parts = [pa.ipc.open_file(file).read_all() for file in sorted(folder.glob("*.arrow"))]
    whole = pa.concat_tables(parts)
    whole.validate(full=True)
    return whole


def ids(source):
    with Loader(source, batch_size=1 << 16, fields=["id"]) as loader:
        return sorted(number for batch in loader for number in batch["id"].tolist())


def batch_of(source, **options):
    """Each field of the first batch as its dtype and its values, in which NaN is "nan"."""
    with Loader(source, batch_size=1000, **options) as loader:
        return {name: _plain(value) for name, value in next(iter(loader)).items()}


def usage(spark):
    """The most that an executor has of the format's bytes in use, their peak, and open files."""
    rows = spark.range(0, 2, 1, 2).selectExpr("reflect('Faulty', 'usage')").collect()
    return [max(map(int, one)) for one in zip(*(row[0].split() for row in rows), strict=True)]


def _plain(value):
    if isinstance(value, Ragged):
        spans = pairwise(value.offsets.tolist())
        rows = [value.values[start:end].tolist() for start, end in spans]
        return f"ragged {_name(value.values)}", _comparable(rows)
    if isinstance(value, torch.Tensor):
        return _name(value), _comparable(value.tolist())
    return "text", list(value)


def _name(tensor):
    return str(tensor.dtype).removeprefix("torch.")


def _comparable(value):
    if isinstance(value, list):
        return list(map(_comparable, value))
    return "nan" if value != value else value
