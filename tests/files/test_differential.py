"""Random files, fields, workers, ranks and resumes, against the tables that pyarrow wrote.

Each case follows from its seed. DIFFERENTIAL_CASES=2000 runs more of them.
"""

import os
import random
from decimal import Decimal
from itertools import islice

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pybridge import Field, Loader, sources
from tests.arrow.rows_support import save

from .formats import FORMATS, id_of, plain

FILL, PAD = 113, 111
#: For each kind of item: the types that its files may have, and Parquet's encodings for them.
WHOLE = ["PLAIN", "DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"]
BYTES = ["PLAIN", "DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"]
WORDS = sorted({"é𝄞a"[:length] * times for length in range(4) for times in range(9)})
KINDS = {
    "signed": ([pa.int8(), pa.int16(), pa.int32(), pa.int64()], WHOLE),
    "unsigned": ([pa.uint8(), pa.uint16(), pa.uint32(), pa.uint64(), pa.int8()], WHOLE),
    "real": ([pa.float32(), pa.float64()], ["PLAIN", "BYTE_STREAM_SPLIT"]),
    "ids": ([pa.decimal128(19, 0), pa.decimal128(38, 0)], ["PLAIN"]),
    "money": ([pa.decimal128(9, 2), pa.decimal128(30, 4)], ["PLAIN"]),
    "text": ([pa.string(), pa.large_string()], BYTES),
}


def item_of(rng, kind):
    if pa.types.is_integer(kind):
        most = 2 ** (min(kind.bit_width + pa.types.is_unsigned_integer(kind), 64) - 1)
        least = 0 if pa.types.is_unsigned_integer(kind) else -most
        return rng.choice([least, most - 1, 1, rng.randrange(least, most)])
    if pa.types.is_decimal(kind):
        return Decimal(rng.randrange(-(10**6), 10**6)) / 4 if kind.scale else rng.getrandbits(62)
    if pa.types.is_floating(kind):
        return rng.choice([0.0, float("inf"), rng.uniform(-1e9, 1e9)])
    return rng.choice(WORDS)


class Column:
    def __init__(self, rng, name):
        self.rng, self.kind = rng, rng.choice(list(KINDS))
        self.kind = "text" if rng.random() < 0.3 else self.kind
        self.depth = rng.choice([0, 0, 1, 1, 2])
        self.nulls = rng.choice([0, 0, 0.1, 0.9])
        self.name, self.member = name, rng.random() < 0.3
        self.sizes = [rng.randint(1, 4) for _ in range(self.depth)]
        if self.depth == 1 and rng.random() < 0.5:
            self.sizes = None
        self.path = f"{name}.m" if self.member else name
        self.truncate = rng.choice([True, "left"])
        #: How its text becomes ids, if it does.
        self.ids = {}
        if self.kind == "text" and (self.depth == 2 or rng.random() < 0.7):
            known = rng.sample(WORDS, len(WORDS))
            self.ids = rng.choice([{"hash": 97}, {"vocab": known}, {"vocab": known[:9], "hash": 5}])
        self.fill = "∅" if self.kind == "text" and not self.ids else FILL
        if self.fill != FILL and self.depth:
            self.sizes = None
        #: Whether its lists are the values of a map, whose keys are text.
        self.mapped = self.depth == 1 and rng.random() < 0.3
        self.stored = self.path + (
            ".key_value.value" if self.mapped else ".list.element" * self.depth
        )
        self.path += ".value" * self.mapped

    def array(self, rows, encodes):
        kind = item = self.rng.choice(KINDS[self.kind][0])
        for _ in range(self.depth):
            kind = self.rng.choice([pa.list_, pa.large_list])(kind)
        values = pa.array([self._value(item, self.depth) for _ in range(rows)], kind)
        if self.mapped:
            entries = [
                row and [(WORDS[i], one) for i, one in enumerate(row)] for row in values.to_pylist()
            ]
            values = pa.array(entries, pa.map_(pa.string(), item))
        elif encodes and self.kind == "text" and self.rng.random() < 0.6:
            values = with_dictionary(values, self.rng.choice(["mask", "encode"]))
        return pa.StructArray.from_arrays([values], ["m"]) if self.member else values

    def field(self):
        if self.fill != FILL and not self.depth:
            return Field(self.path)
        boxed = {"shape": self.sizes, "pad": PAD, "truncate": self.truncate} if self.sizes else {}
        return Field(self.path, fill=self.fill, **boxed, **self.ids)

    def expected(self, value):
        value = value["m"] if self.member else value
        if self.mapped:
            value = value and [one for _, one in value]
        if self.fill != FILL and not self.depth:
            return value
        if self.sizes is None:
            return [self._boxed(one, [], self.fill) for one in value or []]
        return self._boxed(value, self.sizes)

    def _value(self, item, depth):
        if self.rng.random() < self.nulls:
            return None
        if depth:
            return [self._value(item, depth - 1) for _ in range(self.rng.randrange(5))]
        return item_of(self.rng, item)

    def _boxed(self, value, sizes, absent=FILL):
        if not sizes:
            return absent if value is None else self._item(value)
        if value is None:
            return [self._boxed(None, sizes[1:], absent)] * sizes[0]
        padding = [self._boxed(None, sizes[1:], PAD)] * (sizes[0] - len(value))
        kept = value[-sizes[0] :] if self.truncate == "left" else value[: sizes[0]]
        return [self._boxed(one, sizes[1:]) for one in kept] + padding

    def _item(self, value):
        if self.ids:
            return id_of(value, **self.ids)
        return float(value) if self.kind == "money" else value


