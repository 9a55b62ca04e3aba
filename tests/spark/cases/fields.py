"""``Field`` gives the same whether the executors or the loader apply it."""

import pytest

from pybridge import Field, sources

from .reading import batch_of, table

pytestmark = pytest.mark.usefixtures("nothing_leaks")

QUERY = """select * from values
    (1, 0.5D, true, array(1, 2, 3, 4), array(array(1), array(2, 3)), 'a', named_struct('age', 7)),
    (null, null, false, array(5, null), array(), null, null),
    (3, 257D, null, null, array(array(4, 5, 6)), '😀', named_struct('age', 9))
    as t(i, d, b, list, grid, text, user)"""
WORDS = "if(b, array('b', text, 'c'), if(not b, array(text), null)) as words"

FIELDS = {
    "stack": (
        Field(["d", "i", "b", "user.age"], dtype="float32", fill=-1),
        ("float32", [[0.5, 1, 1, 7], [-1, -1, 0, -1], [257, 3, -1, 9]]),
    ),
    "common": (Field(["i", "d"]), ("float64", [[1, 0.5], ["nan", "nan"], [3, 257]])),
    "brain": (Field("d", dtype="bfloat16"), ("bfloat16", [0.5, "nan", 256])),
    "half": (
        Field("d", dtype="float16", fill=float("-inf")),
        ("float16", [0.5, float("-inf"), 257]),
    ),
    "flags": (Field(["b", "b"], fill=True), ("bool", [[True] * 2, [False] * 2, [True] * 2])),
    "big": (Field("i", dtype="int64", fill=2**63 - 1), ("int64", [1, 2**63 - 1, 3])),
    "one": (Field("i", dtype="uint8", shape=1, fill=255), ("uint8", [[1], [255], [3]])),
    "ragged": (Field("list", dtype="int16", fill=0), ("ragged int16", [[1, 2, 3, 4], [5, 0], []])),
    "cut": (
        Field("list", shape=3, pad=9, fill=0, truncate=True),
        ("int32", [[1, 2, 3], [5, 0, 9], [0, 0, 0]]),
    ),
    "end": (
        Field("list", shape=3, pad=9, fill=0, truncate="left"),
        ("int32", [[2, 3, 4], [5, 0, 9], [0, 0, 0]]),
    ),
    "id": (Field("text", vocab={"😀": 2**40, "a": 5}, fill=0), ("int64", [5, 0, 2**40])),
    "other": (Field("text", vocab=["x", "a"], hash=1, fill=9), ("int64", [1, 9, 2])),
    "ids": (
        Field("words", vocab=["c", "b", "a"], fill=7, shape=2, pad=9, truncate="left"),
        ("int64", [[2, 0], [7, 9], [7, 7]]),
    ),
    "words": (Field("words", fill=""), ("text", [["b", "a", "c"], [""], []])),
    "box": (
        Field("grid", dtype="bfloat16", shape=(2, 2), pad=0, truncate=True),
        ("bfloat16", [[[1, 0], [2, 3]], [[0, 0], [0, 0]], [[4, 5], [0, 0]]]),
    ),
    "text": (Field("text"), ("text", ["a", None, "😀"])),
    'a "name"': (Field("text", fill="é"), ("text", ["a", "é", "😀"])),
}


@pytest.fixture(scope="module")
def df(spark):
    return spark.sql(QUERY).selectExpr("*", WORDS).coalesce(1)


def test_executors_and_loader_shape_alike(df, out):
    fields = {name: field for name, (field, _) in FIELDS.items()}
    expected = {name: value for name, (_, value) in FIELDS.items()}
    assert batch_of(sources.spark(df, out, fields=fields)) == expected
    assert table(out).column_names == list(FIELDS)
    assert batch_of(sources.spark(df), fields=fields) == expected


