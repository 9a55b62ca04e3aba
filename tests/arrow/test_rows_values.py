"""What ``sources.arrow`` makes of each type, whether it maps the files or reads them."""

import decimal
import re
from functools import partial

import numpy as np
import pyarrow as pa
import pytest

import pybridge
from pybridge import Field
from tests.parquet.parquet_support import check_text

from .arrow_support import TEXT, encoded
from .rows_support import columns, save
from .rows_support import compression as compression
from .test_arrow_extensions import ARRAY_2D, tensors
from .test_arrow_formats import PUBLIC, unreadable_columns, with_pyarrow

COUNT = 150
UNSIGNED = "binary|bool|digest"


def every_type():
    """Each column, and its values as they arrive with -1 for a null."""
    ids = range(COUNT)

    def some(value):
        return [None if n % 5 == 2 else value(n) for n in ids]

    def filled(values, fill=-1):
        return [fill if value is None else value for value in values]

    numbers, lists = some(lambda n: n), some(lambda n: list(range(n % 4)))
    pairs, raw = some(lambda n: [n, -n]), some(lambda n: bytes([n] * (n % 15)))
    cents = some(lambda n: decimal.Decimal(-n) / 100)
    huge = some(lambda n: decimal.Decimal(7**40 * n))
    text = [TEXT[n % 5] for n in ids]
    stored = np.arange(COUNT * 6).reshape(COUNT, 2, 3)
    kinds = "int16", "int64", "uint16", "uint32", "uint64", "float32", "timestamp[ms]"
    table = {kind: (pa.array(numbers, kind), filled(numbers)) for kind in kinds}
    for kind in pa.decimal32(9, 2), pa.decimal128(9, 2), pa.decimal256(50, 2):
        table[str(kind)] = pa.array(cents, kind), [float(n) for n in filled(cents)]
    for kind in pa.binary(), pa.large_binary(), pa.binary_view():
        table[str(kind)] = pa.array(raw, kind), [list(n) for n in filled(raw, b"")]
    for kind in pa.string(), pa.string_view(), pa.dictionary(pa.int8(), pa.string()):
        table[str(kind)] = pa.array(text, kind), text
    return table | {
        "id": (pa.array(ids), list(ids)),
        "bool": (pa.array([n % 3 == 0 for n in ids]), [n % 3 == 0 for n in ids]),
        "huge": (pa.array(huge, pa.decimal256(39, 1)), [float(n) for n in filled(huge)]),
        "digest": (pa.array([bytes([n, 255]) for n in ids], pa.binary(2)), [[n, 255] for n in ids]),
        "list": (pa.array(lists, pa.large_list(pa.int32())), filled(lists, [])),
        "pairs": (pa.array(pairs, pa.list_(pa.int32(), 2)), filled(pairs, [-1, -1])),
        "encoded": (
            encoded(some(lambda n: n % 3), [7, None, 9]),
            filled(some(lambda n: [7, None, 9][n % 3])),
        ),
        "tensor": (tensors(stored, [1, 0]), stored.transpose(0, 2, 1).tolist()),
    }


@pytest.mark.parametrize("shuffle", [False, True])
def test_every_type_keeps_its_values_and_its_rows(tmp_path, compression, shuffle):
    expected = every_type()
    table = pa.table({name: array for name, (array, _) in expected.items()})
    save(tmp_path / "a.arrow", table[:90], 33, compression=compression)
    save(tmp_path / "b.arrow", table[90:].select(list(reversed(expected))), 11, stream=True)
    fields = {
        name: Field(name, fill=None if "string" in name else 0 if re.search(UNSIGNED, name) else -1)
        for name in expected
    }
    found = columns(tmp_path, fields=fields, batch_size=16, shuffle=shuffle, workers=2)
    assert sorted(found["id"]) == list(range(COUNT))
    assert shuffle == (found["id"][:9] != [*range(9)])
    for name, (_, values) in expected.items():
        assert found[name] == [values[row] for row in found["id"]], name


