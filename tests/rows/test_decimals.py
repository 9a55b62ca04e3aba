"""A decimal reaches a field of integers exactly or not at all, from every kind of source."""

import re
from decimal import Decimal

import pyarrow as pa
import pytest

from pybridge import Field, Loader, sources
from tests import support
from tests.arrow.arrow_support import FILE, adapter, open_stream
from tests.arrow.rows_support import save
from tests.examples.reading import read
from tests.jdbc.test_jdbc_source import STANDARD, URLS, on
from tests.jdbc.test_sql_fields import array
from tests.parquet.parquet_support import write

BIG = 2**53 + 1
KIND = pa.decimal128(38, 19)
#: Each is a whole number once it is a float64.
UNFIT = ["1.0000000000000000001", f"{BIG}.5", str(-(2**63) - 1)]
FILES = {
    "parquet": lambda path, table: sources.parquet(write(path, table)),
    "plain parquet": lambda path, table: sources.parquet(write(path, table, use_dictionary=False)),
    "arrow": lambda path, table: sources.arrow(save(path, table)),
    "zstd arrow": lambda path, table: sources.arrow(save(path, table, compression="zstd")),
}


def table_of(values):
    """The values as "d", and in "list" each after a 7."""
    decimals = [None if value is None else Decimal(value) for value in values]
    lists = pa.array([[Decimal(7), value] for value in decimals], pa.list_(KIND))
    return pa.table({"n": range(len(values)), "d": pa.array(decimals, KIND), "list": lists})


def query_of(db, values):
    kind = "DECIMAL(38, 19)"
    casts = [f"CAST({'NULL' if value is None else repr(str(value))} AS {kind})" for value in values]
    rows = [
        f'SELECT {n} AS "n", {d} AS "d", {array(db, f"[7, {d}]", kind)} AS "list"'
        for n, d in enumerate(casts)
    ]
    return sources.sql(URLS[db], " UNION ALL ".join(rows) + ' ORDER BY "n"')


@pytest.fixture(params=[*FILES, *on(*STANDARD)])
def load(request, tmp_path):
    def load(values, **fields):
        kind = request.param
        if kind in FILES:
            return read(FILES[kind](tmp_path / "data", table_of(values)), fields=fields)
        return read(query_of(kind, values), fields=fields, classpath=support.deps(kind))

    return load


def test_each_field_of_a_column_gets_its_own_kind(load):
    exact = [BIG, -1, -(2**63), 2**63 - 1]
    nearest = [float(BIG), "nan", -(2.0**63), 2.0**63]
    assert load(
        [BIG, None, *exact[2:]],
        usual="d",
        id=Field("d", dtype="int64", fill=-1),
        real=Field("d", dtype="float64"),
        stack=Field(["n", "d"], dtype="int64", fill=-1),
        ids=Field("list", dtype="int64", fill=-1),
        reals=Field("list", fill=-1),
    ) == {
        "usual": ("float64", nearest),
        "id": ("int64", exact),
        "real": ("float64", nearest),
        "stack": ("int64", [[n, value] for n, value in enumerate(exact)]),
        "ids": ("int64", [[7, value] for value in exact]),
        "reals": ("float64", [[7, float(value)] for value in exact]),
    }


@pytest.mark.parametrize("value", UNFIT)
def test_a_decimal_that_is_no_int64_names_its_field_and_row(load, value):
    for columns in "d", ["n", "d"], "list":
        message = rf'field "x" \(column "\w+"\) has the value {re.escape(value)}.* in row 9 of'
        with pytest.raises(ValueError, match=message):
            load([1] * 7 + [None, 2, value, "0.5"], x=Field(columns, dtype="int64", fill=0))


def test_a_decimal_column_of_nulls_takes_the_fill(load):
    assert load([None], x=Field("d", dtype="int8", fill=3)) == {"x": ("int8", [3])}


def test_a_whole_decimal_must_fit_its_dtype(load):
    with pytest.raises(ValueError, match="value 128, which does not fit int8, in row 1 of"):
        load([127, 128], x=Field("d", dtype="int8"))


def test_a_parquet_file_may_lack_the_column_or_store_it_as_integers(tmp_path):
    ids = pa.array([Decimal(BIG)], pa.decimal128(18, 0))
    write(tmp_path / "a.parquet", {"d": ids}, store_decimal_as_integer=True)
    write(tmp_path / "b.parquet", {"other": [0]})
    fields = {"x": Field("d", dtype="int64", fill=-1)}
    assert read(sources.parquet(tmp_path), fields=fields) == {"x": ("int64", [BIG, -1])}


def test_an_arrow_file_rounds_only_for_floats(tmp_path):
    path = save(tmp_path / "a.arrow", table_of([BIG]))
    fields = {"d": "d", "n": Field("n", dtype="int8"), "x": Field("d", dtype="int64")}
    found = read(FILE, path, fields=fields, classpath=support.deps("arrow"))
    assert found == {"d": ("float64", [float(BIG)]), "n": ("int8", [0]), "x": ("int64", [BIG])}