@pytest.mark.parametrize("n", [1, 7, 1 << 20, 1_000_003, 2**63 - 1])
def test_hash_gives_the_ids_of_sparks_xxhash64(spark, tmp_path, n):
    """Every length up to two of XXH64's stripes and beyond, in characters of one to four bytes."""
    texts = [
        (alphabet * 80)[start : start + length]
        for alphabet in ("abcdefghijk", "é", "a€b", "😀", "\0\x7f\x80\ufffd\U0010ffff")
        for start in range(2)
        for length in range(72)
    ]
    edges = [0, 1, -1, 2**31 - 1, -(2**31), 2**32, 2**63 - 1, -(2**63)]
    longs = [*edges, *(3**k % 2**64 - 2**63 for k in range(len(edges), len(texts)))]
    values = ", ".join(f"(x'{t.encode().hex()}', {k}L)" for t, k in zip(texts, longs, strict=True))
    small = "tinyint(long % 128) as tiny, int(long % 2147483648) as int"
    df = spark.sql(f"select string(b) as text, long, {small} from values {values} as t(b, long)")
    df = df.selectExpr("*", "array(text, upper(text)) as list").coalesce(1)
    hashed = ["text", "long", "bigint(tiny)", "bigint(int)", "list[1]"]
    rows = [
        list(row)
        for row in df.selectExpr(*(f"pmod(xxhash64({x}), {n}L)" for x in hashed)).collect()
    ]
    fields = {
        "stack": Field(["text", "long", "tiny", "int"], hash=n),
        "list": Field("list", hash=n, shape=1, truncate="left"),
    }
    expected = {
        "stack": ("int64", [row[:-1] for row in rows]),
        "list": ("int64", [row[-1:] for row in rows]),
    }
    df.write.parquet(str(tmp_path / "parquet"))
    assert batch_of(sources.parquet(tmp_path / "parquet"), fields=fields) == expected
    assert batch_of(sources.spark(df), fields=fields) == expected
    assert batch_of(sources.spark(df, fields=fields)) == expected


def test_a_decimal_becomes_an_integer_exactly_or_not_at_all(spark):
    big = 2**53 + 1
    columns = [
        f"cast({big} as decimal(20, 0)) as d",
        "array(if(id = 0, 1BD, 1.00000000000000000001BD)) as list",
    ]
    df = spark.range(0, 2, 1, 1).selectExpr("id", *columns)
    whole = {"stack": Field(["id", "d"], dtype="int64"), "list": Field("list", dtype="int8")}
    assert batch_of(sources.spark(df.limit(1), fields={"d": "d", **whole})) == {
        "d": ("int64", [big]),
        "stack": ("int64", [[0, big]]),
        "list": ("ragged int8", [[1]]),
    }
    with pytest.raises(ValueError, match=r'field "list" has the value 1\.0+10*,.* in row 1 of'):
        sources.spark(df, fields=whole)


def test_other_columns_are_neither_checked_nor_computed(spark):
    columns = ["array(map(1, 2)) as m", "faulty(id, 1L, 'always') as ID"]
    columns += ["id", "id + 1 as `a.b`"]
    source = sources.spark(spark.range(0, 2, 1, 1).selectExpr(*columns), fields=["a.b", "id"])
    assert batch_of(source) == {"a.b": ("int64", [1, 2]), "id": ("int64", [0, 1])}


@pytest.mark.parametrize(
    ("field", "message"),
    [
        (Field("nothing"), 'needs the column "nothing".*"user.age"'),
        (Field("list", pad=0), "has a pad and no shape"),
        (Field(["i", "text"]), "something other than one number a row in the DataFrame"),
        (Field("text", vocab=["a"], fill=0), '"x" .*😀.* row 2 of partition 0'),
        (Field("d", hash=9), "float64 values, where hash needs text or integers, in the DataFrame"),
        (Field("grid"), "lists within lists"),
        (Field("i", fill=0.5), "cannot hold its fill of 0.5"),
        (Field("i"), r'"x" \(column "i"\) has a null in row 1 of partition 0. Give the Field a fi'),
        (Field("list", shape=4, fill=0), "length 2, where its shape needs 4, in row 1 of"),
    ],
)
def test_a_misfit_names_its_field_and_leaves_nothing(df, out, field, message):
    with pytest.raises(ValueError, match=message):
        sources.spark(df, out, fields={"x": field})
    assert not out.exists()


def test_a_row_is_named_by_its_place_in_the_partition(spark):
    df = spark.range(0, 600_000, 1, 2).selectExpr("if(id = 599999, null, id) as id")
    with pytest.raises(ValueError, match="a null in row 299999 of partition 1"):
        sources.spark(df, fields=["id"])


def test_padding_counts_toward_a_record_batch(spark, out):
    df = spark.range(0, 20, 1, 1).selectExpr("array(id) as x")
    sources.spark(df, out, fields={"x": Field("x", shape=1 << 16, pad=0)})
    assert [len(chunk) for chunk in table(out)["x"].chunks] == [8, 8, 4]


def test_scale_0_is_int64_but_in_an_append_to_a_folder_that_has_doubles(with_format, out, tmp_path):
    ids = with_format.sql(f"select cast({2**60 + 1} as decimal(38, 0)) as id")
    assert batch_of(sources.spark(ids, tmp_path / "new"))["id"] == ("int64", [2**60 + 1])
    ids.selectExpr("cast(id as double) as id").write.format("pybridge").save(str(out))
    ids.write.format("pybridge").mode("append").save(str(out))
    assert batch_of(sources.arrow(out))["id"] == ("float64", [2.0**60] * 2)