def test_nested_members_have_dotted_names_and_their_parents_nulls(tmp_path, compression):
    users = [{"age": 1, "home": {"city": "a"}}, None, {"age": None, "home": None}]
    events = [[{"at": 1, "n": 0.5}, None], None, [{"at": 3, "n": None}]]
    counts = pa.array([[(1, 2)], [], [(3, 4), (5, 6)]], pa.map_(pa.int8(), pa.int8()))
    table = {"user": users, "events": events, "counts": counts}
    path = save(tmp_path / "a.arrow", table, compression=compression)
    names = "user.age", "events.at", "events.n", "counts.key", "counts.value"
    fields = {name: Field(name, fill=-1) for name in names} | {"city": "user.home.city"}
    assert columns(path, fields=fields) == {
        "user.age": [1, -1, -1],
        "events.at": [[1, -1], [], [3]],
        "events.n": [[0.5, -1], [], [-1]],
        "counts.key": [[1], [], [3, 5]],
        "counts.value": [[2], [], [4, 6]],
        "city": ["a", None, None],
    }


def test_fields_stack_cast_and_pad(tmp_path, compression):
    table = {"a": [1, None, 3], "b": [4, 5, 6], "c": [0.5, None, 1.5], "l": [[[1], [2, 3]], [], []]}
    path = save(tmp_path / "a.arrow", table, 2, compression=compression)
    fields = {
        "same": Field(["b", "a", "b"], fill=0),
        "mixed": Field(["a", "c"], dtype="float32"),
        "box": Field("l", shape=(2, 2), pad=9),
    }
    assert columns(path, fields=fields) == {
        "same": [[4, 1, 4], [5, 0, 5], [6, 3, 6]],
        "mixed": [[1, 0.5], [None, None], [3, 1.5]],
        "box": [[[1, 9], [2, 3]], [[9, 9]] * 2, [[9, 9]] * 2],
    }


def test_files_may_store_a_column_differently_or_lack_it(tmp_path, compression):
    versions = [
        {"s": ["a"], "n": [[1]], "late": pa.nulls(1)},
        {"s": encoded([1], ["x", "b"], "int16"), "n": pa.array([[2]], pa.large_list(pa.int64()))},
        {"s": pa.array(["c"], pa.string_view()), "n": [[3]], "late": [0.5]},
        {"s": pa.array([], pa.int8())},
    ]
    for number, table in enumerate(versions):
        save(tmp_path / f"{number}.arrow", table, compression=compression)
    found = columns(tmp_path, fields={"s": "s", "n": "n", "late": Field("late", fill=-1)})
    assert found == {"s": list("abc"), "n": [[1], [2], [3]], "late": [-1, -1, 0.5]}


@pytest.mark.parametrize(
    ("first", "second"),
    [("int32", "date32"), ("timestamp[ms]", "timestamp[us]"), ("int64", "timestamp[s]")],
)
def test_a_type_that_changes_is_refused_before_the_first_batch(tmp_path, first, second):
    save(tmp_path / "a.arrow", {"x": pa.array([1] * 9, first), "y": [1] * 9})
    save(tmp_path / "b.arrow", {"x": pa.array([1], second), "y": [2]})
    with pybridge.Loader(pybridge.sources.arrow(tmp_path), batch_size=1) as loader:
        with pytest.raises(ValueError, match=r'"x" is .* in \S+b.arrow, and .* in \S+a.arrow'):
            next(iter(loader))
    assert columns(tmp_path, fields=["y"]) == {"y": [1] * 9 + [2]}


@pytest.mark.parametrize("name", ["user", "user.age"])
def test_a_column_that_becomes_a_struct_is_not_taken_for_a_missing_one(tmp_path, name):
    save(tmp_path / "a.arrow", {"user": [1.0]})
    later = save(tmp_path / "b.arrow", {"user": [{"age": 2.0}]})
    with pytest.raises(ValueError, match=r'"user" is a struct in \S+b.arrow, and .* in \S+a.arrow'):
        columns(tmp_path, fields=[name])
    untyped = save(tmp_path / "c.arrow", {"user": pa.nulls(1)})
    assert columns([later, untyped], fields=["user.age"]) == {"user.age": [2.0, None]}


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (pa.array([[1]] * 40 + [[1, None]]), "has a null in row 40 of"),
        (pa.array([[1]] * 40 + [[2**63]], pa.list_(pa.uint64())), "uint64 .* in row 40 of"),
        (encoded([0] * 40 + [3], ["a"]), "index 3 is outside .* in row 40 of"),
        (pa.array([b"a"] * 40 + [b"\xe9"]).view(pa.string()), "not UTF-8 in row 40 of"),
    ],
    ids=["null item", "uint64", "index", "utf-8"],
)
def test_a_bad_value_is_named_with_its_file_and_row(tmp_path, compression, array, message):
    save(tmp_path / "a.arrow", {"x": array[:1]})
    path = save(tmp_path / "b.arrow", {"x": array}, 30, compression=compression)
    with pytest.raises(ValueError, match=f'"x".*{message} {re.escape(str(path))}'):
        columns(tmp_path, shuffle=True)


