"""Every type, encoding and codec gives what pyarrow reads."""

import datetime
import random
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch

from pybridge import Field, Loader, Ragged, sources
from tests import support

from .parquet_support import check_column, leaves, read, write

PUBLIC = sorted((support.PUBLIC_DATA / "parquet").glob("*.parquet"))
ROWS = 1500


def check_file(path, **options):
    table = pq.read_table(path, coerce_int96_timestamp_unit="us")
    for top in table.column_names:
        for name, array in leaves(top, table[top].combine_chunks()):
            # pyarrow makes a map with no values a list.
            name += ".key" if name == "my_map_no_v" else ""
            check_column(path, name, array, **options)


@pytest.mark.parametrize("path", PUBLIC, ids=lambda path: path.stem)
def test_every_column_of_the_public_files_is_as_in_pyarrow(path):
    check_file(path, batch_size=700)


def sparse(make, seed):
    """A third are null, but for a stretch that has no null and one that has only nulls."""
    chance = random.Random(seed)
    values = [make(chance) if row < 500 or chance.random() < 0.7 else None for row in range(ROWS)]
    values[900:1200] = [None] * 300
    return values


def mixed():
    def some(chance, make, least=0):
        return [make() for _ in range(chance.randint(least, 4))]

    def maybe(chance):
        return chance.choice([None, -5, 6, 70_000])

    user = pa.struct([("age", pa.int8()), ("seen", pa.list_(pa.int32()))])
    makers = {
        "flag": (pa.bool_(), lambda c: c.random() < 0.5),
        "small": (pa.int16(), lambda c: c.randint(-30, 30)),
        "long": (pa.int64(), lambda c: c.randint(-(2**63), 2**63 - 1)),
        "real": (pa.float32(), lambda c: c.choice([-0.0, float("nan"), c.random()])),
        "text": (pa.string(), lambda c: "é😀\ufffd\0x"[: c.randint(0, 5)]),
        "bytes": (pa.binary(), lambda c: c.randbytes(c.randint(0, 3))),
        "full": (pa.list_(pa.float64()), lambda c: some(c, c.random, 1)),
        "holes": (pa.list_(pa.int32()), lambda c: some(c, lambda: maybe(c))),
        "deep": (
            pa.list_(pa.list_(pa.int32())),
            lambda c: some(c, lambda: c.choice([None, some(c, lambda: maybe(c))])),
        ),
        "tags": (pa.list_(pa.string()), lambda c: some(c, lambda: c.choice([None, "", "é", "ab"]))),
        "counts": (
            pa.map_(pa.string(), pa.int32()),
            lambda c: [(key, maybe(c)) for key in c.sample(["", "😀", "b"], c.randint(0, 3))],
        ),
        "user": (user, lambda c: {"age": c.choice([None, 7]), "seen": c.choice([None, [], [1]])}),
    }
    return {name: pa.array(sparse(make, name), kind) for name, (kind, make) in makers.items()}


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("dictionary", [True, False])
def test_nulls_and_lists_across_small_pages_are_as_in_pyarrow(tmp_path, version, dictionary):
    options = {"data_page_size": 200, "write_batch_size": 37, "dictionary_pagesize_limit": 1000}
    path = tmp_path / "mixed.parquet"
    write(path, mixed(), data_page_version=version, use_dictionary=dictionary, **options)
    check_file(path, batch_size=211)


