"""Java's kinds of example and of value, and the errors for bad ones."""

import pytest
import torch

from pybridge import Field, JavaError, Loader, MemoryLimitError

from .reading import read as read_source

N = range(40)


def read(method, *args, **options):
    return read_source(f"fixtures.Samples::{method}", *args, **options)


@pytest.mark.parametrize("method", ["plain", "boxed", "maps"])
def test_primitives_and_their_boxes_get_the_matching_dtypes(method):
    expected = {
        "z": ("bool", [n % 2 == 1 for n in N]),
        "b": ("int8", [-n for n in N]),
        "s": ("int16", list(N)),
        "i": ("int32", list(N)),
        "l": ("int64", [2**60 + n for n in N]),
        "f": ("float32", [n / 2 for n in N]),
        "d": ("float64", [n / 10 for n in N]),
        "c": ("text", ["x"] * 40),
    }
    found = read(method, 40)
    assert found == expected
    assert list(found) == (sorted(expected) if method == "maps" else list(expected))


@pytest.mark.parametrize("method", ["plain", "boxed"])
@pytest.mark.parametrize("dtype", ["float32", "float64", "bfloat16", "int64", "int32", "int8"])
def test_a_stack_is_cast_as_torch_casts(method, dtype):
    names = "zbsi" if dtype.startswith("int") else "zbsilfd"
    own = read(method, 40)
    columns = [torch.tensor(own[name][1], dtype=getattr(torch, own[name][0])) for name in names]
    expected = torch.stack([column.to(getattr(torch, dtype)) for column in columns], 1)
    fields = {"x": Field(list(names), dtype=dtype), "again": "i", "own": Field(["i", "s", "i"])}
    assert read(method, 40, fields=fields) == {
        "x": (dtype, expected.tolist()),
        "again": own["i"],
        "own": ("int32", [[n] * 3 for n in N]),
    }


def test_times_have_the_units_of_jdbc():
    hour = 3_600_000_000
    assert read("times") == {
        "date": ("int32", [-2]),
        "time": ("int64", [hour + 1]),
        "zonedTime": ("int64", [1]),
        "local": ("int64", [25 * hour + 1]),
        "instant": ("int64", [-1]),
        "zoned": ("int64", [-1]),
        "duration": ("int64", [-1_500_000]),
    }


def test_enums_and_uuids_become_text_and_big_numbers_become_numbers():
    assert read("others", str(2**63 - 1)) == {
        "text": ("text", ["é😀"]),
        "colour": ("text", ["GREEN"]),
        "uuid": ("text", ["00000000-0000-0000-0000-000000000001"]),
        "big": ("int64", [2**63 - 1]),
        "decimal": ("float64", [1.25]),
    }


def test_a_decimal_beyond_every_float_is_no_infinity():
    assert read_source("fixtures.Unusual::decimal", "1e308") == {"data": ("float64", [1e308])}
    with pytest.raises(JavaError, match=r"value -1E\+309, which does not fit float64.* example 0"):
        read_source("fixtures.Unusual::decimal", "-1e309")


def test_arrays_buffers_and_lists_become_rows_that_can_be_cast():
    own = read("lists", 40)
    assert own == {
        "floats": ("float32", [[n, 0.5] for n in N]),
        "flags": ("bool", [[n % 2 == 1] for n in N]),
        "bytes": ("int8", [[-1]] * 40),
        "buffer": ("uint8", [[255, n] for n in N]),
        "boxes": ("int64", [[n] for n in N]),
        "list": ("int32", [list(range(n % 4)) for n in N]),
        "linked": ("float64", [[n / 4] for n in N]),
    }
    cast = read("lists", 40, fields={name: Field(name, dtype="float64") for name in own})
    assert cast == {name: ("float64", rows) for name, (_, rows) in own.items()}


