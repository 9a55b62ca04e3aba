"""What each Arrow type becomes."""

import datetime
import decimal
import math
import re

import jpype
import numpy as np
import pyarrow as pa
import pytest
import torch

import pybridge
from tests import support
from tests.files.formats import plain

from .arrow_support import (
    FILE,
    NAN,
    TEXT,
    adapter,
    assert_same,
    encoded,
    load,
    numbered,
    open_stream,
)
from .arrow_support import _arrow as _arrow
from .arrow_support import read as read
from .arrow_support import write as write

NUMBERS = [
    ("bool", [True, False, True] * 3, torch.bool),
    ("int8", [-128, 0, 127], torch.int8),
    ("int16", [-(2**15), 0, 2**15 - 1], torch.int16),
    ("int32", [-(2**31), 0, 2**31 - 1], torch.int32),
    ("int64", [-(2**63), 0, 2**63 - 1], torch.int64),
    ("uint8", [1, 128, 255], torch.uint8),
    ("uint16", [1, 2**15, 2**16 - 1], torch.int32),
    ("uint32", [1, 2**31, 2**32 - 1], torch.int64),
    ("uint64", [1, 2**32, 2**63 - 1], torch.int64),
    ("float16", [-(2**-24), 65504.0, math.inf], torch.float16),
    ("float32", [-1.5, 2.0**100, NAN], torch.float32),
    ("float64", [0.1, 1e300, -math.inf], torch.float64),
]


@pytest.mark.parametrize(("name", "values", "dtype"), NUMBERS, ids=[n[0] for n in NUMBERS])
def test_numbers_keep_their_values_in_every_layout(write, name, values, dtype):
    flat = pa.array(np.array(values, name))
    count = len(values)
    offsets = [0] * count + [count]
    columns = {
        "plain": flat,
        "sliced": pa.concat_arrays([flat[:1], flat])[1:],
        "encoded": encoded(reversed(range(count)), flat),
        "fixed": pa.FixedSizeListArray.from_arrays(flat, 1),
        "list": pa.ListArray.from_arrays(offsets, flat),
        "large": pa.LargeListArray.from_arrays(offsets, flat),
    }
    (batch,) = load(write(columns))
    assert list(batch) == list(columns)
    assert_same(batch["plain"], values, dtype)
    assert_same(batch["sliced"], values, dtype)
    assert_same(batch["encoded"], values[::-1], dtype)
    assert_same(batch["fixed"], [[value] for value in values], dtype)
    for field in ("list", "large"):
        assert_same(batch[field].values, values, dtype)
        assert batch[field].offsets.tolist() == offsets


@pytest.mark.parametrize(
    ("value", "kind", "number", "dtype"),
    [
        (datetime.date(1969, 12, 30), pa.date32(), -2, torch.int32),
        (datetime.date(1970, 1, 2), pa.date64(), 86_400_000, torch.int64),
        (datetime.datetime(1970, 1, 1, 0, 0, 1), pa.timestamp("ns"), 10**9, torch.int64),
        (5, pa.timestamp("ms", "Asia/Tokyo"), 5, torch.int64),
        (datetime.time(0, 1), pa.time32("s"), 60, torch.int32),
        (datetime.timedelta(seconds=-1), pa.duration("us"), -(10**6), torch.int64),
        (decimal.Decimal("-12.34"), pa.decimal128(10, 2), -12.34, torch.float64),
        (decimal.Decimal("0.1"), pa.decimal256(50, 20), 0.1, torch.float64),
    ],
    ids=str,
)
def test_times_and_decimals_arrive_as_numbers_of_the_right_dtype(read, value, kind, number, dtype):
    assert_same(read(pa.array([value], kind)), [number], dtype)


def test_nested_fixed_size_lists_give_the_shape(read):
    values = np.arange(24).reshape(4, 2, 3).tolist()
    array = pa.array(values, pa.list_(pa.list_(pa.int16(), 3), 2))
    assert_same(read(array[1:]), values[1:], torch.int16)


