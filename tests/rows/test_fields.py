import enum
import math
import pickle

import numpy as np
import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import pybridge
from pybridge import Field, Loader

DTYPES = [
    "bool",
    "uint8",
    "int8",
    "int16",
    "int32",
    "int64",
    "float16",
    "bfloat16",
    "float32",
    "float64",
]


def read(field, step=1000, batch_size=1000, **columns):
    """The field "f" of each batch. A column is its type and then its rows."""
    with Loader(
        "fixtures.Columns", [columns, step], batch_size=batch_size, fields={"f": field}
    ) as loader:
        return [batch["f"] for batch in loader]


def refused(match, field, **columns):
    with pytest.raises(ValueError, match=match) as caught:
        read(field, **columns)
    assert isinstance(caught.value, pybridge.JavaError)
    assert str(caught.value).startswith('fixtures.Columns: The field "f"')


@pytest.mark.slow
def test_a_fill_or_a_pad_beyond_a_float_dtype_is_refused():
    refused(
        "cannot hold its fill of 70000", Field("c", dtype="float16", fill=70000), c=["INT32", 1]
    )
    refused("cannot hold its pad of 1.0E39", Field("c", pad=1e39), c=["FLOAT32[]", [1.0]])


def rows_of(ragged):
    return [part.tolist() for part in ragged.values.tensor_split(ragged.offsets[1:-1])]


def test_selecting_and_renaming_copy_nothing():
    fields = {"features": "x", "again": "x", "at": "address"}
    with Loader("fixtures.Slices", [8, 4, {"address": 1}], fields=fields) as loader:
        batch = next(iter(loader))
    assert list(batch) == ["features", "again", "at"]
    assert batch["features"].data_ptr() == batch["at"][0]
    batch["features"].zero_()
    assert batch["again"][:, 0].tolist() == [0, 1, 2, 3]


def test_a_batch_of_the_right_size_is_not_copied():
    with Loader("fixtures.Slices", [8, 4, {"address": 1}], batch_size=4) as loader:
        assert [batch["x"].data_ptr() == batch["address"][0] for batch in loader] == [True, True]


def test_a_row_source_keeps_its_batches_and_its_0d_fields():
    fields = {"y": Field("id", dtype="float32"), "seed": "seed"}
    options = {"batch_size": 4, "shuffle": True, "workers": 2}
    with Loader("fixtures.Rows", [10], **options) as plain:
        with Loader("fixtures.Rows", [10], fields=fields, **options) as shaped:
            assert len(shaped) == 3
            for before, after in zip(plain, shaped, strict=True):
                assert torch.equal(after["y"], before["id"].float())
                assert torch.equal(after["seed"], before["seed"])


@pytest.mark.parametrize("target", DTYPES)
@pytest.mark.parametrize("origin", DTYPES)
def test_casts_are_torchs_or_refused(origin, target):
    if getattr(torch, origin).is_floating_point:
        edges = [0.0, -0.0, 1.0, -1.0, 0.5, 255.0, 256.0, 2049.0, 65520.0, 2.0**31, -(2.0**63)]
        edges += [2.0**63, 1 + 2**-11 + 2**-30, 1 + 2**-8 + 2**-30, 1e-8, 1e300, math.inf, math.nan]
    else:
        edges = [0, 1, 2, -1, 127, 128, -128, -129, 255, 256, 2**15, 2**24 + 1, 2**31, -(2**31)]
        edges += [2**53 + 1, 2**60 + 2**36 + 1, 2**63 - 1, -(2**63)]
        edges = [v for v in edges if torch.tensor(v).to(getattr(torch, origin)).item() == v]
    values = torch.tensor(edges, dtype=torch.float64 if type(edges[0]) is float else torch.int64)
    held = values.to(getattr(torch, origin)).isinf() == values.isinf()
    edges = [edge for edge, fits in zip(edges, held, strict=True) if fits]
    values = values[held].to(getattr(torch, origin))
    expected = values.to(getattr(torch, target))
    pairs = list(zip(edges, values.tolist(), expected.tolist(), strict=True))
    rounds = expected.is_floating_point()
    good = [
        i for i, (_, was, now) in enumerate(pairs) if was == now or (rounds and not math.isinf(now))
    ]
    field = Field("c", dtype=target)
    [got] = read(field, c=[origin.upper(), *(edges[i] for i in good)])
    torch.testing.assert_close(got, expected[good], rtol=0, atol=0, equal_nan=True)
    for i in set(range(len(edges))) - set(good):
        refused(f"does not fit {target}, in row 1", field, c=[origin.upper(), 0, edges[i]])


@pytest.mark.parametrize(
    ("types", "common"),
    [
        ("BOOL UINT8", "uint8"),
        ("UINT8 INT8", "int16"),
        ("INT32 INT64", "int64"),
        ("INT8 FLOAT16", "float16"),
        ("INT16 FLOAT16", "float32"),
        ("FLOAT16 BFLOAT16", "float32"),
        ("INT32 FLOAT32", "float64"),
    ],
)
def test_a_stack_takes_the_type_that_holds_its_columns(types, common):
    one, two = types.split()
    [got] = read(Field(["b", "a"]), a=[one, 0, 1], b=[two, 2, 3])
    assert got.dtype == getattr(torch, common)
    assert got.tolist() == [[2, 0], [3, 1]]


