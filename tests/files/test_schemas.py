"""Files whose schemas differ, which every format merges by the same rules."""

import json
import math
from decimal import Decimal

import pyarrow as pa
import pytest

from pybridge import Field, Loader

from .formats import DIGITS

IDS = [2**60, 2**60 + 1, 2**60 + 2]


def decimals(values, precision=38, scale=0):
    return pa.array(map(Decimal, values), pa.decimal128(precision, scale))


def test_a_decimal_of_scale_0_is_int64_and_a_float_dtype_takes_any_value(folder):
    folder.write("a", {"id": decimals(IDS), "huge": decimals([1, 10**30, 2])})
    fields = {"id": "id", "huge": Field("huge", dtype="float64")}
    assert folder.read(fields) == {"id": IDS, "huge": [1, 1e30, 2]}
    with pytest.raises(ValueError, match=r'"huge" has the value 10+, .* in row 1 of'):
        folder.read()


@pytest.mark.parametrize(
    ("first", "second", "dtype"),
    [
        (pa.array([-3], "int32"), pa.array([2**60 + 1]), "int64"),
        (pa.array([200], "uint8"), pa.array([-1], "int8"), "int16"),
        (pa.array([2**32 - 1], "uint32"), pa.array([5], "uint64"), "int64"),
        (pa.array([0.5], "float32"), pa.array([0.1]), "float64"),
        (pa.array([-0.5], "float16"), pa.array([2**-20], "float32"), "float32"),
        (pa.array([2**31 - 1], "int32"), pa.array([0.5], "float32"), "float64"),
        (decimals(IDS[1:2]), pa.array([7], "int16"), "int64"),
        (decimals([3], 5), decimals(["0.25"], 20, 2), "float64"),
    ],
)
def test_types_widen_where_nothing_is_lost(folder, first, second, dtype):
    folder.write_each(first, second, first)
    with Loader(folder.source(), batch_size=1) as loader:
        assert {str(batch["x"].dtype) for batch in loader} == {f"torch.{dtype}"}
    values = pa.array(first).to_pylist() + second.to_pylist() + first.to_pylist()
    assert folder.read({"x": "x", "both": Field(["x", "x"])}) == {
        "x": values,
        "both": [[value] * 2 for value in values],
    }


def test_lists_widen_and_may_have_a_fixed_size_in_some_files(folder):
    folder.write_each(pa.array([[1, 2], [3, 4]], pa.list_(pa.int8(), 2)), pa.array([[2**40]]))
    assert folder.read() == {"x": [[1, 2], [3, 4], [2**40]]}


def test_integers_and_doubles_need_a_dtype(folder):
    folder.write_each(pa.array(IDS[1:2]), pa.array([2.0]))
    folder.refuses('"x" is float64 in .*1, and int64 in .*0. .* give the Field a dtype')
    fields = {"whole": Field("x", dtype="int64"), "real": Field("x", dtype="float32")}
    assert folder.read(fields) == {"whole": [IDS[1], 2], "real": [2.0**60, 2]}
    folder.write("2", {"x": [0.5]})
    with pytest.raises(ValueError, match=r"0\.5, which does not fit int64, in row 0 of .*2"):
        folder.read(fields)


def test_each_item_of_mixed_lists_must_fit_the_dtype_even_where_it_is_cut(folder):
    folder.write_each(pa.array([IDS]), pa.array([[2.0, None, 3.0]]))
    fields = {"x": Field("x", dtype="int64", shape=2, truncate=True, fill=0)}
    assert folder.read(fields) == {"x": [IDS[:2], [2, 0]]}
    folder.write("2", {"x": [[1.0, 2.0], [1.0, 2.0, 0.5]]})
    with pytest.raises(ValueError, match=r"0\.5, which does not fit int64, in row 1 of .*2"):
        folder.read(fields)


def test_a_decimal_beyond_int64_is_named_with_its_row_behind_nulls_and_lists(folder):
    rows = [[7, None], None, [], [1, None, 10**30]]
    rows = [row and [item and Decimal(item) for item in row] for row in rows]
    folder.write("a", {"x": pa.array(rows, pa.list_(pa.decimal128(38, 0)))})
    with pytest.raises(ValueError, match=r"has the value 10+, .* in row 3 of"):
        folder.read({"x": Field("x", fill=0)})


def test_a_column_that_a_file_lacks_needs_a_fill(folder):
    folder.write("0", {"id": [0], "x": [0.5], "text": ["a"]})
    folder.write("1", {"id": [1]})
    for fields in None, ["x"], ["text"]:
        folder.refuses("is in .*0, and not in .*1. Give its Field a fill", fields)
    fields = {name: Field(name, fill=math.nan) for name in ("x", "text")}
    assert folder.read(fields) == {"x": [0.5, "nan"], "text": ["a", None]}
    assert folder.read(["id"]) == {"id": [0, 1]}


def test_a_name_in_another_case_is_an_error_even_with_a_fill(folder):
    folder.write("0", {"score": [0.5]})
    folder.write("1", {"Score": [1.5]})
    folder.refuses('"score" of .*0 is spelt "Score" in .*1', {"x": Field("score", fill=0)})


def test_the_index_that_pandas_left_in_some_files_is_read_only_if_named(folder):
    folder.write("0", {"id": [0], "__index_level_0__": [9]})
    folder.write("1", {"id": [1]})
    assert folder.read() == {"id": [0, 1]}
    assert folder.read({"i": Field("__index_level_0__", fill=-1)}) == {"i": [9, -1]}