def test_a_sliced_list_of_encoded_values_gives_only_the_slices_rows(read):
    rows = read(pa.ListArray.from_arrays([0, 1, 3, 3], encoded([0, 1, 0], [50, 60]))[1:])
    assert (rows.values.tolist(), rows.offsets.tolist()) == ([60, 50], [0, 2, 2])


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string(), pa.string_view()], ids=str)
def test_plain_and_encoded_text_arrive_unchanged_with_their_nulls(write, kind):
    text = pa.array(TEXT, kind)
    (batch,) = load(write({"plain": text, "encoded": encoded([4, 3, None, 1, 2], text)}))
    assert batch["plain"] == TEXT
    assert batch["encoded"] == [TEXT[4], TEXT[3], None, None, TEXT[2]]


def test_lists_of_text_arrive_whole_and_maps_as_keys_and_values(write):
    columns = {
        "tags": pa.array([TEXT, [], None]),
        "pairs": pa.array([["a", None], ["", "b"], ["c", "d"]], pa.list_(pa.string(), 2)),
        "m": pa.array([[("a", 1), ("é", 2)], [], [("", 3)]], pa.map_(pa.string(), pa.int8())),
    }
    (from_file,) = load(write(columns))
    with pybridge.Loader(adapter(*open_stream(pa.table(columns)))) as loader:
        from_vectors = list(loader)
    for batches in [from_file], from_vectors:
        assert {name: [row for b in batches for row in plain(b[name])] for name in batches[0]} == {
            "tags": [TEXT, [], None],
            "pairs": [["a", None], ["", "b"], ["c", "d"]],
            "m.key": [["a", "é"], [], [""]],
            "m.value": [[1, 2], [], [3]],
        }
    with pytest.raises(pybridge.JavaError, match='"m.key" shares its name with another'):
        load(write(columns | {"m.key": [1, 2, 3]}))


def test_structs_binary_and_columns_of_nothing_arrive_as_from_any_table(write):
    pair = pa.list_(pa.float32(), 2)
    columns = {
        "user": pa.array([{"age": 7, "home": {"zip": 1.5}}, {"age": 8, "home": None}] * 2),
        "bytes": pa.array([b"ab", b""] * 2),
        "digest": pa.array([b"abc", b"def"] * 2, pa.binary(3)),
        "visits": pa.array([[{"a": 1, "b": "x"}], []] * 2),
        "boxes": pa.array(
            [{"low": [1, 2], "high": [3, 4]}] * 4, pa.struct({"low": pair, "high": pair})
        ),
        "nothing": pa.nulls(4),
        "empty": pa.array([[]] * 4),
        "last": [5, 6] * 2,
    }
    with pybridge.Loader(adapter(*open_stream(pa.table(columns)))) as loader:
        from_vectors = list(loader)
    for batches in load(write(columns)), from_vectors:
        assert {name: [row for b in batches for row in plain(b[name])] for name in batches[0]} == {
            "user.age": [7, 8] * 2,
            "user.home.zip": [1.5, "nan"] * 2,
            "bytes": [[97, 98], []] * 2,
            "digest": [[97, 98, 99], [100, 101, 102]] * 2,
            "visits.a": [[1], []] * 2,
            "visits.b": [["x"], []] * 2,
            "boxes.low": [[1, 2]] * 4,
            "boxes.high": [[3, 4]] * 4,
            "nothing": ["nan"] * 4,
            "empty": [[]] * 4,
            "last": [5, 6] * 2,
        }


@pytest.mark.parametrize("batch_size", [None, 2])
def test_a_loaders_fields_get_a_files_nulls_and_digits(write, batch_size):
    large = 2**60 + 1
    columns = {
        "whole": [1, None],
        "real": [None, 2.0],
        "list": [None, [3]],
        "pairs": pa.array([None, [4, 5]], pa.list_(pa.float32(), 2)),
        "price": pa.array([decimal.Decimal(large)] * 2, pa.decimal128(30, 2)),
        "unread": pa.array([(1, 2, 3)] * 2, pa.month_day_nano_interval()),
    }
    fields = {name: pybridge.Field(name, fill=-1) for name in ("whole", "real", "list", "pairs")}
    fields |= {"price": pybridge.Field("price", dtype="int64"), "unfilled": "pairs"}
    (batch,) = load(write(columns), fields=fields, batch_size=batch_size)
    assert {name: plain(value) for name, value in batch.items()} == {
        "whole": [1, -1],
        "real": [-1, 2],
        "list": [[], [3]],
        "pairs": [[-1, -1], [4, 5]],
        "price": [large] * 2,
        "unfilled": [["nan", "nan"], [4, 5]],
    }