def test_nulls_and_lists_in_pages_of_many_blocks_are_as_in_pyarrow(tmp_path):
    check_file(write(tmp_path / "mixed.parquet", mixed()), batch_size=1400)


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("dictionary", [True, False])
@pytest.mark.slow
def test_a_shard_may_start_at_any_row_of_any_page(tmp_path, version, dictionary):
    options = {"data_page_size": 300, "write_batch_size": 50, "use_dictionary": dictionary}
    path = write(tmp_path / "mixed.parquet", mixed(), data_page_version=version, **options)
    fields = {name: Field(name, fill=1) for name in ("flag", "long", "bytes", "full", "holes")}
    fields |= {"text": "text", "deep": Field("deep", fill=1, pad=2, shape=(4, 4))}
    whole = read(path, fields=fields)
    for ranks in 7, 10:
        parts = [
            read(path, fields=fields, rank=rank, world_size=ranks, even=False)
            for rank in range(ranks)
        ]
        assert {name: [row for part in parts for row in part[name]] for name in fields} == whole


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "brotli", "zstd", "lz4"])
def test_each_codec_gives_the_written_values(tmp_path, codec, version):
    columns = {"n": [row // 7 for row in range(30_000)], "none": pa.array([None] * 30_000, "int8")}
    options = {"compression": codec, "data_page_version": version, "write_page_checksum": True}
    path = write(tmp_path / "a.parquet", columns, use_dictionary=False, **options)
    found = read(path, 8192, fields={"n": "n", "none": Field("none", fill=3)})
    assert found == {"n": columns["n"], "none": [3] * 30_000}


def test_each_encoding_gives_the_written_values_from_any_shard(tmp_path):
    encodings = {
        "long": "DELTA_BINARY_PACKED",
        "small": "DELTA_BINARY_PACKED",
        "real": "BYTE_STREAM_SPLIT",
        "text": "DELTA_BYTE_ARRAY",
        "bytes": "DELTA_LENGTH_BYTE_ARRAY",
        "flag": "RLE",
    }
    columns = {name: column for name, column in mixed().items() if name in encodings}
    options = {"use_dictionary": False, "data_page_size": 500, "write_batch_size": 100}
    path = write(tmp_path / "a.parquet", columns, column_encoding=encodings, **options)
    check_file(path)
    fields = {name: Field(name, fill=None if name == "text" else 1) for name in encodings}
    del fields["real"]  # NaN is not equal to itself.
    last = read(path, fields=fields, rank=6, world_size=7, even=False)
    assert last == {name: rows[ROWS * 6 // 7 :] for name, rows in read(path, fields=fields).items()}


TYPES = [
    (pa.int8(), [-128, 127], torch.int8),
    (pa.uint8(), [0, 255], torch.uint8),
    (pa.int16(), [-(2**15), 2**15 - 1], torch.int16),
    (pa.uint16(), [0, 2**16 - 1], torch.int32),
    (pa.uint32(), [0, 2**32 - 1], torch.int64),
    (pa.uint64(), [0, 2**63 - 1], torch.int64),
    (pa.float16(), np.array([1.5, -65504], np.float16), torch.float16),
    (pa.date32(), [-1, 20_000], torch.int32),
    (pa.time32("ms"), [0, 86_399_999], torch.int32),
    (pa.time64("ns"), [0, 1], torch.int64),
    (pa.timestamp("ms"), [-1, 10**12], torch.int64),
    (pa.timestamp("ns", "Asia/Tokyo"), [-1, 10**18 + 1], torch.int64),
    (pa.duration("s"), [-1, 5], torch.int64),
]


@pytest.mark.parametrize("dictionary", [True, False])
def test_each_type_has_its_dtype(tmp_path, dictionary):
    columns = {str(kind): pa.array(values, kind) for kind, values, _ in TYPES}
    path = write(tmp_path / "a.parquet", columns, use_dictionary=dictionary)
    with Loader(sources.parquet(path), batch_size=2) as loader:
        (batch,) = loader
    for kind, values, dtype in TYPES:
        assert (batch[str(kind)].dtype, batch[str(kind)].tolist()) == (dtype, list(values))


def test_a_decimal_is_the_nearest_float64(tmp_path):
    texts = ["0.10", "-0.07", "90071992547409931234.57"]
    path = write(tmp_path / "a.parquet", {"d": pa.array(map(Decimal, texts), pa.decimal128(30, 2))})
    assert read(path) == {"d": [float(text) for text in texts]}


def test_int96_is_microseconds_and_goes_with_files_that_have_those(tmp_path):
    moments = [datetime.datetime(1, 1, 1), datetime.datetime(9999, 12, 31, 23, 59, 59, 999_999)]
    column = pa.array(moments, pa.timestamp("us"))
    write(tmp_path / "a.parquet", {"t": column}, use_deprecated_int96_timestamps=True)
    write(tmp_path / "b.parquet", {"t": column})
    assert pq.ParquetFile(tmp_path / "a.parquet").schema.column(0).physical_type == "INT96"
    assert read(tmp_path) == {"t": column.view(pa.int64()).to_pylist() * 2}


def test_binary_is_ragged_uint8_and_a_list_of_a_fixed_size_is_dense(tmp_path):
    columns = {
        "image": [b"\xff\x00", b"", b"a"],
        "x": pa.array([[1, 2], None, [5, None]], pa.list_(pa.int32(), 2)),
        "tokens": [[1, 2], [3, 4], [5, 6]],
    }
    fields = {"image": "image", "x": Field("x", fill=0), "tokens": "tokens"}
    source = sources.parquet(write(tmp_path / "a.parquet", columns))
    with Loader(source, batch_size=3, fields=fields) as loader:
        (batch,) = loader
    assert batch["image"].values.dtype == torch.uint8
    assert [row.tolist() for row in batch["image"]] == [[255, 0], [], [97]]
    assert batch["x"].tolist() == [[1, 2], [0, 0], [5, 0]]
    assert isinstance(batch["tokens"], Ragged)


@pytest.mark.parametrize("limit", [1, 1 << 20], ids=["plain", "dictionary"])
def test_text_is_checked_whether_or_not_it_outgrows_its_dictionary(tmp_path, limit):
    column = pa.array([b"a", b"b", b"c", b"\xff"]).view(pa.string())
    options = {"dictionary_pagesize_limit": limit, "write_batch_size": 1}
    path = write(tmp_path / "a.parquet", {"x": column}, **options)
    assert read(path, rank=0, world_size=2) == {"x": ["a", "b"]}
    with pytest.raises(ValueError, match="not UTF-8 in row 3 of"):
        read(path, 1)


def test_pages_of_equal_size_but_other_levels_keep_their_own_list_lengths(tmp_path):
    rows = [[1, 2, 3]] * 20 + [[4, 5], [6, 7, 8, 9]] * 10 + [[1, 2, 3]] * 20
    options = {"data_page_size": 1, "write_batch_size": 30, "use_dictionary": False}
    assert read(write(tmp_path / "a.parquet", {"x": rows}, **options), 7) == {"x": rows}


@pytest.mark.parametrize(
    ("column", "problem"),
    [
        (pa.array([[1], [], [2, 2**63]], pa.list_(pa.uint64())), "the uint64 9223372036854775808"),
        (pa.array([b"a", None, b"\xff"]).view(pa.string()), "text that is not UTF-8"),
        (pa.array([[1], [2], [None]]), "a null"),
    ],
)
def test_a_value_that_cannot_arrive_names_its_file_and_row(tmp_path, column, problem):
    path = write(tmp_path / "a.parquet", {"x": column}, row_group_size=2)
    with pytest.raises(ValueError, match=f'"x" has {problem}.* in row 2 of {path}'):
        read(path)
