"""SQL columns through the stage: nulls, unread columns and dense arrays, on real drivers."""

import pytest
import torch

from pybridge import Field, JavaError, Loader, MemoryLimitError, sources
from tests import support
from tests.files.formats import DIGITS, plain

from .test_jdbc_source import STANDARD, URLS, numbers, on, query, quoted
from .test_jdbc_types import NUMBERS, cases

ALL = " ".join(STANDARD)


def load(db, sql, partitions=None, **options):
    source = sources.sql(URLS[db], quoted(db, sql), partitions=partitions)
    return Loader(source, classpath=support.deps(db), **{"batch_size": 100, **options})


def fields(db, expressions, batch_size=100, **arguments):
    """Each batch's field, with a row for each expression."""
    rows = " UNION ALL ".join(f'SELECT {i} AS "i", {e} AS "x"' for i, e in enumerate(expressions))
    chosen = {"x": Field("x", **arguments)}
    with load(db, f'{rows} ORDER BY "i"', batch_size=batch_size, fields=chosen) as loader:
        return [batch["x"] for batch in loader]


def array(db, literal, element="INTEGER", dimensions=1):
    kind = element + (" ARRAY" if db == "h2" else "[]") * dimensions
    return f"CAST({literal.replace('[', 'ARRAY[')} AS {kind})"


@pytest.mark.parametrize(("db", "sql", "dtype", "value"), NUMBERS)
def test_a_null_number_takes_the_fill_and_keeps_the_dtype(db, sql, dtype, value):
    null = f"NULLIF({sql}, {sql})"
    [x] = fields(db, [null, sql], fill=1)
    assert (x.dtype, x.tolist()) == (dtype, [1, value])
    # The first batch has no array to show the elements' type.
    arrays = [f"NULLIF(ARRAY[{sql}], ARRAY[{sql}])", f"ARRAY[{sql}, {null}]"]
    none, some = fields(db, arrays, batch_size=1, fill=1)
    assert (none.values.dtype, none.lengths.tolist()) == (dtype, [0])
    assert (some.values.dtype, some.values.tolist()) == (dtype, [value, 1])


TIMES = cases(
    (ALL, "DATE", "1970-01-03", 2),
    (ALL, "TIME", "00:00:02", 2_000_000),
    (ALL, "TIME WITH TIME ZONE", "01:00:02+01:00", 2_000_000),
    (ALL, "TIMESTAMP", "1970-01-01 00:00:02", 2_000_000),
    (ALL, "TIMESTAMP WITH TIME ZONE", "1970-01-01 01:00:02+01:00", 2_000_000),
)


@pytest.mark.parametrize(("db", "kind", "text", "value"), TIMES)
def test_a_null_time_takes_the_fill_alone_and_in_an_array(db, kind, text, value):
    time, null = f"CAST('{text}' AS {kind})", f"CAST(NULL AS {kind})"
    assert fields(db, [null, time], fill=-1)[0].tolist() == [-1, value]
    arrays = [array(db, "NULL", kind, 2), array(db, f"[[{time}, {null}]]", kind, 2)]
    batches = fields(db, arrays, batch_size=1, fill=-1, shape=(1, 2))
    assert [x.tolist() for x in batches] == [[[[-1, -1]]], [[[value, -1]]]]


@pytest.mark.parametrize("db", on())
def test_nulls_are_filled_and_stacked(db):
    sql = f"""SELECT "id", NULLIF("id", 1) AS "n", CASE WHEN "id" <> 1 THEN 'a' END AS "text"
              FROM ({numbers(db, 3)}) AS u ORDER BY "id" """
    chosen = {
        "n": Field("n", fill=-1),
        "both": Field(["n", "id"], dtype="float32"),
        "text": "text",
        "filled": Field("text", fill="?"),
    }
    with load(db, sql, fields=chosen) as loader:
        [batch] = loader
    assert batch["n"].tolist() == [0, -1, 2]
    assert batch["both"].nan_to_num(9).tolist() == [[0, 0], [9, 1], [2, 2]]
    assert (batch["text"], batch["filled"]) == (["a", None, "a"], ["a", "?", "a"])


@pytest.mark.parametrize("db", on(*STANDARD))
def test_a_fill_replaces_a_null_and_not_a_nan(db):
    [x] = fields(db, ["CAST('NaN' AS REAL)", "NULL"], fill=5)
    assert (x[0].isnan(), x[1]) == (True, 5)


@pytest.mark.parametrize("db", on("h2", "duckdb", "postgresql", "sqlite"))
def test_an_error_names_the_column_and_the_row_of_its_partition(db):
    sql = f"""SELECT NULLIF("id" + CAST(? AS INT), 107) AS "n" FROM ({numbers(db, 10)}) AS u"""
    message = r'"y" \(column "n"\) has a null in row 7 of the partition \[100\]'
    for size in 4, 100:
        loader = load(db, sql, [0, 100], fields={"y": "n"}, batch_size=size)
        with loader, pytest.raises(ValueError, match=message):
            list(loader)