@pytest.mark.parametrize("column", ["d", "list"])
def test_a_source_that_rounds_first_refuses_an_integer_dtype(column):
    source = adapter(*open_stream(table_of([BIG])))
    with Loader(source, fields={"x": Field(column, dtype="int64")}) as loader:
        with pytest.raises(ValueError, match='"x".* has rounded to float64.*sources.arrow'):
            list(loader)


WRAPPERS = {
    "parquet": "first(new ParquetSource(List.of(Path.of(place))), batch);",
    "arrow": "try (var rows = new ArrowRows(List.of(Path.of(place)))) {"
    "  rows.fill(new long[] {0}, 0, batch); }",
    "duckdb": 'first(new JdbcSource("jdbc:duckdb:", place, 4), batch);',
}


@pytest.mark.parametrize("kind", WRAPPERS)
@pytest.mark.slow
def test_a_java_source_that_wraps_a_reader_refuses_an_integer_dtype(tmp_path, kind):
    members = """
        private final String place;
        public Wrapper(String place) { this.place = place; }
        static void first(BatchSource source, Batch batch) throws Exception {
          try (var rows = source.open(Shard.of(0, 1, 0, 0))) { rows.nextBatch(batch); }
        }"""
    body = f"""{WRAPPERS[kind]}
        try (Batch scratch = new Batch()) {{
          batch.put("unrelated", scratch.zeros("k", DType.INT8, 1));
          {WRAPPERS[kind].replace("batch", "scratch")}
          batch.put("moved", scratch.get("d"));
          Ragged list = scratch.getRagged("list");
          batch.ragged("copied", DType.FLOAT64).addAll(list.values(), list.offsets());
        }}"""
    source = support.write_source(tmp_path, "Wrapper", body, members)
    source.write_text("import java.nio.file.*; import org.pybridge.arrow.*;" + source.read_text())
    if kind == "duckdb":
        place = f"SELECT 0 AS n, {BIG}::DECIMAL(38, 19) AS d, [7, d] AS list"
    else:
        place = str({"parquet": write, "arrow": save}[kind](tmp_path / "data", table_of([BIG])))
    options = {"classpath": support.deps("duckdb")}
    found = read(source, place, fields={"d": "d", "n": Field("n", dtype="int8")}, **options)
    assert found == {"d": ("float64", [float(BIG)]), "n": ("int8", [0])}
    for column in "d", "list", "moved", "copied":
        with pytest.raises(ValueError, match='"x".* has rounded to float64.*sources.parquet'):
            read(source, place, fields={"x": Field(column, dtype="int64")}, **options)


def test_an_examples_decimal_becomes_int64_exactly_or_not_at_all():
    source, fields = "fixtures.Unusual::decimal", {"x": Field("data", dtype="int64")}
    assert read(source, f"{BIG}.00", fields=fields) == {"x": ("int64", [BIG])}
    for value in UNFIT:
        with pytest.raises(ValueError, match=f'"x".* value {re.escape(value)},.* example 0'):
            read(source, value, fields=fields)


@pytest.mark.parametrize("db", on(*STANDARD))
def test_sql_gives_scale_0_as_int64_in_arrays_too_and_any_value_as_a_float(db):
    kind = "DECIMAL(38, 0)"
    ids = array(db, f"[CAST({BIG} AS {kind})]", kind)
    query = f"""SELECT {ids} AS "ids", CAST('{10**30}' AS {kind}) AS "huge\""""
    fields = {"ids": Field("ids", shape=1), "huge": Field("huge", dtype="float64")}
    source = sources.sql(URLS[db], query)
    with Loader(source, batch_size=1, fields=fields, classpath=support.deps(db)) as loader:
        [batch] = loader
    assert (batch["ids"].tolist(), batch["huge"].tolist()) == ([[BIG]], [1e30])


@pytest.mark.parametrize("kind", FILES)
def test_ids_of_scale_0_are_not_rounded_because_another_file_has_a_scale(tmp_path, kind):
    for scale in 0, 2:
        column = pa.array([Decimal(BIG + scale)], pa.decimal128(38, scale))
        FILES[kind](tmp_path / f"part-{scale}", pa.table({"d": column}))
    source = (sources.parquet if "parquet" in kind else sources.arrow)(sorted(tmp_path.iterdir()))
    with pytest.raises(ValueError, match=r"scale 2.*scale 0.*give the Field a dtype"):
        read(source)
    for dtype, expected in ("int64", [BIG, BIG + 2]), ("float64", [float(BIG), float(BIG + 2)]):
        assert read(source, fields={"d": Field("d", dtype=dtype)}) == {"d": (dtype, expected)}