def test_rows_keep_their_words_as_dictionaries_grow_and_are_replaced(tmp_path, compression):
    words = [f"w{n}" for n in range(40)]
    versions = [*(words[:n] for n in range(1, 41)), words[::-1], words[:3]]
    arrays = [encoded([0, len(version) // 2, len(version) - 1], version) for version in versions]
    table = pa.table({"x": pa.chunked_array(arrays), "id": range(3 * len(arrays))})
    options = {"emit_dictionary_deltas": True, "compression": compression}
    found = columns(save(tmp_path / "a", table, stream=True, **options), shuffle=True, workers=2)
    assert found["x"] == [table["x"][row].as_py() for row in found["id"]]
    assert len(found["x"]) == len(table)


def test_columns_that_are_not_chosen_may_be_of_any_type(tmp_path, compression):
    table = {f"other{n}": array for n, array in enumerate(unreadable_columns())}
    inner = pa.StructArray.from_arrays([*table.values(), pa.array(["a", "b"])], [*table, "last"])
    path = save(tmp_path / "a.arrow", table | {"s": inner, "id": [5, 6]}, compression=compression)
    assert columns(path, fields=["id", "s.last"]) == {"id": [5, 6], "s.last": ["a", "b"]}
    with pytest.raises(ValueError, match=r'a.arrow: The column "other\d" has an unsupported type'):
        columns(path)


def test_hugging_faces_arrays_may_be_null(tmp_path):
    storage = pa.array([[[1, 2], [3, 4]], None, [[5, 6], None]])
    metadata = {"ARROW:extension:name": ARRAY_2D, "ARROW:extension:metadata": '[[2, 2], "int64"]'}
    table = pa.table([storage], pa.schema([pa.field("x", storage.type, metadata=metadata)]))
    found = columns(save(tmp_path / "a", table), fields={"x": Field("x", fill=0)})
    assert found == {"x": [[[1, 2], [3, 4]], [[0, 0], [0, 0]], [[5, 6], [0, 0]]]}


def leaves(name, kind, values):
    """Each column's name, type and values, as ``sources.arrow`` takes a field apart."""

    def member(value, key):
        if isinstance(value, list):
            return [member(item, key) for item in value]
        return value and value[key]

    depth = 0
    while pa.types.is_list(kind):
        kind, depth = kind.value_type, depth + 1
    if not pa.types.is_struct(kind):
        yield name, kind, depth, values
        return
    for field in kind:
        for leaf, inner, more, rows in leaves(field.name, field.type, member(values, field.name)):
            yield f"{name}.{leaf}", inner, depth + more, rows


def as_delivered(value, kind, depth):
    """With a fill of 0."""
    if depth:
        return [as_delivered(item, kind, depth - 1) for item in value or ()]
    if pa.types.is_binary(kind) or pa.types.is_fixed_size_binary(kind):
        return list(value or bytes(kind.byte_width if kind != pa.binary() else 0))
    return value or 0


@pytest.mark.skipif(not PUBLIC.is_dir(), reason=f"no {PUBLIC}")
def test_every_column_of_the_public_files_is_as_in_pyarrow_or_refused():
    outcomes = []
    for path in sorted(PUBLIC.iterdir()):
        table = pa.Table.from_batches(with_pyarrow(path))
        if len(set(table.column_names)) < table.num_columns:
            for name in ("ints", "struct."):
                with pytest.raises(
                    ValueError, match=f'{re.escape(path.name)}: The column "{name}" shares'
                ):
                    columns(path, fields=[name])
            continue
        for field in table.schema:
            for name, kind, depth, rows in leaves(
                field.name, field.type, table[field.name].to_pylist()
            ):
                outcomes.append(name)
                if kind == pa.string():
                    check_text(partial(columns, path), name, rows, depth)
                    continue
                expected = [as_delivered(row, kind, depth) for row in rows]
                options = {"fill": 0}
                if depth == 2:
                    options |= {"pad": 0, "shape": (8, 8)}
                    boxes = ([*row, *[[]] * (8 - len(row))] for row in expected)
                    expected = [[[*one, *[0] * (8 - len(one))] for one in box] for box in boxes]
                assert columns(path, fields={"x": Field(name, **options)})["x"] == expected, name
    assert len(outcomes) == 3 * 30 + 3