@pytest.mark.parametrize("db", on())
def test_columns_that_no_field_names_are_not_read(db):
    binary = {"postgresql": "'a'::bytea", "duckdb": "'a'::BLOB"}.get(db, "X'61'")
    sql = f'SELECT {binary} AS "blob", 7 AS "id", 1 AS "twice", 2 AS "twice"'
    with load(db, sql, fields=["id"]) as loader:
        assert support.ids(loader) == [7]
    with load(db, sql, fields=["blob"]) as loader, pytest.raises(JavaError, match="unsupported"):
        list(loader)
    with load(db, sql, fields=["twice"]) as loader, pytest.raises(JavaError, match="Duplicate"):
        list(loader)
    loader = load(db, numbers(db, 3, "FALSE"), fields=["nope"])
    with (
        loader,
        pytest.raises(ValueError, match='"nope", .* The columns are: "id"'),
    ):
        list(loader)


def test_partitions_need_agree_only_in_the_columns_read(tmp_path):
    (tmp_path / "a.csv").write_text("id,other\n1,10\n")
    (tmp_path / "b.csv").write_text("extra,more,id\n20,x,2\n")
    files = sorted(tmp_path.iterdir())
    with load("duckdb", "SELECT * FROM read_csv(?)", files, fields=["id"]) as loader:
        assert support.ids(loader) == [1, 2]


@pytest.mark.parametrize("db", on(*STANDARD))
def test_an_array_takes_a_shape_with_its_fill_and_pad_or_is_refused(db):
    rows = [array(db, text) for text in ("[1, 2, 3, 4]", "NULL", "[5, NULL]")]
    [x] = fields(db, rows, shape=(2, 2), fill=-1, pad=0)
    assert x.dtype == torch.int32
    assert x.tolist() == [[[1, 2], [3, 4]], [[-1, -1], [-1, -1]], [[5, -1], [0, 0]]]
    with pytest.raises(ValueError, match=r'"x" has a list of length 2, .* row 2 of the result'):
        fields(db, rows, shape=4, fill=-1)
    with pytest.raises(ValueError, match='"x" has a null in place of a list in row 1 '):
        fields(db, rows[:2], shape=4)


@pytest.mark.parametrize("batch_size", [1, 100])
@pytest.mark.parametrize("db", on(*STANDARD))
def test_nested_arrays_need_a_shape_and_are_filled_and_padded_to_it(db, batch_size):
    rows = [
        array(db, text, dimensions=2) for text in ("NULL", "[]", "[[1, 2], [NULL, 4]]", "[[5]]")
    ]
    x = torch.cat(fields(db, rows, batch_size, shape=(2, 2), fill=-1, pad=0))
    assert x.flatten(1).tolist() == [[-1] * 4, [0] * 4, [1, 2, -1, 4], [5, 0, 0, 0]]
    with pytest.raises(ValueError, match="lists within lists"):
        fields(db, rows[2:], fill=0)


@pytest.mark.parametrize("db", on("h2", "duckdb"))
def test_a_null_inner_array_takes_the_fill_and_an_empty_one_the_pad(db):
    [x] = fields(db, [array(db, "[NULL, [], [1]]", dimensions=2)], shape=(3, 1), fill=-1, pad=0)
    assert x.tolist() == [[[-1], [0], [1]]]


@pytest.mark.parametrize("db", on("postgresql"))
def test_arrays_whose_dimensions_differ_are_an_error(db):
    with pytest.raises(JavaError, match=r"2 dimensions, after one of 1.* row 1 "):
        fields(db, ["ARRAY[1]", "ARRAY[[1]]"], shape=1)


@pytest.mark.parametrize("db", on(*STANDARD))
def test_an_array_of_an_unsupported_type_is_refused_even_if_null(db):
    for literal in "NULL", "['a']":
        with pytest.raises(JavaError, match=r'"x" .* unsupported'):
            fields(db, [array(db, literal, "BYTEA")], fill=0)


def test_fields_alone_keep_the_batches_of_a_jdbc_source():
    sql = f'SELECT NULLIF("id", 0) AS "id" FROM ({numbers("h2", 5)}) AS u'
    with query("h2", sql, rows=2, fields={"id": Field("id", fill=9)}) as loader:
        assert [batch["id"].tolist() for batch in loader] == [[9, 1], [2, 3], [4]]


@pytest.mark.parametrize("kind", ["UBIGINT", "HUGEINT"])
def test_a_float_dtype_takes_a_whole_number_beyond_int64(kind):
    [x] = fields("duckdb", [f"{2**64 - 1}::{kind}"], dtype="float64")
    assert x.tolist() == [2.0**64]


def test_sqlite_types_an_expression_by_another_workers_partition():
    sql = "SELECT lower(NULLIF(?, '')) AS x"
    with load("sqlite", sql, ["", "A"], workers=2) as loader:
        assert [x for batch in loader for x in batch["x"]] == [None, "a"]


