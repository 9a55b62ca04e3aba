"""Each type, written as it comes."""

import datetime as dt

import numpy as np
import pyarrow as pa
import pytest
from pyspark.ml import linalg
from pyspark.mllib import linalg as old_linalg
from pyspark.sql import types

from pybridge import BridgeError, Field, sources

from .reading import batch_of, ids, table

pytestmark = pytest.mark.usefixtures("nothing_leaks")

MOMENT = dt.datetime(2024, 2, 29, 12, 0, 0, 123456)
MICROS = 1_709_208_000_123_456
#: A value in SQL, its type and value in pyarrow, and its dtype and value in a batch.
SCALARS = {
    "yes": ("true", pa.bool_(), True, "bool", True),
    "tiny": ("-128Y", pa.int8(), -128, "int8", -128),
    "short": ("-300S", pa.int16(), -300, "int16", -300),
    "int": ("-70000", pa.int32(), -70000, "int32", -70000),
    "long": ("9007199254740993L", pa.int64(), 2**53 + 1, "int64", 2**53 + 1),
    "float": ("float(-1.5)", pa.float32(), -1.5, "float32", -1.5),
    "double": ("0.1D", pa.float64(), 0.1, "float64", 0.1),
    "price": ("-12.34BD", pa.float64(), -12.34, "float64", -12.34),
    "huge": (f"{10**30}.25BD", pa.float64(), 1e30, "float64", 1e30),
    "day": ("date'1969-12-30'", pa.date32(), dt.date(1969, 12, 30), "int32", -2),
    "local": (f"timestamp_ntz'{MOMENT}'", pa.timestamp("us"), MOMENT, "int64", MICROS),
    "instant": (
        f"timestamp'{MOMENT}+01:00'",
        pa.timestamp("us", "UTC"),
        MOMENT.replace(hour=11, tzinfo=dt.timezone.utc),
        "int64",
        MICROS - 3_600_000_000,
    ),
}


@pytest.fixture(scope="module")
def every_scalar(spark, tmp_path_factory):
    """Each alone, in a struct and in an array; in the second row as a null."""
    columns = []
    for name, (sql, *_) in SCALARS.items():
        value = f"if(id = 1, null, {sql})"
        columns += [f"{value} as {name}", f"array({sql}, {value}) as {name}_list"]
        columns += [f"named_struct('in', named_struct('it', {value})) as {name}_struct"]
    folder = tmp_path_factory.mktemp("scalars") / "out"
    return sources.spark(spark.range(0, 3, 1, 1).selectExpr(*columns), folder), folder


def test_pyarrow_reads_every_scalar(every_scalar):
    found = table(every_scalar[1])
    assert len(found.columns) == 3 * len(SCALARS)
    for name, (_, kind, value, *_) in SCALARS.items():
        for column in found[name], found[f"{name}_struct.in.it"]:
            assert (column.type, column.to_pylist()) == (kind, [value, None, value])
        assert found[f"{name}_list"].type == pa.large_list(kind)
        assert found[f"{name}_list"].to_pylist() == [[value, value], [value, None], [value, value]]


def test_a_loader_fills_the_nulls_of_every_scalar(every_scalar):
    names = [name + end for name in SCALARS for end in ("", "_list", "_struct.in.it")]
    found = batch_of(every_scalar[0], fields={name: Field(name, fill=0) for name in names})
    for name, (*_, dtype, value) in SCALARS.items():
        assert found[name] == found[f"{name}_struct.in.it"] == (dtype, [value, 0, value])
        assert found[f"{name}_list"] == (f"ragged {dtype}", [[value] * 2, [value, 0], [value] * 2])


def test_text_binary_and_nested_values_are_written_with_their_nulls(spark, out):
    df = spark.sql(
        """select * from values
        ('é😀', x'00ff', array(array(1), array(2, 3)), named_struct('a', 1, 'b', 'x')),
        (null, null, null, null),
        ('', x'', array(null, array()), named_struct('a', null, 'b', ''))
        as t(text, bytes, grid, user)"""
    )
    source = sources.spark(df.coalesce(1), out)
    assert table(out).to_pydict() == {
        "text": ["é😀", None, ""],
        "bytes": [[0, 255], None, []],
        "grid": [[[1], [2, 3]], None, [None, []]],
        "user.a": [1, None, None],
        "user.b": ["x", None, ""],
    }
    assert batch_of(source, fields={"t": "text", "b": Field("bytes", fill=0)}) == {
        "t": ("text", ["é😀", None, ""]),
        "b": ("ragged uint8", [[0, 255], [], []]),
    }