def test_a_null_from_a_reader_is_an_error_that_no_fill_mends():
    fields = {"x": pybridge.Field("x", fill=0)}
    with pybridge.Loader(
        adapter(*open_stream(pa.table({"x": [1, None]}))), fields=fields
    ) as loader:
        with pytest.raises(pybridge.JavaError, match='"x" has a null in row 1.*or ArrowFile'):
            list(loader)


DRAWS = """
class Draws {
  record Row(long id) {}
  record Out(long drawn) {}
  static Out of(Row row, java.util.random.RandomGenerator random) {
    return new Out(random.nextLong());
  }
}
"""


def test_a_map_draws_other_numbers_for_each_row_and_the_same_on_any_workers(write, tmp_path):
    (tmp_path / "Draws.java").write_text(DRAWS)
    source = pybridge.sources.java(FILE, [write(*numbered(4))]).map(f"{tmp_path}/Draws.java::of")
    drawn = []
    for workers in 1, 3:
        with pybridge.Loader(source, workers=workers) as loader:
            drawn.append([number for batch in loader for number in batch["drawn"].tolist()])
    assert drawn[0] == drawn[1]
    assert len(set(drawn[0])) == 8


def test_an_unsigned_dictionary_index_is_not_read_as_negative(read):
    assert read(encoded([255], list(range(1000, 1256)), "uint8")).tolist() == [1255]


def test_a_dictionary_delta_adds_words_for_later_batches(write):
    batches = {"x": encoded([0], ["a"])}, {"x": encoded([1, 0], ["a", "b"])}
    path = write(*batches, emit_dictionary_deltas=True)
    assert [batch["x"] for batch in load(path)] == [["a"], ["b", "a"]]


@pytest.mark.parametrize("name", ["float16", "float32", "float64"])
def test_a_null_float_is_nan(write, name):
    values = pa.array(np.array([1, 2, 3, 4], name), mask=np.array([False, True, False, False]))
    columns = {
        "plain": values[:2],
        "encoded": encoded([None, 1], values),
        "fixed": pa.FixedSizeListArray.from_arrays(values, 2, mask=pa.array([False, True])),
        "list": pa.ListArray.from_arrays([0, 1, 4], values),
    }
    (batch,) = load(write(columns))
    dtype = getattr(torch, name)
    assert_same(batch["plain"], [1, NAN], dtype)
    assert_same(batch["encoded"], [NAN, NAN], dtype)
    assert_same(batch["fixed"], [[1, NAN], [NAN, NAN]], dtype)
    assert_same(batch["list"].values, [1, NAN, 3, 4], dtype)


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (pa.array([1, None]), "null in row 1"),
        (pa.array([True, None]), "null in row 1"),
        (pa.array([1, None], pa.date32()), "null in row 1"),
        (encoded([0, None], [5]), "null in row 1"),
        (encoded([0, 1], [5, None]), "null in row 1"),
        (pa.array([[1, 2], [3, None]], pa.list_(pa.int32(), 2)), "null in row 1"),
        (
            pa.FixedSizeListArray.from_arrays(pa.array([1, 2]), 1, mask=pa.array([False, True])),
            "null in row 1",
        ),
        (pa.array([[1], [], [2, None]]), "null in row 2"),
        (pa.array([[1.0], None]), "null in place of a list in row 1"),
        (pa.array([2**63], pa.uint64()), "uint64 9223372036854775808"),
        (encoded([3], ["a"]), "index 3 is outside"),
        (pa.array([[["a"]]]), "strings in lists within lists"),
        (pa.array([[[1]]]), "lists within lists"),
        (encoded([0], [[1]]), "unsupported type"),
    ],
    ids=lambda value: str(getattr(value, "type", "")),
)
def test_what_cannot_be_read_is_named(write, array, message):
    path = write({"fine": range(len(array)), "x": array})
    with pytest.raises(pybridge.JavaError, match=f'(column|field) "x".*{message}'):
        load(path)
    assert support.ids({"id": b["fine"]} for b in load(path, ["fine"])) == list(range(len(array)))