@pytest.mark.parametrize("empty_first", [True, False])
def test_a_shard_of_empty_lists_or_of_nulls_takes_the_others_type(folder, empty_first):
    empty = {"flat": [[]], "deep": [[]], "pairs": [[]], "user": [None]}
    full = {"flat": [[1]], "deep": [[[2]]], "pairs": [[{"a": 3}]], "user": [{"age": 0.5}]}
    folder.write("0" if empty_first else "2", empty)
    folder.write("1", full)
    fields = {"flat": "flat", "deep": Field("deep", pad=0), "a": "pairs.a", "age": "user.age"}
    wanted = {"flat": [[], [1]], "deep": [[[0]], [[2]]], "a": [[], [3]], "age": ["nan", 0.5]}
    assert folder.read(fields) == {k: v if empty_first else v[::-1] for k, v in wanted.items()}


def test_times_with_and_without_a_zone_disagree(folder):
    zones = "UTC", "Asia/Tokyo", None
    times = [pa.array([5], pa.timestamp("us", zone)) for zone in zones]
    folder.write_each(*times[:2])
    assert folder.read() == {"x": [5, 5]}
    folder.write_each(*times)
    folder.refuses("with no zone in .*2, and .* with a zone in .*0")


def test_class_labels_with_other_names_disagree(folder):
    def labelled(names):
        label = {"names": names, "_type": "ClassLabel"}
        features = {"y": label, "tags": {"feature": label, "_type": "List"}}
        metadata = {"huggingface": json.dumps({"info": {"features": features}})}
        return pa.table({"id": [7], "y": [0], "tags": [[1]]}, metadata=metadata)

    folder.write("0", labelled(["é", "dog"]))
    folder.write("1", labelled(["é", "dog"]))
    assert folder.read(["y"]) == {"y": [0, 0]}
    folder.write("2", labelled(["dog", "é"]))
    for name in "y", "tags":
        folder.refuses(r"labels \[dog, é\].* in .*2, and .*labels \[é, dog\]", [name])
    assert folder.read(["id"]) == {"id": [7] * 3}


def test_a_maps_members_are_named_by_their_places(folder):
    kind = pa.map_(pa.field("value", pa.int64(), False), pa.field("key", pa.int64()))
    folder.write("0", {"m": pa.array([[(1, 10)]], kind)})
    folder.write("1", {"m": pa.array([[(2, 20)]], pa.map_(pa.int64(), pa.int64()))})
    assert folder.read() == {"m.key": [[1], [2]], "m.value": [[10], [20]]}


def test_nulls_that_will_be_errors_are_all_named_before_the_first_batch(folder):
    folder.write("0", {"a": [1], "b": [True], "c": [1], "real": [0.5]})
    folder.write("1", {"a": [1, None], "b": [None, None], "c": [1, None], "real": [0.5, None]})
    fields = {"a": "a", "b": "b", "c": Field("c", fill=0), "real": "real"}
    folder.refuses(r'a null in "a" \(in \S+1\), "b" \(in \S+1\)\. Give', fields)
    folder.refuses(r'a null in "a" \(in \S+1\), "b" \(in \S+1\), "c" ')
    assert folder.read({"x": Field(["a", "c"], dtype="float32")})["x"][2] == ["nan", "nan"]


@pytest.mark.parametrize("folder", ["parquet", "compressed"], indirect=True)
def test_a_file_may_be_replaced_by_its_copy_in_mid_epoch(folder):
    folder.write_each(*(pa.array([number] * 3) for number in range(9)))
    with Loader(folder.source(), batch_size=3, prefetch=1) as loader:
        batches = iter(loader)
        next(batches)
        (folder.path / ".copy").write_bytes((folder.path / "8").read_bytes())
        (folder.path / ".copy").replace(folder.path / "8")
        assert [batch["x"][0].item() for batch in batches] == list(range(1, 9))


def test_uint32_widens_to_a_double(folder):
    folder.write_each(pa.array([4_000_000_001], pa.uint32()), pa.array([0.5], pa.float32()))
    assert folder.read() == {"x": [4_000_000_001, 0.5]}


def test_the_schema_has_each_column_as_all_files_have_it_together(folder):
    counts = pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int8()))
    folder.write("0", {"n": pa.array([1], "int8"), "tags": [["a"]], "m": counts, "odd": [1]})
    folder.write("1", {"n": pa.array([1], "int32"), "tags": [[]], "m": counts, "odd": ["a"]})
    folder.write("2", {"n": [None], "tags": [None], "m": counts, "late": [0.5]})
    schema = folder.source().schema()
    assert "is text in" in schema.pop("odd")
    assert schema == {
        "n": "int32",
        "tags": "list<text>",
        "m.key": "list<text>",
        "m.value": "list<int8>",
        "late": "float64",
    }


@pytest.mark.parametrize(
    ("values", "kinds"),
    [
        (
            [Decimal("12345678901234567890.123456789"), Decimal("-0.10"), None],
            [pa.decimal128(38, 9), pa.decimal128(4, 2), pa.null()],
        ),
        ([10**30 + 1, 2**64 - 1, -7], [pa.decimal128(38, 0), pa.uint64(), pa.int8()]),
    ],
    ids=["scales", "integers"],
)
def test_a_method_gets_every_digit_of_a_decimal(folder, values, kinds):
    for number, (value, kind) in enumerate(zip(values, kinds, strict=True)):
        lists = pa.array([[value, None]] * 2, pa.list_(kind))
        folder.write(str(number), {"x": pa.array([value, None], kind), "list": lists})
    with Loader(folder.source().map(DIGITS), batch_size=10, fields=["text"]) as loader:
        [batch] = loader
    digits = ["null" if value is None else str(value) for value in values]
    assert batch["text"] == [f"{x} [{one}, null]" for one in digits for x in (one, "null")]
