"""Arrow files as other machines, other versions and other programs write them."""

import decimal
import re
import struct

import numpy as np
import pyarrow as pa
import pytest

import pybridge
from tests import support
from tests.files.formats import plain

from . import rows_support
from .arrow_support import Table, encoded, footer, load, messages, numbered
from .arrow_support import _arrow as _arrow
from .arrow_support import read as read
from .arrow_support import write as write

PUBLIC = support.PUBLIC_DATA / "arrow"


def as_big_endian(path, widths):
    """Rewrites a file. ``widths`` has the bytes of a number in each buffer of each message."""
    data = bytearray(path.read_bytes())
    first, *others = messages(data)
    for message, sizes in zip(others, widths, strict=True):
        assert len(sizes) == len(message.buffers)
        for number, size in enumerate(sizes):
            span = message.buffer(number)
            for at in range(span.start, span.stop - size + 1, size):
                data[at : at + size] = data[at : at + size][::-1]

    # A writer leaves out a field that has its default, so the schema needs another vtable.
    indexed = data.startswith(b"ARROW1")
    schema = footer(data).table(1) if indexed else first.header
    end = len(data) - 10 if indexed else first.body
    fields = schema.at(1) - schema.start
    struct.pack_into("<i", data, schema.start, schema.start - end)
    length_at = end if indexed else 4
    struct.pack_into("<i", data, length_at, schema.get("i", length_at) + 16)
    data[end:end] = struct.pack("<5H6x", 8, 8, end + 8 - schema.start, fields, 1)
    path.write_bytes(data)


def with_pyarrow(path):
    data = path.read_bytes()
    if data.startswith(b"ARROW1"):
        reader = pa.ipc.open_file(data)
        return [reader.get_batch(i) for i in range(reader.num_record_batches)]
    return list(pa.ipc.open_stream(data))


def test_a_big_endian_file_has_the_same_values(write):
    cents = [decimal.Decimal("-12.34"), decimal.Decimal("0.01")]
    columns = {
        "bool": (pa.array([True, False]), [1, 1]),
        "int16": (pa.array([1, -300], "int16"), [1, 2]),
        "uint32": (pa.array([1, 2**31], "uint32"), [1, 4]),
        "float64": (pa.array([0.1, None]), [1, 8]),
        "decimal32": (pa.array(cents, pa.decimal32(9, 2)), [1, 4]),
        "decimal128": (pa.array(cents, pa.decimal128(9, 2)), [1, 16]),
        "decimal256": (pa.array(cents, pa.decimal256(9, 2)), [1, 32]),
        "text": (pa.array(["abc", "é"]), [1, 4, 1]),
        "large": (pa.array(["abc", None], pa.large_string()), [1, 8, 1]),
        "pairs": (pa.array([[1, 2], [3, 4]], pa.list_(pa.float32(), 2)), [1, 1, 4]),
        "encoded": (encoded([1, 0], [1000, 2000], "int16"), [1, 2]),
        "list": (pa.array([[1], [2, 3]]), [1, 4, 1, 8]),
    }
    path = write({name: array for name, (array, _) in columns.items()})
    (little,), expected = load(path), with_pyarrow(path)
    as_big_endian(path, [[1, 8], [size for _, sizes in columns.values() for size in sizes]])
    assert with_pyarrow(path) == expected
    (big,) = load(path)
    assert big["list"].offsets.tolist() == [0, 1, 3]
    assert big["list"].values.tolist() == [1, 2, 3]
    for name in columns.keys() - {"list"}:
        np.testing.assert_array_equal(big[name], little[name])


def test_big_endian_string_views_give_the_same_text(write):
    path = write({"x": pa.array(["abcd" * 4, "short", "efgh" * 4], pa.string_view())})
    data = bytearray(path.read_bytes())
    start = messages(data)[1].buffer(1).start
    for at in (start + offset for offset in (0, 8, 12, 16, 32, 40, 44)):
        data[at : at + 4] = data[at : at + 4][::-1]
    path.write_bytes(data)
    as_big_endian(path, [[1, 1, 1]])
    assert load(path)[0]["x"] == ["abcd" * 4, "short", "efgh" * 4]


def test_a_file_from_before_arrow_0_15_gives_all_its_rows(write):
    path = write(*numbered(3), use_legacy_format=True, metadata_version=pa.MetadataVersion.V4)
    assert b"\xff" * 4 not in path.read_bytes()[:12]
    assert support.ids(load(path, workers=2)) == list(range(6))


