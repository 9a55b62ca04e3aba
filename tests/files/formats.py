"""Writes and reads one folder in any of the formats."""

import math
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pytest
import xxhash

from pybridge import Loader, Ragged, sources
from tests import support
from tests.arrow.rows_support import save
from tests.parquet.parquet_support import write

FORMATS = ["parquet", "mapped", "compressed"]
DIGITS = f"{support.ROOT}/tests/java/digits/Digits.java::of"


@dataclass
class Folder:
    format: str
    path: Path

    def write(self, name, table):
        if self.format == "parquet":
            return write(self.path / name, table)
        compression = "zstd" if self.format == "compressed" else None
        return save(self.path / name, table, compression=compression)

    def write_each(self, *arrays):
        """A file for each array, as its column "x"."""
        for number, array in enumerate(arrays):
            self.write(str(number), pa.table({"x": array}))

    def source(self, paths=None):
        return (sources.parquet if self.format == "parquet" else sources.arrow)(paths or self.path)

    def read(self, fields=None, paths=None):
        with Loader(self.source(paths), batch_size=100, fields=fields) as loader:
            [batch] = loader
        return {name: plain(value) for name, value in batch.items()}

    def refuses(self, match, fields=None, paths=None):
        """Before the first batch."""
        with pytest.raises(ValueError, match=match):
            with Loader(self.source(paths), batch_size=1, fields=fields) as loader:
                next(iter(loader))


def id_of(text, hash=None, vocab=()):
    """What a ``Field`` with these arguments makes of some text."""
    if text in vocab:
        return vocab.index(text)
    digest = xxhash.xxh64(text.encode(), seed=42).digest()
    return len(vocab) + int.from_bytes(digest, "big", signed=True) % hash


def plain(value):
    """Python's own values, with "nan" for NaN."""
    if isinstance(value, list | Ragged):
        return [plain(row) for row in value]
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    return "nan" if isinstance(value, float) and math.isnan(value) else value