def test_a_long_stack_fills_the_nulls_of_each_column():
    columns = {
        f"c{k}": ["INT32", *(None if n % 7 == k else n * k for n in range(900))] for k in range(9)
    }
    [got] = read(Field(list(columns), dtype=np.float32, fill=-1), step=333, **columns)
    assert got.tolist() == [[-1 if n % 7 == k else n * k for k in range(9)] for n in range(900)]


def test_a_null_is_nan_or_none_unless_there_is_a_fill():
    assert read("c", c=["FLOAT32", None, 1.0])[0].isnan().tolist() == [True, False]
    assert read(Field("c", dtype="float64"), c=["INT32", None])[0].isnan().all()
    assert read(Field("c", fill=True), c=["BOOL", None, 0])[0].tolist() == [True, False]
    assert read(Field("c", fill=7), c=["FLOAT64", None, math.inf])[0].tolist() == [7, math.inf]
    assert read(Field("c", fill=7), c=["FLOAT64", math.nan])[0].isnan().all()
    assert read("c", c=["TEXT", None, "", "🐢\0"]) == [[None, "", "🐢\0"]]
    assert read(Field("c", fill="?"), c=["TEXT", None, ""]) == [["?", ""]]


def test_a_flat_list_takes_a_shape_of_several_sizes():
    [got] = read(Field("c", shape=(2, 2), pad=9), c=["INT8[]", [1, 2, 3, 4], [5]])
    assert got.tolist() == [[[1, 2], [3, 4]], [[5, 9], [9, 9]]]


def test_a_member_of_an_enum_of_ints_pads_and_fills_as_its_number():
    token = enum.Enum("Token", {"PAD": 9, "UNKNOWN": 7}, type=int)
    [got] = read(
        Field("c", shape=2, pad=token.PAD, fill=token.UNKNOWN), c=["INT8[]", [1, None], [5]]
    )
    assert got.tolist() == [[1, 7], [5, 9]]


def test_a_tensor_is_cut_or_padded_as_a_list_is():
    fields = {"cut": Field("x", shape=2, truncate=True), "long": Field("x", shape=4, pad=-1)}
    with Loader("fixtures.Slices", [2, 2], fields=fields) as loader:
        [batch] = loader
    assert batch["cut"].tolist() == [[0, 0], [1, 1]]
    assert batch["long"].tolist() == [[0, 0, 0, -1], [1, 1, 1, -1]]


@pytest.mark.parametrize(
    ("field", "column", "match"),
    [
        ("c", ["INT64", 1, 2, None], r'\(column "c"\) has a null in row 2\. Give the Field a fill'),
        ("c", ["INT64[]", [1], [], [2, None]], "has a null in row 2"),
        ("c", ["FLOAT32[]", [1.0], None], "a null in place of a list in row 1"),
        ("c", ["INT8[][]", [[1, 2]]], r"lists within lists.*shape \(this row's is \(1, 2\)\)"),
        ("c", ["TEXT[][]", [["a"]]], "strings in lists within lists"),
        (
            Field("c", shape=2),
            ["INT8[]", [1, 2], [3]],
            "length 1, where its shape needs 2, in row 1",
        ),
        (Field("c", shape=1, pad=0), ["INT8[]", [], [1, 2]], "length 2.* row 1.*truncate=True"),
        (Field("c", shape=(1, 1)), ["INT8[][]", [[1]], [[]]], "length 0.* row 1"),
        (Field("c", shape=2), ["INT8[][]", [[1, 2]]], "2 dimensions, where its shape has 1"),
        (Field("c", dtype="int8", pad=0), ["INT32[][]", [], [[], [1, 300]]], "300.* row 1"),
        (Field("c", pad=0), ["INT8", 1], "one number, and no list"),
        (Field("c", fill=0.5), ["INT8", 1], "cannot hold its fill of 0.5"),
        (Field("c", fill="x"), ["FLOAT32", 1.0], 'cannot hold its fill of "x"'),
        (Field("c", pad=-1), ["UINT8[]", [1]], "cannot hold its pad of -1"),
        (Field("c", fill=0), ["TEXT", "a"], "a string as fill"),
        (Field("c", dtype="int8"), ["TEXT", "1"], "Text has no dtype"),
        (Field(["c"]), ["INT8[]", [1]], "Only those can be stacked"),
        ("d", ["INT8", 1], 'needs the column "d".*The columns are: "c"'),
    ],
)
def test_bad_data_names_the_field_and_the_row(field, column, match):
    refused(match, field, c=column)


def test_a_stack_that_no_type_holds_is_refused():
    refused("int64 and float32", Field(["a", "b"]), a=["INT64", 1], b=["FLOAT32", 1.0])