def test_lists_within_lists_are_shaped_padded_and_truncated():
    fields = {
        "cube": Field("cube", shape=(2, 1, 2), dtype="int64"),
        "rows": Field("rows", pad=-1),
        "mixed": Field("mixed", shape=(2, 1), truncate=True),
    }
    assert read("deep", 40, fields=fields) == {
        "cube": ("int64", [[[[n, 1]], [[2, 3]]] for n in N]),
        "rows": ("int64", [[[-1], [n]] for n in N]),
        "mixed": ("float32", [[[n], [1]] for n in N]),
    }


def test_an_empty_optional_is_a_null():
    fields = {"real": "real", "text": "text"} | {k: Field(k, fill=-1) for k in ("whole", "list")}
    assert read("maybe", 40, fields=fields) == {
        "real": ("float32", [n if n % 2 else "nan" for n in N]),
        "text": ("text", [None, "t"] * 20),
        "whole": ("int32", [n if n % 2 else -1 for n in N]),
        "list": ("int32", [[n] if n % 2 else [] for n in N]),
    }


def test_nested_records_have_dotted_names():
    fields = {"zip": Field("user.address.zip", fill=1), "height": "user.address.height"}
    assert read("visits", 40, fields=fields) == {
        "zip": ("int32", [-n if n % 3 else 1 for n in N]),
        "height": ("float64", [1.5 if n % 3 else "nan" for n in N]),
    }


def test_columns_that_are_not_named_do_no_harm():
    fields = {"up": "parent.id", "none": Field("parent.parent.id", fill=9)}
    assert read("trees", 2, fields=fields) == {"up": ("int64", [0, -1]), "none": ("int64", [9, 9])}


@pytest.mark.parametrize("shuffle", [False, True])
def test_a_reused_bean_gives_each_row_its_own_values(shuffle):
    found = read("reused", 40, shuffle=shuffle)
    assert list(found) == ["id", "xValues", "name", "open", "even"]
    rows = sorted(zip(*(rows for _, rows in found.values()), strict=True))
    assert rows == [(n, [n, n], f"n{n}", n, n % 2 == 0) for n in N]


@pytest.mark.parametrize(
    ("examples", "dtype"), [([1, 2], "int64"), (["a", "b"], "text"), ([[], [0.5]], "float64")]
)
def test_a_bare_value_is_the_field_data(examples, dtype):
    assert read("given", examples) == {"data": (dtype, examples)}


def test_a_type_may_show_only_after_many_batches():
    assert read("sparse", 500, 499) == {
        "inner.y": ("float64", ["nan"] * 499 + [2.5]),
        "list": ("int16", [[]] * 499 + [[7]]),
        "x": ("float32", ["nan"] * 499 + [1.5]),
    }


def test_a_dtype_stands_for_a_type_that_shows_too_late():
    fields = {name: Field(name, dtype="float32") for name in ("x", "list", "inner.y")}
    found = read("sparse", 12_000, 11_999, fields=fields, batch_size=1000)
    assert [rows[-2:] for _, rows in found.values()] == [["nan", 1.5], [[], [7]], ["nan", 2.5]]


def test_a_dtype_takes_any_mix_of_numbers():
    examples = [{"a.b": 1}, {"a.b": 2.5, "more": "x"}, {"a.b": True}]
    fields = {"x": Field("a.b", dtype="float32")}
    assert read("given", examples, fields=fields) == {"x": ("float32", [1, 2.5, 1])}


def test_examples_of_several_classes_may_share_columns():
    assert read("mixed", fields=["id"]) == {"id": ("int64", [1, 2, 3])}


def test_what_is_truncated_need_not_fit():
    fields = {"x": Field("data", dtype="int8", shape=(2,), truncate=True)}
    assert read("given", [[1, 2, 1000]], fields=fields) == {"x": ("int8", [[1, 2]])}


GOOD = [{"a": 1, "b": [1]}] * 20
INT8 = {"x": Field(["s", "i"], dtype="int8")}