def test_lists_of_text_and_maps_are_written_with_their_nulls(spark, out):
    df = spark.sql(
        """select * from values
        (array('é😀', null, ''), map('z', 1, 'é', null), array(array('a'), null)),
        (null, null, null),
        (array(), map(), array())
        as t(tags, counts, grid)"""
    )
    source = sources.spark(df.coalesce(1), out)
    assert table(out).to_pydict() == {
        "tags": [["é😀", None, ""], None, []],
        "counts.key": [["z", "é"], None, []],
        "counts.value": [[1, None], None, []],
        "grid": [[["a"], None], None, []],
    }
    fields = {"t": Field("tags", fill="?"), "v": Field("counts.value", fill=0)}
    fields["k"] = Field("counts.key", vocab=["é", "z"], fill=2)
    assert batch_of(source, fields=fields) == {
        "t": ("text", [["é😀", "?", ""], [], []]),
        "v": ("ragged int32", [[1, 0], [], []]),
        "k": ("ragged int64", [[1, 0], [], []]),
    }


def test_dense_and_sparse_vectors_share_a_column(spark):
    def vectors(kind):
        return kind.Vectors.dense([1, 0, 2]), kind.Vectors.sparse(3, {1: 5.0}), None

    rows = zip(vectors(linalg), vectors(old_linalg), strict=True)
    df = spark.createDataFrame(list(rows), ["v", "old"]).coalesce(1).cache()
    whole = {name: Field(name, fill=0) for name in df.columns}
    expected = ("ragged float64", [[1, 0, 2], [0, 5, 0], []])
    assert batch_of(sources.spark(df), fields=whole) == {"v": expected, "old": expected}
    parts = {name: Field(f"v.{name}", fill=0) for name in ("indices", "values")}
    fields = {"x": Field("v", dtype="float32", shape=3, fill=-1), **parts}
    assert batch_of(sources.spark(df, fields=fields)) == {
        "x": ("float32", [[1, 0, 2], [0, 5, 0], [-1, -1, -1]]),
        "indices": ("ragged int32", [[0, 1, 2], [1], []]),
        "values": ("ragged float64", [[1, 0, 2], [5], []]),
    }


def test_nulls_stay_in_place_across_many_columns_and_record_batches(spark, out):
    """More columns and items than one word of null bits covers, with nulls that move."""
    count = 12_000
    columns = [f"if((id + {k}) % 71 = 0, null, id * {k}) as c{k}" for k in range(70)]
    columns += ["transform(sequence(0, id % 90), k -> if(k = id % 83, null, k)) as items"]
    columns += ["id % 3 = 0 as third", "if(id % 5 = 0, null, string(id)) as text"]
    sources.spark(spark.range(0, count, 1, 1).selectExpr(*columns), out)
    found, n = table(out), np.arange(count)
    assert found["c0"].num_chunks > 2
    for k in range(70):
        assert found[f"c{k}"].equals(pa.chunked_array([pa.array(n * k, mask=(n + k) % 71 == 0)]))
    lists = [[None if k == i % 83 else k for k in range(i % 90 + 1)] for i in range(count)]
    assert found["items"].to_pylist() == lists
    assert found["third"].to_pylist() == list(n % 3 == 0)
    assert found["text"].to_pylist() == [str(i) if i % 5 else None for i in range(count)]


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ("array(map(1, 2)) as c", r'"c" has the type array<map<int,int>>.*Cast it'),
        ("map('k', named_struct('a', 1)) as c", r'"c.value" .* such as map_values\(c\).a'),
        ("array(named_struct('a', 1)) as c", "Select its members as arrays, such as c.a"),
        ("named_struct('a', null) as c", '"c.a" has the type void'),
        ("1 as id", '2 columns are named "id"'),
    ],
)
def test_an_unsupported_column_is_refused_before_any_job(spark, out, column, message):
    df = spark.range(3).selectExpr("id", column)
    jobs = spark.sparkContext.statusTracker().getJobIdsForGroup
    spark.sparkContext.setLocalProperty("spark.jobGroup.id", column)
    with pytest.raises(ValueError, match=message):
        sources.spark(df, out)
    assert not jobs(column)
    assert not out.exists()


class Celsius(types.UserDefinedType):
    """A type that has no class in the JVM."""

    sqlType = types.DoubleType

    @classmethod
    def module(cls):
        return __name__


def test_a_type_of_pythons_own_is_refused_or_left_out(spark):
    df = (
        spark.range(2)
        .selectExpr("id", "null as c")
        .to(types.StructType().add("id", "long").add("c", Celsius()))
    )
    with pytest.raises(ValueError, match='"c" has the type .*no tensor'):
        sources.spark(df)
    assert ids(sources.spark(df, fields=["id"])) == [0, 1]


def test_a_malformed_sparse_vector_is_refused(spark):
    vector = linalg.Vectors.sparse(3, [1, 2], [5, 6])
    vector.size = 2
    with pytest.raises(ValueError, match='"v" has a malformed sparse vector of size 2 in row 0'):
        sources.spark(spark.createDataFrame([(vector,)], ["v"]))


def test_text_that_is_not_utf8_names_its_row(spark):
    df = spark.range(0, 3, 1, 1).selectExpr("string(if(id = 2, x'ff', x'41')) as text")
    with pytest.raises(BridgeError, match='"text" has text that is not UTF-8 in row 2 of partit'):
        sources.spark(df)