def test_columns_come_as_chosen_and_repeated_or_unknown_names_are_refused(write):
    path = write(pa.record_batch([[1], [2], [3], [4]], names=["a", "a", "b", "c"]))
    assert list(load(path, ["c", "b"])[0]) == ["c", "b"]
    for args, message in [
        ((), '"a" shares its name with another'),
        ((["z"],), 'column "z", and there is none. The columns are: "a", "b", "c"'),
        ((["b", "b"],), "each only once"),
    ]:
        with pytest.raises(pybridge.JavaError, match=message):
            load(path, *args)


def test_an_empty_record_batch_is_a_batch_of_no_rows(write):
    pairs = pa.array([[1, 2]], pa.list_(pa.int8(), 2))
    full = pa.record_batch({"pairs": pairs, "list": [[1]], "text": ["a"]})
    empty, last = load(write(full[:0], full))
    assert (empty["pairs"].shape, len(empty["list"]), empty["text"]) == ((0, 2), 0, [])
    assert last["pairs"].tolist() == [[1, 2]]


@pytest.mark.parametrize("kind", [pa.decimal32(9, 2), pa.decimal64(18, 2)], ids=str)
def test_decimal32_and_decimal64_arrive_as_float64(write, kind):
    values = pa.array([decimal.Decimal("-9999999.99"), None, decimal.Decimal("0.10")], kind)
    columns = {
        "plain": values,
        "encoded": encoded([2, 1, 0], values),
        "list": pa.ListArray.from_arrays([0, 0, 1, 3], values),
    }
    (batch,) = load(write(columns))
    assert_same(batch["plain"], [-9999999.99, NAN, 0.1], torch.float64)
    assert_same(batch["encoded"], [0.1, NAN, -9999999.99], torch.float64)
    assert_same(batch["list"].values, [-9999999.99, NAN, 0.1], torch.float64)


def test_a_narrow_decimal_from_the_c_data_interface_is_not_misread():
    table = pa.table({"x": pa.array([decimal.Decimal(1)] * 2, pa.decimal64(9, 2))})
    allocator = jpype.JClass("org.apache.arrow.memory.RootAllocator")()
    with jpype.JClass("org.apache.arrow.c.ArrowArrayStream").allocateNew(allocator) as stream:
        table.to_reader()._export_to_c(stream.memoryAddress())
        reader = jpype.JClass("org.apache.arrow.c.Data").importArrayStream(allocator, stream)
    with pybridge.Loader(adapter(reader, allocator)) as loader:
        with pytest.raises(pybridge.JavaError, match='"x" is a decimal64.*Use ArrowFile'):
            list(loader)


@pytest.mark.parametrize(
    "kind", [pa.string(), pa.large_string(), pa.string_view(), pa.float64()], ids=str
)
def test_dictionaries_grow_from_nothing_and_are_replaced(tmp_path, kind):
    words = [None if n % 7 == 3 else n / 2 if kind == pa.float64() else "w" * n for n in range(300)]
    versions = [words[:0], words[:1], words[:9], words[:11], words, words[20:5:-1], words[:4]]
    arrays = [encoded(range(len(v)), pa.array(v, kind), "int16") for v in versions]
    options = pa.ipc.IpcWriteOptions(emit_dictionary_deltas=True)
    path = tmp_path / "data.arrows"
    with pa.ipc.new_stream(path, pa.schema({"x": arrays[0].type}), options=options) as writer:
        for array in arrays:
            writer.write_batch(pa.record_batch({"x": array}))
    for workers in 1, 3:
        for batch, version in zip(load(path, workers=workers), versions, strict=True):
            if kind == pa.float64():
                assert_same(batch["x"], [NAN if v is None else v for v in version], torch.float64)
            else:
                assert batch["x"] == version


def test_text_that_is_not_utf8_is_an_error(read):
    assert read(["\ufffd"]) == ["\ufffd"]
    with pytest.raises(pybridge.JavaError, match='"x".*not UTF-8 in row 1'):
        read(pa.array([b"cafe", b"caf\xe9"]).view(pa.string()))


@pytest.mark.parametrize("bad", [None, 2**63])
def test_an_error_names_the_file_the_record_batch_and_the_row(write, bad):
    path = write(*({"x": pa.array([1, value], "uint64")} for value in (2, 3, 4, bad)))
    message = f'"x" has .* in row 1 of record batch 3 of {re.escape(str(path))}'
    with pytest.raises(pybridge.JavaError, match=message):
        load(path, workers=2)