def with_dictionary(array, nulls):
    """Encodes the innermost values. A null is an index, or an entry of the dictionary."""
    if array.type.num_fields == 0:
        return array.dictionary_encode(nulls)
    items = with_dictionary(array.values, nulls)
    return type(array).from_arrays(array.offsets, items, mask=array.is_null())


def write_parquet(rng, path, table, columns):
    options = {"use_dictionary": rng.random() < 0.5}
    if not options["use_dictionary"]:
        options["column_encoding"] = {
            column.stored: rng.choice(KINDS[column.kind][1]) for column in columns
        }
    pq.write_table(
        table,
        path,
        compression=rng.choice(["none", "snappy", "zstd", "gzip", "lz4", "brotli"]),
        data_page_version=rng.choice(["1.0", "2.0"]),
        data_page_size=rng.choice([1, 200, 1 << 20]),
        dictionary_pagesize_limit=rng.choice([50, 1 << 20]),
        row_group_size=rng.choice([7, 50, 1000]),
        write_batch_size=rng.choice([3, 64]),
        write_page_checksum=rng.random() < 0.5,
        **options,
    )


def rows_in(batches):
    tables = [{name: plain(value) for name, value in batch.items()} for batch in batches]
    return [dict(zip(t, row, strict=True)) for t in tables for row in zip(*t.values(), strict=True)]


@pytest.mark.parametrize("seed", range(int(os.environ.get("DIFFERENTIAL_CASES", 60))))
def test_every_row_arrives_once_as_pyarrow_has_it(tmp_path, seed):
    rng = random.Random(seed)
    form = rng.choice([*FORMATS, "parquet"])
    columns = [Column(rng, f"c{number}") for number in range(rng.randint(1, 5))]
    chosen = rng.sample(columns, rng.randint(1, len(columns)))
    expected = []
    for number in range(rng.randint(1, 3)):
        rows = rng.choice([0, 1, 40, 150]) if number else rng.randint(9, 150)
        arrays = {
            one.name: one.array(rows, form != "parquet")
            for one in rng.sample(columns, len(columns))
        }
        ids = pa.array(range(len(expected), len(expected) + rows), pa.int64())
        table, path = pa.table(arrays | {"id": ids}), tmp_path / str(number)
        if form == "parquet":
            write_parquet(rng, path, table, columns)
        else:
            codec = rng.choice(["lz4", "zstd"]) if form == "compressed" else None
            save(path, table, rng.choice([7, 50, 1000]), rng.random() < 0.5, compression=codec)
        for row in table.to_pylist():
            expected.append({"id": row["id"]} | {c.name: c.expected(row[c.name]) for c in chosen})

    source = (sources.parquet if form == "parquet" else sources.arrow)(tmp_path)
    settings = {
        "fields": {"id": "id"} | {one.name: one.field() for one in chosen},
        "batch_size": rng.choice([2, 16, 500]),
        "workers": rng.randint(1, 3),
        "world_size": rng.randint(1, 3),
        "shuffle": rng.random() < 0.5,
        "seed": seed,
        "even": False,
    }
    if settings["shuffle"] and form != "mapped":
        settings["shuffle_buffer"] = rng.choice([5, 1000])
    found = []
    for rank in range(settings["world_size"]):
        with Loader(source, rank=rank, **settings) as loader:
            batches = iter(loader)
            found += rows_in(islice(batches, rng.randrange(max(len(loader), 1))))
            state = loader.state_dict()
            rest = rows_in(batches)
        with Loader(source, rank=rank, **settings) as loader:
            loader.load_state_dict(state)
            assert rows_in(loader) == rest
        found += rest
    assert sorted(found, key=lambda row: row["id"]) == expected