def unreadable_columns():
    two = pa.array([1, 2])
    choices = pa.array([0, 1], "int8")
    views = pa.array([b"more than the twelve bytes of a view", None], pa.binary_view())
    return [
        pa.nulls(2),
        pa.array([decimal.Decimal(1)] * 2, pa.decimal32(5, 1)),
        pa.array([decimal.Decimal(1)] * 2, pa.decimal64(5, 1)),
        pa.array([(1, 2, 3)] * 2, pa.month_day_nano_interval()),
        pa.array([b"a", None]),
        pa.array([b"a", None], pa.large_binary()),
        pa.array([b"", b""], pa.binary(0)),
        pa.array([bytes(16)] * 2, pa.uuid()),
        views,
        pa.concat_arrays([views[:1], pa.array([bytes(20)], pa.binary_view())]),
        pa.StructArray.from_arrays([views, two, two], names=["a", "same", "same"]),
        pa.array([{}, {}], pa.struct([])),
        pa.array([[(1, "a")], None], pa.map_(pa.int8(), pa.string())),
        pa.array([[1], [2, 3]], pa.list_view(pa.int8())),
        pa.array([[1], [2, 3]], pa.large_list_view(pa.int8())),
        pa.array([[["a"]], [None]], pa.large_list(pa.list_(pa.string(), 1))),
        pa.UnionArray.from_sparse(choices, [two, views]),
        pa.UnionArray.from_dense(choices, pa.array([0, 0], "int32"), [two, views]),
        pa.RunEndEncodedArray.from_arrays([2], ["a"]),
        encoded([0, 1], views),
        encoded([0, 0], pa.ListArray.from_arrays([0, 2], encoded([1, 0], ["a", "b"]))),
        pa.array([2**63, None], "uint64"),
        pa.array([b"\xe9", b""]).view(pa.string()),
    ]


@pytest.mark.parametrize(
    "options",
    [{}, {"compression": "zstd"}, {"metadata_version": pa.MetadataVersion.V4}],
    ids=["plain", "zstd", "v4"],
)
def test_no_column_that_is_not_chosen_makes_a_file_unreadable(write, options):
    columns, expected = {}, {}
    for n, array in enumerate(unreadable_columns()):
        if "metadata_version" in options and pa.types.is_run_end_encoded(array.type):
            continue  # V4 has no such type.
        words = expected[f"text{n}"] = [f"the text after the column {n}", None]
        kind = pa.string_view() if n % 2 else pa.dictionary(pa.int8(), pa.string())
        columns |= {f"other{n}": array, f"text{n}": pa.array(words, kind)}
    batches = load(write(columns, columns, **options), list(reversed(expected)))
    assert [dict(batch) for batch in batches] == [expected] * 2


def test_a_struct_with_a_negative_number_of_members_is_damage(write):
    path = write({"s": [{"a": 1}]})
    data = bytearray(path.read_bytes())
    schema = footer(data).table(1) if data.startswith(b"ARROW1") else messages(data)[0].header
    data[Table(data, schema.items(1, 4)[0]).items(5, 4)[0] - 1] = 128
    path.write_bytes(data)
    with pytest.raises(pybridge.JavaError, match=f'{path.name} is damaged.*impossible type in "s"'):
        load(path)


def test_a_type_of_a_later_arrow_hides_only_the_columns_from_it_on(write):
    path = write({"a": [1], "new": [2], "b": [3]})
    data = bytearray(path.read_bytes())
    schema = footer(data).table(1) if data.startswith(b"ARROW1") else messages(data)[0].header
    data[Table(data, schema.items(1, 4)[1]).at(2)] = 99
    path.write_bytes(data)
    assert load(path, ["a"])[0]["a"].tolist() == [1]
    with pytest.raises(pybridge.JavaError, match='"new" has a type that Arrow 19 lacks'):
        load(path, ["b"])


@pytest.mark.parametrize("compression", ["lz4", "zstd"])
def test_the_best_compression_is_not_taken_for_damage(write, compression):
    (batch,) = load(write({"x": np.zeros(1 << 22, "uint8")}, compression=compression))
    assert (len(batch["x"]), batch["x"].any()) == (1 << 22, False)


def is_refused(batches, name):
    """Whether the manual says that a column of the public files is an error."""
    if batches[0].schema.names.count(name) > 1:
        return True
    column = pa.chunked_array(batch[name] for batch in batches)
    if pa.types.is_floating(column.type) or pa.types.is_string(column.type):
        return False
    return column.null_count or pa.types.is_nested(column.type)


@pytest.mark.skipif(not PUBLIC.is_dir(), reason=f"no {PUBLIC}")
def test_every_column_of_the_public_files_is_as_in_pyarrow_or_refused():
    exact = 0
    for path in PUBLIC.iterdir():
        expected = with_pyarrow(path)
        for name in expected[0].schema.names:
            if is_refused(expected, name):
                # A struct is no column, and the error lists its members.
                cause = re.escape(path.name) + f'|The columns are: .*"{re.escape(name)}\\.'
                with pytest.raises(pybridge.JavaError, match=cause) as caught:
                    load(path, [name])
                assert f'"{name}' in str(caught.value)
                continue
            for ours, theirs in zip(load(path, [name]), expected, strict=True):
                if "binary" in str(theirs[name].type):
                    assert list(map(bytes, plain(ours[name]))) == theirs[name].to_pylist()
                elif isinstance(ours[name], list):
                    assert ours[name] == theirs[name].to_pylist()
                else:
                    np.testing.assert_array_equal(ours[name], theirs[name].to_numpy(False))
            exact += 1
    assert exact


@pytest.mark.skipif(not PUBLIC.is_dir(), reason=f"no {PUBLIC}")
def test_lz4_feather_from_arrow_0_17_is_read_as_pyarrow_reads_it():
    [path] = (support.PUBLIC_DATA / "feather").glob("v0.17.0*lz4.feather")
    assert rows_support.columns(path) == pa.ipc.open_file(path).read_all().to_pydict()