def dense(row, shape, field):
    """What the manual says that a list becomes. It raises where the stage must."""
    if row is None and field.fill is None:
        raise ValueError
    if not shape:
        return field.fill if row is None else row
    if row is None and field.shape:
        return np.full(shape, field.fill).tolist()
    row = row or []
    if (len(row) > shape[0] and not field.truncate) or (len(row) < shape[0] and field.pad is None):
        raise ValueError
    filler = np.full(shape[1:], field.pad).tolist()
    return [dense(item, shape[1:], field) for item in row[: shape[0]]] + [filler] * (
        shape[0] - len(row)
    )


def longest(rows, depth):
    rows = [row or [] for row in rows]
    inner = longest([item for row in rows for item in row], depth - 1) if depth > 1 else []
    return [max(map(len, rows), default=0), *inner]


@st.composite
def cases(draw):
    depth = draw(st.integers(1, 3))
    nulls = draw(st.booleans())
    value = st.integers(0, 99)
    for _ in range(depth):
        value = st.lists(st.one_of(value, value, st.none()) if nulls else value, max_size=3)
    rows = draw(st.lists(st.one_of(value, st.none()) if nulls else value, min_size=1, max_size=9))
    shape = draw(st.none() | st.tuples(*[st.integers(0, 3)] * depth))
    pad = draw(st.sampled_from([-1, -1, None] if shape or depth == 1 else [-1]))
    options = {"shape": shape, "pad": pad, "truncate": bool(shape) and draw(st.booleans())}
    options |= {"fill": draw(st.sampled_from([-2, -2, None]))}
    return depth, rows, Field("c", dtype=draw(st.sampled_from([None, "int64"])), **options)


@given(cases(), st.integers(1, 5), st.integers(1, 5), st.booleans())
@settings(
    max_examples=150,
    deadline=None,
    database=None,
    derandomize=True,
    suppress_health_check=list(HealthCheck),
)
@pytest.mark.slow
def test_lists_match_a_plain_model(case, step, batch_size, shuffle):
    depth, rows, field = case
    columns = {"c": ["INT16" + "[]" * depth, *rows], "id": ["INT64", *range(len(rows))]}
    options = {"batch_size": batch_size, "shuffle": shuffle, "fields": {"f": field, "id": "id"}}
    ragged = field.shape is None and field.pad is None

    def model(some):
        if ragged:
            return [dense(row, [len(row or [])], field) for row in some]
        return [dense(row, field.shape or longest(some, depth), field) for row in some]

    with Loader("fixtures.Columns", [columns, step], **options) as loader:
        try:
            model(rows)
        except ValueError:
            with pytest.raises(ValueError, match='The field "f"'):
                list(loader)
            return
        batches = list(loader)
    assert sorted(n for batch in batches for n in batch["id"].tolist()) == list(range(len(rows)))
    for batch in batches:
        got = rows_of(batch["f"]) if ragged else batch["f"].tolist()
        assert got == model([rows[n] for n in batch["id"]])


@pytest.mark.parametrize(
    ("make", "error", "match"),
    [
        (lambda: Field([]), ValueError, "empty"),
        (lambda: Field(3), TypeError, "column's name"),
        (lambda: Field("a", dtype="uint64"), ValueError, "dtype must be one of"),
        (lambda: Field("a", dtype="tensor"), ValueError, "dtype must be one of"),
        (lambda: Field("a", truncate=True), ValueError, "Pass a shape"),
        (lambda: Field("a", shape=(-1, 2)), ValueError, "at least 0"),
        (lambda: Field("a", shape=(2**40, 2**40)), ValueError, "too large"),
        (lambda: Field("a", pad="x"), TypeError, "pad must be a number"),
        (lambda: Field("a", fill=2**63), ValueError, "no integer dtype"),
        (lambda: Field(["a", "b"], pad=0), ValueError, "stacks scalar columns"),
        (lambda: Loader("A", fields="x"), TypeError, "a list of names or a dict"),
        (lambda: Loader("A", fields=[]), ValueError, "empty"),
        (lambda: Loader("A", fields=["x", "x"]), ValueError, "twice"),
        (lambda: Loader("A", fields=[Field("x")]), TypeError, "name must be a str"),
        (lambda: Loader("A", fields={"x": ["a", "b"]}), TypeError, r"write Field\("),
        (lambda: Loader("A", shuffle_buffer=9), ValueError, "shuffle=True"),
        (lambda: Loader("A", shuffle=True, shuffle_buffer=0), ValueError, "at least 1"),
    ],
)
def test_bad_arguments_fail_at_once(make, error, match):
    with pytest.raises(error, match=match):
        make()


def test_a_field_compares_pickles_and_prints_by_value():
    field = Field("a", dtype=np.int32, fill=np.float32(2), shape=torch.Size([3]))
    assert field == Field("a", dtype="torch.int32", fill=2, shape=3)
    assert pickle.loads(pickle.dumps(field)) == field
    assert repr(field) == "Field('a', dtype=torch.int32, fill=2.0, shape=(3,))"