def test_large_rows_are_not_gathered_beyond_the_memory_limit():
    """The last row is bad, and a reader that gathered the whole batch first would reach it."""
    last = """CAST(CASE WHEN "id" < 199 THEN '1' ELSE '1e30' END AS DECIMAL(38, 0)) AS "n\""""
    sql = f"""SELECT REPEAT('x', 100000) AS "s", {last} FROM ({numbers("h2", 200)}) AS u"""
    with load("h2", sql, batch_size=200, memory_limit="4MiB") as loader:
        with pytest.raises(MemoryLimitError, match="memory_limit"):
            list(loader)


@pytest.mark.slow
def test_the_rows_that_are_being_read_count_toward_the_memory_limit():
    """The batch fits the smaller limit, but not beside the reader's copy of its row."""
    sql = "SELECT range(400000) AS x"
    with load("duckdb", sql, memory_limit="16MiB") as loader:
        assert [len(batch["x"].values) for _ in range(8) for batch in loader] == [400_000] * 8
    with load("duckdb", sql, batch_size=1, memory_limit="5MiB") as loader:
        with pytest.raises(MemoryLimitError, match="unbatched rows"):
            list(loader)


def test_a_batch_of_large_rows_is_joined_from_short_chunks():
    rows = numbers("h2", 100, '"id" >= ?')
    sql = f"""SELECT "id", CONCAT(REPEAT('x', 100000), "id") AS "s" FROM ({rows})"""
    with load("h2", sql, [0], batch_size=50, memory_limit="64MiB", workers=32) as loader:
        found = [(batch["id"].tolist(), [s[100000:] for s in batch["s"]]) for batch in loader]
    halves = [range(50), range(50, 100)]
    assert found == [(list(half), list(map(str, half))) for half in halves]


@pytest.mark.parametrize("db", on(*STANDARD))
def test_arrays_of_text_and_their_nulls(db):
    arrays = [array(db, text, "VARCHAR") for text in ("NULL", "[]", "['é', NULL, 'a']")]
    assert fields(db, arrays, batch_size=1, fill="?") == [[[]], [[]], [["é", "?", "a"]]]
    [ids] = fields(db, arrays, vocab=["a", "é"], fill=7, shape=2, pad=9, truncate="left")
    assert ids.tolist() == [[7, 7], [9, 9], [7, 0]]
    grids = [array(db, text, "VARCHAR", 2) for text in ("NULL", "[['a', NULL], ['é', 'a']]")]
    batches = fields(db, grids, batch_size=1, vocab=["a", "é"], fill=7, shape=(2, 2))
    assert [x.tolist() for x in batches] == [[[[7, 7], [7, 7]]], [[[0, 7], [1, 0]]]]


def test_a_map_of_duckdb_gives_its_keys_and_its_values():
    sql = """SELECT * FROM (VALUES (MAP {'z': 1, 'é': NULL, 'a': 3}, MAP {1: 'x'}),
             (NULL, NULL), (MAP {}, MAP {2: NULL})) AS t(m, n)"""
    fills = {"m.key": "", "m.value": -1, "n.key": 0, "n.value": "?"}
    chosen = {name: Field(name, fill=fill) for name, fill in fills.items()}
    with load("duckdb", sql, fields=chosen) as loader:
        [batch] = loader
    assert {name: plain(value) for name, value in batch.items()} == {
        "m.key": [["z", "é", "a"], [], []],
        "m.value": [[1, -1, 3], [], []],
        "n.key": [[1], [], [2]],
        "n.value": [["x"], [], ["?"]],
    }
    dates = "SELECT MAP {'a': DATE '2020-01-01'} AS m"
    with load("duckdb", dates) as loader, pytest.raises(JavaError, match="m.value.*map_values"):
        list(loader)


@pytest.mark.parametrize("db", on(*STANDARD))
def test_a_method_gets_every_digit_of_a_decimal(db):
    digits = "12345678901234567890.123456789"
    one = f"CAST('{digits}' AS DECIMAL(38, 9))"
    sql = f'SELECT {one} AS "x", ARRAY[{one}, NULL] AS "list"'
    source = sources.sql(URLS[db], sql).map(DIGITS)
    chosen = {"text": "text", "x": "x"}
    with Loader(source, classpath=support.deps(db), batch_size=1, fields=chosen) as loader:
        [batch] = loader
    assert (batch["text"], batch["x"].item()) == ([f"{digits} [{digits}, null]"], float(digits))


def test_duckdbs_arrays_of_enums_arrive_as_lists_of_text():
    assert fields("duckdb", ["['b', NULL]::ENUM('a', 'b')[]"]) == [[["b", None]]]


@pytest.mark.parametrize("db", on("duckdb", "h2"))
def test_a_column_with_no_ids_is_refused_before_its_first_value(db):
    for null in "CAST(NULL AS DOUBLE PRECISION)", array(db, "NULL", "DOUBLE PRECISION"):
        with pytest.raises(ValueError, match="float64 values, where hash needs"):
            fields(db, [null], hash=5, fill=0)