@pytest.mark.parametrize(
    ("method", "args", "fields", "message"),
    [
        ("given", [[*GOOD, {"b": [1]}]], {"x": "a"}, '"x" needs the column "a".* example 20.*"b"'),
        ("given", [[*GOOD, {"b": [1]}]], None, 'example 20. Missing: "a". New: none'),
        ("given", [[*GOOD, {"c": 1, "b": [1]}]], None, 'example 20. Missing: "a". New: "c"'),
        ("given", [[*GOOD, {"a": 1.0, "b": [1]}]], None, '"a" has .*double.*long.* example 20'),
        ("given", [[*GOOD, {"a": 1, "b": 1}]], None, '"b" has .*long.*a list.* example 20'),
        ("given", [[*GOOD, {"a": 1, "b": ["1"]}]], None, '"b" has .*String.* example 20'),
        ("given", [[*GOOD, {"a": None, "b": []}]], None, '"a" has a null in example 20.*fill'),
        ("given", [[*GOOD, None]], None, "null as example 20"),
        (
            "given",
            [[*GOOD, {"b": [1, 2]}]],
            {"x": Field("b", shape=(1,))},
            '"x" .*length 2.* example 20',
        ),
        ("given", [[{"a": {"b": 1}}]], ["b"], 'The columns are: "a.b"'),
        ("given", [[{"a": None}]], None, '"a" has no declared type.*dtype'),
        ("plain", [200], INT8, r'"x" \(column "s"\) has the value 128.*int8.* example 128'),
        ("others", [str(2**63)], None, '"big" has the value 9223372036854775808.* example 0'),
        ("visits", [1], ["age"], 'are: "id", "user.age", "user.address.zip", "user.address.h'),
        ("visits", [1], ["id.x"], 'needs the column "id.x"'),
        ("visits", [1], ["user"], '"user" has a record.* example 0'),
        ("trees", [1], ["thread"], '"thread" has a java.lang.Thread, .*no tensor.* example 0'),
        ("trees", [1], ["date"], '"date" has a java.util.Date, .*no tensor'),
        ("trees", [1], ["users"], '"users" has a list of records'),
        ("trees", [1], None, '"parent.parent.* no tensor.* in fields'),
        ("mixed", [], None, 'example 1. Missing: "user". New: "features", "history"'),
    ],
)
def test_bad_input_names_the_field_and_the_example(method, args, fields, message):
    with pytest.raises(JavaError, match=f"(?i)Samples::{method}: .*{message}"):
        read(method, *args, fields=fields)


def test_an_error_counts_the_examples_of_all_ranks_and_comes_after_the_good_batches():
    examples = [*GOOD, *GOOD[:1], {"a": "text", "b": [1]}]
    options = {"world_size": 2, "even": False, "batch_size": 2}
    assert read("given", examples, rank=0, **options)["a"] == ("int64", [1] * 11)
    with Loader("fixtures.Samples::given", [examples], rank=1, **options) as loader:
        batches = iter(loader)
        assert [next(batches)["a"].tolist() for _ in range(5)] == [[1, 1]] * 5
        with pytest.raises(JavaError, match="example 21"):
            next(batches)


DENSE = {"id": "id", "x": Field("features", shape=(256,))}


@pytest.mark.parametrize("batch_size", [200, 400, 900])
def test_a_batch_may_take_most_of_the_limit(batch_size):
    options = {"batch_size": batch_size, "fields": DENSE, "memory_limit": "1MiB"}
    with Loader("fixtures.Samples::clicks", [3000, 256], **options) as loader:
        seen = []
        for batch in loader:
            with batch:
                assert batch["x"].eq(batch["id"][:, None]).all()
                seen += batch["id"].tolist()
    assert seen == list(range(3000))


def test_a_huge_batch_size_needs_room_only_for_the_rows_there_are():
    options = {"batch_size": 2**31 - 1, "fields": DENSE, "memory_limit": "1MiB"}
    assert read("clicks", 100, 256, **options)["id"][1] == list(range(100))
    with pytest.raises(MemoryLimitError):
        read("clicks", 2000, 256, **options)
